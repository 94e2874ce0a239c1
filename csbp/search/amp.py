"""Approximate message passing, with a variance for each row. A step costs O(m n).

With means a = tanh(h), each row's sum is taken to be normal given the other rows:

    V = G^2 (1 - a^2)        omega = G a - V g
    g = d/domega log P(omega + sqrt(V) Z is in the band)
    h = field + G^T g - a (G^2)^T dg/domega
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csbp import kernels
from csbp.model.control import Control
from csbp.model.instance import Instance
from csbp.model.numbers import as_numbers
from csbp.search.rows import quantise

_PINNED = 1e12  # a field that no row can outweigh
_TOLERANCE = 1e-4


def marginals(instance: Instance, field: ArrayLike | None = None) -> NDArray[np.float64]:
    """Approximate means of the signs over the solutions, tilted by exp(field . x).

    An infinite field pins its sign. The means are the fixed point of plain message passing. Where
    it has none, as when the pins leave no solution, they are those of its last, most damped step.

    >>> marginals(csbp.Instance([[1] * 20], 0, 0), [np.inf] + [0] * 19)[:3].round(2)
    array([ 1.  , -0.05, -0.05])
    """
    tilt = as_numbers(np.zeros(instance.n) if field is None else field, "field")
    if tilt.shape != (instance.n,):
        raise ValueError(f"field must have {instance.n} entries, but has shape {tilt.shape}")
    tilt = np.clip(tilt, -_PINNED, _PINNED).astype(np.float64)
    means: NDArray[np.float64] = np.tanh(tilt)
    if not instance.matrix.size:
        return means
    rows = quantise(instance, Control())
    for damping in (0.6, 0.2, 0.05):
        messages = kernels.load("finders").Messages(rows, tilt, tilt)
        for _ in range(30):
            messages.relax(round(3 / damping), damping)
            previous, means = means, np.tanh(messages.fields())
            if np.abs(means - previous).max() < _TOLERANCE:
                return means
    return means
