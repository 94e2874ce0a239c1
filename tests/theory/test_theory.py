import itertools
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special

from csbp import theory
from csbp.model.instance import margin_bound
from oracle import cube


def test_thresholds():
    expected = [0.273966669, 0.722091245, 1.815875496, 14.88465225]
    assert theory.alpha_sat([0.1, 0.5, 1, 2]) == approx(expected, rel=2e-9)
    assert theory.alpha_sat([0, 50]).tolist() == [0, math.inf]
    expected = [0.8330785997, 0.4556645646, 0.2707000923]
    assert theory.krauth_mezard([0, 0.5, 1]) == approx(expected, abs=1e-10)
    assert theory.overlap_gap_bound(1) == approx(1.7001, abs=1e-4)
    assert theory.overlap_gap_bound(1, size=3) == approx(1.6664, abs=1e-4)


def test_thresholds_are_ordered_across_their_ranges():
    kappa = np.array([1e-12, 1e-3, 0.3, 1.01, 3, 8, 30])
    pairs, triples = theory.overlap_gap_bound(kappa), theory.overlap_gap_bound(kappa, 3)
    assert ((triples > 0) & (triples < pairs) & (pairs < theory.alpha_sat(kappa))).all()
    kappa = np.linspace(-4, 4, 11)
    capacity = theory.krauth_mezard(kappa)
    assert (np.diff(capacity) < 0).all()
    assert (capacity < theory.finite_threshold(10, kappa, model="one-sided")).all()


def test_finite_threshold_is_where_the_mean_crosses_one():
    for n in (24, 25):
        m = math.floor(n * theory.finite_threshold(n, 1, "rademacher"))
        above, below = theory.first_moment(n, [m, m + 1], 1, "rademacher")
        assert above >= 1 > below


def test_pair_probability():
    q = theory.pair_probability([1, 1, 1e-6], [0.5, -0.99, 0.5])
    assert q == approx([0.497971777839, 0.65538605397, 7.35105193895e-13], rel=1e-11, abs=0)
    p = theory.row_probability(0.7)
    assert theory.pair_probability(0.7, [-1, 0, 1]) == approx([p, p * p, p], rel=1e-14)
    assert theory.pair_probability(0, [0.3, 1]).tolist() == [0, 0]


@pytest.mark.parametrize("kappa", [0.01, 0.3, 1, 4, 9])
def test_pair_probability_against_owens_t(kappa):
    r = 1 - np.geomspace(1e-15, 1, 40)
    a = np.sqrt((1 - r) / (1 + r))
    owen = 1 - 4 * (special.owens_t(kappa, a) + special.owens_t(kappa, 1 / a))
    assert theory.pair_probability(kappa, r) == approx(owen, abs=5e-15)


@pytest.mark.parametrize("kappa", [1e-7, 0.5, 2])
def test_derivative(kappa):
    r, h = np.array([-0.9, -0.2, 0.4, 0.95]), 1e-5
    rise = theory.pair_probability(kappa, r + h) - theory.pair_probability(kappa, r - h)
    assert theory.pair_probability_derivative(kappa, r) == approx(rise / (2 * h), rel=1e-6, abs=0)
    assert theory.pair_probability_derivative(kappa, [0, 1]).tolist() == [0, math.inf]


@pytest.mark.parametrize(
    ("n", "disorder", "mean", "ratio"),
    [
        (24, "gaussian", 1762.289019, 1.439564221),
        (25, "gaussian", 2406.192391, 1.438564184),
        (40, "gaussian", 257115.6777, 1.430705264),
        (24, "rademacher", 2485.724330, 1.228831541),
        (25, "rademacher", 49515.669897, 1.055114599),
        (40, "rademacher", 4141891.040, 1.136668416),
    ],
)
def test_reference_moments(n, disorder, mean, ratio):
    assert theory.first_moment(n, n, 1, disorder) == approx(mean, rel=1e-9)
    assert theory.second_moment(n, n, 1, disorder) == approx(mean**2 * ratio, rel=2e-9)
    assert theory.log_moment_ratio(n, n, 1, disorder) == approx(math.log(ratio), abs=1e-9)


@pytest.mark.parametrize(("n", "m"), [(1, 2), (2, 3), (3, 3), (4, 3), (5, 2), (6, 2), (9, 1)])
@pytest.mark.parametrize("kappa", [0, 0.5, 3**-0.5, 1, 1.5, 9])
def test_rademacher_moments_against_every_matrix(n, m, kappa):
    points, bound = cube(n).astype(int), margin_bound(kappa, n)
    sums = points @ points.T
    matrices = np.array(list(itertools.product(range(2**n), repeat=m)))
    solved = (np.abs(sums) <= bound)[matrices].all(axis=1).astype(float)
    counts = solved.sum(axis=1)
    assert theory.first_moment(n, m, kappa, "rademacher") == approx(counts.mean(), rel=1e-13)
    assert theory.second_moment(n, m, kappa, "rademacher") == approx((counts**2).mean(), rel=1e-13)
    pairs = np.bincount((n - sums.ravel()) // 2, (solved.T @ solved).ravel() / len(matrices))
    assert theory.expected_pairs(n, m, kappa, "rademacher") == approx(pairs, rel=1e-13)
    one_sided = (sums >= bound)[matrices].all(axis=1).sum(axis=1).mean()
    assert theory.first_moment(n, m, kappa, "rademacher", "one-sided") == approx(one_sided)


def test_bound_is_rounded_as_instances_round_it():
    assert theory.row_probability(0.6, 25, "rademacher") == approx(
        2 * (math.comb(25, 12) + math.comb(25, 11)) / 2**25
    )


def test_one_sided_tail():
    kappa = np.array([-30, -3, 0, 2, 29.9, 30.1, 1e3])
    got = theory.log_row_probability(kappa, model="one-sided")
    assert got == approx(special.log_ndtr(-kappa), rel=1e-12, abs=0)


def test_large_n_against_integer_arithmetic():
    n, term, total = 100_000, math.comb(100_000, 50_000), 0
    for k in range(159):  # sums up to 316
        total += term * (2 if k else 1)
        term = term * (n // 2 - k) // (n // 2 + k + 1)
    assert theory.row_probability(1, n, "rademacher") == approx(Fraction(total, 2**n), rel=1e-14)


@pytest.mark.parametrize(
    ("n", "disorder"),  # next to a square, the edge of the band falls midway between two sums
    [(100_000, "gaussian"), (317**2 + 1, "rademacher"), (316**2 + 1, "rademacher")],
)
def test_second_moment_reaches_the_limit_law(n, disorder):
    law = theory.limit_law(1, 1, disorder, even=n % 2 == 0)
    exact = math.exp(theory.log_moment_ratio(n, n, 1, disorder))
    assert exact == approx(law.moment_ratio, rel=1e-4)


@pytest.mark.parametrize("even", [False, True])
def test_limit_density_has_its_moments(even):
    law, x = theory.limit_law(1.2, 1, "rademacher", even=even), np.geomspace(1e-3, 1e3, 2001)
    moments = [integrate.simpson(law.pdf(x) * x ** (k + 1), x=np.log(x)) for k in range(3)]
    assert moments == approx([1, 1, law.moment_ratio], rel=1e-6)
    assert law.cdf(1.3) == approx(integrate.quad(law.pdf, 0, 1.3)[0])


def test_tiny_kappa():
    log_p = math.log(1e-200 * math.sqrt(2 / math.pi))
    assert theory.log_first_moment(10, 3, 1e-200) == approx(10 * math.log(2) + 3 * log_p)
    assert theory.log_second_moment(10, 3, 1e-200) == approx(11 * math.log(2) + 3 * log_p)
    assert theory.first_moment(5, [0, 1], 0) == approx([32, 0])
    assert theory.second_moment(5, [0, 1], 0) == approx([1024, 0])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: theory.alpha_sat(-1), "kappa"),
        (lambda: theory.alpha_sat([1, math.nan]), "NaN"),
        (lambda: theory.pair_probability(1, 1.1), "r must"),
        (lambda: theory.first_moment(0, 1, 1), "n must"),
        (lambda: theory.first_moment(4, 1.5, 1), "m must"),
        (lambda: theory.second_moment(4, 1, 1, "cauchy"), "disorder"),
        (lambda: theory.limit_law(1.9, 1), "alpha_sat"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_first_moment_loads_no_scipy():
    code = (
        "import sys, csbp; csbp.theory.first_moment(9, 9, 1, 'rademacher');"
        "csbp.theory.first_moment(9, 9, 1); assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
