"""Single-precision functions without branches or calls, so that loops over them vectorise."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy


cdef inline float larger(float a, float b) noexcept nogil:
    return a if a > b else b


cdef inline float smaller(float a, float b) noexcept nogil:
    return a if a < b else b


cdef inline float decay(float x) noexcept nogil:
    """exp(-min(x, 80)) for x >= 0, to six digits."""
    cdef float power = <float>-1.44269504 * smaller(x, 80)
    cdef int32_t whole = <int32_t>(power - <float>0.5)
    cdef int32_t bits = (whole + 127) << 23
    cdef float scale, t = <float>0.69314718 * (power - <float>whole)
    cdef float series = <float>(1 / 120.0) + t * <float>(1 / 720.0)
    series = <float>(1 / 6.0) + t * (<float>(1 / 24.0) + t * series)
    series = <float>1 + t * (<float>1 + t * (<float>0.5 + t * series))
    memcpy(&scale, &bits, 4)
    return scale * series
