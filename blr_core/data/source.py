"""Opening a source of rows: whole, as a Table, or as chunks that are visited and let go."""

import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from blr_core.data.cells import Cells
from blr_core.data.chunk import Chunk
from blr_core.data.columns.reading import Reading, Survey, decide, merge_surveys
from blr_core.data.file import File
from blr_core.data.formats.frames import frame_cells
from blr_core.data.formats.opening import file_chunks
from blr_core.data.options import ReadingHabits, ReadOptions
from blr_core.data.rereading import reread
from blr_core.data.table import Table, concat
from blr_core.notices import InputError, quote, unknown
from blr_core.threads import in_background
lazy from blr_core.data.partitions import Partitions  # Dask is optional.

type Data = str | os.PathLike[str] | File | Source | pd.DataFrame | Mapping[str, Any]
STREAM_ABOVE_BYTES = 4_000_000


@runtime_checkable
class Source(Protocol):
    """Rows in one or more chunks."""

    @property
    def reading(self) -> Reading:
        """How the columns are read. Final once `fold` has run."""

    def head(self) -> Table:
        """The first chunk, read as far as is known yet."""

    def fold[T](self, work: Callable[[Table], T], merge: Callable[[T, T], T]) -> T:
        """`work` on every chunk, with the results merged in the order of the rows."""


def read_table(
    source: Data, options: ReadOptions | None = None, like: ReadingHabits | None = None, **overrides: Any
) -> Table:
    """Read a CSV, a workbook, a Parquet file or a DataFrame. Keywords are those of `ReadOptions`.

    `like` is a model's `habits`, to read a later file as its first was.
    """
    if strangers := overrides.keys() - vars(ReadOptions()).keys():
        raise unknown("reading option", min(strangers), list(vars(ReadOptions())))
    return as_table(source, replace(_checked(options), **overrides), like)


def as_table(
    source: Data,
    options: ReadOptions | None = None,
    earlier: ReadingHabits | None = None,
    only: Collection[str] | None = None,
) -> Table:
    """The whole source. `earlier` is how a model's first file was read; `only` lists the columns needed."""
    source, options, habits = _framed(source), _checked(options), earlier or ReadingHabits()
    if isinstance(source, Table):
        if options != ReadOptions():
            raise InputError("A Table has already been read. Give the reading options to `read_table` with the file.")
        return source if earlier is None else reread(source, habits)
    if isinstance(source, pd.DataFrame):
        chunks = [Chunk(frame_cells(source, only), habits.missing + options.missing)]
    else:
        chunks = list(file_chunks(as_file(source), options, habits, whole=True))
    survey = reduce(merge_surveys, in_background(Chunk.survey, chunks))
    reading = decide(survey, chunks[-1].cells.origin, options, habits)
    return concat([chunks.pop(0).table(reading) for _ in range(len(chunks))])


def _checked(options: object) -> ReadOptions:
    if not isinstance(options, ReadOptions | None):
        raise InputError("`options` must be a `blr.ReadOptions`, such as `blr.ReadOptions(decimal=',')`.")
    return options or ReadOptions()


def _framed(source: Any) -> Data:
    """A dict, of columns or of one case's values, and a Polars frame become a pandas one."""
    if isinstance(source, Mapping):
        try:
            return pd.DataFrame(dict(source) if any(map(np.ndim, source.values())) else [source])
        except ValueError, TypeError:
            raise InputError("A dict must hold one value for each column, or lists of one length.") from None
    is_polars = type(source).__module__.startswith("polars") and type(source).__name__ == "DataFrame"
    return source.to_pandas() if is_polars else source


def _is_dask_frame(source: object) -> bool:
    return type(source).__module__.startswith("dask") and type(source).__name__ == "DataFrame"


def as_file(source: object) -> File:
    if isinstance(source, File):
        return source
    if isinstance(source, str | os.PathLike):
        return File.at(source)
    if _is_dask_frame(source):
        raise InputError("This needs the whole table in memory. Call `.compute()` on the Dask DataFrame first.")
    raise InputError(f"The data must be a path, a Table, a DataFrame or a dict, not {quote(type(source).__name__)}.")


def open_source(
    source: Data,
    options: ReadOptions | None = None,
    earlier: ReadingHabits | None = None,
    only: Collection[str] | None = None,
) -> Source:
    """Like `as_table`, but a large file or a Dask DataFrame is not brought into memory."""
    source = _framed(source)
    if not isinstance(source, pd.DataFrame) and isinstance(source, Source):
        return as_table(source, options, earlier) if isinstance(source, Table) else source
    if _is_dask_frame(source):
        return Partitions(source, _checked(options), earlier or ReadingHabits())
    if not isinstance(source, pd.DataFrame):
        source = as_file(source)
        if source.size > STREAM_ABOVE_BYTES or source.is_packed:
            return Stream(source, _checked(options), earlier or ReadingHabits())
    return as_table(source, options, earlier, only)


class Stream:
    """A file read in chunks, in memory that does not grow with its length.

    The first pass trusts the first chunk's column types while it surveys the rest. Only if
    the whole file turns out to read differently is the work done again.
    """

    def __init__(self, file: File, options: ReadOptions, earlier: ReadingHabits) -> None:
        self._file, self._options, self._earlier = file, options, earlier
        chunks = file_chunks(file, options, earlier, whole=False)
        self._head = next(chunks)
        self._begun: Iterator[Chunk] | None = chain([self._head], chunks)
        self._origin = self._head.cells.origin
        self.reading = self._decide(self._head.survey())
        self._settled = False

    def _decide(self, survey: Survey) -> Reading:
        return decide(survey, self._origin, self._options, self._earlier)

    def _pass(self) -> Iterator[Chunk]:
        chunks, self._begun = self._begun, None
        for chunk in chunks or file_chunks(self._file, self._options, self._earlier, whole=False):
            self._origin = chunk.cells.origin  # Only the last knows of every table in the file.
            yield chunk

    def _visit[T](self, work: Callable[[Chunk], T]) -> Iterator[T]:
        return in_background(work, _with_progress(self._pass(), self._file.name))

    def head(self) -> Table:
        return self._head.table(self.reading)

    def fold[T](self, work: Callable[[Table], T], merge: Callable[[T, T], T]) -> T:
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


def _with_progress(chunks: Iterator[Chunk], name: str) -> Iterator[Chunk]:
    rows, shown = 0, False
    for chunk in chunks:
        if rows and sys.stderr.isatty():
            print(f"\rReading {quote(name)}: {rows:,} rows", end="", file=sys.stderr, flush=True)
            shown = True
        rows += len(chunk)
        yield chunk
    if shown:
        print("\r\033[K", end="", file=sys.stderr, flush=True)
