"""The checked expression tree that every formula becomes.

The tree is ours rather than SymPy's because SymPy takes longer to import than most answers take to compute, and
because it simplifies as it builds: it would hide that ``log(x) - log(x)`` is undefined for x < 0.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache

from theorycalc.core.errors import InputError
from theorycalc.core.ratios import plus, times

MAX_BITS = 15_000  # of an exact number's numerator or denominator: about 4,500 digits
_NO_SYMBOLS: frozenset[str] = frozenset()


class Expr:
    """An immutable node, compared by structure. Build one with the functions below, or with operators.

    ``op`` is ``number`` (with ``value``), ``symbol`` (with ``name``), ``pi``, ``add``, ``mul``, ``pow``, ``E`` (the
    mean of its argument over a standard normal ``z``), or the name of a primitive in ``formula.primitives``.
    """

    __slots__ = ("_hash", "_leaf", "args", "depth", "name", "op", "size", "symbols", "value")

    def __init__(self, op: str, args: tuple[Expr, ...] = (), *, value: Fraction = Fraction(0), name: str = ""):
        self.op, self.args, self.value, self.name = op, args, value, name
        self._leaf = leaf = value.as_integer_ratio() if op == "number" else (op, name)  # fractions compare slowly
        size, depth, key = 1, 0, hash(leaf)
        symbols = frozenset([name]) if name else _NO_SYMBOLS
        for arg in args:
            size, key = size + arg.size, hash((key, arg._hash))
            if arg.depth > depth:
                depth = arg.depth
            if not arg.symbols <= symbols:
                symbols = symbols | arg.symbols if symbols else arg.symbols
        self.size: int = size
        self.depth: int = depth + 1
        self.symbols: frozenset[str] = symbols - {"z"} if op == "E" else symbols
        self._hash: int = key

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Expr)
            and self._hash == other._hash
            and (self.op, self._leaf, self.args) == (other.op, other._leaf, other.args)
        )

    def __reduce__(self) -> tuple[object, ...]:
        # The hash of a string differs between processes, so it must not travel.
        return _restore, (self.op, self.args, self.value, self.name)

    def __repr__(self) -> str:
        return _text(self, 0)

    def __add__(self, other: Operand) -> Expr:
        return add(self, other)

    def __radd__(self, other: Operand) -> Expr:
        return add(other, self)

    def __sub__(self, other: Operand) -> Expr:
        return add(self, mul(-1, other))

    def __rsub__(self, other: Operand) -> Expr:
        return add(other, mul(-1, self))

    def __mul__(self, other: Operand) -> Expr:
        return mul(self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return mul(other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return mul(self, power(other, -1))

    def __rtruediv__(self, other: Operand) -> Expr:
        return mul(other, power(self, -1))

    def __pow__(self, other: Operand) -> Expr:
        return power(self, other)

    def __neg__(self) -> Expr:
        return mul(-1, self)


Operand = Expr | Fraction | int


def _restore(op: str, args: tuple[Expr, ...], value: Fraction, name: str) -> Expr:
    return number(value) if op == "number" else Expr(op, args, name=name)


def number(value: Operand) -> Expr:
    """An exact number; a node is passed through. There is only one ``ZERO`` and one ``ONE``, which ``is`` can test."""
    if isinstance(value, Expr):
        return value
    if (known := _SMALL_NUMBERS.get(ratio := value.as_integer_ratio())) is not None:
        return known
    above, below = ratio
    if above.bit_length() > MAX_BITS or below.bit_length() > MAX_BITS:
        raise InputError("a number in it is too large: exact numbers may have up to 4,500 digits")
    return Expr("number", value=value if type(value) is Fraction else Fraction(value))


def symbol(name: str) -> Expr:
    return X if name == "x" else Expr("symbol", name=name)


_SMALL_NUMBERS = {(k, 1): Expr("number", value=Fraction(k)) for k in range(-4, 5)}
ZERO, ONE, PI, X = number(0), number(1), Expr("pi"), Expr("symbol", name="x")


def call(function: str, *args: Operand) -> Expr:
    """A primitive applied to its arguments."""
    return Expr(function, tuple(map(number, args)))


def _gathered(op: str, operands: tuple[Operand, ...]) -> tuple[Expr | None, list[Expr]]:
    """The operands' numbers combined into one, and the other operands, with nested ones of this kind spliced in."""
    total, rest = None, []
    neutral = ZERO if op == "add" else ONE
    for given in operands:
        operand = given if type(given) is Expr else number(given)
        for node in operand.args if operand.op == op else (operand,):
            if node.op != "number":
                rest.append(node)
            elif total is None or total is neutral or (node is ZERO and op == "mul"):
                total = node
            elif node is not neutral and total is not ZERO:
                total = number((plus if op == "add" else times)(total.value, node.value))
    return total, rest


def add(*terms: Operand) -> Expr:
    """A flat sum, with its numbers gathered into the last term."""
    total, rest = _gathered("add", terms)
    if total is not None and total is not ZERO:
        rest.append(total)
    return Expr("add", tuple(rest)) if len(rest) > 1 else rest[0] if rest else ZERO


def mul(*factors: Operand) -> Expr:
    """A flat product, with its numbers gathered into the first factor. A zero stays: 0·log(x) can be undefined."""
    total, rest = _gathered("mul", factors)
    if total is not None and total is not ONE:
        rest.insert(0, total)
    return Expr("mul", tuple(rest)) if len(rest) > 1 else rest[0] if rest else ONE


def power(base: Operand, exponent: Operand) -> Expr:
    """A power. One of two numbers is folded when it is rational, and e^u becomes exp(u)."""
    base, exponent = number(base), number(exponent)
    if exponent is ONE:
        return base
    if base.op == "exp" and base.args[0] is ONE:
        return call("exp", exponent)
    if base.op == exponent.op == "number":
        folded = _rational_power(base.value, exponent.value)
        if folded is not None:
            return number(folded)
    return Expr("pow", (base, exponent))


def _rational_power(base: Fraction, exponent: Fraction) -> Fraction | None:
    if exponent == -1 and base:
        return Fraction(*base.as_integer_ratio()[::-1])
    if base == 0 and exponent < 0:
        raise InputError("it divides by zero")
    if base < 0 and exponent.denominator > 1:
        raise InputError("a negative number to a fractional power is not real")
    if base in (0, 1, -1):
        return base if exponent.denominator > 1 else base**exponent.numerator
    bits = max(base.numerator.bit_length(), base.denominator.bit_length())
    if abs(exponent) * (bits - 1) > MAX_BITS:
        return None
    if exponent.denominator > 1:
        if exponent.denominator > bits:
            return None
        from flint import fmpz

        root = Fraction(*(int(fmpz(part).root(exponent.denominator)) for part in base.as_integer_ratio()))
        if root**exponent.denominator != base:
            return None
        base = root
    result = base**exponent.numerator
    return result if max(result.numerator.bit_length(), result.denominator.bit_length()) <= MAX_BITS else None


def rebuilt(node: Expr, args: tuple[Expr, ...]) -> Expr:
    """The node with other arguments."""
    if node.op == "add":
        return add(*args)
    if node.op == "mul":
        return mul(*args)
    return power(*args) if node.op == "pow" else Expr(node.op, args)


def terms(expr: Expr) -> tuple[Expr, ...]:
    """Those of a sum; anything else is its own only term."""
    return expr.args if expr.op == "add" else (expr,)


def nodes(*roots: Expr) -> list[Expr]:
    """Each distinct node once, arguments before the nodes that use them."""
    return list(_nodes(*roots))


@lru_cache(maxsize=256)
def operations(expr: Expr) -> frozenset[str]:
    """The ``op`` of each node."""
    return frozenset([node.op for node in _nodes(expr)])


@lru_cache(maxsize=256)
def _nodes(*roots: Expr) -> tuple[Expr, ...]:
    seen: dict[Expr, None] = {}
    _visit(roots, seen)
    return tuple(seen)


def _visit(roots: tuple[Expr, ...], seen: dict[Expr, None]) -> None:
    for node in roots:
        if node not in seen:
            if node.args:
                _visit(node.args, seen)
            seen[node] = None


def rewritten(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """The expression with ``rule`` applied to each node, from the leaves up, once its arguments are rewritten."""
    done: dict[Expr, Expr] = {}
    for node in nodes(expr):
        args = tuple(map(done.__getitem__, node.args))
        done[node] = rule(node if args == node.args else rebuilt(node, args))
    return done[expr]


def replaced(expr: Expr, old: Expr, new: Expr) -> Expr:
    """The expression with one subexpression in place of another."""
    return rewritten(expr, lambda node: new if node == old else node)


def substitute(expr: Expr, values: Mapping[str, Operand]) -> Expr:
    """The expression with its free symbols replaced."""
    return _substituted(expr, values, {})


def _substituted(node: Expr, values: Mapping[str, Operand], done: dict[Expr, Expr]) -> Expr:
    if node.symbols.isdisjoint(values):
        return node
    if node.op == "symbol":
        return number(values[node.name])
    if (found := done.get(node)) is None:
        if node.op == "E":
            found = call("E", substitute(node.args[0], {k: v for k, v in values.items() if k != "z"}))
        else:
            found = rebuilt(node, tuple([_substituted(arg, values, done) for arg in node.args]))
        done[node] = found
    return found


def _text(node: Expr, binding: int) -> str:
    """The node as the parser reads it, in parentheses if it binds less tightly than its place needs."""
    if node.op == "number":
        text, own = str(node.value), 1 if node.value < 0 else 2 if node.value.denominator > 1 else 4
    elif node.op == "add":
        text, own = " + ".join(_text(arg, 1) for arg in node.args).replace("+ -", "- "), 1
    elif node.op == "mul":
        text = "*".join(_text(arg, 3 if k else 1 if arg.op == "number" else 2) for k, arg in enumerate(node.args))
        text, own = "-" + text[3:] if text.startswith("-1*") else text, 1 if text.startswith("-") else 2
    elif node.op == "pow":
        text, own = f"{_text(node.args[0], 4)}^{_text(node.args[1], 4)}", 3
    elif node.op == "E":
        text, own = f"E[{node.args[0]!r}]", 4
    elif node.op == "He":
        text, own = f"He{node.args[1]!r}({node.args[0]!r})", 4
    else:
        text, own = f"{node.op}({', '.join(map(repr, node.args))})" if node.args else node.name or node.op, 4
    return f"({text})" if own < binding else text
