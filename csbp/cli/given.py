"""Which options the user gave. Those left out take the defaults of the function behind them."""

import argparse
from typing import Any


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that are not None, as keywords."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def refuse(args: argparse.Namespace, reason: str, *names: str) -> None:
    """Raise "--OPTION reason" for the first of the options that was given."""
    for name in given(args, *names):
        raise ValueError(f"{flag(name)} {reason}")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
