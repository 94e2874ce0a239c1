"""Counts for a chain of ever tighter instances, from one pass over the solutions of the loosest."""

from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csbp.exact.counting import count_plan
from csbp.exact.planner import Options, Request, check_instance
from csbp.exact.screen import Screen
from csbp.exact.visiting import visit
from csbp.model.instance import Instance, as_matrix, margin_bound
from csbp.model.numbers import as_numbers, real_number, whole_number
from csbp.model.odds import power_of_two
from csbp.model.signs import Packed

VISIT_SECONDS = 2e-8


def count_by_rows(instance: Instance, start: int = 0, **options: Unpack[Options]) -> list[int]:
    """The counts for the first start, start + 1, ..., m rows. The options are `count`'s.

    >>> count_by_rows(csbp.Instance([[1, 1, 1, 1], [1, 2, 3, 4]], 0, 0))
    [16, 6, 2]
    """
    check_instance(instance)
    if whole_number(start, "start") > instance.m:
        raise ValueError(f"start is {start}, but the instance has only {instance.m} rows")
    screen = Screen(instance)
    return _count_chain(
        lambda level: instance.first_rows(start + level),
        instance.m - start + 1,
        lambda x, _: screen.rows_passed(x) - start,
        Request.of(**options),
    )


def count_by_margin(G: ArrayLike, kappas: Sequence[float], **options: Unpack[Options]) -> list[int]:
    """The count of |G x| <= kappa sqrt(n) at each kappa, in the order given.

    >>> count_by_margin([[1, 1, 1, 1]], [0, 2, 1])
    [6, 16, 14]
    """
    base, given = Instance(as_matrix(G), 0, 0), as_numbers(kappas, "kappas")
    if given.ndim != 1:
        raise ValueError(f"kappas must be a list of numbers, but has shape {given.shape}")
    bounds = [margin_bound(real_number(k, "a symmetric kappa", 0), base.n) for k in given]
    falling = sorted(set(bounds), reverse=True)
    chain = [base.with_bounds(-bound, bound) for bound in falling]
    screens: dict[int, Screen] = {}

    def tightest(x: Packed, low: int, high: int = len(chain) - 1) -> NDArray[np.integer]:
        """By bisection, given that each x passes level `low` and none beyond `high`."""
        levels = np.full(len(x), low)
        if low < high and len(x):
            middle = (low + high + 1) // 2
            if middle not in screens:
                screens[middle] = Screen(chain[middle])
            passed = screens[middle].accepts(x)
            levels[passed] = tightest(x[passed], middle, high)
            levels[~passed] = tightest(x[~passed], low, middle - 1)
        return levels

    counts = _count_chain(chain.__getitem__, len(chain), tightest, Request.of(**options))
    by_bound = dict(zip(falling, counts, strict=True))
    return [by_bound[bound] for bound in bounds]


def _count_chain(
    instance_at: Callable[[int], Instance],
    length: int,
    tightest: Callable[[Packed, int], NDArray[np.integer]],
    request: Request,
) -> list[int]:
    """`tightest(x, level)` gives the last level that each x passes, given one that it does.

    Levels so loose that a count is quicker than visiting their solutions are counted alone.
    """
    with request.control as control:
        plans = []
        for level in range(length):
            control.check()
            plans.append(request.draft(instance_at(level)))
            visiting = VISIT_SECONDS * power_of_two(plans[-1].log2_solutions())
            if visiting < 2 * (plans[-1].seconds or 0) + 0.01:
                break
        *alone, shared = plans if len(plans) < length else [*plans, None]
        request.refuse_seconds(sum(plan.seconds or 0 for plan in plans))
        parts = [control.part(k / len(plans), (k + 1) / len(plans)) for k in range(len(plans))]
        counts = [count_plan(plan, part) for plan, part in zip(alone, parts, strict=False) if plan]
        if shared is None:
            return counts

        first, tallies = len(alone), [np.zeros(length, dtype=np.intp)]
        plan = request.plan(shared.problem.instance, listing=True)
        plan.tune(control)
        visit(
            plan, lambda x: tallies.append(np.bincount(tightest(x, first), None, length)), parts[-1]
        )
        at_least: list[int] = np.sum(tallies, axis=0)[::-1].cumsum()[::-1].tolist()
        return counts + at_least[first:]
