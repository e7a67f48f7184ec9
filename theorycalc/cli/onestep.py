"""What the commands ``risk`` and ``simulate one-step`` share: their options, defaults and headings."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from theorycalc.cli.options import flag
from theorycalc.core.errors import InputError
from theorycalc.formula import ranges
from theorycalc.onestep.setting import SYMBOLS

DEFAULTS = {"psi1": "4", "psi2": "2", "ridge": "0.01", "eta": "1"}
DIM = "400"

Psi1 = Annotated[str | None, typer.Option("--psi1", metavar="VALUES", help="ψ₁ = n/d.  [default: 4]")]
Psi2 = Annotated[str | None, typer.Option("--psi2", metavar="VALUES", help="ψ₂ = N/d.  [default: 2]")]
Ridge = Annotated[str | None, typer.Option("--ridge", metavar="VALUES", help="λ; 0 is ridgeless.  [default: 0.01]")]
Eta = Annotated[
    str | None, typer.Option("--eta", metavar="VALUES", help="The step η, or η/√N for a large step.  [default: 1]")
]
NoiseStd = Annotated[str, typer.Option("--noise-std", metavar="X", help="The standard deviation of the label noise.")]
LargeStep = Annotated[bool, typer.Option("--large-step", help="Take the large step eta·√N.")]
Dim = Annotated[str | None, typer.Option("--dim", metavar="N", help="The input dimension d.  [default: 400]")]


def lists(given: Mapping[str, str | None]) -> dict[str, Any]:
    """The values of ψ₁, ψ₂, λ and η, with their defaults."""
    return {name: ranges.floats(flag(name), DEFAULTS[name] if text is None else text) for name, text in given.items()}


def singles(given: Mapping[str, str | None], mode: str) -> dict[str, Any]:
    """The options that were given, each of which must be one number."""
    values = lists({name: text for name, text in given.items() if text is not None})
    for name, items in values.items():
        if len(items) > 1:
            raise InputError(f"{mode} takes one value of {flag(name)}, but got {len(items)}.")
    return {name: items[0] for name, items in values.items()}


def headings(varying: list[str], large_step: bool) -> dict[str, str]:
    symbols = {"student": "student", **SYMBOLS} | ({"eta": "η/√N"} if large_step else {})
    return {name: symbols[name] for name in varying}


def caption(words: list[str], values: Mapping[str, Any], large_step: bool, options: Mapping[str, Any]) -> str:
    """The title of a table: the words, then each parameter that does not vary."""
    fixed = [name for name, items in values.items() if len(items) == 1]
    words = words + [f"{symbol} = {values[name][0]:g}" for name, symbol in headings(fixed, large_step).items()]
    noise = [f"noise {options['noise_std']:g}"] if options["noise_std"] else []
    return ", ".join(words + noise + ["centred"] * options["center"])
