"""Every function that a formula may call. Adding an activation is one entry in ``NAMED``."""

import math
from dataclasses import dataclass

from theorycalc.core.errors import InputError

MAX_HERMITE_DEGREE = 100


@dataclass(frozen=True)
class Primitive:
    """A function of one argument that stays a single node of the tree.

    ``derivative`` is a formula in x. ``definition`` serves the libraries that have no kernel of this name.
    ``parity`` is +1 for an even function and -1 for an odd one. Outside ``active`` the function is, to rounding,
    constant or linear; quadrature looks for narrow features wherever the argument crosses that range.
    """

    derivative: str
    definition: str | None = None
    parity: int = 0
    active: tuple[float, float] | None = None


_EVERYWHERE = (-math.inf, math.inf)

PRIMITIVES = {
    "exp": Primitive("exp(x)", active=(-745, 710)),
    "expm1": Primitive("exp(x)", "exp(x) - 1", active=(-40, 710)),
    "log": Primitive("1/x"),
    "log1p": Primitive("1/(1 + x)", "log(1 + x)"),
    "sin": Primitive("cos(x)", parity=-1, active=_EVERYWHERE),
    "cos": Primitive("-sin(x)", parity=1, active=_EVERYWHERE),
    "sinh": Primitive("cosh(x)", parity=-1, active=(-711, 711)),
    "cosh": Primitive("sinh(x)", parity=1, active=(-711, 711)),
    "tanh": Primitive("1 - tanh(x)^2", parity=-1, active=(-20, 20)),
    "asin": Primitive("1/sqrt(1 - x^2)", parity=-1),
    "acos": Primitive("-1/sqrt(1 - x^2)"),
    "atan": Primitive("1/(1 + x^2)", parity=-1, active=(-1, 1)),
    "asinh": Primitive("1/sqrt(1 + x^2)", parity=-1, active=(-1, 1)),
    "acosh": Primitive("1/sqrt(x^2 - 1)"),
    "atanh": Primitive("1/(1 - x^2)", parity=-1),
    "erf": Primitive("2/sqrt(pi)*exp(-x^2)", parity=-1, active=(-6, 6)),
    "Phi": Primitive("exp(-x^2/2)/sqrt(2*pi)", "(1 + erf(x/sqrt(2)))/2", active=(-39, 9)),
    "sigmoid": Primitive("sigmoid(x)*sigmoid(-x)", "1/(1 + exp(-x))", active=(-40, 40)),
    "softplus": Primitive("sigmoid(x)", "log1p(exp(x))", active=(-40, 40)),
    "abs": Primitive("sign(x)", parity=1),
    "sign": Primitive("0", parity=-1),
    "step": Primitive("0", "(1 + sign(x))/2"),
    "floor": Primitive("0"),
}
# Three more nodes take two arguments: max(u, v), min(u, v) and He(u, degree).


@dataclass(frozen=True)
class Named:
    """A function that stands for a formula in x. With a ``default``, it takes an optional second argument, a."""

    formula: str
    default: str | None = None


NAMED = {
    "identity": Named("x"),
    "relu": Named("max(x, 0)"),
    "leaky_relu": Named("max(x, 0) + a*min(x, 0)", default="0.01"),
    "hardtanh": Named("max(-1, min(x, 1))"),
    "gelu": Named("x*Phi(x)"),
    "silu": Named("x*sigmoid(x)"),
    "elu": Named("max(x, 0) + a*expm1(min(x, 0))", default="1"),
    "selu": Named("1.0507009873554804934193349852946*elu(x, 1.6732632423543772848170429916717)"),
    "mish": Named("x*tanh(softplus(x))"),
    "softsign": Named("x/(1 + abs(x))"),
    "sqrt": Named("x^(1/2)"),
    "cbrt": Named("sign(x)*abs(x)^(1/3)"),
    "log2": Named("log(x)/log(2)"),
    "log10": Named("log(x)/log(10)"),
    "erfc": Named("2*Phi(-sqrt(2)*x)"),
    "tan": Named("sin(x)/cos(x)"),
    "sech": Named("1/cosh(x)"),
    "csch": Named("1/sinh(x)"),
    "coth": Named("1/tanh(x)"),
    "ceil": Named("-floor(-x)"),
}

ALIASES = {
    "ln": "log",
    "arctan": "atan",
    "arcsin": "asin",
    "arccos": "acos",
    "arcsinh": "asinh",
    "arccosh": "acosh",
    "arctanh": "atanh",
    "swish": "silu",
    "linear": "identity",
    "leakyrelu": "leaky_relu",
    "logistic": "sigmoid",
    "expit": "sigmoid",
    "heaviside": "step",
    "sgn": "sign",
    "fabs": "abs",
    "maximum": "max",
    "minimum": "min",
    "power": "pow",
    "ndtr": "Phi",
    "normcdf": "Phi",
    "Φ": "Phi",
}

# Functions of several arguments, with the least and the most that each takes.
VARIADIC = {"max": (2, 100), "min": (2, 100), "pow": (2, 2), "clip": (3, 3)}

KNOWN = (*PRIMITIVES, *NAMED, *VARIADIC, *ALIASES, "He3")


def canonical(name: str) -> str | None:
    """The table's spelling of a function's name, given in any letter case; None if there is no such function."""
    # Phi keeps its case: in the papers a small phi is the density, not the distribution function.
    word = name if name in ("Phi", "Φ") else name.lower()
    word = ALIASES.get(word, word)
    if word in PRIMITIVES or word in NAMED or word in VARIADIC:
        return word
    degree = word.removeprefix("he").removeprefix("_")
    if word.startswith("he") and degree.isascii() and degree.isdigit():
        if len(degree) > 9 or int(degree) > MAX_HERMITE_DEGREE:
            raise InputError(f"Hermite polynomials go up to He{MAX_HERMITE_DEGREE}")
        return f"He{int(degree)}"
    return None
