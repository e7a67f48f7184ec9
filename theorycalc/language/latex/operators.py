"""Printing sums, products, powers, functions of numbers and indicators."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from fractions import Fraction

from theorycalc.formula import tree
from theorycalc.formula.tree import ONE, ZERO, Expr
from theorycalc.language import shapes
from theorycalc.language.latex.lettering import Tightness, Written, fenced, name_latex, number_latex, script
from theorycalc.language.logic import Link, indicator
from theorycalc.language.parts import Part, is_scalar, shape_of

SIGNS = {
    **{"<=": r"\le", ">=": r"\ge", "<": "<", ">": ">", "==": "=", "!=": r"\ne"},
    **{"<<=": r"\preceq", ">>=": r"\succeq", "<~": r"\lesssim", ">~": r"\gtrsim", "≍": r"\asymp"},
}
HALF = tree.number(Fraction(1, 2))
_COMMANDS = {
    **{name: name for name in ("exp", "log", "sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth")},
    **{"asin": "arcsin", "acos": "arccos", "atan": "arctan", "log2": "log_2", "log10": "log_{10}"},
}
_LETTERS = {"Phi": "Φ", "Gamma": "Γ", "zeta": "ζ", "phi": "φ"}
_FENCES = {"floor": (r"\lfloor", r"\rfloor"), "ceil": (r"\lceil", r"\rceil"), "abs": ("|", "|")}
_LONGEST_INLINE = 24  # characters of an exponent of e, or of what stands above a constant denominator


class Operators:
    """The scalar tree. ``names`` are the variables that a spelling must not be taken for."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names

    def special(self, node: Expr) -> Written | None:
        """A part, or a formula in parts that has a notation of its own."""
        raise NotImplementedError

    def text(self, node: Expr) -> str:
        return self.write(node).text

    def write(self, node: Expr) -> Written:
        if found := self.special(node):
            return found
        if node.op == "number":
            return number_latex(node.value)
        if node.op == "symbol":
            return self.name(node.name)
        if node.op == "pi":
            return Written(r"\pi")
        if link := link_of(node):
            return Written(r"\mathbf{1}" + fenced(self.relation(link), r"\{", r"\}"))
        if node.op == "add":
            return self._sum(node.args)
        if node.op == "mul":
            return self._product(node.args)
        return self._power(*node.args) if node.op == "pow" else self.call(node.op, node.args)

    def name(self, name: str) -> Written:
        text = name_latex(name, self.names)
        return Written(text, Tightness.POWER if text.endswith(("*", "'")) else Tightness.ATOM)

    def relation(self, link: Link) -> str:
        return f"{self.text(link.left)} {SIGNS[link.relation]} {self.text(link.right)}"

    def _sum(self, args: Sequence[Expr]) -> Written:
        terms = [term for term in args if term.op != "number"]
        constant = sum((term.value for term in args), Fraction(0))
        for k, term in enumerate(terms):  # the 1 of an indicator of ≤ has joined the other numbers
            if link_of(term + 1):
                terms[k], constant = term + 1, constant - 1
        counter = terms[0].op == "symbol" and terms[0].name in "ijklmntT"
        first = constant > 0 and (
            _coefficient(terms[0]) < 0 or (constant == 1 and len(terms) == 1 and is_scalar(terms[0]) and not counter)
        )
        if constant:
            terms.insert(0 if first else len(terms), tree.number(constant))
        signs = ["", *(" - " if _coefficient(term) < 0 else " + " for term in terms[1:])]
        written = [self.write(-term if sign == " - " else term) for sign, term in zip(signs, terms, strict=True)]
        items = []
        for sign, own, following in zip(signs, written, [*written[1:], Written("")], strict=True):
            taken_in = any(_mentions(following.text, name) for name in own.running)
            own_sum = re.match(r"\\(sum|prod|sup|inf|max|min)_", following.text) and following.running == own.running
            items.append(
                sign
                + (
                    fenced(own.text)
                    if taken_in and not own_sum
                    else own.within(Tightness.OPEN if sign else Tightness.NEGATIVE)
                )
            )
        return Written("".join(items), Tightness.SUM)

    def _product(self, args: Sequence[Expr]) -> Written:
        coefficient = _coefficient(tree.mul(*args))
        factors = [factor for factor in args if factor.op != "number"]
        written = self._unsigned(abs(coefficient), factors, signed=coefficient < 0)
        return (
            Written("-" + written.within(Tightness.OPEN), Tightness.NEGATIVE, written.running)
            if coefficient < 0
            else written
        )

    def _unsigned(self, coefficient: Fraction, factors: list[Expr], *, signed: bool) -> Written:
        """Each reciprocal ends a fraction, since the order of the factors is part of the tree."""
        number = number_latex(coefficient)
        entrywise = sum(bool(shape_of(factor)) for factor in factors) > 1
        quotient = len(factors) == 2 and not shapes.is_matrix(shape_of(factors[1]))
        divides = [
            factor.op == "pow"
            and factor.args[1] == -ONE
            and (not (entrywise or shape_of(factor)) or (k == 1 and quotient))
            for k, factor in enumerate(factors)
        ]
        if number.level == Tightness.FRACTION and not any(divides):
            above = self._run(number_latex(Fraction(coefficient.numerator)), factors, preceded=signed)
            if len(above.text) <= _LONGEST_INLINE and not re.search(r"\\(frac|sum|prod|int)|\|", above.text):
                return fraction(above.text, str(coefficient.denominator))
        done: list[Written] = [number] if number.level == Tightness.FRACTION else []
        lead, start = Written("1") if done else number, 0
        for k in (k for k, divided in enumerate(divides) if divided):
            above = self._run(lead, factors[start:k], preceded=signed)
            done.append(fraction(above.text, self.text(factors[k].args[0])))
            lead, start = Written("1"), k + 1
        if done and factors[start:]:
            return self._run(side_by_side(done), factors[start:], preceded=True)
        return side_by_side(done) if done else self._run(lead, factors, preceded=signed)

    def _run(self, lead: Written, factors: Sequence[Expr], *, preceded: bool) -> Written:
        """Factors after a ``lead``. A product of matrices keeps its brackets, lest what precedes join its left side."""
        items = [] if lead.text == "1" and factors else [lead]
        arrays = 0
        for k, factor in enumerate(factors):
            own = self.write(factor) if k == len(factors) - 1 else self.closed(factor)
            if (
                isinstance(factor, Part)
                and factor.kind == "matmul"
                and (items or preceded or own.level < Tightness.OPEN)
            ):
                own = Written(fenced(own.text))
            if arrays and shape_of(factor):
                items = [
                    Written(
                        rf"{side_by_side(items).within(Tightness.PRODUCT)} \odot {own.within(Tightness.FRACTION)}",
                        Tightness.PRODUCT,
                    )
                ]
            else:
                items.append(own)
            arrays += bool(shape_of(factor))
        return side_by_side(items)

    def closed(self, node: Expr) -> Written:
        """The node where another factor follows, so that a function's argument needs its brackets."""
        base = node.args[0] if node.op == "pow" else node
        written = self.write(node)
        if written.level != Tightness.OPEN or base.op not in _COMMANDS:
            return written
        head, _, argument = written.text.partition(" ")
        return Written(f"{head}({argument})", Tightness.FRACTION)

    def _power(self, base: Expr, exponent: Expr) -> Written:
        if shapes.is_matrix(shape_of(base)) or shapes.is_matrix(shape_of(exponent)):
            return Written(
                rf"{self.write(base).within(Tightness.ATOM)}^{{\circ {self.exponent(exponent)}}}", Tightness.POWER
            )
        if exponent == HALF:
            return Written(rf"\sqrt{{{self.text(base)}}}", Tightness.POWER)
        if exponent == -ONE:
            return fraction("1", self.text(base))
        whole = exponent.op == "number" and exponent.value.denominator == 1 and exponent.value > 1
        if whole and base.op in _COMMANDS and base.op != "exp":
            return self.call(base.op, base.args, script("^", self.text(exponent)))
        return self.raised(base, exponent)

    def raised(self, base: Expr, exponent: Expr) -> Written:
        return Written(self.write(base).within(Tightness.ATOM) + script("^", self.exponent(exponent)), Tightness.POWER)

    def exponent(self, node: Expr) -> str:
        """In an exponent, a simple fraction is written with a slash."""
        text = self.text(node)
        simple = re.fullmatch(r"(-?)\\frac\{([\w\\^ ]+)\}\{(\d+|\\?[A-Za-z]+)\}", text)
        bare_call = simple and re.search(r"\\(?:log|sin|cos|tan|arc|sum|prod)", simple[2])
        return f"{simple[1]}{simple[2]}/{simple[3]}" if simple and not bare_call else text

    def call(self, name: str, args: Sequence[Expr], power: str = "") -> Written:
        if name == "E":
            return self.average(args[0])
        if name == "He":
            return Written(
                r"\mathrm{He}" + script("_", self.text(args[1])) + fenced(self.text(args[0])), Tightness.FRACTION
            )
        if name in ("max", "min"):
            while len(args) > 1 and args[-1].op == name:
                args = [*args[:-1], *args[-1].args]
            return Written(f"\\{name}" + fenced(", ".join(map(self.text, args)), r"\{", r"\}"))
        inner, shape = self.write(args[0]), shape_of(args[0])
        if shapes.is_matrix(shape) and name in ("exp", "log"):
            return Written(rf"\{name}^{{\circ}}{fenced(inner.text)}", Tightness.FRACTION)
        if name == "exp" and "e" not in self.names and len(exponent := self.exponent(args[0])) <= _LONGEST_INLINE:
            return Written("e") if args[0] == ONE else Written("e" + script("^", exponent), Tightness.POWER)
        if name in _FENCES and not (name == "abs" and shape):
            return Written(fenced(inner.text, *_FENCES[name]))
        if name == "Gamma" and (name in self.names or (not shape and args[0].op == "add" and args[0].args[-1] == ONE)):
            return Written(self.write(args[0] - 1).within(Tightness.ATOM) + "!", Tightness.POWER)
        if name in _COMMANDS and name != "exp" and args[0].op == "symbol" and not isinstance(args[0], Part):
            return Written(f"\\{_COMMANDS[name]}{power} {inner.text}", Tightness.OPEN)
        head = f"\\{_COMMANDS[name]}{power}" if name in _COMMANDS else self.operator(name)
        return Written(head + fenced(", ".join(map(self.text, args))), Tightness.FRACTION)

    def operator(self, name: str) -> str:
        if name in _LETTERS and not {name, _LETTERS[name], f"var{name}"} & set(self.names):
            return f"\\{name}"
        return r"\operatorname{" + name.replace("_", r"\_") + "}"

    def average(self, body: Expr, below: str = "") -> Written:
        if event := self.event(body):
            return Written(r"\mathbb{P}" + below + fenced(event))
        return Written(r"\mathbb{E}" + below + fenced(self.text(body), "[", "]"))

    def event(self, node: Expr) -> str | None:
        """The relations of which the node is the indicator, if it is one."""
        links = [link_of(factor) for factor in (node.args if node.op == "mul" else [node])]
        if shape_of(node) or not all(links):
            return None
        return r" \text{ and } ".join(self.relation(link) for link in links if link)


def fraction(above: str, below: str) -> Written:
    derivative = re.match(r"d\b", above) and below.startswith("d ")  # d/(d·x) is no derivative
    return Written(rf"\frac{{{above}}}{{{fenced(below) if derivative else below}}}", Tightness.FRACTION)


def side_by_side(items: Sequence[Written]) -> Written:
    if len(items) == 1:
        return items[0]
    texts = [*(item.within(Tightness.PRODUCT) for item in items[:-1]), items[-1].within(Tightness.OPEN)]
    text = texts[0] + "".join((r" \cdot " if piece[0].isdigit() else " ") + piece for piece in texts[1:])
    last = items[-1]
    return (
        Written(text, Tightness.OPEN, last.running)
        if last.level == Tightness.OPEN
        else Written(text, Tightness.PRODUCT)
    )


def _mentions(text: str, name: str) -> bool:
    return name in re.findall(r"\\?[A-Za-z]+", text)


def _coefficient(node: Expr) -> Fraction:
    first = node.args[0] if node.op == "mul" else node
    return first.value if first.op == "number" else Fraction(1)


def link_of(node: Expr) -> Link | None:
    """The relation of which the node is the indicator, with its sides as they were likely typed."""
    inner = node.args[0] if node.op == "add" and len(node.args) == 2 else node
    inner = inner.args[1] if inner.op == "mul" and len(inner.args) == 2 else inner
    if inner.op not in ("max", "min", "abs") or inner.args[0].op != "sign":
        return None
    gap = inner.args[0].args[0]
    terms = tree.terms(gap)
    above = tree.add(*(term for term in terms if _coefficient(term) > 0))
    below = tree.add(*(-term for term in terms if _coefficient(term) < 0))
    for larger, smaller in ((above, below), (gap, ZERO)):
        rising = [Link(smaller, relation, larger) for relation in ("<", "<=", "==", "!=")]
        falling = [Link(larger, relation, smaller) for relation in (">", ">=")]
        for link in (*falling, *rising) if larger.op != "number" else (*rising, *falling):
            if indicator(link) == node:
                return link
    return None
