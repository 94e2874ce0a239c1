"""csbp.count by size, build and threads, and the cost of small calls."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from unittest import mock

import csbp
from bench.cases import case
from bench.peers import enumerator_seconds
from bench.timing import Row, timed, timed_command
from csbp.kernels import BUILDS

QUICK = [("gaussian", 40, 1.5, 1), ("rademacher", 44, 1.5, 1)]
FULL = [
    ("gaussian", 44, 1.5, 1),
    ("gaussian", 48, 1.5, 1),
    ("gaussian", 48, 0.6, 0.5),
    ("gaussian", 48, 0.25, 0.1),
    ("gaussian", 40, 0.5, 1),
    ("gaussian", 50, 0.04, 1),
    ("rademacher", 47, 1.5, 1),
    ("rademacher", 48, 1.5, 1),
    ("one-sided", 52, 0.8, 0),
]


def python(code: str) -> float:
    return timed(lambda: subprocess.run([sys.executable, "-c", code], check=True))[0]


def run(full: bool, seed: int) -> Iterator[Row]:
    for parameters in QUICK + FULL * full:
        name, instance = case(*parameters, seed)
        seconds, count = timed(partial(csbp.count, instance, threads=1))
        peer = min(enumerator_seconds(instance).items(), key=lambda item: item[1])
        yield Row(f"{name}, one thread", seconds, *peer, f"count {count}")

    for parameters in [("gaussian", 44 if full else 40, 1.5, 1), ("gaussian", 36, 0.5, 1)]:
        name, instance = case(*parameters, seed)
        one, _ = timed(partial(csbp.count, instance, threads=1))
        two, _ = timed(partial(csbp.count, instance, threads=2))
        yield Row(f"{name}, two threads", two, "one thread", one)
        for build in BUILDS[1:]:
            with mock.patch.dict(os.environ, CSBP_BUILD=build):
                other, _ = timed(partial(csbp.count, instance, threads=1))
            yield Row(f"{name}, {BUILDS[0]} build", one, f"{build} build", other)

    small, _ = timed(lambda: csbp.count(csbp.random_instance(24, alpha=1.5, seed=seed)))
    yield Row("draw and count at n 24, alpha 1.5", small)
    yield Row(
        "from csbp import count",
        python("from csbp import count"),
        "import numpy",
        python("import numpy"),
    )
    for n in (12, 40):
        seconds, _ = timed_command("count", "--n", n, "--alpha", 1.5, "--seed", seed)
        yield Row(f"csbp count --n {n} --alpha 1.5", seconds)
