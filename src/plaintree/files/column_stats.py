"""What a column's cells say of its kind. It adds up over batches, however the rows are cut."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from plaintree.files.arrays import Mask, from_numpy, matches, only, present, to_numpy
from plaintree.files.dates import HAS_CLOCK, ORDERS, PERIOD_STYLES
from plaintree.files.elapsed import CLOCK_TIME, ELAPSED_STYLES, SURELY_ELAPSED
from plaintree.files.numbers import EITHER_MARK, MARKS, beyond_float, is_whole
from plaintree.files.raw_column import RawColumn

STYLES = (*MARKS, *ORDERS, *PERIOD_STYLES, *ELAPSED_STYLES)
MANY = 12  # More distinct numbers than this are measurements rather than grades.
MOST_WORDS = 1_000_000  # Past this, a column's spellings are not compared.
_EXAMPLES = 3

Example = tuple[int, str]  # A row of the source, and its value.


class ColumnStats:
    def __init__(self, as_text: bool) -> None:
        self.as_text = as_text  # Every value is a word, whatever it looks like.
        self.filled = 0
        self.fits = dict.fromkeys(STYLES, 0)
        self.misfits: dict[str, list[Example]] = {style: [] for style in STYLES}
        self.doubt: dict[tuple[str, ...], str] = {}  # A value that two styles read differently.
        self.sample: set[object] = set()  # Distinct numbers or dates, until there are MANY.
        self.units: set[str] = set()  # With "" for a bare number other than zero.
        self.fractional = self.has_clock = self.has_comma = self.beyond_int64 = False
        self.fractional_in: set[str] = set()  # 1,234 is whole in one style and not in the other.
        self.short_years: set[int] = set()  # Those that were written with two digits.
        self._has_bare = self._ends_in_zero = self._needs_point = False
        self.rounded = ""  # A whole number that float64 cannot hold.
        self.padded = ""  # A number with a leading zero.
        self.surely_elapsed = self.beyond_clock = self.too_many_words = False
        self._words: list[tuple[pa.Array, NDArray[np.int64]]] = []

    def add(self, cells: RawColumn, row: Callable[[int], int]) -> None:
        """Count a batch. `row` turns a position in it into a row of the source."""
        if cells.column.null_count == len(cells.column):
            return
        if self.as_text:
            self._add_words(cells, present(cells.values))
        elif cells.quick is not None:
            self._add_plain(cells, row)
            if cells.gaps is not None:  # Another batch may yet make them categories.
                gaps = RawColumn(cells.gaps, cells.missing)
                self._add_words(gaps, present(gaps.values))
        else:
            self._add_written(cells, row)

    @property
    def looks_grouped(self) -> bool:
        """What writes 1.200 for a decimal writes 950.000 too, so beside 950 it may be 1200."""
        return self._has_bare and self._ends_in_zero

    def _add_shapes(self, texts: pa.Array) -> None:
        self._has_bare |= bool(matches(texts, r"^\D*[1-9]\d{0,2}\D*$").any())
        self._ends_in_zero |= bool(matches(texts, r"\d\.\d\d0\D*$").any())

    def styles(self, family: tuple[str, ...]) -> list[str]:
        """The styles in which every cell can be read."""
        return [style for style in family if self.fits[style] == self.filled]

    def words(self) -> tuple[pa.Array, NDArray[np.int64]]:
        """The distinct values that are neither numbers nor dates, and their counts."""
        if not self._words:
            return pa.nulls(0, pa.string()), np.zeros(0, np.int64)
        encoded = pa.concat_arrays([values for values, _ in self._words]).dictionary_encode()
        weights = np.concatenate([counts for _, counts in self._words])
        counts = np.bincount(to_numpy(encoded.indices), weights).astype(np.int64)
        self._words = [(encoded.dictionary, counts)]
        if len(counts) > MOST_WORDS:
            self.too_many_words, self._words = True, []
            return self.words()
        return self._words[0]

    def alike_words(self) -> tuple[dict[str, int], list[str]]:
        """The count of each word that differs from another only in case or space; and, if there
        are just two different words, those.
        """
        values, counts = self.words()
        spaced = pc.replace_substring_regex(pc.utf8_normalize(values, "NFC"), r"[\s\p{Zs}]+", " ")
        keys = pc.utf8_lower(spaced).dictionary_encode()
        codes = to_numpy(keys.indices)
        shared = np.flatnonzero(np.bincount(codes)[codes] > 1)
        alike = zip(values.take(from_numpy(shared)).to_pylist(), counts[shared], strict=True)
        return dict(alike), keys.dictionary.to_pylist() if len(keys.dictionary) == 2 else []

    def _add_words(self, cells: RawColumn, chosen: Mask) -> None:
        if chosen.any() and not self.too_many_words:
            self._words.append((cells.values.filter(from_numpy(chosen)), cells.counts[chosen]))
            sizes = [len(counts) for _, counts in self._words]
            if sum(sizes) > 2 * sizes[0] + 1000:  # Doubling keeps the total work linear.
                self.words()

    def _add_plain(self, cells: RawColumn, row: Callable[[int], int]) -> None:
        typed = cells.quick
        assert typed is not None
        filled = len(typed) - typed.null_count
        if not filled:
            return
        self.filled += filled
        self._add_sample(typed)
        fitting: tuple[str, ...]
        if pa.types.is_duration(typed.type):
            fitting, self.surely_elapsed = ELAPSED_STYLES, True
            self.beyond_clock |= pa.types.is_duration(cells.column.type)
        elif pa.types.is_temporal(typed.type):
            self.has_clock |= typed.type != pa.date32()
            fitting = ORDERS
        elif typed.type == pa.int64():
            fitting = MARKS
            ends = pc.min_max(typed).as_py().values()
            if not self.rounded and max(map(abs, ends)) > 2**53:
                self.rounded = str(next(iter(beyond_float(typed.cast(pa.string()))), ""))
        else:
            self._needs_point = self._needs_point or self._rules_out_comma(cells, row)
            fitting = ("point",) if self._needs_point else MARKS
            self.fractional_in.add("point")
            self.fractional |= fitting != MARKS or bool(
                (matches(cells.text, "[eE]") & present(typed)).any()
            )
        if "point" in fitting and "" not in self.units and _any_but_zero(typed):
            self.units.add("")
        for style in STYLES:
            if style in fitting:
                self.fits[style] += filled
            elif not self.misfits[style]:
                at = 0 if typed[0].is_valid else int(present(typed).argmax())
                self.misfits[style].append((row(at), str(cells.column[at]).strip()))

    def _rules_out_comma(self, cells: RawColumn, row: Callable[[int], int]) -> bool:
        """Whether a column that reads plainly with a decimal point reads no other way."""
        if cells.column.type != pa.string():
            return True
        doubted = None
        for text in (cells.column.slice(0, 200), cells.column):
            assert cells.quick is not None
            pointed = matches(text, r"\.") & present(cells.quick.slice(0, len(text)))
            if (clear := pointed & ~matches(text, EITHER_MARK)).any():
                at = int(clear.argmax())
                if not self.misfits["comma"]:
                    self.misfits["comma"].append((row(at), text[at].as_py()))
                return True
            doubted = text[int(pointed.argmax())].as_py().strip() if pointed.any() else None
        if doubted:
            self.doubt.setdefault(MARKS, doubted)
            self._add_shapes(cells.column)
        return False

    def _add_written(self, cells: RawColumn, row: Callable[[int], int]) -> None:
        self.filled += int(cells.counts[cells.filled].sum())
        readings = cells.numbers.plain | cells.dates | cells.others
        fits = {style: present(reading) for style, reading in readings.items()}
        for style, fit in fits.items():
            self.fits[style] += int(cells.counts[fit].sum())
            wanted = _EXAMPLES - len(self.misfits[style])
            self.misfits[style] += cells.first(cells.filled & ~fit, wanted, row)
        for family in (MARKS, ORDERS):
            differ = to_numpy(pc.not_equal(*(readings[style] for style in family)), bool)
            if differ.any():
                self.doubt.setdefault(family, cells.values[int(differ.argmax())].as_py())
        number, date = fits["point"] | fits["comma"], fits["dmy"] | fits["mdy"]
        self._add_words(cells, present(cells.values) & ~number & ~date)
        if (elapsed := fits["elapsed"]).any():
            self.surely_elapsed |= bool((matches(cells.values, SURELY_ELAPSED) & elapsed).any())
            self.beyond_clock |= bool((~matches(cells.values, CLOCK_TIME) & elapsed).any())
        if date.any():
            self.has_clock |= bool((matches(cells.values, HAS_CLOCK) & date).any())
            moments = pc.coalesce(*cells.dates.values())
            self._add_sample(moments)
            short = to_numpy(moments)[
                date & ~matches(cells.values, r"(?:^|[^-+.\d]|\d[-.])\d{4}(?:\D|$)|[a-zA-Z]-\d{4}")
            ]
            years = short.astype("datetime64[us]").astype("datetime64[Y]").astype(int) + 1970
            self.short_years.update(np.unique(years % 100).tolist())
        if number.any():
            self._add_numbers(cells, number)

    def _add_numbers(self, cells: RawColumn, number: Mask) -> None:
        point, comma = cells.numbers.plain.values()
        plain = pc.coalesce(point, comma)
        self._add_sample(plain.cast(pa.float64()))
        self.fractional |= bool((number & ~is_whole(point) & ~is_whole(comma)).any())
        for mark, reading in cells.numbers.plain.items():
            if (present(reading) & ~is_whole(reading)).any():
                self.fractional_in.add(mark)
        if MARKS in self.doubt:
            self._add_shapes(cells.values)
        self.has_comma |= bool((number & matches(cells.values, ",")).any())
        counted = only(cells.numbers.units, number & matches(plain, "[1-9]"))
        self.units.update(counted.unique().drop_null().to_pylist())
        padded = number & matches(cells.values, r"^0\d[\d.]*$")
        if padded.any() and not self.padded:
            self.padded = cells.values[int(padded.argmax())].as_py()
        if rounded := beyond_float(plain):
            self.rounded = self.rounded or str(rounded[0])
        long = plain.filter(pc.match_substring_regex(plain, r"^-?\d{19,}$")).to_pylist()
        self.beyond_int64 |= any(len(n) > 40 or not -(2**63) <= int(n) < 2**63 for n in long)

    def _add_sample(self, typed: pa.Array) -> None:
        for part in (typed.slice(0, 200), typed):
            if len(self.sample) <= MANY:
                distinct = part.unique().drop_null().slice(0, MANY + 1)
                if pa.types.is_date(distinct.type):
                    distinct = distinct.cast(pa.timestamp("us"))
                if pa.types.is_temporal(distinct.type):
                    distinct = distinct.cast(pa.int64())
                self.sample.update(distinct.to_pylist())


def _any_but_zero(numbers: pa.ChunkedArray) -> bool:
    return any(pc.any(part.cast(pa.bool_())).as_py() for part in (numbers.slice(0, 200), numbers))
