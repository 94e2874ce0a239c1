"""A differential fuzzer: every engine, build and solver must agree. It varies options too."""

import argparse
import os
import secrets
import time
from collections import Counter
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from itertools import count, takewhile
from statistics import NormalDist
from unittest import mock

import numpy as np

import csbp
from csbp.exact.questions.counting import counted
from csbp.kernels import BUILDS
from csbp.registry import ENGINES
from oracle import awkward_instance, brute_force, structured_instance

GENERAL_SOLVERS = ["cpsat", "pysat", *(["ganak"] if find_spec("pyganak") else [])]
# Constants that must not change an answer, with values that send small jobs down every path.
KNOBS = {
    "engines.dp.engine.SMALL_BOX": [0, 0.01],
    "planning.planner.QUICK_JOB": [0, 1.5e-3],
    "engines.branch.engine.SUBTREE_NODES": [10, 100, 1000, 10_000],
    "engines.lattice.engine.MAX_PASS_CHANCE": [0.55, 2.0],
    "engines.lattice.engine.BASIS_SECONDS": [2e-5, 2e-3],
    "engines.meet.engine.SLAB_BITS": range(1, 15),
}


def draw(rng):
    """An instance, and its solutions if it is small enough for the oracle."""
    seed = int(rng.integers(2**62))
    if rng.random() < 0.15:
        return (instance := structured_instance(seed)), brute_force(instance)
    if rng.random() < 0.05:
        return large_instance(rng, seed), None
    if rng.random() < 0.5:
        instance = awkward_instance(seed, max_n=12, max_m=int(rng.choice([2, 5, 20])))
        return instance, brute_force(instance)
    if rng.random() < 0.5:
        kinds = ("gaussian", "signs", "small", "positive", "decimal", "scaled")
        return awkward_instance(seed, max_n=23, max_m=40, kinds=kinds), None
    if rng.random() < 0.2:  # a last row that keeps x within a few flips of a planted one
        n = int(rng.integers(13, 25))
        rows, x = csbp.planted_instance(n, alpha=rng.uniform(0.1, 1.5), seed=seed)
        least = n - 2 * int(rng.integers(5))
        return csbp.Instance([*rows.matrix, x], [*rows.lower, least], [*rows.upper, n]), None
    one_sided = rng.random() < 0.3
    instance = csbp.random_instance(
        int(rng.integers(13, 25)),
        m=int(2 ** rng.uniform(0, 7)),
        kappa=rng.uniform(-2, 1) if one_sided else 10 ** rng.uniform(-2, 0.4),
        disorder=str(rng.choice(["gaussian", "rademacher"])),
        model="one-sided" if one_sided else "symmetric",
        seed=seed,
    )
    return instance, None


def large_instance(rng, seed):
    """Up to 30 signs and 4,000 rows, with bands so wide that some hundreds of x get through."""
    n, m = int(rng.integers(16, 31)), int(2 ** rng.uniform(4, 12))
    one_sided = rng.random() < 0.3
    failing = 1 - 2 ** ((rng.uniform(2, 12) - n) / m)  # the share of x that each row rules out
    return csbp.random_instance(
        n,
        m=m,
        kappa=NormalDist().inv_cdf(failing if one_sided else 1 - failing / 2),
        disorder=str(rng.choice(["gaussian", "rademacher"])),
        model="one-sided" if one_sided else "symmetric",
        seed=seed,
    )


def check(seed):
    """The solvers whose answers were compared. The others refused, or ran out of time."""
    rng = np.random.default_rng(seed)
    instance, truth = draw(rng)
    expected = csbp.count(instance) if truth is None else len(truth)
    if truth is None and expected < 10**5:
        truth = csbp.solutions(instance)
        assert len(truth) == expected and instance.contains(truth).all(), seed
    tuning = f"hinge={rng.uniform(-1, 2)},step={rng.uniform(0.1, 5)},decay={rng.random()}"
    solvers, compared = ["auto", *ENGINES, f"branch:{tuning}"], []
    if instance.n <= 10 and rng.random() < 0.2:
        solvers += GENERAL_SOLVERS
    time_limit = 2 if instance.n > 24 or instance.m > 200 else 0.3
    for solver in solvers:
        with ExitStack() as stack, suppress(csbp.BeyondReach, csbp.Incomplete):
            stack.enter_context(mock.patch.dict(os.environ, CSBP_BUILD=str(rng.choice(BUILDS))))
            for name, values in KNOBS.items():
                stack.enter_context(mock.patch(f"csbp.exact.{name}", rng.choice(values).item()))
            threads = int(rng.integers(1, 4))
            options = {"solver": solver, "threads": threads, "time_limit": time_limit}
            result = counted(instance, **options)
            assert result.count == expected, (seed, solver)
            if truth is not None:
                assert np.array_equal(csbp.solutions(instance, **options), truth), (seed, solver)
            compared.append(result.solver.partition(":")[0])  # which may be the presolve
    return compared


def run(seeds):
    """How many comparisons each solver finished. Every engine must finish some."""
    finished = Counter(solver for seed in seeds for solver in check(seed))
    idle = [engine for engine in ENGINES if not finished[engine]]
    assert not idle, f"no comparison finished for {', '.join(idle)}"
    return finished


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9))
    args = parser.parse_args()
    end = time.monotonic() + args.seconds
    finished = run(takewhile(lambda _: time.monotonic() < end, count(args.seed)))
    print(f"from seed {args.seed}, all of these comparisons agree: {dict(finished)}")
