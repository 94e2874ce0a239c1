"""Where every engine sends what it finds, and its only contact with Python while it runs."""

import numpy as np

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from csbp.kernels.vector cimport lowest_bit

cdef enum:
    CAPACITY = 1 << 15
    DOUBT_CAPACITY = 1 << 12
    HEARTBEAT_NANOSECONDS = 15_000_000


cdef class Sink:
    """Calls `deliver(count, solutions, doubts)` at each heartbeat and when a buffer fills.

    `count` is the number of new solutions, which `solutions` lists if `listing`. `doubts` are
    further x that the 64-bit bands cannot decide. An exception from `deliver` ends the kernel.
    """

    def __init__(self, bands, window, bint listing, deliver):
        self.matrix, self.bounds = bands
        self.n = self.matrix.shape[1]
        self.words = (self.n + 63) // 64
        self.listing, self.windowed = listing, window is not None
        self.wants_each = self.listing or self.windowed
        if self.windowed:
            self.window_weights = window.weights
            self.window_first, self.window_width = window.first, window.last - window.first
        self.solutions = np.empty((CAPACITY if listing else 1, self.words), dtype=np.uint64)
        self.doubts = np.empty((DOUBT_CAPACITY, self.words), dtype=np.uint64)
        self.signs = np.empty(self.n, dtype=np.int64)
        self.batch_size = 1  # grows, so that a caller who wants one solution gets it at once
        self.deliver = deliver

    cdef int offer(self, const uint64_t *x) except -1 nogil:
        """Take an x that may or may not be a solution."""
        cdef:
            int a, i
            int64_t total
            bint sure = True
        for i in range(self.n):
            self.signs[i] = 0 if x[i >> 6] & bit_of(i) else -1
        for a in range(self.matrix.shape[0]):
            total = 0
            for i in range(self.n):
                total += (self.matrix[a, i] ^ self.signs[i]) - self.signs[i]
            if total < self.bounds[0, a] or total > self.bounds[1, a]:
                return self.tick(self.n * (a + 1) // 2)
            sure &= self.bounds[2, a] <= total <= self.bounds[3, a]
        if sure:
            self.accept(x)
        elif self.in_window(x):
            memcpy(&self.doubts[self.doubt_count, 0], x, 8 * self.words)
            self.doubt_count += 1
            if self.doubt_count == DOUBT_CAPACITY:
                with gil:
                    self.flush()
        return self.tick(self.n * self.matrix.shape[0] // 2)

    cdef int accept(self, const uint64_t *x) except -1 nogil:
        """Take an x that is known to satisfy every row."""
        cdef int k
        if not self.in_window(x):
            return 0
        self.count += 1
        if self.listing:
            for k in range(self.words):
                self.solutions[self.solution_count, k] = x[k]
            self.solution_count += 1
            if self.solution_count == self.batch_size:
                self.batch_size = min(8 * self.batch_size, CAPACITY)
                with gil:
                    self.flush()
        return 0

    cdef bint in_window(self, const uint64_t *x) noexcept nogil:
        cdef:
            uint32_t key = 0
            uint64_t bits
            int k
        if not self.windowed:
            return True
        for k in range(self.words):
            bits = x[k]
            while bits:
                key += self.window_weights[64 * k + 63 - lowest_bit(bits)]
                bits &= bits - 1
        return <uint32_t>(key - self.window_first) <= self.window_width

    cdef int tick(self, int64_t nanoseconds) except -1 nogil:
        """Note roughly how long the kernel has worked since its last call."""
        self.work += nanoseconds
        if self.work > HEARTBEAT_NANOSECONDS:
            with gil:
                self.flush()
        return 0

    cpdef int flush(self) except -1:
        found = (
            self.count,
            self.solutions.base[: self.solution_count].copy(),
            self.doubts.base[: self.doubt_count].copy(),
        )
        self.count = self.solution_count = self.doubt_count = self.work = 0
        self.deliver(*found)
        return 0
