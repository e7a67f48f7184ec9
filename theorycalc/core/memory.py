"""The allocator's handling of the arrays that a loop frees and takes again."""

from functools import cache

import numpy as np


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning each block's arrays to the system, only to fault them in again for the next block.

    It keeps freed memory up to twice the largest allocation (below 32 MB) that it has seen freed. See mallopt(3).
    """
    np.empty(30 * 2**20, dtype=np.uint8)
