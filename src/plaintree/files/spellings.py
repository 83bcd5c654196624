"""Which spellings are one name or category, and which are codes whose case carries meaning."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from plaintree.files.arrays import from_numpy, to_numpy

_SHORT_WORDS = {"no", "ok", "on", "up", "ja", "si", "sí", "да"}
_INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


def tidy(spelling: str) -> str:
    """Without the differences that no one can see."""
    return " ".join(unicodedata.normalize("NFC", spelling).split())


def fold(spelling: str) -> str:
    return tidy(spelling).lower()


def same_word(spellings: Collection[str], column: Collection[str] = ()) -> bool:
    """Whether spellings that differ only in case are surely one word.

    `column` is every folded value beside them, since Y and y are one only beside N or n.
    """
    folded = fold(next(iter(spellings)))
    if folded in _SHORT_WORDS or set(column) in _INITIALS:
        return True
    if not any(map(_is_word, re.findall(r"[^\W_]+", folded))):
        return False
    return all(
        len(word) > 5 or word in (word.lower(), word.upper(), word.capitalize())
        for spelling in spellings
        for word in re.findall(r"[^\W\d_]+", tidy(spelling))
    )


def _is_word(word: str) -> bool:
    if len(word) < 3 or not word.isalpha() or re.fullmatch(r"(?:(.)\1+)+", word):  # Not AaBb.
        return False
    return not word.isascii() or bool(re.search("[aeiouy]", word))


def merge_spellings(
    values: pa.Array, counts: NDArray[np.int64], keep_case: bool
) -> tuple[dict[str, str], list[list[str]]]:
    """Each rarer spelling with the commonest of its kind, and the groups that are kept apart."""
    spaced = pc.replace_substring_regex(pc.utf8_normalize(values, "NFC"), r"[\s\p{Zs}]+", " ")
    keys = pc.utf8_lower(spaced).dictionary_encode()
    if len(keys.dictionary) == len(values):
        return {}, []
    codes = to_numpy(keys.indices)
    shared = np.flatnonzero(np.bincount(codes)[codes] > 1)
    count = dict(zip(values.take(from_numpy(shared)).to_pylist(), counts[shared], strict=True))
    column = keys.dictionary.to_pylist() if len(keys.dictionary) == 2 else ()
    groups: dict[str, list[str]] = {}
    # Among equally common spellings, "Yes" is preferred to "YES" and "yes".
    for spelling in sorted(count, key=lambda s: (-count[s], s != tidy(s), s.isupper(), s)):
        groups.setdefault(fold(spelling), []).append(spelling)
    merged, apart = {}, []
    for group in groups.values():
        key = fold if not keep_case and same_word(group, column) else tidy
        chosen: dict[str, str] = {}
        for spelling in group:
            if (category := chosen.setdefault(key(spelling), spelling)) != spelling:
                merged[spelling] = category
        if len(chosen) > 1 and not keep_case:
            apart.append(list(chosen.values()))
    return merged, apart


def listed(values: Iterable[object], most: int = 4) -> str:
    shown = [repr(value[:40] if isinstance(value, str) else value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
