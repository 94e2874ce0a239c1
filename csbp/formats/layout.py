"""Where the numbers are in a table: below any titles and headers, and right of any row labels.

A line or a column is left out only on evidence that it is not data. Where both readings are
plausible the table is refused, with the option that settles it.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from csbp.formats.cells import is_number, is_value, is_word
from csbp.formats.contents import Reading, excerpt, option
from csbp.formats.lines import SAMPLE, SPACES, Lines, split_cells

MAX_TITLE_LINES = 1000
_ENOUGH = 50  # cells that speak for a line

# What pandas, R and MATLAB call a column of row labels, and what people call one.
_WRITTEN_LABEL = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1|Row")
_TYPED_LABEL = re.compile(r"(.*[ _.])?(id|index|idx)|row|name|label|no\.?|nr\.?|#", re.I)
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.I)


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


def find_table(lines: Lines, delimiter: str, options: Reading) -> Table:
    """The table in these lines, with its titles dropped and its headers set apart."""
    sample = [split_cells(text, delimiter) for text in lines.texts[-SAMPLE:]]
    sample = [cells for cells in sample if any(map(is_number, cells))] or [
        cells for cells in sample if any(map(is_value, cells))
    ]
    if not sample:
        where = f" in line {lines.numbers[-1]} or just above it" if lines else ""
        raise ValueError(f"there are no numbers{where}")
    widths = Counter(map(len, sample))
    width = max(widths, key=lambda size: (widths[size], size))
    typical = next(cells for cells in reversed(sample) if len(cells) == width)
    table = _below_the_text(lines, delimiter, typical, options)
    if is_word(typical[0]):
        _check_comments(table)
    if options.get("header") is not False:
        if not table.headers:
            _take_commented_header(table)
        _take_numeric_header(table, options)
    return table


def _below_the_text(lines: Lines, delimiter: str, typical: list[str], options: Reading) -> Table:
    table = Table(lines, delimiter, len(typical), [])
    numeric = list(islice((j for j, cell in enumerate(typical) if is_value(cell)), _ENOUGH))
    titles: list[int] = []
    for start, text in enumerate(lines.texts[:MAX_TITLE_LINES]):
        cells = split_cells(text, delimiter)
        filled = list(islice(filter(None, cells), _ENOUGH))
        values = sum(map(is_value, filled))
        # Rows may end in empty cells, so their header can be longer than any of them.
        longer = len(cells) > table.width and not _is_prose(text, delimiter)
        spans = len(cells) == table.width or longer
        if not values and (spans or table.headers):
            named = sum(is_word(cells[j]) for j in numeric if j < len(cells))
            if options.get("header") is False or (table.headers and 2 * named <= len(numeric)):
                break
            table.headers.append(cells)
        elif (
            table.headers or spans or 2 * values > len(filled) or not any(map(is_word, filled[:1]))
        ):
            break
        else:
            titles.append(start)
    else:
        raise ValueError(
            f"the first {MAX_TITLE_LINES} lines hold no row of numbers: give {option('skip_rows')}"
        )
    table.rows = lines[start:]
    table.width = max([table.width, *map(len, table.headers)])
    if titles and not table.headers:
        _check_last_title(table, lines[titles[-1] :], is_word(typical[0]), options)
    return table


def _is_prose(text: str, delimiter: str) -> bool:
    return delimiter == SPACES or f"{delimiter} " in text


def _check_last_title(table: Table, lines: Lines, labelled: bool, options: Reading) -> None:
    """The line above the numbers may be R's short header, a header that does not fit, or a row."""
    text, number = lines.texts[0], lines.numbers[0]
    cells = split_cells(text, table.delimiter)
    misfit = ValueError(
        f"line {number} has {len(cells)} cells, but the rows below have {table.width}: "
        f"if it is a title, give {option('skip_rows', number)}"
    )
    if labelled and any(map(is_value, cells)):
        raise misfit
    if lines.numbers[1] > number + 1 or options.get("header") is False:
        return
    if len(cells) == table.width - 1:
        labels, index = table.column(0), options.get("index")
        by_r = cells[0] == "V1" or _quotes_label_only(table.rows.texts[0])
        if index or (index is None and (by_r or labelled)):
            table.headers.append(["", *cells])
            return
        if index is None and len(cells) > 1 and len(labels) > 1 and _are_row_numbers(labels):
            raise ValueError(
                f"line {number} is one cell short: give {option('index', True)} if it is a header "
                f"and each row starts with a label, or {option('index', False)} if it is a title"
            )
        if index is False:
            return
    if table.delimiter != SPACES and sum(map(is_word, cells)) > 1 and " " not in text:
        raise misfit


def _check_comments(table: Table) -> None:
    """A label such as "% female" must not turn its row into a comment."""
    for number, comment in table.rows.comments.items():
        cells = split_cells(comment, table.delimiter)
        if len(cells) == table.width > 1 and all(map(is_number, cells[1:])):
            raise ValueError(
                f"line {number} may be a comment or a row: delete it, or its {comment[0]!r}"
            )


def _take_commented_header(table: Table) -> None:
    """numpy.savetxt writes its header as a comment."""
    comment = table.rows.comments.get(table.rows.numbers[0] - 1, "")
    is_name = table.delimiter != SPACES and comment.startswith(f"#{table.delimiter}")
    names = split_cells(comment if is_name else comment.lstrip("#% "), table.delimiter)
    if len(names) == table.width and all(map(is_word, names[1:])):
        table.headers.append(names)


def _take_numeric_header(table: Table, options: Reading) -> None:
    """Set apart a first row of numbers that only name the columns, as pandas writes them."""
    if not table.headers and (options.get("header") or options.get("columns")):
        table.take_header()
        return
    if len(table.rows) < 2:
        return
    first, second = table.cells(0), table.cells(1)
    if len(first) == table.width - 1 and table.delimiter == SPACES:
        first = ["", *first]
    if len(first) != table.width:
        return
    margin = next(
        j for j, cells in enumerate(zip(first, [*second, "?"], strict=False)) if any(cells)
    )
    corner, *names = first[margin:]
    labels = table.column(margin, slice(1, 200))
    if not is_value(corner) and names:
        if _heads_labels(corner, names, labels) or (
            not corner
            and table.rows.texts[0].endswith('"')
            and _quotes_label_only(table.rows.texts[1])
        ):
            table.take_header()
            return
    else:
        corner, names = "", first[margin:]
    from_zero = len(names) > 1 and _counts_from(names, 0)
    unlike = all(map(_has_fraction, second[-len(names) :][:_ENOUGH])) or len(names[0]) == 4
    all_quoted, next_quoted = (text.rstrip().endswith('"') for text in table.rows.texts[:2])
    suspect = (
        from_zero
        or (_is_run(names) and unlike)
        or (all_quoted and not next_quoted and is_number(first[-1]))
    )
    if not table.headers and (suspect or (corner and _TYPED_LABEL.fullmatch(corner))):
        raise ValueError(
            f"line {table.rows.numbers[0]}, {excerpt(table.rows.texts[0])}, may name the columns: "
            f"give {option('header', True)}, or {option('header', False)} if it is a row of data"
        )


def _heads_labels(corner: str, names: list[str], labels: list[str]) -> bool:
    """Whether a row that starts with no number is the header of a table with row labels."""
    numbered = _counts_from([name for name in names if not _WRITTEN_LABEL.fullmatch(name)], 0)
    if corner:
        return numbered and len(names) > 1 and _are_row_numbers(labels)
    if len(labels) > 2 and _counts_from(labels, 0):
        return True
    if all(label and not is_number(label) for label in labels):
        return numbered or _is_run(names)
    return numbered and _are_row_numbers(labels)


def first_data_column(table: Table, index: bool | None) -> int:
    """The number of columns on the left that are empty or hold row labels."""
    start = 0
    while start < min(table.width - 1, _ENOUGH) and not any(table.column(start) + table.names(start)):
        start += 1
    if index is None:
        index = start < table.width - 1 and _holds_labels(table, start)
    if index:
        start += 1
        # Each trip through pandas without index_col adds one more.
        while any(name.startswith("Unnamed: 0") for name in table.names(start)):
            start += 1
    return start


def _holds_labels(table: Table, position: int) -> bool:
    cells, names = table.column(position), table.names(position)
    doubt = ValueError(
        f"line {table.rows.numbers[0]}: column {position + 1}, {excerpt(' '.join(cells))}, may "
        f"label the rows: give {option('index', True)}, or {option('index', False)} if it is data"
    )
    if len(table.rows) > 1 and _SUMMARY.fullmatch(table.column(position, slice(-1, None))[0]):
        raise ValueError(
            f"line {table.rows.numbers[-1]} looks like a summary of the rows above: "
            f"delete it, or give {option('index', True)} if it is data"
        )
    if names and all(map(_WRITTEN_LABEL.fullmatch, names)):
        numbers = [cell for cell in cells if is_number(cell)]
        # The name of a column of data may be missing, and pandas may write two of labels.
        if not _are_row_numbers(numbers) or not any(table.names(position + 1)):
            raise doubt
        return True
    if all(map(is_word, cells)):
        if len(set(cells)) < len(cells):  # repeats suggest a category, such as a covariate
            raise doubt
        return True
    counts = _counts_from(cells, 0) or _counts_from(cells, 1)
    if any(map(_TYPED_LABEL.fullmatch, names)):
        if not counts:
            raise doubt
        return True
    if _quotes_label_only(table.rows.texts[0]) and _are_row_numbers(cells):
        return True
    if not counts or len(cells) < 2 or _named_alike(names, table.names(position + 1)):
        return False
    others = table.cells(0)[position + 1 :] + table.cells(1)[position + 1 :]
    if len(cells) > 2 or all(map(_has_fraction, others)) or (cells[0] == "0" and "0" not in others):
        raise doubt
    return False


def _named_alike(names: list[str], neighbours: list[str]) -> bool:
    """Whether two columns belong to one series, such as V1, V2 or a, b."""
    return any(
        a.rstrip("0123456789") == b.rstrip("0123456789")
        or (len(a) == len(b) == 1 and ord(b) == ord(a) + 1)
        for a, b in zip(names, neighbours, strict=False)
    )


def _quotes_label_only(text: str) -> bool:
    """R quotes its row labels, even if they are numbers, but not its data."""
    return text.startswith('"') and text.count('"') == 2


def _counts_from(cells: list[str], start: int) -> bool:
    return all(cell == str(k) for k, cell in enumerate(cells, start))


def _is_run(cells: list[str]) -> bool:
    return len(cells) > 2 and cells[0].isdecimal() and _counts_from(cells, int(cells[0][:9]))


def _are_row_numbers(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _has_fraction(cell: str) -> bool:
    return "." in cell or "," in cell
