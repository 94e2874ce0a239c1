"""Rough chances that a random x passes each row. They steer choices, and never touch an answer."""

import math

import numpy as np
from numpy.typing import NDArray

from csbp.model.bands import Bands


def row_norms(bands: Bands) -> NDArray[np.float64]:
    """The standard deviation of each row's sum, but at least 1."""
    matrix = bands.matrix.astype(np.float64)
    norms: NDArray[np.float64] = np.sqrt(np.maximum(np.einsum("ai,ai->a", matrix, matrix), 1))
    return norms


def pass_chances(bands: Bands) -> NDArray[np.float64]:
    """By the normal approximation, with each reachable sum given a width of 2."""
    scale = 1 / (math.sqrt(2) * row_norms(bands))
    widths = ((bands.upper - bands.lower + 2) * scale).tolist()
    middles = (np.abs(bands.upper + bands.lower) * (scale / 2)).tolist()
    chances = [
        (math.erfc(middle - width / 2) - math.erfc(middle + width / 2)) / 2
        if width > 1e-6
        else width * math.exp(-middle * middle) / math.sqrt(math.pi)
        for middle, width in zip(middles, widths, strict=True)
    ]
    return np.maximum(chances, 1e-300)


def log2_solutions(bands: Bands) -> float:
    """log2 of the number of solutions, were the rows independent."""
    return float(bands.matrix.shape[1] + np.log2(pass_chances(bands)).sum())


def power_of_two(exponent: float) -> float:
    """2 to that power, or infinity if it is beyond floats."""
    return 2.0**exponent if exponent < 1000 else math.inf
