# cython: language_level=3
"""The textbook baseline: Gray-code enumeration in float64, compiled for one number of rows."""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t


cdef extern from *:
    enum:
        ROWS  # a multiple of 8, set by the compiler's command line
    int __builtin_ctzll(uint64_t word) nogil


def walk(rows, double bound, uint64_t steps):
    """How many of the first `steps` x in Gray-code order have |G x| <= bound."""
    cdef:
        double flips[128][ROWS]
        double sums[ROWS]
        uint64_t step, x = 0, count = 0
        int64_t outside
        int a, i
    for a in range(ROWS):
        row = rows[a] if a < len(rows) else [0] * len(rows[0])
        sums[a] = -sum(row)
        for i, entry in enumerate(row):
            flips[2 * i][a], flips[2 * i + 1][a] = -2 * entry, 2 * entry
    for step in range(1, steps + 1):
        i = __builtin_ctzll(step)
        x ^= <uint64_t>1 << i
        i, outside = 2 * i + (x >> i & 1), 0
        for a in range(ROWS):
            outside |= fabs(sums[a]) > bound
            sums[a] += flips[i][a]
        count += not outside
    return count
