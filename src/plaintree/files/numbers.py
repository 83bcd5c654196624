"""Numbers as people write them: 1,234.5 or 1.234,5, (12), $3, 45% and 7 kg."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plaintree.files.arrays import Mask, matches, only, present, raw_text, text, to_numpy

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
    candidate = matches(values, _CANDIDATE)
    if not candidate.any():
        nothing = pa.nulls(len(values), pa.string())
        return Numbers(dict.fromkeys(MARKS, nothing), nothing)
    values = only(values, candidate)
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
        try:
            cells.slice(0, 200).cast(kind)  # A failing cast is slow, so fail on a few cells.
            numbers = cells.cast(kind)
        except pa.ArrowInvalid:
            continue
        for written, chunk in zip(cells.chunks, numbers.chunks, strict=False):
            if len(chunk) > chunk.null_count and _needs_care(written, chunk):
                return None
        return numbers if numbers.num_chunks == cells.num_chunks else None
    return None


def _needs_care(written: pa.Array, numbers: pa.Array) -> bool:
    """Whether a cell is NaN, huge, hexadecimal, or has a plus sign or a leading zero."""
    starts, data = raw_text(written)
    starts = starts.astype(np.intp)
    first = data.take(starts[:-1], mode="clip")
    zeros = np.flatnonzero(first == ord("0"))
    zeros = zeros[starts[zeros + 1] - starts[zeros] > 1]
    if (data[starts[zeros] + 1] != ord(".")).any():
        return True
    if numbers.type == pa.int64():
        return False
    values = to_numpy(numbers, np.float64)
    plus = (first == ord("+")) & present(written) if written.null_count else first == ord("+")
    return not -EXACT < values.min() <= values.max() < EXACT or bool(plus.any())


def _join(*pieces: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, text(""))
