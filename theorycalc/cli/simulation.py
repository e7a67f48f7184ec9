"""The options of ``--verify``, checked before any work starts."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

from theorycalc.cli import ranges
from theorycalc.cli.progress import progress_bar

Outcome = TypeVar("Outcome")


class Verifier:
    """Runs a check with the user's sample count, seed and back end, under a progress bar."""

    def __init__(self, samples: str | None, seed: int, dtype: str, backend: str) -> None:
        from verification.montecarlo.backends import get_backend
        from verification.montecarlo.blocks import check_samples
        from verification.montecarlo.streams import check_seed

        self._samples = None if samples is None else check_samples(ranges.number("samples", samples))
        self._seed, self._backend = check_seed(seed), get_backend(backend, dtype)

    def run(self, check: Callable[..., Outcome], default_samples: int, *arguments: Any, bar: bool = True) -> Outcome:
        with progress_bar("simulating") if bar else nullcontext() as progress:
            samples = self._samples or default_samples
            return check(*arguments, samples=samples, seed=self._seed, backend=self._backend, progress=progress)
