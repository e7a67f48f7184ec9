"""Closed forms by rules: recognise an expression as a member of the family in ``terms``, and smooth it."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache, cmp_to_key, reduce
from itertools import pairwise

from theorycalc.core.errors import InputError, TheoryCalcError
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.closed import terms
from theorycalc.gaussian.closed.terms import HALF, ONE, PLAIN, ZERO, Coefficient, Form, Gate, NoClosedForm, Shape, Wave

_ARGUMENTS = (tree.symbol("u"), tree.symbol("v"))


def recognise(expr: Expr | None) -> Form | None:
    """The expression as a member of the family, or None."""
    if expr is None or any("x" in node.symbols and _is_foreign(node) for node in tree.nodes(expr)):
        return None
    forms: dict[Expr, Form] = {}

    def visit(node: Expr) -> Form:
        if node not in forms:
            forms[node] = _constant(node) if "x" not in node.symbols else _rule(node, list(map(visit, node.args)))
        return forms[node]

    try:
        return visit(expr)
    except (NoClosedForm, TheoryCalcError):  # the latter for a coefficient with too many digits, or no known sign
        return None


def _is_foreign(node: Expr) -> bool:
    """Whether the node is a function of a line that the family lacks, which saves the work on all the rest."""
    line = affine_parts(node.args[0]) if len(node.args) == 1 and not singularities.has_kinks(node.op) else None
    return line is not None and line[0].op == "number" and line[0] != tree.ZERO and not _is_member(node.op)


@cache
def _is_member(op: str) -> bool:
    try:
        _analytic(op, terms.polynomial(ZERO, ONE))
    except NoClosedForm:
        return False
    return True


def smoothed_form(expr: Expr | None, variance: Coefficient = ONE) -> Form | None:
    """h(x) = E f(x + √variance · z) as a member of the family, or None."""
    form = recognise(expr)
    try:
        return None if form is None else terms.smooth(form, variance)
    except (NoClosedForm, TheoryCalcError):
        return None


def smoothed(expr: Expr, variance: Coefficient = ONE, *, at: Coefficient = tree.X) -> Expr | None:
    """E f(at + √variance · z) in closed form, by default as an expression in x; None if no rule gives one."""
    form = smoothed_form(expr, variance)
    try:
        return None if form is None else terms.to_expr(form, at)
    except InputError:
        return None


def _constant(node: Expr) -> Form:
    return terms.scaled({PLAIN: (ONE,)}, terms.coefficient(node))


def _rule(node: Expr, args: list[Form]) -> Form:
    op = node.op
    if op == "symbol":
        return terms.polynomial(ZERO, ONE)
    if op == "add":
        return terms.total(*args)
    if op == "mul":
        return reduce(terms.product, args)
    if op == "He":
        previous: Form = {}
        current = terms.polynomial(ONE)
        for n in range(int(node.args[1].value)):
            following = terms.total(terms.product(args[0], current), terms.scaled(previous, Fraction(-n)))
            previous, current = current, following
        return current
    if op == "pow":
        return _power(node, *args)
    pieces = []
    for gate, local in _cells(args):
        for part, piece in _piecewise(op, gate, local):
            whole = part.low is None and part.high is None
            pieces.append(piece if whole else terms.product(piece, {Shape(gate=part): (ONE,)}))
    return terms.total(*pieces)


def _power(node: Expr, base: Form, exponent: Form) -> Form:
    below, above = node.args
    if "x" not in below.symbols and terms.sign(terms.coefficient(below)) > 0:
        return _rule(tree.call("exp", tree.X), [terms.scaled_inside(exponent, tree.call("log", below))])
    if above.op == "number" and above.value.denominator == 1 and 0 <= above.value <= terms.MAX_DEGREE:
        return reduce(terms.product, [base] * int(above.value), terms.polynomial(ONE))
    if below.op == "exp" and "x" not in above.symbols and (inner := recognise(below.args[0] * above)) is not None:
        return _rule(below, [inner])
    raise NoClosedForm


def _compare(a: Coefficient, b: Coefficient) -> int:
    return terms.sign(a - b)


def _cells(forms: list[Form]) -> Iterator[tuple[Gate, list[Form]]]:
    """The intervals between the forms' breakpoints, each with what the forms are there."""
    gates = [shape.gate for form in forms for shape in form if shape.gate]
    if any(gate.variance != 0 for gate in gates):
        raise NoClosedForm
    ends = {end for gate in gates for end in gate[:2] if end is not None}
    ordered = sorted(ends, key=cmp_to_key(_compare))
    rank = {end: k for k, end in enumerate(ordered)}

    def covers(gate: Gate | None, cell: int) -> bool:
        low, high = gate[:2] if gate else (None, None)
        return (low is None or rank[low] < cell) and (high is None or rank[high] >= cell)

    for cell, (low, high) in enumerate(pairwise([None, *ordered, None])):
        held = [[(s._replace(gate=None), p) for s, p in form.items() if covers(s.gate, cell)] for form in forms]
        yield Gate(low, high), list(map(terms.gather, held))


def coefficients(form: Form, degree: int) -> list[Coefficient]:
    """The coefficients of a form that is a polynomial of at most this degree."""
    result: list[Coefficient] = [ZERO] * (degree + 1)
    for shape, p in form.items():
        if shape.wave or shape.gate or shape.exponent[1:] != (ZERO, ZERO) or len(p) > degree + 1:
            raise NoClosedForm
        scale = terms.coefficient(terms.to_expr({shape: (ONE,)}))
        for k, c in enumerate(p):
            result[k] = terms.plus(result[k], terms.times(c, scale))
    return result


def _piecewise(op: str, cell: Gate, args: list[Form]) -> list[tuple[Gate, Form]]:
    """A primitive of arguments that have no breakpoint inside the cell."""
    parts = singularities.branches(tree.call(op, *_ARGUMENTS[: len(args)]))
    if parts is None:
        return [(cell, _analytic(op, args[0]))]
    switch, below, at, above = (_linear(part, args) for part in parts[:4])
    offset, slope = coefficients(switch, 1)
    if terms.sign(slope) == 0:
        return [(cell, (at, above, below)[terms.sign(offset)])]
    root = terms.over(terms.times(offset, -ONE), slope)
    left, right = (below, above)[:: terms.sign(slope)]
    if cell.low is not None and terms.sign(root - cell.low) <= 0:
        return [(cell, right)]
    if cell.high is not None and terms.sign(root - cell.high) >= 0:
        return [(cell, left)]
    return [(Gate(cell.low, root), left), (Gate(root, cell.high), right)]


def _linear(expr: Expr, args: list[Form]) -> Form:
    """A linear formula in the placeholders of a node's arguments, at those arguments."""
    if expr in _ARGUMENTS:
        return args[_ARGUMENTS.index(expr)]
    if expr.op == "add":
        return terms.total(*(_linear(term, args) for term in expr.args))
    return terms.scaled(_linear(expr.args[1], args), expr.args[0].value) if expr.op == "mul" else _constant(expr)


def _analytic(op: str, argument: Form) -> Form:
    offset, slope, square = coefficients(argument, 2)
    if slope == 0 and square == 0:
        if offset == 0 and op in ("exp", "expm1"):
            return terms.polynomial(Fraction(op == "exp"))
        value = tree.call(op, offset)
        if singularities.is_staircase(value) and isinstance(offset, Fraction):
            return terms.polynomial(Fraction(offset // 1))
        return _constant(value)
    if op in ("exp", "expm1", "sinh", "cosh"):
        a, b, c = (terms.times(value, -ONE) for value in (offset, slope, square))
        rising, falling = Shape(exponent=(offset, slope, square)), Shape(exponent=(a, b, c))
        if op in ("exp", "expm1"):
            return {rising: (ONE,)} if op == "exp" else {rising: (ONE,), PLAIN: (-ONE,)}
        return {rising: (HALF,), falling: (HALF if op == "cosh" else -HALF,)}
    if square == 0 and op in ("sin", "cos"):
        return terms.gather([terms.with_wave(PLAIN, (ONE,), Wave(op, slope, offset))])
    if square == 0 and op in ("erf", "Phi") and terms.sign(slope):
        root = terms.over(terms.times(offset, -ONE), slope)
        variance = terms.over(HALF if op == "erf" else ONE, terms.times(slope, slope))
        gate = Shape(gate=Gate(root, None, variance) if terms.sign(slope) > 0 else Gate(None, root, variance))
        return {gate: (Fraction(2),), PLAIN: (-ONE,)} if op == "erf" else {gate: (ONE,)}
    raise NoClosedForm
