"""From a file of any format to the chunks of one table, with the other tables on offer."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from operator import add

import numpy as np

from blr_core.data.cells import Cells, Origin
from blr_core.data.chunk import Chunk
from blr_core.data.file import File
from blr_core.data.formats.delimited import read_text
from blr_core.data.formats.frames import read_parquet
from blr_core.data.formats.statistical import package_of, read_statistical
from blr_core.data.layout import periods
from blr_core.data.layout.header import Layout
from blr_core.data.layout.tables import Start, first_table
from blr_core.data.layout.totals import without_totals
from blr_core.data.layout.trimming import trim
from blr_core.data.options import ReadingHabits, ReadOptions
from blr_core.notices import InputError, Notice, quote, quote_all, unknown
lazy from blr_core.data.formats.workbook import Workbook

# Gives the table that starts on a line, from the header's line if that is known.
Reader = Callable[[int | None, int], tuple[Layout, Iterator[Cells]]]
_JOIN = ": "
_PERIOD_ROWS = 2000


def file_chunks(file: File, options: ReadOptions, earlier: ReadingHabits, whole: bool) -> Iterator[Chunk]:
    """`whole` says that all will be held at once. The last chunk's origin lists every table of the file."""
    missing = earlier.missing + options.missing
    chunks: Iterator[Chunk]
    if file.starts_with(b"PAR1"):
        chunks = (Chunk(cells, missing) for cells in read_parquet(file, whole))
    elif package_of(file):
        chunks = (Chunk(cells, missing) for cells in read_statistical(file))
    elif file.starts_with(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        chunks = _workbook_chunks(file, options, earlier)
    else:
        if whole:
            _check_text_size(file)
        chunks = _table_chunks(
            partial(read_text, file, options, earlier.encoding), _Offer(), options.sheet, options, earlier
        )
    rows = 0
    for chunk in chunks:
        rows += len(chunk)
        if whole:
            file.check_cells(rows * len(chunk.columns))
        if rows:
            chunk.cells = replace(chunk.cells, origin=replace(chunk.cells.origin, most_weights=file.most_weights))
            yield chunk
    if not rows:
        raise InputError(f"{quote(file.name)} has a header but no rows. Add the data below it.")


def _check_text_size(file: File) -> None:
    file.check_unpacked(file.size)
    size = 0
    for block in file.blocks() if file.is_packed else ():
        size += len(block)
        file.check_unpacked(size)


@dataclass(frozen=True)
class _Offer:
    """What a file holds, and the part in use: a workbook's sheet, a table on it, and a kind of period in that."""

    sheets: tuple[str, ...] = ()
    sheet: str = ""
    tables: tuple[str, ...] = ()
    table: str = ""
    periods: tuple[str, ...] = ()
    period: str = ""

    def _table_name(self, table: str) -> str:
        """A sheet's first table goes by the name of the sheet."""
        if self.sheet and table in self.tables[:1]:
            return self.sheet
        return _joined(self.sheet, table)

    @property
    def name(self) -> str:
        return _joined(self._table_name(self.table), self.period)

    @property
    def names(self) -> tuple[str, ...]:
        kinds = [_joined(self._table_name(self.table), period) for period in self.periods]
        tables = _expanded([self._table_name(table) for table in self.tables], self._table_name(self.table), kinds)
        return tuple(_expanded(list(self.sheets), self.sheet, tables))

    def describe(self, origin: Origin, was_chosen: bool) -> Origin:
        notices = origin.notices
        if not was_chosen and (others := [name for name in self.names if name != self.name]):
            if self.tables or self.periods:
                bare = "The file holds more than one table or kind of period, and one was read."
                text = f"Only {quote(self.name)} was read. To read {quote_all(others)}, choose it as the sheet."
            else:
                bare = "The workbook has more than one sheet, and one was read."
                text = f"Sheet {quote(self.name)} was read. The workbook also has {quote_all(others)}."
            is_surprising = bool(self.tables or self.periods)
            notices = (Notice(text, warning=is_surprising, flag="--sheet", without_cells=bare), *notices)
        return replace(origin, sheets=self.names, sheet=self.name or None, period=self.period or None, notices=notices)


def _joined(*parts: str) -> str:
    return _JOIN.join(filter(None, parts))


def _expanded(names: list[str], name: str, parts: list[str]) -> list[str]:
    """The names, with one of them replaced by its parts."""
    if name not in names:
        return names or parts
    place = names.index(name)
    return [*names[:place], *(parts or [name]), *names[place + 1 :]]


def _table_names(starts: list[Start]) -> tuple[str, ...]:
    if len(starts) < 2:
        return ()
    times = Counter(start.title for start in starts)
    return tuple(
        start.title
        if start.title and times[start.title] == 1 and start.title not in periods.NAMES
        else f"Table {number}"
        for number, start in enumerate(starts, 1)
    )


def _workbook_chunks(file: File, options: ReadOptions, earlier: ReadingHabits) -> Iterator[Chunk]:
    book, wanted = Workbook(file), options.sheet
    if wanted is None:
        sheet, part = book.data_sheet(), None
    elif named := [name for name in book.names if (wanted + _JOIN).startswith(name + _JOIN)]:
        sheet = max(named, key=len)
        part = wanted[len(sheet + _JOIN) :]
    else:
        raise unknown("sheet", wanted, book.names)
    labels = [name for name, kind in {**earlier.kinds, **options.kinds}.items() if kind == "category"]
    yield from _table_chunks(partial(book.read, sheet, labels), _Offer(book.names, sheet), part, options, earlier)


def _table_chunks(
    read: Reader, offer: _Offer, part: str | None, options: ReadOptions, earlier: ReadingHabits
) -> Iterator[Chunk]:
    """`part` names a table, a kind of period, or both."""
    title, _, period = (part or "").rpartition(_JOIN)
    if period not in periods.NAMES:
        title, period = part or "", ""
    layout, rows = read(options.header_row, 1)
    if title:
        listed: list[Start] = []
        deque(first_table(rows, layout, listed), maxlen=0)
        offer = replace(offer, tables=_table_names(listed))
        if title in offer.tables:
            offer = replace(offer, table=title)
        elif offer.names:
            raise unknown("sheet", _joined(offer.sheet, title), offer.names)
        line = listed[offer.tables.index(title)].line if offer.table else 0
        layout, rows = read(line, line) if line else read(options.header_row, 1)

    starts: list[Start] = []
    head, rows = _peek(first_table(rows, layout, starts))
    if found := periods.find_periods(head):
        usual = earlier.period if earlier.period in (*found.kinds, periods.ALL) else found.kinds[0]
        offer = replace(offer, periods=(*found.kinds, periods.ALL), period=period or usual)
        if offer.period not in offer.periods:
            raise unknown("sheet", offer.name, offer.names)
        if offer.period != periods.ALL:
            rows = found.only(offer.period, rows)

    chunks: Iterator[Chunk] = (Chunk(cells, earlier.missing + options.missing) for cells in trim(rows, layout))
    if not (options.keep_totals or earlier.keep_totals):
        mark = options.decimal or ("," if head.origin.separator == ";" else ".")
        chunks = without_totals(chunks, [layout.names[j] for j in layout.measured], mark)
    for chunk in chunks:
        if not title and (tables := _table_names(starts)):
            offer = replace(offer, tables=tables, table=tables[0])
        was_chosen = part is not None and bool(title or not offer.tables) and bool(period or not offer.periods)
        chunk.cells = replace(chunk.cells, origin=offer.describe(chunk.cells.origin, was_chosen))
        yield chunk


def _peek(chunks: Iterator[Cells]) -> tuple[Cells, Iterator[Cells]]:
    """The first rows, however the file is cut into chunks, and all the chunks still."""
    seen = []
    for cells in chunks:
        seen.append(cells)
        if sum(map(len, seen)) >= _PERIOD_ROWS:
            break
    head = reduce(add, seen)
    return head.take(np.arange(min(len(head), _PERIOD_ROWS))), chain(seen, chunks)
