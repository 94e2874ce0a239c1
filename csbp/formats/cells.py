"""One number as text, in both directions and without loss."""

import math
import re
from decimal import Decimal
from fractions import Fraction

from csbp.formats.contents import excerpt
from csbp.model.numbers import Number

MAX_DIGITS = 100_000  # converting between bases takes quadratic time
_MAX_BITS = int(MAX_DIGITS * math.log2(10))

_WHOLE = re.compile(r"([-+]?\d++)(?:\.0*+)?")
_REAL = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")
_RATIO = re.compile(r"([-+]?\d++)/(0*+[1-9]\d*+)")
_WORDS = {"true": 1, "false": 0, "inf": math.inf, "+inf": math.inf, "-inf": -math.inf}
_MISSING = re.compile(r"[-+]?(nan|inf(inity)?)|<?n/?a>?|null|none|missing|#\S*|[-.?]+", re.I)
_DIGITS_WITHOUT_WORDS = re.compile(r"[\W_]*+\d[\W\d_eEdDij]*+")
_SWAP_MARKS = str.maketrans(",.", ".,")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})++(?:\.\d*+)?")


def parse_number(text: str) -> Number:
    """A whole number or a ratio exactly, and any other number as a float.

    >>> parse_number("9007199254740993"), parse_number("1/3"), parse_number("1e-1")
    (9007199254740993, Fraction(1, 3), 0.1)
    """
    text = text.replace("\N{MINUS SIGN}", "-")
    if whole := _WHOLE.fullmatch(text):
        return parse_integer(whole[1])
    if _REAL.fullmatch(text):
        if math.isinf(value := float(text)):
            raise ValueError(f"{excerpt(text)} is too large for a float: write out its digits")
        return value
    if ratio := _RATIO.fullmatch(text):
        return Fraction(parse_integer(ratio[1]), parse_integer(ratio[2]))
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    raise ValueError(f"{excerpt(text)} is not a number" if text else "the cell is empty")


def parse_integer(digits: str) -> int:
    if len(digits) < 640:
        return int(digits)
    if len(digits.lstrip("+-")) > MAX_DIGITS:
        raise ValueError(f"a number is past the limit of {MAX_DIGITS:,} digits")
    return int(Decimal(digits))  # unlike int(), not subject to sys.set_int_max_str_digits


def format_number(value: Number) -> str:
    """Text that `parse_number` reads back as the same value."""
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, Fraction):
        return f"{format_number(value.numerator)}/{format_number(value.denominator)}"
    if value.bit_length() > _MAX_BITS:
        raise ValueError(f"a number is past the limit of {MAX_DIGITS:,} digits")
    return str(value if value.bit_length() < 2000 else Decimal(value))


def with_decimal_point(cell: str, decimal: str) -> str:
    """The cell as it is written where the decimal mark is a point.

    >>> with_decimal_point("1.234,5", ",")
    '1,234.5'
    """
    return cell.translate(_SWAP_MARKS) if decimal == "," else cell


def is_number(cell: str) -> bool:
    """Whether the cell is a plain number, with either decimal mark."""
    return bool(_REAL.fullmatch(cell.replace(",", ".", 1))) or cell.lower() in _WORDS


def is_grouped(cell: str) -> bool:
    """Whether the cell is a number with marks between its thousands."""
    return any(GROUPED.fullmatch(with_decimal_point(cell, decimal)) for decimal in ".,")


def is_value(cell: str) -> bool:
    """Whether the cell stands where a number should: it may also be missing, or oddly written."""
    return is_number(cell) or any(
        form.fullmatch(cell) for form in (_MISSING, _DIGITS_WITHOUT_WORDS)
    )


def is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell)
