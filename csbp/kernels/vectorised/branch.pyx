"""Branch and bound with one node in each vector lane. engines/branch has the mathematics.

A node is a point x in [-1, 1]^n held as bytes 64 (x + 1): 0 and 128 are fixed signs, and all
between is free. It also carries its weights w on the rows, and their total size, its load.
A lane holds four columns as bytes, or two columns or rows as 16-bit halves.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t

include "branch_parts/subtree.pxi"
include "branch_parts/step.pxi"
include "branch_parts/thin.pxi"

# What the tables must respect so that the bound's arithmetic cannot overflow.
MAX_ENTRY = 2**15 - 1
MAX_ROW_TOTAL = (2**15 - 4) << BOUND_SHIFT
MAX_COLUMN_TOTAL = (2**31 - 2**17) // MAX_WEIGHT
MAX_ROWS = 1024
MAX_COLUMNS = 1000
VECTOR_LANES = LANES


@cython.final
cdef class Tree(Stepper):
    """The search tree of one set of rows, with the working memory of one thread."""

    cdef Pool stack

    cdef inline int64_t step_nanoseconds(self) noexcept nogil:
        return 100 + self.quads * self.m

    cdef int exhaust(self, const uint8_t *point, Sink sink) except -1 nogil:
        cdef unsigned leaves
        self.enter(point, &self.stack)
        while self.stack.size:
            leaves = self.expand(&self.stack, &self.stack)
            while leaves:
                self.report_leaf(<uint8_t *>self.x + 4 * lowest_bit(leaves), sink)
                leaves &= leaves - 1
            sink.tick(self.step_nanoseconds())
        return 0

    def search(self, const uint8_t[:, ::1] points, Sink sink):
        """Send every solution under each of the points to the sink."""
        cdef int k
        # A node at height h in the stack is at least h / (2 LANES) levels deep.
        self.stack = self.new_pool(2 * LANES * (self.n + 1))
        with nogil:
            for k in range(points.shape[0]):
                sink.done = (k + 1.0) / points.shape[0]
                self.exhaust(&points[k, 0], sink)

    def split(self, const uint8_t[::1] point, int wanted, Sink sink):
        """The first level under `point` that has `wanted` nodes or a leaf, as whole points."""
        cdef:
            Pool level = self.new_pool(2 * wanted), below = self.new_pool(2 * wanted), rest
            unsigned leaves = 0
            uint8_t[:, ::1] points
            int k
        with nogil:
            self.enter(&point[0], &level)
            while 0 < level.size < wanted and not leaves:
                rest, below.size = level, 0
                while rest.size:
                    leaves |= self.expand(&rest, &below)
                    sink.tick(self.step_nanoseconds())
                if not leaves:
                    level, below = below, level
        points = result = np.empty((level.size, self.n), dtype=np.uint8)
        for k in range(level.size):
            self.whole_point(&level, k, &points[k, 0])
        return result

    def probe(self, const uint8_t[::1] point, int population, uint64_t seed, Sink sink):
        """Unbiased estimates of the nodes and leaves, from levels thinned to a population."""
        cdef:
            Pool level = self.new_pool(2 * population), below = self.new_pool(2 * population)
            double nodes = 0, leaves = 0, scale = 1
            int64_t work = 0
            float *promise = <float *>reserve(&self.arena, sizeof(float) * 2 * population)
            int k, end
            unsigned ended
        with nogil:
            self.enter(&point[0], &level)
            copies(&level)[0] = 1
            # A probe of a huge tree gives up once it has seen that the tree is beyond reach.
            while level.size and (nodes < 1e24 or work < 100_000_000) and nodes < 1e290:
                below.size = 0
                while level.size:
                    end = level.size
                    ended = self.expand(&level, &below)
                    for k in range(level.size, end):
                        nodes += 2 * scale * copies(&level)[k]
                        leaves += (ended >> (k - level.size) & 1) * scale * copies(&level)[k]
                    work += self.step_nanoseconds()
                    sink.tick(self.step_nanoseconds())
                seed = seed * 6364136223846793005ULL + 1442695040888963407ULL
                scale *= thin(&below, &level, promise, population, self.node_words, seed)
        return nodes, leaves
