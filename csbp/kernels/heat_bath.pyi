import numpy as np
from numpy.typing import NDArray

def steps(
    columns: NDArray[np.float64],
    lower: NDArray[np.float64],
    upper: NDArray[np.float64],
    weights: NDArray[np.float64],
    x: NDArray[np.int8],
    sums: NDArray[np.float64],
    sites: NDArray[np.int64],
    noise: NDArray[np.float64],
    betas: NDArray[np.float64],
) -> None: ...
