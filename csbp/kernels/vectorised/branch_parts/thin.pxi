# Thinning a level of a probe. Nodes with light weights have the large subtrees, so they are
# favoured, and stand for fewer copies in return.

from libc.math cimport expf, sqrt

cdef float FAVOUR = 0.8  # in the log of a node's chance, for each standard deviation of its load
cdef float MOST_FAVOUR = 2.5  # so that no rare node stands for a great many


cdef inline float *copies(Pool *pool) noexcept nogil:
    return <float *>node_word(pool, 0, COPIES)


cdef void rate_promise(Pool *pool, float *promise) noexcept nogil:
    cdef:
        int k
        int32_t *loads = node_word(pool, 0, LOAD)
        double mean = 0, square = 0, slope, favour
    for k in range(pool.size):
        mean += <int16_t>loads[k]
        square += <int16_t>loads[k] * <int16_t>loads[k]
    mean /= pool.size
    slope = FAVOUR / sqrt(1 + square / pool.size - mean * mean)
    for k in range(pool.size):
        favour = slope * (mean - <int16_t>loads[k])
        promise[k] = expf(max(-MOST_FAVOUR, min(MOST_FAVOUR, favour)))


cdef double thin(
    Pool *source, Pool *target, float *promise, int most, int words, uint64_t seed
) noexcept nogil:
    """Copy at most `most` nodes, one from each equal stretch of copies times promise.

    Returns the factor that their copies were divided by, to keep them within a float.
    """
    cdef:
        int k, q
        double stretch = 0, share, filled
    target.size = 0
    if source.size == 0:
        return 1
    rate_promise(source, promise)
    for k in range(source.size):
        stretch += <double>copies(source)[k] * promise[k] / most
    filled = (seed >> 11) / 2.0**53
    for k in range(source.size):
        share = 1 if source.size <= most else min(1.0, copies(source)[k] * promise[k] / stretch)
        filled += share
        if filled >= 1 and target.size < most:
            filled -= 1
            for q in range(words):
                node_word(target, target.size, q)[0] = node_word(source, k, q)[0]
            copies(target)[target.size] /= share * stretch
            target.size += 1
    return stretch
