"""From the statistics of every column to a plan for each, with notes, or a refusal."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from plaintree.errors import AmbiguityError, InputError, listed
from plaintree.files.arrays import among, from_numpy, matches, present
from plaintree.files.column_stats import MANY, ColumnStats
from plaintree.files.dates import ORDERS, PERIOD_STYLES, USUAL_LAST_YEAR
from plaintree.files.elapsed import ELAPSED_STYLES
from plaintree.files.numbers import MARKS, parse_numbers
from plaintree.files.options import ReadOptions
from plaintree.files.plans import CATEGORY, LEVELS, Plan
from plaintree.letter_case import merge_spellings, merged_note
from plaintree.limits import MAX_CLASSES, check_limit
from plaintree.schema import Column, Notation
from plaintree.values import GAP_WORDS

_STYLE_NAMES = {
    "point": "a decimal point",
    "comma": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
}
# The styles in which each kind may be written, and an example of it.
_FAMILIES: dict[str, tuple[str, ...]] = {
    "number": MARKS, "date": ORDERS, "duration": ELAPSED_STYLES, "time": ELAPSED_STYLES, "text": ()
}  # fmt: skip
_YEARS_AHEAD = 10
_EXAMPLES = {"number": "1234.5", "date": "2024-01-31", "duration": "2 h 30 min", "time": "14:30"}


@dataclass
class WantedColumn:
    """A column to be read."""

    name: str
    position: int
    stats: ColumnStats
    notation: Notation  # The model's when scoring; otherwise only what the options say.
    trained: Column | None = None
    is_target: bool = False
    categorical: bool = False
    numeric: bool = False
    never_numbers: bool = False
    levels: tuple[str, ...] = ()  # Its values in order, where the file declares one.


@dataclass
class KindChooser:
    all_wanted: Sequence[WantedColumn]
    options: ReadOptions
    separator: str
    pointed: Collection[int]  # Columns whose decimal point the format itself wrote.
    place: Callable[[int], str]  # Where a row is, in words.
    notes: list[str]
    has_separators: bool = False
    encoding: str = ""  # Where it is only a guess.

    def __post_init__(self) -> None:
        # A column that can be read in only one style speaks for the file.
        self._shown: set[str] = set()
        self._restyled: set[tuple[str, ...]] = set()
        for wanted in self.all_wanted:
            for family in (MARKS, ORDERS):
                if family == MARKS and wanted.position in self.pointed:
                    continue
                if len(styles := wanted.stats.styles(family)) == 1:
                    self._shown.add(styles[0])
                    if styles[0] != (wanted.notation.style or "point"):
                        self._restyled.add(family)

    def plan(self, wanted: WantedColumn) -> Plan:
        seen = wanted.stats
        trained = wanted.trained
        if self.encoding and not seen.as_text:
            self._check_sign(wanted)
        family = MARKS if trained is None else _FAMILIES[trained.holds]
        if family == ORDERS and not seen.styles(ORDERS) and seen.styles(PERIOD_STYLES):
            family = PERIOD_STYLES
        if trained and trained.kind == "category" and (seen.as_text or not seen.styles(family)):
            has_gaps = trained.holds != "text"
            return Plan(
                wanted.name, CATEGORY, wanted.notation, gaps_missing=has_gaps, trained=trained
            )
        if wanted.is_target and seen.as_text:
            return self._target(wanted)
        if trained is not None or wanted.numeric:
            if not seen.styles(family):
                raise self._strays(wanted, max(family, key=seen.fits.__getitem__))
            return self._numbers(wanted) if family == MARKS else self._temporal(wanted, family)
        if wanted.levels:
            return Plan(wanted.name, LEVELS, wanted.notation, levels=wanted.levels)
        if seen.as_text:
            return self._text(wanted)
        if seen.surely_elapsed and seen.styles(ELAPSED_STYLES):
            return self._temporal(wanted, ELAPSED_STYLES)
        if wanted.never_numbers:
            dated = [
                family for family in (ORDERS, PERIOD_STYLES) if seen.filled and seen.styles(family)
            ]
            return self._temporal(wanted, dated[0]) if dated else self._text(wanted)
        if seen.padded and seen.fits["point"] * 2 > seen.filled:
            self.notes.append(
                f"{wanted.name!r} is text, since {seen.padded!r} has a leading zero. "
                f"If it holds amounts, add --numeric {wanted.name!r}."
            )
        elif seen.beyond_int64 and not seen.fractional:
            self.notes.append(f"{wanted.name!r} is text: its numbers are too long to be exact.")
        elif seen.styles(MARKS):
            if len(seen.units - {""}) < 2 or len(seen.sample) > MANY:
                return self._numbers(wanted)
        elif seen.styles(ORDERS) or seen.styles(PERIOD_STYLES):
            return self._temporal(wanted, ORDERS if seen.styles(ORDERS) else PERIOD_STYLES)
        else:
            self._check_strays(wanted)
        return self._text(wanted)

    def _check_sign(self, wanted: WantedColumn) -> None:
        """Refuse amounts whose unit is no known one, since the wrong encoding may have made it."""
        words, counts = wanted.stats.words()
        odd = matches(
            words, r"^[-(]?(?:[^\x00-\x7f]{1,2} ?[\d., ]*\d|\d[\d., ]*[^\x00-\x7f]{1,2})\)?$"
        )
        if counts[odd].sum() * 2 > wanted.stats.filled - max(wanted.stats.fits.values()):
            raise InputError(
                f"Column {wanted.name!r} is numbers but for a sign, as in "
                f"{words[int(odd.argmax())].as_py()!r} when read as {self.encoding}. "
                "Name the file's encoding, such as --encoding cp1252."
            )

    def _numbers(self, wanted: WantedColumn) -> Plan:
        seen, name = wanted.stats, wanted.name
        style, certain = self._style(wanted, MARKS)
        unit = self._unit(wanted)
        doubt = seen.doubt.get(MARKS, "")
        fractional = seen.fractional or style in seen.fractional_in
        exact = seen.filled and not fractional and not seen.beyond_int64
        if seen.rounded and not exact and wanted.trained is None:
            raise InputError(
                f"Column {name!r} holds {seen.rounded}, which is too long to be compared exactly "
                f"with its other numbers. Round it, or add --categorical {name!r}."
            )
        if style == "comma" and (seen.has_comma or doubt):
            self.notes.append(f"{name!r} is read with a decimal comma.")
        notation = replace(wanted.notation, unit=unit)
        if certain and (style == "comma" or seen.has_comma or self.separator not in (",", "")):
            notation = replace(notation, style=style, separator=self.separator)
        return Plan(name, pa.int64() if exact else pa.float64(), notation, style)

    def _unit(self, wanted: WantedColumn) -> str:
        units, before = wanted.stats.units, wanted.notation.unit
        named = sorted(units - {""})
        if len(named) > 1 or ("%" in units and "" in units):
            raise InputError(
                f"Column {wanted.name!r} mixes numbers in {listed(named)}"
                f"{' with bare numbers' if '' in units else ''}. Write them all in one unit."
            )
        unit = named[0] if named else ""
        if wanted.trained is not None and unit and unit != before and (before or unit == "%"):
            raise InputError(
                f"Column {wanted.name!r} is in {unit!r}, but in training it was "
                f"{f'in {before!r}' if before else 'bare numbers'}. Write it as it was then."
            )
        if unit or (before == "%" and units):
            self.notes.append(f"In {wanted.name!r}, 12 stands for 12 {unit or before}.")
        return unit

    def _temporal(self, wanted: WantedColumn, family: tuple[str, ...]) -> Plan:
        if family != ORDERS:
            elapsed = pa.duration("us") if wanted.stats.beyond_clock else pa.time64("us")
            kind = pa.date32() if family == PERIOD_STYLES else elapsed
            return Plan(wanted.name, kind, wanted.notation, family[0])
        style, certain = self._style(wanted, ORDERS)
        seen, notation = wanted.stats, wanted.notation
        if certain and (ORDERS in seen.doubt or len(seen.styles(ORDERS)) == 1):
            self.notes.append(f"{wanted.name!r} is read with {_STYLE_NAMES[style]}.")
        if certain:
            notation = replace(notation, style=style)
        if seen.short_years:
            notation = replace(notation, last_year=self._last_year(wanted))
        kind = pa.timestamp("us") if seen.has_clock else pa.date32()
        return Plan(wanted.name, kind, notation, style)

    def _last_year(self, wanted: WantedColumn) -> int:
        """The end of the hundred years that years of two digits fall in."""
        if told := self.options.last_year or wanted.notation.last_year:
            return told
        years, now = sorted(wanted.stats.short_years), date.today().year
        usual = [year + (2000 if year + 2000 <= USUAL_LAST_YEAR else 1900) for year in years]
        # The longest stretch of years that no date has is where the century turns.
        gap, first = max(
            (b - a, b % 100) for a, b in zip(years, [*years[1:], years[0] + 100], strict=True)
        )
        in_one_run = first == min(usual) % 100
        if max(usual) <= now + _YEARS_AHEAD or (in_one_run and min(usual) <= now - _YEARS_AHEAD):
            return USUAL_LAST_YEAR
        if not in_one_run and gap > 2 and 2000 + first - gap <= now:
            last = min(now, 1999 + first)
            self.notes.append(
                f"In {wanted.name!r}, years run from {last - 99} to {last}. --last-year moves them."
            )
            return last
        raise AmbiguityError(
            f"Column {wanted.name!r} is ambiguous: the year {max(usual) % 100} may be "
            f"{max(usual)} or {max(usual) - 100}. Add --last-year {now} for past dates, "
            f"or --last-year {USUAL_LAST_YEAR}."
        )

    def _style(self, wanted: WantedColumn, family: tuple[str, ...]) -> tuple[str, bool]:
        """The style to read in, and whether anything showed it to be the file's."""
        styles, before = wanted.stats.styles(family), wanted.notation
        if family == MARKS and wanted.position in self.pointed:
            if "point" not in styles:
                raise self._strays(wanted, "point")
            return "point", False
        if len(styles) == 1:
            return styles[0], True
        if told := self.options.decimal if family == MARKS else self.options.date_order:
            return told, True
        doubt = wanted.stats.doubt.get(family, "")
        remembered = before.style in family and family not in self._restyled
        if remembered and (family == ORDERS or before.separator == self.separator):
            return before.style, True
        if len(shown := self._shown.intersection(family)) == 1:
            return shown.pop(), True
        if not doubt:
            return family[0], False
        # One column has no separator to go by.
        commas = self.separator == "," and self.has_separators
        if remembered and not (commas and before.style == "comma"):
            return before.style, True
        if family == MARKS and before.style != "comma" and not wanted.stats.looks_grouped:
            as_in_training = wanted.trained is not None and "." in doubt and self.separator != ";"
            if self.separator == "," or as_in_training or ("." in doubt and not self.separator):
                return "point", True
        problem, remedy = (
            ("its mark may separate decimals or thousands", "--decimal point or --decimal comma")
            if family == MARKS
            else ("day and month cannot be told apart", "--date-order dmy or --date-order mdy")
        )
        raise AmbiguityError(
            f"Column {wanted.name!r} is ambiguous: in {doubt!r}, {problem}. Add {remedy}."
        )

    def _check_strays(self, wanted: WantedColumn) -> None:
        """Refuse numbers or dates with a few words among them. Grades and codes are text."""
        seen = wanted.stats
        if seen.surely_elapsed and seen.fits["elapsed"] >= 0.9 * seen.filled:
            raise self._strays(wanted, "elapsed")
        style = max((*MARKS, *ORDERS), key=seen.fits.__getitem__)
        fits, strays = seen.fits[style], seen.filled - seen.fits[style]
        words, counts = seen.words()
        real = ~among(pc.ascii_lower(words), GAP_WORDS)
        few_words = real.sum() <= 3 and not seen.too_many_words
        measured = seen.fractional or style in ORDERS
        if len(seen.sample) > MANY:
            refused = strays * 10 <= seen.filled or few_words or (measured and fits > 3 * strays)
        elif measured or len(seen.sample) * 2 > fits:
            refused = fits >= 3 * strays and few_words
        else:
            refused = strays * 100 <= seen.filled or (strays == 1 and fits >= 20)
        if refused or (fits and not counts[real].sum() and not seen.too_many_words):
            raise self._strays(wanted, style)
        if fits > strays:
            self.notes.append(
                f"{wanted.name!r} is text, since {strays:,} of its {seen.filled:,} cells "
                "cannot be "
                f"{'numbers' if style in MARKS else 'dates'}{self._examples(seen, style, 1)}."
            )

    def _examples(self, seen: ColumnStats, style: str, most: int = 3) -> str:
        examples = seen.misfits[style][:most]
        found = [f"{self.place(row)} has {value[:40]!r}" for row, value in examples]
        return f" ({'; '.join(found)})"

    def _strays(self, wanted: WantedColumn, style: str) -> InputError:
        seen, name = wanted.stats, wanted.name
        elapsed = "duration" if seen.beyond_clock else "time"
        kind = "number" if style in MARKS else "date" if style in ORDERS else elapsed
        kind = wanted.trained.holds if wanted.trained else kind
        family, strays = _FAMILIES[kind], seen.filled - seen.fits[style]
        mixed = any(seen.misfits[other][:1] != seen.misfits[style][:1] for other in family)
        mixed &= not len(seen.words()[0])
        word = seen.misfits[style][0][1]
        verb = "was trained on" if wanted.trained else "must hold" if wanted.is_target else "holds"
        instead = "--task classification" if wanted.is_target else f"--categorical {name!r}"
        remedy = f"Correct the file, add --missing {word[:40]!r} if that means unknown"
        if strays == 1 and seen.misfits[style][0][0] == 0 and self.has_separators:
            remedy += ", add --header-rows 2 if it is part of the header"
        if not seen.fits[style] and strays > 1:
            remedy = f"Write them like {_EXAMPLES[kind]}"
        return InputError(
            f"Column {name!r} {verb} {kind}s"
            f"{f' with {_STYLE_NAMES[style]}' if mixed and not wanted.trained else ''}, but "
            f"{'1 cell does' if strays == 1 else f'{strays:,} cells do'} not fit"
            f"{self._examples(seen, style)}. {remedy}, or fit with {instead}."
        )

    def _text(self, wanted: WantedColumn, gaps_missing: bool = False) -> Plan:
        name, (words, _) = wanted.name, wanted.stats.words()
        merged, apart = merge_spellings(*wanted.stats.alike_words(), wanted.notation.keep_case)
        if merged:
            self.notes.append(f"{merged_note(name, merged)} --keep-case keeps letter cases apart.")
        if apart:
            self.notes.append(
                f"In {name!r}, {listed(apart[0])} are kept apart, as their case may carry meaning."
            )
        if (gaps := _gap_words(words)) and not gaps_missing and not wanted.is_target:
            verb = "is a category" if len(gaps) == 1 else "are categories"
            self.notes.append(
                f"In {name!r}, {listed(gaps)} {verb}. "
                f"If that means unknown, add --missing {gaps[0]!r}."
            )
        return Plan(name, CATEGORY, wanted.notation, spellings=merged, gaps_missing=gaps_missing)

    def _target(self, wanted: WantedColumn) -> Plan:
        """Labels stay as they are written, so only plainly written whole numbers are typed."""
        name, (words, counts) = wanted.name, wanted.stats.words()
        if wanted.stats.too_many_words:
            raise InputError(f"The target {name!r} has over a million values. Choose another.")
        filled = ~among(pc.ascii_lower(words), GAP_WORDS)
        labels = words.filter(from_numpy(filled))
        plain = pc.coalesce(*parse_numbers(labels).plain.values())
        numeric = bool(len(labels) and present(plain).all()) and not wanted.categorical
        many = len(labels) > MANY or len(labels) > max(4, counts[filled].sum() / 2)
        if numeric and many and matches(plain, r"\.\d*[1-9]").any():
            raise InputError(
                f"The target {name!r} holds continuous numbers ({listed(labels[:3].to_pylist())}), "
                "but a classification tree needs classes. Fit a regression tree, which ID3 and "
                f"C4.5 cannot, or add --categorical {name!r} if each value is a class."
            )
        check_limit(len(labels), MAX_CLASSES, f"classes in {name!r}", "Choose another --target.")
        gaps = [word for word in _gap_words(words) if numeric or re.search(r"\w", word)]
        if gaps and not numeric and not wanted.categorical:
            raise InputError(
                f"The target {name!r} holds {gaps[0]!r}, which may be a class or an unknown label. "
                f"Add --missing {gaps[0]!r} to leave those rows out, "
                f"or --categorical {name!r} to keep it as a class."
            )
        if gaps and numeric:
            self.notes.append(f"In the target {name!r}, {listed(gaps)} is read as missing.")
        if numeric and matches(labels, r"^(?:0|-?[1-9]\d{0,14})$").all():
            return Plan(name, pa.int64(), wanted.notation, "point")
        plan = self._text(wanted, gaps_missing=numeric)
        if numeric:  # 1 and 1.0 are one class.
            written = set(labels.to_pylist())
            twins = {w: w[:-2] for w in written if w.endswith(".0") and w[:-2] in written}
            return replace(plan, spellings=twins)
        return plan


def _gap_words(words: pa.Array) -> list[str]:
    return sorted(words.filter(from_numpy(among(pc.ascii_lower(words), GAP_WORDS))).to_pylist())
