"""The parts of an oscillating formula that shape its waves: envelopes, kinks and drifting phases.

Until they have taken their final form, neither the waves' local mean nor their variance says what lies farther out.
"""

from functools import lru_cache

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.endings import ending, magnitude
from theorycalc.formula.calculus import split_constant
from theorycalc.formula.constants import constant_value
from theorycalc.formula.evaluate import Program
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.numbers.rescue import shrinks
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr, X
from theorycalc.gaussian.quadrature.landmarks import repeating_parts, root_and_width

_DISTANCES, _ALL_DISTANCES = 2.0 ** np.arange(0, 40, 0.25), 2.0 ** np.arange(0, 330, 0.25)
_OFFSETS = np.array([0, 0.37, 0.83, 1.51, 2.29, 3.9])  # from each distance, so that no zero of a wave passes for small
_SHARPEST = 1e12  # distance over width: a float then places a point to 1e-4 of the feature
_ORDINARY = 1e6  # numbers up to this, and down to its inverse, put no feature of a power of x very far out
_ROUNDING = 1e-14  # of a sum's terms
_BEND = 1.5  # a function does most of its turning while its argument is within this of 0


@lru_cache(maxsize=256)
def shaping_distance(expr: Expr) -> float:
    """How far out a term that oscillates still changes its form: about 450 for tanh(x/300)·sin x."""
    return _last_turn(_wave_terms(expr), _DISTANCES)


@lru_cache(maxsize=256)
def remote_feature(expr: Expr | None) -> float:
    """The same for the whole of a formula with a huge or a tiny constant, or a function of a logarithm or a root.

    For any other it is 0.
    """
    if expr is None or (_has_ordinary_constants(expr) and not _is_stretched(expr)):
        return 0.0
    return _last_turn([expr], _ALL_DISTANCES)


def _has_ordinary_constants(expr: Expr) -> bool:
    sizes = (abs(constant_value(node)) for node in tree.nodes(expr) if not node.symbols)
    return all(not size or 1 / _ORDINARY <= size <= _ORDINARY for size in sizes)


def _is_stretched(expr: Expr) -> bool:
    arguments = (arg for node in tree.nodes(expr) if node.op not in ("add", "mul") for arg in node.args)
    return any(inner.symbols and shrinks(inner) for inner in tree.nodes(*arguments))


def remote_edge(expr: Expr | None) -> float:
    """How far out such a formula has a kink, or a step or a bump that is as narrow as floats can place; otherwise 0.

    A kink without a jump does not count if only a logarithm or a root puts it there: the function's mesh has it.
    """
    if expr is None or (_has_ordinary_constants(expr) and not singularities.may_jump(expr)) or not remote_feature(expr):
        return 0.0
    functions = [node for node in tree.nodes(expr) if node.symbols and primitive(node.op) and not repeating_parts(node)]
    inner = tree.nodes(*(node.args[0] for node in functions))
    lines = [line for node in inner if node.op == "add" and (line := root_and_width(node))]
    narrow = [abs(root) for root, width in lines if abs(root) > _SHARPEST * width]
    return max([_last_turn([expr], _ALL_DISTANCES, only_kinks=True), *narrow])


def _last_turn(terms: list[Expr], distances: Array, *, only_kinks: bool = False) -> float:
    probes = distances[:, None] + _OFFSETS
    nodes = [node for node in tree.nodes(*terms) if node.symbols and node.args]
    bends = (node for node in nodes if not singularities.repeats(node))
    switches = [switch for switch in map(singularities.switch, bends) if switch and not repeating_parts(switch)]
    arguments = [node.args[0] for node in nodes if (facts := primitive(node.op)) and not (facts.kinks or facts.wave)]
    # A narrow feature can lie between the probes, but a sum that puts it there changes its sign or its leading term.
    sums = [
        arg for node in nodes if not singularities.repeats(node) for arg in node.args if arg.op == "add" and arg.symbols
    ]
    divisors = [node.args[0] for node in nodes if singularities.is_partial(node) and node.args[0].op == "add"]
    divisors += [node for node in sums if not repeating_parts(node)]
    uncancelled = {switch: singularities.uncancelled_size(switch) for switch in switches}
    watched = [
        *switches,
        *uncancelled.values(),
        *arguments,
        *sums,
        *(term for divisor in divisors for term in divisor.args),
    ]
    if not watched:
        return 0.0
    farthest, program = 0.0, Program(X, ("x",), array_library(), watch=watched)
    for side in (1, -1):
        with np.errstate(all="ignore"):
            values = dict(zip(watched, np.broadcast_arrays(probes, *program.trace(side * probes)[1])[1:], strict=True))
        states = [_is_positive(values[switch][:, 0], values[size][:, 0]) for switch, size in uncancelled.items()]
        if not only_kinks:
            states += [_sizes(values[argument]) <= _BEND for argument in arguments]
            states += [
                _stays(values[node], size.sign) for node in sums if (size := magnitude(node, side)) and size.sign
            ]
            states += [np.argmax([_sizes(values[term]) for term in divisor.args], axis=0) for divisor in divisors]
        changes = np.flatnonzero(np.diff(np.reshape(states, (-1, len(distances)))).any(axis=0))
        farthest = max(farthest, float(distances[changes + 1].max(initial=0.0)))
    return farthest


def _is_positive(values: Array, sizes: Array) -> np.ndarray:
    """Where terms of these sizes cancel to rounding, the last clear sign stands."""
    is_clear = np.abs(values) > _ROUNDING * sizes
    return np.asarray(values[np.maximum.accumulate(is_clear * np.arange(len(values)))] > 0)


def _stays(values: Array, sign: int) -> np.ndarray:
    """Whether no value has the other sign. One that has vanished, or is lost, has none."""
    return np.asarray(~(sign * values < 0).any(axis=1))


def _sizes(values: Array) -> Array:
    return np.asarray(np.fmin(np.abs(values), np.inf).max(axis=1))


def _wave_terms(expr: Expr) -> list[Expr]:
    varying = [arg for arg in expr.args if arg.symbols]
    if expr.op == "add" or (expr.op == "mul" and len(varying) == 1):
        return [term for arg in varying for term in _wave_terms(arg)]
    return [expr] if repeating_parts(expr) else []


def drifts(expr: Expr) -> bool:
    """Whether a phase moves without end, more slowly than x, in a way that changes the local mean or variance.

    So it does in cos(log x)·sin x, and in sin(x + log x) + sin x, but not in sin(x + log x) alone.
    """
    waves = [node for node in repeating_parts(expr) if singularities.is_wave(node)]
    has_company = len({split_constant(node.args[0])[1] for node in repeating_parts(expr)}) > 1
    for phase, side in ((wave.args[0], side) for wave in waves for side in (1, -1)):
        if (size := magnitude(phase, side)) is None or not size.sign or not (0, 0) < size.size <= (1, 0):
            continue
        if size.size < (1, 0):
            return True
        slope = ending(phase / X, side).limit if has_company else None
        if slope is not None and ending(phase - slope * X, side).kind == "grows":
            return True
    return False
