"""Seeded pairs of sums, products and compositions of real activations, each as text and as a NumPy function.

Nothing here imports the product. A draw is repeated only if it has no Gaussian moments, as exp(exp(x)) has none.
"""

import math
import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import erf, expit, ndtr


class Function(NamedTuple):
    """It has a kink or a jump only where one of ``switches`` changes its value.

    Its size is at most that of |x|^``degree``; an infinite degree stands for exp(c·|x|). A difference that
    ``cancels`` far out has no sign in floats there, so a jump that depends on it is ``fragile``.
    """

    text: str
    values: Callable
    degree: float = 0
    switches: tuple[Callable, ...] = ()
    repeats: bool = False
    cancels: bool = False
    fragile: bool = False


LOGARITHMIC = 0.1  # a degree below this stands for a logarithm, whose sine is smooth far out
TINY, BELOW_ONE = 1e-100, 1 - 2**-52


def _within(values, low=-BELOW_ONE, high=BELOW_ONE):
    """A function kept off the limits that rounding would let it reach, so that a step of it has no false jump."""
    return lambda x: np.clip(values(x), low, high)


_sigmoid, _phi = _within(expit, TINY), _within(ndtr, TINY)
_softplus = _within(lambda x: np.logaddexp(x, 0), TINY, np.inf)


def _elu(x, a=1.0):
    return np.where(x > 0, x, a * np.expm1(np.clip(x, -36, 0)))


def _above(*levels):
    return tuple((lambda x, level=level: x > level) for level in levels)


# The argument is written as @.
ACTIVATIONS = [
    Function("tanh(@)", _within(np.tanh)),
    Function("sigmoid(@)", _sigmoid),
    Function("erf(@)", _within(erf)),
    Function("atan(@)", np.arctan),
    Function("exp(-(@)^2)", _within(lambda x: np.exp(-x * x), TINY)),
    Function("softsign(@)", lambda x: x / (1 + np.abs(x)), 0, _above(0)),
    Function("hardtanh(@)", lambda x: np.clip(x, -1, 1), 0, _above(-1, 1)),
    Function("clip(@,0,6)", lambda x: np.clip(x, 0, 6), 0, _above(0, 6)),
    Function("sign(@)", np.sign, 0, (np.sign,)),
    Function("step(@)", lambda x: np.heaviside(x, 0.5), 0, (np.sign,)),
    Function("(@)", lambda x: x, 1),
    Function("relu(@)", lambda x: np.maximum(x, 0), 1, _above(0)),
    Function("leaky_relu(@,0.1)", lambda x: np.maximum(x, 0.1 * x), 1, _above(0)),
    Function("abs(@)", np.abs, 1, _above(0)),
    Function("elu(@)", _elu, 1, _above(0)),
    Function("selu(@)", lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772), 1, _above(0)),
    Function("softplus(@)", _softplus, 1),
    Function("gelu(@)", lambda x: x * _phi(x), 1),
    Function("silu(@)", lambda x: x * _sigmoid(x), 1),
    Function("mish(@)", lambda x: x * np.tanh(_softplus(x)), 1),
    Function("asinh(@)", np.arcsinh, 0.01),
    Function("(@)^2", np.square, 2),
    Function("relu(@)^2", lambda x: np.maximum(x, 0) ** 2, 2, _above(0)),
    Function("exp((@)/4)", _within(lambda x: np.exp(x / 4), TINY, np.inf), math.inf),
    Function("sin(@)", np.sin, repeats=True),
    Function("cos(@)", np.cos, repeats=True),
    Function("(@+sin(@)^2)", lambda x: x + np.sin(x) ** 2, 1, repeats=True),
    Function("((@)*cos(@))", lambda x: x * np.cos(x), 1, repeats=True),
    Function("floor(@)", np.floor, 1, (np.floor,), repeats=True),
]
SCALES = [1] * 8 + [-1, -2, 0.1, 0.5, 1.702, 2, 3, 5, 10]
SHIFTS = [0] * 7 + [-3, -1, -0.5, 0.3, 1, 2]
WEIGHTS = [1] * 9 + [-1, -1, -0.5, 0.01, 0.1, 0.5, 2, 10, 100]
PARTS = [1] * 6 + [2] * 12 + [3] * 2  # how many activations a function is made of


def _composed(outer, inner):
    if not outer.degree or not inner.degree:
        degree = 0
    elif math.isinf(outer.degree) and inner.degree > 1:
        raise OverflowError
    else:
        degree = outer.degree * inner.degree
    switches = tuple((lambda x, switch=switch: switch(inner.values(x))) for switch in outer.switches)
    return Function(
        outer.text.replace("@", inner.text),
        lambda x: outer.values(inner.values(x)),
        degree,
        inner.switches + switches,
        inner.repeats or (outer.repeats and inner.degree > (0 if outer.switches else LOGARITHMIC)),
        inner.cancels,
        inner.fragile or (inner.cancels and outer.text.startswith(("sign", "step", "floor"))),
    )


def _times(a, b):
    """A factor that is held at TINY is truly far smaller, and no exponential beside it makes up for that."""
    vanishes = np.minimum(np.abs(a), np.abs(b)) < 1e20 * TINY
    return np.where(vanishes, TINY * np.sign(a) * np.sign(b), a * b)


def _joined(one, sign, other):
    operation = {"+": np.add, "-": np.subtract, "*": _times}[sign]
    return Function(
        f"({one.text})*({other.text})" if sign == "*" else f"{one.text}{sign}({other.text})",
        lambda x: operation(one.values(x), other.values(x)),
        one.degree + other.degree if sign == "*" else max(one.degree, other.degree),
        one.switches + other.switches,
        one.repeats or other.repeats,
        one.cancels or other.cancels,
        one.fragile or other.fragile,
    )


def _weighted(rng, f):
    weight = rng.choice(WEIGHTS)
    return f if weight == 1 else f._replace(text=f"{weight}*({f.text})", values=lambda x: weight * f.values(x))


def _line(scale, shift):
    text = ("x" if scale == 1 else f"{scale}*x") + (f"{shift:+}" if shift else "")
    return Function(text, lambda x: scale * x + shift, 1)


def _combination(rng, parts):
    outer, scale, shift = rng.choice(ACTIVATIONS), rng.choice(SCALES), rng.choice(SHIFTS)
    one = _composed(outer, _line(scale, shift))
    if parts == 1:
        return one
    way = rng.choice(["+", "+", "-", "*", "*", "of", "of", "difference"])
    if way == "difference" and parts == 2:  # whose growth cancels, as in relu(x) − relu(x − 1)
        moved = _composed(outer, _line(scale, shift - rng.choice([0.5, 1, 2])))
        return _joined(one, "-", moved)._replace(cancels=True)
    rest = _combination(rng, parts - 1)
    if way == "of":
        return _composed(outer, _weighted(rng, rest))
    return _joined(one, "*", rest) if way == "*" else _joined(one, "+" if way == "+" else "-", _weighted(rng, rest))


def _function(rng):
    while True:
        try:
            return _weighted(rng, _combination(rng, rng.choice(PARTS)))
        except OverflowError:
            continue


def pair(seed, index):
    """The student and the teacher at this place of the seed's sequence."""
    rng = random.Random(f"{seed}:{index}")
    return _function(rng), _function(rng)
