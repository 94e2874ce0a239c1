"""Branch and bound without linear programs: for few solutions, as near the threshold.

A node is a point x in [-1, 1]^n with some signs fixed. For any weights w on the rows, with
c = w G, a solution below the node needs

    slack = |w| . radius + w . centre + sum(free) |c_i| - sum(fixed) c_i x_i >= 0,

and must take x_i = -sign(c_i) wherever 2 |c_i| > slack. The weights are how far G x overshoots
each band, and x takes one gradient step at each node, so both are guesses: only c and the slack
are rigorous. The next column is the one with the most weight in the tight rows.

Time: about 2^(0.6 n) nodes near the threshold, each a few small integer products. Memory: a stack.
"""

import math
import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csbp import kernels
from csbp.exact.branch_tables import Tables, Tuning, make_tables
from csbp.exact.branch_tuning import default_tuning, improved
from csbp.exact.native import NativeSolver, piece_count
from csbp.exact.parity import parity_of, parity_windows, tightened
from csbp.kernels.sink import Sink
from csbp.model.control import BeyondReach, Control
from csbp.model.numbers import real_number
from csbp.model.presolve import Problem
from csbp.model.signs import Signs
from csbp.model.solver import Piece, Window

MAX_COLUMNS = 4096
SUBTREE_NODES = 12_000  # each gets its own tables, without the columns that it has fixed
MAX_SUBTREE_BYTES = 2**21  # for the roots of the subtrees of one piece
TUNING_SHARE = 0.03  # of the estimated time, which probes may spend on better constants
PRODUCT_COST = {"avx512": 1.0, "avx2": 2.7, "portable": 10.0}  # relative time of a node


class Branch(NativeSolver):
    """Options fix constants of `Tuning`, such as "branch:hinge=0.9,step=1.2"."""

    def __init__(
        self, problem: Problem, *, hinge: str = "", step: str = "", decay: str = ""
    ) -> None:
        super().__init__(problem)
        if problem.n > MAX_COLUMNS:
            raise BeyondReach(f"branch takes at most {MAX_COLUMNS} signs, not {problem.n}")
        given = {"hinge": hinge, "step": step, "decay": decay}
        self.chosen = {name: real_number(float(v), name, 0) for name, v in given.items() if v}
        self.windows = parity_windows(problem.bands)
        self._use(default_tuning(tightened(problem.bands, self.windows[0]))._replace(**self.chosen))

    def _use(self, tuning: Tuning) -> None:
        self.tuning = tuning
        self._tables: dict[int | None, Tables] = {}
        self._seconds: float | None = None

    def _tree(self, window: Window | None) -> Any:
        if (parity := parity_of(window)) not in self._tables:
            self._tables[parity] = make_tables(tightened(self.problem.bands, window), self.tuning)
        return kernels.load("branch").Tree(self._tables[parity])

    def _probe(self, population: int, seed: int, control: Control) -> tuple[float, float]:
        """Estimates of the nodes and leaves in the whole search."""
        sink, root = self._heartbeat(control), np.full(self.problem.n, 64, dtype=np.uint8)
        sizes = [self._tree(window).probe(root, population, seed, sink) for window in self.windows]
        return sum(nodes for nodes, _ in sizes), sum(leaves for _, leaves in sizes)

    def _heartbeat(self, control: Control) -> Sink:
        return Sink(self.problem.bands, None, False, lambda *_: control.check())

    def _node_seconds(self) -> float:
        n, m = self.problem.n, min(self.problem.m, kernels.load("branch").MAX_ROWS)
        return 1e-9 * PRODUCT_COST[kernels.current_build()] * (1 + 0.1 * n + 0.0045 * n * m)

    def seconds(self, listing: bool, control: Control) -> float:
        if self._seconds is None:
            nodes, leaves = self._probe(96, 1, control)
            self._seconds = nodes * self._node_seconds() + leaves * 1e-9 * (30 + self.problem.m)
        return self._seconds

    def tune(self, seconds: float, control: Control) -> None:
        def nodes(tuning: Tuning, population: int, seed: int) -> float:
            self._use(tuning)
            return self._probe(population, seed, control)[0]

        if not self.chosen:
            budget = TUNING_SHARE * min(seconds, 1000) / self._node_seconds()
            tuning = improved(self.tuning, nodes, budget / (self.problem.n * len(self.windows)))
            if tuning != self.tuning:
                self._use(tuning)

    def pieces(self, threads: int, control: Control) -> list[Piece]:
        wanted = piece_count(self.seconds(False, control) / len(self.windows), threads)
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


def _points(signs: Signs) -> NDArray[np.uint8]:
    return (64 * (signs.astype(np.int16) + 1)).astype(np.uint8)


def _signs(points: NDArray[np.uint8]) -> Signs:
    signs: Signs = (points == 128).astype(np.int8) - (points == 0)
    return signs
