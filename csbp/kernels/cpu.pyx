"""Asks the processor what it can run. Built with no instruction-set flags, so it loads anywhere."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2") && HAS("popcnt"))
    #define HAS_AVX512 (HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl") && HAS("avx512vnni"))
    """
    bint HAS_AVX2, HAS_AVX512


def builds():
    """The builds that this processor runs, fastest first."""
    runs = {"avx512": HAS_AVX2 and HAS_AVX512, "avx2": HAS_AVX2, "portable": True}
    return tuple([name for name in runs if runs[name]])
