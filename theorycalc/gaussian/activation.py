"""Activations: a name, a formula in x, a SymPy expression, a callable or a table of points, behind one interface."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorycalc.core import checks
from theorycalc.core.errors import InputError, TheoryCalcError, quoted
from theorycalc.core.floats import Array
from theorycalc.core.text import is_symbolic
from theorycalc.formula import assignments, calculus, families, tree
from theorycalc.formula.assignments import At
from theorycalc.formula.constants import constant_value
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.spelling import plain_function
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.sources import callables, signatures
from theorycalc.gaussian.sources.points import MAX_FORMULA_KINKS, is_table, polyline
from theorycalc.gaussian.sources.slopes import difference


@dataclass(frozen=True)
class Activation:
    """A real function of one variable. Make one with ``activation``.

    Call it on numbers or arrays. ``derivative()`` is another activation, ``to_sympy()`` and ``to_mpmath()`` convert a
    formula, and ``on(cupy)`` is the function on CuPy's arrays.

    ``expr`` is its formula, or None for a callable. ``role`` is what error messages call it, and ``parameters``
    are those that were given values. A function that is ``on_host`` takes NumPy's arrays only. One that ``is_table``
    is continuous, and linear between its ``kinks`` and beyond them.
    """

    label: str
    expr: Expr | None
    function: Callable[[Any], Any] | None = None
    slope: Callable[[Any], Any] | None = None
    kinks: tuple[float, ...] = ()
    role: str = "activation"
    parameters: tuple[str, ...] = ()
    on_host: bool = False
    is_table: bool = False

    def __repr__(self) -> str:
        return f"{self.role} {quoted(self.label)}"

    def __call__(self, x: Any) -> Array:
        """The values at real points, in float64."""
        return np.asarray(self.on(np)(np.asarray(x, dtype=np.float64)))

    def on(self, xp: Any) -> Callable[..., Any]:
        """The function on float arrays of the module ``xp`` (NumPy or CuPy), which keeps their shape and dtype.

        A call with ``overwrite=True`` may reuse its argument's memory.
        """
        if self.expr is not None:
            return array_function(self.expr, xp=xp)
        return lambda x, overwrite=False: self._call(x, xp)

    def derivative(self) -> Activation:
        """The derivative wherever it exists; a jump adds nothing to it.

        For a callable that was given none, this is a finite difference, good to about 1e-10 away from kinks.
        """
        label = f"({self.label})′"
        if self.expr is not None:
            return replace(self, label=label, expr=calculus.derivative(self.expr))
        assert self.function is not None
        slope = self.slope or partial(difference, self.function)
        return replace(self, label=label, function=slope, slope=None, is_table=False)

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
        return constant, self if constant is tree.ZERO and rest == self.expr else replace(self, expr=rest)

    def formula(self, purpose: str) -> Expr:
        """The formula, for a purpose that a callable cannot serve."""
        if self.expr is None:
            kind = f"a table with over {MAX_FORMULA_KINKS} kinks" if self.is_table else "a callable"
            raise InputError(f"{self} is {kind}, but {purpose} needs a name, a formula or a SymPy expression.")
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
        if self.on_host and xp is not np:
            return xp.asarray(self._call(xp.asnumpy(x), np))
        try:
            with np.errstate(all="ignore"):
                value = self.function(x.flatten())
            value = np.asarray(value) if xp is np else value
            shape, kind = value.shape, value.dtype.kind
        except TheoryCalcError:
            raise
        except Exception as error:
            raise InputError(
                f"{self} failed on a {xp.__name__} array ({type(error).__name__}: {error}). A formula works everywhere."
            ) from error
        if shape != (x.size,):
            raise InputError(f"{self} returned the shape {shape} for an input of shape {(x.size,)}; they must match.")
        if kind not in "fiub":
            raise InputError(f"{self} returned {'complex' if kind == 'c' else 'non-numeric'} values, not real ones.")
        return value.astype(x.dtype, copy=False).reshape(x.shape)


ActivationLike = Activation | str | Callable[[Any], Any] | float | tuple[Any, Any] | PathLike[str]


def activation(
    source: ActivationLike,
    *,
    at: At = None,
    kinks: Iterable[float] = (),
    derivative: Callable[[Array], ArrayLike] | None = None,
    label: str | None = None,
) -> Activation:
    """A real function of one variable, from whatever form it is held in.

    Every function of the package accepts those forms directly. Call this to evaluate one, to read a file only once,
    or to say more about a callable.

    Parameters
    ----------
    source
        A name, a formula in x or a SymPy expression; a function of arrays or of one number, from NumPy, torch, JAX or
        plain Python; a torch module; or a table of points, as ``(xs, ys)`` or a ``.csv`` file. A table is linear
        between its points, and continues along its end segments.
    at
        Values for the parameters of a formula, or for the later arguments of a function.
    kinks
        The places of a callable's kinks, jumps and narrow features, which are otherwise searched for.
    derivative
        A callable's derivative, in place of automatic differentiation or a finite difference.
    label
        What results call it.

    Returns
    -------
    Activation
        A callable on arrays, with ``derivative()``, ``to_sympy()`` and ``to_mpmath()``.

    Raises
    ------
    InputError
        If a parameter has no value or a value no parameter, a function is random, or a table repeats an x.

    Examples
    --------
    >>> import theorycalc as tc
    >>> tc.activation("relu(x - b)", at={"b": 1})([0, 3])
    array([0., 2.])
    >>> tc.activation(([0, 1, 2], [0, 1, 0]))([0.5, 3])
    array([ 0.5, -1. ])
    """
    result = as_activation(source, at=at)
    kinks = checks.items("kinks", kinks, "a list of numbers")
    checks.callback("derivative", derivative)
    if label is not None and not isinstance(label, str):
        raise InputError(f"label must be text, but it is {quoted(label)}.")
    places = tuple(sorted({*result.kinks, *(checks.real("a kink", kink) for kink in kinks)}))
    if derivative is not None and result.expr is None:
        slope = callables.adapted(derivative, f"the derivative of {result}")
        result = replace(result, slope=slope.function, on_host=result.on_host or slope.on_host)
    return replace(result, kinks=places, label=label or result.label)


def as_activation(source: object, role: str = "activation", *, at: At = None) -> Activation:
    """The activation for an argument, which error messages call ``role``. ``at`` gives its parameters their values."""
    return as_activations(at, **{role: source})[0]


def as_activations(at: At, /, **sources: object) -> tuple[Activation, ...]:
    """The activations for several arguments that share one ``at``: ``as_activations(at, student=f, teacher=g)``.

    Each parameter needs a value, and each value must be used by one of them at least.
    """
    values = assignments.point(at)
    found = tuple(with_values(source, role, values) for role, source in sources.items())
    refuse_unused(values, found)
    return found


def is_several(sources: object) -> bool:
    """Whether an argument lists activations. A table of points holds lists, but is one activation."""
    return checks.is_list(sources) and not is_table(sources)


def as_pair(at: At, /, **sources: object) -> tuple[Activation, Activation]:
    """``as_activations`` for exactly two."""
    first, second = as_activations(at, **sources)
    return first, second


def with_values(source: object, role: str, values: Mapping[str, Expr]) -> Activation:
    """The activation at those of the ``values`` that it has a parameter for. Its label states them."""
    f = _read(source, role, values, free=False)
    return replace(f, label=_label_at(f, values)) if f.parameters else f


def member(f: Activation, values: Mapping[str, Expr]) -> Activation:
    """``with_values`` for a formula that ``family`` has read already."""
    expr = families.read_symbolic(f.formula("a family"), values, what=f.role).expr
    return replace(f, expr=expr, label=_label_at(f, values))


def _label_at(f: Activation, values: Mapping[str, Expr]) -> str:
    own = {name: values[name] for name in f.parameters}
    return f"{f.label} at {assignments.written(own)}" if own else f.label


def family(source: object, role: str = "activation", names: Iterable[str] = ()) -> Activation:
    """The activation with its ``parameters`` left as symbols in its ``expr``, so that it cannot be evaluated yet.

    ``names`` are parameters for certain, which settles that ``b(x + 1)`` is a product.
    """
    return _read(source, role, {name: tree.symbol(name) for name in names}, free=True)


def parameters(source: object, role: str = "activation", names: Iterable[str] = ()) -> tuple[str, ...]:
    """The parameters of an activation that need values, in the order in which they appear."""
    return family(source, role, names).parameters


def refuse_unused(names: Iterable[str], activations: Iterable[Activation]) -> None:
    """Refuse a value that no activation has a parameter for: it is a slip, and would be ignored in silence."""
    activations = list(activations)
    used = {name for f in activations for name in f.parameters}
    for name in names:
        if name not in used:
            owners = " or ".join(map(repr, activations)) if len(activations) <= 2 else "any of the activations"
            raise InputError(f"at gives a value to {name}, which is not a parameter of {owners}.")


def _read(source: object, role: str, values: Mapping[str, Expr], *, free: bool) -> Activation:
    for name in values:
        families.check_name(name)
    source = checks.unboxed(source)
    if isinstance(source, Activation):
        return replace(source, role=role, parameters=())
    if isinstance(source, type) and source.__module__.startswith("sympy"):
        source = source.__name__
    if is_table(source):
        return _from_points(source, role)
    if isinstance(source, str):
        text = plain_function(source.strip(), values, role)
        expr, names = _parser(text, role).family(values, free=free)
        return Activation(str(text), expr, role=role, parameters=names)
    if isinstance(source, Expr) or (is_symbolic(source) and not isinstance(source, type)):
        expr, names = families.read_symbolic(source, values, what=role, free=free)
        return Activation(str(source), expr, role=role, parameters=names)
    if callable(source):
        return _from_callable(source, role, values, free=free)
    if isinstance(source, numbers.Real) and not isinstance(source, bool):
        checks.real(role, source)
        return Activation(quoted(source), tree.number(checks.exact(role, source)), role=role)
    raise InputError(
        f"{role} must be a name, a formula in x, a SymPy expression, a callable or a table of points (xs, ys), "
        f"but it is {quoted(source)}."
    )


def _from_points(source: object, role: str) -> Activation:
    line = polyline(source, role)
    if len(kinks := line.xs[1:-1]) <= MAX_FORMULA_KINKS:
        return Activation(line.label, line.expr(), role=role)
    return Activation(line.label, None, line, line.slope, tuple(kinks.tolist()), role, on_host=True, is_table=True)


def _from_callable(source: Callable[..., Any], role: str, values: Mapping[str, Expr], *, free: bool) -> Activation:
    f = Activation(signatures.label_of(source), None, source, role=role, parameters=signatures.keywords(source, values))
    if free and f.parameters:
        return f
    if missing := [name for name in f.parameters if name not in values]:
        raise InputError(f"{f}: {families.no_value(missing[0])}.")
    given = {name: constant_value(values[name]) for name in f.parameters}
    adapt = partial(callables.adapted, name=repr(f))
    function, slope, on_host = signatures.with_keywords(source, given, adapt, repr(f))
    return replace(f, function=function, slope=slope, on_host=on_host)


def _parser(text: str, role: str) -> families.FamilyParser:
    if not re.search(r"[<>=≤≥≠]|where", text):
        return families.FamilyParser(text, what=role)
    from theorycalc.language.piecewise import ConditionParser

    return ConditionParser(text, what=role)
