"""Where an experiment's files go, checked before any work is done."""

import os
from pathlib import Path
from typing import NamedTuple, Self

Destination = str | os.PathLike[str] | None


class Outputs(NamedTuple):
    results: Path | None
    page: Path | None

    @classmethod
    def of(cls, out: Destination) -> Self:
        """NAME.html asks for that page and NAME.csv beside it; any other name, for results only."""
        if out is None:
            return cls(None, None)
        if is_page(out):
            return cls(Path(out).with_suffix(".csv"), page_path(out))
        return cls(Path(out), None)


def is_page(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".html", ".htm")


def page_path(out: str | os.PathLike[str]) -> Path:
    """Refuses other names, so that a slip cannot put a page over a file of results."""
    path = Path(out)
    if not is_page(path):
        raise ValueError(f"a page's name must end in .html, but is {path}")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    return path
