"""The functions that a sweep can run, and the names by which workers and stores know them."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import theorycalc
import verification
from theorycalc.core.errors import InputError, quoted, suggestion

Function = Callable[..., Any]

# The latest release that corrected a function's results or changed one of its defaults, as in {"tau_star": "1.2.0"}.
# Cells stored before that release are computed again. A key is the name that ``function_name`` gives, such as
# "onestep.learning_curve", and a function whose results rest on a corrected one needs an entry of its own.
CORRECTED_IN: dict[str, str] = dict.fromkeys(
    (
        # Kernels were said to be beaten, or a step to be small, outside the hypotheses; a bound was vacuous unsaid.
        # A large step's R₁ could be off by 2e-4, and a simulation did not state its λ.
        "large_step_risk",
        "one_step_risk",
        "simulate_one_step",
        "onestep.kernel_threshold",
        "onestep.learning_curve",
        "onestep.measure_equivalence",
        "onestep.measure_spike",
        "onestep.simulate_curve",
        "onestep.threshold_table",
        "alignment_probability",
        "periodic.random_feature_probability",
        "rate",
        "smoothness.compare",
        # Large sizes had only 16 digits.
        "network_size",
        "smoothness.verify_network",
        # Checks that took something from the formula under test.
        "onestep.verify_risk",
        "onestep.verify_curve",
        "smoothness.verify_rate",
    ),
    "0.2.0",
) | dict.fromkeys(
    # τ* could miss a well far out, or have a wrong limit, and was wrong for a feature within a rounding of 0 or a
    # pole away from it. Some verdicts, constants and hypotheses were not earned.
    (
        "audit",
        "check_lemma",
        "claims.check_claim",
        "claims.check_probability",
        "claims.check_trend",
        "tau_curve",
        "tau_star",
        "tau_table",
        "best_student",
        "verify_tau",
        "onestep.risk_bound",
        "onestep.measure_corollary",
        "onestep.measure_second_layer",
    ),
    "0.2.5",
)
# A mesh could miss the narrow bumps of a function of a steep wave.
CORRECTED_IN |= dict.fromkeys(("gaussian_mean", "hermite"), "0.2.3")
# The same for a correction that bears on any function, but only through settings whose text matches a pattern. An
# overflow inside a logarithm, a power or a quotient of exponentials could leave a finite value that was wrong.
CORRECTED_FOR_TEXT = {re.compile(r"(?i)log|ln|lg|sqrt|√|exp|pow|cosh|sinh|[\^²³⁴⁵⁶⁷⁸⁹⁰]|\*\*"): "0.2.3"}

# Arguments that were released without a default. A cell's key and seed leave out the settings that have their default,
# but must spell these as they always did, or stored cells would be lost and simulations would draw other numbers.
_STEP = ("psi1", "psi2", "ridge", "eta")
ONCE_REQUIRED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("one_step_risk", "onestep.learning_curve", "onestep.verify_risk"), _STEP),
    **dict.fromkeys(("large_step_risk", "simulate_one_step", "onestep.simulate_curve"), (*_STEP, "dim")),
    **dict.fromkeys(("alignment_probability", "periodic.verify_alignment"), ("dim", "u_norm")),
    **dict.fromkeys(("periodic.random_feature_probability", "periodic.verify_random_features"), ("dim",)),
    **dict.fromkeys(
        ("sample_size", "periodic.alignment_sample_size", "periodic.needed_samples"), ("delta", "u_norm", "dim")
    ),
    "onestep.risk_bound": ("psi1", "psi2", "dim"),
    "periodic.baseline_risks": ("u_norm",),
    "dual_kernel": ("rho",),
    "estimate_gradient": ("samples",),
    "simulate_layerwise": ("dim", "u_norm", "samples", "etas"),
    "simulate_training": ("dim", "width", "samples", "steps", "eta"),
}

_NOT_CALCULATIONS = ("activation", "check_paper", "experiments", "paper_tests", "plot_training", "present", "sweep")
_digests: WeakKeyDictionary[Function, str] = WeakKeyDictionary()


def function_name(run: object) -> str:
    """The lasting name of a public function, or ``module:name`` for a function of the caller's own.

    Text can only name a public function, so a sweep file cannot make the program import anything else.
    """
    if isinstance(run, str):
        name = run.strip().lower().replace("-", "_").removeprefix("tc.").removeprefix("vf.")
        if _public(name) is None:
            known = [n for package in (theorycalc, verification) for n in dir(package) if n not in _NOT_CALCULATIONS]
            hint = suggestion(name, known) or " Name one such as tau_star or simulate_layerwise."
            raise InputError(f"run is {quoted(run)}, which is no calculator or simulation.{hint}")
        return name
    name, module = getattr(run, "__name__", ""), getattr(run, "__module__", "")
    if str(module).partition(".")[0] in (theorycalc.__name__, verification.__name__):
        # One that lives a level down is exported by a package on its module's path.
        for public in (name, *(f"{package}.{name}" for package in module.split("."))):
            if _public(public) is run:
                return public
    if not inspect.isfunction(run) or module == "__main__" or getattr(sys.modules.get(module), name, None) is not run:
        raise InputError(
            f"run is {quoted(run)}, but it must be the name of a calculator or simulation, or a function at the top "
            "level of a module that workers can import."
        )
    return f"{module}:{name}"


@cache
def _required(name: str) -> Function:
    function = _public(name)
    if function is None:
        raise InputError(f"this version of theorycalc has no function {quoted(name)}.")
    return function


def load(name: str) -> Function:
    """The function that ``function_name`` gave this name."""
    module, own, last = name.partition(":")
    return getattr(import_module(module), last) if own else _required(name)


def revision(name: str) -> str:
    """A digest of the file that defines a function of the caller's own, so that an edit retires its stored cells."""
    if ":" not in name:
        return ""
    function = load(name)
    try:
        digest = hashlib.sha256(Path(inspect.getfile(inspect.unwrap(function))).read_bytes()).hexdigest()
    except (OSError, TypeError):
        raise InputError(
            f"the source file of {quoted(name)} cannot be read, so its results cannot be stored."
        ) from None
    if _digests.setdefault(function, digest) != digest:
        raise InputError(f"the file of {quoted(name)} has changed since it was imported. Reload it, or restart Python.")
    return digest


def corrections(name: str, settings: Iterable[object] = ()) -> list[str]:
    """The releases that retire a function's older cells. One of the caller's own may call any of ours."""
    texts = [str(value) for value in settings if isinstance(value, str | list | tuple)]
    own = [release for function, release in CORRECTED_IN.items() if function == name or ":" in name]
    return own + [release for pattern, release in CORRECTED_FOR_TEXT.items() if any(map(pattern.search, texts))]


def _public(name: str) -> Function | None:
    """A function that either package exports, at the top level or as in ``periodic.needed_samples``."""
    for package in (theorycalc, verification):
        found: Any = package
        for word in name.split("."):
            exported = inspect.ismodule(found) and word in dir(found) and word not in _NOT_CALCULATIONS
            found = getattr(found, word) if exported else None
        if callable(found) and not isinstance(found, type):
            return found  # type: ignore[no-any-return]
    return None
