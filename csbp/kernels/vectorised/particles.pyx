# distutils: extra_compile_args = -fno-trapping-math -fno-math-errno
"""The steps of sequential Monte Carlo: extend every particle by both signs, then thin.

A particle is a setting of the first signs, with its exact row sums and its log weight. The guide
only chooses who survives. A survivor's weight is divided by its chance, so no error in the guide
can bias the total.
"""

import numpy as np

from libc.math cimport INFINITY, logf, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from csbp.kernels.vectorised.elementary cimport decay, larger, smaller

cdef float CERTAIN = 2.0 ** 32  # a chance of 1, in fixed point
cdef float ROW_COST_CAP = 2000
cdef float SHARPNESS = 0.9  # a guide that trusts itself less gives the weights a lighter tail
cdef float HINGE = 2.65, CUBIC = 0.038  # -log Phi(z) is near CUBIC max(HINGE - z, 0)^3 ...
cdef float BEND = 4.4  # ... until this far past the hinge, and from there on quadratic
cdef float GAIN = 0.6, STIFFNESS = 0.4  # the weight of the look ahead, fitted on random rows
cdef enum:
    AHEAD = 32  # columns


cdef class Population:
    """At most `size` particles or so, on int32 columns whose sums stay within 2^30."""

    cdef const int32_t[:, ::1] columns
    cdef const int32_t[::1] lower, upper
    cdef int32_t[:, :, ::1] sums  # two generations, which take turns
    cdef uint64_t[:, :, ::1] signs
    cdef double[:, ::1] log_weight
    cdef double[::1] variance  # of each row's sum over the columns to come
    cdef int32_t[::1] reach, least, most
    cdef float[::1] slope, above, below, force, share
    cdef float[:, ::1] ahead  # each row's next entries, in sigmas
    cdef double[::1] log_score  # for each child, its log weight plus its log guide
    cdef float[::1] score
    cdef int32_t[::1] survivors
    cdef int length, size, alive
    cdef readonly int count, step
    cdef readonly bint thinned  # false as long as every viable particle has been kept

    def __init__(self, columns, lower, upper, reach, variance, int size):
        self.columns, self.lower, self.upper = columns, lower, upper
        self.reach, self.variance = reach.copy(), variance.copy()
        self.length, self.size, self.count = columns.shape[1], size, 1
        cdef int room = size + 4  # rounding can let one or two more survive
        self.sums = np.zeros((2, room, self.length), dtype=np.int32)
        self.signs = np.zeros((2, room, len(columns) // 64 + 1), dtype=np.uint64)
        self.log_weight = np.zeros((2, room))
        self.log_score, self.score = np.zeros(2 * room), np.zeros(2 * room, dtype=np.float32)
        self.survivors = np.zeros(2 * room, dtype=np.int32)
        self.least, self.most = np.zeros((2, self.length), dtype=np.int32)
        self.slope, self.above, self.below, self.force, self.share = np.zeros(
            (5, self.length), dtype=np.float32
        )
        self.ahead = np.zeros((self.length, AHEAD), dtype=np.float32)

    def particles(self):
        """The row sums, packed signs and log weights."""
        arrays = [self.sums, self.signs, self.log_weight]
        return [np.asarray(array)[self.step % 2, :self.count] for array in arrays]

    def advance(self, const uint64_t[::1] draws):
        """Take one column for each 64 random bits."""
        cdef int k
        with nogil:
            for k in range(min(draws.shape[0], self.columns.shape[0] - self.step)):
                self.aim_guide()
                self.score_children()
                self.look_ahead()
                self.thin(draws[k])
                self.step += 1

    cdef void aim_guide(self) noexcept nogil:
        """For each row, the sums that can still end in its band, and their distance in sigmas."""
        cdef int a, entry
        for a in range(self.length):
            entry = self.columns[self.step, a]
            self.reach[a] -= entry if entry > 0 else -entry
            self.variance[a] -= <double>entry * entry
            self.least[a] = self.lower[a] - self.reach[a]
            self.most[a] = self.upper[a] + self.reach[a]
            self.slope[a] = 1 / sqrt(max(self.variance[a], 1))
            # Sums are two apart, so each end of the band stands for one more.
            self.above[a] = HINGE - self.slope[a] * (self.upper[a] + 1)
            self.below[a] = HINGE + self.slope[a] * (self.lower[a] - 1)

    cdef void score_children(self) noexcept nogil:
        cdef const int32_t* column = &self.columns[self.step, 0]
        cdef const int32_t* least = &self.least[0]
        cdef const int32_t* most = &self.most[0]
        cdef const float* slope = &self.slope[0]
        cdef const float* above = &self.above[0]
        cdef const float* below = &self.below[0]
        cdef const int32_t* sums
        cdef int a, k, now = self.step % 2, length = self.length
        cdef int32_t minus, plus, minus_cost, plus_cost, minus_dead, plus_dead
        # Costs are added as integers, which the compiler may do in any order.
        cdef float unit = 2.0 ** 30 / (length * ROW_COST_CAP / CUBIC)
        cdef double weight, nats = SHARPNESS * CUBIC / unit
        if self.step + 1 == self.columns.shape[0]:
            nats = 0
        self.alive = 0
        for k in range(self.count):
            sums = &self.sums[now, k, 0]
            minus_cost = plus_cost = minus_dead = plus_dead = 0
            for a in range(length):
                minus, plus = sums[a] - column[a], sums[a] + column[a]
                minus_cost += <int32_t>(unit * row_cost(slope[a] * minus, above[a], below[a]))
                plus_cost += <int32_t>(unit * row_cost(slope[a] * plus, above[a], below[a]))
                minus_dead |= (minus - least[a]) | (most[a] - minus)  # negative if either is
                plus_dead |= (plus - least[a]) | (most[a] - plus)
            weight = self.log_weight[now, k]
            self.log_score[2 * k] = -INFINITY if minus_dead < 0 else weight - nats * minus_cost
            self.log_score[2 * k + 1] = -INFINITY if plus_dead < 0 else weight - nats * plus_cost
            self.alive += (minus_dead >= 0) + (plus_dead >= 0)

    cdef void look_ahead(self) noexcept nogil:
        """Favour the particles whose rows agree on what the next columns should do.

        The costs treat rows as independent, which fails once few columns are left.
        """
        cdef int a, i, k, left = self.columns.shape[0] - self.step - 1
        cdef float entry, bonus, gain
        if self.alive <= self.size or not 0 < left <= 2 * AHEAD:
            return
        for a in range(self.length):
            self.share[a] = 0
            for i in range(AHEAD):
                entry = self.slope[a] * self.columns[self.step + 1 + i, a] if i < left else 0
                self.ahead[a, i] = entry
                self.share[a] += entry * entry
        gain = GAIN / (1 + STIFFNESS * self.length / left)
        for k in range(self.count):
            bonus = gain * self.agreement(&self.sums[self.step % 2, k, 0])
            self.log_score[2 * k] += bonus
            self.log_score[2 * k + 1] += bonus

    cdef float agreement(self, const int32_t* sums) noexcept nogil:
        """The squared fields on the columns ahead, less what unrelated rows would give."""
        cdef const float* slope = &self.slope[0]
        cdef const float* above = &self.above[0]
        cdef const float* below = &self.below[0]
        cdef const float* share = &self.share[0]
        cdef const float* ahead = &self.ahead[0, 0]
        cdef float* force = &self.force[0]
        cdef float field[AHEAD]
        cdef float z, pull, total, unit = 1024
        cdef int32_t expected = 0, actual = 0
        cdef Py_ssize_t a, i, r, length = self.length
        for a in range(length):
            z = slope[a] * sums[a]
            pull = tail_force(above[a] + z) - tail_force(below[a] - z)
            force[a] = pull
            expected += <int32_t>(unit * pull * pull * share[a])
        for i in range(AHEAD):
            field[i] = 0
        for a in range(0, length, 8):  # eight rows a pass, which are padded to whole vectors
            for i in range(AHEAD):
                total = force[a] * ahead[a * AHEAD + i]
                for r in range(1, 8):
                    total += force[a + r] * ahead[(a + r) * AHEAD + i]
                field[i] += total
        for i in range(AHEAD):
            actual += <int32_t>(unit * smaller(field[i] * field[i], 16384))
        # The cap is for rows that are all alike, whose agreement says nothing new.
        return smaller(<float>actual - <float>expected, <float>2 * expected) / unit

    cdef void set_chances(self) noexcept nogil:
        """Chances in proportion to the scores but at most 1, which total at most the size."""
        cdef const double* log_score = &self.log_score[0]
        cdef float* score = &self.score[0]
        cdef int _, j, certain, children = 2 * self.count
        cdef double rest, best = -INFINITY
        cdef float chance, threshold = INFINITY
        if self.alive <= self.size:
            for j in range(children):
                score[j] = log_score[j] > -INFINITY
            return
        self.thinned = True
        for j in range(children):
            best = max(best, log_score[j])
        for j in range(children):
            chance = decay(smaller(<float>(best - log_score[j]), 60))
            score[j] = chance if log_score[j] > -INFINITY else 0
        for _ in range(2):
            rest, certain = 0, 0
            for j in range(children):
                certain += score[j] >= threshold
                rest += score[j] * (score[j] < threshold)
            if certain < self.size:
                threshold = rest / (self.size - certain)
        for j in range(children):
            score[j] = smaller(score[j] / threshold, 1)

    cdef void thin(self, uint64_t draw) noexcept nogil:
        """Systematic sampling: a child survives if its chance carries the total past an integer."""
        cdef int a, j, k, kept = 0, now = self.step % 2, length = self.length
        cdef const int32_t* column = &self.columns[self.step, 0]
        cdef const int32_t* old
        cdef int32_t* new
        cdef int32_t sign
        cdef int64_t position = draw >> 32
        cdef uint64_t state = <uint32_t>draw
        self.set_chances()
        for k in range(self.count):
            # Siblings come in random order, or chances near 1/2 would give all the same sign.
            state = state * 6364136223846793005ULL + 1442695040888963407ULL
            j = 2 * k + (state >> 63)
            for a in range(2):
                self.survivors[kept] = j ^ a
                position += <int64_t>(self.score[j ^ a] * CERTAIN)
                kept = position >> 32
        for k in range(kept):
            j = self.survivors[k]
            old, new, sign = &self.sums[now, j >> 1, 0], &self.sums[1 - now, k, 0], 2 * (j & 1) - 1
            for a in range(length):
                new[a] = old[a] + sign * column[a]
            for a in range(self.signs.shape[2]):
                self.signs[1 - now, k, a] = self.signs[now, j >> 1, a]
            self.signs[1 - now, k, self.step >> 6] |= <uint64_t>(j & 1) << (63 - (self.step & 63))
            self.log_weight[1 - now, k] = self.log_weight[now, j >> 1] - logf(self.score[j])
        self.count = kept


cdef inline float row_cost(float z, float above, float below) noexcept nogil:
    return smaller(tail_cost(above + z) + tail_cost(below - z), ROW_COST_CAP / CUBIC)


cdef inline float tail_force(float excess) noexcept nogil:
    cdef float past = smaller(larger(excess, 0), BEND)
    return <float>3 * CUBIC * past * past


cdef inline float tail_cost(float excess) noexcept nogil:
    cdef float past = larger(excess, 0), beyond = larger(excess - BEND, 0)
    return past * past * past - beyond * beyond * beyond
