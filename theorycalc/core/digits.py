"""Decimal strings from python-flint's balls: correct digits, and the outward-rounded ends of intervals.

A string has exactly the significant digits asked for, rounded to nearest, and ``float``, ``Decimal``, ``Fraction``
and mpmath all read it. There are two forms of zero: ``0`` is exact, and ``0e-130`` is a value that is proved to be
smaller than 1e-130 in size, and that may or may not be zero.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from flint import arb, fmpz

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError
from theorycalc.core.precision import raise_precision, working_precision

MAX_DIGITS = 1000
_GUARD_BITS = 24
_ZERO_DIGITS = 100  # how far past twice the digits asked for a value is told from zero
_MOST_ATTEMPTS = 8  # each aims at the precision that is missing, so two or three are the rule
_MOST_DEPTHS = 16  # the precision stops at this multiple of the one that tells a value from zero


def checked_digits(digits: object) -> int:
    """The argument ``digits``, as a whole number within the limit."""
    count = checks.integer("digits", digits, at_least=1)
    if count > MAX_DIGITS:
        raise AccuracyError(f"digits may be at most {MAX_DIGITS:,}.")
    return count


def bits_for(digits: int) -> int:
    """The relative accuracy, in bits, that nearly always decides so many digits."""
    return digits * 3322 // 1000 + _GUARD_BITS


def correct_digits(enclose: Callable[[int], arb], digits: int, *, what: str = "the value") -> str:
    """The digits of the number that ``enclose(bits)`` encloses ever more tightly as ``bits`` grows.

    ``enclose`` runs with flint's precision at ``bits``. ``what`` names the number in an error message.
    """
    return all_correct_digits(lambda bits: [enclose(bits)], digits, what=what)[0]


def all_correct_digits(enclose: Callable[[int], Sequence[arb]], digits: int, *, what: str = "the values") -> list[str]:
    """``correct_digits`` for several numbers that are computed together."""
    attempts: list[_Attempt] = []

    def attempt(bits: int) -> _Attempt:
        attempts.append(_attempt(enclose(bits), digits, bits))
        return attempts[-1]

    def ladder() -> Iterator[int]:
        yield bits_for(digits)
        while len(attempts) < _MOST_ATTEMPTS and attempts[-1].wanted <= _MOST_DEPTHS * _zero_depth(digits):
            yield attempts[-1].wanted

    last = raise_precision(attempt, ladder(), until=_Attempt.is_complete)
    if not last.is_complete():
        raise AccuracyError(
            f"{what} could not be enclosed to {digits} digits, even with {last.bits:,} bits of precision."
        )
    return last.texts


class _Attempt(NamedTuple):
    """The digits that balls at so many ``bits`` decide, and the precision that the other balls call for."""

    texts: list[str]
    bits: int
    wanted: int

    def is_complete(self) -> bool:
        return self.wanted == self.bits


def _attempt(balls: Sequence[arb], digits: int, bits: int) -> _Attempt:
    texts, wanted, zero_depth = [], bits, _zero_depth(digits)
    for ball in balls:
        if (text := rounded(ball, digits)) is not None:
            texts.append(text)
        elif not ball.is_finite():
            wanted = max(wanted, 2 * bits)
        elif not ball.contains(0):
            wanted = max(wanted, bits + max(bits_for(digits) - ball.rel_accuracy_bits(), 0) + 2 * _GUARD_BITS)
        elif bits >= zero_depth and ball.abs_upper() < arb(10) ** -(digits + 10):
            texts.append(near_zero(ball))
        else:
            wanted = max(wanted, zero_depth if bits < zero_depth else 2 * bits)
    return _Attempt(texts, bits, wanted)


def _zero_depth(digits: int) -> int:
    """The precision from which a ball that still holds 0 is given as near zero."""
    return bits_for(2 * digits + _ZERO_DIGITS)


def rounded(ball: arb, digits: int) -> str | None:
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


def near_zero(ball: arb) -> str:
    """The form ``0e-130``, with a power of ten that exceeds every number in the ball."""
    if ball.is_zero():
        return "0"
    with working_precision(128):
        return f"0e{_decade(ball.abs_upper() * 1.01) + 1}"


def exact_digits(value: Fraction, digits: int) -> str:
    """The digits of a rational number."""
    return correct_digits(lambda _: arb(value.numerator) / value.denominator, digits)


def outward(low: arb, high: arb, digits: int) -> tuple[str, str]:
    """Two strings of so many digits: one at most every number in the ball ``low``, one at least all in ``high``."""
    return _directed(low, digits, up=False), _directed(high, digits, up=True)


def _directed(ball: arb, digits: int, *, up: bool) -> str:
    if not ball.is_finite():
        return "inf" if up else "-inf"
    with working_precision(bits_for(digits) + 128):
        end = ball.upper() if up else ball.lower()
        if end.is_zero():
            return "0"
        scaled, exponent = _scaled(end, digits)
        whole = scaled.upper().ceil() if up else scaled.lower().floor()
        return _text(int(whole.fmpz()), exponent, digits)


def _decade(ball: arb) -> int:
    """⌊log₁₀⌋ of the midpoint's size; one more if that is a hair below a power of ten."""
    return int(abs(ball.mid()).log_base(10).upper().floor().fmpz())


def _scaled(ball: arb, digits: int) -> tuple[arb, int]:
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
    return f"-{text}" if whole < 0 else text
