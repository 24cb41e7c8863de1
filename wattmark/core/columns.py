"""Names for the numpy arrays and boxes that pass between layers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
Box = tuple[float, float, float, float]
