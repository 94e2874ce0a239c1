"""Branch and bound without linear programs: for few solutions, as near the threshold.

A node is a point x in [-1, 1]^n with some signs fixed. For any weights w on the rows, with
c = w G, a solution below the node needs

    slack = |w| . radius + w . centre + sum(free) |c_i| - sum(fixed) c_i x_i >= 0,

and must take x_i = -sign(c_i) wherever 2 |c_i| > slack. The weights are how far G x, pushed on
by the parent's weights, overshoots each band, and x takes one gradient step at each node. Both are
guesses: only c and the slack are rigorous. The next column is the heaviest in the tight rows.

Time: about 2^(0.6 n) nodes near the threshold, each a few small integer products. Memory: a stack.
"""

import copy
import math
import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csbp import kernels
from csbp.exact.engines.branch.slices import slices, within_slice
from csbp.exact.engines.branch.tables import BranchTables, make_tables
from csbp.exact.engines.branch.tuning import LEAST, MOST, Tuning, presets
from csbp.exact.engines.native import NativeSolver, piece_count
from csbp.kernels.sink import Sink
from csbp.model.bands import Bands
from csbp.model.odds import log2_solutions, power_of_two
from csbp.model.parity import parity_of, parity_windows, tightened
from csbp.model.presolve import Problem
from csbp.model.shells import confining_shell
from csbp.model.signs import Signs
from csbp.model.solver import Forecast, Piece, Window
from csbp.runtime.control import BeyondReach, Control

SUBTREE_NODES = 12_000  # each gets its own tables, without the columns that it has fixed
MAX_SUBTREE_BYTES = 2**21  # for the roots of the subtrees of one piece
PROBING_SHARE = 0.01  # of the time that a better way to search could save
LONGEST_STAKE = 15.0  # seconds; a longer job gets no larger probes, which would tell no more
LEAST_POPULATION = 64
SMALL_JOB = 0.02  # seconds, below which one rough probe will do
MAX_PROBED_COLUMNS = 256  # a wider tree gets one rough probe, since more do not pay
NARROW_SHELL = 7  # signs for each flip allowed, past which probes miss nearly all of the tree
COSTS = {  # nanoseconds; `python -m bench.refit_costs branch` refits them
    "node": 1,
    "node column": 0.11,
    "node row": 0.07,
    "node entry": 0.0033,
    "leaf column": 3,
    "leaf entry": 0.0625,
}
BUILD_SLOWDOWN = {"avx512": 1.0, "avx2": 2.4, "portable": 12.0}  # of a node
FIXED_ORDER_SHARE = 0.67  # of a node's time, if it need not score the columns


class Branch(NativeSolver):
    """Options such as "branch:hinge=0.3,step=2" set the `Tuning`, in place of probing for it."""

    prunes = True

    def __init__(
        self, problem: Problem, *, hinge: str = "", step: str = "", decay: str = ""
    ) -> None:
        super().__init__(problem)
        if problem.n > (most := kernels.load("branch").MAX_COLUMNS):
            raise BeyondReach(f"branch takes at most {most} signs, not {problem.n}")
        given = {"hinge": hinge, "step": step, "decay": decay}
        self.chosen: dict[str, Any] = {
            name: _constant(name, text) for name, text in given.items() if text
        }
        self.chosen |= {f"early_{name}": value for name, value in self.chosen.items()}
        self.seconds = 0.0  # as forecast
        self.tuning = presets(problem.bands)[0]._replace(**self.chosen)
        classes = parity_windows(problem.bands)
        self.windows = [window for window in classes if _may_hold(self._bands(window))]
        self._tables: dict[tuple[int, int] | None, BranchTables] = {}  # by the ends of a window

    def moved_to(self, problem: Problem) -> "Branch":
        moved = Branch(problem)
        moved.chosen, moved.tuning, moved.seconds = self.chosen, self.tuning, self.seconds
        if any(_is_slice(window) for window in self.windows):
            moved.windows = self.windows
        return moved

    def under(self, tuning: Tuning, windows: Sequence[Window | None] = ()) -> "Branch":
        """A copy with other constants, and perhaps other windows."""
        other = copy.copy(self)
        other.tuning, other.windows, other._tables = tuning, [*windows] or self.windows, {}
        return other

    def _bands(self, window: Window | None) -> Bands:
        if window is not None and _is_slice(window):
            return within_slice(self.problem.bands, window)
        return tightened(self.problem.bands, window)

    def _tree(self, window: Window | None) -> Any:
        if (key := window and (window.first, window.last)) not in self._tables:
            self._tables[key] = make_tables(self._bands(window), self.tuning)
        return kernels.load("branch").Tree(self._tables[key])

    def _heartbeat(self, control: Control) -> Sink:
        return Sink(self.problem.bands, None, False, lambda *_: control.check())

    def probe(self, population: int, seed: int, control: Control) -> float:
        """An estimate of the seconds that the whole search would take."""
        sink, root = self._heartbeat(control), np.full(self.problem.n, 64, dtype=np.uint8)
        sizes = [self._tree(window).probe(root, population, seed, sink) for window in self.windows]
        node, leaf = self._node_seconds(), self._leaf_seconds()
        return float(sum(nodes * node + leaves * leaf for nodes, leaves in sizes))

    def _leaf_seconds(self) -> float:
        return 1e-9 * (COSTS["leaf column"] + COSTS["leaf entry"] * self.problem.m) * self.problem.n

    def _node_seconds(self) -> float:
        n, m = self.problem.n, min(self.problem.m, kernels.load("branch").MAX_ROWS)
        cost = COSTS["node"] + COSTS["node column"] * n + COSTS["node row"] * m
        cost = (cost + COSTS["node entry"] * n * m) * kernels.build_cost(BUILD_SLOWDOWN)
        return 1e-9 * cost * (FIXED_ORDER_SHARE if self.tuning.lead == 1 else 1)

    def rivals(self) -> list["Branch"]:
        """The other ways to search that are worth a probe."""
        others = [] if self.chosen else presets(self.problem.bands)[1:]
        sliced = [self.under(self.tuning, cut)] if (cut := slices(self.problem.bands)) else []
        return sliced + [self.under(tuning) for tuning in others]

    def forecast(self, listing: bool, rival: float, control: Control) -> Forecast:
        """Also settles on a way to search, since a poor one can cost orders of magnitude."""
        shell = confining_shell(self.problem.bands) if rival < math.inf else None
        if shell and NARROW_SHELL * shell.most < self.problem.n:
            return Forecast(math.inf, self)
        usual = self.under(self.tuning)
        at_stake = rival if self.problem.n <= MAX_PROBED_COLUMNS else 0  # what probes could save
        times = {usual: usual.probe(LEAST_POPULATION, 1, control)}
        if min(times[usual], at_stake) > 3 * SMALL_JOB:
            times |= {other: other.probe(LEAST_POPULATION, 1, control) for other in self.rivals()}
        least = min(times.values())
        # A small probe can die out before it meets the solutions that the rows promise.
        leaves = power_of_two(log2_solutions(self.problem.bands)) if least < SMALL_JOB else 0
        stake = min(max(least, leaves * self._leaf_seconds()), at_stake)
        if stake > SMALL_JOB and least < 5 * stake:
            leaders = sorted(times, key=times.__getitem__)[: 1 if stake < 2 else 3]
            finalists = [w for w in dict.fromkeys([usual, *leaders]) if times[w] <= 20 * least]
            seconds = PROBING_SHARE * min(stake, LONGEST_STAKE) / len(finalists)
            times = {way: way.probe(way._population_for(seconds), 2, control) for way in finalists}
        # Probes are noisy, so the usual way stays unless it clearly loses.
        best = min(times, key=lambda way: times[way] * (0.8 if way is usual else 1))
        best.seconds = times[best]
        return Forecast(best.seconds, best)

    def _population_for(self, seconds: float) -> int:
        """The population of a probe that would take that long."""
        each = 2 * self.problem.n * max(1, len(self.windows)) * self._node_seconds()
        return max(LEAST_POPULATION, int(seconds / each))

    def pieces(self, threads: int, control: Control) -> list[Piece]:
        wanted = piece_count(self.seconds / max(1, len(self.windows)), threads)
        sink, root = self._heartbeat(control), np.full(self.problem.n, 64, dtype=np.uint8)
        pieces = [
            Piece(signs, window)
            for window in self.windows
            for signs in _signs(self._tree(window).split(root, wanted, sink))
        ]
        # Neighbours are alike in size, so a shuffle makes the share done a fair guide to the time.
        random.Random(0).shuffle(pieces)
        return pieces

    def run(self, piece: Piece, sink: Sink) -> None:
        tree, point = self._tree(piece.window), _points(piece.signs)
        nodes, _ = tree.probe(point, 32, 1, sink)
        subtrees = min(nodes / SUBTREE_NODES, MAX_SUBTREE_BYTES / self.problem.n)
        tree.search(tree.split(point, max(1, math.ceil(subtrees)), sink), sink)


def _is_slice(window: Window | None) -> bool:
    return window is not None and parity_of(window) is None


def _may_hold(bands: Bands) -> bool:
    return bool((bands.lower <= bands.upper).all())


def _constant(name: str, text: str) -> float:
    least, most = getattr(LEAST, name), getattr(MOST, name)
    with suppress(ValueError):
        if least <= float(text) <= most:
            return float(text)
    raise ValueError(f"the branch option {name} must lie from {least} to {most}, not {text!r}")


def _points(signs: Signs) -> NDArray[np.uint8]:
    return (64 * (signs.astype(np.int16) + 1)).astype(np.uint8)


def _signs(points: NDArray[np.uint8]) -> Signs:
    signs: Signs = (points == 128).astype(np.int8) - (points == 0)
    return signs
