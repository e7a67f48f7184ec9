"""Definitions and recursions: their heads, and the checks that do not need their bodies to be read."""

from graphlib import CycleError, TopologicalSorter
from typing import Literal

from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.parser import Parser
from theorycalc.formula.tokens import tokenize
from theorycalc.formula.tree import Expr
from theorycalc.language.declarations import Definition, Scope
from theorycalc.language.parts import Part, parts_of

_HEADS = 'Write "S := ...", "f(x, y) := ...", "a[0] := ..." or "a[t+1] := ..."'
_FARTHEST_INDEX = 10**6


def read_definition(text: str) -> Definition:
    """The head of a definition. Its body is only skimmed for the names that it mentions."""
    tokens = tokenize(text, "definition")
    split = next(k for k, token in enumerate(tokens) if token.text == ":=")
    head = Parser(text[: tokens[split].start], None, what="definition")
    head.text = text
    name = head.name(f"a name is expected here. {_HEADS}")
    brackets: Literal["", "(", "["] = "(" if head.take("(") else "[" if head.take("[") else ""
    parameters: list[str] = []
    offset = 0
    while brackets == "(" and (not parameters or head.take(",")):
        parameters.append(head.name(f"a parameter's name is expected here. {_HEADS}"))
    if brackets == "[":
        start, index = head.token, head.expression()
        parameters = sorted(index.symbols)
        slope, rest = (parameters and affine_parts(index, parameters[0])) or (tree.ONE, index)
        if slope != tree.ONE or rest.op != "number" or rest.value.denominator > 1 or abs(rest.value) > _FARTHEST_INDEX:
            raise head.error("the index must be a whole number, or a name plus one, as in a[0] or a[t+1]", start)
        offset = int(rest.value)
    if (brackets and not head.take(")" if brackets == "(" else "]")) or head.token.kind != "end":
        raise head.error(f"this is not the head of a definition. {_HEADS}")
    if len(set(parameters)) < len(parameters):
        raise head.error("two parameters have one name. Rename one", tokens[0])
    mentions = frozenset(token.text for token in tokens[split:] if token.kind == "name").difference(parameters)
    return Definition(name, brackets, tuple(parameters), offset, text, split + 1, mentions)


def check_sequence(definitions: list[Definition]) -> None:
    """Refuse several definitions of one name unless they are the first values and the one rule of a sequence."""
    first, name = definitions[0], definitions[0].name
    if any(definition.brackets != "[" for definition in definitions):
        if definitions[1:]:
            raise definitions[1].error(f"{name} is defined twice. Keep one definition")
        return
    indices = [definition.offset for definition in first_values(definitions)]
    if len(definitions) - len(indices) != 1:
        raise definitions[-1].error(f'the sequence {name} needs exactly one rule, such as "{name}[t+1] := {name}[t]/2"')
    if indices != list(range(indices[0], indices[0] + len(indices)) if indices else ()):
        raise first.error(f"the first values of {name} must stand at consecutive indices, one at each")


def first_values(definitions: list[Definition]) -> list[Definition]:
    """A sequence's first values, by rising index."""
    given = (definition for definition in definitions if definition.brackets == "[" and not definition.parameters)
    return sorted(given, key=lambda definition: definition.offset)


def rule_of(definitions: list[Definition]) -> Definition:
    return next(definition for definition in definitions if definition.parameters)


def defined_together(name: str, scope: Scope) -> list[str]:
    """The sequences that depend on this one and on which it depends, itself included."""

    def reached(start: str) -> set[str]:
        found, pending = {start}, [start]
        while pending:
            for definition in scope.definitions[pending.pop()]:
                new = [other for other in definition.mentions if other in scope.definitions and other not in found]
                found.update(new)
                pending += new
        return found

    return sorted(other for other in reached(name) if first_values(scope.definitions[other]) and name in reached(other))


def in_order(rules: dict[str, Expr], index: str) -> list[str]:
    """The sequences in an order in which each can use the others' terms at its own index."""
    needs: dict[str, list[str]] = {name: [] for name in rules}
    for name, rule in rules.items():
        for recall in _recalls(rule):
            slope, ahead = affine_parts(recall.operands[0], index) or (tree.ZERO, tree.ZERO)
            if str(recall.data) in rules and slope == tree.ONE and ahead.op == "number" and ahead.value >= 0:
                if ahead.value > 0 or recall.data == name:
                    raise recall.error("the definition is circular: a term may use only earlier ones. Lower this index")
                needs[name].append(str(recall.data))
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as cycle:
        first, second = cycle.args[1][:2]
        raise InputError(
            f"the definitions of {first} and {second} are circular: each uses the other at the same index. Lower one."
        ) from None


def _recalls(formula: Expr) -> list[Part]:
    found = []
    for part in parts_of(formula):
        found += [part] if part.kind == "recall" else [r for operand in part.operands for r in _recalls(operand)]
    return found
