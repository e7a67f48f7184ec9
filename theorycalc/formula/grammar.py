"""The grammar of formulas. Users' text is read by ``parser``, which also checks its constants."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cache

from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted, suggestion
from theorycalc.formula import tree
from theorycalc.formula.functions import KNOWN, NAMED, VARIADIC, canonical, is_reserved
from theorycalc.formula.libraries import library_reading
from theorycalc.formula.primitives import family_member
from theorycalc.formula.tokens import Token, error_at, tokenize
from theorycalc.formula.tree import Expr

MAX_NESTING = 60
MAX_DEPTH = 150
MAX_NODES = 20_000
KEYWORDS = ("if", "else", "for", "in", "and", "or", "not", "implies")
_MOST_FALLING_FACTORS = 100
_SHORT_DECIMAL = 30  # characters: such a number is within every limit, and is read without the checks


@cache
def template(text: str) -> Expr:
    """One of the package's own formulas, in x, a and b."""
    return Grammar(text, ("x", "a", "b"), what="formula").expression()


def instance(text: str, *args: tree.Operand) -> Expr:
    """One of the package's own formulas, with the arguments in place of x, a and b."""
    return tree.substitute(template(text), dict(zip("xab", args, strict=False)))


def apply(name: str, *args: Expr) -> Expr:
    """A function, under its canonical name, applied to its arguments."""
    named = NAMED.get(name)
    least, most = VARIADIC.get(name, (1, 2 if named and named.default else 1))
    if not least <= len(args) <= most:
        raise InputError(wrong_count(name, least, most, len(args)))
    if named:
        return instance(named.formula, args[0], args[1] if args[1:] else template(named.default or "0"))
    if name == "binom":
        return _binomial(*args)
    if name == "pow":
        return tree.power(*args)
    if name == "clip":
        return tree.call("max", args[1], tree.call("min", args[0], args[2]))
    if name.startswith("He"):
        return tree.call("He", args[0], int(name[2:]))
    if len(args) > 2:
        return tree.call(name, args[0], apply(name, *args[1:]))
    return tree.call(name, *args)


def wrong_count(name: str, least: int, most: int, count: int) -> str:
    wanted = f"{least}" if least == most else f"{least} to {most}"
    return f"{name} takes {wanted} argument{'s' if most > 1 else ''}, but it has {count}"


def _binomial(n: Expr, k: Expr) -> Expr:
    """For a small whole k a polynomial, which has a value at every n. Otherwise n must not be a negative integer."""
    if k.op == "number" and k.value.denominator == 1 and k.value <= _MOST_FALLING_FACTORS:
        count = int(k.value)
        if count <= 0:
            return 0 * n + (1 if count == 0 else 0)
        return tree.mul(*(n - j for j in range(count))) / math.factorial(count)
    return instance("Gamma(x + 1)*rgamma(a + 1)*rgamma(x - a + 1)", n, k)


class Grammar:
    """A recursive-descent parser. A grammar that contains formulas drives it through ``expression`` and ``take``."""

    own_formulas = True  # whether the text may name the derivatives that users have no name for

    def __init__(self, text: str, variables: Collection[str] | None, *, what: str) -> None:
        self.text, self.variables, self.what = text, variables, what
        self._tokens = tokenize(text, what)
        self._index = self._nesting = self._open_bars = 0

    @property
    def token(self) -> Token:
        """The next token."""
        return self._tokens[self._index]

    def take(self, *signs: str) -> str | None:
        """Consume the next token and return it, if it is one of the signs."""
        if (token := self._tokens[self._index]).kind != "sign" or token.text not in signs:
            return None
        self._index += 1
        return token.text

    def word(self, words: Collection[str]) -> bool:
        """Consume the next token if it is one of the words."""
        return self.token.kind == "name" and self.token.text in words and bool(self._advance())

    def name(self, otherwise: str) -> str:
        """Consume the next token, which must be a name."""
        if self.token.kind != "name" or self.token.text in KEYWORDS:
            raise self.error(otherwise)
        return self._advance().text

    @property
    def position(self) -> int:
        """The number of the next token."""
        return self._index

    def resume(self, position: int) -> None:
        """Go on from the token of that number."""
        self._index = position

    def remaining(self) -> list[Token]:
        return self._tokens[self._index :]

    def error(self, cause: str, token: Token | None = None) -> InputError:
        """An error that points at the token, by default the next one."""
        return error_at(self.what, self.text, (token or self.token).start, cause)

    def finish(self) -> None:
        """Refuse any text that is left."""
        if self.token.kind != "end":
            raise self.error(f"{quoted(self.token.text)} was not expected here")

    def expression(self) -> Expr:
        start = self.token
        terms = [self._product()]
        while sign := self.take("+", "-"):
            term = self._product()
            terms.append(term if sign == "+" else -term)
        return self._checked(start, self._add, *terms) if terms[1:] else terms[0]

    def _advance(self) -> Token:
        self._index += 1
        return self._tokens[self._index - 1]

    def _checked(self, token: Token, build: Callable[..., Expr], *args: object) -> Expr:
        try:
            node = build(*args)
            if node.size > MAX_NODES or node.depth > MAX_DEPTH:
                raise InputError(f"it expands to over {MAX_NODES:,} operations or {MAX_DEPTH} levels, the limit")
            if not node.symbols and node.op != "number":
                self._check_constant(node)
        except InputError as error:
            raise self.error(str(error), token) from None
        return node

    def _check_constant(self, node: Expr) -> None:
        """Raise InputError to refuse a constant."""

    # What the operators build. A grammar with other values than numbers replaces these.

    def _add(self, *terms: Expr) -> Expr:
        return tree.add(*terms)

    def _multiply(self, *factors: Expr) -> Expr:
        return tree.mul(*factors)

    def _invert(self, divisor: Expr) -> Expr:
        return tree.power(divisor, -1)

    def _raise(self, base: Expr, exponent: Expr) -> Expr:
        return tree.power(base, exponent)

    def _apply(self, token: Token, name: str, args: list[Expr]) -> Expr:
        """The call as the library in the token's prefix means it."""
        reading = library_reading(token.prefix, token.text, name, args) if token.prefix else None
        return apply(name, *args) if reading is None else instance(reading, *args)

    def _between_bars(self, inner: Expr, opening: Token) -> Expr:
        return apply("abs", inner)

    def _suffixed(self, value: Expr) -> Expr:
        return value

    def _product(self) -> Expr:
        start = self.token
        factors = [self._signed()]
        divided = False
        while True:
            token = self.token
            if sign := self.take("*", "/"):
                divided = sign == "/"
                factor = self._signed()
                factors.append(self._checked(token, self._invert, factor) if divided else factor)
            elif token.kind == "name" or token.text in ("(", "√") or (token.text in ("|", "‖") and not self._open_bars):
                if token.text in KEYWORDS:
                    break
                if divided:
                    raise self.error("a product after a division is ambiguous. Write a/(b*c) or (a/b)*c")
                factors.append(self._power())
            else:
                break
        return self._checked(start, self._multiply, *factors) if factors[1:] else factors[0]

    def _signed(self) -> Expr:
        negative = False
        while sign := self.take("+", "-"):
            negative ^= sign == "-"
        operand = self._power()
        return -operand if negative else operand

    def _power(self) -> Expr:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise self.error(f"it is nested over {MAX_NESTING} levels deep, the limit")
        result = self._suffixed(self._atom())
        token = self.token
        if self.take("!"):
            if self.token.text == "!":
                raise self.error("there is no double factorial. For that of a factorial, write (n!)!", token)
            result, token = self._checked(token, apply, "factorial", result), self.token
        if self.take("^"):
            result = self._checked(token, self._raise, result, self._signed())
            last, following = self._tokens[self._index - 1], self.token
            glued = last.kind == "number" and following.kind == "name" and following.start == last.end
            if glued and self._tokens[self._index + 1].text != "(":
                raise self.error("a product after a power is ambiguous. Write a^(b*c) or a^b*c")
        self._nesting -= 1
        return result

    def _atom(self) -> Expr:
        token = self.token
        if token.kind == "number":
            self._advance()
            return self._checked(token, lambda: tree.number(_decimal(token.text)))
        if token.kind == "name":
            return self._name(self._advance())
        if self.take("("):
            return self._enclosed(token, ")")[0]
        if self.take("√"):
            return self._checked(token, apply, "sqrt", self._power())
        if self.take("|"):
            self._open_bars += 1
            inner = self.expression()
            self._open_bars -= 1
            if not self.take("|"):
                raise self.error("this bar is never closed", token)
            return self._checked(token, self._between_bars, inner, token)
        if token.kind == "end":
            raise self.error("it ends where a value is expected" if self._index else "it is empty")
        raise self.error(f"a value is expected, not {quoted(token.text)}")

    def _enclosed(self, opening: Token, closing: str, *, several: bool = False) -> list[Expr]:
        with self._inside_brackets():
            items = [self.expression()]
            while several and self.take(","):
                items.append(self.expression())
        self._close(opening, closing)
        return items

    @contextmanager
    def _inside_brackets(self) -> Iterator[None]:
        bars, self._open_bars = self._open_bars, 0
        yield
        self._open_bars = bars

    def _close(self, opening: Token, closing: str) -> None:
        if not self.take(closing):
            if self.token.kind == "end":
                raise self.error("this bracket is never closed", opening)
            raise self.error(f'"{closing}" is expected, not {quoted(self.token.text)}')

    def _name(self, token: Token) -> Expr:
        name, following = token.text, self.token
        called = following.text == "("
        declared = name in (self.variables or ()) and not token.prefix
        try:
            function = name if self.own_formulas and family_member(name) else canonical(name)
        except InputError as error:
            raise self.error(str(error), token) from None
        if function and (token.prefix or self._means_function(name, called=called, declared=declared)):
            return self._call(token, function)
        if not declared and name.lower() in ("pi", "π"):
            return tree.PI
        if not declared and name == "e":
            return tree.call("exp", 1)
        if declared or (self.variables is None and not called and not token.prefix):
            return tree.symbol(name)
        if name.lower() in ("nan", "inf", "infinity"):
            raise self.error(f"{name} is not a finite number", token)
        hint = suggestion(name, KNOWN if called else filter(is_reserved, KNOWN)) if name[2:] and not function else ""
        if called or hint:
            raise self.error(f"there is no function called {quoted(name)}.{hint}", token)
        allowed = ", ".join(self.variables or ())
        cure = f"The variable{'s are' if ',' in allowed else ' is'} {allowed}" if allowed else "Give a number"
        if function:
            raise self.error(f"{quoted(name)} is no variable, and as a function it needs parentheses. {cure}", token)
        raise self.error(f"{quoted(name)} is not a known variable or function. {cure}", token)

    def _means_function(self, name: str, *, called: bool, declared: bool) -> bool:
        """Whether a name that a function has stands for it here, rather than for a variable."""
        if is_reserved(name):
            return called or not declared
        if declared or self.variables is None:
            return called and not declared
        # In tanh(gamma*x) a forgotten parameter is far likelier than Γ(x), so a bare name must stand alone.
        alone = len(self._tokens) == 2
        return called or alone or self._power_of_function() is not None

    def _power_of_function(self) -> tuple[str, int] | None:
        """The exponent that comes next in sin^2(x) or sin²(x), and the number of its tokens."""
        ahead = [t.text for t in self._tokens[self._index : self._index + 5]]
        if ahead[:1] == ["^"] and ahead[1].isdigit() and (ahead[2] == "(" or self._bare_after(2)):
            return ahead[1], 2
        enclosed = ahead[:2] == ["^", "("] and ahead[2].isdigit() and ahead[3] == ")"
        return (ahead[2], 4) if enclosed and (ahead[4] == "(" or self._bare_after(4)) else None

    def _bare_after(self, count: int) -> bool:
        """Whether an argument with no parentheses stands so many tokens ahead, as in sin^2 x."""
        following = self._tokens[self._index + count]
        return (
            is_reserved(self._tokens[self._index - 1].text)
            and following.kind in ("name", "number")
            and following.text not in KEYWORDS
        )

    def _call(self, token: Token, function: str) -> Expr:
        exponent = tree.ONE
        if raised := self._power_of_function():
            exponent = self._checked(token, lambda: tree.number(_decimal(raised[0])))
            self._index += raised[1]
        opening = self.token
        if self.take("("):
            args = self._enclosed(opening, ")", several=True)
        elif len(self.variables or ()) == 1 and opening.kind in ("sign", "end") and opening.text not in ("^", "|", "√"):
            args = [tree.symbol(name) for name in self.variables or ()]
        elif opening.kind in ("number", "name") and opening.text not in KEYWORDS and not token.prefix:
            args = [self._bare_argument(token)]
        else:
            raise self.error(f"{token.text} needs its argument in parentheses, as in {token.text}(x)", token)
        return self._checked(token, lambda: tree.power(self._apply(token, function, args), exponent))

    def _bare_argument(self, function: Token) -> Expr:
        """The 2x of cos 2x: one factor, after any constants. Only another function may follow it as a factor."""
        start, factors = self.token, [self._power()]
        while not factors[-1].symbols and self.token.kind == "name" and self._goes_on(self.token):
            factors.append(self._power())
        following = self._tokens[self._index + (self.token.text == "*")]
        if self.token.text in ("/", "(", "√") or (
            (self.token.text == "*" or following.kind == "name") and self._goes_on(following)
        ):
            name, typed = function.text, self.text[start.start : self.token.start].strip()
            rest = f"{self.token.text} …" if self.token.kind == "sign" else self.token.text
            raise self.error(
                f"this has two readings, {name}({typed} {rest}) and {name}({typed}) {rest}. Use parentheses"
            )
        return self._checked(start, self._multiply, *factors) if factors[1:] else factors[0]

    def _goes_on(self, token: Token) -> bool:
        return token.text not in KEYWORDS and not (is_reserved(token.text) and token.text not in (self.variables or ()))


def _decimal(text: str) -> tree.Operand:
    whole, _, decimals = text.partition(".")
    if len(text) <= _SHORT_DECIMAL and (digits := whole + decimals).isdecimal():
        return Fraction(int(digits), 10 ** len(decimals)) if decimals else int(digits)
    try:
        return checks.exact("number", text)
    except InputError:
        limit = checks.MAX_DECIMAL_EXPONENT
        raise InputError(f"a number in it is too large or too small: the limits are 1e-{limit} and 1e{limit}") from None
