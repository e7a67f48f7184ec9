"""Numbers, lists and ranges, each given as one argument."""

import math
from fractions import Fraction

from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted
from theorycalc.formula.constants import constant_value
from theorycalc.formula.parser import parse

MAX_POINTS = 100_000


def number(name: str, text: str) -> Fraction:
    """A number or a constant formula, such as ``1e-3``, ``1/3`` or ``exp(1)``: exact if it is rational."""
    expr = parse(text, (), what=name)
    if not math.isfinite(constant_value(expr)):
        raise InputError(f"{name} {quoted(text)} is too large: the limit is 1e308.")
    return expr.value if expr.op == "number" else checks.exact(name, constant_value(expr))


def values(name: str, text: str) -> list[Fraction]:
    """One number, a list ``1,2,4``, or a range with both its ends.

    ``START:STOP:COUNT`` has equal steps and ``START:STOP:COUNT:log`` equal ratios. ``START:STOP`` steps by 1.
    """
    if ":" not in text:
        return [number(name, item) for item in split_list(text)]
    parts = [part.strip() for part in text.split(":")]
    geometric = parts[-1].lower() == "log"
    if len(parts) not in ((4,) if geometric else (2, 3)):
        raise InputError(f"{name} {quoted(text)} is not a range. Write START:STOP:COUNT or START:STOP:COUNT:log.")
    start, stop = number(name, parts[0]), number(name, parts[1])
    if stop <= start:
        raise InputError(f"the range {quoted(text)} of {name} is reversed or empty: STOP must exceed START.")
    if len(parts) == 2:
        count = checks.integer(f"the length of {name}'s range", math.floor(stop - start) + 1, at_most=MAX_POINTS)
        return [start + k for k in range(count)]
    count = checks.integer(f"the COUNT of {name}'s range", number(name, parts[2]), at_least=2, at_most=MAX_POINTS)
    if not geometric:
        return [start + (stop - start) * k / (count - 1) for k in range(count)]
    if float(start) <= 0:
        raise InputError(f"the logarithmic range {quoted(text)} of {name} must start above 0.")
    low, high = math.log(start), math.log(stop)
    # Twelve digits bring 1:1000:4:log back to whole powers of ten.
    inner = (f"{math.exp(low + (high - low) * k / (count - 1)):.12g}" for k in range(1, count - 1))
    return [start, *map(Fraction, inner), stop]


def floats(name: str, text: str) -> list[float]:
    """``values``, as floats."""
    return [float(value) for value in values(name, text)]


def split_list(text: str) -> list[str]:
    """The items of a list, with or without square brackets, split at the commas outside parentheses."""
    text = text.strip()
    text = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    items, depth, start = [], 0, 0
    for k, character in enumerate(text):
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            items.append(text[start:k].strip())
            start = k + 1
    return [*items, text[start:].strip()]
