"""What csbp's engines are raced against, each on one thread and with its best known settings."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import csbp
from bench.timing import timed
from csbp.model.signs import all_signs

GRAY_STEPS = 2**26
LEFT_SIGNS, HALF_SAMPLE = 16, 512
GENERAL_SOLVERS = ("cpsat", "cpsat:setting=default", "pysat")


@cache
def _plain_gray(rows: int) -> Any:
    flags = f"-O3 -march=native -fno-wrapv -fno-strict-aliasing -DROWS={rows}"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(Path(__file__).with_name("plain_gray.pyx"), folder)
        command = [sys.executable, "-m", "Cython.Build.Cythonize", "-iq", "plain_gray.pyx"]
        environment = os.environ | {"CFLAGS": flags}
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        spec = importlib.util.spec_from_file_location("plain_gray", next(Path(folder).glob("*.so")))
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.walk


def plain_gray(instance: csbp.Instance, steps: int) -> int:
    """Solutions of a symmetric instance among the first x; 2^(n-1) steps find half of them."""
    walk = _plain_gray(-(-instance.m // 8) * 8)
    return int(walk(instance.matrix.tolist(), instance.upper[0], steps))


def half_sums(instance: csbp.Instance) -> Callable[[NDArray[np.int64]], int]:
    """NumPy: a table of left-half sums, to filter row by row for each right half that is given."""
    split = min(LEFT_SIGNS, instance.n - 1)
    left = (instance.matrix[:, :split] @ all_signs(split).T).astype(np.float64)
    left = np.ascontiguousarray(left[:, np.argsort(left[0])])

    def count_with(right_halves: NDArray[np.int64]) -> int:
        patterns = right_halves[:, None] >> np.arange(instance.n - split) & 1
        count = 0
        for shift in (2 * patterns - 1) @ instance.matrix[:, split:].T:
            lower, upper = instance.lower - shift, instance.upper - shift
            first, end = left[0].searchsorted(lower[0]), left[0].searchsorted(upper[0], "right")
            kept = np.arange(first, end)
            for a in range(1, instance.m):
                sums = left[a].take(kept)
                kept = kept.compress((lower[a] <= sums) & (sums <= upper[a]))
                if not len(kept):
                    break
            count += len(kept)
        return count

    return count_with


def enumerator_seconds(instance: csbp.Instance) -> dict[str, float]:
    """Their work grows exactly as 2^n, so a timed sample is scaled up to the whole."""
    points = 2 ** (instance.n - int(np.array_equal(instance.lower, -instance.upper)))
    steps, halves = min(points, GRAY_STEPS), max(1, points >> LEFT_SIGNS)
    sampled = np.random.default_rng(0).integers(halves, size=HALF_SAMPLE)
    plain_gray(instance, 1)  # compiles
    # The baseline's speed does not depend on the bounds, so it also stands for one-sided rows.
    gray, _ = timed(lambda: plain_gray(instance, steps))
    table, count_with = timed(lambda: half_sums(instance))
    filtering, _ = timed(lambda: count_with(sampled))
    return {
        "plain Gray code": gray * points / steps,
        "NumPy half sums": table + filtering * halves / HALF_SAMPLE,
    }


def best_peer(instance: csbp.Instance, count: int, patience: float) -> tuple[str, float, str]:
    """The quickest peer, its time, and a note on the general solvers that did not finish.

    Those get `patience` seconds, or as long as the best peer so far if that is less.
    """
    seconds, unfinished = enumerator_seconds(instance), []
    for solver in GENERAL_SOLVERS:
        csbp.count(csbp.Instance([[1, 2, 3]], 0, 0), solver=solver)  # starts its process
        limit, start = min(patience, *seconds.values()), time.perf_counter()
        try:
            found = csbp.count(instance, solver=solver, threads=1, time_limit=limit)
        except csbp.Incomplete:
            unfinished += [solver] * (limit == patience)
            continue
        seconds[solver] = time.perf_counter() - start
        assert found == count, f"{solver} counted {found}, not {count}"
    name = min(seconds, key=seconds.__getitem__)
    note = f"stopped at {patience:g} s: {', '.join(unfinished)}" if unfinished else ""
    return name, seconds[name], note
