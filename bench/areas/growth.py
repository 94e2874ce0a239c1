"""How the time to count grows near the threshold, on all cores."""

import time
from collections.abc import Iterator

import numpy as np

import csbp
from bench.timing import Row

INSTANCES = 5


def run(full: bool, seed: int) -> Iterator[Row]:
    sizes, logs = (42, 44, 46, 48, 50) if full else (36, 38, 40), []
    for n in sizes:
        seconds = []
        for k in range(INSTANCES):
            instance = csbp.random_instance(n, alpha=1.5, seed=[seed, n, k])
            start = time.perf_counter()
            csbp.count(instance)
            seconds.append(time.perf_counter() - start)
        logs.append(np.log2(seconds).mean())
        note = f"geometric mean of {INSTANCES}, from {min(seconds):.2g} to {max(seconds):.2g}"
        yield Row(f"gaussian, n {n}, alpha 1.5, kappa 1", 2 ** logs[-1], note=note)
    slope, intercept = np.polyfit(sizes, logs, 1)
    yield Row("n 64, extrapolated", 2 ** (intercept + 64 * slope), note=f"2^({slope:.3f} n)")
