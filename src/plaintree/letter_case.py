"""Which spellings are one name or category, and which are codes whose case carries meaning."""

import re
import unicodedata
from collections.abc import Collection, Mapping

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
    # Doubled letters, as in the genotype AaBb, make a code and not a word.
    if len(word) < 3 or not word.isalpha() or re.fullmatch(r"(?:(.)\1+)+", word):
        return False
    return not word.isascii() or bool(re.search("[aeiouy]", word))


def other_spellings(text: str, column: Collection[str], keep_case: bool) -> list[str]:
    """The usual other ways to type a value. They are listed, so that SQL can list them too."""
    forms = []
    if not keep_case and same_word([text], column):
        titled = re.sub(r"[^\W\d_]+(?:['’][^\W\d_]+)?", lambda word: word[0].capitalize(), text)
        forms = [text.lower(), text.upper(), titled, text.capitalize()]
    if not text.isascii():  # An accent may be a character of its own.
        pairs = [(way, form) for form in (text, *forms) for way in ("NFC", "NFD")]
        forms = [unicodedata.normalize(*pair) for pair in pairs]  # type: ignore[arg-type]
    return forms


def merge_spellings(
    count: Mapping[str, int], column: Collection[str], keep_case: bool
) -> tuple[dict[str, str], list[list[str]]]:
    """Each rarer spelling with the commonest of its kind, and the groups that are kept apart."""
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


def merged_note(name: object, merged: Mapping[str, str]) -> str:
    pairs = [f"{rare!r} as {common!r}" for rare, common in sorted(merged.items())]
    more = f", and {len(pairs) - 4:,} more" if len(pairs) > 4 else ""
    return f"Merged spellings in {name!r}: {', '.join(pairs[:4])}{more}."
