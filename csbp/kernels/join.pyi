from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csbp.kernels.sink import Sink
from csbp.model.signs import Packed

KEY_COUNT: int

class Half:
    def __init__(
        self,
        short_keys: NDArray[np.uint32],
        short_bits: Packed,
        long_keys: NDArray[np.uint32],
        long_bits: Packed,
        starts: NDArray[np.int32],
        start_shift: int,
    ) -> None: ...

class Join:
    def __init__(
        self, left: Half, right: Half, keys: Sequence[Any], capacity: int, sink: Sink
    ) -> None: ...
    def run(self, first: int, last: int, slab: int) -> None: ...
