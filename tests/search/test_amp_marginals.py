import numpy as np
import pytest
from scipy.stats import truncnorm

import csbp
from csbp.search.amp import marginals
from oracle import awkward_instance, cube


def reference(instance, field):
    """The same fixed point in double precision, with SciPy's truncated normal."""
    G, means, force = instance.matrix, np.tanh(field), np.zeros(instance.m)
    for _ in range(60):
        variance = G**2 @ (1 - means**2)
        centre, sigma = G @ means - variance * force, np.sqrt(variance)
        ends = (instance.lower - centre) / sigma, (instance.upper - centre) / sigma
        mean, spread = truncnorm.stats(*ends)
        force = mean / sigma
        fields = field + force @ G + means * (((1 - spread) / variance) @ G**2)
        means += 0.7 * (np.tanh(fields) - means)
    return means


@pytest.mark.parametrize("model", ["symmetric", "one-sided"])
def test_the_kernel_matches_the_formulas(build, model):
    instance = csbp.random_instance(37, m=9, kappa=0.4, model=model, seed=1)
    field = np.random.default_rng(1).normal(0, 0.7, 37)
    assert marginals(instance, field) == pytest.approx(reference(instance, field), abs=3e-3)


@pytest.mark.parametrize(
    "options", [{}, {"disorder": "rademacher"}, {"model": "one-sided", "kappa": -0.3}]
)
def test_means_are_near_the_exact_ones(options):
    instance = csbp.random_instance(16, m=4, seed=1, **{"kappa": 0.6, **options})
    field = np.r_[np.inf, -np.inf, np.random.default_rng(1).normal(0, 0.5, 14)]
    points = cube(16)[2**15 : 2**15 + 2**14]  # those that begin +1, -1
    weights = instance.contains(points) * np.exp(points[:, 2:] @ field[2:])
    exact = weights @ points / weights.sum()
    means = marginals(instance, field)
    assert means[:2].tolist() == [1, -1]
    assert np.abs(means - exact).mean() < 0.25 * np.abs(np.tanh(field) - exact).mean()


def test_means_stay_finite_when_the_pins_leave_no_solution():
    for seed in range(60):
        instance = awkward_instance(seed)
        field = np.random.default_rng(seed).choice([-np.inf, np.inf, 0, 30], instance.n)
        means = marginals(instance, field)
        assert (np.abs(means) <= 1).all()
        assert (means == np.sign(field))[np.isinf(field)].all()


def test_a_field_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="3 entries"):
        marginals(csbp.Instance([[1, 2, 3]], -2, 2), [0, 0])
