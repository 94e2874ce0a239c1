"""Cython inner loops, and the choice among their builds."""

import os
from importlib import import_module
from types import ModuleType

from csbp.kernels.cpu import builds

BUILDS = builds()


def current_build() -> str:
    """The fastest build that this processor runs, unless CSBP_BUILD names another."""
    build = os.environ.get("CSBP_BUILD") or BUILDS[0]
    if build not in BUILDS:
        raise ValueError(f"CSBP_BUILD is {build!r}, but this processor runs {', '.join(BUILDS)}")
    return build


def load(kernel: str) -> ModuleType:
    """The current build of a kernel in csbp.kernels.vectorised."""
    return import_module(f"csbp.kernels.vectorised.{kernel}_{current_build()}")
