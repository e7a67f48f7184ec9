"""What every float64 calculation shares."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

EPS = 2.0**-52  # the gap between 1 and the next float64
