"""Closed forms for the binary perceptron: thresholds, moments, overlaps and limit laws.

Numeric arguments broadcast like NumPy's. The moments need no SciPy, so they are quick to load.
"""

from csbp.theory.limit_law import LimitLaw, limit_law
from csbp.theory.moments import (
    expected_pairs,
    first_moment,
    log_expected_pairs,
    log_first_moment,
    log_moment_ratio,
    log_second_moment,
    second_moment,
)
from csbp.theory.pairs import pair_probability, pair_probability_derivative
from csbp.theory.rows import log_row_probability, row_probability
from csbp.theory.thresholds import alpha_sat, finite_threshold, krauth_mezard, overlap_gap_bound

__all__ = [
    "LimitLaw",
    "alpha_sat",
    "expected_pairs",
    "finite_threshold",
    "first_moment",
    "krauth_mezard",
    "limit_law",
    "log_expected_pairs",
    "log_first_moment",
    "log_moment_ratio",
    "log_row_probability",
    "log_second_moment",
    "overlap_gap_bound",
    "pair_probability",
    "pair_probability_derivative",
    "row_probability",
    "second_moment",
]
