"""Whether a sum, an integral or a supremum is infinite, from the leading term of its formula and never from samples."""

from flint import arb, fmpq

from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.leading import Lead, leading_term
from theorycalc.formula.tree import X
from theorycalc.language.balls.case import ExactCase
from theorycalc.language.balls.curves import BallCurve
from theorycalc.language.parts import Part

_LONGEST_FRACTION = 20  # bits of one that is shown as it is


def lead(curve: BallCurve, side: int, *, of_integral: bool = False) -> Lead | None:
    """The leading term towards ∞ (``side`` +1), or that of f(1/x) (−1), with the factor dx if ``of_integral``."""
    if not curve.formula.symbols <= {"x"}:
        return None
    if side > 0:
        return leading_term(curve.formula, "x")
    return leading_term(tree.substitute(curve.formula, {"x": 1 / X}) / (X**2 if of_integral else 1), "x")


def infinite_sign(curve: BallCurve, side: int) -> int:
    """+1 or −1 if the integral to that end, and for ∞ also the series, is shown to be infinite; else 0."""
    found = lead(curve, side, of_integral=True)
    return found.sign if found and not found.scale.integrable else 0


def infinite(case: ExactCase, part: Part, finding: str, cure: str) -> InputError:
    """The error that names what was found, at which values, and the cure."""
    values = [f"{name} = {_shown(case, name)}" for name in sorted(part.free) if not name.endswith("[]")]
    if not values:
        return part.error(f"{finding}. {cure[0].upper()}{cure[1:]}")
    return part.error(f"{finding}, for {', '.join(values)}. Narrow the domain to leave such values out, or {cure}")


def _shown(case: ExactCase, name: str) -> str:
    def text(value: fmpq | arb) -> str:
        return (
            str(value)
            if isinstance(value, fmpq) and value.height_bits() <= _LONGEST_FRACTION
            else f"{float(arb(value)):.15g}"
        )

    rows = [", ".join(map(text, row)) for row in case(tree.symbol(name)).tolist()]
    return rows[0] if len(rows) == 1 and "," not in rows[0] else f"[{', '.join(f'[{row}]' for row in rows)}]"
