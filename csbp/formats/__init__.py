"""Reading and writing instances and matrices."""

import os
from pathlib import Path

import numpy as np

from csbp.model.atomic import replacing
from csbp.model.ensembles import with_margin
from csbp.model.instance import Instance, as_matrix
from csbp.model.numbers import Numbers


def load_matrix(path: str | os.PathLike[str]) -> Numbers:
    """The matrix in a .npy, .npz, .csv or whitespace text file."""
    suffix = Path(path).suffix
    if suffix == ".npz":
        return as_matrix(np.load(path)["matrix"])
    if suffix == ".npy":
        return as_matrix(np.load(path))
    return as_matrix(np.loadtxt(path, delimiter="," if suffix == ".csv" else None, ndmin=2))


def load(
    path: str | os.PathLike[str], *, kappa: float | None = None, model: str = "symmetric"
) -> Instance:
    """A saved instance, or a bare matrix with the margin kappa."""
    if kappa is not None:
        return with_margin(load_matrix(path), kappa, model)
    if Path(path).suffix != ".npz":
        raise ValueError(f"{path} holds no bounds: give kappa")
    with np.load(path) as arrays:
        return Instance(arrays["matrix"], arrays["lower"], arrays["upper"])


def save(instance: Instance, path: str | os.PathLike[str]) -> None:
    """Write an instance to a .npz file."""
    if Path(path).suffix != ".npz":
        raise ValueError("only .npz files can be written")
    with replacing(path) as file:
        parts = {"matrix": instance.matrix, "lower": instance.lower, "upper": instance.upper}
        np.savez(file, allow_pickle=False, **parts)
