"""``theorycalc simulate one-step``: the procedure of Ba et al., run as written."""

from pathlib import Path
from typing import Annotated, Any

import typer

from theorycalc.cli import onestep
from theorycalc.cli.onestep import Dim, Eta, LargeStep, NoiseStd, Psi1, Psi2, Ridge
from theorycalc.cli.options import Backend, Center, Dtype, Plot, Repeats, Seed, Student, Teacher, refuse
from theorycalc.cli.output import Report
from theorycalc.cli.progress import progress_bar
from theorycalc.core import checks
from theorycalc.core.errors import InputError
from theorycalc.formula import ranges

MEASURES = ("risk", "equivalence", "spike", "second-layer", "corollary")


def command(
    student: Student,
    teacher: Teacher,
    dim: Dim = None,
    psi1: Psi1 = None,
    psi2: Psi2 = None,
    ridge: Ridge = None,
    eta: Eta = None,
    noise_std: NoiseStd = "0",
    center: Center = False,
    large_step: LargeStep = False,
    features: Annotated[
        str | None, typer.Option(metavar="KIND", help="Fit on real or on gaussian features.  [default: real]")
    ] = None,
    measure: Annotated[str, typer.Option(metavar="WHAT", help=f"One of {', '.join(MEASURES)}.")] = "risk",
    window: Annotated[
        str | None, typer.Option(metavar="X", help="How near κ* the second layer's neurons lie.  [default: 0.25]")
    ] = None,
    repeats: Repeats = 10,
    seed: Seed = 0,
    dtype: Dtype = "float32",
    backend: Backend = "numpy",
    plot: Plot = None,
) -> Report:
    """Simulate one gradient step, then ridge regression on fresh data.

    VALUES is a number, a list 1,2,4, or a range START:STOP:COUNT[:log]. --measure chooses among the risk, Gaussian
    equivalence over a list of --dim (Theorem 1), the spike in W₁, Lemma 4's second layer, and Corollary 6 over a
    list of --psi1. The last two take a large step, and have defaults of their own, which the title shows.

    Example:
      theorycalc simulate one-step erf tanh --dim 100 --ridge 0.001:1:4:log
      theorycalc simulate one-step erf erf --dim 100 --eta 4 --measure spike
      theorycalc simulate one-step tanh tanh --dim 60 --measure corollary
    """
    measure = checks.choice("--measure", measure, MEASURES)
    given = {"psi1": psi1, "psi2": psi2, "ridge": ridge, "eta": eta}
    options: dict[str, Any] = {"noise_std": float(ranges.number("--noise-std", noise_std)), "center": center}
    options |= {"repeats": repeats, "seed": seed, "dtype": dtype, "backend": backend}
    unused = {
        "features": None if measure == "risk" else features,
        "window": None if measure == "second-layer" else window,
        "ridge": ridge if measure in ("spike", "second-layer") else None,
        "plot": plot if measure == "second-layer" else None,
    }
    refuse(unused, f"with --measure {measure}")
    if measure in ("risk", "equivalence", "spike"):
        options["large_step"] = large_step
    with progress_bar("Simulating") as options["progress"]:
        if measure == "equivalence":
            sizes = {} if dim is None else {"dim": ranges.values("--dim", dim)}
            return _equivalence(student, teacher, given, options | sizes, plot)
        if dim is not None or measure == "risk":
            options["dim"] = checks.integer("--dim", ranges.number("--dim", onestep.DIM if dim is None else dim))
        if measure == "risk":
            options["features"] = checks.choice("--features", features or "real", ("real", "gaussian"))
            return _risk(student, teacher, onestep.lists(given), options, plot)
        return _measurement(measure, student, teacher, {**given, "window": window}, options, plot)


def _risk(student: str, teacher: str, values: dict[str, Any], options: dict[str, Any], plot: Path | None) -> Report:
    from theorycalc.onestep.plots import draw_curves, layout
    from verification.simulations.onestep.risk import simulate_curve, simulate_one_step

    counts, large_step = {name: len(items) for name, items in values.items()}, options["large_step"]
    if max(counts.values()) == 1:
        if plot:
            raise InputError("--plot needs a range, such as --psi1 1:16:5:log.")
        return Report(simulate_one_step(student, teacher, **{name: v[0] for name, v in values.items()}, **options))
    x, by = layout(counts) if plot else ("", [])
    table = simulate_curve(student, teacher, **values, **options)
    words = [f"student {student}", f"teacher {teacher}", f"d = {options['dim']}", f"{options['features']} features"]
    title = "One step, simulated: " + onestep.caption(words, values, large_step, options)
    if plot:
        draw_curves(plot, _as_points(table), x, by, title, large_step=large_step)
    labels = onestep.headings([name for name, count in counts.items() if count > 1], large_step)
    labels |= {"r0": "R₀", "r0_stderr": "±", "r1": "R₁", "r1_stderr": "±", "delta": "δ", "delta_stderr": "±"}
    title += f"; kernel bound {table.kernel_bound[0]:.5g}"
    return Report(table, title=title, headings=labels, notes=_notes(table), digits=4)


def _notes(table: Any) -> list[str]:
    return [f"Note: {text}" for text in table.attrs["notes"]]


def _as_points(table: Any) -> Any:
    return table.rename(columns={"r0": "r0_simulated", "r1": "r1_simulated"})


def _equivalence(
    student: str, teacher: str, given: dict[str, str | None], options: dict[str, Any], plot: Path | None
) -> Report:
    from verification.simulations.onestep.equivalence import measure_equivalence
    from verification.simulations.onestep.plots import draw_equivalence

    setting = onestep.singles(
        onestep.DEFAULTS | {k: v for k, v in given.items() if v is not None}, "--measure equivalence"
    )
    table = measure_equivalence(student, teacher, **setting, **options)
    words, values = [f"student {student}", f"teacher {teacher}"], {name: [value] for name, value in setting.items()}
    title = "Gaussian equivalence of R₁: " + onestep.caption(words, values, options["large_step"], options)
    if plot:
        draw_equivalence(plot, table, title)
    labels = {"dim": "d"}
    for name, label in (("real", "real"), ("gaussian", "Gaussian"), ("gap", "mean |gap|")):
        labels |= {name: label, f"{name}_stderr": "±"}
    return Report(table, title=title, headings=labels, notes=_notes(table), digits=4)


def _measurement(
    measure: str, student: str, teacher: str, given: dict[str, str | None], options: dict[str, Any], plot: Path | None
) -> Report:
    from theorycalc.onestep.plots import draw_curves
    from verification.simulations.onestep.plots import draw_spectrum
    from verification.simulations.onestep.separation import measure_corollary, measure_second_layer
    from verification.simulations.onestep.spike import measure_spike

    if measure == "corollary" and given["psi1"] is not None:
        options |= onestep.lists({"psi1": given.pop("psi1")})
    options |= onestep.singles(given, f"--measure {measure}")
    if measure == "second-layer":
        return Report(measure_second_layer(student, teacher, **options))
    if measure == "spike":
        spike = measure_spike(student, teacher, **options)
        if plot:
            draw_spectrum(plot, spike)
        return Report(spike)
    corollary = measure_corollary(student, teacher, **options)
    if plot:
        draw_curves(plot, _as_points(corollary.curve), "psi1", [], corollary.title(), large_step=True)
    return Report(corollary)
