"""Hamming distances from the rows `start` to `stop` of one set of points to all of another.

A set comes as planes: planes[w, j] holds 16 signs of point j. A popcount on 16-bit lanes is a few
shifts and adds, which the compiler turns into 8 to 32 pairs an instruction. With `fold` = n, the
distance d becomes min(d, n - d), the distance between the pairs {x, -x} and {y, -y}.
"""

from libc.stdint cimport INT32_MAX, UINT16_MAX, int32_t, int64_t, uint16_t

cdef enum:
    BLOCK = 1024  # distances held at once
    GLANCE = 64  # candidates dismissed at once


cdef inline uint16_t popcount(uint16_t x) noexcept nogil:
    x = x - ((x >> 1) & 0x5555)
    x = (x & 0x3333) + ((x >> 2) & 0x3333)
    x = <uint16_t>(x + (x >> 4)) & 0x0F0F
    # With the usual final multiply, GCC can swap in its scalar popcount, and then not vectorise.
    return <uint16_t>(x + (x >> 8)) & 0x1F


cdef inline Py_ssize_t measure(
    const uint16_t[:, ::1] A, Py_ssize_t i, const uint16_t[:, ::1] B, Py_ssize_t first,
    uint16_t fold, uint16_t* out,
) noexcept nogil:
    """Write the distances from A's point i to a block of B's, and return how many there are."""
    cdef Py_ssize_t w, j, size = min(<Py_ssize_t>BLOCK, B.shape[1] - first)
    cdef const uint16_t* plane = &B[0, first]
    cdef uint16_t word = A[0, i]
    for j in range(size):
        out[j] = popcount(plane[j] ^ word)
    for w in range(1, A.shape[0]):
        plane, word = &B[w, first], A[w, i]
        for j in range(size):
            out[j] += popcount(plane[j] ^ word)
    if fold:
        for j in range(size):
            out[j] = min(out[j], <uint16_t>(fold - out[j]))
    return size


cdef inline uint16_t smallest(const uint16_t* values, Py_ssize_t size) noexcept nogil:
    cdef uint16_t least = UINT16_MAX
    cdef Py_ssize_t j
    for j in range(size):
        least = min(least, values[j])
    return least


def histogram(
    const uint16_t[:, ::1] A, Py_ssize_t start, Py_ssize_t stop, uint16_t fold, int64_t[::1] counts
):
    """Add the pairs i < j to `counts`, by distance."""
    cdef uint16_t distances[BLOCK]
    cdef uint16_t value, hits
    cdef Py_ssize_t i, j, first, size, left
    with nogil:
        for i in range(start, stop):
            first = i + 1
            while first < A.shape[1]:
                left = size = measure(A, i, A, first, fold, distances)
                first += size
                # Few values occur, so a vector pass for each beats one increment for each pair.
                value = smallest(distances, size)
                while left:
                    hits = 0
                    for j in range(size):
                        hits += distances[j] == value
                    counts[value] += hits
                    left -= hits
                    value += 1


def nearest(
    const uint16_t[:, ::1] A, const uint16_t[:, ::1] B, Py_ssize_t start, Py_ssize_t stop,
    uint16_t fold, bint skip_self, int64_t[::1] out,
):
    """Lower out[i] to the distance from point i to B, or to B less its own point i."""
    cdef uint16_t distances[BLOCK]
    cdef Py_ssize_t i, first, size
    with nogil:
        for i in range(start, stop):
            first = 0
            while first < B.shape[1]:
                size = measure(A, i, B, first, fold, distances)
                if skip_self and first <= i < first + size:
                    distances[i - first] = UINT16_MAX
                out[i] = min(out[i], smallest(distances, size))
                first += size


cdef inline int64_t root_of(int64_t[::1] parents, int64_t i) noexcept nogil:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


def link(
    const uint16_t[:, ::1] A, Py_ssize_t start, Py_ssize_t stop, uint16_t radius,
    int64_t[::1] parents,
):
    """Join the pairs i < j within the radius in a union-find forest, under the smaller root."""
    cdef uint16_t distances[BLOCK]
    cdef Py_ssize_t i, j, first, size
    cdef int64_t one, other
    with nogil:
        for i in range(start, stop):
            first = i + 1
            while first < A.shape[1]:
                size = measure(A, i, A, first, 0, distances)
                for j in range(size if smallest(distances, size) <= radius else 0):
                    if distances[j] <= radius:
                        one, other = root_of(parents, i), root_of(parents, first + j)
                        parents[max(one, other)] = min(one, other)
                first += size


def cheapest(
    const uint16_t[:, ::1] A, const uint16_t[:, ::1] B, Py_ssize_t start, Py_ssize_t stop,
    uint16_t fold, const int32_t[::1] prices, int32_t[:, ::1] costs, int64_t[:, ::1] partners,
):
    """For each point i, the few j with the least distance(i, j) - prices[j], in rising order.

    Ties go to those that follow i's own place in B, so that they do not all fall on the same j.
    """
    cdef uint16_t distances[BLOCK]
    cdef Py_ssize_t i, j, k, first, size, done, part, end, last = costs.shape[1] - 1
    cdef int32_t cost, least
    cdef const int32_t* price
    with nogil:
        for i in range(start, stop):
            for k in range(last + 1):
                costs[i, k] = INT32_MAX
            first, done = i * B.shape[1] // A.shape[1], 0
            while done < B.shape[1]:
                size = min(measure(A, i, B, first, fold, distances), B.shape[1] - done)
                price, end = &prices[first], 0
                while end < size:
                    part, end, least = end, min(end + GLANCE, size), INT32_MAX
                    for j in range(part, end):
                        least = min(least, distances[j] - price[j])
                    if least >= costs[i, last]:
                        continue
                    for j in range(part, end):
                        cost, k = distances[j] - price[j], last
                        if cost >= costs[i, last]:
                            continue
                        while k and costs[i, k - 1] > cost:
                            costs[i, k], partners[i, k] = costs[i, k - 1], partners[i, k - 1]
                            k -= 1
                        costs[i, k], partners[i, k] = cost, first + j
                done += size
                first = (first + size) % B.shape[1]
