"""Refits the branch engine's presets, and prints each for engines/branch/tuning.py.

The objective is the log of the probed time, which counts nodes and so does not depend on the
machine's load. It is descended by simultaneous perturbation (Spall, IEEE Trans. Autom. Control 37,
1992), on fresh instances of the preset's families.
"""

import argparse
import math

import numpy as np

from bench.cases import case
from csbp.exact.engines.branch import tuning
from csbp.exact.engines.branch.engine import Branch
from csbp.exact.engines.branch.tuning import LEAST, MOST, Tuning
from csbp.model.presolve import presolve
from csbp.runtime.control import Control

FAMILIES = {
    "USUAL": [
        ("gaussian", 48, 1.5, 1),
        ("gaussian", 56, 1.5, 1),
        ("gaussian", 60, 1.5, 1),
        ("gaussian", 64, 1.5, 1),
        ("planted", 56, 1.8, 1),
    ],
    "FEW": [("gaussian", 58, 0.6, 0.5), ("gaussian", 56, 0.37, 0.25), ("one-sided", 68, 0.8, 0)],
    "RICH": [
        ("gaussian", 36, 1, 1),
        ("gaussian", 46, 1.1, 1),
        ("gaussian", 44, 0.35, 0.5),
        ("one-sided", 42, 0.5, 0),
    ],
    "SIGNS": [("rademacher", 57, 1.5, 1), ("rademacher", 60, 1.5, 1), ("rademacher", 45, 3, 1)],
    "CROWDED": [
        ("gaussian", 64, 2.5, 1),
        ("gaussian", 64, 4, 1),
        ("gaussian", 64, 1.5, 0.5),
        ("one-sided", 72, 1.2, 0),
    ],
    "WIDE": [("gaussian", 40, 14, 2), ("gaussian", 46, 4.5, 1.5)],
    "CAUTIOUS": [("correlated", 48, 2.2, 1), ("correlated", 40, 1.5, 1), ("positive", 40, 1.5, 1)],
    "NARROW": [("gaussian", 54, 0.24, 0.1), ("gaussian", 54, 0.18, 0.05)],
}
NUDGES = Tuning(
    hinge=0.15, early_hinge=0.25, knee=0.4, softness=0.08, step=0.3, early_step=0.15, decay=0.05,
    early_decay=0.05, reach=0.04, kick=0.06, early_kick=0.06, push=0.06, heavy=0.2, relax=0.3,
    caution=0.08, ramp=0.6, rise=0.9, gain=0.3, floor=0.03, power=0.15, firmness=0.1, edge=0.15,
    lead=0, ridge=0,
)  # fmt: skip
POPULATION, RATE = 500, 0.3


def log_seconds(family: tuple, seed: int, trials: list[Tuning], population: int) -> list[float]:
    solver = Branch(presolve(case(*family, seed)[1]))
    control = Control(1)
    return [math.log(solver.under(t).probe(population, seed, control) + 1e-9) for t in trials]


def fitted(start: Tuning, families: list[tuple], steps: int, seed: int) -> Tuning:
    rng, point, path = np.random.default_rng(seed), np.array(start, dtype=float), []
    for step in range(steps):
        nudge = rng.choice([-0.7, 0.7], len(point)) * NUDGES
        trials = [Tuning(*np.clip(point + side * nudge, LEAST, MOST)) for side in (1, -1)]
        family = families[step % len(families)]
        up, down = log_seconds(family, int(rng.integers(10**9)), trials, POPULATION)
        move = RATE * (1 - 0.7 * step / steps) * np.clip(down - up, -0.7, 0.7) / 2 * nudge
        path.append(point := np.clip(point + move, LEAST, MOST))
    return Tuning(*np.mean(path[steps // 2 :], axis=0).round(2).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.refit_branch", description=__doc__)
    parser.add_argument("presets", nargs="*", default=[*FAMILIES], help=", ".join(FAMILIES))
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for name in args.presets:
        today = getattr(tuning, name)
        refitted = fitted(today, FAMILIES[name], args.steps, args.seed)
        print(f"{name} = {refitted}")
        for family in FAMILIES[name]:
            logs = np.mean([log_seconds(family, s, [today, refitted], 4000) for s in range(6)], 0)
            print(f"#   {family}: {math.exp(logs[0] - logs[1]):.2f}x today's speed", flush=True)


if __name__ == "__main__":
    main()
