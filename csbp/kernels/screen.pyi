import numpy as np
from numpy.typing import NDArray

from csbp.model.signs import Packed

DOUBT: int

def rows_passed(
    x: Packed, tables: NDArray[np.int32], bounds: NDArray[np.int32]
) -> NDArray[np.int32]: ...
