from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from theorycalc.cli import options
from theorycalc.cli.output import Report
from theorycalc.cli.progress import progress_bar
from theorycalc.cli.simulation import Verifier
from theorycalc.core import checks
from theorycalc.core.errors import InputError
from theorycalc.formula import ranges
from verification.montecarlo.verdicts import CheckRecord, Unavailable

if TYPE_CHECKING:
    from theorycalc.gaussian.expectations.result import Expectation


def command(
    f: Annotated[str, typer.Argument(help="A name, a formula, an event, or a formula in E[...], Var[...] and P[...].")],
    domain: Annotated[
        list[str] | None,
        typer.Option("--for", metavar="ENTRY", help='A law, a range or a definition: "x ~ N(0,1)^d", "a > 0".'),
    ] = None,
    given: Annotated[
        list[str] | None, typer.Option("--given", metavar="RELATION", help="A side condition on the parameters.")
    ] = None,
    mean: Annotated[str, typer.Option(metavar="X", help="The mean of x, if --for gives it no law.")] = "0",
    std: Annotated[str, typer.Option(metavar="X", help="The standard deviation of x, likewise.")] = "1",
    at: options.At = None,
    digits: options.Digits = None,
    plot: options.Plot = None,
    verify: options.Verify = False,
    samples: options.Samples = None,
    seed: options.Seed = 0,
    dtype: Annotated[
        str | None,
        typer.Option(metavar="TYPE", help="Sample in float32 or float64. By default float64, where it matters."),
    ] = None,
    backend: options.Backend = "numpy",
) -> Report:
    """An expectation or a probability, as a formula and as a number.

    It comes in closed form where a rule gives one, otherwise by quadrature, and failing that by sampling.
    --at takes lists and ranges, such as a=0:2:21, and vectors, such as w=[1,2].

    Example:
      theorycalc expect "erf(a*z + b)"
      theorycalc expect "relu(w'*x)*x" --for "x ~ N(0,1)^d" --for "w in R^d"
      theorycalc expect "Y > 200" --for "Y ~ chi2(10)"
      theorycalc expect gelu --mean 1 --std 2 --verify
    """
    verifier = Verifier(samples, seed, "float64" if dtype is None else dtype, backend) if verify else None
    if not (domain or given or plot) and (report := _of_activation(f, mean, std, at, digits, verifier)):
        if not verify:
            options.refuse({"samples": samples}, "without --verify")
        return report
    from theorycalc.gaussian.expectations.calculate import NeedsSampling, expectation

    f = f"{f.strip()}(x)" if f.strip().isidentifier() and len(f.strip()) > 2 and not domain else f
    entries = [*(domain or ())] if (mean, std) == ("0", "1") else _with_law(f, domain or [], mean, std, at)
    try:
        result = expectation(f, entries, given=given or (), at=at, digits=digits)
    except NeedsSampling:
        from verification.simulations.expectations.sample import sample_expectation

        options.refuse({"digits": digits}, "on an expectation that only sampling reaches")
        count = None if samples is None else ranges.number("samples", samples)
        with progress_bar("sampling") as progress:
            settings = {"samples": count, "seed": seed, "dtype": dtype, "backend": backend, "progress": progress}
            result = sample_expectation(f, entries, given=given or (), at=at, **settings)  # type: ignore[arg-type]
        unchecked = Unavailable(reason="the value itself comes from sampling, and no other route reaches it.")
        return _report(result, unchecked if verify else None, plot)
    if verifier is None:
        options.refuse({"samples": samples}, "without --verify")
        return _report(result, None, plot)
    from verification.claims.means.typical import check_anywhere

    return _report(result, verifier.run(check_anywhere, None, result), plot)


def _of_activation(
    f: str, mean: str, std: str, at: list[str] | None, digits: int | None, verifier: Verifier | None
) -> Report | None:
    """The report on a function of x with one value for each parameter; None if the text is something else."""
    from theorycalc.formula.assignments import assignments, is_several
    from theorycalc.gaussian.activation import as_activation
    from theorycalc.gaussian.means import gaussian_mean

    try:
        function = as_activation(f, "function", at=at)
        centre, spread = ranges.number("mean", mean), ranges.number("std", std)
    except InputError as error:
        has_names = any(text.strip().isidentifier() for text in (mean, std))
        if has_names or any(map(is_several, assignments(at).values())) or _is_quantity(f, at):
            return None
        raise error from None
    result = gaussian_mean(function, mean=centre, std=spread, digits=digits)
    if verifier is None:
        return Report(result)
    from verification.simulations.gaussian import moments

    return Report(result, verifier.run(moments.check_mean, moments.SAMPLES, result, function))


def _with_law(f: str, domain: list[str], mean: str, std: str, at: list[str] | None) -> list[str]:
    """The entries, and the law that the two options give x."""
    from theorycalc.formula.assignments import assignments
    from theorycalc.language.laws import means_of
    from theorycalc.language.quantities import read_quantity

    spread: object = 0
    with suppress(InputError):  # it may be a formula in the parameters
        spread = ranges.number("std", std)
    checks.real("std", spread, at_least=0)
    entries = [*domain, f"x ~ N({mean}, {std if std.isalnum() else f'({std})'}^2)"]
    if not any("x" in own.binds for own in means_of(read_quantity(f, entries, (), assignments(at)).formula)):
        raise InputError("--mean and --std give the law of x, but the formula does not hold x.")
    return entries


def _is_quantity(f: str, at: list[str] | None) -> bool:
    """Whether the text is more than a function of x: it has parameters, or is written in E, Var and P."""
    from theorycalc.formula.assignments import assignments
    from theorycalc.language.quantities import read_quantity

    try:
        quantity = read_quantity(f, (), (), assignments(at))
    except InputError:
        return any(mark in f for mark in ("E[", "Var[", "P[", r"\mathbb"))
    return bool(quantity.scope.extents) or set(quantity.scope.laws) != {"x"} or quantity.label != f"E[{f.strip()}]"


def _report(result: "Expectation", verification: CheckRecord | None, plot: Path | None) -> Report:
    if plot is not None:
        result.draw(plot)
    if result.value is None or not result.problem().points.shape:
        return Report(result, verification)
    notes = [f"{row.label.capitalize()}: {row.value}" for row in result.summary()] + result.remarks()
    digits = 6 if result.method == "sampling" else 12
    return Report(result.table(), verification, title=result.title(), notes=notes, digits=digits)
