import numpy as np
import pytest

import csbp
from csbp.model.presolve import presolve
from oracle import KNOWN_COUNTS, awkward_instance, brute_force, cube, rows_passed


def verdicts(bands, x):
    sums = x @ bands.matrix.T
    lower, upper, sure_lower, sure_upper = bands.bounds
    return (
        ((lower <= sums) & (sums <= upper)).all(axis=1),
        ((sure_lower <= sums) & (sums <= sure_upper)).all(axis=1),
    )


@pytest.mark.parametrize("name", KNOWN_COUNTS)
def test_the_oracle_gives_the_known_counts(name):
    *arguments, count = KNOWN_COUNTS[name]
    assert len(brute_force(csbp.Instance(*arguments))) == count


def test_bands_bracket_the_solutions_at_every_width():
    for seed in range(600):
        instance = awkward_instance(seed, max_n=8)
        assert (instance.satisfied_rows(cube(instance.n)) == rows_passed(instance)).all(), seed
        problem = presolve(instance)
        x = cube(problem.n)
        truth = problem.contains(x)
        assert truth.sum() * problem.multiplicity == len(brute_force(instance)), seed
        assert not (problem.infeasible and truth.any()), seed
        for bands in [problem.bands, *(problem.bands.narrowed_to(bits) for bits in (3, 14, 40))]:
            possible, sure = verdicts(bands, x)
            assert (sure <= truth).all() and (truth <= possible).all(), seed


def test_reductions():
    instance = csbp.Instance(
        [[0.2, 0.4, 0, 0.6], [0, 0, 0, 0], [1, 1, 1, 1]], [-0.7, 0, -9], [0.5, 0, 9]
    )
    problem = presolve(instance)
    assert problem.mirrored and problem.free_columns.tolist() == [2]
    assert problem.bands.matrix.tolist() == [[2, 3]]
    assert problem.bands.bounds.T.tolist() == [[-3, 1, -3, 1]]


def test_a_common_irrational_factor_leaves_exact_rows():
    G = csbp.random_instance(37, m=5, disorder="rademacher", seed=1).matrix / np.sqrt(37)
    bands = presolve(csbp.Instance(G, -1, 1)).bands
    assert bands.exact_rows.all() and (np.abs(bands.matrix) == 1).all()
