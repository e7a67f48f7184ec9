"""What is averaged to estimate one mean, for a batch of cases."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from operator import add, mul
from typing import Any

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.tree import ONE, Expr
from theorycalc.language.declarations import Scope
from theorycalc.language.floats.batch import Batch, stacked
from theorycalc.language.laws import CONTINUOUS, Random, randoms_of
from theorycalc.language.parts import Part, all_parts, free
from theorycalc.language.span import Span, Term, span_of
from theorycalc.language.span_words import product
from verification.montecarlo.backends import Backend
from verification.montecarlo.streams import Stream
from verification.simulations.expectations.draws import draw
from verification.simulations.expectations.projections import Projection
from verification.simulations.expectations.shifts import with_shifted_totals
from verification.simulations.expectations.stacks import Fixed, Stacks

# Shorter arrays are drawn whole. That is as quick, and shares nothing with the calculator's reduction to the span.
LONGEST_DRAWN_WHOLE = 32
_INVARIANT = ("normal", "sphere")
_COMBINING: dict[str, Callable[[float, float], float]] = {"add": add, "mul": mul, "max": max, "min": min}
_TRACED_NUMBERS, _TRACED_SAMPLES = 50_000, (2, 256)  # whose rounding is followed
_TIE = 8  # roundings, within which two sides that take few values count as equal


class Integrand:
    """Samples of some numbers, whose means ``assembled`` turns into the entries of the expectation.

    They are the entries of the body, unless it is drawn in the span; then they are its coefficients there.
    ``width`` is the most numbers that one sample of one case holds at a time.
    """

    def __init__(self, batch: Batch, mean: Part, backend: Backend) -> None:
        randoms = randoms_of(mean)
        is_discrete = any(random.law not in (*CONTINUOUS, "sphere") for random in randoms)
        self.fixed, self._batch, self.backend = Fixed(batch, backend, is_discrete=is_discrete), batch, backend
        self.shape = batch.dimensions(mean)
        long = [r for r in randoms if r.law in _INVARIANT and self._size(r.variable) > LONGEST_DRAWN_WHOLE]
        span = _reduced(mean, tuple(random.name for random in long)) if long else None
        self._terms = [Term(mean.operands[0], ())] if span is None else list(span.terms)
        self._terms = [term._replace(scalar=with_shifted_totals(term.scalar)) for term in self._terms]
        if is_discrete:
            slack = _TIE * float(np.finfo(backend.dtype).eps)
            self._terms = [term._replace(scalar=_with_ties(term.scalar, slack)) for term in self._terms]
        self.in_span_of_vectors = span is not None and bool(mean.shape)
        self._projections = {
            random.name: Projection(
                random, {n: f for n, f in span.forms.items() if f.array == random.name}, batch, backend
            )
            for random in long
            if span is not None
        }
        self._whole = [
            (random, self._parameters(random), batch.dimensions(Part("ones", shape=random.shape)))
            for random in randoms
            if random.name not in self._projections
        ]
        names = [random.name for random, *_ in self._whole]
        parts = [part for part in all_parts(*(term.scalar for term in self._terms)) if not part.free.isdisjoint(names)]
        numbers = len(self._terms) if self.in_span_of_vectors else math.prod(self.shape)
        self.width = max([*map(self._size, parts), *(p.rank for p in self._projections.values()), numbers, 1])

    def _size(self, formula: Expr) -> int:
        return math.prod(self._batch.dimensions(formula)) if isinstance(formula, Part) else 1

    def _parameters(self, random: Random) -> list[Array]:
        return [self._batch(parameter).value[:, 0, 0] for parameter in random.parameters]

    def _projection(self, term: Term) -> Projection | None:
        """That of the long vector in which the term ends, if it does."""
        return self._projections.get(term.word[-1].variable) if term.word else None

    def _drawn(self, stream: Stream, count: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """The samples by name, and the coordinates of each long vector in its span."""
        backend = self.backend
        samples, coordinates = {}, {}
        for random, parameters, shape in self._whole:
            samples[random.name] = draw(random.law, parameters, (count, *shape), stream, backend)
        for name, projection in self._projections.items():
            forms, coordinates[name] = projection.draw(stream, count)
            samples.update(forms)
        return samples, coordinates

    def rounding(self, stream: Stream) -> float:
        """How far rounding moves a sample of the first case, on average, by the running errors of a few.

        Unlike noise it does not average out, and where terms cancel it may be all that the samples hold.
        """
        backend, count = self.backend, int(np.clip(_TRACED_NUMBERS // self.width, *_TRACED_SAMPLES))
        samples = {name: stacked(backend.to_host(own[0])) for name, own in self._drawn(stream, count)[0].items()}
        first, reading = self._batch.alone(np.arange(1)), self._batch.reading

        def inner_mean(batch: Batch, mean: Part) -> Noisy:
            """Its error is followed apart."""
            is_fixed = mean.free <= {*first.values, *first.sizes}
            found = first(mean) if is_fixed else reading.rules["mean"](batch, mean)
            return Noisy(found.value, np.zeros_like(found.value))

        rules = {**reading.rules, "mean": inner_mean}
        batch = Batch(count, first.sizes, {**first.values, **samples}, replace(reading, rules=rules))
        errors = (np.nan_to_num(batch(term.scalar).error, nan=0, posinf=0).mean(axis=0) for term in self._terms)
        return max(float(error.max()) for error in errors) * float(np.finfo(backend.dtype).eps) / EPS

    def __call__(self, stream: Stream, count: int) -> Any:
        """An array of shape (cases, numbers, samples), which may be a view that cannot be written to."""
        xp = self.backend.xp
        samples, coordinates = self._drawn(stream, count)
        stacks, blocks = Stacks(self.fixed, samples), []
        for term in self._terms:
            values = stacks(term.scalar)
            values = values.reshape(*values.shape[:2], -1)
            if (projected := self._projection(term)) is not None:
                values = values * coordinates[projected.random.name]
            blocks.append(xp.broadcast_to(values, (self._batch.count, count, values.shape[2])).transpose(0, 2, 1))
        return blocks[0] if len(blocks) == 1 else xp.concatenate(blocks, axis=1)

    def assembled(self, numbers: Array, *, sizes: bool = False) -> Array:
        """The mean's entries, from (cases, numbers). With ``sizes``, their errors from those of the numbers."""
        if not self.in_span_of_vectors:
            return np.broadcast_to(numbers, (len(numbers), math.prod(self.shape))).reshape(-1, *self.shape)
        columns = []
        for term in self._terms:
            if (projected := self._projection(term)) is None:
                columns.append(self._batch(product(term.word, self.shape)).value)
            else:
                before = self._batch(product(term.word[:-1], ())).value if term.word[1:] else None
                columns.append(projected.basis if before is None else before @ projected.basis)
        basis = np.concatenate([np.broadcast_to(c, (len(numbers), *c.shape[1:])) for c in columns], axis=2)
        return np.asarray((np.abs(basis) if sizes else basis) @ numbers[:, :, None])


@lru_cache(maxsize=128)
def _reduced(mean: Part, long: tuple[str, ...]) -> Span | None:
    """The body in the span, if it meets the long arrays only through linear forms, their norms and one factor."""
    span = span_of(mean.operands[0], [random.name for random in randoms_of(mean)], Scope())
    random = {*span.forms, *(random.name for random in randoms_of(mean))}
    in_range = all(link.left.op == "number" and link.left.value <= LONGEST_DRAWN_WHOLE for link in span.needs)
    if span.unreduced or not in_range or not span.terms:
        return None
    if any(form.array not in long or form.kind not in ("linear", "square") for form in span.forms.values()):
        return None
    for term in span.terms if span.shape else ():
        *before, last = term.word or (None,)
        if span.shape[1] != 1 or last is None or any(not free(atom.array).isdisjoint(random) for atom in before):
            return None
        if not free(last.array).isdisjoint(random) and (last.variable not in long or last.transposed):
            return None
    return span


@lru_cache(maxsize=128)
def _with_ties(formula: Expr, slack: float) -> Expr:
    """The formula with the sign of a sum as 0 where it is only rounding. In floats, B/10 > 0.3 holds at B = 3."""

    def visit(node: Expr) -> Expr:
        if isinstance(node, Part) and node.kind != "mean":
            operands = tuple(_with_ties(operand, slack) for operand in node.operands)
            return node if operands == node.operands else node.rebuilt(operands)
        if node.op != "sign" or (gap := node.args[0]).op != "add":
            return node
        noise = tree.number(Fraction(slack)) * tree.add(*(tree.call("abs", term) for term in gap.args))
        return node * tree.call("max", tree.call("sign", tree.call("abs", gap) - noise), 0)

    return tree.rewritten(formula, visit)


def is_indicator(formula: Expr) -> bool:
    """Whether its form allows only the values 0 and 1, as that of an event does."""
    if isinstance(formula, Part):
        return formula.kind in ("smallest", "largest") and is_indicator(formula.operands[0])
    return _values(formula) <= {0, 1}


def _values(formula: Expr) -> set[float]:
    """The few values that a formula in signs can take; with NaN among them if it may take others."""
    if formula.op == "sign":
        return {-1, 0, 1}
    if isinstance(formula, Part) and is_indicator(formula):
        return {0, 1}
    if formula.op == "number":
        return {float(formula.value) if abs(formula.value) <= ONE.value else math.nan}
    combine = _COMBINING.get(formula.op)
    options = [_values(arg) for arg in formula.args]
    if any(math.isnan(value) for option in options for value in option):
        return {math.nan}
    if formula.op == "abs":
        return set(map(abs, options[0]))
    if combine is None:
        return {math.nan}
    found = options[0]
    for option in options[1:]:
        found = {combine(float(a), float(b)) for a in found for b in option}
    return found if len(found) <= len((-1, 0, 1)) + 1 else {math.nan}
