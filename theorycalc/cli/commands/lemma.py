"""theorycalc lemma"""

from typing import Annotated

import typer

from theorycalc.cli.options import Plot, Seed
from theorycalc.cli.output import Report
from theorycalc.formula import ranges


def command(
    statement: Annotated[str, typer.Argument(help="Formulas compared by <=, <, >=, > or ==; chains are allowed.")],
    domain: Annotated[
        list[str] | None,
        typer.Option(
            "--for", metavar="RANGE", help='A range: "x in [0, 3]", "x > 0", "x, y in R", or "n in 1..10" (integers).'
        ),
    ] = None,
    given: Annotated[
        list[str] | None, typer.Option("--given", metavar="CONDITION", help='A side condition, such as "x + y <= 1".')
    ] = None,
    at: Annotated[
        list[str] | None,
        typer.Option("--at", metavar="VALUE", help='Judge one case only: "x=1/3", "A=[[1,1],[1,2]]", and so on.'),
    ] = None,
    prove: Annotated[bool, typer.Option("--prove", help="Also try to prove it, by interval branch and bound.")] = False,
    effort: Annotated[str, typer.Option("--effort", metavar="FACTOR", help="Multiply the work, by up to 100.")] = "1",
    constant_depends_on: Annotated[
        list[str] | None,
        typer.Option(
            "--constant-depends-on", metavar="NAMES", help="Variables on which the constant of <~ may depend."
        ),
    ] = None,
    seed: Seed = 0,
    plot: Plot = None,
) -> Report:
    """Search for a counterexample to an inequality or an identity.

    The verdict is refuted (exit status 1, with a witness that is confirmed in high precision), held, inconclusive or,
    with --prove, proved. E[...] is the mean over a standard normal z. --for and --given may be repeated.

    Example:
      theorycalc lemma "sinh(x) <= 2*x" --for "x in [0, 3]"
      theorycalc lemma "sin(x) <= x" --for "x in [0, 3]" --prove
      theorycalc lemma "x*y <= 1/4" --for "x, y >= 0" --given "x + y <= 1"
      theorycalc lemma "E[tanh(a*z)^2] <= a^2" --for "a in [0, 5]"
    """
    from verification.claims.lemma import check_lemma

    result = check_lemma(
        statement,
        [text.strip() for text in domain or ()],
        given=[text.strip() for text in given or ()],
        seed=seed,
        prove=prove,
        effort=float(ranges.number("--effort", effort)),
        constant_depends_on=constant_depends_on or (),
        at=at or None,
    )
    if plot:
        from verification.claims.plots import plot_lemma

        plot_lemma(result, plot)
    return Report(result, exit_status=int(result.verdict == "refuted"))
