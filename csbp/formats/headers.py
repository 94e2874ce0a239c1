"""Where a table's data begins: below any titles and headers.

A line is left out only on evidence that it is not data. Where both readings are plausible the
table is refused, with the option that settles it.
"""

from collections import Counter
from itertools import islice

from csbp.formats.cells import is_number, is_value, is_word
from csbp.formats.contents import Reading, excerpt, option
from csbp.formats.lines import SAMPLE, SPACES, Lines, split_cells
from csbp.formats.table import (
    SAMPLE_CELLS,
    TYPED_LABEL,
    WRITTEN_LABEL,
    Table,
    are_row_numbers,
    counts_from,
    has_fraction,
    is_run,
    quotes_label_only,
)

MAX_TITLE_LINES = 1000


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
    numeric = list(islice((j for j, cell in enumerate(typical) if is_value(cell)), SAMPLE_CELLS))
    for start, text in enumerate(lines.texts[:MAX_TITLE_LINES]):
        cells = split_cells(text, delimiter)
        filled = list(islice(filter(None, cells), SAMPLE_CELLS))
        values = sum(map(is_value, filled))
        # Rows may end in empty cells, so their header can be longer than any of them.
        longer = len(cells) > table.width and not _is_prose(text, delimiter)
        spans = len(cells) == table.width or longer
        # Between spaces, a title may have as many words as a row has cells.
        set_apart = (
            delimiter == SPACES and lines.numbers[start] + 1 not in lines.numbers[start : start + 2]
        )
        may_be_title = (
            2 * values < len(filled) and set_apart if spans else 2 * values <= len(filled)
        )
        if not values and (spans or table.headers):
            named = sum(is_word(cells[j]) for j in numeric if j < len(cells))
            if options.get("header") is False or (table.headers and 2 * named <= len(numeric)):
                break
            table.headers.append(cells)
        elif table.headers or not may_be_title or not any(map(is_word, filled[:1])):
            break
    else:
        raise ValueError(
            f"the first {MAX_TITLE_LINES} lines hold no row of numbers: give {option('skip_rows')}"
        )
    table.rows = lines[start:]
    table.width = max([table.width, *map(len, table.headers)])
    if start and not table.headers:
        _check_last_title(table, lines[start - 1 :], is_word(typical[0]), options)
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
        by_r = cells[0] == "V1" or quotes_label_only(table.rows.texts[0])
        by_pandas = text.startswith(" ") and counts_from(labels, 0)
        if index or (index is None and (by_r or by_pandas or labelled)):
            table.headers.append(["", *cells])
            return
        scattered = len(cells) > 1 and len(labels) > 1 and are_row_numbers(labels)
        if index is None and (scattered or counts_from(labels, 1)):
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
        by_r = table.rows.texts[0].endswith('"') and quotes_label_only(table.rows.texts[1])
        if (by_r and not corner) or _heads_labels(corner, names, labels):
            table.take_header()
            return
    else:
        corner, names = "", first[margin:]
    from_zero = counts_from(names, 0) and (len(names) > 1 or (not corner and "0" not in labels))
    unlike = all(map(has_fraction, second[-len(names) :][:SAMPLE_CELLS])) or len(names[0]) == 4
    all_quoted, next_quoted = (text.rstrip().endswith('"') for text in table.rows.texts[:2])
    suspect = (
        from_zero
        or (is_run(names) and unlike)
        or (all_quoted and not next_quoted and is_number(first[-1]))
    )
    if not table.headers and (suspect or (corner and TYPED_LABEL.fullmatch(corner))):
        raise ValueError(
            f"line {table.rows.numbers[0]}, {excerpt(table.rows.texts[0])}, may name the columns: "
            f"give {option('header', True)}, or {option('header', False)} if it is a row of data"
        )


def _heads_labels(corner: str, names: list[str], labels: list[str]) -> bool:
    """Whether a row that starts with no number is the header of a table with row labels."""
    numbered = counts_from([name for name in names if not WRITTEN_LABEL.fullmatch(name)], 0)
    if corner:
        return numbered and len(names) > 1 and are_row_numbers(labels)
    if len(labels) > 2 and counts_from(labels, 0):
        return True
    if all(label and not is_number(label) for label in labels):
        return numbered or is_run(names)
    return numbered and are_row_numbers(labels)
