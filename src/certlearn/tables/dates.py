"""Dates and times of day as people write them."""

import re
from datetime import UTC, datetime
from functools import cache

import numpy as np
from numpy.typing import NDArray

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in (3, 4, None)
}
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_TIME = (
    r"(?:(?:t|,?\s+|\sat\s)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r"\s?(?P<half>[ap]m)?\s?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_SPELLINGS = [
    _WEEKDAY + date + _TIME
    for date in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark){_YEAR}",
        # With points the day is always first; 1.2.10 is a version.
        rf"(?=\d\d\.\d\d|.*\d{{4}})(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
        rf"{_DAY}\.?[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"{_NAME}[- ]{_DAY}(?:, ?|[- ]){_YEAR}",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
    )
]
_TIME_OF_DAY = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r"\s?(?:(?P<half>[ap])\.?m\.?)?(?:z|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_TWO_DIGITS = re.compile(r"\d\d")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?")
# With every digit as 0.
_PLAIN_SHAPE = re.compile(rb"(0000-00-00([T ]00:00(:00(\.0{1,6})?)?)?)?")
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_IN_UTC = re.compile(r"(?<=:\d\d|\d\d\d)(?:Z|\+00:00)$", re.MULTILINE)
_EITHER_ORDER = re.compile(r"(?:[A-Za-z]+,? )?\d\d?[-/]\d\d?[-/]\d\d")


@cache
def _compiled_spellings() -> list[re.Pattern[str]]:
    """Not at import, since most tables have no dates."""
    return list(map(re.compile, _SPELLINGS))


def has_two_orders(text: str) -> bool:
    """Whether a date is spelled like 01/02/2024."""
    return _EITHER_ORDER.match(text) is not None


def parse_date(text: str, day_first: bool) -> float | None:
    """Seconds since 1970; None if it is no date. A time with no zone counts as UTC."""
    if len(text) > 60:
        return None
    if _ISO.fullmatch(text):
        try:
            moment = datetime.fromisoformat(text)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except ValueError:
            pass
    if not _TWO_DIGITS.search(text):  # A header's words should not compile the spellings.
        return None
    lowered = text.lower()
    for spelling in _compiled_spellings():
        if found := spelling.fullmatch(lowered):
            return _seconds({k: v for k, v in found.groupdict().items() if v}, day_first)
    return None


def plain_dates(cells: list[str]) -> NDArray[np.datetime64] | None:
    """The quick way for cells that are all empty or like 2024-01-31 23:59:59, perhaps in UTC."""
    for part in (cells[:20], cells):
        text = "\n".join(part)
        if "Z" in text or "+" in text:
            text = _IN_UTC.sub("", text)
            part = text.split("\n")
        shapes = text.encode(errors="replace").translate(_DIGITS_AS_ZERO).split(b"\n")
        if not all(map(_PLAIN_SHAPE.fullmatch, set(shapes))) or "0000-" in text:
            return None
    try:
        return np.array(part, "datetime64[us]") if len(shapes) == len(cells) else None
    except ValueError:
        return None


def parse_time_of_day(text: str) -> float | None:
    """Seconds since midnight on the local clock; None if it is no time of day."""
    if not (parts := _TIME_OF_DAY.fullmatch(text)):
        return None
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    second = float((parts["second"] or "0").replace(",", "."))
    return 3600 * hour + 60 * int(parts["minute"]) + second


def is_date(text: str) -> bool:
    return any(parse_date(text, day_first) is not None for day_first in (True, False))


def _seconds(parts: dict[str, str], day_first: bool) -> float | None:
    if "first" in parts:
        pair = parts["first"], parts["next"]
        parts["day"], parts["month"] = pair if day_first else pair[::-1]
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    try:
        month, day = int(_MONTHS.get(parts["month"], parts["month"])), int(parts.get("day", 1))
        moment = datetime(year, month, day, hour, int(parts.get("minute", 0)), tzinfo=UTC)
    except ValueError:
        return None
    zone = 3600 * int(parts.get("hours", 0)) + 60 * int(parts.get("minutes", 0))
    second = float(parts.get("second", "0").replace(",", "."))
    return moment.timestamp() + second + (zone if parts.get("sign") == "-" else -zone)
