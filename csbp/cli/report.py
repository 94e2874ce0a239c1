"""`csbp report`: a page of figures from a results file."""

import argparse
from pathlib import Path

from csbp.cli.output import show
from csbp.harness.reporting import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", help="a CSV file from sweep, check, compare, chaos or gardner")
    parser.add_argument("--out", metavar="PAGE.html", help="default: beside the results")


def run(args: argparse.Namespace) -> None:
    out = args.out or Path(args.results).with_suffix(".html")
    page = report(args.results, out=out)
    show(args, {"page": str(out), "rows": len(page.results), "files": list(page.files)})
