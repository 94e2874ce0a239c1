"""The branch engine at the ends of its arithmetic, and on rows that share a direction."""

import math
from dataclasses import replace

import numpy as np
import pytest

import csbp
from bench import refit_branch
from bench.cases import case
from csbp import kernels
from csbp.exact.engines.branch import engine, tuning
from csbp.exact.engines.branch.slices import slices, within_slice
from csbp.exact.engines.branch.tables import make_tables
from csbp.model.bands import fixed_point
from csbp.model.presolve import presolve
from csbp.model.signs import all_signs
from csbp.model.solver import Piece
from csbp.runtime.control import Control

# Every row gets weight at once and is pushed on by it, so that the weights stay at their cap.
SATURATING = tuning.MOST._replace(lead=0, step=0.1, early_step=0.1, softness=0, relax=0)


def unreduced(instance):
    """The problem on all its columns, which the presolve would have cut down."""
    template = presolve(csbp.Instance(instance.matrix, 0, 10**4))
    return replace(template, instance=instance, bands=fixed_point(instance))


def extreme_instances(rng, m=1024):
    """Each reaches a limit of the tables: a column's total, a row's total, or one entry."""
    alike = rng.integers(900, 1000, (m, 12)) * rng.choice([-1, 1], 12)
    one_column = np.column_stack([np.full(m, 10**6), rng.integers(-9, 10, (m, 11))])
    spiky = rng.integers(-9, 10, (12, 12)) + 500 * np.eye(12, dtype=int)
    for matrix in (alike, one_column, spiky, rng.choice([-1, 1], (5, 12))):
        sums = matrix @ rng.choice([-1, 1], 12)
        room = np.abs(matrix).sum(axis=1) // 5
        yield csbp.Instance(matrix, sums, sums + room)
        yield csbp.Instance(matrix, sums, math.inf)
        yield csbp.Instance(matrix, sums - room, sums)


@pytest.mark.parametrize(
    "constants", [SATURATING, tuning.LEAST, tuning.MOST, tuning.USUAL, tuning.NARROW]
)
def test_no_constants_lose_a_solution_on_a_bound(constants, build, monkeypatch):
    monkeypatch.setattr(engine, "presets", lambda bands: [constants])
    for instance in extreme_instances(
        np.random.default_rng(1), 1024 if constants is SATURATING else 99
    ):
        sums = all_signs(12).astype(float) @ instance.matrix.T
        truth = ((instance.lower <= sums) & (sums <= instance.upper)).all(axis=1).sum()
        assert csbp.count(instance, solver="branch", threads=1) == truth > 0


def test_the_most_columns_with_saturated_weights(build, monkeypatch):
    monkeypatch.setattr(engine, "presets", lambda bands: [SATURATING])
    rows = np.random.default_rng(1).integers(990, 1000, (8, 1000))
    rows[:, :3] = 1  # the only signs that may be -1
    instance = csbp.Instance(rows, rows.sum(axis=1) - 4, math.inf)
    solver, counts = engine.Branch(unreduced(instance)), []
    solver.count(Piece(np.zeros(1000, dtype=np.int8)), counts.append, Control(1))
    assert sum(counts) == 7


def test_tables_keep_within_the_kernels_limits():
    kernel = kernels.load("branch")
    for instance in extreme_instances(np.random.default_rng(2)):
        sizes = np.abs(make_tables(fixed_point(instance), tuning.USUAL).fine.astype(int))
        shares = [
            sizes.max() / kernel.MAX_ENTRY,
            sizes.sum(axis=0).max() / kernel.MAX_ROW_TOTAL,
            sizes.sum(axis=1).max() / kernel.MAX_COLUMN_TOTAL,
        ]
        assert 0.9 < max(shares) <= 1


@pytest.mark.parametrize("seed", range(10))
def test_any_constants_give_the_same_count(seed, build, monkeypatch):
    rng = np.random.default_rng(seed)
    constants = tuning.Tuning(*rng.uniform(tuning.LEAST, tuning.MOST))
    monkeypatch.setattr(engine, "presets", lambda bands: [constants])
    # Wide bands leave most rows without weight, and the kernel skips those.
    m, kappa = [(19, 1), (203, 2.3)][seed % 2]
    instance = csbp.random_instance(17, m=m, kappa=kappa, seed=seed)
    truth = instance.contains(all_signs(17)).sum()
    assert csbp.count(instance, solver="branch") == truth > 0


@pytest.mark.parametrize("job", [("gaussian", 26, 1.5, 1), ("one-sided", 30, 0.5, 0)])
def test_thinned_probes_average_to_the_whole_tree(job, build):
    solver, control = engine.Branch(presolve(case(*job, seed=1)[1])), Control(1)
    whole = solver.probe(10**5, 0, control)
    assert solver.probe(10**5, 1, control) == whole  # so no level was thinned
    thinned = [solver.probe(64, seed, control) for seed in range(400)]
    assert 0 < np.std(thinned) < 0.5 * whole
    assert np.mean(thinned) == pytest.approx(whole, abs=4 * np.std(thinned) / 20)


def sharing_a_direction(seed):
    rng = np.random.default_rng(seed)
    matrix = [
        rng.uniform(0, 3, (20, 13)),
        rng.integers(1, 4, (20, 13)),
        rng.standard_normal((20, 1)) * rng.standard_normal(13)
        + 0.2 * rng.standard_normal((20, 13)),
    ][seed % 3]
    sums = matrix @ rng.choice([-1, 1], 13)
    return csbp.Instance(matrix, sums - 4, math.inf if seed % 2 else sums + 4)


@pytest.mark.parametrize("seed", range(12))
def test_slices_hold_each_solution_once(seed, monkeypatch, tmp_path):
    instance = sharing_a_direction(seed)
    problem = presolve(instance)
    x = all_signs(problem.n)
    windows, solves = slices(problem.bands), problem.contains(x)
    seen = np.zeros(len(x), dtype=int)
    for window in windows:
        keys = (x > 0) @ window.weights.astype(int) % 2**32
        seen += (inside := (window.first <= keys) & (keys <= window.last))
        bands = within_slice(problem.bands, window)
        sums = x @ bands.matrix.T
        outer, inner = (
            ((low <= sums) & (sums <= high)).all(axis=1)
            for low, high in bands.bounds.reshape(2, 2, -1)
        )
        assert (inner <= solves & inside).all() and (solves & inside <= outer).all()
    assert (seen == 1).all()

    monkeypatch.setattr(engine, "parity_windows", slices)
    counted = csbp.count(instance, solver="branch", checkpoint=tmp_path / "count.json")
    assert counted == csbp.count(instance, solver="gray") > 0


def test_positive_rows_are_sliced_and_random_ones_are_not():
    for family, sliced in [("positive", True), ("gaussian", False)]:
        solver = engine.Branch(presolve(case(family, 40, 1.5, 1, seed=1)[1]))
        assert (len(solver.forecast(False, math.inf, Control(1)).solver.windows) > 1) == sliced


def test_refitting_mends_poor_constants(monkeypatch):
    monkeypatch.setattr(refit_branch, "RATE", 5)
    family, poor = ("gaussian", 26, 1.5, 1), tuning.USUAL._replace(step=1, early_step=0.3, push=0.3)
    refitted = refit_branch.fitted(poor, [family], steps=150, seed=1)
    before, after = refit_branch.log_seconds(family, 2, [poor, refitted], 4000)
    assert after < before - 0.1
