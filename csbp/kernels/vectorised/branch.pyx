"""Branch and bound with one node in each vector lane; csbp.exact.branch has the mathematics.

A node is a point x in [-1, 1]^n held as bytes 64 (x + 1): 0 and 128 are fixed signs, and all
between is free. It also carries its weights w on the rows.
A lane holds four columns as bytes, or two columns or rows as 16-bit halves.
"""

import numpy as np

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from csbp.kernels.arena cimport Arena, release, reserve
from csbp.kernels.sink cimport Sink, bit_of
from csbp.kernels.vector cimport *  # no-cython-lint

cdef enum:
    MINUS = 0
    MIDDLE = 64
    PLUS = 128
    GUESS_SHIFT = 3  # a guessed row sum is 8 units for each unit of the byte matrix
    WEIGHT_SHIFT = 3
    MAX_EXCESS = 1023
    FORCING = 0x7FFF  # a cost above any real one, which keeps a fixed sign as it is
    BOUND_SHIFT = 2  # bands are held in fours, to fit 16 bits

# What csbp.exact.branch must respect so that the bound's arithmetic cannot overflow.
MAX_ENTRY = 2**15 - 1
MAX_ROW_TOTAL = (2**15 - 4) << BOUND_SHIFT
MAX_COLUMN_TOTAL = (2**31 - 2**17) // (MAX_EXCESS << WEIGHT_SHIFT)
MAX_ROWS = 1024
MAX_COLUMNS = 1000
VECTOR_LANES = LANES


cdef struct Pool:
    int32_t *words  # word q of node k is words[q * stride + k]: its quads of x, then its pairs of w
    int stride, size


cdef struct RowPair:
    int32_t hinge_low, hinge_high, centre, radius


cdef inline Vec joined(Vec low, Vec high, int shift) noexcept nogil:
    """Two vectors of 32-bit sums, each shifted down, as one of 16-bit pairs."""
    return v_halves(v_sar32(low, shift), v_shl32(high, 16 - shift))


cdef inline Vec doubled(Vec a) noexcept nogil:
    """Each lane's low half, in both halves."""
    return v_halves(a, v_shl32(a, 16))


cdef inline Vec column_pair(Vec quad, int odd) noexcept nogil:
    """Columns 0 and 2 of a quad, or 1 and 3, as 64 x."""
    return v_sub16(v_shr16(quad, 8) if odd else v_and(quad, v_splat16(255)), v_splat16(MIDDLE))


cdef inline Vec pair_indices(int pair) noexcept nogil:
    cdef int first = 4 * (pair >> 1) + (pair & 1)
    return v_splat32(first | (first + 2) << 16)


cdef inline void byte_product(
    Vec *sums, const Vec *bytes, const int32_t *table, int depth, const int32_t *start
) noexcept nogil:
    """Eight dot products of `depth` quads; the table holds quad q of product k at [8 q + k]."""
    cdef:
        Vec tile[8]
        int k, q
    for k in range(8):
        tile[k] = v_splat32(start[k])
    for q in range(depth):
        for k in range(8):
            tile[k] = v_dot8(tile[k], bytes[q], v_splat32(table[8 * q + k]))
    for k in range(8):
        sums[k] = tile[k]


@cython.final
cdef class Tree:
    """The search tree of one set of rows, with the working memory of one thread."""

    cdef:
        Arena arena
        int n, m  # m is a multiple of 8, padded with rows that always hold
        int used_pairs  # of rows, without most of that padding
        bint scored  # if not, the first free column is the next
        int score_shift
        int16_t step, keep, tight_slope, tight_offset, tight_floor, firmness, kick, memory, push

        # By column, for every column.
        const int16_t[:, ::1] fine
        const int8_t[:, ::1] guess, squares
        const int32_t[:, ::1] bounds
        const int32_t[::1] origins, order
        bint all_rows

        # For the subtree in hand, whose fixed columns are folded into the rows' constants.
        int active, quads, lookup_stride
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
        Pool stack

        # For the nodes in hand.
        Vec *x
        Vec *old_w
        Vec *r
        Vec *tight
        Vec *w
        Vec *c
        Vec *corners

        readonly int64_t nodes, leaves

    def __init__(self, tables):
        self.fine, self.guess, self.bounds = tables.fine, tables.guess, tables.bounds
        self.origins, self.order, self.all_rows = tables.origins, tables.order, tables.all_rows
        self.n, self.m = self.fine.shape[0], self.fine.shape[1]
        self.used_pairs = (tables.row_count + 1) // 2
        self.scored = tables.squares is not None
        self.squares = tables.squares if self.scored else tables.guess
        self.score_shift, self.step, self.keep = tables.score_shift, tables.step, tables.keep
        self.tight_slope, self.tight_offset, self.tight_floor = tables.tightness
        self.firmness, self.kick = tables.firmness, tables.kick
        self.memory, self.push = tables.memory, tables.push
        self.allocate()
        cdef:
            const int32_t[:, ::1] hinges = tables.hinges
            int p
        for p in range(self.m // 2):
            self.rows[p].hinge_low = hinges[0, p]
            self.rows[p].hinge_high = hinges[1, p]

    cdef int allocate(self) except -1:
        cdef:
            Arena *arena = &self.arena
            size_t n = self.n + 8, m = self.m
        self.columns = <int *>reserve(arena, 4 * n)
        self.root = <uint8_t *>reserve(arena, n)
        self.root_bits = <uint64_t *>reserve(arena, n)
        self.bits = <uint64_t *>reserve(arena, n)
        self.fixed_sums = <int32_t *>reserve(arena, 4 * m)
        self.leaf_sums = <int32_t *>reserve(arena, 4 * m)
        self.guess_start = <int32_t *>reserve(arena, 4 * m)
        self.guess_table = <int32_t *>reserve(arena, m * n)
        self.lookup_table = <int32_t *>reserve(arena, 2 * m * (n + 16))
        self.score_table = <int32_t *>reserve(arena, m * n)
        self.fine_table = <int32_t *>reserve(arena, 2 * m * n)
        self.rows = <RowPair *>reserve(arena, sizeof(RowPair) * m // 2)
        self.x = <Vec *>reserve(arena, sizeof(Vec) * n // 4)
        self.old_w = <Vec *>reserve(arena, sizeof(Vec) * m // 2)
        self.r = <Vec *>reserve(arena, sizeof(Vec) * m // 2)
        self.tight = <Vec *>reserve(arena, sizeof(Vec) * m // 4)
        self.w = <Vec *>reserve(arena, sizeof(Vec) * m)
        self.c = <Vec *>reserve(arena, sizeof(Vec) * n)
        self.corners = <Vec *>reserve(arena, sizeof(Vec) * n)
        return 0

    def __dealloc__(self):
        release(&self.arena)

    cdef Pool new_pool(self, int capacity) except *:
        cdef Pool pool
        pool.stride, pool.size = (capacity + 2 * LANES) | 16, 0
        pool.words = <int32_t *>reserve(&self.arena, <size_t>pool.stride * (self.n + 4 + 2 * self.m))
        return pool

    # Moving between whole points and the subtree's columns.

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
        self.fill_tables()
        self.fill_bands()
        pool.size = 1
        for j in range(4 * self.quads):
            node_byte(pool, 0, j)[0] = point[self.columns[j]] if j < self.active else MINUS
        for a in range(self.used_pairs):
            pool.words[(self.quads + a) * pool.stride] = 0

    cdef void fill_tables(self) noexcept nogil:
        cdef:
            int j, k, a, m = self.m, quads = self.quads, pairs = self.used_pairs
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
                self.lookup_table[stride * a + j] = halves(16 * guess[2 * a], 16 * guess[2 * a + 1])
            source = <const int32_t *>&self.squares[self.columns[j], 0]
            for a in range(m // 4):
                self.score_table[2 * m * (j >> 3) + 8 * a + (j & 7)] = source[a]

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

    cdef void whole_point(self, Pool *pool, int node, uint8_t *point) noexcept nogil:
        cdef int j
        memcpy(point, self.root, self.n)
        for j in range(self.active):
            point[self.columns[j]] = node_byte(pool, node, j)[0]

    cdef int report_leaf(self, int lane, Sink sink) except -1 nogil:
        cdef:
            int a, i, j, plus
            int32_t outside = 0, unsure = 0
            int32_t *sums = self.leaf_sums
        memcpy(sums, self.fixed_sums, 4 * self.m)
        memcpy(self.bits, self.root_bits, 8 * sink.words)
        for j in range(self.active):
            i = self.columns[j]
            plus = (<uint8_t *>&self.x[j >> 2])[4 * lane + (j & 3)] >> 7
            self.bits[i >> 6] |= bit_of(i) * plus
            add_multiple(sums, &self.fine[i, 0], 2 * plus - 1, self.m)
        for a in range(self.m):
            outside |= (sums[a] - self.bounds[0, a]) | (self.bounds[1, a] - sums[a])
            unsure |= (sums[a] - self.bounds[2, a]) | (self.bounds[3, a] - sums[a])
        if outside < 0:
            return 0
        return sink.accept(self.bits) if unsure >= 0 and self.all_rows else sink.offer(self.bits)

    # One step of the search, for a vector of nodes.

    cdef unsigned expand(self, Pool *source, Pool *target) noexcept nogil:
        """Replace the top nodes of `source` by their surviving children in `target`.

        Returns the lanes of self.x that were leaves.
        """
        cdef:
            int q, taken = min(source.size, LANES)
            unsigned lanes = (1u << taken) - 1, leaves
            Vec column, value
            Vec slack[2]
        source.size -= taken
        for q in range(self.quads):
            self.x[q] = v_load(source.words + q * source.stride + source.size)
        for q in range(self.used_pairs):
            self.old_w[q] = v_load(source.words + (self.quads + q) * source.stride + source.size)
        self.guess_row_sums()
        self.choose_column(&column, &value)
        self.weigh_rows(column, value, slack)
        self.combine_rows(doubled(column), slack)
        # A leaf has no column to move, so its first child is itself under fresh weights.
        leaves = lanes & v_negative_lanes(column)
        lanes &= ~leaves
        self.nodes += taken + popcount64(lanes)
        self.push_survivors(slack, lanes, target)
        leaves &= ~v_negative_lanes(slack[0])
        self.leaves += popcount64(leaves)
        return leaves

    cdef inline void guess_row_sums(self) noexcept nogil:
        """r = G x, and how tight that makes each row."""
        cdef:
            int a, k, quads = self.quads
            Vec sums[8]
            Vec tight[4]
            Vec r, excess
            Vec slope = v_splat16(self.tight_slope), offset = v_splat16(self.tight_offset)
            Vec floor = v_splat16(self.tight_floor), push = v_splat16(self.push)
            const RowPair *rows = self.rows
        for a in range(self.m // 8):
            byte_product(
                sums, self.x, self.guess_table + 8 * quads * a, quads, self.guess_start + 8 * a
            )
            for k in range(4):
                r = joined(sums[2 * k], sums[2 * k + 1], GUESS_SHIFT)
                self.r[4 * a + k] = v_add16(r, v_scale16(self.old_w[4 * a + k], push))
            if self.scored:
                for k in range(4):
                    r = self.r[4 * a + k]
                    excess = v_max16(
                        v_sub16(r, v_splat32(rows[4 * a + k].hinge_high)),
                        v_sub16(v_splat32(rows[4 * a + k].hinge_low), r),
                    )
                    excess = v_add16(v_scale16(excess, slope), offset)
                    tight[k] = v_clip16(excess, floor, v_splat16(128))
                # A quad's bytes are rows 0, 2, 1, 3, and the squares are stored to match.
                self.tight[2 * a] = v_or(tight[0], v_shl16(tight[1], 8))
                self.tight[2 * a + 1] = v_or(tight[2], v_shl16(tight[3], 8))

    cdef inline void choose_column(self, Vec *column, Vec *value) noexcept nogil:
        """Each lane's free column of highest score, or -1 if there is none, and its 64 x."""
        cdef:
            int p, k, depth = (self.used_pairs + 1) // 2, shift = self.score_shift
            bint scored = self.scored
            int32_t[8] zeros = [0, 0, 0, 0, 0, 0, 0, 0]
            Vec sums[8]
            Vec x, size, score = v_splat16(0), none = v_splat16(-1)
            Vec best = none, index = none, best_x = score, other
            Vec firmness = v_splat16(self.firmness)
        for p in range(2 * self.quads):
            x = column_pair(self.x[p >> 1], p & 1)
            size = v_abs16(x)
            if scored:
                if p & 3 == 0:
                    byte_product(sums, self.tight, self.score_table + self.m * p // 2, depth, zeros)
                k = 2 * (p & 2) + (p & 1)
                score = joined(sums[k], sums[k + 2], shift)
                score = v_add16(score, v_scale16(v_scale16(score, firmness), v_shl16(size, 9)))
            else:
                score = v_sub16(v_splat16(0x7FFF), pair_indices(p))
            score = v_if_equal16(size, v_splat16(MIDDLE), none, score)
            index = v_if_greater16(score, best, pair_indices(p), index)
            best_x = v_if_greater16(score, best, x, best_x)
            best = v_max16(best, score)
        other = v_sar32(best, 16)
        index = v_if_greater16(other, best, v_sar32(index, 16), index)
        column[0] = v_sar32(v_shl32(index, 16), 16)
        value[0] = doubled(v_if_greater16(other, best, v_sar32(best_x, 16), best_x))

    cdef inline void weigh_rows(self, Vec column, Vec value, Vec *slack) noexcept nogil:
        """Both children's weights w, and |w| . radius + w . centre in the units of c."""
        cdef:
            int p, side, active = self.active, stride = self.lookup_stride
            const RowPair *rows = self.rows
            const int32_t *lookup_table = self.lookup_table
            Vec *weights = self.w
            const Vec *parent = self.r
            Vec move[2]
            Vec total[2]
            const Vec *old_w = self.old_w
            Vec entries, r, w, term, kept, memory = v_splat16(self.memory)
            Vec kick = v_if_greater16(v_splat16(0), doubled(column), v_splat16(0), v_splat16(self.kick))
            Vec index = v_max32(column, v_splat32(0))
            Vec top = v_splat16(MAX_EXCESS), bottom = v_splat16(-MAX_EXCESS)
        for side in range(2):
            move[side] = v_sub16(v_splat16(2 * MIDDLE * side - MIDDLE), value)
            move[side] = v_scale16(v_shl16(move[side], 8), kick)
            total[side] = v_splat32(self.used_pairs)  # covers the rounding of each term
        for p in range(self.used_pairs):
            entries = v_lookup32(lookup_table + stride * p, active, index)
            kept = v_scale16(old_w[p], memory)
            for side in range(2):
                r = v_add16(parent[p], v_scale16(entries, move[side]))
                w = v_clip16(r, v_splat32(rows[p].hinge_low), v_splat32(rows[p].hinge_high))
                w = v_clip16(v_add16(v_sub16(r, w), kept), bottom, top)
                w = v_shl16(w, WEIGHT_SHIFT)
                weights[2 * p + side] = w
                term = v_dot16(v_splat32(0), w, v_splat32(rows[p].centre))
                term = v_dot16(term, v_abs16(w), v_splat32(rows[p].radius))
                total[side] = v_add32(total[side], v_sar32(term, 9))
        for side in range(2):
            slack[side] = v_sar32(total[side], 16 - 9 - BOUND_SHIFT)

    cdef inline void combine_rows(self, Vec column, Vec *slack) noexcept nogil:
        """For both children: c = w G / 2^16, and the corner x of least c . x, taken off the slack."""
        cdef:
            int q, p, k, side, pairs = self.used_pairs
            const int32_t *table = self.fine_table
            const Vec *weights = self.w
            const Vec *parent = self.x
            Vec *costs = self.c
            Vec *corners = self.corners
            Vec sums[8]
            Vec total[2]
            Vec x[2]
            Vec entries, c, size, corner
            Vec plus = v_splat16(MIDDLE), minus = v_splat16(-MIDDLE), zero = v_splat16(0)
        total[0] = total[1] = zero
        for q in range(self.quads):
            for k in range(8):
                sums[k] = v_splat32(1 << 15)
            for p in range(pairs):
                for k in range(4):
                    entries = v_splat32(table[k])
                    sums[k] = v_dot16(sums[k], weights[2 * p], entries)
                    sums[4 + k] = v_dot16(sums[4 + k], weights[2 * p + 1], entries)
                table += 4
            for k in range(2):
                x[0] = column_pair(parent[q], k)
                x[1] = v_if_equal16(column, pair_indices(2 * q + k), plus, x[0])
                x[0] = v_if_equal16(column, pair_indices(2 * q + k), minus, x[0])
                size = v_abs16(x[0])
                for side in range(2):
                    c = joined(sums[4 * side + k], sums[4 * side + k + 2], 16)
                    corner = v_if_equal16(size, plus, x[side], v_if_greater16(c, zero, minus, plus))
                    total[side] = v_dot16(total[side], c, corner)
                    corners[4 * q + 2 * side + k] = corner
                    costs[4 * q + 2 * side + k] = v_if_equal16(size, plus, v_splat16(FORCING), c)
        for side in range(2):
            # Each c is off by at most a half, and the rows' term by less than one.
            slack[side] = v_add32(slack[side], v_splat32(self.active // 2 + 2))
            slack[side] = v_sub32(slack[side], v_sar32(total[side], 6))

    cdef inline void push_survivors(self, const Vec *slack, unsigned lanes, Pool *pool) noexcept nogil:
        """Drop children of negative slack. In the rest, fix forced signs and step the others."""
        cdef:
            int q, k, side, stride = pool.stride, quads = self.quads
            const Vec *weights = self.w
            const Vec *parent = self.x
            const Vec *costs = self.c
            const Vec *corners = self.corners
            int32_t *top[2]
            unsigned alive[2]
            Vec limit[2]
            Vec decayed[2]
            Vec pair[2]
            Vec c, x, keep = v_splat16(self.keep), step = v_splat16(self.step)
        for side in range(2):
            alive[side] = lanes & ~v_negative_lanes(slack[side])
            limit[side] = doubled(v_min32(v_sar32(slack[side], 1), v_splat32(FORCING - 1)))
            top[side] = pool.words + pool.size
            pool.size += popcount64(alive[side])
        for q in range(quads):
            for k in range(2):
                decayed[k] = v_scale16(column_pair(parent[q], k), keep)
            for side in range(2):
                for k in range(2):
                    c = costs[4 * q + 2 * side + k]
                    x = v_sub16(decayed[k], v_scale16(c, step))
                    x = v_clip16(x, v_splat16(1 - MIDDLE), v_splat16(MIDDLE - 1))
                    pair[k] = v_if_greater16(v_abs16(c), limit[side], corners[4 * q + 2 * side + k], x)
                x = v_add16(v_add16(pair[0], v_shl16(pair[1], 8)), v_splat16(257 * MIDDLE))
                v_store(top[side] + q * stride, v_compress32(x, alive[side]))
        for q in range(self.used_pairs):
            for side in range(2):
                x = v_compress32(weights[2 * q + side], alive[side])
                v_store(top[side] + (quads + q) * stride, x)

    # Whole searches.

    cdef inline int64_t step_nanoseconds(self) noexcept nogil:
        return 100 + self.quads * self.m

    cdef int exhaust(self, const uint8_t *point, Sink sink) except -1 nogil:
        cdef unsigned leaves
        self.enter(point, &self.stack)
        while self.stack.size:
            leaves = self.expand(&self.stack, &self.stack)
            while leaves:
                self.report_leaf(lowest_bit(leaves), sink)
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
            double nodes = 0, leaves = 0, weight = 1
            int64_t work = 0
        with nogil:
            self.enter(&point[0], &level)
            # A probe of a huge tree gives up once it has seen that the tree is beyond reach.
            while level.size and (nodes < 1e24 or work < 100_000_000) and nodes < 1e290:
                self.nodes = self.leaves = below.size = 0
                while level.size:
                    self.expand(&level, &below)
                    work += self.step_nanoseconds()
                    sink.tick(self.step_nanoseconds())
                nodes += weight * self.nodes
                leaves += weight * self.leaves
                weight *= max(1.0, <double>below.size / population)
                seed = seed * 6364136223846793005ULL + 1442695040888963407ULL
                thin(&below, &level, population, self.quads + self.used_pairs, seed)
        return nodes, leaves


cdef void thin(Pool *source, Pool *target, int most, int words, uint64_t seed) noexcept nogil:
    """Copy at most `most` nodes, each with the same chance, one from each equal stretch."""
    cdef:
        int k, q, node
        uint64_t stretch = (<uint64_t>source.size << 32) // max(1, min(most, source.size))
    target.size = min(most, source.size)
    for k in range(target.size):
        seed = seed * 2862933555777941757ULL + 3037000493ULL
        node = (k * stretch + ((seed >> 40) * stretch >> 24)) >> 32
        for q in range(words):
            target.words[q * target.stride + k] = source.words[q * source.stride + node]


ctypedef fused Entry:
    int8_t
    int16_t


cdef inline void add_multiple(int32_t *sums, const Entry *column, int by, int m) noexcept nogil:
    cdef int a, k
    for a in range(m // 8):
        for k in range(8):
            sums[8 * a + k] += by * column[8 * a + k]


cdef inline uint8_t *node_byte(Pool *pool, int node, int column) noexcept nogil:
    return <uint8_t *>(pool.words + (column >> 2) * pool.stride + node) + (column & 3)


cdef inline int32_t halves(int low, int high) noexcept nogil:
    return (low & 0xFFFF) | <unsigned>high << 16


cdef inline int clamped(int bound) noexcept nogil:
    return max(-32766, min(32766, bound))
