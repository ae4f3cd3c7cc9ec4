"""One chunk of one column: every way that it could be read, and the evidence for each."""

from collections import Counter
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from blr_core.data.cells import Values, flags
from blr_core.data.columns import clocks, dates, numbers
from blr_core.data.columns.codes import extremes_of, spread_of
from blr_core.data.columns.evidence import SPELLINGS_KEPT, ColumnReading, Evidence
from blr_core.data.columns.labels import GAP_WORDS, number_label, tidied
from blr_core.data.columns.spelling import Spelling, as_labels, spelling_of

_EXAMPLES = {
    "either .": "number",
    "either ,": "number",
    "either order": "date",
    "only day": "day",
    "only month": "month",
    "flagged": "flagged",
    "or more": "or more",
}
_NO_ROWS = np.empty(0, int)


class Converted(NamedTuple):
    """`strays` are the rows whose cell is neither of the column's type nor a gap, and `coded` those that hold a code.

    `written` is what a number column holds as a category, where its values do not say.
    """

    values: Values
    strays: np.ndarray = _NO_ROWS
    coded: np.ndarray = _NO_ROWS
    written: Values | None = None


@lru_cache(maxsize=64)
def _code_values(code: str, mark: str) -> tuple[float, ...]:
    """A missing code may be typed as the file writes it, or with a decimal point."""
    values = [numbers.as_numbers([code], mark)[0]]
    if "," not in code:
        values.append(numbers.as_numbers([code])[0])
    return tuple(value for value in values if not np.isnan(value))


class ColumnChunk:
    """Parses lazily and once, so that surveying a chunk and converting it share the work."""

    def __init__(self, cells: Values, missing: tuple[str, ...]) -> None:
        self._cells, self._missing = cells, missing
        self._codes = frozenset(code.casefold() for code in missing)
        self._typed = isinstance(cells, np.ndarray)
        self.extremes: tuple[float, float] | None = None

    def find_extremes(self) -> None:
        """Of cells that are numbers already. A Table keeps them, since a fit needs them too."""
        if self._typed and self._cells.dtype.kind != "M" and self.extremes is None:
            self.extremes = extremes_of(self._cells)

    def evidence(self) -> Evidence:
        if self._typed:
            return self._typed_evidence()
        if self._bulk is not None:
            evidence = self._bulk_evidence(*self._bulk)
            return self._with_spellings(evidence) if evidence.spelling.is_padded else evidence
        return self._word_evidence()

    def as_numbers(self, mark: str) -> np.ndarray:
        """A first look at text, before the column's reading is known. `mark` settles what the cells leave open."""
        if self._bulk is not None and (self._bulk[0].decisive or self._bulk[0].mark in (None, mark)):
            return self._uncoded(self._bulk[0].values, mark)
        point, comma = (np.isnan(self._numbers[each]).sum() for each in ".,")
        if point != comma:
            mark = "." if point < comma else ","
        return self._by_row(self._uncoded(numbers.under_mark(self._numbers, mark), mark))

    def convert(self, reading: ColumnReading) -> Converted:
        if reading.kind in ("category", "text"):
            return Converted(self._labels(reading))
        converted = self._measures(reading)
        if reading.codes:
            is_code = np.isin(converted.values, list(reading.codes))
            values = np.where(is_code, np.nan, converted.values)
            converted = Converted(values, converted.strays, np.flatnonzero(is_code), converted.values)
        if reading.as_written:
            values = self._uncoded(numbers.under_mark(self._numbers, reading.decimal), reading.decimal)
            labels = as_labels(self._words, np.where(self._is_gap, np.nan, values), reading.decimal)
            converted = converted._replace(written=labels.dictionary_encode().take(self._encoded.indices))
        return converted

    def _measures(self, reading: ColumnReading) -> Converted:
        if self._typed and (self._cells.dtype.kind == "M") == (reading.kind == "date"):
            if reading.kind == "date":
                return Converted(dates.days_of(self._cells))
            values = self._uncoded(self._cells, reading.decimal)
            return Converted(values / 100 if reading.fraction else values)
        is_plain = reading.kind == "number" and not (self._typed or reading.clock)
        if is_plain and self._bulk is not None and self._bulk[0].mark in (None, reading.decimal):
            return Converted(self._uncoded(self._bulk[0].values, reading.decimal))
        if reading.serial_dates:
            values = dates.serial_days(numbers.under_mark(self._numbers, "."))
        elif reading.kind == "date":
            values = self._dates[reading.date_order]
        elif reading.clock:
            values = self._clocks
        else:
            values = numbers.under_mark(self._numbers, reading.decimal)
            values = values if reading.unit else np.where(self._has_unit, np.nan, values)
            if reading.fraction:
                values = np.where(flags(pc.match_substring(self._words, "%")), values / 100, values)
        is_gap = self._is_gap_word | self._is_code(reading.decimal)
        values = np.where(is_gap, np.nan, values)
        stray = np.append(np.isnan(values) & ~is_gap, False)
        return Converted(self._by_row(values), np.flatnonzero(stray[self._places]))

    def rows_matching(self, pattern: str) -> np.ndarray:
        """Of text. The pattern is one that no plain number matches."""
        if self._bulk is not None or not (found := flags(pc.match_substring_regex(self._words, pattern))).any():
            return _NO_ROWS
        return np.flatnonzero(np.append(found, False)[self._places])

    def text_at(self, rows: np.ndarray) -> list[str]:
        return self._words.take(self._places[rows]).to_pylist() if len(rows) else []

    def _by_row(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, np.nan)[self._places]

    def _uncoded(self, values: np.ndarray, mark: str) -> np.ndarray:
        if not self._missing:
            return values
        coded = [value for code in self._missing for value in _code_values(code, mark)]
        return np.where(np.isin(values, coded), np.nan, values)

    def _matched(self, values: np.ndarray, mark: str) -> frozenset[str]:
        return frozenset(code for code in self._missing if np.isin(values, _code_values(code, mark)).any())

    def _typed_evidence(self) -> Evidence:
        cells = self._cells
        is_empty = not len(cells) or (cells[0] != cells[0] and np.isnan(cells).all())
        filled = 0 if is_empty else len(cells)
        if cells.dtype.kind == "M":
            return Evidence(Counter({"typed date": 1, "filled": filled}))
        self.find_extremes()
        spread = spread_of(self._uncoded(cells, ".")) if self._missing else spread_of(cells, self.extremes)
        counts = Counter({"typed number": 1, "filled": filled, "typed integer": int(cells.dtype.kind in "iu")})
        return Evidence(counts, spreads={".": spread, ",": spread}, matched=self._matched(cells, "."))

    @cached_property
    def _bulk(self) -> tuple[numbers.Bulk, pa.Array, frozenset[str]] | None:
        """The cells as plain numbers, their text without the gaps, and the words that stood for those."""
        if pa.types.is_dictionary(self._cells.type):
            return None
        if bulk := numbers.bulk_numbers(self._cells):
            gaps = np.isnan(bulk.values)
            has_words = np.count_nonzero(gaps) > self._cells.null_count
            words = self._cells.filter(gaps).drop_null().unique().to_pylist() if has_words else []
            return bulk, self._cells, frozenset(words)
        for part in (self._cells[:32], self._cells):
            trimmed = pc.utf8_trim_whitespace(part)
            gap = pc.is_in(pc.ascii_lower(trimmed), pa.array(["", *GAP_WORDS, *self._codes]))
            plain = pc.if_else(gap, None, trimmed)
            if not (bulk := numbers.bulk_numbers(plain)):
                return None
        return (bulk, plain, frozenset(trimmed.filter(gap).unique().to_pylist())) if bulk else None

    def _bulk_evidence(self, bulk: numbers.Bulk, text: pa.Array, words: frozenset[str]) -> Evidence:
        mark = bulk.mark or "."
        values = self._uncoded(bulk.values, mark)
        filled = len(values) - np.count_nonzero(np.isnan(values))
        counts = Counter({"filled": int(filled), "number": int(filled)})
        spreads = dict.fromkeys(".,", spread_of(values))
        examples = {}
        if not np.isnan(dates.serial_days(np.nan_to_num(values[:8], nan=40_000))).any():
            counts["serial date"] = int(np.isfinite(dates.serial_days(values)).sum())
        if bulk.mark is None:
            if digits := dates.compact_digits(values):
                counts[f"compact date {digits}"] = counts["filled"]
        elif bulk.decisive:
            counts[f"decimal {bulk.mark}"] = counts["filled"]
        elif marked := text.filter(pc.match_substring_regex(text, r"\d[.,]\d")):
            counts[f"either {bulk.mark}"] = counts["filled"]
            examples["number"] = marked[0].as_py()
            other = "," if mark == "." else "."
            grouped = pc.cast(pc.replace_substring(text, mark, ""), pa.float64()).to_numpy(zero_copy_only=False)
            spreads[other] = spread_of(self._uncoded(grouped, other))
        return Evidence(
            counts,
            frozenset(word for word in words if word.lower() in GAP_WORDS),
            examples=examples,
            spreads=spreads,
            spelling=spelling_of(text, bulk.values, bulk.mark),
            matched=self._matched(bulk.values, mark) | self._codes_among(words),
        )

    def _codes_among(self, words: frozenset[str]) -> frozenset[str]:
        folded = {word.casefold() for word in words}
        return frozenset(code for code in self._missing if code.casefold() in folded)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        cells = self._cells
        if self._typed:
            is_date = cells.dtype.kind == "M"
            distinct, places = np.unique(dates.days_of(cells) if is_date else cells, return_inverse=True)
            label = dates.date_text if is_date else number_label
            words = ["" if np.isnan(value) else label(value) for value in distinct.tolist()]
            cells = pa.array(words, pa.string()).take(places)
        return cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()

    @cached_property
    def _words(self) -> pa.Array:
        return tidied(pc.utf8_trim_whitespace(self._encoded.dictionary))

    @cached_property
    def _places(self) -> np.ndarray:
        """Each row's position in `_words`; one past the end for a null."""
        indices = self._encoded.indices
        return (indices.fill_null(len(self._words)) if indices.null_count else indices).to_numpy()

    @cached_property
    def _times(self) -> np.ndarray:
        return np.bincount(self._places, minlength=len(self._words) + 1)[:-1]

    @cached_property
    def _lowered(self) -> pa.Array:
        return pc.utf8_lower(self._words)

    def _is_code(self, mark: str) -> np.ndarray:
        """Which words are blank, or one of the user's missing codes."""
        listed = flags(pc.is_in(self._lowered, pa.array(["", *self._codes])))
        if not self._missing:
            return listed
        values = numbers.under_mark(self._numbers, mark)
        return listed | (np.isnan(self._uncoded(values, mark)) & ~np.isnan(values))

    @cached_property
    def _is_gap_word(self) -> np.ndarray:
        return flags(pc.is_in(self._lowered, pa.array(list(GAP_WORDS))))

    @cached_property
    def _is_gap(self) -> np.ndarray:
        return self._is_gap_word | self._is_code(".")

    @cached_property
    def _numbers(self) -> dict[str, np.ndarray]:
        return numbers.parse_numbers(self._words)

    @cached_property
    def _dates(self) -> dict[str, np.ndarray]:
        return dates.parse_dates(self._words)

    @cached_property
    def _clocks(self) -> np.ndarray:
        return clocks.parse_clocks(self._words)

    @cached_property
    def _has_unit(self) -> np.ndarray:
        return self._matches(f"{numbers.UNIT}$", ~np.isnan(numbers.under_mark(self._numbers, ".")))

    def _found(self, pattern: str, among: np.ndarray) -> frozenset[str]:
        if not len(words := self._words.filter(self._matches(pattern, among))):
            return frozenset()
        found = pc.struct_field(pc.extract_regex(words, f"(?P<found>{pattern})"), "found")
        return frozenset(each.strip() for each in found.unique().to_pylist())

    def _word_evidence(self) -> Evidence:
        is_used = self._times > 0
        filled = ~self._is_gap & is_used
        gap_words = frozenset(self._words.filter(self._is_gap_word & is_used).to_pylist())
        matched = self._codes_among(frozenset(self._words.filter(self._is_gap & is_used).to_pylist()))
        if pa.types.is_dictionary(self._cells.type):
            counts = Counter({"filled": int(self._times[filled].sum()), "typed category": 1})
            return self._with_spellings(Evidence(counts, gap_words, matched=matched))
        looks = {look: mask & filled for look, mask in self._looks().items()} | {"filled": filled}
        counts = Counter({look: int(self._times[mask].sum()) for look, mask in looks.items()})
        examples = {
            name: self._words[int(looks[look].argmax())].as_py()[:40]
            for look, name in _EXAMPLES.items()
            if counts[look]
        }
        evidence = Evidence(counts, gap_words, examples=examples, matched=matched)
        if counts["short year"]:
            first, last = (self._days(order, looks["year"]) for order in ("year", "day"))
            evidence = replace(evidence, year_first=first, year_last=last)
        if counts["number"] or self._missing:
            evidence = self._with_numbers(evidence, looks["number"])
        return self._with_spellings(evidence)

    def _days(self, order: str, among: np.ndarray) -> frozenset[float]:
        days = self._dates[order][among]
        return frozenset(np.floor(days[~np.isnan(days)]).tolist())

    def _with_numbers(self, evidence: Evidence, is_number: np.ndarray) -> Evidence:
        spreads, matched = {}, evidence.matched
        for mark in ".,":
            values = numbers.under_mark(self._numbers, mark)
            spreads[mark] = spread_of(self._by_row(self._uncoded(values, mark)))
            matched |= self._matched(values, mark)
        plain = self._words.filter(self._matches(r"^-?\d+(?:[.,]\d+)?$", is_number))
        bulk = numbers.bulk_numbers(plain) if len(plain) else None
        return replace(
            evidence,
            signs=self._found(numbers.SIGN, is_number),
            units=self._found(f"{numbers.UNIT}$", self._has_unit),
            spreads=spreads,
            spelling=spelling_of(plain, bulk.values, bulk.mark) if bulk else Spelling(),
            matched=matched,
        )

    def _with_spellings(self, evidence: Evidence) -> Evidence:
        written = ~self._is_code(".") & (self._times > 0)
        if written.sum() > SPELLINGS_KEPT:
            return replace(evidence, spellings=None)
        spellings = Counter[str]()
        for word, times in zip(self._words.filter(written).to_pylist(), self._times[written].tolist(), strict=True):
            spellings[word] += times
        return replace(evidence, spellings=spellings)

    def _matches(self, pattern: str, among: np.ndarray) -> np.ndarray:
        """Compiling a pattern costs more than matching a few words, so it is spared where none could match."""
        return among & flags(pc.match_substring_regex(self._words, pattern)) if among.any() else among

    def _looks(self) -> dict[str, np.ndarray]:
        point, comma = (~np.isnan(self._numbers[mark]) for mark in ".,")
        number = point | comma
        either = point & comma & (self._numbers["."] != self._numbers[","])
        has_point = self._matches(r"\.", either)
        day, month, year = (~np.isnan(self._dates[order]) & ~number for order in dates.ORDERS)
        clock = ~np.isnan(self._clocks)
        censored = self._matches(r"^[<>≤≥~]=? ?(-?[\d.,]|LO[DQ])", ~number)
        or_more = self._matches(f"{numbers.OR_MORE}$", number)
        return {
            "number": number,
            "with unit": self._has_unit,
            "flagged": self._matches(f"{numbers.FLAG}$", number),
            "or more": or_more,
            "open top": or_more | self._matches(r"^[>≥]=? ?\d+$", censored),
            "serial date": np.isfinite(dates.serial_days(numbers.under_mark(self._numbers, "."))),
            "decimal .": point & ~comma,
            "decimal ,": comma & ~point,
            "either .": either & has_point,
            "either ,": either & ~has_point,
            "censored": censored,
            "clock": clock,
            "two parts": self._matches(clocks.TWO_PARTS, clock),
            "ratio": self._matches(clocks.RATIO, ~clock & clock.any()),
            "date": day | month | year,
            "year": year,
            "only day": day & ~month,
            "only month": month & ~day,
            "only year": year & ~day & ~month,
            "either order": day & month & (self._dates["day"] != self._dates["month"]),
            "short year": self._matches(dates.SHORT_YEAR, day | month | year),
        }

    def _labels(self, reading: ColumnReading) -> pa.Array:
        is_gap = self._is_code(".") | flags(pc.is_in(self._words, pa.array(list(reading.gap_words), pa.string())))
        words = pc.if_else(is_gap, None, self._words)
        if reading.respell:
            words = pa.array([reading.respell.get(word, word) for word in words.to_pylist()], pa.string())
        if reading.kind == "text":
            return words.take(self._encoded.indices)
        return words.dictionary_encode().take(self._encoded.indices)
