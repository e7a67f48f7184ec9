"""The global generators of ``random`` and NumPy, kept as they were through searches that overlap."""

import random
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

_LOCK = threading.Lock()
_SEARCHES: list[None] = []
_RESTORE = ExitStack()


@contextmanager
def keeping_global_generators() -> Iterator[None]:
    """The first thread in saves their states, and the last one out restores them.

    Hypothesis seeds both and restores them itself, but a search that begins during another saves that one's seeding,
    and may leave it behind.
    """
    with _LOCK:
        if not _SEARCHES:
            _RESTORE.callback(random.setstate, random.getstate())
            _RESTORE.callback(np.random.set_state, np.random.get_state(legacy=False))
        _SEARCHES.append(None)
    try:
        yield
    finally:
        with _LOCK:
            _SEARCHES.pop()
            if not _SEARCHES:
                _RESTORE.close()
