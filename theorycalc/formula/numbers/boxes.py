"""Formulas on complex boxes, for the error bounds of quadrature.

A finite result proves that the formula's analytic continuation from the real axis exists on the whole box, and
encloses it. The boxes are wide, so several functions have bounds of their own in place of Arb's.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache

from flint import acb, acb_series, arb, ctx

from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.calculus import derivative
from theorycalc.formula.evaluate import Kernel, Library, Program, kernels
from theorycalc.formula.numbers.balls import INFINITY, constant_ball, on_branch, upper, zeta_by_sum
from theorycalc.formula.numbers.gamma_ratios import with_gamma_ratios
from theorycalc.formula.singularities import has_kinks
from theorycalc.formula.tree import Expr

UNDEFINED = acb(arb.nan(), arb.nan())


def around(centre: acb | arb | float, radius: arb) -> acb:
    """A box that holds the disc."""
    if not radius.is_finite():
        return UNDEFINED
    side = arb(0, radius.abs_upper())
    return centre + acb(side, side)


def size(box: acb) -> arb:
    """An upper bound of the modulus; infinite if the box is undefined."""
    return box.abs_upper() if box.is_finite() else INFINITY


def ellipse(centre: arb, radius: arb, ratio: float) -> acb:
    """A box around the Bernstein ellipse of the interval centre ± radius whose semi-axes sum to ratio·radius."""
    half = arb(ratio) / 2
    return acb(centre + arb(0, upper(radius * (half + 0.25 / half))), arb(0, upper(radius * (half - 0.25 / half))))


def density_bound(box: acb) -> arb:
    """An upper bound of the modulus of the standard normal density."""
    near, far = box.real.abs_lower(), box.imag.abs_upper()
    return ((far * far - near * near) / 2).exp() * 0.399


def _square(x: arb) -> arb:
    near, far = x.abs_lower(), x.abs_upper()
    return (near * near).union(far * far)


def _whole_power(z: acb, exponent: int) -> acb:
    if not z.is_finite():
        return UNDEFINED
    if exponent < 0:
        return _whole_power(1 / z, -exponent)
    if exponent < 2:
        return z if exponent else acb(1)
    half = _whole_power(z, exponent // 2)
    square = acb(_square(half.real) - _square(half.imag), 2 * half.real * half.imag)
    return square * z if exponent % 2 else square


def _narrowest(*boxes: acb) -> acb:
    return min((box for box in boxes if box.is_finite()), key=lambda box: box.rad().upper(), default=UNDEFINED)


def _sigmoid(z: acb) -> acb:
    if z.real > 0:
        return 1 - _sigmoid(-z)
    height, bounds = z.imag.abs_upper(), [((z / 2).tanh() + 1) / 2]
    if z.real < 0:
        most = z.real.upper().exp()
        bounds.append(around(0, most / (1 - most)))
    if height < 3:
        # On the strip, |tanh(u + iv)| ≤ max(1, |tan v|).
        bounds.append(around(0.5, (height / 2).tan().max(1) / 2))
    return _narrowest(*bounds)


def _softplus(z: acb) -> acb:
    if z.real > 0:
        return z + _softplus(-z)
    if z.real < 0:
        return _narrowest(around(0, -(-z.real.upper().exp()).log1p()), _log(1 + z.exp()))
    height = z.imag.abs_upper()
    if not height < 3:
        return UNDEFINED
    on_axis = z.real.lower().exp().log1p().union(z.real.upper().exp().log1p())
    by_slope = around(on_axis, height * size(_sigmoid(acb(z.real, arb(0, height)))))
    return _narrowest(by_slope, _log(1 + z.exp()))


def _sech(z: acb) -> acb:
    if z.real.contains(0):
        return 1 / z.cosh()
    right = z if z.real > 0 else -z
    return 2 * (-right).exp() * _sigmoid(2 * right)


def _by_slope(name: str, regular: Callable[[acb], bool], zero: complex, power: float) -> Kernel:
    """A function whose derivative has the modulus |z² − zero²|^(−power), on a box that avoids its branch cuts."""

    def kernel(z: acb) -> acb:
        if not regular(z):
            return UNDEFINED
        least = (z - zero).abs_lower() * (z + zero).abs_lower()
        return around(getattr(z.mid(), name)(), size(z - z.mid()) * least ** arb(-power))

    return kernel


def _off_imaginary_cuts(z: acb) -> bool:
    return bool(not z.real.contains(0) or z.imag.abs_upper() < 1)


def _inside(z: acb) -> bool:
    return bool(z.real.abs_upper() < 1)


def _power(base: acb, exponent: acb | float) -> acb:
    return (exponent * _log(base)).exp()


def _log(z: acb) -> acb:
    if not z.real > 0:
        return UNDEFINED
    angle = arb(0, upper((z.imag.abs_upper() / z.real.lower()).atan()))
    return _narrowest(z.log(), acb(z.abs_lower().log().union(z.abs_upper().log()), angle))


def _digamma(z: acb) -> acb:
    # By Binet's integral, |ψ(z) − log z| ≤ 1/Re z.
    return _narrowest(z.digamma(), around(_log(z), 1 / z.real.lower()) if z.real > 0 else UNDEFINED)


def _gamma(z: acb) -> acb:
    return _narrowest(z.gamma(), _log_gamma(z).exp() if z.real > 0 else UNDEFINED)


def _gamma_ratio(z: acb, gap: acb) -> acb:
    return _narrowest((z + gap).gamma() * z.rgamma(), (gap * _digamma(z + gap.real.union(arb(0)))).exp())


def _log_gamma(z: acb) -> acb:
    if z.real > 0:
        return _narrowest(z.lgamma(), z.mid().lgamma() + (z - z.mid()) * _digamma(z))
    gamma = z.gamma()
    return _log(gamma if gamma.real > 0 else -gamma)


def _zeta(order: int, z: acb) -> acb:
    if (summed := zeta_by_sum(order, z)) is not None:
        return summed
    if z.rad() > 2:  # Arb would take long to find no useful bound
        return UNDEFINED
    with working_precision(ctx.prec, terms=order + 1):
        return acb_series([z, 1]).zeta()[order] * arb.fac_ui(order)


_KERNELS: dict[str, Kernel] = {
    **{name: getattr(acb, name) for name in ("exp", "expm1", "sin", "cos", "sinh", "cosh", "erf", "rgamma")},
    "Gamma": _gamma,
    "gamma_ratio": _gamma_ratio,
    "digamma": _digamma,
    "lgamma": _log_gamma,
    "polygamma": lambda order, z: z.polygamma(order),
    "zeta": lambda z: _zeta(0, z),
    "dzeta": _zeta,
    "Phi": lambda z: (-z / arb(2).sqrt()).erfc() / 2,
    "sigmoid": _sigmoid,
    "sech": _sech,
    "tanh": lambda z: 2 * _sigmoid(2 * z) - 1,
    "softplus": _softplus,
    "log": _log,
    "log1p": lambda z: _log(1 + z),
    "pow": _power,
    "sqrt": lambda z: _power(z, 0.5),
    "atan": _by_slope("atan", _off_imaginary_cuts, 1j, 1),
    "asinh": _by_slope("asinh", _off_imaginary_cuts, 1j, 0.5),
    "asin": _by_slope("asin", _inside, 1, 0.5),
    "acos": _by_slope("acos", _inside, 1, 0.5),
    "atanh": _by_slope("atanh", _inside, 1, 1),
    "acosh": _by_slope("acosh", lambda z: bool(z.real > 1), 1, 0.5),
}


def _kernel(name: str) -> Kernel | None:
    if has_kinks(name):  # it has no continuation; ``pieces`` replaces each by a branch
        return lambda *_: UNDEFINED
    kernel = kernels(None, _KERNELS)(name)
    return kernel and (lambda *boxes: kernel(*boxes) if all(box.is_finite() for box in boxes) else UNDEFINED)


_BOXES = Library(lambda node: acb(constant_ball(node)), _kernel, _whole_power)


def _steadied(expr: Expr) -> Expr:
    """The formula with written-out sigmoids, softpluses and sechs named. A box around exp(z) holds zero once it is
    tall, though |exp(z)| may be huge, so dividing by it or taking its logarithm would fail."""
    return tree.rewritten(expr, lambda node: _named(node) if node.args and node.symbols else node)


def _named(node: Expr) -> Expr:
    inner = node.args[0] + 1 if node.op == "log1p" else node.args[0] if node.args else node
    count = node.args[1].value if node.op == "pow" else Fraction(0)
    if count < 0 and count.denominator == 1 and inner.op == "pow" and _is_whole(inner.args[1]):
        inner, count = inner.args[0], count * inner.args[1].value
    inverse, logarithm = count < 0 and count.denominator == 1, node.op in ("log", "log1p")
    if inner.op == "cosh" and (inverse or logarithm):
        u = inner.args[0]
        return tree.call("sech", u) ** -count if inverse else tree.call("softplus", 2 * u) - u - tree.call("log", 2)
    if inner.op == "add" and len(inner.args) == 2 and inner.args[0].op == "exp" and inner.args[1].value > 0:
        constant = inner.args[1]
        u = inner.args[0].args[0] - tree.call("log", constant)
        if inverse:
            return (tree.call("sigmoid", -u) / constant) ** -count
        if logarithm:
            return tree.call("softplus", u) + tree.call("log", constant)
    return node


@lru_cache(maxsize=512)
def _plain(expr: Expr, _precision: int) -> Program:
    return Program(with_gamma_ratios(_steadied(expr)), ("x",), _BOXES)


@lru_cache(maxsize=512)
def _with_centred_sums(expr: Expr, precision: int) -> Kernel:
    """Where the plain evaluation fails, the sums under roots, logarithms and fraction bars are tried again by
    Taylor's theorem, which sees that 1 + sin(z) is not zero close to its double root."""
    # Off the real axis log(1 + exp(z)) and softplus(z) may lie on different branches, so both tries use one form.
    plain, expr = _plain(expr, precision), _steadied(expr)
    singular = [n for n in tree.nodes(expr) if n.op == "log" or (n.op == "pow" and not _is_whole(n.args[1]))]
    sums = list({node.args[0]: None for node in singular if node.args[0].op == "add" and node.args[0].symbols})
    if not sums:
        return plain
    supplied = Program(expr, (tree.X, *sums), _BOXES)
    jets = [[_plain(f, precision) for f in (u, _slope(u), _slope(_slope(u)))] for u in sums]

    def centred(jet: list[Program], z: acb) -> acb:
        direct, offset = jet[0](z), z - z.mid()
        if not direct.is_finite():
            return UNDEFINED
        return _narrowest(
            direct, around(jet[0](z.mid()) + jet[1](z.mid()) * offset, size(jet[2](z)) * size(offset) ** 2 / 2)
        )

    def function(z: acb) -> acb:
        values: acb = plain(z)
        if not values.is_finite():
            values = supplied(z, *(centred(jet, z) for jet in jets))
        return values

    return function


def _slope(expr: Expr) -> Expr:
    """The derivative of a steadied formula, whose sech is no primitive."""
    return derivative(tree.rewritten(expr, lambda n: 1 / tree.call("cosh", n.args[0]) if n.op == "sech" else n))


def _is_whole(exponent: Expr) -> bool:
    return exponent.op == "number" and exponent.value.denominator == 1 and exponent.value >= 0


def on_boxes(expr: Expr) -> Callable[[acb], acb]:
    """The formula as a function of complex boxes, at the precision in force."""
    return _with_centred_sums(expr, ctx.prec)


def _branch_kernel(name: str) -> Kernel | None:
    return (
        on_branch(name, lambda box: box.real if box.is_finite() else arb.nan(), acb)
        if has_kinks(name)
        else _kernel(name)
    )


def box_function(expr: Expr, variables: Sequence[str | Expr]) -> Callable[..., acb]:
    """A formula in several variables, on boxes at the precision in force. A kink follows the branch that is sure."""
    return Program(_steadied(expr), variables, Library(_BOXES.constant, _branch_kernel, _whole_power))
