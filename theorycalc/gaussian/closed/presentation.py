"""Closed forms as users get them: tidy SymPy expressions."""

from typing import Any

from theorycalc.core.precision import symbolic_work
from theorycalc.formula.tree import Expr

METHODS = ("auto", "quadrature")
_MAX_NODES = 3000
_MOST_SIMPLIFIED = 80  # operations: SymPy takes some tenths of a second for so many


def presentable(expr: Expr | None) -> Any:
    """The SymPy expression, in the shorter of its plain and expanded forms; None for none, or for one too long."""
    if expr is None or expr.size > _MAX_NODES:
        return None
    from theorycalc.formula.numbers.symbolic import to_sympy

    return tidy(to_sympy(expr))


class Presented:
    """A field of a frozen record that is given a tree, and reads as its ``presentable`` form.

    SymPy takes longer to import, and even to tidy a form, than most answers take to compute. So it waits to be asked.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, record: object, value: Any) -> None:
        vars(record)[self._name] = value

    def __get__(self, record: object, owner: type | None = None) -> Any:
        if record is None:
            raise AttributeError(self._name)  # so the field has no default
        if isinstance(value := vars(record)[self._name], Expr):
            value = vars(record)[self._name] = presentable(value)
        return value


@symbolic_work()
def tidy(expr: Any) -> Any:
    import sympy

    if any(max(abs(number.p), number.q).bit_length() > 10_000 for number in expr.atoms(sympy.Rational)):
        return None  # Python would refuse to print it
    if expr.is_Atom or sympy.count_ops(expr) > 300:
        return expr
    expanded = sympy.expand(expr, power_exp=False, log=False, multinomial=False)
    return min((expanded, sympy.factor_terms(expanded), expr), key=sympy.count_ops)


@symbolic_work()
def in_parameters(expr: Expr | None) -> Any:
    """``presentable`` for a formula in real parameters, simplified if it is short enough for that to be quick."""
    import sympy

    found = presentable(expr)
    if found is None or sympy.count_ops(found) > _MOST_SIMPLIFIED:
        return found
    return min((sympy.simplify(found), found), key=sympy.count_ops)
