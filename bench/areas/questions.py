"""The other exact questions, each against one count of a like instance, on all cores."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import csbp
from bench.timing import Row, timed, timed_command


def run(full: bool, seed: int) -> Iterator[Row]:
    for n in (24, 40) if full else (24, 34):
        rows = csbp.random_instance(n, alpha=3, seed=seed)
        threshold, dense = rows.first_rows(round(1.816 * n)), rows.first_rows(n)
        field = np.random.default_rng(seed).standard_normal(n)
        questions: dict[str, tuple[csbp.Instance, Callable[[], object]]] = {
            "solutions": (dense, partial(csbp.solutions, dense)),
            "sample 10,000": (dense, partial(csbp.sample, dense, 10_000, seed=seed)),
            "marginals": (dense, partial(csbp.marginals, dense, field)),
            "count_by_rows": (dense, partial(csbp.count_by_rows, rows, n)),
            "count_by_margin": (dense, partial(csbp.count_by_margin, dense.matrix, [0.8, 0.9, 1])),
            "capacity": (threshold, partial(csbp.capacity, rows)),
            "min_margin": (threshold, partial(csbp.min_margin, threshold.matrix)),
        }
        counts = {like: timed(partial(csbp.count, like))[0] for like in (dense, threshold)}
        for name, (like, question) in questions.items():
            yield Row(f"{name}, n {n}", timed(question)[0], f"count at m {like.m}", counts[like])

    table = csbp.random_instance(445, m=8, kappa=0.5, seed=seed)
    yield Row("sample 10,000, n 445, m 8", timed(partial(csbp.sample, table, 10_000))[0])
    k = np.arange(1, 81)
    yield Row("OEIS A063074, n 80", timed(partial(csbp.count, csbp.Instance([k, k**0], 0, 0)))[0])
    for m in (5, 6, 7) if full else (5,):
        A = np.random.default_rng(seed).integers(0, 51, (m, 10 * m - 10))
        market = csbp.Instance.zero_one(A, A.sum(axis=1) // 2, A.sum(axis=1) // 2)
        yield Row(f"market split, n {market.n}", timed(partial(csbp.count, market))[0])
    for command in ("list", "sample", "marginals", "capacity", "margin"):
        seconds, _ = timed_command(command, "--n", 34, "--alpha", 1.2, "--seed", seed)
        yield Row(f"csbp {command} --n 34 --alpha 1.2", seconds)
