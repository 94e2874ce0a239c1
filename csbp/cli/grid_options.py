"""Options that describe a grid of random instances."""

import argparse
from typing import Any

from csbp.cli.given import given
from csbp.model.ensembles import DISORDERS, MODELS


def add_grid(parser: argparse.ArgumentParser, instances: int, *, model: bool = True) -> None:
    group = parser.add_argument_group("grid: every combination of the values")
    group.add_argument("--n", type=int, nargs="+", help="signs")
    group.add_argument("--alpha", type=float, nargs="+", help="rows per sign")
    group.add_argument("--m", type=int, nargs="+", help="rows, in place of --alpha")
    group.add_argument("--kappa", type=float, nargs="+", help="the margin (default 1)")
    group.add_argument("--disorder", choices=DISORDERS, nargs="+", help="default gaussian")
    if model:
        group.add_argument("--model", choices=MODELS, help="default symmetric")
    group.add_argument("--instances", type=int, help=f"at each point (default {instances})")


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="start however long an instance takes")


def grid_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those that were given."""
    return given(args, "n", "alpha", "m", "kappa", "disorder", "model", "instances")
