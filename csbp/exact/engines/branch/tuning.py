"""The constants of the branch engine's guesses.

Bold steps give the smallest trees on most random rows, but oscillate when many rows are violated
at once, which can cost a factor of thousands. So no one setting serves every instance.
"""

from typing import NamedTuple

import numpy as np

from csbp.model.bands import Bands
from csbp.model.odds import log2_solutions, pass_chances


class Tuning(NamedTuple):
    """These change the size of the tree, and never the answer. Lengths are in typical entries.

    An `early_` value holds while three quarters of the columns are free. From there it runs in a
    line to the plain value, at a leaf.
    """

    hinge: float  # how far inside its band a row starts to get weight
    early_hinge: float
    knee: float  # over this distance past the hinge, its weight rises more slowly
    softness: float  # by this share
    step: float  # of the gradient, for rows of unit length
    early_step: float
    decay: float  # of the free coordinates, towards 0
    early_decay: float
    reach: float  # the largest size of a free coordinate
    kick: float  # the share of a newly fixed sign's move that the guessed sums follow
    early_kick: float
    push: float  # the share of its parent's weights that a node adds to its guessed sums
    heavy: float  # a node's load is 1 once its weights total this much for each column
    relax: float  # how far that load moves the hinges outward
    caution: float  # and the share by which it shortens the step
    ramp: float  # how far inside its hinge a row starts to count as tight
    rise: float  # the distance over which a row becomes fully tight
    gain: float  # how much its weight adds to that distance
    floor: float  # the least tightness of a row, where 1 is the most
    power: float  # a column's score sums this power of its entries in the tight rows
    firmness: float  # and is scaled by 1 + firmness x^2
    edge: float  # directions are damped beyond this multiple of a random matrix's largest
    lead: float  # the share of the columns that go in a fixed order, and not by score
    ridge: float  # in that order, the price of cancelling a column by large multiples of others


LEAST = Tuning(
    hinge=-2, early_hinge=-2, knee=0, softness=0, step=0.1, early_step=0.1, decay=0, early_decay=0,
    reach=0.3, kick=0, early_kick=0, push=0, heavy=0.2, relax=0, caution=0, ramp=0, rise=1, gain=0,
    floor=0, power=1, firmness=-1, edge=0.3, lead=0, ridge=0.01,
)  # fmt: skip
MOST = Tuning(
    hinge=6, early_hinge=6, knee=8, softness=0.9, step=8, early_step=8, decay=1, early_decay=1,
    reach=1, kick=1, early_kick=1, push=1, heavy=9, relax=9, caution=0.95, ramp=9, rise=20, gain=6,
    floor=1, power=3, firmness=0.9, edge=9, lead=1, ridge=9,
)  # fmt: skip

# `python -m bench.refit_branch` fits these to families of instances.
# fmt: off
USUAL = Tuning(  # Gaussian rows, up to the threshold
    hinge=0.8, early_hinge=2.57, knee=2.29, softness=0.31, step=5.29, early_step=1.6, decay=0.35,
    early_decay=0.39, reach=0.89, kick=0.68, early_kick=0.99, push=0.99, heavy=2.31, relax=1.89,
    caution=0.31, ramp=0.47, rise=8.76, gain=0.34, floor=0.04, power=1.88, firmness=-0.4, edge=1.67,
    lead=0.2, ridge=2,
)
FEW = Tuning(  # fewer rows than columns
    hinge=0.31, early_hinge=1.77, knee=2.49, softness=0.23, step=5.86, early_step=1.61, decay=0.33,
    early_decay=0.4, reach=0.94, kick=0.79, early_kick=0.91, push=0.99, heavy=2.56, relax=1.1,
    caution=0.16, ramp=1.5, rise=10.63, gain=0.55, floor=0.06, power=1.93, firmness=-0.49,
    edge=2.21, lead=0.2, ridge=2,
)
RICH = Tuning(  # many solutions
    hinge=0.11, early_hinge=2, knee=2.22, softness=0.06, step=5.98, early_step=1.34, decay=0.29,
    early_decay=0.51, reach=0.83, kick=0.97, early_kick=0.82, push=0.78, heavy=1.88, relax=2.05,
    caution=0.29, ramp=0.28, rise=9.77, gain=0.58, floor=0.04, power=1.48, firmness=-0.29,
    edge=1.56, lead=0, ridge=2,
)
SIGNS = Tuning(  # entries of +-1
    hinge=0.91, early_hinge=2.69, knee=2.84, softness=0.34, step=3.48, early_step=1.21, decay=0.37,
    early_decay=0.29, reach=0.94, kick=0.93, early_kick=0.7, push=0.95, heavy=3.61, relax=1.16,
    caution=0.29, ramp=2.84, rise=15.33, gain=0.74, floor=0.01, power=2.54, firmness=-0.84,
    edge=0.57, lead=0, ridge=2,
)
CROWDED = Tuning(  # past the threshold
    hinge=0.97, early_hinge=2.47, knee=3.26, softness=0.41, step=2.46, early_step=1.51, decay=0.36,
    early_decay=0.25, reach=0.89, kick=0.68, early_kick=0.65, push=0.99, heavy=3.16, relax=1.29,
    caution=0.26, ramp=1.62, rise=11.27, gain=0.84, floor=0.06, power=2, firmness=-0.31, edge=2.05,
    lead=0, ridge=2,
)
WIDE = Tuning(  # many wide bands
    hinge=0.6, early_hinge=1.74, knee=1.63, softness=0.2, step=4.68, early_step=1.18, decay=0.47,
    early_decay=0.44, reach=0.9, kick=0.81, early_kick=0.97, push=1, heavy=2.23, relax=1.72,
    caution=0.19, ramp=2.28, rise=9.27, gain=0.93, floor=0.02, power=1.72, firmness=-0.24,
    edge=2.19, lead=0, ridge=2,
)
CAUTIOUS = Tuning(  # correlated rows
    hinge=0.29, early_hinge=1.17, knee=0.92, softness=0.24, step=2.78, early_step=0.4, decay=0.16,
    early_decay=0.24, reach=0.95, kick=0.8, early_kick=0.76, push=0.85, heavy=1.65, relax=1.03,
    caution=0.74, ramp=2.17, rise=10.74, gain=1.11, floor=0.03, power=1.86, firmness=-0.35,
    edge=6.22, lead=0, ridge=2,
)
NARROW = Tuning(  # few, narrow bands
    hinge=0.66, early_hinge=0.87, knee=1.59, softness=0.01, step=6.59, early_step=3.87, decay=0.27,
    early_decay=0.61, reach=0.77, kick=0.81, early_kick=0.7, push=0.84, heavy=1.55, relax=1.36,
    caution=0.1, ramp=2.54, rise=14.42, gain=1.36, floor=0.04, power=2.33, firmness=-0.5, edge=1.61,
    lead=1, ridge=0.08,
)
# fmt: on


def presets(bands: Bands) -> list[Tuning]:
    """The presets worth a probe, the likeliest first."""
    m, n = bands.matrix.shape
    if np.abs(bands.matrix).max() == 1:
        return [SIGNS, RICH, CROWDED, CAUTIOUS]
    if m < 0.3 * n and np.median(pass_chances(bands)) < 0.15:
        return [NARROW, FEW, CAUTIOUS]
    if m > 5 * n:
        return [WIDE, CROWDED, CAUTIOUS]
    if log2_solutions(bands) > 0.3 * n:
        return [RICH, USUAL, CAUTIOUS]
    if m > 2 * n:
        return [CROWDED, USUAL, WIDE, CAUTIOUS]
    return [FEW if m < n else USUAL, CROWDED, CAUTIOUS]
