# One step of the branch kernel: a vector of nodes becomes its surviving children.

from csbp.kernels.vector cimport *  # no-cython-lint

cdef enum:
    GUESS_SHIFT = 3  # a guessed row sum is 8 units for each unit of the byte matrix
    MAX_WEIGHT = 4095  # about 14 typical entries
    FIRST_PAIR = 2 << 16  # the indices of columns 0 and 2
    FORCING = 0x7FFF  # a cost above any real one, which keeps a fixed sign as it is

cdef enum:
    STEP, KEEP, KICK, RELIEF, SLOPED  # the constants that depend on a node's free columns


cdef inline Vec joined(Vec low, Vec high, int shift) noexcept nogil:
    """Two vectors of 32-bit sums, each shifted down, as one of 16-bit pairs."""
    return v_halves(v_sar32(low, shift), v_shl32(high, 16 - shift))


cdef inline Vec doubled(Vec a) noexcept nogil:
    """Each lane's low half, in both halves."""
    return v_halves(a, v_shl32(a, 16))


cdef inline Vec column_pair(Vec quad, int odd) noexcept nogil:
    """Columns 0 and 2 of a quad, or 1 and 3, as 64 x."""
    return v_sub16(v_shr16(quad, 8) if odd else v_and(quad, v_splat16(255)), v_splat16(MIDDLE))


cdef inline Vec byte_pair(Vec quad, int odd) noexcept nogil:
    """Signed bytes 0 and 2 of a quad, or 1 and 3, times 256."""
    return v_and(quad, v_splat16(-256)) if odd else v_shl16(quad, 8)


cdef inline Vec next_pair(Vec indices, int odd) noexcept nogil:
    """Pairs of columns run (0, 2), (1, 3), (4, 6), (5, 7) and so on."""
    return v_add16(indices, v_splat16(3 if odd else 1))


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


cdef class Stepper(Subtree):
    cdef:
        int ordered_above  # a node with more free columns than this takes the first of them
        int score_shift

        # The constants of the guesses, which engines/branch/tuning.py explains.
        int16_t push, firmness, knee, softness, relax, caution, reach
        int16_t tight_slope, tight_gain, tight_offset, tight_floor
        int heavy
        const int16_t[:, ::1] sloped

        # For the nodes in hand.
        Vec *x
        Vec *constants
        Vec *r
        Vec *tight
        Vec *scores
        Vec *w
        Vec *c
        Vec *corners
        int *weighted  # the pairs of rows that have weight in some lane
        int weighted_count

    def __init__(self, tables):
        Subtree.__init__(self, tables)
        self.ordered_above, self.score_shift = tables.ordered_above, tables.score_shift
        self.push, self.firmness, self.sloped = tables.push, tables.firmness, tables.sloped
        self.knee, self.softness, self.reach = tables.knee, tables.softness, tables.reach
        self.heavy, self.relax, self.caution = tables.heavy, tables.relax, tables.caution
        self.tight_slope, self.tight_gain, self.tight_offset, self.tight_floor = tables.tightness
        cdef:
            Arena *arena = &self.arena
            size_t n = self.n + 8, m = self.m
        self.x = <Vec *>reserve(arena, sizeof(Vec) * n // 4)
        self.constants = <Vec *>reserve(arena, sizeof(Vec) * SLOPED)
        self.r = <Vec *>reserve(arena, sizeof(Vec) * m // 2)
        self.tight = <Vec *>reserve(arena, sizeof(Vec) * m // 4)
        self.scores = <Vec *>reserve(arena, sizeof(Vec) * n // 2)
        self.w = <Vec *>reserve(arena, sizeof(Vec) * m)
        self.c = <Vec *>reserve(arena, sizeof(Vec) * n)
        self.corners = <Vec *>reserve(arena, sizeof(Vec) * n)
        self.weighted = <int *>reserve(arena, 4 * m)

    @cython.final
    cdef unsigned expand(self, Pool *source, Pool *target) noexcept nogil:
        """Replace the top nodes of `source` by their surviving children in `target`.

        Returns the lanes of self.x that were leaves.
        """
        cdef:
            int q, taken = min(source.size, LANES)
            unsigned lanes = (1u << taken) - 1, leaves
            Vec column, value, free, relief, copies
            Vec slack[2]
            Vec loads[2]
        source.size -= taken
        for q in range(self.quads):
            self.x[q] = v_load(node_word(source, source.size, FIRST_QUAD + q))
        copies = v_load(node_word(source, source.size, COPIES))
        free = self.count_free()
        self.set_constants(free)
        relief = v_scale16(v_load(node_word(source, source.size, LOAD)), v_splat16(self.relax))
        relief = v_add16(relief, self.constants[RELIEF])
        self.guess_row_sums(node_word(source, source.size, FIRST_QUAD + self.quads), source.stride)
        self.score_columns()
        self.choose_column(free, &column, &value)
        self.weigh_rows(column, value, relief, slack, loads)
        self.combine_rows(doubled(column), slack)
        # A leaf has no column to move, so its first child is itself under fresh weights.
        leaves = lanes & v_negative_lanes(column)
        self.push_survivors(slack, loads, copies, lanes & ~leaves, target)
        return leaves & ~v_negative_lanes(slack[0])

    @cython.final
    cdef inline Vec count_free(self) noexcept nogil:
        """In both halves of each lane. Only a free column's byte has any of its low bits set."""
        cdef:
            int q
            Vec low_bits = v_splat16(0x7F7F), top_bits = v_splat16(~0x7F7F), marks
            Vec total = v_splat32(0)
        for q in range(self.quads):
            marks = v_and(v_add32(v_and(self.x[q], low_bits), low_bits), top_bits)
            total = v_dot8(total, marks, v_splat16(0x0101))
        return doubled(v_sar32(total, 7))

    @cython.final
    cdef inline void set_constants(self, Vec free) noexcept nogil:
        """Each runs in a line from its first value, at a leaf, to its second at 3 n / 4 free."""
        cdef:
            int k
            Vec rise, share = v_mul32(v_sar32(free, 16), v_splat32((1 << 17) // (3 * self.n)))
        share = doubled(v_min32(share, v_splat32(0x7FFF)))
        for k in range(SLOPED):
            rise = v_splat16(self.sloped[k, 1] - self.sloped[k, 0])
            self.constants[k] = v_add16(v_splat16(self.sloped[k, 0]), v_scale16(share, rise))

    @cython.final
    cdef inline void guess_row_sums(self, const int32_t *old_w, int stride) noexcept nogil:
        """r = G x, pushed on by the old weights, and how tight that makes each row."""
        cdef:
            int a, k, quads = self.quads
            Vec sums[8]
            Vec tight[4]
            Vec *row_sums = self.r
            Vec *tight_quads = self.tight
            Vec r, w, excess
            Vec slope = v_splat16(self.tight_slope), offset = v_splat16(self.tight_offset)
            Vec floor = v_splat16(self.tight_floor), gain = v_splat16(self.tight_gain)
            Vec push = v_splat16(self.push)
            const RowPair *rows = self.rows
        for a in range(self.m // 8):
            byte_product(
                sums, self.x, self.guess_table + 8 * quads * a, quads, self.guess_start + 8 * a
            )
            for k in range(4):
                w = v_load(old_w + (4 * a + k) * stride)
                r = v_add16(joined(sums[2 * k], sums[2 * k + 1], GUESS_SHIFT), v_scale16(w, push))
                row_sums[4 * a + k] = r
                excess = v_max16(
                    v_sub16(r, v_splat32(rows[4 * a + k].hinge_high)),
                    v_sub16(v_splat32(rows[4 * a + k].hinge_low), r),
                )
                excess = v_add16(v_scale16(excess, slope), v_scale16(v_abs16(w), gain))
                tight[k] = v_clip16(v_add16(excess, offset), floor, v_splat16(128))
            # A quad's bytes are rows 0, 2, 1, 3, and the score table is stored to match.
            tight_quads[2 * a] = v_or(tight[0], v_shl16(tight[1], 8))
            tight_quads[2 * a + 1] = v_or(tight[2], v_shl16(tight[3], 8))

    @cython.final
    cdef inline void score_columns(self) noexcept nogil:
        """Each column's weight in the tight rows, in pairs."""
        cdef:
            int p, k, j, depth = (self.row_count + 3) // 4, shift = self.score_shift
            int32_t[8] zeros = [0, 0, 0, 0, 0, 0, 0, 0]
            Vec sums[8]
            Vec *scores = self.scores
        if self.ordered_above == 0:
            return
        for p in range((self.quads + 1) // 2):
            byte_product(sums, self.tight, self.score_table + 2 * self.m * p, depth, zeros)
            for k in range(4):
                j = 2 * (k & 2) + (k & 1)
                scores[4 * p + k] = joined(sums[j], sums[j + 2], shift)

    @cython.final
    cdef inline void choose_column(self, Vec free, Vec *column, Vec *value) noexcept nogil:
        """Each lane's free column of highest score, or -1 if there is none, and its 64 x."""
        cdef:
            int q, k
            bint ordered = self.active > self.ordered_above
            Vec x, size, score, other, none = v_splat16(-1), best_x = v_splat16(0)
            Vec best = none, index = none, indices = v_splat32(FIRST_PAIR)
            Vec firmness = v_splat16(self.firmness), above = v_splat16(self.ordered_above)
        for q in range(self.quads):
            for k in range(2):
                x = column_pair(self.x[q], k)
                size = v_abs16(x)
                score = self.scores[2 * q + k]
                other = v_scale16(v_scale16(score, firmness), v_shl16(size, 9))
                score = v_add16(score, v_scale16(other, v_shl16(size, 9)))
                if ordered:
                    score = v_if_greater16(free, above, v_sub16(v_splat16(0x7FFF), indices), score)
                score = v_if_equal16(size, v_splat16(MIDDLE), none, score)
                index = v_if_greater16(score, best, indices, index)
                best_x = v_if_greater16(score, best, x, best_x)
                best = v_max16(best, score)
                indices = next_pair(indices, k)
        other = v_sar32(best, 16)
        index = v_if_greater16(other, best, v_sar32(index, 16), index)
        column[0] = v_sar32(v_shl32(index, 16), 16)
        value[0] = doubled(v_if_greater16(other, best, v_sar32(best_x, 16), best_x))

    @cython.final
    cdef inline void weigh_rows(
        self, Vec column, Vec value, Vec relief, Vec *slack, Vec *loads
    ) noexcept nogil:
        """Both children's weights w and loads, and |w| . radius + w . centre in units of c.

        A row gets weight past its hinges, which `relief` moves outward.
        """
        cdef:
            int a, k, p, side, active = self.active, stride = self.lookup_stride
            const RowPair *rows = self.rows
            const int32_t *lookup_table = self.lookup_table
            int *weighted = self.weighted
            int count = 0
            Vec *weights = self.w
            const Vec *parent = self.r
            Vec move[2]
            Vec looked_up[2]
            Vec total[2]
            Vec centres[2]
            Vec radii[2]
            Vec sizes[2]
            Vec mass[2]
            Vec entries, r, w, low, high
            Vec knee = v_splat16(self.knee), low_knee = v_splat16(-self.knee)
            Vec softness = v_splat16(self.softness)
            Vec zero = v_splat32(0), index = v_max32(column, zero)
            Vec kick = v_if_greater16(zero, doubled(column), zero, self.constants[KICK])
            Vec top = v_splat16(MAX_WEIGHT), bottom = v_splat16(-MAX_WEIGHT)
        for side in range(2):
            move[side] = v_sub16(v_splat16(2 * MIDDLE * side - MIDDLE), value)
            move[side] = v_scale16(v_shl16(move[side], 4), kick)
            total[side] = v_splat32(self.m // 8)  # covers the rounding of each eight rows
            mass[side] = zero
        for a in range(self.m // 8):
            centres[0] = centres[1] = radii[0] = radii[1] = sizes[0] = sizes[1] = zero
            for k in range(2):
                looked_up[k] = v_lookup32(lookup_table + stride * (2 * a + k), active, index)
            for k in range(4):
                p = 4 * a + k
                entries = byte_pair(looked_up[k >> 1], k & 1)
                low = v_sub16(v_splat32(rows[p].hinge_low), relief)
                high = v_add16(v_splat32(rows[p].hinge_high), relief)
                for side in range(2):
                    r = v_add16(parent[p], v_scale16(entries, move[side]))
                    w = v_sub16(r, v_clip16(r, low, high))
                    w = v_sub16(w, v_scale16(v_clip16(w, low_knee, knee), softness))
                    w = v_clip16(w, bottom, top)
                    weights[2 * p + side] = w
                    centres[side] = v_dot16(centres[side], w, v_splat32(rows[p].centre))
                    radii[side] = v_dot16(radii[side], v_abs16(w), v_splat32(rows[p].radius))
                    sizes[side] = v_add16(sizes[side], v_abs16(w))
                weighted[count] = p
                count += v_nonzero_lanes(v_or(weights[2 * p], weights[2 * p + 1])) != 0
            for side in range(2):
                mass[side] = v_dot16(mass[side], sizes[side], v_splat16(1))
                total[side] = v_add32(total[side], v_sar32(v_add32(centres[side], radii[side]), 7))
        self.weighted_count = count
        for side in range(2):
            slack[side] = v_sar32(total[side], 16 - 7 - BOUND_SHIFT)
            w = v_min32(mass[side], v_splat32(self.heavy))
            loads[side] = doubled(v_sar32(v_mul32(w, v_splat32(0x3FFFFFFF // self.heavy)), 15))

    @cython.final
    cdef inline void combine_rows(self, Vec column, Vec *slack) noexcept nogil:
        """Both children's c = w G / 2^16, rounded down, and their slack less the least c . x."""
        cdef:
            int q, k, side
            Py_ssize_t p, at
            const int *weighted = self.weighted
            const int32_t *table = self.fine_table
            const Vec *weights = self.w
            const Vec *parent = self.x
            Vec *costs = self.c
            Vec *corners = self.corners
            Vec sums[8]
            Vec total[2]
            Vec fractions[2]
            Vec x[2]
            Vec entries, c, fraction, size, corner, indices = v_splat32(FIRST_PAIR)
            Vec plus = v_splat16(MIDDLE), minus = v_splat16(-MIDDLE), zero = v_splat16(0)
        total[0] = total[1] = fractions[0] = fractions[1] = zero
        for q in range(self.quads):
            for k in range(8):
                sums[k] = zero
            for at in range(self.weighted_count):
                p = weighted[at]
                for k in range(4):
                    entries = v_splat32(table[4 * p + k])
                    sums[k] = v_dot16(sums[k], weights[2 * p], entries)
                    sums[4 + k] = v_dot16(sums[4 + k], weights[2 * p + 1], entries)
            table += 2 * self.m
            for k in range(2):
                x[0] = column_pair(parent[q], k)
                x[1] = v_if_equal16(column, indices, plus, x[0])
                x[0] = v_if_equal16(column, indices, minus, x[0])
                indices = next_pair(indices, k)
                size = v_abs16(x[0])
                for side in range(2):
                    c = joined(sums[4 * side + k], sums[4 * side + k + 2], 16)
                    corner = v_if_equal16(size, plus, x[side], v_if_greater16(zero, c, plus, minus))
                    total[side] = v_dot16(total[side], c, corner)
                    fraction = joined(sums[4 * side + k], sums[4 * side + k + 2], 0)
                    fractions[side] = v_dot16(fractions[side], v_shr16(fraction, 1), corner)
                    corners[4 * q + 2 * side + k] = corner
                    costs[4 * q + 2 * side + k] = v_if_equal16(size, plus, v_splat16(FORCING), c)
        for side in range(2):
            # The rows' term was rounded down by under one, and the fractions lost their last bits.
            slack[side] = v_sub32(v_add32(slack[side], v_splat32(2)), v_sar32(total[side], 6))
            slack[side] = v_sub32(slack[side], v_sar32(fractions[side], 6 + 15))

    @cython.final
    cdef inline void push_survivors(
        self, Vec *slack, Vec *loads, Vec copies, unsigned lanes, Pool *pool
    ) noexcept nogil:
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
            Vec steps[2]
            Vec c, x, corner, keep = self.constants[KEEP], step = self.constants[STEP]
            Vec reach = v_splat16(self.reach), low_reach = v_splat16(-self.reach)
        for side in range(2):
            alive[side] = lanes & ~v_negative_lanes(slack[side])
            # Half the slack, and one more because a negative c was rounded away from zero.
            c = v_add32(v_sar32(slack[side], 1), v_splat32(1))
            limit[side] = doubled(v_min32(c, v_splat32(FORCING - 1)))
            c = v_scale16(loads[side], v_splat16(self.caution))
            steps[side] = v_sub16(step, v_scale16(step, c))
            v_store(node_word(pool, pool.size, LOAD), v_compress32(loads[side], alive[side]))
            v_store(node_word(pool, pool.size, COPIES), v_compress32(copies, alive[side]))
            top[side] = node_word(pool, pool.size, FIRST_QUAD)
            pool.size += popcount64(alive[side])
        for q in range(quads):
            for k in range(2):
                decayed[k] = v_scale16(column_pair(parent[q], k), keep)
            for side in range(2):
                for k in range(2):
                    c = costs[4 * q + 2 * side + k]
                    x = v_sub16(decayed[k], v_scale16(v_add16(c, c), steps[side]))
                    x = v_clip16(x, low_reach, reach)
                    corner = corners[4 * q + 2 * side + k]
                    pair[k] = v_if_greater16(v_abs16(c), limit[side], corner, x)
                x = v_add16(v_add16(pair[0], v_shl16(pair[1], 8)), v_splat16(257 * MIDDLE))
                v_store(top[side] + q * stride, v_compress32(x, alive[side]))
        for q in range(self.m // 2):
            for side in range(2):
                x = v_compress32(weights[2 * q + side], alive[side])
                v_store(top[side] + (quads + q) * stride, x)
