"""Numbers as people write them: 1,234.5 or 1.234,5, (12), $3, 45% and 7 kg."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plaintree.files.arrays import Mask, from_numpy, matches, only, raw_text, text, to_numpy

MARKS = ("point", "comma")
EXACT = 2**53  # Every whole number up to this is a float64.
EITHER_MARK = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"  # 1,234 is a thousand, or about one.

_CURRENCY = r"(?:US|[RACN]|NZ|HK)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_UNIT = (
    r"%|‰|°[CF]?|kg|mg|lbs?|oz|[kcm]m|ft|ml|ms|min|kWh|mph|km/h|kr|zł|Kč|元|円"
    r"| [gmlLsh]| (?:year|month|week|day|hour|minute|second)s?"
)
_PARTS = (
    r"^(?P<open>\(?)(?P<sign>[-+]?)(?:(?P<before>" + _CURRENCY + r") ?(?P<inner>[-+(]?))?"
    r"(?P<digits>[\d.,](?:[\d.,'’ ]*[\d.,])?|(?i:inf|infinity))(?P<power>(?:[eE][-+]?\d+)?)"
    r" ?(?P<after>" + _CURRENCY + "|" + _UNIT + r"|)(?P<close>[-)]?)$"
)
_CANDIDATE = r"^[^\p{No}]{0,6}?(?:\p{Nd}|(?i:inf))[^\p{No}]*$"  # NFKC would turn 10² into 102.


@dataclass(frozen=True)
class Numbers:
    plain: dict[str, pa.Array]  # For each mark, text that Arrow can cast, or null.
    units: pa.Array


def parse_numbers(values: pa.Array) -> Numbers:
    nothing = pa.nulls(len(values), pa.string())
    numbers = Numbers(dict.fromkeys(MARKS, nothing), nothing)
    if not matches(values, r"\d|[^ -~]|(?i:inf)").any():
        return numbers
    # Most numbers have one mark that cannot separate thousands, and need no taking apart.
    simple = matches(values, r"^-?\d+(?:[.,](?:\d\d?|\d{4,}))?$")
    if (others := matches(only(values, ~simple), _CANDIDATE)).any():
        numbers = _take_apart(only(values, others))
    if not simple.any():
        return numbers
    plain = {}
    for mark, other in (("point", ","), ("comma", ".")):
        fitting = only(values, simple & ~to_numpy(pc.match_substring(values, other), bool))
        plain[mark] = pc.coalesce(pc.replace_substring(fitting, ",", "."), numbers.plain[mark])
    return Numbers(plain, pc.if_else(from_numpy(simple), text(""), numbers.units))


def _take_apart(values: pa.Array) -> Numbers:
    if not pc.all(pc.string_is_ascii(values)).as_py():
        values = pc.replace_substring_regex(pc.utf8_normalize(values, "NFKC"), "[−–]", "-")
    parts = pc.extract_regex(only(values, matches(values, _PARTS)), _PARTS).flatten()
    opening, sign, before, inner, digits, power, after, closing = parts
    signs = _join(opening, sign, inner, closing)
    digits = only(digits, matches(signs, r"^(?:[-+]?|\(\))$"))
    minus = pc.if_else(pc.match_substring_regex(signs, r"[-(]"), text("-"), text(""))
    plain = {}
    for mark, point, group in (("point", ".", ","), ("comma", ",", ".")):
        grouped = rf"[1-9]\d{{0,2}}(?:(?:[{group}]\d\d)*(?:[{group}]\d{{3}})+|(?:['’ ]\d{{3}})+)"
        fits = matches(digits, rf"^(?:(?:\d+|{grouped})(?:[{point}]\d*)?|[{point}]\d+)$")
        fits &= ~matches(_join(digits, power), f"[{group}'’ ].*[eE]")
        fits |= matches(_join(digits, power), "^(?i:inf|infinity)$")
        bare = pc.replace_substring_regex(only(digits, fits), f"[{group}'’ ]", "")
        plain[mark] = _join(minus, pc.replace_substring(bare, point, "."), power)
    units = pc.utf8_trim_whitespace(_join(before, after))
    return Numbers(plain, pc.replace_substring_regex(units, r"^(\w{2,})s$", r"\1"))


def is_whole(plain: pa.Array) -> Mask:
    return matches(plain, r"^-?\d+$")


def beyond_float(plain: pa.Array) -> list[int]:
    """The whole numbers that a float64 would round."""
    long = plain.filter(pc.match_substring_regex(plain, r"^-?\d{16,300}$"))
    return [number for number in map(int, long.to_pylist()) if float(number) != number]


def cast_plain(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column as numbers, if Arrow's own cast reads every cell as `parse_numbers` would."""
    for kind in (pa.int64(), pa.float64()):
        chunks: list[pa.Array] = []
        try:
            for written in cells.chunks:
                if not chunks:  # A failing cast is slow, so fail on a few cells.
                    written.slice(0, 200).cast(kind)
                chunks.append(written.cast(kind))
                if len(written) > written.null_count and _needs_care(written, chunks[-1]):
                    return None
        except pa.ArrowInvalid:
            continue
        return pa.chunked_array(chunks, kind)
    return None


def _needs_care(written: pa.Array, numbers: pa.Array) -> bool:
    """Whether a cell is NaN, huge, hexadecimal, or has a plus sign or a leading zero."""
    starts, data = raw_text(written)
    first = data.take(starts[:-1], mode="clip")
    zeros = np.flatnonzero(first == ord("0"))
    at = starts.take(zeros) + 1
    if ((data.take(at, mode="clip") != ord(".")) & (at < starts[1:].take(zeros))).any():
        return True
    if numbers.type == pa.int64():
        return False
    values = to_numpy(numbers, np.float64)
    return not -EXACT < values.min() <= values.max() < EXACT or bool((first == ord("+")).any())


def _join(*pieces: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, text(""))
