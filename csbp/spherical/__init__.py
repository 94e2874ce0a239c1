"""Gardner's spherical perceptron: unit vectors x with H x >= kappa, in theory and by instance."""

from csbp.spherical.feasible import Feasibility, feasibility
from csbp.spherical.margin import Margin, max_margin
from csbp.spherical.measuring import MeasuredCapacity, Prefix, longest_prefix, measured_capacity
from csbp.spherical.memory import Memory, NotStorable, Recall, train_memory
from csbp.spherical.patterns import random_patterns
from csbp.spherical.theory import (
    capacity,
    capacity_is_exact,
    cover_probability,
    critical_margin,
    f_gar,
    kappa_adj,
    predicted_xi,
    v_opt,
)

__all__ = [
    "Feasibility",
    "Margin",
    "MeasuredCapacity",
    "Memory",
    "NotStorable",
    "Prefix",
    "Recall",
    "capacity",
    "capacity_is_exact",
    "cover_probability",
    "critical_margin",
    "f_gar",
    "feasibility",
    "kappa_adj",
    "longest_prefix",
    "max_margin",
    "measured_capacity",
    "predicted_xi",
    "random_patterns",
    "train_memory",
    "v_opt",
]
