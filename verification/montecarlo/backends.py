"""Where a simulation runs, and in which type: NumPy on the processor, or CuPy on a GPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError
from theorycalc.formula.numbers.fused.function import fused
from theorycalc.formula.numbers.fused.tiles import aligned_empty
from theorycalc.gaussian.activation import Activation
from verification.montecarlo import memory, reductions
from verification.montecarlo.cupy_setup import working_cupy
from verification.montecarlo.streams import CupyStream, Key, Stream, derive_seed
from verification.montecarlo.threads import serial_blas, thread_count

BACKENDS = ("numpy", "cupy")
DTYPES = ("float32", "float64")
_PROBE_NUMBERS = 4096


def get_backend(backend: object = "numpy", dtype: object = "float32") -> "Backend":
    """The back end for a simulation's ``backend`` and ``dtype`` arguments. Make one for each simulation."""
    name = checks.choice("backend", backend, BACKENDS)
    spelling = dtype.__name__ if isinstance(dtype, type) else dtype
    working = np.dtype(checks.choice("dtype", "float64" if dtype is float else spelling, DTYPES))
    return Backend(np, working) if name == "numpy" else CupyBackend(working_cupy(), working)


class Backend:
    """The NumPy back end, and the interface of both. ``xp`` is the array module and ``dtype`` the working type.

    Code that is to run on both takes its functions from ``xp``, brings host arrays in with ``asarray``, and writes
    constants as Python floats: a NumPy float64 scalar would turn a float32 array into float64.
    """

    name = "numpy"
    _scipy = "scipy"
    # An array of this many numbers, and a few temporaries like it, stay in a core's cache.
    _block_numbers = 1 << 16

    def __init__(self, xp: Any, dtype: np.dtype[Any]) -> None:
        self.xp, self.dtype = xp, dtype

    @property
    def special(self) -> Any:
        """The module of special functions, with erf, erfc, ndtr, ndtri and expit."""
        return import_module(f"{self._scipy}.special")

    @property
    def threads(self) -> int:
        """How many blocks are in work at once."""
        return thread_count()

    @property
    def normal_copies(self) -> float:
        """The memory that normal numbers take while they are drawn, over their own: a GPU draws them in float32."""
        return 1.0 if self.xp is np or self.dtype == np.float32 else 1.5

    def in_float32(self) -> "Backend":
        """The same back end, with the same streams, in that working type."""
        other = copy(self)
        other.dtype = np.dtype(np.float32)
        return other

    def asarray(self, array: Any) -> Any:
        """The array on the device, in the working type."""
        with np.errstate(over="ignore"):
            return self.xp.asarray(array, dtype=self.dtype)

    def empty(self, shape: tuple[int, ...]) -> Any:
        """An array of the working type, for many passes to write to."""
        return aligned_empty(shape, self.dtype) if self.xp is np else self.xp.empty(shape, self.dtype)

    def wide(self, array: Any) -> Any:
        """The array on the device, in float64."""
        return self.xp.asarray(array, dtype=np.float64)

    def to_host(self, array: Any) -> NDArray[Any]:
        """The array in NumPy. This waits for a GPU, so keep it out of loops."""
        return np.asarray(array)

    def fused(self, function: Callable[..., Any], *arrays: Any) -> Any:
        """An entrywise function, written with NumPy's ufuncs, of the arrays: in one pass, and one launch on a GPU.

        Give a function that lasts, such as a module's, since what is compiled is kept under it.
        """
        return fused(function, self.xp)(*arrays)

    def total(self, array: Any, axis: int = -1) -> Any:
        """The sum along an axis, in float64. Use it for an axis that can be long."""
        return reductions.total(self.xp, array, axis)

    def are_finite(self, *arrays: Any) -> bool:
        """Whether the arrays hold no infinity and no NaN. This waits for a GPU, once."""
        return all(np.isfinite(array).all() for array in arrays)

    def stream(self, seed: int, *key: Key) -> Stream:
        """The stream with this name, from its start. Streams with different names are independent."""
        return Stream(np.random.Generator(np.random.SFC64(derive_seed(seed, *key, bits=128))), np, self.dtype)

    def block_rows(self, columns: int = 1, *, at_least: int = 1) -> int:
        """The rows of a block whose widest array has so many columns. Matrix products want ``at_least`` 256 or so."""
        return max(at_least, self._block_numbers // max(columns, 1), 1)

    def require_memory(self, size: float, what: str, cure: str) -> None:
        """Raise an AccuracyError unless the device has ``size`` bytes free; ``cure`` is a sentence with no stop."""
        memory.require_memory(size, what, cure)

    def measured(self, work: Callable[[], Any]) -> tuple[Any, int]:
        """The array that ``work`` returns, and the bytes of a GPU that it took on the way, that array included.

        A small trial tells what a block will need. The processor's blocks fit its cache, and count as nothing.
        """
        return work(), 0

    def extra_arrays(self, f: Activation) -> float:
        """How many arrays like its argument the function takes on a GPU. A formula takes none, beside its result."""
        if f.expr is not None or self.xp is np:
            return 0.0
        probe = self.asarray(np.full(_PROBE_NUMBERS, 0.5))
        return float(self.measured(lambda: f.on(self.xp)(probe))[1] / probe.nbytes)

    def eigh(self, matrix: Any) -> tuple[Any, Any]:
        """The eigenvalues, ascending, and the eigenvectors of a symmetric matrix."""
        with self._linear_algebra("an eigendecomposition", matrix):
            values, vectors = self.xp.linalg.eigh(matrix)
            return self._finite(values), vectors

    def solve(self, matrix: Any, right: Any) -> Any:
        """The solution of a square system."""
        with self._linear_algebra("a linear system", matrix):
            return self._finite(self.xp.linalg.solve(matrix, right))

    def cholesky(self, matrix: Any) -> Any:
        """The lower Cholesky factor of a positive definite matrix."""
        with self._linear_algebra("a Cholesky factorisation", matrix):
            return self._finite(self.xp.linalg.cholesky(matrix))

    def solve_positive(self, matrix: Any, right: Any) -> Any:
        """The solution of a positive definite system, at half the cost of ``solve``."""
        triangular = import_module(f"{self._scipy}.linalg").solve_triangular
        factor = self.cholesky(matrix)
        with self._linear_algebra("a linear system", right):
            inner = triangular(factor, right, lower=True, check_finite=False)
            return self._finite(triangular(factor, inner, trans="T", lower=True, check_finite=False))

    def _finite(self, array: Any) -> Any:
        if not self.are_finite(array):
            raise np.linalg.LinAlgError("it met numbers that are not finite")
        return array

    @contextmanager
    def _linear_algebra(self, what: str, given: Any) -> Iterator[None]:
        try:
            self._finite(given)
            with self._raising():
                yield
        except np.linalg.LinAlgError as error:
            cure = " Try the dtype float64." if self.dtype == np.float32 else ""
            raise AccuracyError(f"{what} failed in the simulation: {str(error).rstrip('.').lower()}.{cure}") from None

    def _raising(self) -> Any:
        return serial_blas()


class CupyBackend(Backend):
    """The GPU back end. Blocks are large and run in turn, on the current device."""

    name = "cupy"
    _scipy = "cupyx.scipy"
    _block_numbers = 1 << 24
    _stream_bytes = 64 * reductions.DEVICE_THREADS  # the state of each thread's generator

    def __init__(self, xp: Any, dtype: np.dtype[Any]) -> None:
        super().__init__(xp, dtype)
        self._owners: dict[int, int] = {}
        self._states = _pool_of_states(xp)

    @property
    def threads(self) -> int:
        return 1

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(self.xp.asnumpy(array))

    def are_finite(self, *arrays: Any) -> bool:
        counts = [self.total(self.fused(_is_not_finite, array).reshape(-1)) for array in arrays]
        return not counts or not sum(counts[1:], counts[0])

    def stream(self, seed: int, *key: Key) -> Stream:
        # CuPy keeps 32 bits of a seed, so two of 80,000 streams would probably be the same. Skip those in use.
        owner = candidate = derive_seed(seed, *key, bits=128)
        while self._owners.setdefault(int(np.random.SeedSequence(candidate).generate_state(1)[0]), owner) != owner:
            candidate += 1
        # Unlike the default generator, Philox starts without a long skip-ahead in each of its states.
        with self.xp.cuda.using_allocator(self._states.malloc):
            bits = self.xp.random.Philox4x3210(candidate, size=reductions.DEVICE_THREADS)
        return CupyStream(self.xp.random.Generator(bits), self.xp, self.dtype)

    def require_memory(self, size: float, what: str, cure: str) -> None:
        # The pieces that the pool has kept from earlier work may be of no use to this.
        self.xp.get_default_memory_pool().free_all_blocks()
        free = self.xp.cuda.Device().mem_info[0] + self._states.total_bytes()
        needed = size + int(memory.POOL_SLACK * self._stream_bytes)
        memory.require_memory(needed, f"on the GPU, {what}", cure, available=free)

    def measured(self, work: Callable[[], Any]) -> tuple[Any, int]:
        pool = self.xp.cuda.MemoryPool()
        try:
            with self.xp.cuda.using_allocator(pool.malloc):
                result = work()
            # What is still in use beside the result, such as a table that was uploaded, does not grow with a block.
            return result, pool.total_bytes() - max(pool.used_bytes() - result.nbytes, 0)
        finally:
            pool.free_all_blocks()

    def _raising(self) -> Any:
        return import_module("cupyx").errstate(linalg="raise")


@cache
def _pool_of_states(xp: Any) -> Any:
    """The common pool would cut small arrays out of a generator's freed state, and then need another for the next.

    One serves all simulations, for a pool that is dropped never gives back the blocks that it has kept.
    """
    return xp.cuda.MemoryPool()


def _is_not_finite(array: Any) -> Any:
    return np.logical_not(np.isfinite(array))
