"""The four numbers that describe a run, and their checks."""

from dataclasses import dataclass

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError, InputError

SYMBOLS = {"psi1": "ψ₁", "psi2": "ψ₂", "ridge": "λ", "eta": "η"}
_RATIOS = (1e-9, 1e12)
_LARGEST = 1e30


@dataclass(frozen=True)
class Setting:
    """ψ₁ = n/d, ψ₂ = N/d, the ridge λ and the learning rate."""

    psi1: float
    psi2: float
    ridge: float
    eta: float

    def describe(self, *, large_step: bool = False, ridge: bool = True) -> str:
        step = f"{self.eta:g}·√N" if large_step else f"{self.eta:g}"
        penalty = f"λ = {self.ridge:g}, " if ridge else ""
        return f"ψ₁ = {self.psi1:g}, ψ₂ = {self.psi2:g}, {penalty}η = {step}"


def checked_setting(psi1: object, psi2: object, ridge: object, eta: object) -> Setting:
    return Setting(ratio("psi1", psi1), ratio("psi2", psi2), size("ridge", ridge), size("eta", eta))


def ratio(name: str, value: object) -> float:
    """A value of ψ₁ or ψ₂."""
    number = checks.real(name, value, above=0)
    if not _RATIOS[0] <= number <= _RATIOS[1]:
        raise AccuracyError(f"{name} is {number:g}, and the limits are {_RATIOS[0]:g} and {_RATIOS[1]:g}.")
    return number


def size(name: str, value: object) -> float:
    """A ridge, a learning rate or a noise level."""
    number = checks.real(name, value, at_least=0)
    if number and not 1 / _LARGEST <= number <= _LARGEST:
        raise AccuracyError(f"{name} is {number:g}. It must be 0, or between {1 / _LARGEST:g} and {_LARGEST:g}.")
    return number


def dimension(dim: object) -> int:
    return checks.integer("dim", dim, at_least=2, at_most=10**12)


def count(name: str, psi: float, dim: int) -> int:
    """n or N: the ratio times the dimension, rounded."""
    if round(psi * dim) < 1:
        what = "samples" if name == "psi1" else "neurons"
        raise InputError(f"{name} = {psi:g} leaves no {what} at dim = {dim}. Raise {name} or dim.")
    return round(psi * dim)
