from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free


cdef struct Arena:
    void *newest  # each block starts with the address of the one before


cdef inline void *reserve(Arena *arena, size_t size) except NULL nogil:
    """Zeroed memory, aligned and padded for any vector, that lives until `release`."""
    cdef void **block = <void **>calloc(size + 320, 1)
    if not block:
        with gil:
            raise MemoryError
    block[0] = arena.newest
    arena.newest = block
    return <void *>((<uintptr_t>block + 64 + 8) & ~<uintptr_t>63)


cdef inline void release(Arena *arena) noexcept nogil:
    cdef void **block
    while arena.newest:
        block = <void **>arena.newest
        arena.newest = block[0]
        free(block)
