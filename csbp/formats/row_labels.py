"""Whether a table's first column labels its rows. As with headers, a doubt is an error."""

import re

from csbp.formats.cells import is_number, is_word
from csbp.formats.contents import excerpt, option
from csbp.formats.table import (
    SAMPLE_CELLS,
    TYPED_LABEL,
    WRITTEN_LABEL,
    Table,
    are_row_numbers,
    counts_from,
    has_fraction,
    quotes_label_only,
)

_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.I)


def first_data_column(table: Table, index: bool | None) -> int:
    """The number of columns on the left that are empty or hold row labels."""
    start = 0
    while start < min(table.width - 1, SAMPLE_CELLS) and not any(
        table.column(start) + table.names(start)
    ):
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
    if names and all(map(WRITTEN_LABEL.fullmatch, names)):
        numbers = [cell for cell in cells if is_number(cell)]
        # The name of a column of data may be missing, and pandas may write two of labels.
        if not are_row_numbers(numbers) or not any(table.names(position + 1)):
            raise doubt
        return True
    if all(map(is_word, cells)):
        if len(set(cells)) < len(cells):  # repeats suggest a category, such as a covariate
            raise doubt
        return True
    counts = counts_from(cells, 0) or counts_from(cells, 1)
    if any(map(TYPED_LABEL.fullmatch, names)):
        if not counts:
            raise doubt
        return True
    if quotes_label_only(table.rows.texts[0]) and are_row_numbers(cells):
        return True
    if not counts or _named_alike(names, table.names(position + 1)):
        return False
    # One or two rows often count by chance, so they need a column unlike the others.
    others = [cell for row in range(len(cells[:2])) for cell in table.cells(row)[position + 1 :]]
    if len(cells) == 1:
        unlike = cells == ["0"] and not names and all(map(has_fraction, others))
    else:
        unlike = all(map(has_fraction, others)) or (cells[0] == "0" and "0" not in others)
    if len(cells) > 2 or unlike:
        raise doubt
    return False


def _named_alike(names: list[str], neighbours: list[str]) -> bool:
    """Whether two columns belong to one series, such as V1, V2 or a, b."""
    return any(
        a.rstrip("0123456789") == b.rstrip("0123456789")
        or (len(a) == len(b) == 1 and ord(b) == ord(a) + 1)
        for a, b in zip(names, neighbours, strict=False)
    )
