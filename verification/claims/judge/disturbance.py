"""Floats that are disturbed as rounding, overflow and underflow disturb them, to show what a result owes to those."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from fractions import Fraction
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.caching import cached_property
from verification.claims.judge.copies import copied, home_of, is_library_function

# A value is shaken by half to all of this share, 8 to 16 units in its last place: more than library functions lose.
_SHAKE = 2.0**-48
# A failure is beyond rounding once it is this many times the largest change that disturbances make.
MARGIN = 3
# Single numbers are slow to follow, so a trial follows only so many operations.
_MOST_FOLLOWED = 5000
# What stands in for a value that overflowed, and its inverse for one that underflowed. It leaves room for a factor.
_FILLER = 1e300
# A zero or a pole is gone after a step of this relative size in the arguments, and an underflow or overflow is not.
_NUDGE = 1e-9
# NumPy's functions that can overflow an integer.
ARITHMETIC = {"prod", "cumprod", "sum", "cumsum", "dot", "outer", "power", "pow", "square", "multiply", "left_shift"}
ROUNDINGS = {"floor", "ceil", "trunc", "rint", "round", "fix"}
# Functions that build, select, move or count, and so add no rounding error.
_EXACT = {
    *("array", "asarray", "atleast_1d", "atleast_2d", "copy", "arange", "linspace", "eye", "identity", "full"),
    *("ones", "zeros", "empty", "full_like", "ones_like", "zeros_like", "empty_like", "diag", "diagonal", "triu"),
    *("tril", "tri", "tile", "repeat", "reshape", "ravel", "transpose", "flip", "roll", "stack", "hstack", "vstack"),
    *("column_stack", "concatenate", "append", "block", "block_diag", "toeplitz", "circulant", "pad", "meshgrid"),
    *("where", "clip", "max", "min", "amax", "amin", "maximum", "minimum", "absolute", "fabs", "negative", "sign"),
    *("copysign", "heaviside", "sort", "unique", "argsort", "argmax", "argmin", "searchsorted", "fill_diagonal"),
    *("count_nonzero", "array_equal", "matrix_rank", "nextafter"),
}


@dataclass
class Trial:
    """One run with disturbed floats. Runs with one ``seed`` and opposite ``sign`` shake oppositely; 0 shakes nothing.

    It ``fills`` in for values that leave the range of floats, ``widens`` NumPy's integers to floats, which do not wrap
    around, and ``follows`` so many operations on single numbers. The last two fields say what it has met.
    """

    sign: int = 0
    seed: int = 0
    fills: bool = False
    widens: bool = False
    follows: int = _MOST_FOLLOWED
    met_library: bool = False
    left_range: bool = False

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def shakes(self, shape: tuple[int, ...]) -> Any:
        """Relative errors."""
        draws = self.rng.uniform(-0.5, 0.5, shape)
        return self.sign * _SHAKE * (draws + np.copysign(0.5, draws))


_TRIAL: ContextVar[Trial] = ContextVar("trial")


@contextmanager
def trying(trial: Trial) -> Iterator[None]:
    """The block in which disturbed functions and numbers can be used."""
    token = _TRIAL.set(trial)
    try:
        yield
    finally:
        _TRIAL.reset(token)


def _is_float(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype == np.float64)


def _is_integer(value: object) -> bool:
    return type(value) is int or (isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "iu")


def _is_in_range(value: Any) -> Any:
    return np.isfinite(value) & (np.abs(value) >= sys.float_info.min)


def _filled(value: Any, lost: Any, trial: Trial) -> Any:
    trial.left_range |= bool(np.any(lost))
    return np.where(lost, np.copysign(np.where(np.isinf(value), _FILLER, 1 / _FILLER), value), value)[()]


def _shaken_argument(value: Any, trial: Trial, *, is_linear_algebra: bool) -> Any:
    """The argument with a backward error. Whole numbers may be orders or counts, so they stay, except in a matrix."""
    if is_linear_algebra and isinstance(value, (list, np.ndarray)):
        matrix = np.asarray(value)
        if matrix.ndim >= 2 and matrix.dtype.kind in "fiu":
            errors, (rows, columns) = trial.shakes(matrix.shape), matrix.shape[-2:]
            if rows == columns:
                # Symmetry is kept. The diagonal outweighs the rest, so that a zero eigenvalue goes each way in turn.
                errors = (errors + errors.swapaxes(-1, -2)) / 2 + 2 * rows * trial.sign * _SHAKE * np.eye(rows)
            return matrix * (1 + errors)
    if not _is_float(value):
        return value
    return value * (1 + trial.shakes(np.shape(value)) * (value != np.round(value)))


class _WideArray(NDArray[np.float64]):
    """An array that stays in floats when it is turned into integers."""

    def astype(self, dtype: Any, *args: Any, **options: Any) -> Any:
        return np.trunc(self) if np.dtype(dtype).kind in "iu" else super().astype(dtype, *args, **options)


class Disturbed:
    """A library's function, with its arguments and results disturbed as the current trial says."""

    def __init__(self, function: Any) -> None:
        self._function, self.__name__, self._home = function, function.__name__, home_of(function)

    def __getattr__(self, name: str) -> object:
        return _stand_in(getattr(self._function, name))

    def __call__(self, *given: Any, **options: Any) -> Any:
        trial, name, args = _TRIAL.get(), self.__name__, [_plain(arg) for arg in given]
        if trial.widens and name in ARITHMETIC and args and _is_integer(np.asarray(args[0])):
            args[0] = np.asarray(args[0], dtype=float)
        if trial.sign and name not in _EXACT:
            linear = "linalg" in self._home and name != "matrix_power"
            args = [_shaken_argument(arg, trial, is_linear_algebra=linear) for arg in args]
        result = self._function(*args, **options)
        if (
            trial.widens
            and isinstance(result, np.ndarray)
            and result.dtype.kind in "fiu"
            and not name.startswith("arg")
        ):
            return result.astype(float).view(_WideArray)
        if name in _EXACT or name in ROUNDINGS:
            return result
        if isinstance(result, tuple):
            trial.met_library |= any(map(_is_float, result))
        if not _is_float(result):
            return result
        trial.met_library = True
        if trial.fills and not np.all(_is_in_range(result)):
            result = _filled(result, self._has_left_range(result, args, options, trial), trial)
        if trial.sign:
            # A whole sum or root is exact. But tanh rounds to 1, and SciPy's functions to other limits too.
            exact = (result == np.round(result)) & (np.abs(result) != 1) & (np.abs(result) < 1 / _SHAKE)
            result = result * (1 + trial.shakes(np.shape(result)) * ~(exact & ("scipy" not in self._home)))
        return followed(result) if trial.follows > 0 else result

    def _has_left_range(self, result: Any, args: list[Any], options: dict[str, Any], trial: Trial) -> Any:
        def nudged(arg: Any) -> Any:
            if not (_is_float(arg) or _is_integer(arg)):
                return arg
            return arg + _NUDGE * trial.rng.uniform(0.5, 1, np.shape(arg)) * np.where(arg == 0, 1.0, arg)

        try:
            beside = self._function(*map(nudged, args), **options)
            return ~(_is_in_range(result) | _is_in_range(beside) | np.isnan(result))
        except (ArithmeticError, LookupError, TypeError, ValueError):  # it needs a whole number, such as an axis
            return False


def _is_exact(operation: Callable[[Any, Any], Any], left: Any, right: Any, result: float) -> bool:
    if operation is operator.pow:
        return result.is_integer() and 1 < abs(result) < 1 / _SHAKE
    return bool(operation(Fraction(left), Fraction(right)) == Fraction(result))


def _operator(operation: Callable[[Any, Any], Any], *, swapped: bool = False) -> Any:
    def method(self: object, other: object) -> Any:
        left, right = map(_plain, (other, self) if swapped else (self, other))
        result, trial = operation(left, right), _TRIAL.get(None)
        if trial is None or trial.follows <= 0:
            return result
        trial.follows -= 1
        # An operand that is 0 or infinite gives an exact result, or a pole.
        if isinstance(result, float) and all(
            isinstance(x, (int, float)) and 0 < abs(x) < math.inf for x in (left, right)
        ):
            if trial.fills and operation not in (operator.add, operator.sub) and not _is_in_range(result):
                result = _filled(result, not math.isnan(result), trial)
            if trial.sign and math.isfinite(result) and not _is_exact(operation, left, right, result):
                result *= 1 + trial.shakes(())
        return followed(result)

    return method


class _Followed:
    """The operators of a number whose inexact results are disturbed."""

    __slots__ = ()
    __add__, __radd__ = _operator(operator.add), _operator(operator.add, swapped=True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, swapped=True)
    __mul__, __rmul__ = _operator(operator.mul), _operator(operator.mul, swapped=True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, swapped=True)
    __pow__, __rpow__ = _operator(operator.pow), _operator(operator.pow, swapped=True)

    def __neg__(self) -> Any:
        return followed(-_plain(self))

    def __abs__(self) -> Any:
        return followed(abs(_plain(self)))


class _FollowedFloat(_Followed, float):
    __array_priority__ = 0.0  # above that of NumPy's single numbers, which then leave an operation to this one

    def __getattr__(self, name: str) -> object:
        return getattr(np.float64(float(self)), name)


class _FollowedInteger(_Followed, int):
    pass


def followed(value: Any) -> Any:
    """A number whose arithmetic is disturbed. Anything else stays as it is."""
    return (
        _FollowedFloat(value) if isinstance(value, float) else _FollowedInteger(value) if type(value) is int else value
    )


def _plain(value: Any) -> Any:
    if isinstance(value, _FollowedFloat):
        return np.float64(float(value))
    return int(value) if isinstance(value, _FollowedInteger) else value


def _unfollowed(value: Any) -> Any:
    return float(value) if isinstance(value, _FollowedFloat) else _plain(value)


def _stand_in(value: Any) -> object:
    if hasattr(type(value), "cache_clear"):  # what it is given, it may keep
        return lambda *args, **options: value(*map(_unfollowed, args), **options)
    return Disturbed(value) if is_library_function(value) else followed(value) if type(value) is float else value


def _with_followed_floats(code: CodeType) -> CodeType:
    constants = (_with_followed_floats(c) if isinstance(c, CodeType) else _stand_in(c) for c in code.co_consts)
    return code.replace(co_consts=tuple(constants))


def disturbed(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy of a user's function that works in disturbed floats. Call it with ``followed`` arguments."""
    return copied(function, _stand_in, {}, _with_followed_floats)
