"""Turn an expression into a function on the numbers of any library."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from theorycalc.core.errors import InputError
from theorycalc.formula.grammar import template
from theorycalc.formula.primitives import facts_of, family_member
from theorycalc.formula.tree import Expr, symbol

Kernel = Callable[..., Any]


@dataclass(frozen=True)
class Library:
    """What a library must supply. Its values support ``+``, ``-``, ``*`` and ``/``.

    ``constant`` gives the value of a node without variables, or ``None`` to have it built from its arguments.
    ``kernel`` gives the function for a primitive, ``max``, ``min``, ``pow`` or ``sqrt``, or ``None`` to use the
    primitive's definition. ``whole_power`` raises a value to an integer, and ``divide`` is used in place of ``/``.
    ``prepare`` may rewrite each expression into a form that suits the library.
    """

    constant: Callable[[Expr], Any]
    kernel: Callable[[str], Kernel | None]
    whole_power: Callable[[Any, int], Any] = operator.pow
    divide: Callable[[Any, Any], Any] = operator.truediv
    prepare: Callable[[Expr], Expr] = lambda expr: expr


class Program:
    """An expression compiled to a list of steps, in which each distinct subexpression is computed once."""

    def __init__(
        self, expr: Expr, variables: Sequence[str | Expr], library: Library, *, watch: Sequence[Expr] = ()
    ) -> None:
        """A variable is a name, or a subexpression (such as an expectation) whose value the caller supplies.

        ``trace`` also returns the values of the expressions in ``watch``.
        """
        self._library = library
        # A library must neither fold nor rewrite what is supplied, so a symbol takes its place.
        inputs = [symbol(v if isinstance(v, str) else f"[input {k}]") for k, v in enumerate(variables)]
        if supplied := {v: own for v, own in zip(variables, inputs, strict=True) if not isinstance(v, str)}:
            expr, *watch = (_with_symbols(node, supplied) for node in (expr, *watch))
        self._slots = {node: k for k, node in enumerate(inputs)}
        self._initial: list[Any] = [None] * len(inputs)
        self._steps: list[tuple[int, Kernel, Callable[[list[Any]], Sequence[Any]]]] = []
        self._result = self._compile(library.prepare(expr))
        self._watched = [self._compile(library.prepare(node)) for node in watch]

    def __call__(self, *inputs: Any) -> Any:
        return self.run(inputs)[self._result]

    def trace(self, *inputs: Any) -> tuple[Any, list[Any]]:
        """The value, and the values of the watched expressions."""
        return self.read(self.run(inputs))

    def read(self, values: list[Any]) -> tuple[Any, list[Any]]:
        """``trace``, from the values of a ``run``."""
        return values[self._result], [values[slot] for slot in self._watched]

    def sequel(self, expr: Expr) -> Callable[[list[Any]], Any]:
        """Another expression as a function of the values of a ``run``, which spare it the parts that the two share."""
        other = object.__new__(Program)
        other._library, other._steps = self._library, []
        other._slots, other._initial = self._slots.copy(), self._initial.copy()
        result = other._compile(expr)
        return lambda values: other.run(values)[result]

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        """The values of all its steps."""
        values = self._initial.copy()
        values[: len(inputs)] = inputs
        for slot, kernel, operands in self._steps:
            values[slot] = kernel(*operands(values))
        return values

    def _compile(self, node: Expr) -> int:
        if (slot := self._slots.get(node)) is None:
            value = None if node.symbols else self._library.constant(node)
            self._slots[node] = slot = self._operation(node) if value is None else self._store(value)
        return slot

    def _store(self, value: Any) -> int:
        self._initial.append(value)
        return len(self._initial) - 1

    def _step(self, kernel: Kernel, *args: Expr) -> int:
        first, *others = map(self._compile, args)
        operands = operator.itemgetter(first, *others) if others else operator.itemgetter(slice(first, first + 1))
        slot = self._store(None)
        self._steps.append((slot, kernel, operands))
        return slot

    def _operation(self, node: Expr) -> int:
        op, args, library = node.op, node.args, self._library
        if op in ("symbol", "E"):
            raise InputError(f"{node!r} has no value here.")
        if op == "add":
            return self._step(operator.add if len(args) == 2 else lambda *terms: reduce(operator.add, terms), *args)
        if op == "mul":
            return self._product(args)
        if op == "He":
            return self._step(partial(hermite_polynomial, int(args[1].value)), args[0])
        if op == "pow" and args[1].op == "number":
            exponent = args[1].value
            if exponent.denominator == 1:
                return self._step(lambda base: library.whole_power(base, int(exponent)), args[0])
            if exponent == Fraction(1, 2):
                op, args = "sqrt", args[:1]
        return self._step(kernel_of(op, library), *args)

    def _product(self, factors: tuple[Expr, ...]) -> int:
        # A true division rounds once, and does not overflow where the reciprocal would.
        below = [f for f in factors if f.op == "pow" and f.args[1].value == -1 and f.symbols]
        if not below:
            return self._step(operator.mul if len(factors) == 2 else _multiplied, *factors)
        above = [f for f in factors if f not in below]
        if not above:
            above = [below.pop()]
        count, divide = len(above), self._library.divide

        def product(*values: Any) -> Any:
            return reduce(divide, values[count:], reduce(operator.mul, values[:count]))

        return self._step(product, *above, *(f.args[0] for f in below))


def _multiplied(*factors: Any) -> Any:
    return reduce(operator.mul, factors)


def _with_symbols(node: Expr, known: dict[Expr, Expr]) -> Expr:
    """The node with the ``known`` replacements, to which it adds its own. Nothing is simplified."""
    if node not in known:
        args = tuple(_with_symbols(arg, known) for arg in node.args)
        known[node] = node if args == node.args else Expr(node.op, args)
    return known[node]


def kernel_of(name: str, library: Library) -> Kernel:
    """The library's own kernel for a function, or else the function's definition in that library."""
    if kernel := library.kernel(name):
        return kernel
    definition = facts_of(name).definition
    if definition is None:
        raise NotImplementedError(f"{name} has neither a kernel in this arithmetic nor a definition")
    return Program(template(definition), ("x",), library)


def hermite_polynomial(degree: int, x: Any) -> Any:
    """The probabilists' Hermite polynomial, by its recurrence: the monomial form cancels."""
    previous, current = x * 0 + 1, x
    for n in range(1, degree):
        previous, current = current, x * current - n * previous
    return current if degree else previous


def kernels(module: Any, table: Mapping[str, Kernel | str | None]) -> Callable[[str], Kernel | None]:
    """Look a kernel up in the table, where text is another name in the module, or else in the module itself.

    The kernel of a family of functions takes the order first.
    """

    def lookup(name: str) -> Kernel | None:
        if member := family_member(name):
            general = lookup(member[0])
            return general and partial(general, member[1])
        entry = table.get(name, name)
        return getattr(module, entry, None) if isinstance(entry, str) else entry

    return lookup
