"""τ* in ball arithmetic: the loss with proved errors, its minimum to many digits, and certificates."""

from theorycalc.onestep.tau.precise.certificate import Certificate, certify
from theorycalc.onestep.tau.precise.loss import PreciseLoss
from theorycalc.onestep.tau.precise.minimum import tau_digits

__all__ = ["Certificate", "PreciseLoss", "certify", "tau_digits"]
