"""csbp.count on one thread, against the quickest of CP-SAT, PySAT, NumPy and a plain Gray code.

The sizes are those at which the best peer takes seconds, which is where our lead is least.
"""

from collections.abc import Iterator

import csbp
from bench.cases import case
from bench.peers import best_peer
from bench.timing import Row, timed

QUICK = [("gaussian", 31, 1.5, 1), ("gaussian", 32, 0.5, 1)]
FULL = [
    ("gaussian", 32, 0.1, 1),
    ("gaussian", 32, 0.25, 1),
    ("gaussian", 33, 0.6, 0.5),
    ("gaussian", 34, 0.25, 0.1),
    ("gaussian", 31, 1, 2),
    ("gaussian", 28, 14, 2),
    ("gaussian", 33, 3.6, 1),
    ("rademacher", 31, 1.5, 1),
    ("rademacher", 32, 1.5, 1),
    ("rademacher", 32, 0.5, 1),
    ("one-sided", 34, 0.8, 0),
    ("one-sided rademacher", 31, 0.3, 0),
    ("planted", 32, 2, 1),
    ("mixed", 31, 1.5, 1),
    ("positive", 31, 1.5, 1),
]


def run(full: bool, seed: int) -> Iterator[Row]:
    for parameters in QUICK + FULL * full:
        name, instance = case(*parameters, seed)
        seconds, count = timed(lambda: csbp.count(instance, threads=1))  # noqa: B023
        yield Row(name, seconds, *best_peer(instance, count, patience=5 if full else 1))
