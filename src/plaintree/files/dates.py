"""Dates in their usual spellings, as microseconds since 1970 (UTC where a zone is given)."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from plaintree.files.arrays import from_numpy, matches, only, present, texts, to_numpy
from plaintree.schema import MONTHS
from plaintree.values import DAY

ORDERS = ("dmy", "mdy")
USUAL_LAST_YEAR = 2068  # For years of two digits, as in POSIX.
HAS_CLOCK = r"\d:\d\d|\d[T ]\d\d$"

_MONTH_NUMBERS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(MONTHS.split(), 1)
    for spelling in (name, name[:3], str(number), f"{number:02}")
}
_CLOCK = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)"
    r"(?:[.,](?P<fraction>\d{1,9}))?)?)? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<west>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_DAY, _MONTH, _NAME = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<month>[a-z]{3,9})\.?"
_YEAR, _FULL_YEAR, _TH = r"(?P<year>\d{4}|\d\d)", r"(?P<year>\d{4})", r"(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_SPELLINGS = (
    (rf"{_FULL_YEAR}[-/.年]{_MONTH}[-/.月]{_DAY}日?", ORDERS),
    (rf"{_WEEKDAY}{_DAY}{_TH}[- /]?{_NAME},?[- /]?{_YEAR}", ORDERS),
    (rf"{_WEEKDAY}{_NAME}[- ]{_DAY}{_TH},?[- ]{_YEAR}", ORDERS),
    (rf"{_DAY}\. ?{_MONTH}\. ?{_FULL_YEAR}", ORDERS),  # With points, the day comes first.
    # With a short year, day and month must be padded, since 1.2.10 is a version.
    (r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)", ORDERS),
    (rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}", ("dmy",)),
    (rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}", ("mdy",)),
)

# Each with the day that it starts on. Such text may also be a code, as 2011-12 is for a season.
PERIOD_STYLES = ("period",)
_PERIODS = (
    (r"(\d{4})-(\d\d)", r"\1-\2-01"),
    (r"([a-z]{3,9})\.?[- ](\d{4})", r"1 \1 \2"),
    (r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d", r"\1"),
    *((rf"(\d{{4}})[- ]?q{n + 1}", rf"\1-{3 * n + 1}-01") for n in range(4)),
    *((rf"q{n + 1}[- ](\d{{4}})", rf"\1-{3 * n + 1}-01") for n in range(4)),
)


def parse_dates(values: pa.Array, last_year: int = USUAL_LAST_YEAR) -> dict[str, pa.Array]:
    """For each order of day and month, the microseconds of each value, or null."""
    moments = {order: pa.nulls(len(values), pa.int64()) for order in ORDERS}
    candidate = matches(values, r"^\D{0,22}\d{1,4}[^\d].*\d\d|^\d{4}\D\d\D\d")
    if candidate.any():
        values = pc.replace_substring_regex(pc.utf8_lower(only(values, candidate)), r"\p{Zs}", " ")
        for spelling, orders in _SPELLINGS:
            pattern = f"^{spelling}{_CLOCK}"
            if (fits := matches(values, pattern)).any():
                found = _moments(pc.extract_regex(only(values, fits), pattern), last_year)
                moments |= {order: pc.coalesce(moments[order], found) for order in orders}
    return moments


def parse_periods(values: pa.Array) -> pa.Array:
    """The start of each month, quarter or week, or null."""
    starts = pa.nulls(len(values), pa.int64())
    candidate = matches(values, r"^\d{4}[- Qq]|^\w{2,9}\.?[- ]\d{4}$")
    for pattern, day in _PERIODS if candidate.any() else ():
        if (fits := matches(only(values, candidate), f"(?i)^{pattern}$")).any():
            days = pc.replace_substring_regex(only(values, fits), f"(?i)^{pattern}$", day)
            starts = pc.coalesce(starts, parse_dates(days)["dmy"])
    return starts


def cast_iso(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column as dates, if every cell is in ISO 8601 form."""
    first = cells.slice(0, 200).drop_null()
    if len(first) and first[0].as_py()[4:5] != "-":
        return None
    for kind in (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            cells.slice(0, 200).cast(kind)
            dates = cells.cast(kind)
        except pa.ArrowInvalid:
            continue
        return dates if kind == pa.date32() else dates.cast(pa.timestamp("us"))
    return None


def _moments(parts: pa.StructArray, last_year: int) -> pa.Array:
    fields = dict(zip([field.name for field in parts.type], parts.flatten(), strict=True))

    def number(name: str) -> NDArray[Any]:
        return to_numpy(pc.utf8_lpad(fields[name], 1, "0"))

    spelled = pc.index_in(fields["month"], texts(_MONTH_NUMBERS))
    month = np.array([*_MONTH_NUMBERS.values()])[to_numpy(spelled)]
    year, day, hour, minute, second = map(number, ("year", "day", "hour", "minute", "second"))
    short = to_numpy(pc.utf8_length(fields["year"])) == 2
    year = np.where(short, last_year - (last_year - year) % 100, year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = (m.astype("datetime64[D]").astype(np.int64) for m in (months, months + 1))
    valid = present(spelled) & (year > 0) & (day >= 1) & (day <= following - first)
    valid &= (hour < 24) & (minute < 60) & (second < 60)
    hour = np.where(matches(fields["half"], "m"), hour % 12, hour)
    hour = hour + 12 * matches(fields["half"], "pm")
    zone = number("zone_hour") * 60 + number("zone_minute")
    minutes = hour * 60 + minute + np.where(matches(fields["west"], "-"), zone, -zone)
    nanoseconds = to_numpy(pc.utf8_rpad(fields["fraction"], 9, "0"))
    clock = (minutes * 60 + second) * 1_000_000 - (-nanoseconds // 1000)  # Up, as schema.py does.
    return from_numpy((first + day - 1) * DAY + clock, valid)
