"""What a column's cells look like, and the reading that is decided from it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from blr_core import limits
from blr_core.data.columns import dates
from blr_core.data.columns.codes import Spread
from blr_core.data.columns.spelling import Spelling
from blr_core.data.options import DateOrder, Kind, Mark

SPELLINGS_KEPT = 4 * limits.LEVELS


@dataclass(frozen=True)
class Evidence:
    """Counts of cells by what they look like. The evidence of chunks adds up to the column's.

    `spellings` is None once the column has too many distinct words to be a category. Where dates have
    two-digit years, `year_first` and `year_last` hold the days that they would be if read each way.
    `spreads` describe the numbers under each decimal mark, and `matched` holds the missing codes that occur.
    """

    counts: Counter[str] = field(default_factory=Counter)
    gap_words: frozenset[str] = frozenset()
    spellings: Counter[str] | None = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    signs: frozenset[str] = frozenset()
    units: frozenset[str] = frozenset()
    year_first: frozenset[float] = frozenset()
    year_last: frozenset[float] = frozenset()
    spreads: dict[str, Spread] = field(default_factory=lambda: dict.fromkeys(".,", Spread()))
    spelling: Spelling = field(default_factory=Spelling)
    matched: frozenset[str] = frozenset()

    def __add__(self, other: Evidence) -> Evidence:
        spellings = None if self.spellings is None or other.spellings is None else self.spellings + other.spellings
        return Evidence(
            self.counts + other.counts,
            self.gap_words | other.gap_words,
            spellings if spellings is not None and len(spellings) <= SPELLINGS_KEPT else None,
            other.examples | self.examples,
            self.signs | other.signs,
            self.units | other.units,
            self.year_first | other.year_first,
            self.year_last | other.year_last,
            {mark: spread + other.spreads[mark] for mark, spread in self.spreads.items()},
            self.spelling + other.spelling,
            self.matched | other.matched,
        )

    @property
    def unit(self) -> str | None:
        """The one unit that is typed beside nearly every number."""
        is_usual = len(self.units) == 1 and self.counts["with unit"] >= 0.8 * self.counts["number"]
        return min(self.units) if is_usual else None

    @property
    def mark(self) -> Mark | None:
        """The decimal mark, if some cell can be read in only one way."""
        point, comma = self.counts.get("decimal .", 0), self.counts.get("decimal ,", 0)
        if point == comma == 0:
            return None
        return "." if point >= comma else ","

    @property
    def is_clock(self) -> bool:
        """Whether the cells are durations or times of day. Beside 1:2 or 1:100, 1:10 is a ratio."""
        return self.counts["clock"] > self.counts["number"] and not self.counts["ratio"]

    @cached_property
    def may_be_year_first(self) -> bool:
        return self.counts["year"] == self.counts["date"] and dates.may_be_year_first(self.year_first, self.year_last)


@dataclass(frozen=True)
class ColumnReading:
    """How one column is read. A `question` is what the user must settle before it can be used, and `flag` does so.

    `codes` are numbers taken for gaps, and `doubt` is one that the question asks about. `fraction` reads 12% as 0.12.
    `as_written` and `pattern` are as in `Spelling`. `has_suspects` says that a value at an end looks like a code.
    """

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
    flag: str | None = None
    clock: bool = False
    fraction: bool = False
    codes: frozenset[float] = frozenset()
    doubt: float | None = None
    as_written: bool = False
    pattern: str | None = field(default=None, compare=False)
    has_suspects: bool = field(default=False, compare=False)
