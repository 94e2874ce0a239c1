"""A table of text cells, and the patterns that tell names and labels from data."""

import re
from dataclasses import dataclass

from csbp.formats.lines import Lines, split_cells

SAMPLE_CELLS = 50  # cells that speak for a line

# What pandas, R and MATLAB call a column of row labels, and what people call one.
WRITTEN_LABEL = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1|Row")
TYPED_LABEL = re.compile(r"(.*[ _.])?(id|index|idx)|row|name|label|no\.?|nr\.?|#", re.I)


@dataclass
class Table:
    """Rows of `width` cells, and the lines of names above them."""

    rows: Lines
    delimiter: str
    width: int
    headers: list[list[str]]

    def cells(self, row: int) -> list[str]:
        return split_cells(self.rows.texts[row], self.delimiter)

    def column(self, position: int, rows: slice = slice(0, 200)) -> list[str]:
        """The cells of one of the leftmost columns."""
        starts = (text[: position + 500] for text in self.rows.texts[rows])
        cells = (split_cells(start, self.delimiter) for start in starts)
        return [row[position] if position < len(row) else "" for row in cells]

    def names(self, position: int) -> list[str]:
        return [names[position] for names in self.headers if position < len(names)]

    def take_header(self) -> None:
        """Make the first row a header. R leaves out the cell above its row labels."""
        names = self.cells(0)
        self.headers.append(["", *names] if len(names) == self.width - 1 else names)
        self.rows = self.rows[1:]


def quotes_label_only(text: str) -> bool:
    """R quotes its row labels, even if they are numbers, but not its data."""
    return text.startswith('"') and text.count('"') == 2


def counts_from(cells: list[str], start: int) -> bool:
    return all(cell == str(k) for k, cell in enumerate(cells, start))


def is_run(cells: list[str]) -> bool:
    return len(cells) > 2 and cells[0].isdecimal() and counts_from(cells, int(cells[0][:9]))


def are_row_numbers(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def has_fraction(cell: str) -> bool:
    return "." in cell or "," in cell
