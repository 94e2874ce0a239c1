"""The integer tables of the branch kernel: a fine matrix for the bound, and bytes for guesses."""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from csbp import kernels
from csbp.exact.engines.branch.tuning import Tuning
from csbp.model.bands import Bands
from csbp.model.odds import pass_chances, row_norms

T = TypeVar("T", bound=np.integer)
GUESS_RMS = 36  # of the byte matrix: entries up to 3.5 times as large still fit
MAX_ORDERED_COLUMNS = 128  # ordering them takes n^3 steps
R_UNITS = 8  # in a guessed row sum, for each unit of the byte matrix


@dataclass
class BranchTables:
    """Matrices have one line for each column of the problem, and rows padded to eights."""

    row_count: int
    all_rows: bool
    fine: NDArray[np.int16]
    bounds: NDArray[np.int32]
    guess: NDArray[np.int8]
    origins: NDArray[np.int32]  # subtracted from the guessed sums, so that they fit 16 bits
    hinges: NDArray[np.int32]  # pairs of 16-bit numbers
    kicks: NDArray[np.int8]  # the guesses again, with rows in the order of a lane's bytes
    scores: NDArray[np.int8]  # what a tight row adds to a column's score, in that order too
    order: NDArray[np.int32]
    ordered_above: int  # with more free columns than this, they are taken in that order
    score_shift: int
    tightness: tuple[int, int, int, int]  # slope, gain, offset and floor
    sloped: NDArray[np.int16]  # step, keep, kick and relief: at a leaf, and early
    push: int
    firmness: int
    knee: int
    softness: int
    reach: int
    heavy: int
    relax: int
    caution: int


def make_tables(bands: Bands, tuning: Tuning) -> BranchTables:
    kernel = kernels.load("branch")
    all_rows = len(bands.matrix) <= kernel.MAX_ROWS
    if not all_rows:
        bands = bands.select(np.argsort(pass_chances(bands), kind="stable")[: kernel.MAX_ROWS])
    m, n = bands.matrix.shape
    norms = row_norms(bands)
    unit = bands.matrix / norms[:, None]
    sizes = np.abs(unit) + 1e-9

    fine_norm = min(
        (kernel.MAX_ENTRY - 1) / sizes.max(),
        (kernel.MAX_ROW_TOTAL - n) / sizes.sum(axis=1).max(),
        (kernel.MAX_COLUMN_TOTAL - m) / sizes.sum(axis=0).max(),
    )
    factors = fine_norm / norms
    fine = bands.scaled(np.where(factors > 32, factors // 1, factors))  # whole factors are exact

    nearest = np.clip(0, bands.lower, bands.upper) / norms  # each band's point nearest to 0
    damping, spread = _damping(unit, tuning.edge)
    ordered = round(tuning.lead * n) if n <= MAX_ORDERED_COLUMNS else 0
    order = _order_of_least_volume(unit, ordered, tuning.ridge)
    if ordered == n:
        damping = _whitening(damping @ unit[:, order[n // 2 :]]) @ damping
    damped = damping @ unit
    guess_norm = min(
        GUESS_RMS * math.sqrt(n) / spread,
        160 / (np.abs(damped).max() + 1e-9),
        2**14 / R_UNITS / (spread + np.abs(damping @ nearest).max()),
    )
    guess = np.clip(np.rint(damped * guess_norm), -127, 127)
    r_scale, entry = R_UNITS * guess_norm, R_UNITS * guess_norm * spread / math.sqrt(n)
    inmost = max(tuning.hinge, tuning.early_hinge)  # the kernel only moves hinges outward
    origins, hinges = _hinges(bands, r_scale / norms, inmost * entry)
    origins = damping @ origins

    scores = np.rint(127 * np.minimum(np.abs(guess) / (3 * GUESS_RMS), 1) ** tuning.power)
    slope = 128 / (tuning.rise * entry)
    offset = round(slope * tuning.ramp * entry + 128 * tuning.floor)
    step_unit = 2**18 / (guess_norm * fine_norm * spread**2)
    sloped = [
        [step_unit * tuning.step, step_unit * tuning.early_step],
        [1 - tuning.decay, 1 - tuning.early_decay],
        [tuning.kick, tuning.early_kick],
        [(inmost - inset) * entry / 2**15 for inset in (tuning.hinge, tuning.early_hinge)],
    ]
    swapped_rows = np.arange(-(-m // 8) * 8).reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
    return BranchTables(
        row_count=m,
        all_rows=all_rows,
        fine=_padded(fine.matrix.T, np.int16),
        bounds=_padded(fine.bounds, np.int32),
        guess=_padded(guess.T, np.int8),
        origins=_padded(origins[None] * (64 / R_UNITS), np.int32)[0],
        hinges=_padded(hinges, np.int16).view(np.int32),
        kicks=_padded(guess.T, np.int8).take(swapped_rows, axis=1),
        scores=_padded(scores.T, np.int8).take(swapped_rows, axis=1),
        order=order.astype(np.int32),
        ordered_above=n - ordered,
        score_shift=min(16, max(0, int(128 * scores.sum(axis=0).max()).bit_length() - 14)),
        tightness=(
            _fraction(slope),
            _fraction(slope * tuning.gain),
            offset,
            round(128 * tuning.floor),
        ),
        sloped=np.clip(np.rint(np.multiply(sloped, 2**15)), 0, 2**15 - 1).astype(np.int16),
        push=_fraction(tuning.push),
        firmness=_fraction(tuning.firmness),
        knee=round(tuning.knee * entry),
        softness=_fraction(tuning.softness),
        reach=min(63, round(64 * tuning.reach)),
        heavy=max(1, round(tuning.heavy * entry * n)),
        relax=round(tuning.relax * entry),
        caution=_fraction(tuning.caution),
    )


def _damping(unit: NDArray[np.float64], edge: float) -> tuple[NDArray[np.float64], float]:
    """A matrix that shrinks what the rows have in common, and the length of a row without that.

    Rows that are all positive share one direction, which would swamp every gradient step.
    Directions are damped to the largest eigenvalue that independent rows would have.
    """
    m, n = unit.shape
    directions, values, _ = np.linalg.svd(unit, full_matrices=False)
    values = np.maximum(np.square(values), 1e-9)
    bulk = 1.0
    for _ in range(8):
        most = edge * bulk * (1 + math.sqrt(m / n)) ** 2
        bulk = max(1e-3, np.minimum(values, most).sum() / m)
    damping = np.eye(m) - directions * np.maximum(0, 1 - most / values) @ directions.T
    return damping, math.sqrt(bulk)


def _order_of_least_volume(unit: NDArray[np.float64], count: int, ridge: float) -> NDArray[np.intp]:
    """First come `count` columns, each the one that those left can least cancel."""
    left = np.ones(unit.shape[1], dtype=bool)
    order: list[int] = []
    if count:
        inverse = np.linalg.inv(unit.T @ unit + ridge * np.eye(len(left)))
    for _ in range(count):
        order.append(column := int(np.where(left, inverse.diagonal(), np.inf).argmin()))
        inverse = inverse - np.outer(inverse[column], inverse[column] / inverse[column, column])
        left[column] = False
    return np.array([*order, *np.flatnonzero(left)])


def _whitening(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Halfway from a gradient step to Newton's, for when only these columns are free."""
    gram = columns @ columns.T + 1e-9 * np.eye(len(columns))
    gram *= len(gram) / np.trace(gram)
    whitening = np.linalg.inv(np.eye(len(gram)) + gram)
    return np.asarray(whitening * len(gram) / np.trace(whitening @ gram))


def _hinges(
    bands: Bands, scales: NDArray[np.float64], inset: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each row's origin, and the two sums beyond which it gets weight, relative to that."""
    reach = bands.reach
    low = np.where(bands.lower > -reach, bands.lower * scales + inset, -np.inf)
    high = np.where(bands.upper < reach, bands.upper * scales - inset, np.inf)
    middle = (bands.lower + bands.upper) * scales / 2
    low, high = np.where(low > high, middle, [low, high])
    origins = np.rint(np.clip(0, low, high))
    return origins, np.clip(np.rint([low - origins, high - origins]), -16000, 16000)


def _fraction(value: float) -> int:
    """A number in (-1, 1) as the kernel multiplies by it."""
    return round(max(-32767, min(32767, value * 2**15)))


def _padded(lines: NDArray[np.number], kind: type[T]) -> NDArray[T]:
    padded = np.zeros((len(lines), -(-lines.shape[1] // 8) * 8), dtype=kind)
    padded[:, : lines.shape[1]] = lines
    return padded
