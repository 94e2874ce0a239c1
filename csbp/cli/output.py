"""How commands print: aligned lines for people, or one JSON object."""

import argparse
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def print_json(fields: Mapping[str, Any]) -> None:
    """Strict JSON: arrays become lists, and a number that is not finite becomes null."""
    print(json.dumps(_plain(fields), allow_nan=False))


def show(args: argparse.Namespace, fields: Mapping[str, Any]) -> None:
    """Print named results, leaving out of the text form those that are None."""
    if args.json:
        print_json(fields)
        return
    width = max(map(len, fields))
    for name, value in _plain(fields, keep_infinite=True).items():
        if value is not None:
            print(f"{name.replace('_', ' '):{width}}  {_text(value)}")


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_text, value))
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _plain(value: Any, keep_infinite: bool = False) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item, keep_infinite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, keep_infinite) for item in value]
    if isinstance(value, float) and not (keep_infinite or math.isfinite(value)):
        return None
    return value
