# cython: language_level=3
"""The textbook baseline: Gray-code enumeration in float64, compiled for one number of rows."""

from libc.stdint cimport uint64_t


cdef extern from *:
    """
    #include <math.h>
    #ifdef __AVX512F__
    #include <immintrin.h>
    typedef __m512d Doubles;
    #define BEYOND(a, b) _mm512_cmp_pd_mask(_mm512_abs_pd(a), _mm512_set1_pd(b), _CMP_GT_OQ)
    #elif defined(__AVX__)
    #include <immintrin.h>
    typedef __m256d Doubles;
    #define BEYOND(a, b) _mm256_movemask_pd((Doubles)(_mm256_max_pd(a, -(a)) > b))
    #else
    typedef double Doubles;
    #define BEYOND(a, b) (fabs(a) > b)
    #endif
    #define ADD(a, b) ((a) + (b))
    #define VECTORS (ROWS * 8 / sizeof(Doubles))
    """
    enum:
        ROWS  # a multiple of 8, set on the compiler's command line
        VECTORS
    ctypedef struct Doubles:
        pass
    int BEYOND(Doubles sums, double bound)
    Doubles ADD(Doubles a, Doubles b)
    int __builtin_ctzll(uint64_t word)


def walk(rows, double bound, uint64_t steps):
    """How many of the first `steps` x in Gray-code order have |G x| <= bound."""
    cdef:
        Doubles flips[128][VECTORS]
        Doubles first[VECTORS]
        Doubles sums[VECTORS]
        uint64_t step, x = 0, count = 0
        int a, i, k, outside
    for a in range(ROWS):
        row = rows[a] if a < len(rows) else [0] * len(rows[0])
        (<double *>first)[a] = -sum(row)
        for i, entry in enumerate(row):
            (<double *>flips[2 * i])[a], (<double *>flips[2 * i + 1])[a] = -2 * entry, 2 * entry
    for k in range(VECTORS):
        sums[k] = first[k]
    for step in range(1, steps + 1):
        i = __builtin_ctzll(step)
        x ^= <uint64_t>1 << i
        i, outside = 2 * i + (x >> i & 1), 0
        for k in range(VECTORS):
            outside |= BEYOND(sums[k], bound)
            sums[k] = ADD(sums[k], flips[i][k])
        count += not outside
    return count
