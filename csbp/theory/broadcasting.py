"""Checked arguments in, and a float or an array out, whichever the arguments were."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csbp.model.numbers import as_numbers

Floats = NDArray[np.float64]


def reals(data: ArrayLike, name: str, least: float = -math.inf, most: float = math.inf) -> Floats:
    """Finite numbers within inclusive limits."""
    array = as_numbers(data, name).astype(np.float64)
    wrong = ~np.isfinite(array) | (array < least) | (array > most)
    if wrong.any():
        raise ValueError(
            f"{name} must be finite and lie in [{least:g}, {most:g}], but is {array[wrong][0]:g}"
        )
    return array


def plain(values: ArrayLike) -> Any:
    """A Python float in place of an array with no dimensions."""
    array = np.asarray(values, dtype=np.float64)
    return array if array.ndim else float(array)


def elementwise(function: Callable[..., float], *arguments: ArrayLike) -> Any:
    """Apply a function of Python scalars across broadcast arguments."""
    with np.errstate(all="ignore"):
        return plain(np.vectorize(function, otypes=[float])(*arguments))


def exponential(logs: ArrayLike) -> Any:
    """exp, giving inf without a warning where the value is past the range of floats."""
    with np.errstate(over="ignore"):
        return plain(np.exp(logs))
