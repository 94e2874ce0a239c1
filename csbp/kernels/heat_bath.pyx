"""Single-flip heat-bath steps, on an energy that sums each row's distance from its band."""

from libc.stdint cimport int8_t, int64_t


cdef inline double energy_after(
    const double* sums, const double* column, double change, const double* lower,
    const double* upper, const double* weights, Py_ssize_t m,
) noexcept nogil:
    cdef double total = 0, value, excess
    cdef Py_ssize_t a
    for a in range(m):
        value = sums[a] + change * column[a]
        excess = max(lower[a] - value, value - upper[a])
        total += weights[a] * (excess + abs(excess))  # twice its positive part, without a branch
    return total / 2


def steps(
    const double[:, ::1] columns, const double[::1] lower, const double[::1] upper,
    const double[::1] weights, int8_t[:, ::1] x, double[:, ::1] sums,
    const int64_t[:, ::1] sites, const double[:, ::1] noise, const double[::1] betas,
):
    """Advance each chain (a row of x and of sums) by one step for each of the betas.

    `noise` is standard logistic, so a flip that costs e happens with chance 1 / (1 + exp(beta e)).
    """
    cdef Py_ssize_t chain, step, i, a, m = columns.shape[1]
    cdef double energy, proposed, change, cost
    cdef double* state
    with nogil:
        for chain in range(x.shape[0]):
            state = &sums[chain, 0]
            energy = energy_after(state, &columns[0, 0], 0, &lower[0], &upper[0], &weights[0], m)
            for step in range(betas.shape[0]):
                i = sites[chain, step]
                change = -2 * x[chain, i]
                proposed = energy_after(
                    state, &columns[i, 0], change, &lower[0], &upper[0], &weights[0], m
                )
                cost = 0 if proposed == energy else betas[step] * (proposed - energy)
                if cost < noise[chain, step]:
                    energy = proposed
                    x[chain, i] = -x[chain, i]
                    for a in range(m):
                        state[a] += change * columns[i, a]
