"""Decimal strings from python-flint's balls: correct digits, and the outward-rounded ends of intervals.

A string has exactly the significant digits asked for, rounded to nearest, and ``float``, ``Decimal``, ``Fraction``
and mpmath all read it. There are two forms of zero: ``0`` is exact, and ``0e-130`` is a value that is proved to be
smaller than 1e-130 in size, and that may or may not be zero.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from flint import arb, fmpz

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError
from theorycalc.core.precision import working_precision

MAX_DIGITS = 1000
_GUARD_BITS = 24
_ZERO_DIGITS = 100  # how far past twice the digits asked for a value is told from zero


def checked_digits(digits: object) -> int:
    """The argument ``digits``, as a whole number within the limit."""
    count = checks.integer("digits", digits, at_least=1)
    if count > MAX_DIGITS:
        raise AccuracyError(f"digits may be at most {MAX_DIGITS:,}.")
    return count


def bits_for(digits: int) -> int:
    """The relative accuracy, in bits, that nearly always decides so many digits."""
    return digits * 3322 // 1000 + _GUARD_BITS


def correct_digits(enclose: Callable[[int], Any], digits: int, *, what: str = "the value") -> str:
    """The digits of the number that ``enclose(bits)`` encloses ever more tightly as ``bits`` grows.

    ``enclose`` runs with flint's precision at ``bits``. ``what`` names the number in an error message.
    """
    return all_correct_digits(lambda bits: [enclose(bits)], digits, what=what)[0]


def all_correct_digits(enclose: Callable[[int], Sequence[Any]], digits: int, *, what: str = "the values") -> list[str]:
    """``correct_digits`` for several numbers that are computed together."""
    needed, zero_depth = bits_for(digits), bits_for(2 * digits + _ZERO_DIGITS)
    bits = needed
    for _ in range(8):
        with working_precision(bits):
            balls = list(enclose(bits))
        texts = [rounded(ball, digits) for ball in balls]
        wanted = bits
        for k, ball in enumerate(balls):
            if texts[k] is not None:
                continue
            if not ball.is_finite():
                wanted = max(wanted, 2 * bits)
            elif not ball.contains(0):
                wanted = max(wanted, bits + max(needed - ball.rel_accuracy_bits(), 0) + 2 * _GUARD_BITS)
            elif bits >= zero_depth and ball.abs_upper() < arb(10) ** -(digits + 10):
                texts[k] = near_zero(ball)
            else:
                wanted = max(wanted, zero_depth if bits < zero_depth else 2 * bits)
        if wanted == bits:
            return [str(text) for text in texts]
        if wanted > 16 * zero_depth:
            break
        bits = wanted
    raise AccuracyError(f"{what} could not be enclosed to {digits} digits, even with {bits:,} bits of precision.")


def rounded(ball: Any, digits: int) -> str | None:
    """The digits of the number in the ball, or None if the ball is too wide to tell them.

    A number within 1e-15 of a unit in the last place from a midpoint between two strings may go to either.
    """
    if ball.is_zero():
        return "0"
    if not ball.is_finite() or ball.contains(0):
        return None
    with working_precision(bits_for(digits) + 128):
        scaled, exponent = _scaled(ball, digits)
        nearest = (scaled + 0.5).floor().unique_fmpz()
        if nearest is None and scaled.rad() < 1e-15:
            nearest = (scaled.mid() + 0.5).mid().floor().unique_fmpz()
        # Just below a power of ten the last place is ten times finer.
        if nearest is None or not abs(scaled) > arb(10) ** (digits - 1) - 0.05:
            return None
    return _text(int(nearest), exponent, digits)


def near_zero(ball: Any) -> str:
    """The form ``0e-130``, with a power of ten that exceeds every number in the ball."""
    if ball.is_zero():
        return "0"
    with working_precision(128):
        return f"0e{_decade(ball.abs_upper() * 1.01) + 1}"


def exact_digits(value: Fraction, digits: int) -> str:
    """The digits of a rational number."""
    return correct_digits(lambda _: arb(value.numerator) / value.denominator, digits)


def outward(low: Any, high: Any, digits: int) -> tuple[str, str]:
    """Two strings of so many digits: one at most every number in the ball ``low``, one at least all in ``high``."""
    return _directed(low, digits, up=False), _directed(high, digits, up=True)


def _directed(ball: Any, digits: int, *, up: bool) -> str:
    if not ball.is_finite():
        return "inf" if up else "-inf"
    with working_precision(bits_for(digits) + 128):
        end = ball.upper() if up else ball.lower()
        if end.is_zero():
            return "0"
        scaled, exponent = _scaled(end, digits)
        whole = scaled.upper().ceil() if up else scaled.lower().floor()
        return _text(int(whole.unique_fmpz()), exponent, digits)


def _decade(ball: Any) -> int:
    """⌊log₁₀⌋ of the midpoint's size; one more if that is a hair below a power of ten."""
    return int(abs(ball.mid()).log_base(10).upper().floor().unique_fmpz())


def _scaled(ball: Any, digits: int) -> tuple[Any, int]:
    """The ball with its point moved to after so many digits, and the power of ten of its first digit."""
    exponent = _decade(ball)
    shift = digits - 1 - exponent
    return ball * arb(10) ** shift if shift >= 0 else ball / arb(10) ** -shift, exponent


def _text(whole: int, exponent: int, digits: int) -> str:
    figures = str(fmpz(abs(whole)))
    exponent += len(figures) - digits
    if figures[digits:] == "0":
        figures = figures[:digits]
    if -5 < exponent < 0:
        text = "0." + "0" * (-exponent - 1) + figures
    elif 0 <= exponent < len(figures):
        text = f"{figures[: exponent + 1]}.{figures[exponent + 1 :]}".rstrip(".")
    else:
        text = f"{figures[0]}.{figures[1:]}".rstrip(".") + f"e{exponent}"
    return "-" * (whole < 0) + text
