"""``theorycalc rate``: the convergence rate of Theorem 9."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from theorycalc.cli.options import Backend, Digits, Dtype, Plot, Repeats, Seed, Verify, refuse
from theorycalc.cli.output import Report
from theorycalc.cli.progress import progress_bar
from theorycalc.cli.smoothness import SEQUENCE_HELP, Constant, P, Q, optional_number, sequence, space_index
from theorycalc.core import checks
from theorycalc.core.errors import InputError
from theorycalc.core.results import Record, Row
from theorycalc.formula import ranges

_HEADINGS = {
    "kind": "kind",
    "alpha": "α",
    "exponent": "rate exponent",
    "log_power": "power of log n",
    "samples_rounded": "samples n",
    "bound_rounded": "bound",
    "T": "T(n)",
    "d_max": "d_max",
    "G_rounded": "G",
    "depth": "depth L",
    "width_rounded": "width W",
    "sparsity_rounded": "sparsity S",
    "norm_bound": "B",
}


def command(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="mixed, anisotropic, or both to compare them.")],
    a: Annotated[str | None, typer.Argument(metavar="A", help=SEQUENCE_HELP)] = None,
    p: P = "2",
    q: Q = None,
    eps: Annotated[
        str | None, typer.Option("--eps", metavar="X", help="Find the n for this mean squared error.")
    ] = None,
    samples: Annotated[
        str | None, typer.Option("--samples", metavar="N", help="Give the bound and T at this n.")
    ] = None,
    dim: Annotated[
        str | None, typer.Option("--dim", metavar="D", help="The dimension of the isotropic rate.  [default: d_max]")
    ] = None,
    constant: Constant = "1",
    digits: Digits = None,
    symbolic: Annotated[bool, typer.Option("--symbolic", help="In place of A: keep a₁, p and q as symbols.")] = False,
    fit: Annotated[
        str | None, typer.Option("--fit", metavar="FILE", help="Fit a learning curve, with the columns n and error.")
    ] = None,
    verify: Verify = False,
    max_samples: Annotated[
        str | None, typer.Option("--max-samples", metavar="N", help="The largest n to simulate.  [default: 2^18]")
    ] = None,
    repeats: Repeats = 4,
    seed: Seed = 0,
    dtype: Dtype = "float32",
    backend: Backend = "numpy",
    plot: Plot = None,
) -> Report:
    """Find how fast a dilated CNN learns a γ-smooth function.

    Gives the constants and the rate of Theorem 9 of Okumoto and Suzuki, its bound at a given n, and the n that a
    target error needs. With the kind "both" it sets the two kinds side by side, each with its network at that n.

    Example:
      theorycalc rate anisotropic "i^2" --p 1
      theorycalc rate both "i^2" --eps 0.01
      theorycalc rate mixed "i^2" --samples 1e20 --dim 100
      theorycalc rate mixed "i^2" --verify
      theorycalc rate anisotropic --symbolic
    """
    from theorycalc.smoothness.rates import rate
    from theorycalc.smoothness.sequences import KINDS

    kind = checks.choice("kind", kind, (*KINDS, "both"))
    single = {"dim": dim, "digits": digits is not None, "fit": fit, "verify": verify}
    if symbolic == (a is not None):
        raise InputError('give either the sequence A, such as "i^2", or --symbolic.')
    if not verify:
        refuse({"max_samples": max_samples}, "without --verify")
    if a is None:
        from theorycalc.smoothness.exact_forms import symbolic_rate

        numeric = {"p": p != "2", "q": q, "eps": eps, "samples": samples, "constant": constant != "1", "plot": plot}
        refuse({**single, **numeric}, "with --symbolic")
        return Report(symbolic_rate(kind))
    smoothness = sequence(a)
    options: dict[str, Any] = {
        "p": space_index("p", p),
        "q": q,
        "eps": optional_number("eps", eps),
        "samples": optional_number("samples", samples),
        "constant": ranges.number("constant", constant),
    }
    if kind == "both":
        refuse(single, 'with the kind "both"')
        results = [rate(one, smoothness, **options) for one in KINDS]
        if plot:
            from theorycalc.smoothness.plots import draw_rates

            draw_rates(plot, results)
        return _comparison(results, smoothness, options)

    curve, problems = _read_curve(fit) if fit is not None else (None, [])
    result = rate(kind, smoothness, dim=optional_number("dim", dim), digits=digits, **options)
    value: Record = result if curve is None else _with_fit(result, *curve)
    check = None
    if verify:
        from verification.montecarlo.backends import get_backend
        from verification.simulations.smoothness.regression import check_rate

        largest, device = optional_number("max_samples", max_samples), get_backend(backend, dtype)
        with progress_bar("Simulating") as progress:
            check = check_rate(
                result, smoothness, largest, repeats=repeats, seed=seed, backend=device, progress=progress
            )
    if plot:
        from theorycalc.smoothness.plots import draw_rates

        curves = {"measured": curve, "simulated": (check.sizes, check.risks) if check and check.sizes else None}
        draw_rates(plot, [result], {name: points for name, points in curves.items() if points})
    return Report(value, verification=check, problems=problems)


def _comparison(results: list[Any], smoothness: Any, options: dict[str, Any]) -> Report:
    from theorycalc.smoothness.bounds import power_of_ten
    from theorycalc.smoothness.comparison import side_by_side

    sized = options["eps"] is not None or options["samples"] is not None
    table = side_by_side(results, smoothness, options["p"], sized=sized)
    for name in ("samples", "bound", "G", "width", "sparsity") if sized else ():
        logs = table[f"log10_{name}"] if f"log10_{name}" in table else table[f"log2_{name}"] * math.log10(2)
        table[f"{name}_rounded"] = ["-" if math.isnan(value) else power_of_ten(value) for value in logs]
    notes = [f"Fails for {result.kind}: {text}" for result in results for text in result.failed_hypotheses]
    notes += dict.fromkeys(f"Note: {text}" for texts in table["notes"] for text in texts)
    notes += ["Note: the bound is on the mean squared error. L, S and B take Theorem 6's K and K′ as 1."] * sized
    title = f"Theorem 9 for a = {smoothness.text}, p = {results[0].p:g}" + ", with the network at T(n)" * sized
    return Report(table, title=title, headings=_HEADINGS, notes=notes)


def _read_curve(path: str) -> tuple[tuple[list[float], list[float]], list[str]]:
    """The file's usable points, and what is wrong with its other rows."""
    from theorycalc.core.tables.reader import RowFault, read_table

    aliases = {"n": ["samples", "sample size"], "error": ["mse", "risk", "loss", "test error"]}
    table = read_table(path, numbers=("n", "error"), aliases=aliases)
    sizes, errors, problems = [], [], list(table.problems)
    for row in table.rows:
        n, error = float(row.numbers["n"]), float(row.numbers["error"])
        if 1 <= n < math.inf and 0 < error < math.inf:
            sizes.append(n)
            errors.append(error)
        else:
            problems.append(
                RowFault(row.line, f"n must be at least 1 and error above 0, but they are {n:g} and {error:g}.")
            )
    messages = [f"{table.name}, {problem}" for problem in sorted(problems)]
    if len(sizes) < 3 or len(set(sizes)) < 2:
        cause = f"a fit needs 3 rows, not all at one n, but {table.name} has {len(sizes)} usable ones."
        raise InputError("\n".join([cause, *messages[:5]]))
    return (sizes, errors), messages


@dataclass(frozen=True, kw_only=True, repr=False)
class _FittedRate(Record):
    """A rate, with a measured curve's exponent under the key ``fit``."""

    rate: Any
    fit: Any
    bound_exponent: float | None

    def title(self) -> str:
        return str(self.rate.title())

    def rows(self) -> list[Row]:
        theory, rows = self.rate.exponent, [*self.rate.rows(), *self.fit.rows()]
        if theory is not None:
            place = "below" if theory < self.fit.low else "above" if theory > self.fit.high else "within"
            rows.append(Row("theory's exponent", theory, f"({place} the interval)", digits=6))
        if self.bound_exponent is not None:
            rows.append(Row("with its logarithms", self.bound_exponent, "(the bound, fitted at the same n)", digits=6))
        return rows

    def remarks(self) -> list[str]:
        caveat = "Note: the theory's exponent is for the mean squared error of the worst target, as n → ∞."
        return [*self.rate.remarks(), caveat]

    def fields(self) -> dict[str, Any]:
        return {**self.rate.fields(), "fit": {**self.fit.fields(), "bound_exponent": self.bound_exponent}}


def _with_fit(result: Any, sizes: list[float], errors: list[float]) -> _FittedRate:
    from theorycalc.smoothness.rates import bound_curve
    from verification.montecarlo.intervals import fit_slope
    from verification.simulations.smoothness.fitting import fit_rate

    logs, curve = [math.log(n) for n in sizes], bound_curve(result)
    bound = [curve.log_value(x) for x in logs] if curve and min(sizes) > 1 else None
    return _FittedRate(
        rate=result, fit=fit_rate(sizes, errors), bound_exponent=-fit_slope(logs, bound).slope if bound else None
    )
