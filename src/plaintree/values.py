"""How one cell of any library becomes the plain value that a test compares.

It needs only the standard library of Python 3.10, because `to_python` copies it into its module.
"""

import re
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

SECOND, DAY = 1_000_000, 86_400_000_000  # Dates, durations and times are in microseconds.
PADDING = " \t\n\r\xa0"  # Ignored around text.
# Missing among numbers or dates, in any case, but categories among words.
GAP_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "\\n", "-", "–", "—")
# A duration or a clock time, in lower case: 3 days 04:30:00, 2 h 30 min, p1dt2h or 2:30 pm.
ELAPSED = (
    r"^p?(?:(?P<days>N) ?d(?:ays?)?)?[,t]? ?(?:(?P<hours>N) ?h)? ?(?:(?P<minutes>N) ?m(?:in)?)? ?"
    r"(?:(?P<seconds>N) ?s)?(?:(?P<sign>[-+]?)(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?)?$"
).replace("N", r"-?\d{1,7}(?:\.\d+)?")
_EPOCH = datetime(1970, 1, 1)
_HAS_DIGIT = re.compile(r"\d").search
_MICROSECOND = timedelta(microseconds=1)


def read_cell(
    cell: Any,
    holds: str,
    meanings: dict[Any, Any],
    as_categories: bool = False,
    trims: bool = True,
    point: bool = True,
) -> Any:
    """None if it is missing; or else a number, microseconds, or a category.

    `holds` is number, date, duration, time or text. `meanings` has values that stand for another:
    a category, None, or `...` for several categories. `point` is whether "1.200" is about one.
    """
    if is_missing(cell):
        return None
    is_text = isinstance(cell, str)
    value = cell.strip(PADDING) if is_text and trims else cell
    if holds == "text" or (is_text and value in meanings):
        value = as_category(value)
    elif is_text and value.lower() in GAP_WORDS:
        return None
    elif as_categories and not (_HAS_DIGIT(value) if is_text else _is_like(value, holds)):
        value = as_category(value)
    elif holds != "number":
        value = microseconds(value) if holds == "date" else elapsed(value)
        value = spell(holds, value) if as_categories else value
    elif is_text and "." in value and not point:
        raise ValueError("its point may separate thousands")
    else:
        value = int(value) if as_categories and value.isdecimal() else _number(value)
    value = meanings.get(value, value)
    if value is ...:
        raise ValueError("it could be any of several categories")
    return None if is_missing(value) else value


def is_missing(cell: Any) -> bool:
    """Whether a cell is None, NaN, NaT, pandas' NA or masked."""
    try:
        return cell is None or not (cell == cell)  # noqa: SIM201 - masked is not unequal either.
    except TypeError:  # pandas' NA refuses to be true or false.
        return True


def kind_of(cell: Any) -> str:
    """date, duration or time, for an object that is one; otherwise nothing."""
    name = type(cell).__name__
    if isinstance(cell, date) or name in ("datetime64", "Period"):
        return "date"
    if isinstance(cell, timedelta) or name == "timedelta64":
        return "duration"
    return "time" if isinstance(cell, time) else ""


def as_category(cell: Any) -> Any:
    """A cell as the text, number or boolean that a model stores."""
    if type(cell) in (str, int, float, bool):
        return cell
    if kind := kind_of(cell):
        return spell(kind, microseconds(cell) if kind == "date" else elapsed(cell))
    if hasattr(cell, "item"):
        return as_category(cell.item())
    if hasattr(cell, "__float__"):
        return float(cell)
    # An object that prints as its address has no value to match.
    if isinstance(cell, list | tuple | dict | set) or " at 0x" in str(cell):
        raise TypeError(f"a cell holds a {type(cell).__name__}")
    return str(cell)


def microseconds(cell: Any) -> float:
    """Since 1970. Rounded up, so that `<=` against a whole one is exact for finer clocks too."""
    if isinstance(cell, str):
        period = re.fullmatch(r"(\d{4})(?:-(\d\d)|[- ]?[Qq]([1-4]))", cell)
        month = period and int(period[2] or 3 * int(period[3]) - 2)
        cell = date(int(period[1]), month or 0, 1) if period else datetime.fromisoformat(cell)
    elif kind_of(cell) != "date":
        raise TypeError(f"{cell!r} is not a date")
    cell = getattr(cell, "start_time", cell)  # A period counts as its start.
    if not isinstance(cell, date):
        return _rounded_up(cell, "datetime64[us]")
    if not isinstance(cell, datetime):
        return float((cell - _EPOCH.date()).days * DAY)
    if cell.tzinfo is not None:
        cell = cell.astimezone(timezone.utc)  # noqa: UP017 - Python 3.10 has no UTC.
    plain = datetime.combine(cell.date(), cell.time())
    return float((plain - _EPOCH) // _MICROSECOND + bool(getattr(cell, "nanosecond", 0)))


def elapsed(cell: Any) -> float:
    """The microseconds of a duration, or of a clock time since midnight."""
    if isinstance(cell, time):
        return float(
            ((cell.hour * 60 + cell.minute) * 60 + cell.second) * SECOND + cell.microsecond
        )
    if isinstance(cell, timedelta):
        return float(-(-cell // _MICROSECOND))
    if kind_of(cell) == "duration":
        return _rounded_up(cell, "timedelta64[us]")
    found = re.match(ELAPSED, cell.lower(), re.ASCII) if isinstance(cell, str) else None
    if not found or not _HAS_DIGIT(cell):
        raise ValueError(f"{cell!r} is not a duration or a time")
    part = found.groupdict("")
    marks = part["sign"] == "-", part["half"] != "", part["half"] == "pm"
    return float(round(add_up_elapsed(lambda name: float(part[name] or 0), *marks)))


def add_up_elapsed(number: Any, negative: Any, has_half: Any, afternoon: Any) -> Any:
    """From the parts of ELAPSED, for one cell or for arrays. `number` gives a part by its name."""
    hour = number("hour") - 12 * (has_half & (number("hour") >= 12)) + 12 * afternoon
    clock = (hour * 60 + number("minute")) * 60 * SECOND + number("second") * SECOND
    minutes = (number("days") * 24 + number("hours")) * 60 + number("minutes")
    return minutes * 60 * SECOND + number("seconds") * SECOND + clock * (1 - 2 * negative)


def to_datetime(number: float) -> datetime:
    return _EPOCH + timedelta(microseconds=int(number))


def spell(kind: str, number: float) -> str:
    """A value, exactly and as briefly as it can be written."""
    if kind == "number":
        return repr(float(number)).removesuffix(".0")
    if kind == "date":
        moment = to_datetime(number)
        return moment.isoformat(" ") if number % DAY else moment.date().isoformat()
    minutes, rest = divmod(abs(int(number)), 60 * SECOND)
    hours, minutes = divmod(minutes, 60)
    seconds, sign = f"{rest / SECOND:09f}".rstrip("0").rstrip("."), "-" if number < 0 else ""
    if kind == "time":
        return f"{sign}{hours:02}:{minutes:02}" + f":{seconds}" * (rest > 0)
    days, hours = divmod(hours, 24)
    parts = [f"{days} day{'s' * (days != 1)}" * (days > 0), f"{hours} h" * (hours > 0)]
    parts += [f"{minutes} min" * (minutes > 0), f"{seconds.removeprefix('0')} s" * (rest > 0)]
    return " ".join(sign + part for part in parts if part) or "0 s"


def _is_like(cell: Any, holds: str) -> bool:
    return kind_of(cell) == holds or {kind_of(cell), holds} == {"duration", "time"}


def _rounded_up(cell: Any, dtype: str) -> float:
    coarse = cell.astype(dtype)
    return float(int(coarse.astype("int64")) + bool(cell > coarse))


def _number(cell: Any) -> float:
    kind = "" if type(cell) in (int, float, str) else kind_of(cell)
    if kind == "duration":  # Models of format 1 took durations as numbers of seconds.
        return (
            cell / timedelta(seconds=1) if isinstance(cell, timedelta) else elapsed(cell) / SECOND
        )
    if kind:
        raise TypeError(f"{cell!r} is a {kind}")
    return float(cell)
