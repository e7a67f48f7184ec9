"""All that the search needs of a teacher. Many students can share it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.calculus import parity, split_constant
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.formula.like_terms import collected
from theorycalc.formula.singularities import whole_exponent
from theorycalc.formula.tree import Expr, substitute
from theorycalc.gaussian.activation import Activation, parameters, with_values
from theorycalc.gaussian.disguises import undisguised
from theorycalc.gaussian.expansion import closed_moments
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.fitted import Rule, density, norm
from theorycalc.gaussian.quadrature.landmarks import frequencies, landmarks
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.stable_values import StableValues
from theorycalc.gaussian.traits import Traits, traits
from theorycalc.onestep.tau import tolerances as tol

_LARGEST = float(np.finfo(float).max)
_MOST_KEPT = 200  # teachers of one table: each holds some hundreds of kilobytes


class TeacherMoments(NamedTuple):
    """The teacher's μ₀*, μ₁* and μ₂*, right to ``error``, and its mesh, if one was needed."""

    mean: float
    mu1: float
    mu2: float
    error: float
    mesh: Mesh | None = None


def _moments(rule: Rule) -> TeacherMoments:
    mean, mu1 = float(rule.weights @ rule.values), float(rule.weights * rule.nodes @ rule.values)
    mu2 = norm((rule.values - mean - mu1 * rule.nodes) * np.sqrt(rule.weights))
    error = tol.MOMENT_ULPS * EPS * math.hypot(mean, mu1, mu2)
    return TeacherMoments(
        mean, mu1, mu2 if mu2 > error else 0.0, 4 * error + float(rule.weights @ rule.noise), rule.mesh
    )


def _closed_moments(teacher: Activation) -> TeacherMoments | None:
    """For a teacher of high frequency, whose quadrature rule would be huge and may never be needed."""
    if max(frequencies(teacher.expr), default=0) < tol.CLOSED_MOMENTS_FREQUENCY:
        return None
    forms = [form for form in closed_moments(teacher.expr) if form is not None]
    if len(forms) < 3:
        return None
    mean, mu1, residue = map(constant_value, forms)
    mu2 = math.sqrt(residue)
    return TeacherMoments(mean, mu1, mu2, tol.MOMENT_ULPS * EPS * math.hypot(mean, mu1, mu2))


def varying_parity(f: Activation) -> int:
    """+1 or −1 if the function less its constant term is even or odd by its form, and otherwise 0."""
    if f.expr is None:
        return 0
    expr = split_constant(f.expr)[1]
    return (parity(collected(expr)) if _may_collect(expr) else 0) or parity(expr)


def _may_collect(expr: Expr) -> bool:
    """Whether two of the formula's terms, or two factors of one, may be alike."""
    terms = _bases(expr)
    has_powers = any(factor.op == "pow" for factors in terms for factor in factors)
    has_zero = any(node is tree.ZERO for node in tree.nodes(expr))
    return (
        has_powers
        or has_zero
        or len(set(map(frozenset, terms))) < len(terms)
        or any(len(set(f)) < len(f) for f in terms)
    )


def _bases(node: Expr) -> list[list[Expr]]:
    """The factors of each term, other than numbers. A whole power above the first stands as its own factors."""
    factors = [factor for factor in (node.args if node.op == "mul" else (node,)) if factor.op != "number"]
    if len(factors) == 1 and factors[0].op == "add":
        return [found for term in factors[0].args for found in _bases(term)]
    return [[base for factor in factors for base in _unpowered(factor)]]


def _unpowered(node: Expr) -> list[Expr]:
    if (whole_exponent(node) or 0) > 1:
        return _unpowered(node.args[0])
    if node.op == "mul":
        return [base for factor in node.args for base in _unpowered(factor)]
    return [] if node.op == "number" else [node]


class Teacher:
    """σ* = ``constant`` + ``varying``. The moments, the ``norm`` and the ``parity`` are those of the second part."""

    def __init__(self, f: Activation, *, rule: Rule | None = None) -> None:
        """``rule`` is that of a teacher with the same varying part."""
        f = undisguised(f)
        self.activation, self._rule = f, rule
        self.constant, self.varying = f.split()
        self.moments = moments = _closed_moments(self.varying) or _moments(self.rule)
        self.mean = moments.mean + constant_value(self.constant)
        self.norm = math.hypot(moments.mean, moments.mu1, moments.mu2)
        self.scale = self.norm or abs(self.mean)  # against which a student's errors are judged
        self.parity = varying_parity(f)

    @cached_property
    def rule(self) -> Rule:
        """The quadrature rule of the varying part."""
        rule = self._rule or fitted.fit(self.varying)
        if isinstance(values := rule.mesh.function, StableValues):
            # A narrow bump has a typical size of next to 0, and its tails would be repaired for nothing.
            values.floor = max(values.floor, tol.UNREPAIRED * float(rule.weights @ np.abs(rule.values)))
        return rule

    @cached_property
    def traits(self) -> Traits:
        return traits(self.varying, self.moments.mesh)

    @cached_property
    def finest(self) -> float:
        """The distance from 0 of the nearest edge of its rule."""
        edges = np.abs(self.rule.edges)
        return max(float(edges[edges > 0].min()), tol.FINEST_POLE if 0.0 in self.rule.mesh.poles else 0.0)

    @cached_property
    def largest_kappa(self) -> float:
        """Rounding can move a kink off 0, as that of floor(x − 3), and a larger κ would fit the sliver between."""
        kinks, expr = np.abs(self.rule.mesh.kinks), self.varying.expr
        if expr is None or not len(stray := kinks[(kinks > 0) & (kinks < tol.STRAY_KINK)]):
            return math.inf
        with suppress(TheoryCalcError):
            if not all(constant_sign(substitute(guard.expr, {"x": 0})) for guard in landmarks(expr).guards):
                return tol.UNSEEN_SLIVER / float(stray.max())
        return math.inf

    @cached_property
    def details(self) -> tuple[Array, Array]:
        """For each panel, the length of its detail, and a bound on that detail's mean absolute size.

        The stretch between two kinks is a detail too, however plain the function is on it.
        """
        mesh = self.rule.mesh
        left, right = mesh.edges[:-1], mesh.edges[1:]
        kinks = np.concatenate([[-math.inf], mesh.kinks, [math.inf]])
        owner = kinks.searchsorted((left + right) / 2)
        stretch = kinks[owner] - kinks[owner - 1]
        with np.errstate(all="ignore"):
            jumps = np.abs(mesh.samples[1:, 0] - mesh.samples[:-1, -1])
            # Each panel of a stretch is charged with the largest jump at the stretch's ends.
            steps = np.zeros(len(kinks))
            for side in (owner[:-1], owner[1:]):
                np.fmax.at(steps, side, jumps)
            nearest = np.maximum(np.maximum(left, -right), 0)
            sizes = np.fmax(np.minimum((mesh.spreads + steps[owner]) * mesh.widths * density(nearest), _LARGEST), 0)
        return np.minimum(mesh.lengths(self.norm), 2 * stretch), sizes

    @cached_property
    def least_length(self) -> float:
        """That of its finest detail, among those that carry any weight."""
        (lengths, sizes), edges = self.details, np.abs(self.rule.mesh.edges)
        counts = (np.minimum(edges[:-1], edges[1:]) < self.rule.reach) & (sizes > tol.NEGLIGIBLE_MASS * self.norm)
        counts &= np.maximum(edges[:-1], edges[1:]) > self._stray
        return float(lengths[counts].min(initial=math.inf))

    @cached_property
    def kinks_off_zero(self) -> Array:
        """Each once: a mesh can find a step both on an edge and a rounding beside it."""
        kinks = self.rule.mesh.kinks
        kinks = kinks[np.diff(kinks, prepend=-math.inf) > tol.STRAY_KINK * np.maximum(np.abs(kinks), 1)]
        return np.asarray(kinks[(np.abs(kinks) > self._stray) & (np.abs(kinks) < self.rule.reach)])

    @property
    def _stray(self) -> float:
        """The distance from 0 within which a kink is one at 0 that rounding has moved."""
        return tol.STRAY_KINK if math.isfinite(self.largest_kappa) else 0.0

    def minus(self, constant: float) -> Teacher:
        # A callable's rule holds its constant.
        return Teacher(self.activation.minus(constant), rule=None if self.activation.expr is None else self.rule)


class Teachers:
    """The teachers of a table, each prepared once."""

    def __init__(self) -> None:
        self._names: dict[object, tuple[str, ...]] = {}
        self._ready: dict[object, Teacher] = {}

    def prepared(self, source: object, values: Mapping[str, Expr]) -> Teacher:
        """The teacher at those of the values that it has a parameter for. The caller keeps the source alive."""
        identity = source if isinstance(source, str) else id(source)
        if identity not in self._names:
            self._names[identity] = parameters(source, "teacher", values)
        key = identity, *(values.get(name) for name in self._names[identity])
        if key not in self._ready:
            if len(self._ready) == _MOST_KEPT:
                self._ready.popitem()  # the others come round again, for the next student
            self._ready[key] = Teacher(with_values(source, "teacher", values))
        return self._ready[key]
