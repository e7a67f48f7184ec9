"""Formulas with arrays, binders and definitions, from text. None of it is evaluated as Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce

from theorycalc.core.errors import InputError, quoted, suggestion
from theorycalc.formula import singularities, tree
from theorycalc.formula.functions import KNOWN, canonical, is_reserved
from theorycalc.formula.grammar import KEYWORDS, apply, wrong_count
from theorycalc.formula.parser import Parser
from theorycalc.formula.tokens import Token
from theorycalc.formula.tree import Expr
from theorycalc.language import definitions, derivatives, operations, shapes
from theorycalc.language.declarations import Definition, Scope
from theorycalc.language.logic import RELATIONS, Link, indicator
from theorycalc.language.parts import (
    INFINITY,
    Part,
    Place,
    Recursion,
    RecursionMember,
    free,
    fresh,
    is_scalar,
    parts_of,
    shape_of,
    substituted,
)
from theorycalc.language.shapes import Shape, Size, described

INFINITE = ("inf", "oo", "infinity", "Inf", "infty")
MAX_USES = 5000  # of definitions, in one text
MAX_DEFINITION_DEPTH = 20

_BINDERS = {"sum": "sum", "prod": "product", "integral": "integral", "sup": "sup", "inf": "inf"}
_FILLED = ("ones", "zeros")
_NAMES = (*KNOWN, *operations.FUNCTIONS, *_BINDERS, *_FILLED, "diff", "where")


@dataclass
class _Expansion:
    """What the readers of one text, and of the definitions that it uses, share."""

    uses: int = 0
    open: list[str] = field(default_factory=list)  # the definitions that are being read
    recalled: dict[str, Shape] = field(default_factory=dict)  # the sequences whose rules are being read
    bound: list[str] = field(default_factory=list)  # the variables of the binders that are being read
    whole: set[str] = field(default_factory=set)  # those of them that count
    done: dict[tuple[object, ...], Expr] = field(default_factory=dict)


class Reader(Parser):
    """The scalar grammar, with the names of a scope. A declared name wins over every word that the language adds."""

    def __init__(self, text: str, scope: Scope, *, what: str, shared: _Expansion | None = None) -> None:
        super().__init__(text, [] if scope.arrays else list(scope.extents), what=what, expectations=True)
        self.scope, self._shared = scope, shared or _Expansion()
        self._bindings: dict[str, Expr] = {}
        self._parameters: frozenset[str] = frozenset()  # the names among those that stand for a definition's arguments
        self._divisors: set[Expr] = set()
        self._norms: set[Expr] = set()  # from double bars, whose outer pair is then no absolute value
        self._entrywise = False

    def place(self, token: Token) -> Place:
        return Place(self.what, self.text, token.start)

    def arguments_ahead(self) -> list[list[Token]]:
        """The tokens of each argument inside the bracket that comes next."""
        arguments: list[list[Token]] = [[]]
        depth = 0
        for token in self.remaining()[1:]:
            depth += 1 if token.text in ("(", "[") else -1 if token.text in (")", "]") else 0
            if depth < 0:
                return arguments
            if token.text == "," and depth == 0:
                arguments.append([])
            else:
                arguments[-1].append(token)
        raise self.error("this bracket is never closed")

    def holds_relation(self) -> bool:
        """Whether the bracket that comes next holds a relation that is in no further bracket."""
        depth = 0
        for token in self.remaining():
            depth += 1 if token.text in ("(", "[") else -1 if token.text in (")", "]") else 0
            if depth <= 0 or (depth == 1 and token.text in (*RELATIONS, "=", "!=")):
                return depth == 1
        return False

    def end(self) -> Expr:
        """The end of a range, or the order of a norm: a formula, or an infinity."""
        ahead = self.remaining()
        k = 1 if ahead[0].text in ("+", "-") else 0
        if ahead[k].text in INFINITE and not self._is_declared(ahead[k].text) and ahead[k + 1].text in (",", ")"):
            self._index += k + 1
            return -INFINITY if ahead[0].text == "-" else INFINITY
        return self.expression()

    # The operators, for arrays too.

    def _add(self, *terms: Expr) -> Expr:
        return tree.add(*terms) if is_scalar(*terms) else operations.added(*terms)

    def _multiply(self, *factors: Expr) -> Expr:
        def times(left: Expr, right: Expr) -> Expr:
            alike = shape_of(left) == shape_of(right) and shapes.is_vector(shape_of(left))
            if right in self._divisors or (alike and self._entrywise):
                return tree.mul(*operations.aligned("divided", left, right))
            return operations.matmul(left, right)

        return tree.mul(*factors) if is_scalar(*factors) else reduce(times, factors)

    def _invert(self, divisor: Expr) -> Expr:
        if shapes.is_matrix(shape_of(divisor)):
            raise InputError("dividing by a matrix has two readings. Write inv(A), or pow(A, -1) for each entry")
        inverse = tree.power(divisor, -1)
        self._divisors |= {inverse} if shape_of(divisor) else set()
        return inverse

    def _raise(self, base: Expr, exponent: Expr) -> Expr:
        if is_scalar(base, exponent):
            return tree.power(base, exponent)
        return operations.raised(base, exponent, whole=self._is_whole(exponent))

    def _apply(self, token: Token, name: str, args: list[Expr]) -> Expr:
        if name in ("max", "min") and len(args) == 1 and shape_of(args[0]):
            return (operations.largest if name == "max" else operations.smallest)(args[0])
        return super()._apply(token, name, operations.aligned(f"given to {name}", *args))

    def _between_bars(self, inner: Expr, opening: Token) -> Expr:
        if not shape_of(inner):
            return inner if inner in self._norms else apply("abs", inner)
        if self.text[opening.start - 1 : opening.start] != "|" or self.token.text != "|":
            raise InputError(
                "bars around an array have several readings. Write abs(x) for each entry, norm(x) or det(A)"
            )
        self._norms.add(norm := operations.norm(inner))
        return norm

    def _suffixed(self, value: Expr) -> Expr:
        while True:
            token, ahead = self.token, [t.text for t in self._tokens[self._index : self._index + 2]]
            if token.text == "'" or (ahead == ["^", "T"] and shape_of(value) and not self._is_declared("T")):
                if not shape_of(value):
                    raise self.error("' transposes an array, but this is a number. For a derivative, write diff(f, x)")
                self._index += 1 if token.text == "'" else 2
                value = self._checked(token, operations.transposed, value)
            elif token.text == "[" and shape_of(value):
                self._advance()
                indices = self._enclosed(token, "]", several=True)
                value = self._checked(token, operations.entry, value, indices, self.place(token))
            else:
                return value

    def _is_whole(self, expr: Expr) -> bool:
        if expr.op == "symbol":
            extent = self.scope.extents.get(expr.name)
            return (
                expr.name in self._shared.whole if expr.name in self._shared.bound else bool(extent and extent.integer)
            )
        if expr.op in ("add", "mul") or (singularities.whole_exponent(expr) or -1) >= 0:
            return all(map(self._is_whole, expr.args))
        return singularities.is_staircase(expr) or (expr.op == "number" and expr.value.denominator == 1)

    # Values.

    def _atom(self) -> Expr:
        token = self.token
        if token.text == "(" and self.holds_relation():
            self._advance()
            with self._inside_brackets():
                value = self._indicator()
            return self._closed(token, value)
        if self.take("["):
            return self._literal(token)
        if self.take("‖"):
            self._open_bars += 1
            inner = self.expression()
            self._open_bars -= 1
            if not self.take("‖"):
                raise self.error("this bar is never closed", token)
            return self._checked(token, operations.norm, inner)
        return super()._atom()

    def _closed(self, opening: Token, value: Expr, closing: str = ")") -> Expr:
        self._close(opening, closing)
        return value

    def _indicator(self) -> Expr:
        """1 where relations hold and 0 where they fail. They may be chained, and joined by ``and`` and ``or``."""
        options: list[Expr] = []
        while not options or self.word(("or",)):
            hits: list[Expr] = []
            while not hits or self.word(("and",)):
                left, count = self.expression(), len(hits)
                while (token := self.token) and (relation := self.take(*RELATIONS, "=", "!=")):
                    right = self.expression()
                    hits.append(self._checked(token, indicator, Link(left, relation, right)))
                    left = right
                if len(hits) == count:
                    hits.append(self._ready_indicator(left))
            options.append(self._checked(self.token, _all_of, *hits))
        return options[0] if len(options) == 1 else 1 - self._checked(self.token, _all_of, *(1 - o for o in options))

    def _ready_indicator(self, value: Expr) -> Expr:
        """A relation that stood in brackets of its own."""
        if self._tokens[self._index - 1].text != ")" or not any(node.op == "sign" for node in tree.nodes(value)):
            raise self.error("a relation is expected here, as in x > 0")
        return value

    def _literal(self, opening: Token) -> Expr:
        if self.token.text != "[":
            rows = [[item] for item in self._enclosed(opening, "]", several=True)]
            return self._checked(opening, operations.literal, rows)
        rows = []
        while not rows or self.take(","):
            row = self.token
            if not self.take("["):
                raise self.error("a row is expected here. Write a matrix as [[1, 2], [3, 4]]")
            rows.append(self._enclosed(row, "]", several=True))
        return self._closed(opening, self._checked(opening, operations.literal, rows), "]")

    def _is_declared(self, name: str) -> bool:
        return name in self._bindings or name in self.scope

    def _name(self, token: Token) -> Expr:
        name, following = token.text, self.token.text
        if token.prefix and canonical(name):
            return super()._name(token)
        if name == "z" and self._averaging:
            if self._is_declared("z"):
                raise self.error(
                    "inside E[...], z is the standard normal variable. Give your own variable z another name", token
                )
            return tree.symbol("z")
        if name == "E" and following == "[" and "E" not in self.scope.arrays and "E" not in self.scope.definitions:
            return self._expectation(token, self._advance())
        if name in self.scope.definitions and name not in self._bindings:
            return self._defined(token)
        if self._is_declared(name) and not (following == "(" and is_reserved(name)):
            return self._variable(name)
        if following == "'" and canonical(name):
            return self._primed(token, lambda argument: apply(str(canonical(name)), argument))
        if name == "I" or re.fullmatch(r"I_\w+", name):
            return operations.identity(self.size(token, name[2:])) if name[2:] else operations.identity()
        if token.prefix and name in _NAMES:
            raise self.error(f"libraries differ on what {name} means. Write it without {quoted(token.prefix)}", token)
        if following == "(" and (value := self._special(token)) is not None:
            return value
        if name == "E" and following == "(":
            raise self.error("an expectation takes square brackets, as in E[tanh(z)^2]", token)
        if name in INFINITE:
            raise self.error("infinity can only be the end of a range. Compare with a number", token)
        if is_reserved(name) or name.lower() in ("pi", "π") or name in ("e", *KEYWORDS) or self._power_of_function():
            return super()._name(token)
        if following == "(":
            if canonical(name):
                return super()._name(token)
            raise self.error(f"there is no function called {quoted(name)}.{suggestion(name, _NAMES)}", token)
        example = f"{name} in R^d" if following in ("[", "'") else f"{name} in [0, 1]"
        raise self.error(f"the variable {quoted(name)} has no range. Give it one, such as {quoted(example)}", token)

    def _variable(self, name: str) -> Expr:
        if name in self._bindings:
            return self._bindings[name]
        members = self.scope.arrays.get(name)
        return Part("variable", shape=members.shape, data=name) if members else tree.symbol(name)

    def take_size(self) -> Size:
        token = self._advance()
        return self.size(token, token.text)

    def size(self, token: Token, word: str) -> Size:
        """A size, from a number or the name of an integer variable."""
        if word.isascii() and word.isdigit() and len(word) < 10 and int(word) > 0:
            return int(word)
        extent = self.scope.extents.get(word)
        if not word.isidentifier():
            raise self.error("a size is a positive whole number or an integer variable, as in R^3 or R^d", token)
        fixed = extent and extent.low and extent.low == extent.high and self._is_whole(extent.low)
        if extent is None or not (extent.integer or fixed):
            fault = "is not declared" if extent is None else "is not an integer variable"
            raise self.error(f'the size {word} {fault}. Give it a range such as "{word} in 1..5"', token)
        return word

    def _expectation(self, token: Token, opening: Token) -> Expr:
        mean = super()._expectation(token, opening)
        if "z" not in free(mean.args[0]):
            raise self.error("nothing in this expectation is random. Write z for the standard normal variable", token)
        return mean if is_scalar(mean.args[0]) else operations.means_as_integrals(mean)

    def _special(self, token: Token) -> Expr | None:
        """A call of one of the language's own words; None if the name is not one."""
        name, opening = token.text, self.token
        if name not in (*operations.FUNCTIONS, *_BINDERS, *_FILLED, "diff", "where"):
            return None
        arguments = self.arguments_ahead()
        self._advance()
        with self._inside_brackets():
            if name in _BINDERS and (len(arguments) > 1 or name not in operations.FUNCTIONS):
                value = self._binder(token, arguments)
            elif name == "diff":
                value = self._diff(token, arguments)
            elif name in _FILLED:
                value = self._filled(token, arguments)
            else:
                value = self._of_arrays(token)
        return self._closed(opening, value)

    def _of_arrays(self, token: Token) -> Expr:
        # In sum(p*log(p/q)) a product of two vectors has one reading only.
        outer, self._entrywise = self._entrywise, token.text in ("sum", "mean")
        args = [self._indicator() if token.text == "where" else self.expression()]
        self._entrywise = outer
        while self.take(","):
            args.append(self.end() if token.text == "norm" else self.expression())
        if token.text != "where":
            return self._checked(token, operations.applied, token.text, args, self.place(token))
        if len(args) != 3:
            raise self.error(f"{wrong_count('where', 3, 3, len(args))}. Write where(x > 0, a, b)", token)
        return self._checked(token, operations.where, *args)

    def _filled(self, token: Token, arguments: list[list[Token]]) -> Expr:
        if len(arguments) > 2 or any(len(tokens) != 1 for tokens in arguments):
            raise self.error(f"{token.text} takes one size or two, as in {token.text}(d) or {token.text}(m, n)", token)
        self._index += 2 * len(arguments) - 1
        shape = (*(self.size(size, size.text) for (size,) in arguments), 1)[:2]
        return operations.shaped(tree.ONE if token.text == "ones" else tree.ZERO, shape)

    @contextmanager
    def _binding(self, name: str, value: Expr, *, whole: bool = False) -> Iterator[None]:
        shared = self._shared
        saved = self._bindings, self._parameters, shared.whole
        self._bindings, self._parameters = {**self._bindings, name: value}, self._parameters - {name}
        shared.whole = shared.whole | {value.name} if whole else shared.whole - {value.name}
        shared.bound.append(value.name)
        yield
        shared.bound.pop()
        self._bindings, self._parameters, shared.whole = saved

    def _new_symbol(self, name: str) -> str:
        """A bound variable keeps its name where it can, so that it reaches into the definitions that mention it."""
        passed = (free(value) for other, value in self._bindings.items() if other != name)
        return fresh(name, frozenset([*self.scope.arrays, *self.scope.sizes, *self._shared.bound]).union(*passed))

    def _binder(self, token: Token, arguments: list[list[Token]]) -> Expr:
        if len(arguments) != 4 or [t.kind for t in arguments[1]] != ["name"]:
            form = "f, k, 1, n" if token.text in ("sum", "prod") else "f, x, a, b"
            raise self.error(f"give a formula, its variable and two ends, as in {token.text}({form})", token)
        name = arguments[1][0].text
        bound = self._new_symbol(name)
        with self._binding(name, tree.symbol(bound), whole=token.text in ("sum", "prod")):
            body = self.expression()
        self._skip_to(arguments[1][0], 2)
        low = self.end()
        self._skip_to(arguments[3][0] if arguments[3] else self.token, 0)
        high = self.end()
        return self._checked(token, operations.binder, _BINDERS[token.text], body, bound, low, high, self.place(token))

    def _skip_to(self, token: Token, more: int) -> None:
        """Pass the comma before the token, and so many ``more`` tokens."""
        if not self.take(",") or self.token != token:
            raise self.error(f'"," is expected, not {quoted(self.token.text)}')
        self._index += more

    def _diff(self, token: Token, arguments: list[list[Token]]) -> Expr:
        if len(arguments) not in (2, 3) or [t.kind for t in arguments[1]] != ["name"]:
            raise self.error("give a formula and a variable, as in diff(f, x) or diff(f, x, 2)", token)
        name = arguments[1][0].text
        if name not in self._bindings and name not in self.scope.extents and name not in self.scope.arrays:
            raise self.error(
                f'the variable {quoted(name)} has no range. Give it one, such as "{name} in R"', arguments[1][0]
            )
        # A parameter may stand for any formula, so it is differentiated as a variable of its own.
        at = self._variable(name)
        variable = self._stand_in(at) if name in self._parameters else at
        with self._binding(name, variable):
            body = self.expression()
        self._skip_to(arguments[1][0], 1)
        start = self.token
        order = self.expression() if self.take(",") else tree.ONE
        if order.op != "number" or order.value not in range(derivatives.MAX_ORDER + 1):
            raise self.error(f"the order of a derivative is a whole number up to {derivatives.MAX_ORDER}", start)
        return self._checked(token, _derivative_at, body, variable, int(order.value), at)

    def _stand_in(self, value: Expr) -> Expr:
        self._shared.uses += 1
        name = f"[argument {self._shared.uses}]"
        return Part("variable", shape=shape_of(value), data=name) if shape_of(value) else tree.symbol(name)

    def _primed(self, token: Token, function: Callable[[Expr], Expr]) -> Expr:
        """f'(u), f''(u) and so on."""
        order = 0
        while self.take("'"):
            order += 1
        opening = self.token
        if not self.take("(") or order > derivatives.MAX_ORDER:
            raise self.error(f"a derivative needs its argument in parentheses, as in {token.text}'(x)", token)
        at = self._enclosed(opening, ")")[0]
        # A scalar function acts on each entry. A user's own may take the whole vector, and has a gradient.
        variable = self._stand_in(at if token.text in self.scope.definitions else tree.ZERO)
        body = function(variable) if token.text in self.scope.definitions else self._checked(token, function, variable)
        if shape_of(variable) and shape_of(body) == shape_of(variable) and parts_of(body) == [variable]:
            variable = self._stand_in(tree.ZERO)
            body = function(variable)
        return self._checked(token, _derivative_at, body, variable, order, at)

    # Definitions.

    def _defined(self, token: Token) -> Expr:
        name, opening = token.text, self.token
        own = self.scope.definitions[name]
        definition = own[0]
        if not definition.brackets:
            return self._body(token, definition, ())
        if definition.brackets == "(" and opening.text == "'" and len(definition.parameters) == 1:
            return self._primed(token, lambda argument: self._body(token, definition, (argument,)))
        if not self.take(definition.brackets):
            form = f"{name}[t]" if definition.brackets == "[" else f"{name}({', '.join(definition.parameters)})"
            raise self.error(f"{name} needs its {'index' if '[' in form else 'arguments'}, as in {form}", token)
        args = tuple(self._enclosed(opening, ")" if definition.brackets == "(" else "]", several=True))
        count = len(definition.parameters) if definition.brackets == "(" else 1
        if len(args) != count:
            raise self.error(wrong_count(name, count, count, len(args)), token)
        if definition.brackets == "(":
            return self._body(token, definition, args)
        if shape_of(args[0]):
            raise self.error("an index must be a number, not an array", opening)
        if name in self._shared.recalled:
            return Part("recall", args, self._shared.recalled[name], data=name, place=self.place(opening))
        if definitions.first_values(own):
            return self._recursion(token, args[0], opening)
        return self._body(token, definition, (args[0] - definition.offset,))

    def _body(self, token: Token, definition: Definition, args: tuple[Expr, ...]) -> Expr:
        shared, name = self._shared, definition.name
        key = definition, args, tuple(shared.recalled), tuple(shared.bound)
        if key in shared.done:
            return shared.done[key]
        if name in shared.open:
            circle = " → ".join([*shared.open[shared.open.index(name) :], name])
            cure = (
                f'give a first value, such as "{name}[0] := 1"'
                if definition.brackets == "["
                else (f'write it as a recursion, "{name}[0] := ..." and "{name}[t+1] := ..."')
            )
            raise self.error(f"the definition is circular: {circle}. Define it by other names, or {cure}", token)
        shared.uses += 1
        if shared.uses > MAX_USES or len(shared.open) >= MAX_DEFINITION_DEPTH:
            limit = f"{MAX_USES:,} uses, or {MAX_DEFINITION_DEPTH} inside each other"
            raise self.error(f"the definitions expand past their limit: {limit}", token)
        reader = Reader(definition.text, self.scope, what="definition", shared=shared)
        reader._index, reader._nesting = definition.body, self._nesting
        reader._bindings = dict(zip(definition.parameters, args, strict=True))
        reader._parameters = frozenset(definition.parameters)
        # A function that names nothing about arrays is a scalar one, and acts on each entry of a vector.
        reader._entrywise = bool(args) and definition.mentions.isdisjoint([*operations.FUNCTIONS, *self.scope.arrays])
        shared.open.append(name)
        shared.done[key] = reader.expression()
        shared.open.pop()
        reader.finish()
        return shared.done[key]

    def _recursion(self, token: Token, index: Expr, opening: Token) -> Expr:
        shared, names = self._shared, definitions.defined_together(token.text, self.scope)
        given = {name: definitions.first_values(self.scope.definitions[name]) for name in names}
        values = {name: [self._body(token, first, ()) for first in given[name]] for name in names}
        step = fresh("t", frozenset([*self.scope.extents, *self.scope.arrays, *shared.bound]))
        outer, opened = shared.recalled, shared.open
        shared.recalled = outer | {name: self._checked_shape(token, values[name]) for name in names}
        # A definition that is open may be met again inside a rule, where it recalls earlier terms.
        shared.open = [f"{name}[]" for name in opened]
        rules = {}
        for name in names:
            rule = definitions.rule_of(self.scope.definitions[name])
            with self._binding(step, tree.symbol(step), whole=True):
                rules[name] = self._body(token, rule, (tree.symbol(step) - rule.offset,))
            if shape_of(rules[name]) != shared.recalled[name]:
                found = f"{described(shape_of(rules[name]))}, but its first value is {described(shared.recalled[name])}"
                raise rule.error(f"this rule gives {found}. Start a vector from zeros(d) or a declared one")
        order = definitions.in_order(rules, step)
        members = tuple(
            RecursionMember(name, given[name][0].offset, len(given[name]), shared.recalled[name]) for name in order
        )
        shape, shared.recalled, shared.open = shared.recalled[token.text], outer, opened
        operands = (*(rules[name] for name in order), *(value for name in order for value in values[name]), index)
        data, place = Recursion(members, token.text), self.place(opening)
        return self._checked(token, lambda: Part("recursion", operands, shape, bound=step, data=data, place=place))

    def _checked_shape(self, token: Token, values: list[Expr]) -> Shape:
        if len(set(map(shape_of, values))) > 1 or shapes.OPEN in shape_of(values[0]):
            raise self.error("the first values of a sequence must have one shape. Give I its size, as in I_d", token)
        return shape_of(values[0])


def _all_of(*indicators: Expr) -> Expr:
    return tree.mul(*operations.aligned("joined", *indicators))


def _derivative_at(body: Expr, variable: Expr, order: int, at: Expr) -> Expr:
    slope = derivatives.differentiated(body, variable, order)
    if variable == at:
        return slope
    result = substituted(slope, {str(variable.data) if isinstance(variable, Part) else variable.name: at})
    return result if isinstance(variable, Part) else operations.shaped(result, shape_of(at))
