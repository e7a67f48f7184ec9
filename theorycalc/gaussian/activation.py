"""Activations: a name, a formula in x, a SymPy expression or a vectorised callable, behind one interface."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError, TheoryCalcError, quoted
from theorycalc.core.floats import Array
from theorycalc.core.text import is_symbolic
from theorycalc.formula import calculus, tree
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.parser import parse
from theorycalc.formula.tree import Expr


@dataclass(frozen=True)
class Activation:
    """A real function of one variable. Make one with ``activation``.

    ``expr`` is its formula, or None for a callable. ``role`` is what error messages call it.
    """

    label: str
    expr: Expr | None
    function: Callable[[Any], Any] | None = None
    slope: Callable[[Any], Any] | None = None
    kinks: tuple[float, ...] = ()
    role: str = "activation"

    def __repr__(self) -> str:
        return f"{self.role} {quoted(self.label)}"

    def __call__(self, x: Any) -> Array:
        """The values at real points, in float64."""
        return np.asarray(self.on(np)(np.asarray(x, dtype=np.float64)))

    def on(self, xp: Any) -> Callable[[Any], Any]:
        """The function on float arrays of the module ``xp`` (NumPy or CuPy), which keeps their shape and dtype."""
        if self.expr is not None:
            return array_function(self.expr, xp=xp)
        return lambda x: self._call(x, xp)

    def derivative(self) -> Activation:
        """The derivative wherever it exists; a jump adds nothing to it.

        For a callable that was given none, this is a finite difference, good to about 1e-10 away from kinks.
        """
        label = f"({self.label})′"
        if self.expr is not None:
            return replace(self, label=label, expr=calculus.derivative(self.expr))
        return replace(self, label=label, function=self.slope or self._difference, slope=None)

    def minus(self, constant: float) -> Activation:
        """The function less a constant, under the same label."""
        if self.expr is not None:
            return replace(self, expr=self.expr - checks.exact("constant", constant))
        return replace(self, function=lambda x: self.function(x) - constant)  # type: ignore[misc]

    def split(self) -> tuple[Expr, Activation]:
        """A formula's constant term, and the rest, whose digits a large constant would swamp."""
        if self.expr is None:
            return tree.ZERO, self
        constant, rest = calculus.split_constant(self.expr)
        return constant, replace(self, expr=rest)

    def formula(self, purpose: str) -> Expr:
        """The formula, for a purpose that a callable cannot serve."""
        if self.expr is None:
            raise InputError(f"{self} is a callable, but {purpose} needs a name, a formula or a SymPy expression.")
        return self.expr

    def to_sympy(self) -> Any:
        """The SymPy expression, in the real symbol x."""
        from theorycalc.formula.numbers.symbolic import to_sympy

        return to_sympy(self.formula("SymPy"))

    def to_mpmath(self) -> Callable[[Any], Any]:
        """The function on mpmath's numbers, at the precision in force."""
        from theorycalc.formula.numbers.multiprecision import mpmath_function

        return mpmath_function(self.formula("mpmath"))

    def _call(self, x: Any, xp: Any) -> Any:
        """The user's callable, on a flat copy: it may be written for vectors, or work in place."""
        assert self.function is not None
        try:
            with np.errstate(all="ignore"):
                value = self.function(x.flatten())
            value = np.asarray(value) if xp is np else value
            shape, kind = value.shape, value.dtype.kind
        except TheoryCalcError:
            raise
        except Exception as error:
            raise InputError(
                f"{self} failed on a {xp.__name__} array ({type(error).__name__}: {error}). "
                "A callable must be vectorised; a formula works everywhere."
            ) from error
        if shape != (x.size,):
            raise InputError(f"{self} returned the shape {shape} for an input of shape {(x.size,)}; they must match.")
        if kind not in "fiub":
            raise InputError(f"{self} returned {'complex' if kind == 'c' else 'non-numeric'} values, not real ones.")
        return value.astype(x.dtype, copy=False).reshape(x.shape)

    def _difference(self, x: Any) -> Any:
        assert self.function is not None
        wide = x.astype("float64")
        step = 2.0**-17 * (1 + abs(wide))
        return (self.function(wide + step) * 1.0 - self.function(wide - step)) / (2 * step)


ActivationLike = Activation | str | Callable[[Any], Any] | float


def activation(
    source: ActivationLike,
    *,
    kinks: Iterable[float] = (),
    derivative: Callable[[Any], Any] | None = None,
    label: str | None = None,
) -> Activation:
    """An activation from a name, a formula in x, a SymPy expression or a vectorised callable.

    Every function of the package accepts those directly. Call this to say more about a callable: ``kinks`` are
    the places of its kinks, jumps and narrow features, and ``derivative`` replaces a finite difference.
    """
    result = as_activation(source)
    kinks = checks.items("kinks", kinks, "a list of numbers")
    checks.callback("derivative", derivative)
    if label is not None and not isinstance(label, str):
        raise InputError(f"label must be text, but it is {quoted(label)}.")
    places = tuple(sorted({*result.kinks, *(checks.real("a kink", kink) for kink in kinks)}))
    return replace(result, kinks=places, slope=derivative or result.slope, label=label or result.label)


def as_activation(source: object, role: str = "activation") -> Activation:
    """The activation for an argument, which error messages call ``role``."""
    source = checks.unboxed(source)
    if isinstance(source, Activation):
        return replace(source, role=role)
    if isinstance(source, str):
        return Activation(source.strip(), parse(source.strip(), what=role), role=role)
    if isinstance(source, Expr):
        return Activation(repr(source), source, role=role)
    if is_symbolic(source) and not isinstance(source, type):
        from theorycalc.formula.sympy_reader import from_sympy

        expr = from_sympy(source, what=role)
        return Activation(str(source), expr, role=role)
    if isinstance(source, type) and source.__module__.startswith("sympy"):
        return as_activation(source.__name__, role)
    if callable(source):
        return Activation(getattr(source, "__name__", type(source).__name__), None, source, role=role)
    if isinstance(source, numbers.Real) and not isinstance(source, bool):
        checks.real(role, source)
        return Activation(quoted(source), tree.number(checks.exact(role, source)), role=role)
    raise InputError(
        f"{role} must be a name, a formula in x, a SymPy expression or a callable, but it is {quoted(source)}."
    )
