"""Asks the processor what it can run. Built with no instruction-set flags, so it loads anywhere."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    """
    bint HAS(const char *feature)


def builds():
    """The builds that this processor runs, fastest first."""
    names = ["portable"]
    if HAS("avx2") and HAS("fma") and HAS("bmi") and HAS("bmi2") and HAS("popcnt"):
        names.insert(0, "avx2")
        if HAS("avx512bw") and HAS("avx512dq") and HAS("avx512vl") and HAS("avx512vnni"):
            names.insert(0, "avx512")
    return tuple(names)
