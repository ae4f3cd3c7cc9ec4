"""What the user may say about how a file is read, and what a model remembers of its first file."""

import codecs
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from blr_core.data.names import match_name
from blr_core.notices import InputError, quote, quote_all

Kind = Literal["number", "date", "category", "text"]
DateOrder = Literal["day", "month", "year"]
Mark = Literal[".", ","]


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for reading. `None` means "work it out from the file".

    `header_row` counts from 1, and 0 says that there is none. `date_order` names the part
    that comes first. `missing` lists extra codes for a gap. `kinds` maps a column to its type.
    `keep_codes` lists the columns in which a value such as 999 is a real one.
    """

    separator: str | None = None
    decimal: Mark | None = None
    header_row: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()
    na_is_gap: bool | None = None
    keep_case: bool = False
    keep_totals: bool = False
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    keep_codes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        codes = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(str(code).strip() for code in codes))
        kept = [self.keep_codes] if isinstance(self.keep_codes, str) else self.keep_codes
        if not isinstance(kept, Collection):
            raise InputError("`keep_codes` takes the names of columns, such as `['price']`.")
        object.__setattr__(self, "keep_codes", tuple(map(str, kept)))
        separator = self.separator
        if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'):
            raise InputError(f"The separator must be one character, such as `,` or `;`, not {quote(separator)}.")
        if not isinstance(self.sheet, str | None):
            raise InputError(f"Give the sheet by its name, not as {quote(self.sheet)}.")
        if self.header_row is not None and self.header_row < 0:
            raise InputError("The header row counts from 1. Give 0 for a file with no header.")
        _check_choice("decimal mark", self.decimal, get_args(Mark))
        _check_choice("date order", self.date_order, get_args(DateOrder))
        for kind in self.kinds.values():
            _check_choice("type of a column", kind, get_args(Kind))
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "a".encode(self.encoding)
            except LookupError, ValueError:
                raise InputError(f"{quote(self.encoding)} is not a text encoding. Try `utf-8` or `cp1252`.") from None


def _check_choice(what: str, value: str | None, allowed: tuple[str, ...]) -> None:
    if value is not None and value not in allowed:
        raise InputError(f"The {what} cannot be {quote(value)}. Choose from {quote_all(allowed)}.")


@dataclass(frozen=True)
class ReadingHabits:
    """How a file turned out to be written. It settles what a later, smaller file leaves open.

    `encoding` is one that the user had to name. `labelled` lists the columns that the formula takes as categories.
    `percent_as_fraction` is set for a model of format 1, which took a workbook's 12% as 0.12.
    `codes` are the values found to stand for a gap, and `ranges` hold each column's other numbers, rounded
    outward to one digit. In a column that is `as_written`, 3.1 and 3.10 are two labels.
    """

    separator: str | None = None
    decimal: Mark | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()
    na_is_gap: bool | None = None
    keep_case: bool = False
    keep_totals: bool = False
    encoding: str | None = None
    kinds: dict[str, Kind] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    labelled: tuple[str, ...] = ()
    percent_as_fraction: bool = False
    period: str | None = None
    keep_codes: tuple[str, ...] = ()
    codes: dict[str, tuple[float, ...]] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    as_written: tuple[str, ...] = ()

    def only(self, names: Collection[str]) -> ReadingHabits:
        """What concerns these columns, under these spellings of their names."""
        own = {name: match_name(name, self.kinds) or name for name in names}
        return replace(
            self,
            kinds={name: self.kinds[found] for name, found in own.items() if found in self.kinds},
            units={name: self.units[found] for name, found in own.items() if found in self.units},
            codes={name: self.codes[found] for name, found in own.items() if found in self.codes},
            ranges={name: self.ranges[found] for name, found in own.items() if found in self.ranges},
            keep_codes=tuple(name for name, found in own.items() if found in self.keep_codes),
            as_written=tuple(name for name, found in own.items() if found in self.as_written),
        )

    def after(self, batch: ReadingHabits) -> ReadingHabits:
        """With what a later batch, read by these habits, has added to them."""
        later = batch.only(self.kinds)
        return replace(
            self,
            missing=tuple(dict.fromkeys(self.missing + later.missing)),
            units=later.units | self.units,
            codes=self.codes | later.codes,
            ranges=self.ranges | later.ranges,
            keep_codes=tuple(dict.fromkeys(self.keep_codes + later.keep_codes)),
            as_written=tuple(dict.fromkeys(self.as_written + later.as_written)),
        )

    @property
    def for_new_cases(self) -> ReadingHabits:
        """Every row to predict keeps its place, even one that looks like a total."""
        return replace(self, keep_totals=True)
