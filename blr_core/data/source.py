"""Opening a source of rows: whole, as a Table, or as chunks that are visited and let go."""

import os
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, Protocol, TypeAlias, TypeVar, runtime_checkable

import pandas as pd

from blr_core.data.cells import Cells
from blr_core.data.columns.chunk import ColumnChunk
from blr_core.data.columns.reading import Reading, Survey, decide, merge_surveys
from blr_core.data.file import File
from blr_core.data.formats.delimited import read_delimited
from blr_core.data.formats.frames import frame_cells, read_parquet
from blr_core.data.formats.trimming import trim
from blr_core.data.options import ReadingHabits, ReadOptions
from blr_core.data.row_notes import NAMED, RowNotes
from blr_core.data.table import Table, concat
from blr_core.notices import InputError, Notice, quote, unknown
from blr_core.threads import in_background

T = TypeVar("T")
Data: TypeAlias = "str | os.PathLike[str] | File | Source | pd.DataFrame"
STREAM_ABOVE_BYTES = 4_000_000


@runtime_checkable
class Source(Protocol):
    """Rows in one or more chunks."""

    @property
    def reading(self) -> Reading:
        """How the columns are read. Final once `fold` has run."""

    def head(self) -> Table:
        """The first chunk, read as far as is known yet."""

    def fold(self, work: Callable[[Table], T], merge: Callable[[T, T], T]) -> T:
        """`work` on every chunk, with the results merged in the order of the rows."""


class Chunk:
    """Cells on their way to becoming a Table."""

    def __init__(self, cells: Cells, options: ReadOptions, earlier: ReadingHabits) -> None:
        self.cells = cells
        missing = earlier.missing + options.missing
        self._columns = {name: ColumnChunk(values, missing) for name, values in cells.columns.items()}

    def survey(self) -> Survey:
        return {name: column.evidence() for name, column in self._columns.items()}

    def table(self, reading: Reading) -> Table:
        columns, row_notes = {}, self.cells.row_notes
        for name, how in reading.columns.items():
            columns[name], strays = self._columns[name].convert(how)
            if len(strays):
                remark = Notice(f"Read as gaps, since {quote(name)} is a {how.kind} column", warning=True, column=name)
                row_notes += RowNotes.of(remark, self.cells.lines[strays], self._columns[name].text_at(strays[:NAMED]))
        return Table(reading, columns, self.cells.lines, row_notes)


def _file_cells(file: File, options: ReadOptions, earlier: ReadingHabits, whole: bool) -> Iterator[Cells]:
    keep_totals = options.keep_totals or earlier.keep_totals
    if file.starts_with(b"PAR1"):
        chunks = read_parquet(file, whole)
    elif file.starts_with(b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from blr_core.data.formats.workbook import read_workbook

        chunks = trim(read_workbook(file, options), keep_totals)
    else:
        if whole:
            size = 0
            for block in file.blocks() if file.is_packed else ():
                file.check_unpacked(size := size + len(block))
            file.check_unpacked(file.size)
        chunks = trim(read_delimited(file, options, earlier.encoding), keep_totals)
    rows = 0
    for cells in chunks:
        rows += len(cells)
        if whole:
            file.check_cells(rows * len(cells.columns))
        if rows:
            yield replace(cells, origin=replace(cells.origin, most_weights=file.most_weights))
    if not rows:
        raise InputError(f"{quote(file.name)} has a header but no rows. Add the data below it.")


def read_table(
    source: Data, options: ReadOptions | None = None, like: ReadingHabits | None = None, **overrides: Any
) -> Table:
    """Read a CSV, a workbook, a Parquet file or a DataFrame. Keywords are those of `ReadOptions`.

    `like` is a model's `habits`, to read a later file as its first was.
    """
    if strangers := overrides.keys() - vars(ReadOptions()).keys():
        raise unknown("reading option", min(strangers), list(vars(ReadOptions())))
    return as_table(source, replace(options or ReadOptions(), **overrides), like)


def as_table(
    source: Data,
    options: ReadOptions | None = None,
    earlier: ReadingHabits | None = None,
    only: Collection[str] | None = None,
) -> Table:
    """The whole source. `earlier` is how a model's first file was read; `only` lists the columns needed."""
    options, habits = options or ReadOptions(), earlier or ReadingHabits()
    if not isinstance(options, ReadOptions):
        raise InputError("`options` must be a `blr.ReadOptions`, such as `blr.ReadOptions(decimal=',')`.")
    if isinstance(source, Table):
        if options != ReadOptions():
            raise InputError("A Table has already been read. Give the reading options to `read_table` with the file.")
        return source if earlier is None else _reread(source, habits)
    if isinstance(source, pd.DataFrame):
        chunks = [Chunk(frame_cells(source, only), options, habits)]
    else:
        chunks = [Chunk(cells, options, habits) for cells in _file_cells(as_file(source), options, habits, whole=True)]
    survey = reduce(merge_surveys, in_background(Chunk.survey, chunks))
    reading = decide(survey, chunks[0].cells.origin, options, habits)
    return concat([chunks.pop(0).table(reading) for _ in range(len(chunks))])


def _reread(table: Table, earlier: ReadingHabits) -> Table:
    """Settle a table's open questions, and apply missing codes, as the earlier file did."""
    has_codes = set(earlier.missing) <= set(table.reading.habits.missing)
    if has_codes and not any(column.question for column in table.reading.columns.values()):
        return table
    cells = replace(frame_cells(table.frame), origin=table.reading.origin, lines=table.lines, row_notes=table.row_notes)
    chunk = Chunk(cells, ReadOptions(), earlier)
    return chunk.table(decide(chunk.survey(), cells.origin, ReadOptions(), earlier))


def as_file(source: object) -> File:
    if isinstance(source, File):
        return source
    if isinstance(source, str | os.PathLike):
        return File.at(source)
    raise InputError(f"The data must be a path, a Table or a pandas DataFrame, not {quote(type(source).__name__)}.")


def open_source(
    source: Data,
    options: ReadOptions | None = None,
    earlier: ReadingHabits | None = None,
    only: Collection[str] | None = None,
) -> Source:
    """Like `as_table`, but a large file or a Dask DataFrame is not brought into memory."""
    if not isinstance(source, pd.DataFrame) and isinstance(source, Source):
        return as_table(source, options, earlier) if isinstance(source, Table) else source
    if type(source).__module__.startswith("dask"):
        from blr_core.data.partitions import Partitions

        return Partitions(source, options or ReadOptions(), earlier or ReadingHabits())
    if not isinstance(source, pd.DataFrame):
        source = as_file(source)
        if source.size > STREAM_ABOVE_BYTES or source.is_packed:
            return Stream(source, options or ReadOptions(), earlier or ReadingHabits())
    return as_table(source, options, earlier, only)


class Stream:
    """A file read in chunks, in memory that does not grow with its length.

    The first pass trusts the first chunk's column types while it surveys the rest. Only if
    the whole file turns out to read differently is the work done again.
    """

    def __init__(self, file: File, options: ReadOptions, earlier: ReadingHabits) -> None:
        self._file, self._options, self._earlier = file, options, earlier
        self._head = Chunk(next(_file_cells(file, options, earlier, whole=False)), options, earlier)
        self.reading = self._decide(self._head.survey())
        self._settled = False

    def _decide(self, survey: Survey) -> Reading:
        return decide(survey, self._head.cells.origin, self._options, self._earlier)

    def _visit(self, work: Callable[[Chunk], T]) -> Iterator[T]:
        cells = _with_progress(_file_cells(self._file, self._options, self._earlier, whole=False), self._file.name)
        return in_background(lambda each: work(Chunk(each, self._options, self._earlier)), cells)

    def head(self) -> Table:
        return self._head.table(self.reading)

    def fold(self, work: Callable[[Table], T], merge: Callable[[T, T], T]) -> T:
        if self._settled:
            return reduce(merge, self._visit(lambda chunk: work(chunk.table(self.reading))))

        def attempt(chunk: Chunk) -> tuple[Survey, list[T]]:
            try:
                return chunk.survey(), [work(chunk.table(self.reading))]
            except InputError:
                return chunk.survey(), []  # The rest of the file may settle it; if not, the next pass raises it.

        def combine(a: tuple[Survey, list[T]], b: tuple[Survey, list[T]]) -> tuple[Survey, list[T]]:
            try:
                return merge_surveys(a[0], b[0]), [merge(a[1][0], b[1][0])] if a[1] and b[1] else []
            except InputError:
                return merge_surveys(a[0], b[0]), []

        survey, result = reduce(combine, self._visit(attempt))
        guess, self.reading, self._settled = self.reading, self._decide(survey), True
        return result[0] if result and guess.columns == self.reading.columns else self.fold(work, merge)

    def chunks(self) -> Iterator[tuple[Cells, Table]]:
        """Each chunk as typed and as read, once the whole file has been surveyed."""
        if not self._settled:
            self.reading, self._settled = self._decide(reduce(merge_surveys, self._visit(Chunk.survey))), True
        return self._visit(lambda chunk: (chunk.cells, chunk.table(self.reading)))


def _with_progress(chunks: Iterator[Cells], name: str) -> Iterator[Cells]:
    rows, shown = 0, False
    for cells in chunks:
        if rows and sys.stderr.isatty():
            print(f"\rReading {quote(name)}: {rows:,} rows", end="", file=sys.stderr, flush=True)
            shown = True
        rows += len(cells)
        yield cells
    if shown:
        print("\r\033[K", end="", file=sys.stderr, flush=True)
