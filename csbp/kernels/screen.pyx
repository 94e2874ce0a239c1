"""Tests packed x against many rows at once, from tables of sums over eight columns."""

import numpy as np

from libc.stdint cimport int32_t, uint64_t

from csbp.kernels.vector cimport lowest_bit

cdef enum:
    GROUP = 8  # rows in a table entry

DOUBT = -1


def rows_passed(
    const uint64_t[:, ::1] x, const int32_t[:, :, :, ::1] tables, const int32_t[:, :, ::1] bounds
):
    """How many leading rows each x passes, or DOUBT where the inner and outer bands disagree.

    tables[group, octet, value, row] and bounds[group, side, row] hold rows in groups of eight.
    """
    cdef:
        Py_ssize_t k
        int group, octet, value, a, passed
        int32_t[GROUP] sums
        int32_t outside, unsure
        const int32_t *entry
        const int32_t *band
        int32_t[::1] result = np.empty(x.shape[0], dtype=np.int32)
    with nogil:
        for k in range(x.shape[0]):
            passed = GROUP * tables.shape[0]
            for group in range(tables.shape[0]):
                for a in range(GROUP):
                    sums[a] = 0
                for octet in range(tables.shape[1]):
                    value = x[k, octet >> 3] >> (56 - 8 * (octet & 7)) & 255
                    entry = &tables[group, octet, value, 0]
                    for a in range(GROUP):
                        sums[a] += entry[a]
                band, unsure = &bounds[group, 0, 0], 0
                for a in range(GROUP):
                    outside = (sums[a] < band[2 * GROUP + a]) | (sums[a] > band[3 * GROUP + a])
                    unsure |= outside << a
                if unsure:
                    a = lowest_bit(unsure)
                    passed = -1 if band[a] <= sums[a] <= band[GROUP + a] else GROUP * group + a
                    break
            result[k] = passed
    return result.base
