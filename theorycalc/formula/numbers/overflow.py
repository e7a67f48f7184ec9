"""Products of factorials, rewritten so that floats do not overflow on the way to a moderate result.

Γ(x + 1/2)/Γ(x) is near √x, but both its parts overflow from x = 172. Such a product is computed a second time as a sign
and a sum of logarithms, which is used where the factors are large. The rewritten tree has nodes that only float arrays
know, whose kernels are in ``arrays``.
"""

from functools import lru_cache

from theorycalc.formula import tree
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.gamma_ratios import POWER_OF_GAMMA
from theorycalc.formula.numbers.rescue import may_need_rescue, rescued
from theorycalc.formula.respelling import respelt
from theorycalc.formula.tree import ONE, Expr

_ARITHMETIC = frozenset(["number", "symbol", "add", "mul"])
_FLOAT_NODES = "by_size", "unless_lost"  # a formula with one of these has been rewritten


@lru_cache(maxsize=1024)
def without_overflow(expr: Expr) -> Expr:
    """The expression with each product, power and logarithm of gamma functions rewritten, or of exponentials."""
    ops = tree.operations(expr)
    if ops <= _ARITHMETIC:
        return expr
    if not ops.isdisjoint(_FLOAT_NODES):
        return expr
    expr = respelt(expr)
    expr = expr if ops.isdisjoint(POWER_OF_GAMMA) else _by_log_gamma(expr)
    return rescued(expr) if may_need_rescue(expr, ops) else expr


def _by_log_gamma(expr: Expr) -> Expr:
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if node not in done:
            product = node.args[0] if node.op == "log" else node
            if not node.symbols or node.op in ("symbol", "E"):
                done[node] = node
            elif node.op in ("mul", "pow", "log") and _has_gamma(product):
                done[node] = _two_ways(skeleton(product), logarithm=node.op == "log")
            else:
                done[node] = Expr(node.op, tuple(map(visit, node.args)))
        return done[node]

    def skeleton(node: Expr) -> Expr:
        """The product as it is, with only what lies inside its factors rewritten."""
        if node.op == "pow":
            return Expr("pow", (skeleton(node.args[0]), visit(node.args[1])))
        return Expr("mul", tuple(map(skeleton, node.args))) if node.op == "mul" else visit(node)

    return visit(tree.rewritten(expr, _finite_at_poles))


def _finite_at_poles(node: Expr) -> Expr:
    """A product with ψ(u)/Γ(u), the slope of −1/Γ, in two factors that have values where Γ has poles."""
    factors = list(node.args) if node.op == "mul" else []
    for k, factor in enumerate(factors):
        if factor.op == "digamma" and factor.symbols and (partner := tree.call("rgamma", *factor.args)) in factors:
            factors[factors.index(partner)] = tree.call("rgamma", tree.call("one_at_poles", *factor.args))
            factors[k] = tree.call("digamma_or_limit", *factor.args)
    return tree.mul(*factors) if factors else node


def _factors(node: Expr, exponent: Expr = ONE) -> list[tuple[Expr, Expr]]:
    """Bases and exponents whose product has the node's absolute value."""
    if node.op == "mul":
        return [factor for arg in node.args for factor in _factors(arg, exponent)]
    return _factors(node.args[0], exponent * node.args[1]) if node.op == "pow" else [(node, exponent)]


def _has_gamma(node: Expr) -> bool:
    return any(base.op in POWER_OF_GAMMA for base, _ in _factors(node))


def _two_ways(product: Expr, *, logarithm: bool) -> Expr:
    logs: list[Expr] = []
    gammas: list[tuple[Expr, Expr]] = []
    for base, exponent in _factors(product):
        if base.op in POWER_OF_GAMMA and base.symbols:
            gammas.append((base.args[0], exponent * POWER_OF_GAMMA[base.op]))
        else:
            log = base.args[0] if base.op == "exp" else tree.call("log", tree.call("abs", base))
            logs.append(tree.call("log_of_power", log, exponent) if exponent.symbols else exponent * log)
    size = _size([*logs, *(power * tree.call("log_gamma", u) for u, power in gammas)])
    terms = [*logs, *_paired(gammas)]
    if logarithm:
        return tree.call("by_size", size, tree.call("log", product), tree.add(*terms, tree.call("log", _sign(product))))
    return tree.call("by_size", size, product, _sign(product) * tree.call("exp_of_sum", tree.add(*terms), _size(terms)))


def _size(terms: list[Expr]) -> Expr:
    return tree.add(*(tree.call("abs", term) for term in terms))


def _paired(gammas: list[tuple[Expr, Expr]]) -> list[Expr]:
    """The terms power·log|Γ(u)|, where two with opposite powers are taken together, the nearest first."""
    terms, left = [], list(gammas)
    while left:
        u, power = left.pop(0)
        partners = [other for other in left if other[1] == -power]
        if not partners:
            terms.append(power * tree.call("log_gamma", u))
            continue
        partner = min(partners, key=lambda other: collected(u - other[0]).size)
        left.remove(partner)
        # Collected, (x + 1/2) − x is 1/2 even where x + 1/2 rounds to x.
        terms.append(power * tree.call("log_gamma_gap", partner[0], collected(u - partner[0])))
    return terms


def _sign(node: Expr) -> Expr:
    """The product's sign; NaN where a power is not real."""
    if node.op == "mul":
        return tree.mul(*map(_sign, node.args))
    if node.op == "pow":
        return Expr("pow", (_sign(node.args[0]), node.args[1]))
    if node.op in POWER_OF_GAMMA and node.symbols:
        return tree.call("gamma_sign", node.args[0])
    return ONE if node.op == "exp" else tree.call("sign", node)
