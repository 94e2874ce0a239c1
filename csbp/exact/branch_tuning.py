"""Choosing the constants of the branch engine's guesses."""

from collections.abc import Callable

from csbp.exact.branch_tables import Tuning
from csbp.model.bands import Bands


def default_tuning(bands: Bands) -> Tuning:
    return Tuning()


def improved(tuning: Tuning, nodes: Callable[[Tuning, int, int], float], budget: float) -> Tuning:
    return tuning
