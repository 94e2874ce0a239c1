# The tables of one subtree of the branch kernel, without the columns that its root has fixed.

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from csbp.kernels.arena cimport Arena, release, reserve
from csbp.kernels.sink cimport Sink, bit_of
from csbp.kernels.vector cimport LANES

cdef enum:
    MINUS = 0
    MIDDLE = 64
    PLUS = 128
    BOUND_SHIFT = 2  # bands are held in fours, to fit 16 bits


# A node's words: these two, its quads of x, and its pairs of w.
cdef enum:
    LOAD  # the total size of its weights, as a 15-bit share of a heavy node's, in both halves
    COPIES  # in a probe, a float for how many nodes it stands for
    FIRST_QUAD


cdef struct Pool:
    int32_t *words  # word q of node k is words[q * stride + k]
    int stride, size


cdef struct RowPair:
    int32_t hinge_low, hinge_high, centre, radius


ctypedef fused Entry:
    int8_t
    int16_t


cdef inline void add_multiple(int32_t *sums, const Entry *column, int by, int m) noexcept nogil:
    cdef int a, k
    for a in range(m // 8):
        for k in range(8):
            sums[8 * a + k] += by * column[8 * a + k]


cdef inline int32_t *node_word(Pool *pool, int node, int word) noexcept nogil:
    return pool.words + word * pool.stride + node


cdef inline uint8_t *node_byte(Pool *pool, int node, int column) noexcept nogil:
    return <uint8_t *>node_word(pool, node, FIRST_QUAD + (column >> 2)) + (column & 3)


cdef inline int clamped(int bound) noexcept nogil:
    return max(-32766, min(32766, bound))


cdef class Subtree:
    cdef:
        Arena arena
        int n, m  # m is a multiple of 8, padded with rows that always hold
        int row_count  # without that padding

        # By column, for every column.
        const int16_t[:, ::1] fine
        const int8_t[:, ::1] guess, kicks, score_entries
        const int32_t[:, ::1] bounds
        const int32_t[::1] origins, order
        bint all_rows

        # For the subtree in hand, whose fixed columns are folded into the rows' constants.
        int active, quads, node_words, lookup_stride
        int *columns
        uint8_t *root
        uint64_t *root_bits
        uint64_t *bits
        int32_t *fixed_sums
        int32_t *leaf_sums
        int32_t *guess_start
        int32_t *guess_table
        int32_t *lookup_table
        int32_t *score_table
        int32_t *fine_table
        RowPair *rows

    def __init__(self, tables):
        self.fine, self.guess = tables.fine, tables.guess
        self.kicks, self.score_entries = tables.kicks, tables.scores
        self.bounds, self.all_rows = tables.bounds, tables.all_rows
        self.origins, self.order = tables.origins, tables.order
        self.n, self.m = self.fine.shape[0], self.fine.shape[1]
        self.row_count = tables.row_count
        cdef:
            const int32_t[:, ::1] hinges = tables.hinges
            Arena *arena = &self.arena
            size_t p, n = self.n + 8, m = self.m
        self.columns = <int *>reserve(arena, 4 * n)
        self.root = <uint8_t *>reserve(arena, n)
        self.root_bits = <uint64_t *>reserve(arena, n)
        self.bits = <uint64_t *>reserve(arena, n)
        self.fixed_sums = <int32_t *>reserve(arena, 4 * m)
        self.leaf_sums = <int32_t *>reserve(arena, 4 * m)
        self.guess_start = <int32_t *>reserve(arena, 4 * m)
        self.guess_table = <int32_t *>reserve(arena, m * n)
        self.lookup_table = <int32_t *>reserve(arena, m * (n + 32))
        self.score_table = <int32_t *>reserve(arena, m * n)
        self.fine_table = <int32_t *>reserve(arena, 2 * m * n)
        self.rows = <RowPair *>reserve(arena, sizeof(RowPair) * m // 2)
        for p in range(m // 2):
            self.rows[p].hinge_low, self.rows[p].hinge_high = hinges[0, p], hinges[1, p]

    def __dealloc__(self):
        release(&self.arena)

    @cython.final
    cdef Pool new_pool(self, int capacity) except *:
        cdef Pool pool
        cdef size_t node_bytes = 4 * FIRST_QUAD + self.n + 4 + 2 * self.m
        pool.stride, pool.size = (capacity + 2 * LANES) | 16, 0
        pool.words = <int32_t *>reserve(&self.arena, node_bytes * pool.stride)
        return pool

    @cython.final
    cdef void enter(self, const uint8_t *point, Pool *pool) noexcept nogil:
        """Set the tables up for the subtree under `point`, and make it the pool's only node."""
        cdef int i, j, a, sign
        memcpy(self.root, point, self.n)
        memset(self.root_bits, 0, 8 * ((self.n + 63) // 64))
        for a in range(self.m):
            self.fixed_sums[a] = 0
            self.guess_start[a] = -self.origins[a]
        self.active = 0
        for j in range(self.n):
            i = self.order[j]
            sign = (point[i] == PLUS) - (point[i] == MINUS)
            if sign == 0:
                self.columns[self.active] = i
                self.active += 1
            elif sign > 0:
                self.root_bits[i >> 6] |= bit_of(i)
            add_multiple(self.fixed_sums, &self.fine[i, 0], sign, self.m)
            add_multiple(self.guess_start, &self.guess[i, 0], 64 * sign if sign else -64, self.m)
        self.quads = max(1, (self.active + 3) // 4)
        self.node_words = FIRST_QUAD + self.quads + self.m // 2
        self.fill_tables()
        self.fill_bands()
        pool.size = 1
        for j in range(self.node_words):
            node_word(pool, 0, j)[0] = 0
        for j in range(self.active):  # so the columns of padding stay at MINUS
            node_byte(pool, 0, j)[0] = point[self.columns[j]]

    @cython.final
    cdef void fill_tables(self) noexcept nogil:
        cdef:
            int j, k, a, m = self.m, quads = self.quads, pairs = m // 2
            int stride = (self.active + 15) & ~15
            const int8_t *guess
            const int32_t *source
            int8_t *guess_bytes
        self.lookup_stride = stride
        memset(self.guess_table, 0, 4 * m * quads)
        memset(self.fine_table + 4 * pairs * (quads - 1), 0, 16 * pairs)
        for j in range(self.active):
            guess = &self.guess[self.columns[j], 0]
            guess_bytes = <int8_t *>self.guess_table + 32 * (j >> 2) + (j & 3)
            for a in range(m // 8):
                for k in range(8):
                    guess_bytes[32 * quads * a + 4 * k] = guess[8 * a + k]
            source = <const int32_t *>&self.fine[self.columns[j], 0]
            for a in range(pairs):
                self.fine_table[4 * (pairs * (j >> 2) + a) + (j & 3)] = source[a]
            source = <const int32_t *>&self.kicks[self.columns[j], 0]
            for a in range(m // 4):
                self.lookup_table[stride * a + j] = source[a]
            source = <const int32_t *>&self.score_entries[self.columns[j], 0]
            for a in range(m // 4):
                self.score_table[2 * m * (j >> 3) + 8 * a + (j & 7)] = source[a]

    @cython.final
    cdef void fill_bands(self) noexcept nogil:
        """Centres and radii, rounded outward, of what the active columns must sum to."""
        cdef int a, low, high, centre
        for a in range(self.m):
            # Clamping can only widen the band within the reach of the active columns.
            low = clamped((self.bounds[0, a] - self.fixed_sums[a]) >> BOUND_SHIFT)
            high = clamped(-((self.fixed_sums[a] - self.bounds[1, a]) >> BOUND_SHIFT))
            centre = (low + high) >> 1
            (<int16_t *>&self.rows[a >> 1].centre)[a & 1] = centre
            (<int16_t *>&self.rows[a >> 1].radius)[a & 1] = high - centre

    @cython.final
    cdef void whole_point(self, Pool *pool, int node, uint8_t *point) noexcept nogil:
        cdef int j
        memcpy(point, self.root, self.n)
        for j in range(self.active):
            point[self.columns[j]] = node_byte(pool, node, j)[0]

    @cython.final
    cdef int report_leaf(self, const uint8_t *x, Sink sink) except -1 nogil:
        """Check the node whose first quad is at x, in a vector of nodes."""
        cdef:
            int a, i, j, plus
            int32_t outside = 0, unsure = 0
            int32_t *sums = self.leaf_sums
        memcpy(sums, self.fixed_sums, 4 * self.m)
        memcpy(self.bits, self.root_bits, 8 * sink.words)
        for j in range(self.active):
            i = self.columns[j]
            plus = x[4 * LANES * (j >> 2) + (j & 3)] >> 7
            self.bits[i >> 6] |= bit_of(i) * plus
            add_multiple(sums, &self.fine[i, 0], 2 * plus - 1, self.m)
        for a in range(self.m):
            outside |= (sums[a] - self.bounds[0, a]) | (self.bounds[1, a] - sums[a])
            unsure |= (sums[a] - self.bounds[2, a]) | (self.bounds[3, a] - sums[a])
        if outside < 0:
            return 0
        return sink.accept(self.bits) if unsure >= 0 and self.all_rows else sink.offer(self.bits)
