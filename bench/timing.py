"""What each benchmark module uses. A module has `run(full, seed)`, which yields rows."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Row(NamedTuple):
    """One case: our time and, from the same run, that of what we are set against."""

    case: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """Wall time and result. Quick work is repeated for a tenth of a second, keeping the best."""
    best, end = float("inf"), time.perf_counter() + 0.1
    while True:
        start = time.perf_counter()
        result = work()
        now = time.perf_counter()
        best = min(best, now - start)
        if now > end:
            return best, result


def timed_command(*arguments: object) -> tuple[float, str]:
    """Wall time and output of `csbp ARGUMENTS`, start-up included."""
    command = [sys.executable, "-m", "csbp", *map(str, arguments)]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True, text=True).stdout)
