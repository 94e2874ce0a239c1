"""The integer tables of the branch kernel: a fine matrix for the bound, and bytes for guesses."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from csbp import kernels
from csbp.exact.odds import pass_chances, row_norms
from csbp.model.bands import Bands

T = TypeVar("T", bound=np.integer)
GUESS_RMS = 36  # of the byte matrix: entries up to 3.5 times as large still fit
R_UNITS = 8  # in a guessed row sum, for each unit of the byte matrix


class Tuning(NamedTuple):
    """Constants of the guesses. They change the size of the tree, and never the answer.

    Lengths are in units of a row's typical entry.
    """

    hinge: float = 0.73  # how far inside its band a row starts to get weight
    step: float = 1.06  # of the gradient, for rows of unit length
    decay: float = 0.25  # of the free coordinates, towards 0
    kick: float = 1.0  # the share of a newly fixed sign's move that the guessed sums follow
    ramp: float = 2.5  # how far inside its hinge a row starts to count as tight
    floor: float = 0.08  # the least tightness of a row, where 1 is the most
    firmness: float = 0.0  # a column's score is scaled by 1 + firmness |x|


@dataclass
class Tables:
    """Matrices have one line for each column of the problem, and rows padded to eights."""

    row_count: int
    all_rows: bool
    fine: NDArray[np.int16]
    bounds: NDArray[np.int32]
    guess: NDArray[np.int8]
    origins: NDArray[np.int32]  # subtracted from the guessed sums, so that they fit 16 bits
    hinges: NDArray[np.int32]  # pairs of 16-bit numbers
    squares: NDArray[np.int8] | None  # None if they would not tell the columns apart
    score_shift: int
    tightness: tuple[int, int, int]  # slope, offset and floor
    step: int
    keep: int
    kick: int
    firmness: int


def make_tables(bands: Bands, tuning: Tuning) -> Tables:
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

    off_centre = (np.abs(np.clip(0, bands.lower, bands.upper)) / norms).max()
    guess_norm = min(
        GUESS_RMS * math.sqrt(n), 160 / sizes.max(), 2**14 / R_UNITS / (1 + off_centre)
    )
    guess = np.clip(np.rint(unit * guess_norm), -127, 127)
    entry = R_UNITS * guess_norm / math.sqrt(n)
    origins, hinges = _hinges(bands, R_UNITS * guess_norm / norms, tuning.hinge * entry)

    squares = np.rint(np.minimum(np.square(guess) / 100, 127))
    slope = 128 / (5.6 * entry)
    tightness = (_fraction(slope), round(slope * tuning.ramp * entry + 128 * tuning.floor))
    swapped_rows = np.arange(-(-m // 8) * 8).reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
    return Tables(
        row_count=m,
        all_rows=all_rows,
        fine=_padded(fine.matrix.T, np.int16),
        bounds=_padded(fine.bounds, np.int32),
        guess=_padded(guess.T, np.int8),
        origins=_padded(origins[None] * (64 / R_UNITS), np.int32)[0],
        hinges=_padded(hinges, np.int16).view(np.int32),
        squares=_padded(squares.T, np.int8).take(swapped_rows, axis=1)
        if np.ptp(squares, axis=1).any()
        else None,
        score_shift=min(16, max(0, int(128 * squares.sum(axis=0).max()).bit_length() - 14)),
        tightness=(*tightness, min(128, round(128 * tuning.floor))),
        step=_fraction(tuning.step * 2**16 / (guess_norm * fine_norm)),
        keep=_fraction(1 - tuning.decay),
        kick=_fraction(tuning.kick),
        firmness=_fraction(tuning.firmness),
    )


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
