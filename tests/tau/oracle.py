"""L(κ) for generated functions by plain composite quadrature, and a verdict on a claimed τ*.

Nothing here imports the product. The student is reduced to masses at the Gauss nodes of unit cells, on which the
normal density is a polynomial to rounding, so that h on each cell is a sum of small matrix products.
"""

import math

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.polynomial.legendre import leggauss, legval, legvander

ORDER = 16
NODES, WEIGHTS = leggauss(ORDER)
TO_SERIES = (legvander(NODES, ORDER - 1) * WEIGHTS[:, None]) * (np.arange(ORDER) + 0.5)
WINDOW, WIDE_WINDOW = 12, 37  # cells on each side of t: room for the normal density, and for exp(25x) to shift it
REACH, BULK = 14, 6  # deviations of x: all that are summed, and those beyond which the mass is 2e-9
MOST_REACH = 37  # the same for a teacher whose mass lies farther out
FARTHEST_WAVES = 8000  # the largest κ at which the panels can follow a student that repeats
FARTHEST = 1e140  # the largest κ for which a square within the student is still a float
FARTHEST_DIFFERENCE = 1e12  # beyond this κ, floats have under four digits of relu(t) − relu(t − 1)
FAR_PROBE = 50  # a κ that is tried for every student that repeats
WIDE_SLACK = 1e-6  # a finite κ that is only this near to a limit does not confirm it
SAFETY = 10  # an objection must exceed the difference of two rules by this factor
MASSLESS = 12  # deviations beyond which the mass is 4e-33
MOST_KINKS, MOST_PANELS = 20_000, 30_000  # past these, only those nearest to 0 are refined
GRID = np.concatenate([np.geomspace(1e-5, 0.1, 25), np.geomspace(0.11, 30, 100), np.geomspace(35, 1e5, 25)])
NEAR_LIMITS = 32, 256, 1024  # the later ones are for a loss that has not yet taken that form at the first
RELATIVE, ABSOLUTE = 1e-9, 1e-12  # the oracle's own accuracy; the second is a share of ‖teacher‖·√L


def density(x):
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def hermite_rule(count):
    z, weights = hermegauss(count)
    return z, weights / weights.sum()


def trapezoid_rule(step):
    """It damps a smooth wave as it should up to the frequency 2π/step − 9."""
    z = step * np.arange(-round(8.5 / step), round(8.5 / step) + 1)
    return z, density(z) / density(z).sum()


ROUGH_RULE, SMOOTH_RULES = hermite_rule(2), [hermite_rule(24), hermite_rule(25)]


def kinks(f, low, high):
    """Where a switch changes its value: each change on a fine grid, and any beside it, bisected to rounding."""
    grid, found = np.linspace(low, high, min(int(200 * (high - low)), 200_000) + 2), [np.empty(0)]
    for switch in f.switches:
        states = switch(grid)
        changes = np.flatnonzero(states[1:] != states[:-1])
        left, right = grid[changes], grid[changes + 1]
        for _ in range(16):
            nearest = np.argsort(np.abs(left))[:MOST_KINKS]
            left, right = left[nearest], right[nearest]
            points = np.linspace(left, right, 9, axis=1)
            states = switch(points)
            rows, columns = np.nonzero(states[:, 1:] != states[:, :-1])
            left, right = points[rows, columns], points[rows, columns + 1]
        found.append(right)
    return np.concatenate(found)


def rule(left, right):
    half = (right - left)[:, None] / 2
    return left[:, None] + half * (1 + NODES), half * WEIGHTS


class Unresolved(Exception):
    """The oracle disagrees, but within its own error, or on values that it cannot follow, as those of cos(exp(x))."""


def adaptive(f, edges, tolerance):
    """Nodes, weights and values, a row a panel, and the distance from 0 up to which the panels sufficed.

    A panel is halved while its last Legendre coefficients matter.
    """
    edges = np.unique(edges)
    left, right, kept = edges[:-1], edges[1:], []
    horizon = math.inf
    for depth in range(31):
        x, weights = rule(left, right)
        values = f(x)
        errors = np.abs(values @ TO_SERIES[:, -2:]).sum(axis=1)
        rough = errors > np.maximum(1e-9 * np.abs(values).max(axis=1), tolerance / (right - left))
        rough &= depth < 30
        if rough.sum() > MOST_PANELS:
            horizon = min(horizon, np.sort(np.abs(left[rough]))[MOST_PANELS // 2])
            rough &= np.abs(left) < horizon
        kept.append((x[~rough], weights[~rough], values[~rough]))
        if not rough.any():
            break
        middle = (left + right)[rough] / 2
        left, right = np.append(left[rough], middle), np.append(middle, right[rough])
    return *(np.concatenate(column) for column in zip(*kept, strict=True)), horizon


class Smoothed:
    """h(t) = E f(t + z): from the cells for |t| < extent, and by a plain rule beyond."""

    def __init__(self, f, extent):
        self.f, self.extent = f, extent
        window = WIDE_WINDOW if math.isinf(f.degree) else WINDOW
        end = extent + window
        step = 1 / 8 if f.repeats else 1.0  # a function of a steep wave can hide its bumps between a cell's nodes
        edges = np.concatenate([np.arange(-end, end + step, step), np.arange(-8, 8, 1 / 8), kinks(f, -end, end)])
        size = np.abs(f.values(np.linspace(-3, 3, 61))).mean()
        self.noise = 1e-14 * size
        y, weights, values, self.horizon = adaptive(f.values, edges, 1e-13 * size)
        cells = np.floor(y.mean(axis=1))
        moments = np.zeros((2 * end, ORDER))
        basis = legvander(2 * (y - cells[:, None]) - 1, ORDER - 1)
        np.add.at(
            moments, (cells + end).astype(int).clip(0, 2 * end - 1), np.einsum("pn,pnk->pk", weights * values, basis)
        )
        masses, gaps = moments @ TO_SERIES.T, (NODES[:, None] - NODES) / 2
        table = sum(masses[k : k + 2 * extent] @ density(k - window + gaps) for k in range(2 * window + 1))
        inner = slice(extent - 4, extent + 2 * window + 4)
        self.places, self.masses = (np.arange(-end, end)[inner, None] + (1 + NODES) / 2).ravel(), masses[inner].ravel()
        self.series = np.ascontiguousarray((table @ TO_SERIES).T)

    def __call__(self, t, far_rule):
        near, result = np.abs(t) < self.extent, np.empty(t.shape)
        cells = np.floor(t[near])
        series = self.series[:, (cells + self.extent).astype(int)]
        result[near] = legval(2 * (t[near] - cells) - 1, series, tensor=False)
        if math.isinf(self.f.degree) and far_rule is not ROUGH_RULE:  # a steep exponential outruns a cell's polynomial
            close = np.abs(t) < 4
            result[close] = density(t[close, None] - self.places) @ self.masses
        z, weights = far_rule
        far = t[~near]
        blocks = [self.f.values(far[k : k + 2000, None] + z) @ weights for k in range(0, len(far), 2000)]
        result[~near] = np.concatenate([np.empty(0), *blocks])
        return result


class Loss:
    """With ``rescale``, the student is multiplied at each κ by the best factor, which is kept as ``scale``."""

    def __init__(self, student, teacher, rescale=False):
        self.student, self.teacher, self.rescale, self.scale = student, teacher, rescale, 1.0
        self.h = Smoothed(student, 128)
        self.is_followed = student.repeats and math.isinf(self.h.horizon)
        self.far_rules = [trapezoid_rule(step) for step in (0.2, 0.19)] if self.is_followed else SMOOTH_RULES
        x, weights = rule(*(np.arange(-MOST_REACH, MOST_REACH, 0.25) + shift for shift in (0, 0.25)))
        masses = np.nan_to_num(weights * (np.sqrt(density(x)) * teacher.values(x)) ** 2, posinf=0)
        self.norm = math.sqrt(masses.sum())
        self.reach = max(REACH, math.ceil(np.abs(x[masses > 1e-20 * masses.sum()]).max(initial=0)))
        self.kinks = kinks(teacher, -self.reach, self.reach)
        fine = np.arange(-BULK, BULK, 1 / 64) if teacher.repeats else []  # for the bumps of a function of a steep wave
        self.edges = np.concatenate([np.arange(-self.reach, self.reach + 0.1, 0.5), fine, self.kinks])

    def __call__(self, kappa, *, again=False):
        """``again`` takes other nodes, in x and beyond the cells."""
        far_rule = self.far_rules[again]
        if self.student.repeats and self.h.extent < (needed := min(10 * abs(kappa), 4096)):
            self.h = Smoothed(self.student, math.ceil(needed))
        farthest = max(1e15, REACH * abs(kappa))
        own = np.concatenate([np.arange(0, 32, 2.0), np.geomspace(32, farthest, round(7 * math.log10(farthest)))])
        own /= abs(kappa) or 1e-9
        edges = np.concatenate([self.edges, own[own < self.reach], -own[own < self.reach]])
        edges = np.append(edges, np.arange(-BULK, BULK, 0.37 if again else 2 * BULK))

        def residual(x):
            values = (self.teacher.values(x) - self.scale * self.h(kappa * x, far_rule)) * np.sqrt(density(x))
            # An inner value may overflow, as in asinh(exp(x)). Where x has no mass, that says nothing of L.
            return np.where(np.isfinite(values) | (np.abs(x) < MASSLESS), values, 0.0)

        if self.rescale:
            probes = np.linspace(-REACH, REACH, 113)
            self.scale = (
                self.norm / (np.abs(self.h(kappa * probes, far_rule) * np.sqrt(density(probes))).max() or 1) * math.e
            )
        x, weights, values, _ = adaptive(residual, edges, 1e-13 * self.norm)
        if self.rescale:
            h, mass = self.scale * self.h(kappa * x, far_rule), weights * density(x)
            self.scale *= (mass * h * self.teacher.values(x)).sum() / ((mass * h * h).sum() or 1)
            values = residual(x)
        return float(np.nan_to_num((weights * values**2).sum(), nan=np.inf, posinf=np.inf))

    def rounding(self, kappa, value):
        """How far the rounding of the student's own values may move L: x² − (x − 1)² loses digits far out."""
        x = np.linspace(-4, 4, 81) + 0.0123
        t = kappa * x[:, None] + 1e-7 * np.arange(7)
        # So close together, a third difference holds nothing but rounding. The median passes over jumps.
        noise = np.median(np.abs(np.diff(self.student.values(t), 3, axis=1)).max(axis=1))
        return 2 * math.sqrt(value) * noise * abs(self.scale) + self.magnified()

    def magnified(self):
        """How far the last L may be off because its scale magnifies the errors of h, without end where h = 0."""
        return 2 * self.norm * abs(self.scale) * self.h.noise if self.rescale else 0.0

    def follows(self, kappa):
        """Whether the rule beyond the cells can smooth the student there, as it cannot a fast wave."""
        t = kappa * np.array([-1.3, -0.7, 0.7, 1.3])
        values, others = (self.h(t, far_rule) for far_rule in SMOOTH_RULES)
        return bool((np.abs(values - others) <= 1e-6 * self.norm + 1e-13 * np.abs(values)).all())

    def objecting(self, kappa, reason, gap):
        """The reason, unless the ``gap`` that it names may be the oracle's own error at this κ."""
        if BULK * abs(kappa) > self.h.horizon or self.student.fragile or self.teacher.fragile:
            raise Unresolved(reason)
        if self.student.cancels and abs(kappa) > FARTHEST_DIFFERENCE:
            raise Unresolved(reason)
        if not abs(gap) > SAFETY * max(abs(self(kappa) - self(kappa, again=True)), self.aliasing(kappa)):
            raise Unresolved(reason)
        return reason

    def aliasing(self, kappa):
        """What the far rules add to L by missing a staircase's steps. Both add about as much, so their L agree."""
        x = np.linspace(-BULK, BULK, 4001) + 1e-3 * math.pi
        one, other = (self.h(kappa * x, far_rule) for far_rule in self.far_rules)
        return float(np.nan_to_num((self.scale * (one - other)) ** 2 @ density(x)) * (x[1] - x[0]) / 2)

    def roughly(self, kappas):
        """L on one short rule. It only picks the κ that deserve an accurate value."""
        edges = np.unique(np.concatenate([[-6, -4, -0.1, -0.01, 0.01, 0.1, 4, 6], np.arange(-3, 3.1, 0.5)]))
        inner = self.kinks
        edges = np.union1d(edges, inner[np.argsort(np.abs(inner))[:8]])
        x, weights = (part.ravel() for part in rule(edges[:-1], edges[1:]))
        target, h, mass = self.teacher.values(x), self.h(np.outer(kappas, x), ROUGH_RULE), weights * density(x)
        if self.rescale:
            h *= ((h * target) @ mass / (h**2 @ mass))[:, None]
        return np.nan_to_num((target - h) ** 2 @ mass, nan=np.inf, posinf=np.inf)


def objection(student, teacher, tau, kappa, slack=0.0, rescale=False):
    """Why τ* is wrong, or None: L(κ) must be τ* (plus at most ``slack``), and no other κ may give less."""
    with np.errstate(all="ignore"):
        loss = Loss(student, teacher, rescale)
        margin = RELATIVE * tau + ABSOLUTE * loss.norm * (math.sqrt(tau) + ABSOLUTE * loss.norm) + 1e-22
        is_beyond = student.repeats and abs(kappa) > FARTHEST_WAVES
        if slack and (is_beyond or not loss.follows(kappa) or (student.repeats and slack > WIDE_SLACK)):
            # L nears its limit like a power of 1/κ, mostly the first, which is extrapolated from within the cells.
            tried = []
            for far in math.copysign(1, kappa) * np.array(NEAR_LIMITS):
                if BULK * abs(far) > loss.h.horizon:
                    raise Unresolved("the student outruns the panels before L nears its limit")
                quarter, half, last = (np.float64(loss(far / parts)) for parts in (4, 2, 1))
                aitken = last - (half - last) ** 2 / (quarter - 2 * half + last)
                limits = 2 * last - half, aitken, (8 * last - 6 * half + quarter) / 3
                tried.append(limits)
                if any(abs(limit - tau) <= abs(last - tau) / 10 + margin for limit in limits):
                    break
            else:
                reason = f"L tends to about {limits[0]}, but τ* is given as {tau!r}"
                # Where L swings on its way, the extrapolations from one κ can agree by chance.
                if not abs(limits[0] - tau) > np.ptp(tried[-2:]):
                    raise Unresolved(reason)
                return loss.objecting(far, reason, limits[0] - tau)
            kappa, is_beyond = math.copysign(NEAR_LIMITS[0], kappa), False
        elif is_beyond:
            kappa = FAR_PROBE
        elif abs((value := loss(kappa)) - tau - slack / 2) > slack / 2 + margin + loss.magnified():
            return loss.objecting(kappa, f"L({kappa!r}) is {value!r}, but τ* is given as {tau!r}", value - tau)
        grid = np.concatenate([-GRID[::-1], [0], GRID])
        rough = np.concatenate([[np.inf], loss.roughly(grid), [np.inf]])
        wells = np.flatnonzero((rough[1:-1] <= rough[:-2]) & (rough[1:-1] <= rough[2:]))
        others = [*grid[wells[np.argsort(rough[wells + 1])[:3]]], 0.999 * kappa, 1.001 * kappa]
        if student.repeats:  # far out, a short rule cannot follow it, and its wells there are noise
            others = [other for other in others if abs(other) <= max(30, 2 * abs(kappa))]
            others += [-FAR_PROBE, FAR_PROBE] if loss.is_followed else []
        for other in others:
            if (value := loss(other)) < tau - margin - loss.rounding(other, tau):
                return loss.objecting(other, f"L({other}) is {value!r}, below the τ* of {tau!r}", tau - value)
    if is_beyond:
        raise Unresolved("no κ that was tried gives less, but κ* is too far out to follow the student's waves")
    return None


def can_judge(student):
    """Whether the student stays within float64 on the window around 0, as exp(25x) does not."""
    with np.errstate(all="ignore"):
        return bool(np.isfinite(student.values(np.linspace(-WIDE_WINDOW - 1, WIDE_WINDOW + 1, 101))).all())


def remote_objection(student, teacher, tau, sign, log_kappa):
    """The same for a κ* near or beyond the end of the floats, if the student is a parabola in log |t| far out."""
    s = np.linspace(45, 150, 40)
    with np.errstate(all="ignore"):
        sides = [student.values(side * np.exp(s)) for side in (-1, 1)]
        for degree in range(3):
            forms = [np.polynomial.Polynomial.fit(s, values, degree) for values in sides]
            if np.abs([form(s) for form in forms] - np.array(sides)).max() < 1e-14 * np.abs(sides).max():
                break
        else:
            raise Unresolved("κ* is beyond the floats, and the student is no parabola in log |t|")
        near = Loss(student, teacher)
        edges = np.concatenate([near.edges, *np.outer([-1, 1], 0.5 ** np.arange(80))])
        x, weights, target, _ = adaptive(teacher.values, edges, 1e-13 * near.norm)

        def loss(side, u):
            h = np.where(side * x > 0, *(form(u + np.log(np.abs(x))) for form in forms[::-1]))
            return (weights * density(x) * (target - h) ** 2).sum()

        margin = RELATIVE * tau + ABSOLUTE * near.norm * math.sqrt(tau) * (log_kappa / s[-1]) ** max(degree - 1, 0)
        if not abs((value := loss(sign, log_kappa)) - tau) <= margin:
            return f"L at log |κ| = {log_kappa!r} is {value!r}, but τ* is given as {tau!r}"
        places = np.append(np.geomspace(100, 1e12, 300), log_kappa * np.array([1 - 1e-3, 1 + 1e-3]))
        others = [*(loss(side, u) for side in (-1, 1) for u in places), *near.roughly(np.append(GRID, -GRID)) * 1.01]
        return f"L reaches {min(others)!r}, below the τ* of {tau!r}" if min(others) < tau - margin else None


def verdict(student, teacher, result):
    """The objection to a result of ``tau_star``, or None."""
    if result.status != "unattained" and abs(result.kappa) > FARTHEST:
        log_kappa = result.log_kappa or math.log(abs(result.kappa))
        return remote_objection(student, teacher, result.tau, math.copysign(1, result.kappa), log_kappa)
    if result.status == "unattained":
        return objection(student, teacher, result.tau, result.kappa_near, result.tolerance, result.rescale)
    return objection(student, teacher, result.tau, result.kappa, rescale=result.rescale)
