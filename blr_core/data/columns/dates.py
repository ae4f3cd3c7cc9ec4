"""Dates in their usual spellings, as days since 1 January 1970."""

import calendar
import datetime as dt
import re
from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blr_core.data.cells import flags

ORDERS = ("day", "month", "year")
CENTURY_PIVOT = 50
SHORT_YEAR = (
    r"^(?:(?:\d\d?[-/. ]+(?:\d\d?|\pL{3,})|\pL{3,}[-. ]+\d\d?,?)[-/. ]+\d\d(?:$|[ ,T])"
    r"|\pL{3,}[-/.]\d\d$)"
)
_COMPACT_DIGITS = (8, 10, 12, 14)
_EPOCH = dt.date(1970, 1, 1).toordinal()
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_NAMES.split(), 1) for size in (3, 4, 9)}
_WEEKDAY = "mon|tue|wed|thu|fri|sat|sun"
MONTH_STARTS = "|".join(name[:3] for name in _NAMES.split())
WEEKDAYS_AND_MONTHS = f"{_WEEKDAY}|{MONTH_STARTS}"
_LIKELY = (
    r"(?i)^(?:\d{1,4}(?:[-/. 年qm]|st|nd|rd|th|[a-z]{3})|\d{8}|q\d"
    rf"|(?:{WEEKDAYS_AND_MONTHS})[a-z]{{0,6}}[-.,/ ]+(?:\d|[a-z]{{3,9}}\.? +\d))"
)
_PARTS = (
    rf"(?i)^(?:(?:{_WEEKDAY})[a-z]*[.,]* +)?(?P<date>.+?)"
    r"(?:(?:T|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"[ \x{202f}]?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)?(?:(?P<side>[+-])(?P<ahead>\d\d??):?(?P<more>\d\d)?)?)?$"
)


def days_of(stamps: np.ndarray) -> np.ndarray:
    return (stamps - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def stamps_of(days: np.ndarray | float) -> np.ndarray:
    """The inverse of `days_of`, to the millisecond."""
    return np.round(np.asarray(days, float) * 86_400_000).astype("datetime64[ms]")


def date_text(days: float) -> str:
    return str(stamps_of(days).astype("datetime64[s]")).replace("T", " ").removesuffix(" 00:00:00")


def parse_dates(words: pa.Array) -> dict[str, np.ndarray]:
    """Each word's date under each order of its parts, NaN where it is not a date. Zones go to UTC."""
    days = np.full((len(words), len(ORDERS)), np.nan)
    places = np.flatnonzero(flags(pc.match_substring_regex(words, _LIKELY)))
    if len(places):
        days[places] = _parse(words.take(places))
    return dict(zip(ORDERS, days.T, strict=True))


def _parse(words: pa.Array) -> np.ndarray:
    try:
        pc.cast(words[:8], pa.timestamp("us"))
        return days_of(pc.cast(words, pa.timestamp("us")).to_numpy(zero_copy_only=False))[:, None]
    except pa.ArrowInvalid:
        parts = pc.extract_regex(words, _PARTS)

    def text(name: str) -> pa.Array:
        return pc.struct_field(parts, name).fill_null("")

    def number(name: str) -> np.ndarray:
        return pc.cast(pc.utf8_lpad(text(name), 1, "0"), pa.float64()).to_numpy(zero_copy_only=False)

    dates = text("date").dictionary_encode()
    days = np.array([_calendar_day(word) for word in dates.dictionary.to_pylist()])[dates.indices.to_numpy()]
    half, hour = pc.utf8_lower(text("half")), number("hour")
    hour = np.where(flags(pc.equal(half, "")), hour, hour % 12 + 12 * flags(pc.equal(half, "pm")))
    zone = np.where(flags(pc.equal(text("side"), "-")), -1, 1) * (number("ahead") * 60 + number("more"))
    seconds = (hour * 60 + number("minute") - zone) * 60 + number("second")
    return days + np.where((hour <= 24) & (number("minute") < 60), seconds / 86_400, np.nan)[:, None]


def _calendar_day(word: str) -> Sequence[float]:
    """The day that a date means if the day, the month or the year comes first."""
    parts = re.findall(r"[a-z]+|[0-9]+|[^-/., 年月日]", re.sub(r"(?<=\d)(st|nd|rd|th)\b| of ", " ", word.lower()))
    shape = "".join(_symbol(part) for part in parts)
    if shape == "C":
        return [_compact_day(parts[0])] * 3
    a, b, c = [*map(_part_value, parts), 0, 0, 0][:3]
    if shape == "Mn" and (" " in word or len(parts[1]) == 1):
        return [np.nan] * 3  # Jan-24 is how a spreadsheet writes a month, but Jan 24 may be a day.
    if shape in ("nnY", "nnn"):
        if len(parts[2]) == 1:
            return [np.nan] * 3
        year_first = _day(_year(a), b, c) if shape == "nnn" and len(parts[0]) == 2 else np.nan
        return _day(_year(c), b, a), _day(_year(c), a, b), year_first
    known = {
        "Ynn": (a, b, c),
        "YMn": (a, b, c),
        "Yn": (a, b, 1),
        "YM": (a, b, 1),
        "Ymn": (a, c, 1),
        "nY": (b, a, 1),
        "nMY": (c, b, a),
        "nMn": (_year(c), b, a),
        "MnY": (c, a, b),
        "Mnn": (_year(c), a, b),
        "MY": (b, a, 1),
        "Mn": (_year(b), a, 1),
        "Yqn": (a, 3 * c - 2, 1),
        "qnY": (c, 3 * b - 2, 1),
    }
    return [_day(*known[shape]) if shape in known else np.nan] * 3


def _part_value(part: str) -> int:
    return int(part[:9]) if part.isascii() and part.isdigit() else _MONTHS.get(part, 0)


def _symbol(part: str) -> str:
    if part.isascii() and part.isdigit():
        return "C" if len(part) in _COMPACT_DIGITS else {1: "n", 2: "n", 4: "Y"}.get(len(part), "?")
    if part in _MONTHS:
        return "M"
    return part if part in ("q", "m") else "?"


def _compact_day(digits: str) -> float:
    """From 20240430, perhaps followed by the hour, the minute and the second."""
    month, day, hour, minute, second = (int(digits[at : at + 2] or 0) for at in range(4, 14, 2))
    if hour > 24 or minute > 59 or second > 59:
        return np.nan
    return _day(int(digits[:4]), month, day) + (hour * 3600 + minute * 60 + second) / 86_400


def _year(year: int) -> int:
    return year if year >= 100 else year + (2000 if year < CENTURY_PIVOT else 1900)


@lru_cache(maxsize=1 << 16)
def _day(year: int, month: int, day: int) -> float:
    if 1000 <= year < 3000 and 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]:
        return dt.date(year, month, day).toordinal() - _EPOCH
    return np.nan


def may_be_year_first(first: Collection[float], last: Collection[float]) -> bool:
    """Whether dates such as 24-03-01 look as likely with the year first, given their days read each way.

    Real dates keep to few years, and often to even steps or the ends of months. Misread ones lose that.
    """
    if first == last or not last:
        return False
    spread, is_even = _years(first) / _years(last), _is_even(first)
    if spread < 1 / 5 or _at_month_edges(first) or (is_even and spread <= 1):
        return True
    return (is_even or spread <= 1) and not (_is_even(last) or _at_month_edges(last))


def _years(days: Collection[float]) -> int:
    return len(np.unique(stamps_of(np.array(list(days))).astype("datetime64[Y]")))


def _is_even(days: Collection[float]) -> bool:
    """Whether they come in equal steps of days, or of months, of up to a year."""
    ordered = np.array(sorted(days))
    stamps, steps = stamps_of(ordered), np.diff(ordered)
    months = stamps.astype("datetime64[M]")
    if len(steps) < 2 or steps.max() > 366:
        return False
    return not np.ptp(steps) or not (np.ptp(np.diff(months)) or np.ptp(stamps - months))


def _at_month_edges(days: Collection[float]) -> bool:
    """Whether all are the first of a month, or all the last."""
    both = stamps_of(np.array(list(days)) + np.array([[0], [1]]))
    return bool((both == both.astype("datetime64[M]")).all(axis=1).any())


def serial_days(numbers: np.ndarray) -> np.ndarray:
    """A spreadsheet's day numbers as dates, from 1950 to 2099; NaN for any other number."""
    return np.where((numbers >= 18_264) & (numbers < 73_051), numbers - 25_569, np.nan)


def compact_digits(numbers: np.ndarray) -> int | None:
    """How many digits the numbers have, if every one is a date written like 20240131 or 2024013114."""
    digits = len(f"{np.fmax.reduce(numbers[:8], initial=0):.0f}")
    if digits == 1 and np.isnan(numbers[:8]).all():
        digits = len(f"{np.fmax.reduce(numbers, initial=0):.0f}")
    if digits not in _COMPACT_DIGITS:
        return None
    known = numbers[~np.isnan(numbers)]
    days = known // 10 ** (digits - 8)
    if ((days < 19_000_101) | (days > 21_001_231) | (known % 1 > 0)).any():
        return None
    is_real = all(not np.isnan(_compact_day(f"{each:.0f}")) for each in np.unique(known))
    return digits if is_real else None
