import math
from fractions import Fraction

import pytest
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.stats import norm

from csbp import spherical


@pytest.mark.parametrize(
    ("bias", "kappa", "alpha"),
    [
        (0, -0.5, 4.770099),
        (0, 0, 2),
        (0, 0.5, 0.961205),
        (0, 1, 0.519572),
        (0.5, 0, 2.405871),
        (0.5, 0.5, 1.058172),
        (0.5, 1, 0.543418),
        (0.8, 0, 3.912902),
        (0.8, 0.5, 1.326611),
        (0.8, 1, 0.602449),
    ],
)
def test_reference_capacities(bias, kappa, alpha):
    assert round(spherical.capacity(kappa, bias=bias), 6) == alpha


@pytest.mark.parametrize(
    ("bias", "kappa", "alpha"), [(0, 0, 2), (0.5, 0.490388, 1.073336), (0.8, 1.077132, 0.543737)]
)
def test_critical_margins(bias, kappa, alpha):
    critical = spherical.critical_margin(bias)
    assert (round(critical, 6), round(spherical.capacity(critical, bias), 6)) == (kappa, alpha)
    assert spherical.kappa_adj(critical, bias) == pytest.approx(0, abs=1e-12)
    assert spherical.capacity_is_exact(critical, bias)
    assert not spherical.capacity_is_exact(critical - 1e-6, bias)


@pytest.mark.parametrize(("kappa", "bias"), [(-1, 0.3), (0.2, 0.6), (2, 0.95)])
def test_equation_70_by_quadrature(kappa, bias):
    def objective(v):
        total = 0
        for label in (1, -1):
            t = (kappa - label * v * bias) / math.sqrt(1 - bias**2)
            integral = quad(lambda z, t: z * z * norm.pdf(z - t), 0, max(t, 0) + 12, args=(t,))[0]
            total += (1 + label * bias) / 2 * integral
        return total

    best = minimize_scalar(objective, bracket=(0, 1))
    assert spherical.f_gar(kappa, bias) == pytest.approx(best.fun, rel=1e-7)
    assert spherical.v_opt(kappa, bias) == pytest.approx(best.x, rel=1e-4)


@pytest.mark.parametrize("bias", [0, 1e-300, 1e-9, 0.5, 1 - 1e-12])
def test_capacity_falls_with_kappa_out_to_extremes(bias):
    kappas = [-1e6, -35, -5, 0, 1e-9, 5, 40, 1e6]
    alphas = [spherical.capacity(kappa, bias) for kappa in kappas]
    assert alphas == sorted(alphas, reverse=True)
    assert alphas[0] == math.inf and alphas[-1] > 0
    assert spherical.critical_margin(bias) >= 0


@pytest.mark.parametrize(
    ("n", "m"), [(1, 0), (1, 2), (5, 5), (5, 6), (7, 14), (3, 200), (400, 830)]
)
def test_cover_against_integers(n, m):
    exact = Fraction(sum(math.comb(m - 1, k) for k in range(n)), 2 ** (m - 1)) if m else 1
    assert spherical.cover_probability(n, m) == pytest.approx(float(exact), rel=1e-12, abs=0)


@pytest.mark.parametrize("bias", [-0.1, 1, 2, math.nan])
def test_bad_bias_is_named(bias):
    for call in (
        lambda: spherical.capacity(0, bias),
        lambda: spherical.critical_margin(bias),
        lambda: spherical.random_patterns(3, m=3, bias=bias),
        lambda: spherical.measured_capacity(3, 0, bias),
    ):
        with pytest.raises(ValueError, match="bias"):
            call()
