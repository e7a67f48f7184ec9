"""One run of the procedure: the network (2.1), its gradient step (2.2), ridge regression (2.5) and a test."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError, quoted
from theorycalc.core.floats import Array
from theorycalc.core.progress import Progress
from theorycalc.onestep.pair import Pair
from theorycalc.onestep.setting import Setting, count, dimension
from verification.montecarlo.backends import Backend
from verification.montecarlo.blocks import for_each_block, map_ordered, sum_blocks
from verification.montecarlo.estimates import Estimate, mean_of, unwrapped
from verification.montecarlo.memory import free_memory
from verification.montecarlo.streams import Stream, check_seed
from verification.simulations.onestep.ridge import ridge_path

FEATURES = ("real", "gaussian")
MAX_REPEATS = 100_000
Value = TypeVar("Value")


def gradient_sum(x: Any, y: Any, weights: Any, readout: Any, sigma: Any, slope: Any) -> Any:
    """n·G₀ of (2.2) for these rows of data: minus the gradient in W of the summed loss ½(f(x) − y)²."""
    scale = 1 / math.sqrt(weights.shape[1])
    inputs = x @ weights
    residual = y - scale * (sigma(inputs) @ readout)
    # The residual and a are diagonal factors, which are cheaper to apply outside the Hadamard product.
    total = (x * residual[:, None]).T @ slope(inputs)
    total *= scale * readout
    return total


@dataclass(frozen=True)
class OneStepExperiment:
    """A pair at one size: ``samples`` is n, ``width`` is N, and ``step`` is η itself."""

    pair: Pair
    backend: Backend
    dim: int
    samples: int
    width: int
    step: float

    def repeat(
        self, work: Callable[["Run"], Value], repeats: int, seed: int, progress: Progress | None, *, first: int = 0
    ) -> list[Value]:
        """The results of ``work`` on independent runs, numbered from ``first``, as many at once as memory allows."""
        repeats, seed = checks.integer("repeats", repeats, at_least=1), check_seed(seed)
        if repeats > MAX_REPEATS:
            raise AccuracyError(f"repeats is {quoted(repeats)}, and the limit is {MAX_REPEATS:,}. Ask for fewer.")
        at_once = max(1, int(min(free_memory() / self.memory(), repeats)))
        return map_ordered(
            lambda index: work(Run(self, seed, index)),
            range(first, first + repeats),
            backend=self.backend,
            progress=progress,
            threads=at_once,
        )

    def memory(self) -> float:
        """The bytes of one run at its peak, when ridge regression falls back on a float64 eigendecomposition."""
        item, smaller = self.backend.dtype.itemsize, min(self.samples, self.width)
        weights = (16 + 6 * item) * self.dim * self.width
        return (
            12 * self.samples * self.width + 40 * smaller**2 + weights + 8 * item * self.rows * (self.width + self.dim)
        )

    @property
    def rows(self) -> int:
        return self.backend.block_rows(max(self.width, self.dim), at_least=512)


def experiment(pair: Pair, backend: Backend, dim: object, setting: Setting, large_step: object) -> OneStepExperiment:
    """The experiment for a setting, refused at once if it cannot fit in memory."""
    size = dimension(dim)
    samples, width = count("psi1", setting.psi1, size), count("psi2", setting.psi2, size)
    step = setting.eta * (math.sqrt(width) if checks.flag("large_step", large_step) else 1)
    result = OneStepExperiment(pair, backend, size, samples, width, step)
    what = f"a simulation with d = {size:,}, n = {samples:,} and N = {width:,}"
    backend.require_memory(result.memory(), what, "Take a smaller dim, psi1 or psi2")
    return result


class Run:
    """A teacher's direction β*, initial weights W₀ and a, and three independent sets of data, named by one index."""

    def __init__(self, setup: OneStepExperiment, seed: int, index: int) -> None:
        self.setup, self.seed, self.key = setup, seed, ("one-step", index)
        self.backend, self.xp = setup.backend, setup.backend.xp
        self.sigma, self.target = setup.pair.student.f.on(self.xp), setup.pair.teacher.f.on(self.xp)
        stream = self.backend.stream(seed, *self.key, "network")
        direction = stream.normal(setup.dim)
        self.direction = direction / self.xp.linalg.norm(direction)
        self.readout = stream.normal(setup.width) / math.sqrt(setup.width)
        self.initial = stream.normal((setup.dim, setup.width)) / math.sqrt(setup.dim)

    def trained(self, sign: int = 1) -> Any:
        """W₁ = W₀ + η√N·G₀, for the second layer ``sign``·a."""
        setup, slope = self.setup, self.setup.pair.student.f.derivative().on(self.xp)
        readout = sign * self.readout

        def block(stream: Stream, rows: int) -> list[Any]:
            return [gradient_sum(*self._examples(stream, rows), self.initial, readout, self.sigma, slope)]

        (total,) = sum_blocks(block, setup.samples, **self._data("gradient"))
        total *= setup.step * math.sqrt(setup.width) / setup.samples
        return self.initial + self.backend.asarray(total)

    def risks_before_and_after(self, ridges: Sequence[float], features: str, *, mirrored: bool = False) -> list[Array]:
        """``ridge_risks`` for W₀ and for W₁.

        With ``mirrored``, the second is the mean over the steps from a and from −a, which are equally likely. That
        cancels the part of R₀ − R₁ that is odd in a, which is most of its scatter after a small step.
        """
        # A fit's decomposition uses one thread, so with few cores two fits are quicker side by side.
        together = self.backend.threads <= 3 and free_memory() > 2 * self.setup.memory()
        before, *after = map_ordered(
            lambda weights: self.ridge_risks(weights, ridges, features),
            (self.initial, *map(self.trained, (1, -1) if mirrored else (1,))),
            backend=self.backend,
            threads=2 if together else 1,
        )
        return [before, np.mean(after, axis=0)]

    def ridge_risks(self, weights: Any, ridges: Sequence[float], features: str = "real") -> Array:
        """The test risk of (2.5) for each λ, fitted on data that the gradient step has not seen."""
        setup = self.setup
        design = self.xp.empty((setup.samples, setup.width), dtype=self.backend.dtype)
        labels = self.xp.empty(setup.samples, dtype=self.backend.dtype)
        starts = iter(range(0, setup.samples, setup.rows))

        def block(stream: Stream, rows: int) -> tuple[Any, Any]:
            x, y = self._examples(stream, rows)
            return self._features(x, weights, features, stream), y

        def store(part: tuple[Any, Any]) -> None:
            start = next(starts)
            design[start : start + setup.rows], labels[start : start + setup.rows] = part

        for_each_block(block, setup.samples, store, **self._data("ridge"))
        # With b = â/√N, the objective of (2.5) is |y − σ(XW)b|²/n + λ|b|².
        return self.test_risks(weights, ridge_path(design, labels, ridges, self.backend), features)

    def test_risks(self, weights: Any, coefficients: Any, features: str = "real") -> Array:
        """The mean squared distance from the noiseless teacher to σ(xW)·b, for each column b, on new inputs."""

        def block(stream: Stream, rows: int) -> list[Any]:
            x = stream.normal((rows, self.setup.dim))
            gaps = (
                self._features(x, weights, features, stream) @ coefficients - self.target(x @ self.direction)[:, None]
            )
            return [(self.backend.wide(gaps) ** 2).sum(axis=0)]

        # So many inputs add little to the scatter between runs, which falls as 1/√d.
        inputs = min(max(10 * self.setup.dim, 1000), 4000)
        return self.backend.to_host(sum_blocks(block, inputs, **self._data("test"))[0] / inputs)

    def _data(self, name: str) -> dict[str, Any]:
        return {"backend": self.backend, "seed": self.seed, "key": (*self.key, name), "rows": self.setup.rows}

    def _examples(self, stream: Stream, rows: int) -> tuple[Any, Any]:
        x = stream.normal((rows, self.setup.dim))
        return x, self.target(x @ self.direction) + self.setup.pair.noise_std * stream.normal(rows)

    def _features(self, x: Any, weights: Any, features: str, stream: Stream) -> Any:
        inputs, pair = x @ weights, self.setup.pair
        return (
            self.sigma(inputs)
            if features == "real"
            else pair.student.mu1 * inputs + pair.student.mu2 * stream.normal(inputs.shape)
        )


def averaged(runs: Any) -> Estimate:
    """The mean over the runs, along the first axis. A lone run has an infinite standard error."""
    if len(runs) > 1:
        return mean_of(runs)
    return Estimate(value=unwrapped(runs[0]), stderr=unwrapped(np.full(np.shape(runs[0]), math.inf)), samples=1)
