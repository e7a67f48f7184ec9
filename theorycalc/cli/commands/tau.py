from pathlib import Path
from typing import Annotated, Any

import typer

from theorycalc.cli import options
from theorycalc.cli.output import Report
from theorycalc.cli.simulation import Verifier
from theorycalc.core.errors import InputError
from theorycalc.formula import ranges


def command(
    student: Annotated[
        str | None, typer.Argument(help="The student's activation σ: a name, a formula in x, or a list with commas.")
    ] = None,
    teacher: Annotated[str | None, typer.Argument(help="The teacher's activation σ*, or a list.")] = None,
    pairs: Annotated[
        str | None, typer.Option(metavar="FILE", help="Take the pairs from a table with columns student and teacher.")
    ] = None,
    center: options.Center = False,
    kappa: Annotated[
        str | None, typer.Option(metavar="RANGE", help="Print the curve L(κ) instead, at START:STOP:COUNT or a list.")
    ] = None,
    digits: options.Digits = None,
    certify: Annotated[bool, typer.Option("--certify", help="Prove intervals for τ* and κ*.")] = False,
    tolerance: Annotated[
        str, typer.Option(metavar="X", help="How close a finite κ must come to an unattained τ*.")
    ] = "1e-6",
    plot: options.Plot = None,
    verify: options.Verify = False,
    samples: options.Samples = None,
    seed: options.Seed = 0,
    dtype: options.Dtype = "float64",
    backend: options.Backend = "numpy",
) -> Report:
    """τ* and κ* for a student and a teacher.

    τ* is the infimum over all real κ of L(κ) = E (σ*(x) − E σ(κx + z))², equation (2.6) of Ba et al. Where
    10τ* < ‖P>1 f*‖², one large gradient step beats every kernel.

    Example:
      theorycalc tau tanh tanh --verify
      theorycalc tau relu "-tanh(2x)" --center --plot loss.png
      theorycalc tau erf,tanh,sin tanh,relu --latex
    """
    from theorycalc.onestep.tau.solve import tau_star

    if (student is None or teacher is None) == (pairs is None) or (pairs is not None and student is not None):
        raise InputError("give a student and a teacher, as in: theorycalc tau tanh tanh. Or give only --pairs FILE.")
    if not verify:
        options.refuse({"samples": samples}, "without --verify")
    verifier = Verifier(samples, seed, dtype, backend) if verify else None
    settings: dict[str, Any] = {"center": center, "digits": digits, "certify": certify}
    settings["tolerance"] = ranges.number("tolerance", tolerance)
    students, teachers = ranges.split_list(student or ""), ranges.split_list(teacher or "")
    if pairs is not None or len(students) * len(teachers) > 1:
        from theorycalc.cli import tau_pairs
        from theorycalc.onestep.tau import pair_lists

        if kappa is not None:
            raise InputError("--kappa prints the curve of one pair. Give one student and one teacher.")
        rows = pair_lists.crossed(students, teachers) if pairs is None else pair_lists.from_file(pairs)
        return tau_pairs.report(rows, settings, verifier, plot)
    pair = students[0], teachers[0]
    if kappa is not None:
        if verify or certify or digits is not None:
            raise InputError("--verify, --certify and --digits apply to τ*, not to the curve. Leave out --kappa.")
        return _curve(pair, ranges.floats("kappa", kappa), center, plot)
    result = tau_star(*pair, **settings)
    if plot:
        from theorycalc.onestep.tau.plots import draw_loss
        from theorycalc.onestep.tau.tables import default_kappas, tau_curve

        draw_loss(plot, tau_curve(*pair, kappa=default_kappas(result), center=center), result)
    if verifier is None:
        return Report(result)
    from verification.simulations.gaussian import tau

    return Report(result, verifier.run(tau.check_tau, tau.SAMPLES, result, *pair))


def _curve(pair: tuple[str, str], kappas: list[float], center: bool, plot: Path | None) -> Report:
    from theorycalc.onestep.tau.solve import tau_star
    from theorycalc.onestep.tau.tables import tau_curve

    curve = tau_curve(*pair, kappa=kappas, center=center)
    if plot:
        from theorycalc.onestep.tau.plots import draw_loss

        draw_loss(plot, curve, tau_star(*pair, center=center))
    title = f"L(κ) for student {pair[0]} and teacher {pair[1]}{', both centred' * center}"
    return Report(curve, title=title, headings={"kappa": "κ", "loss": "L(κ)", "error": "error"}, digits=12)
