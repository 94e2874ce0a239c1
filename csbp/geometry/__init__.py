"""The geometry of solution sets, and what it means for algorithms that try to sample them.

Numbers such as (2.4) refer to "Hardness of sampling solutions from the Symmetric Binary
Perceptron". Sets are arrays with one sign vector a row, as `csbp.solutions` returns them.
"""

from csbp.geometry.algorithms import Algorithm, Batched, outputs
from csbp.geometry.assessment import (
    Assessment,
    Scores,
    Stability,
    Typicality,
    assess,
    score,
    stability,
    typicality,
)
from csbp.geometry.chaos import ChaosPoint, disorder_chaos, escaped_mass, w2_lower_bound
from csbp.geometry.circuits import Circuit, pairing_circuit
from csbp.geometry.distances import distance_histogram, nearest_distances
from csbp.geometry.dynamics import Annealing, Glauber, glauber_walk
from csbp.geometry.finders import MultiscaleMajority, OnlinePotential, Solver
from csbp.geometry.planted import likelihood_ratio, likelihood_ratios, planted_bound
from csbp.geometry.samplers import ExactSampler, Localisation, Sequential
from csbp.geometry.sensitivity import (
    LmnBound,
    Sensitivity,
    fourier_weights,
    lmn_bound,
    noise_sensitivity,
    spectral_sensitivity,
)
from csbp.geometry.structure import Clusters, clusters, free_flips, overlap_gaps
from csbp.geometry.transport import Transport, optimal_transport, wasserstein

__all__ = [
    "Algorithm",
    "Annealing",
    "Assessment",
    "Batched",
    "ChaosPoint",
    "Circuit",
    "Clusters",
    "ExactSampler",
    "Glauber",
    "LmnBound",
    "Localisation",
    "MultiscaleMajority",
    "OnlinePotential",
    "Scores",
    "Sensitivity",
    "Sequential",
    "Solver",
    "Stability",
    "Transport",
    "Typicality",
    "assess",
    "clusters",
    "disorder_chaos",
    "distance_histogram",
    "escaped_mass",
    "fourier_weights",
    "free_flips",
    "glauber_walk",
    "likelihood_ratio",
    "likelihood_ratios",
    "lmn_bound",
    "nearest_distances",
    "noise_sensitivity",
    "optimal_transport",
    "outputs",
    "overlap_gaps",
    "pairing_circuit",
    "planted_bound",
    "score",
    "spectral_sensitivity",
    "stability",
    "typicality",
    "w2_lower_bound",
    "wasserstein",
]
