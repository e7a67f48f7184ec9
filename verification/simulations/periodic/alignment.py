"""The probabilities of Lemmas 5 and 15, by drawing neurons."""

import math
from typing import Any

from theorycalc.core import checks
from theorycalc.core.progress import Progress
from theorycalc.periodic.alignment import landing
from verification.montecarlo.agreement import Agreement, compare_proportion
from verification.montecarlo.backends import get_backend
from verification.montecarlo.blocks import check_samples, sum_blocks
from verification.montecarlo.streams import Stream


def verify_alignment(
    probability: float,
    *,
    dim: int,
    u_norm: float,
    eta: float | None = None,
    eps: float,
    samples: int = 10**6,
    seed: int = 0,
    dtype: str = "float64",
    backend: str = "numpy",
    progress: Progress | None = None,
) -> Agreement:
    """Judge a value of P(‖ηg(w) − u‖ ≤ ε) by the share of random neurons that land, and its exact binomial interval.

    Only a neuron's parts along u and across it matter, so the cost does not grow with ``dim``. Where float32 is too
    coarse for the ball around u, the run uses float64.
    """
    claimed = checks.real("probability", probability, at_least=0, at_most=1)
    event, trials = landing(dim, u_norm, eta, eps), check_samples(samples, at_least=1)
    device, radius = get_backend(backend, dtype), min(event.eps / event.u_norm, 1e150)
    if not (1e-2 <= radius <= 1e2 and 1e-2 <= event.u_norm <= 5 and 1e-4 <= event.eta <= 1e6):
        device = get_backend(backend, "float64")
    xp = device.xp

    def hits(stream: Stream, count: int) -> tuple[Any]:
        along, rest = stream.normal(count), stream.chisquare(event.dim - 1, count)
        square = 2 * stream.exponential(count)
        stretch = xp.sqrt(square / (along * along + rest))
        along, across = along * stretch, xp.sqrt(rest) * stretch
        # The paper's closed form, in units of ‖u‖.
        scale = event.eta * xp.exp(-(square + event.u_norm**2) / 2)
        cosh, sinh = scale * xp.cosh(event.u_norm * along), scale * xp.sinh(event.u_norm * along) / event.u_norm
        forward, sideways = cosh - sinh * along, sinh * across
        if radius < 0.5:
            return (((forward - 1) ** 2 + sideways**2 <= radius**2).sum(),)
        # A step too short to change 1 still decides the case ε = ‖u‖.
        return ((forward * (forward - 2) + sideways**2 <= radius**2 - 1).sum(),)

    (total,) = sum_blocks(hits, trials, backend=device, seed=seed, key=("alignment",), progress=progress)
    return compare_proportion(int(total), trials, claimed)


def verify_random_features(
    probability: float,
    *,
    dim: int,
    eps: float,
    samples: int = 10**6,
    seed: int = 0,
    dtype: str = "float64",
    backend: str = "numpy",
    progress: Progress | None = None,
) -> Agreement:
    """Judge a value of P(‖w − u‖ < ε), for w ~ N(0, I/d) and a unit vector u, by the share of random features."""
    claimed = checks.real("probability", probability, at_least=0, at_most=1)
    d, radius = checks.integer("dim", dim, at_least=1, at_most=10**12), checks.real("eps", eps, above=0)
    device, trials = get_backend(backend, dtype), check_samples(samples, at_least=1)

    def hits(stream: Stream, count: int) -> tuple[Any]:
        along, rest = device.wide(stream.normal(count)) / math.sqrt(d) - 1, device.wide(stream.chisquare(d - 1, count))
        return ((along * along + rest / d < radius * radius).sum(),)

    (total,) = sum_blocks(hits, trials, backend=device, seed=seed, key=("random features",), progress=progress)
    return compare_proportion(int(total), trials, claimed)
