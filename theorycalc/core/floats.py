"""What every float64 calculation shares."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

EPS = 2.0**-52  # the gap between 1 and the next float64
EVERY_INTEGER = 2**53  # float64 holds every whole number up to this
