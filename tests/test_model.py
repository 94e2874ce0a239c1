import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import chisquare, kstest, truncnorm

import csbp
from oracle import cube

NAN, INF = math.nan, math.inf


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: csbp.Instance([[1, NAN]], 0, 1), r"matrix has NaN at index \[0, 1\]"),
        (lambda: csbp.Instance([[2**70, NAN]], 0, 1), "matrix has NaN"),
        (lambda: csbp.Instance(np.ma.masked_equal([[1, 2]], 2), 0, 1), "matrix has NaN"),
        (lambda: csbp.Instance([[1, 2]], NAN, 1), "lower has NaN"),
        (lambda: csbp.Instance([[1, -INF]], 0, 1), "infinite entry"),
        (lambda: csbp.Instance([[1, 2], [3]], 0, 1), "ragged"),
        (lambda: csbp.Instance([[1, 2j]], 0, 1), "complex"),
        (lambda: csbp.Instance(np.ones((1, 2), complex), 0, 1), "complex"),
        (lambda: csbp.Instance([["1", "2"]], 0, 1), "must hold numbers"),
        (lambda: csbp.Instance([1, 2], 0, 1), "rows and columns"),
        (lambda: csbp.Instance([[1, 2]], 0, [1, 2]), "upper has the wrong length"),
        (lambda: csbp.Instance.symmetric([[1]], -1), "kappa must not be negative"),
        (lambda: csbp.Instance([[1]], 0, 1).contains([0]), "only -1 and"),
        (lambda: csbp.random_instance(5, alpha=-1), "alpha must not be negative"),
        (lambda: csbp.random_instance(5), "one of alpha and m"),
        (lambda: csbp.random_instance(2.5, m=1), "n must be a whole number"),
        (lambda: csbp.random_instance(10**6, alpha=1), "past the limit"),
        (lambda: csbp.random_instance(5, m=1, disorder="cauchy"), "unknown disorder"),
        (lambda: csbp.random_instance(5, m=1, seed=-1), "seed"),
        (lambda: csbp.planted_instance(5, m=1, kappa=0, disorder="rademacher"), "planted"),
        (lambda: csbp.perturb(csbp.random_instance(5, m=1), 1.5), "t must lie"),
        (lambda: csbp.count(np.eye(2)), "expected a csbp.Instance"),
        (lambda: csbp.count(csbp.random_instance(5, m=0), solver="magic"), "unknown solver"),
        (lambda: csbp.count(csbp.random_instance(5, m=1), solver="amp"), "only searches"),
        (lambda: csbp.count(csbp.random_instance(5, m=1), solver="gray:x=1"), "gray option"),
        (lambda: csbp.count(csbp.random_instance(5, m=1), threads=0), "threads"),
        (lambda: csbp.count(csbp.random_instance(5, m=1), threads=10**5), "threads"),
        (lambda: csbp.count(csbp.random_instance(5, m=1), time_limit=-1), "time_limit"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_numbers_keep_their_meaning():
    for row in (
        np.array([0.1, 0.2, -0.3], dtype=np.float32),
        [Decimal("0.1"), Decimal("0.2"), Decimal("-0.3")],
        [Fraction(1, 3), Fraction(1, 7), Fraction(-10, 21)],
        [2**63, -1, 1 - 2**63],
        [10**400, 0.5, -Fraction(2 * 10**400 + 1, 2)],
    ):
        instance = csbp.Instance(row[None] if isinstance(row, np.ndarray) else [row], 0, 0)
        assert csbp.solutions(instance).tolist() == [[-1, -1, -1], [1, 1, 1]]


def test_products_are_rounded_once():
    assert csbp.Instance.symmetric(np.ones((1, 25)), 0.6).upper[0] == 3
    for n in range(1, 200):
        assert csbp.Instance.one_sided(np.ones((1, n)), 3 / math.sqrt(n)).lower[0] == 3
    assert csbp.random_instance(100, alpha=0.29).m == 29


def test_instances_are_immutable_values():
    G = np.ones((2, 3))
    instance = csbp.Instance(G, -1, [1, INF])
    G[0, 0] = 5
    copy = pickle.loads(pickle.dumps(instance))
    assert copy == instance == csbp.Instance([[1, 1, 1]] * 2, [-1, -1], [1, INF])
    assert instance != csbp.Instance(G, -1, [1, INF])
    for array in (copy.matrix, copy.lower, copy.upper):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError):
        instance.lower = 0


def test_zero_one_bounds_apply_to_y():
    tenths = np.array([[1, 2, 3, 7], [-4, 4, 1, 0]])
    instance = csbp.Instance.zero_one(tenths / 10, [0.3, -INF], [1.0, 0.1])
    sums = (cube(4) + 1) // 2 @ tenths.T
    expected = (sums[:, 0] >= 3) & (sums[:, 0] <= 10) & (sums[:, 1] <= 1)
    assert np.array_equal(instance.contains(cube(4)), expected)


@pytest.mark.parametrize(
    ("model", "kappa"), [("symmetric", 0.7), ("one-sided", 0.5), ("one-sided", 9)]
)
def test_planted_gaussian_rows_are_conditioned_and_otherwise_free(model, kappa):
    instance, x = csbp.planted_instance(9, m=4000, kappa=kappa, model=model, seed=1)
    law = truncnorm(-kappa, kappa) if model == "symmetric" else truncnorm(kappa, INF)
    assert instance.contains(x) and kstest(instance.matrix @ x / 3, law.cdf).pvalue > 0.001
    across = (instance.matrix * x) @ np.array([1, -1, 0, 0, 0, 0, 0, 0, 0]) / 2**0.5
    assert kstest(across, "norm").pvalue > 0.001


def test_planted_sign_rows_are_uniform_among_those_that_pass():
    instance, x = csbp.planted_instance(6, m=20_000, disorder="rademacher", seed=1)
    rows, counts = np.unique(instance.matrix, axis=0, return_counts=True)
    assert np.array_equal(rows, cube(6)[np.abs(cube(6) @ x) <= 6**0.5])
    assert chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("disorder", ["gaussian", "rademacher"])
def test_perturbation_keeps_the_law_with_correlation_t(disorder):
    instance = csbp.random_instance(300, m=300, disorder=disorder, seed=1)
    assert csbp.perturb(instance, 1) == instance
    for t in (0, 0.6):
        moved = csbp.perturb(instance, t, seed=2)
        assert (moved.matrix * instance.matrix).mean() == pytest.approx(t, abs=0.015)
        assert moved.matrix.var() == pytest.approx(1, abs=0.015)
        assert (np.abs(moved.matrix) == 1).all() == (disorder == "rademacher")
        assert np.array_equal(moved.upper, instance.upper)
