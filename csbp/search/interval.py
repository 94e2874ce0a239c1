"""A 95% interval for the mean of independent runs, or the reason that they cannot give one.

Runs are unbiased but skewed: most fall short, and rare large ones make up for it. Their scatter
can be trusted only if many of them share the total.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LEAST_EFFECTIVE_RUNS = 20
LEAST_EFFECTIVE_SHARE = 0.2
AMPLE_RUNS = LEAST_EFFECTIVE_RUNS / LEAST_EFFECTIVE_SHARE  # with fewer, less scatter is allowed


class Interval(NamedTuple):
    """Natural logs. Either the ends are set, or the reason is."""

    log_mean: float
    low: float | None = None
    high: float | None = None
    reason: str | None = None


def effective_runs(log_runs: NDArray[np.float64]) -> float:
    """(sum z)^2 / sum z^2: the number of runs if all agree, and 1 if one outweighs the rest."""
    top = log_runs.max(initial=-math.inf)
    if top == -math.inf:
        return 0.0
    z = np.exp(log_runs - top)
    return float(z.sum() ** 2 / (z @ z))


def interval(log_runs: NDArray[np.float64], particles: int) -> Interval:
    """Pool runs of `particles` particles each."""
    runs, effective = len(log_runs), effective_runs(log_runs)
    if not runs:
        return Interval(math.nan, reason="no run ended within the time limit")
    if not effective:
        return Interval(math.nan, reason="no run reached a solution, though some may exist")
    z = np.exp(log_runs - log_runs.max())
    log_mean = float(log_runs.max() + math.log(z.mean()))
    needed = max(LEAST_EFFECTIVE_RUNS, LEAST_EFFECTIVE_SHARE * runs)
    if effective < needed:
        cause = "too few runs" if runs < needed else "the runs scatter too widely"
        counts = f"{effective:.1f} of {runs} carry the estimate, and {needed:.0f} are needed"
        return Interval(log_mean, reason=f"{cause}: {counts}")
    z /= z.mean()
    student = 1.96 + 2.5 / (effective - 1)  # the 97.5% point of Student's t, to 0.1%
    # Runs that all agree can still miss what happens to under 3 particles in all of theirs.
    width = student * z.std(ddof=1) / math.sqrt(runs) + 3 / (runs * particles)
    # For the skew, each end allows for one more run as extreme as any so far.
    below, above = width + (1 - z.min()) / runs, width + (z.max() - 1) / runs
    return Interval(log_mean, log_mean - float(below), log_mean + float(above))
