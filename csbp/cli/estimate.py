"""csbp estimate: the count by sequential Monte Carlo, with a 95% interval."""

import argparse
from dataclasses import asdict
from decimal import MAX_EMAX, Context, Decimal

from csbp.cli.arguments import add_instance, add_limits, read_instance
from csbp.cli.output import show
from csbp.search.estimating import estimate_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_instance(parser)
    add_limits(parser)
    parser.add_argument(
        "--precision",
        type=float,
        default=0.01,
        help="stop once the interval is this narrow each way (default 0.01, which is 1%%)",
    )
    parser.epilog = "The default time limit is 10 s. Logs are natural."


def run(args: argparse.Namespace) -> None:
    instance, source = read_instance(args)
    estimate = estimate_count(
        instance,
        time_limit=args.time_limit,
        precision=args.precision,
        seed=args.seed,
        threads=args.threads,
    )
    summary = "no interval: " + str(estimate.reason)
    if estimate.low is not None and estimate.high is not None:
        count, low, high = map(_scientific, (estimate.log_count, estimate.low, estimate.high))
        summary = count if estimate.exact else f"{count} (95%: {low} to {high})"
    fields = {"estimate": summary, **asdict(estimate), **source, "seed": args.seed}
    fields["seconds"] = round(estimate.seconds, 3)
    show(args, fields if args.json else fields | {"reason": None})


def _scientific(log_count: float) -> str:
    """A count from its log, to five digits, even beyond the range of floats."""
    return f"{Decimal(log_count).exp(Context(prec=5, Emax=MAX_EMAX)):g}"
