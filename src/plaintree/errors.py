"""The error that bad input raises, and wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that plaintree cannot use. The message names the cause and the remedy."""


class AmbiguityError(InputError):
    """Text that can be read in more than one way, such as the date 01/02/2024."""


class CellTypeError(InputError, TypeError):
    """A cell that is no single value. scikit-learn's conventions ask for a TypeError."""


def no_such_column(name: object, present: Iterable[object], need: str = "") -> InputError:
    """An error for an absent column, with the likeliest intended one. `need` says who wants it."""
    spelled = {str(other).casefold(): other for other in present}
    close = get_close_matches(str(name).casefold(), spelled, n=1)
    if close:
        hint = f"Did you mean {spelled[close[0]]!r}?"
    else:
        shown = ", ".join(repr(other) for other in list(spelled.values())[:12])
        hint = f"The columns are {shown}{', ...' if len(spelled) > 12 else ''}."
    return InputError(f"There is no column {name!r}{f', which {need}' if need else ''}. {hint}")


def listed(values: Iterable[object], most: int = 4) -> str:
    shown = [repr(value[:40] if isinstance(value, str) else value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def how_to_add(extra: str) -> str:
    return f'In your clone of plaintree, run: pip install ".[{extra}]"'
