"""From a text file to its lines, and from a line to its cells."""

import csv
import os
import re
from dataclasses import dataclass
from typing import BinaryIO

import webencodings

from csbp.formats.cells import is_grouped, is_number
from csbp.formats.contents import excerpt, option

MAX_TEXT_BYTES = 2**31
SAMPLE = 12  # lines that speak for the whole table
SPACES = " "  # as a delimiter: any run of whitespace

_FILLER = ' \t,;|"\N{NO-BREAK SPACE}\f\x1a'
_COMMENT = re.compile(r'\s*+(?:"?#|%|```)')
_SPREADSHEET_ERROR = re.compile(
    r'\s*+"?#(?:N/[AD]\b|[A-Z/0]++[!?]|(?:[A-Z]++|##++)"?[,;\t]"?[-+]?[.\d])'
)
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t |])"(?:[^"]|"")*+$')
_DECIMAL_COMMA = re.compile(r"(-?\d++),(\d++)(?:[eE][-+]?\d++)?")
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*+)"(?!\S)|(\S+)')


def check_text_size(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise ValueError(f"text is limited to {MAX_TEXT_BYTES:,} bytes: use .npz or .npy")


def read_text(file: BinaryIO, encoding: str | None = None) -> str:
    """The file's text, with each line ending in a plain newline."""
    size = os.fstat(file.fileno()).st_size
    check_text_size(size)
    chunks = []
    while chunk := file.read(size or 2**20):  # a pipe has no size to check in advance
        chunks.append(chunk)
        check_text_size(sum(map(len, chunks)))
    try:
        text: str = webencodings.decode(b"".join(chunks), encoding or "utf-8")[0]
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    if "\0" in text:
        raise ValueError(
            "it has NUL bytes, so it is not text, or it needs " + option("encoding", "utf-16")
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@dataclass
class Lines:
    """The lines that hold cells, with their numbers in the file, and the comments by number."""

    texts: list[str]
    numbers: list[int]
    comments: dict[int, str]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, part: slice) -> "Lines":
        return Lines(self.texts[part], self.numbers[part], self.comments)


def split_lines(text: str, skip_rows: int) -> Lines:
    """Drops empty rows, and joins the lines that one quoted cell spans."""
    lines = Lines([], [], {})
    numbered = enumerate(text.split("\n")[skip_rows:], skip_rows + 1)
    for number, line in numbered:
        if line[:1] not in "0123456789-" or not line:
            if not line.strip(_FILLER):
                continue
            if _COMMENT.match(line) and not _SPREADSHEET_ERROR.match(line):
                lines.comments[number] = line.strip()
                continue
        if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
            parts = [line]
            for _, more in numbered:
                parts.append(more)
                if more.count('"') % 2:
                    break
            else:
                raise ValueError(f"line {number}: a quotation mark is never closed")
            line = " ".join(parts)
        lines.texts.append(line)
        lines.numbers.append(number)
    return lines


def split_cells(line: str, delimiter: str) -> list[str]:
    """The cells of a line, without quotes or padding, and without empty ones at the end."""
    if '"' not in line:
        cells = line.split(None if delimiter == SPACES else delimiter)
    elif delimiter == SPACES:
        cells = [quoted or bare for quoted, bare in _SPACED_CELL.findall(line)]
    else:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(f"a cell cannot be read: {error}") from None
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_delimiter(lines: Lines, decimal: str | None) -> str:
    """The delimiter that exposes the most numbers in the last lines."""
    sample = lines.texts[-SAMPLE:]
    candidates = [mark for mark in "\t;,|" if any(mark in line for line in sample)]
    if decimal == "," and "," in candidates and not any('"' in line for line in sample):
        candidates.remove(",")
    # Where tabs or semicolons divide the cells, a space is inside one.
    inner = [line.strip(_FILLER) for line in sample]
    if 2 * sum("\t" in line or ";" in line for line in inner) <= len(sample):
        candidates.append(SPACES)

    def score(delimiter: str) -> tuple[int, ...]:
        rows = [split_cells(line[:300], delimiter) for line in sample]
        numbers = [[is_number(cell) or is_grouped(cell) for cell in row] for row in rows]
        last = numbers[-1] if numbers else []  # the one least likely to be a title
        divided = sum(len(row) > 1 for row in rows)
        return sum(last), len(last) > 1 and all(last), sum(map(sum, numbers)), divided

    delimiter = max(candidates, key=score)
    if delimiter == "," and _may_be_one_column(sample, lines.texts[0]):
        raise ValueError(
            f"line {lines.numbers[-1]}, {excerpt(sample[-1])}, may be one number or two: give "
            f"{option('decimal', ',')} for one, or {option('delimiter', ',')} for two"
        )
    return delimiter


def _may_be_one_column(sample: list[str], first: str) -> bool:
    """A single column with decimal commas has no semicolons to show it."""
    pairs = [_DECIMAL_COMMA.fullmatch(line.strip()) for line in sample if "," in line]
    parts = [pair.groups() for pair in pairs if pair]
    if not parts or len(parts) < len(pairs):
        return False
    return (
        "," not in first
        or any(whole == "-0" or (part[0] == "0" and len(part) > 1) for whole, part in parts)
        or all(len(part) > len(whole.lstrip("-")) + 1 for whole, part in parts)
    )
