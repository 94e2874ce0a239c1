import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import csbp
from csbp import geometry, theory
from csbp.geometry import points
from oracle import brute_force


def all_distances(A, B):
    return (A.shape[1] - A.astype(int) @ B.T) // 2


def random_set(seed, symmetric, sizes=(1, 2, 7, 70, 1100)):
    """A few clumps, with repeats, at lengths on both sides of a word."""
    rng = np.random.default_rng(seed)
    n, size = [1, 5, 16, 17, 40, 64, 65, 150][seed % 8], sizes[seed % len(sizes)]
    centres = rng.choice([-1, 1], (1 + size // 10, n))
    A = rng.choice(centres, size) * rng.choice([-1, 1], (size, n), p=[0.7 / n, 1 - 0.7 / n])
    return rng.permutation(np.vstack([A, -A])) if symmetric else A


@pytest.mark.parametrize("symmetric", [False, True])
def test_distances_match_a_matrix_product(build, symmetric):
    for seed in range(15):
        A = random_set(seed, symmetric, (1, 2, 7, 70, 550 if symmetric else 1100))
        n, within = A.shape[1], all_distances(A, A)
        assert (geometry.distance_histogram(A) == np.bincount(within.ravel(), None, n + 1)).all()
        np.fill_diagonal(within, n + 1)
        assert (geometry.nearest_distances(A) == within.min(axis=1)).all()
        for other_symmetric in (False, True):
            B = random_set(seed + 8, other_symmetric)
            assert (geometry.nearest_distances(A, B) == all_distances(A, B).min(axis=1)).all()


@pytest.mark.parametrize("radius", [0, 1, 3])
def test_clusters_match_graph_components(build, radius):
    for seed in range(10):
        A = random_set(seed, False)
        count, labels = connected_components(all_distances(A, A) <= radius)
        found = geometry.clusters(A, radius)
        assert (found.labels == labels).all()
        members = [A[labels == c] for c in range(count)]
        assert found.sizes.tolist() == [len(one) for one in members]
        assert (found.frozen == [(one == one[0]).all(axis=0) for one in members]).all()


def test_threads_and_range_sizes_change_nothing(monkeypatch):
    def measure(threads):
        A, B = random_set(4, False), random_set(4, True, [300])
        return (
            geometry.distance_histogram(A, threads=threads).tolist(),
            geometry.nearest_distances(B, A, threads=threads).tolist(),
            geometry.clusters(A, threads=threads).labels.tolist(),
            geometry.wasserstein(A, B, threads=threads),
        )

    whole = measure(1)
    monkeypatch.setattr(points, "_WORDS_A_CALL", 50_000)
    assert measure(3) == whole


def test_isolated_and_frozen_fractions():
    found = geometry.clusters([[1, 1, 1, 1], [1, 1, 1, -1], [1, 1, -1, -1], [-1, -1, -1, 1]])
    assert found.isolated_fraction == 0.25
    assert found.frozen_fraction == (3 * 0.5 + 1) / 4


def test_free_flips_are_the_solutions_at_distance_one():
    instance = csbp.random_instance(9, m=5, seed=1)
    solutions = brute_force(instance)
    neighbours = (all_distances(solutions, solutions) == 1).sum(axis=1)
    assert (geometry.free_flips(instance, solutions) == neighbours).all() and neighbours.any()


def test_empty_sets():
    none = np.zeros((0, 3))
    assert geometry.distance_histogram(none).tolist() == [0] * 4
    assert geometry.nearest_distances([[1, 1, 1]], none).tolist() == [4]
    assert geometry.nearest_distances(none).tolist() == []
    assert np.isnan(geometry.clusters(none).isolated_fraction)
    assert geometry.overlap_gaps([0, 0]) == []


@pytest.mark.parametrize("disorder", ["gaussian", "rademacher"])
def test_the_mean_histogram_is_the_prediction(disorder):
    instances = (csbp.random_instance(7, m=4, disorder=disorder, seed=s) for s in range(300))
    counts = np.array([geometry.distance_histogram(brute_force(one)) for one in instances])
    error = counts.std(axis=0) / np.sqrt(len(counts))
    assert (
        np.abs(counts.mean(axis=0) - theory.expected_pairs(7, 4, 1, disorder)) < 4 * error
    ).all()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([1, -1], "one sign vector a row"),
        ([[0, 1]], "only -1 and"),
        ([[True, True]], "only -1 and"),
        (np.ones((2, 0)), "signs a row"),
        (np.ones((1, 70_000)), "signs a row"),
    ],
)
def test_bad_points_are_refused(data, cause):
    with pytest.raises(ValueError, match=cause):
        geometry.distance_histogram(data)
