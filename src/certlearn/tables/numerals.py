"""Numbers as people write them."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

_PLAIN = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,4})?", re.ASCII)
_INFINITE = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE | re.ASCII)
# As ledgers write it. Without a fraction it may be a grade or an open range, such as 1990-.
_MINUS_LAST = re.compile(r"\d[\d.,]*[.,]\d+-")
_LEADING_ZERO = re.compile(r"\n *0[0-9]+ *\n")
_SPACES = " \u00a0\u202f\u2009"


def _written(decimal: str, thousands: str) -> re.Pattern[str]:
    # Groups of two allow for the Indian 1,00,000.
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands}'’{_SPACES}])(?:\d{{2,3}}(?P=mark))*\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+−-]?)(?:[$€£¥₹][{_SPACES}]?(?P<late_sign>-?))?(?=[{decimal}]?\d)"
        rf"(?P<whole>{grouped}|\d*)(?:[{decimal}](?P<fraction>\d*))?"
        rf"(?:[eE](?P<power>[+-]?\d{{1,4}}))?(?:[{_SPACES}]?(?P<unit>[%$€£¥₹]))?",
        re.ASCII,
    )


_WRITTEN = {".": _written(".", ","), ",": _written(",", ".")}


def parse_number(text: str, decimal: str) -> float | None:
    """The value of trimmed text, given its decimal mark; None if it is no number."""
    if (decimal == "." and _PLAIN.fullmatch(text)) or _INFINITE.fullmatch(text):
        return float(text)
    if text[:1] == "(" and text[-1:] == ")":  # An accountant's minus.
        text = "-" + text[1:-1]
    elif _MINUS_LAST.fullmatch(text):
        text = "-" + text[:-1]
    if not (parts := _WRITTEN[decimal].fullmatch(text)):
        return None
    whole = parts["whole"].replace(parts["mark"] or " ", "")
    power = int(parts["power"] or 0) - 2 * (parts["unit"] == "%")
    size = float(f"{whole}.{parts['fraction'] or 0}e{power}")
    return -size if parts["sign"] in ("-", "−") or parts["late_sign"] else size


def is_number(text: str) -> bool:
    return any(parse_number(text, decimal) is not None for decimal in ".,")


def plain_numbers(cells: list[str]) -> NDArray[np.float64] | None:
    """The quick way for cells that are all empty or like -1.5e3; None for any others."""
    for part in (cells[:20], cells):
        if "".join(part).encode(errors="replace").translate(None, b"0123456789+-.eE "):
            return None
    try:
        return np.array([cell or "nan" for cell in cells] if "" in cells else cells, np.float64)
    except ValueError:
        return None


def has_leading_zeros(cells: Iterable[str]) -> bool:
    """Whether a cell is like 01234, as codes are written and quantities are not."""
    return _LEADING_ZERO.search("\n".join(["", *cells, ""])) is not None


def decimal_marks(cells: Iterable[str]) -> Iterator[str]:
    """The marks of the numbers that allow only one reading."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if parse_number(cell.strip(), mark) is not None]
            if len(marks) == 1:
                yield marks[0]


def label_key(text: str, *, keep_case: bool = False) -> str:
    """One spelling for `1`, `1.0` and `+1`, and for `Spam ` and `spam`.

    Parameters
    ----------
    text : str
        A label as it was typed.
    keep_case : bool, default=False
        Whether capitals tell labels apart.

    Returns
    -------
    str
        The spelling by which labels are compared.

    Examples
    --------
    >>> from certlearn.tables import label_key
    >>> label_key("1.0"), label_key("Spam ")
    ('1', 'spam')
    """
    if text.isascii() and text.isdigit() and len(text) < 400:
        return text.lstrip("0") or "0"
    text = normalize("NFC", text.strip())
    if not _PLAIN.fullmatch(text):
        return text if keep_case else text.casefold()
    number = Decimal(text)
    if not number:
        return "0"
    if abs(number.adjusted()) > 400:  # No float is written so: it is a code such as 12e3456.
        return text if keep_case else text.casefold()
    digits = f"{number:f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
