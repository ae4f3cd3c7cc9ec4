"""One chunk of one column: every way that it could be read, and the evidence for each."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blr_core import limits
from blr_core.data.cells import Values, flags
from blr_core.data.columns import dates, numbers
from blr_core.data.columns.labels import GAP_WORDS, number_label, tidied
from blr_core.data.options import DateOrder, Kind, Mark

_SPELLINGS_KEPT = 4 * limits.LEVELS
_IDENTIFIER = re.compile(
    r"(?i:index|row|row[ _.]?names?|no\.|#|unnamed: ?0|column_1|(?:.*[\s_.-])?id"
    r"|(?:sample|row|serial|record|case|subject|order|invoice)[ _.]?(?:number|no\.?|nr))|.*[a-z]I[dD]"
)


@dataclass(frozen=True)
class Evidence:
    """Counts of cells by what they look like. The evidence of chunks adds up to the column's.

    `spellings` is None once the column has too many distinct words to be a category. Where dates have
    two-digit years, `year_first` and `year_last` hold the days that they would be if read each way.
    """

    counts: Counter[str] = field(default_factory=Counter)
    gap_words: frozenset[str] = frozenset()
    spellings: Counter[str] | None = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    signs: frozenset[str] = frozenset()
    units: frozenset[str] = frozenset()
    year_first: frozenset[float] = frozenset()
    year_last: frozenset[float] = frozenset()

    def __add__(self, other: "Evidence") -> "Evidence":
        spellings = None if self.spellings is None or other.spellings is None else self.spellings + other.spellings
        return Evidence(
            self.counts + other.counts,
            self.gap_words | other.gap_words,
            spellings if spellings is not None and len(spellings) <= _SPELLINGS_KEPT else None,
            other.examples | self.examples,
            self.signs | other.signs,
            self.units | other.units,
            self.year_first | other.year_first,
            self.year_last | other.year_last,
        )

    @property
    def unit(self) -> str | None:
        """The one unit that is typed beside nearly every number."""
        is_usual = len(self.units) == 1 and self.counts["with unit"] >= 0.8 * self.counts["number"]
        return min(self.units) if is_usual else None

    @cached_property
    def may_be_year_first(self) -> bool:
        return self.counts["year"] == self.counts["date"] and dates.may_be_year_first(self.year_first, self.year_last)


@dataclass(frozen=True)
class ColumnReading:
    """How one column is read. A `question` is what the user must settle before it can be used."""

    kind: Kind
    decimal: Mark = "."
    unit: str | None = None
    date_order: DateOrder = "day"
    serial_dates: bool = False
    gap_words: frozenset[str] = frozenset()
    respell: dict[str, str] = field(default_factory=dict)
    question: str | None = None
    identifier: bool = False
    empty: bool = False
    has_words: bool = field(default=False, compare=False)


class ColumnChunk:
    """Parses lazily and once, so that surveying a chunk and converting it share the work."""

    def __init__(self, cells: Values, missing: tuple[str, ...]) -> None:
        self._cells = cells
        self._codes = frozenset(code.casefold() for code in missing)
        self._code_values = numbers.as_numbers(missing) if missing else np.empty(0)
        self._typed = isinstance(cells, np.ndarray)

    def evidence(self) -> Evidence:
        if self._typed:
            kind = "typed date" if self._cells.dtype.kind == "M" else "typed number"
            filled = len(self._cells) > 0 and not (np.isnan(self._cells[0]) and np.isnan(self._cells).all())
            return Evidence(Counter({kind: 1, "filled": filled * len(self._cells)}))
        if self._bulk is not None:
            return self._bulk_evidence(*self._bulk)
        return self._word_evidence()

    def convert(self, reading: ColumnReading) -> tuple[Values, np.ndarray]:
        """The typed values, and the rows whose cell is neither of that type nor a gap."""
        none = np.empty(0, int)
        if reading.kind in ("category", "text"):
            return self._labels(reading), none
        if self._typed and (self._cells.dtype.kind == "M") == (reading.kind == "date"):
            return (dates.days_of(self._cells) if reading.kind == "date" else self._uncoded(self._cells)), none
        if reading.kind == "number" and not self._typed and self._bulk is not None:
            bulk = self._bulk[0]
            if bulk.mark in (None, reading.decimal):
                return self._uncoded(bulk.values), none
        if reading.serial_dates:
            values = dates.serial_days(numbers.under_mark(self._numbers, "."))
        elif reading.kind == "date":
            values = self._dates[reading.date_order]
        else:
            values = numbers.under_mark(self._numbers, reading.decimal)
            values = values if reading.unit else np.where(self._has_unit, np.nan, values)
        values = np.where(self._is_gap, np.nan, values)
        stray = np.append(np.isnan(values) & ~self._is_gap, False)
        return np.append(values, np.nan)[self._places], np.flatnonzero(stray[self._places])

    def text_at(self, rows: np.ndarray) -> list[str]:
        return self._words.take(self._places[rows]).to_pylist() if len(rows) else []

    def _uncoded(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isin(values, self._code_values), np.nan, values) if self._codes else values

    @cached_property
    def _bulk(self) -> tuple[numbers.Bulk, frozenset[str]] | None:
        """The cells as plain numbers, and the words for a gap among them."""
        if pa.types.is_dictionary(self._cells.type):
            return None
        if bulk := numbers.bulk_numbers(self._cells):
            written = np.isnan(bulk.values).sum() > self._cells.null_count
            return bulk, frozenset({"nan"} if written else ())
        for part in (self._cells[:32], self._cells):
            trimmed = pc.utf8_trim_whitespace(part)
            lowered = pc.ascii_lower(trimmed)
            gap = pc.is_in(lowered, pa.array(["", *GAP_WORDS, *self._codes]))
            if not (bulk := numbers.bulk_numbers(pc.if_else(gap, None, trimmed))):
                return None
        return (bulk, frozenset(lowered.filter(gap).unique().to_pylist()) & GAP_WORDS) if bulk else None

    def _bulk_evidence(self, bulk: numbers.Bulk, gap_words: frozenset[str]) -> Evidence:
        filled = len(bulk.values) - int(np.isnan(self._uncoded(bulk.values)).sum())
        counts = Counter({"filled": filled, "number": filled})
        examples = {}
        if not np.isnan(dates.serial_days(np.nan_to_num(bulk.values[:8], nan=40_000))).any():
            counts["serial date"] = int(np.isfinite(dates.serial_days(bulk.values)).sum())
        if bulk.mark is None:
            with np.errstate(invalid="ignore"):
                counts["compact date"] = filled * dates.are_compact_dates(self._uncoded(bulk.values))
        elif bulk.decisive:
            counts[f"decimal {bulk.mark}"] = filled
        elif row_notes := self._cells.filter(pc.match_substring_regex(self._cells, r"\d[.,]\d")):
            counts[f"either {bulk.mark}"] = filled
            examples["number"] = row_notes[0].as_py().strip()
        return Evidence(counts, gap_words, examples=examples)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        cells = self._cells
        if self._typed:
            is_date = cells.dtype.kind == "M"
            distinct, places = np.unique(dates.days_of(cells) if is_date else cells, return_inverse=True)
            label = dates.date_text if is_date else number_label
            cells = pa.array(["" if np.isnan(value) else label(value) for value in distinct], pa.string()).take(places)
        return cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()

    @cached_property
    def _words(self) -> pa.Array:
        return tidied(pc.utf8_trim_whitespace(self._encoded.dictionary))

    @cached_property
    def _places(self) -> np.ndarray:
        """Each row's position in `_words`; one past the end for a null."""
        return self._encoded.indices.fill_null(len(self._words)).to_numpy()

    @cached_property
    def _lowered(self) -> pa.Array:
        return pc.utf8_lower(self._words)

    def _is_one_of(self, words: frozenset[str]) -> np.ndarray:
        listed = flags(pc.is_in(self._lowered, pa.array(["", *words, *self._codes])))
        if self._codes:
            listed = listed | np.isin(numbers.under_mark(self._numbers, "."), self._code_values)
        return listed

    @cached_property
    def _is_gap(self) -> np.ndarray:
        return self._is_one_of(GAP_WORDS)

    @cached_property
    def _numbers(self) -> dict[str, np.ndarray]:
        return numbers.parse_numbers(self._words)

    @cached_property
    def _dates(self) -> dict[str, np.ndarray]:
        return dates.parse_dates(self._words)

    @cached_property
    def _has_unit(self) -> np.ndarray:
        return self._matches(f"{numbers.UNIT}$", ~np.isnan(numbers.under_mark(self._numbers, ".")))

    def _found(self, pattern: str, among: np.ndarray) -> frozenset[str]:
        if not len(words := self._words.filter(self._matches(pattern, among))):
            return frozenset()
        found = pc.struct_field(pc.extract_regex(words, f"(?P<found>{pattern})"), "found")
        return frozenset(each.strip() for each in found.unique().to_pylist())

    def _word_evidence(self) -> Evidence:
        times = np.bincount(self._places, minlength=len(self._words) + 1)[:-1]
        filled = ~self._is_gap & (times > 0)
        looks = {"filled": filled}
        declared = pa.types.is_dictionary(self._cells.type)
        signs = units = frozenset[str]()
        if not declared:
            looks |= self._looks()
            signs, units = self._found(numbers.SIGN, looks["number"]), self._found(f"{numbers.UNIT}$", self._has_unit)
        looks = {look: mask & filled for look, mask in looks.items()}
        counts = Counter({look: int(times[mask].sum()) for look, mask in looks.items()})
        counts["typed category"] = declared
        days = [
            frozenset(np.floor(self._dates[order][looks["year"] & ~np.isnan(self._dates[order])]).tolist())
            for order in (("year", "day") if counts["short year"] else ())
        ]
        shown = {"number": ("either .", "either ,"), "date": ("either order",), "day": ("only day",),
                 "month": ("only month",)}  # fmt: skip
        examples = {
            name: self._words[int(looks[look].argmax())].as_py()
            for name, kinds in shown.items()
            for look in kinds
            if counts[look]
        }
        spellings: Counter[str] | None = None
        if (written := ~self._is_one_of(frozenset()) & (times > 0)).sum() <= _SPELLINGS_KEPT:
            spellings = Counter()
            for word, number in zip(self._words.filter(written).to_pylist(), times[written].tolist(), strict=True):
                spellings[word] += number
        gap_words = frozenset(self._lowered.filter(self._is_gap & (times > 0)).to_pylist()) & GAP_WORDS
        return Evidence(counts, gap_words, spellings, examples, signs, units, *days)

    def _matches(self, pattern: str, among: np.ndarray) -> np.ndarray:
        """Compiling a pattern costs more than matching a few words, so it is spared where none could match."""
        return among & flags(pc.match_substring_regex(self._words, pattern)) if among.any() else among

    def _looks(self) -> dict[str, np.ndarray]:
        point, comma = (~np.isnan(self._numbers[mark]) for mark in ".,")
        number = point | comma
        either = point & comma & (self._numbers["."] != self._numbers[","])
        has_point = self._matches(r"\.", either)
        day, month, year = (~np.isnan(self._dates[order]) & ~number for order in dates.ORDERS)
        return {
            "number": number,
            "with unit": self._has_unit,
            "serial date": np.isfinite(dates.serial_days(numbers.under_mark(self._numbers, "."))),
            "decimal .": point & ~comma,
            "decimal ,": comma & ~point,
            "either .": either & has_point,
            "either ,": either & ~has_point,
            "censored": self._matches(r"^[<>≤≥~]=? ?(-?[\d.,]|LO[DQ])", ~number),
            "date": day | month | year,
            "year": year,
            "only day": day & ~month,
            "only month": month & ~day,
            "only year": year & ~day & ~month,
            "either order": day & month & (self._dates["day"] != self._dates["month"]),
            "short year": self._matches(dates.SHORT_YEAR, day | month | year),
        }

    def _labels(self, reading: ColumnReading) -> pa.Array:
        words = pc.if_else(self._is_one_of(reading.gap_words), None, self._words)
        if reading.respell:
            words = pa.array([reading.respell.get(word, word) for word in words.to_pylist()], pa.string())
        if reading.kind == "text":
            return words.take(self._encoded.indices)
        return words.dictionary_encode().take(self._encoded.indices)


def is_identifier(name: str) -> bool:
    """Whether a column's name says that its numbers only label the rows."""
    return bool(_IDENTIFIER.fullmatch(name))
