"""CSV that is safe to open: text cannot act as a spreadsheet formula, and numbers keep every digit."""

import codecs
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from blr_core.data.cells import Cells, Values, column_names, holds
from blr_core.data.columns.dates import days_of
from blr_core.data.columns.numbers import PLAIN, bulk_numbers
from blr_core.data.columns.reading import remarks_on
from blr_core.data.file import File
from blr_core.data.options import ReadOptions
from blr_core.data.row_notes import RowNotes
from blr_core.data.source import Stream
from blr_core.data.table import Table
from blr_core.model.model import Model
from blr_core.notices import Notice
from blr_core.threads import in_background


def _text(cells: pa.Array) -> pa.Array:
    """An apostrophe goes before whatever a spreadsheet would evaluate, plain numbers excepted."""
    if pa.types.is_dictionary(cells.type):
        return _text(cells.dictionary).take(cells.indices)
    cells = cells.cast(pa.string())
    if holds(cells, b"=", b"+", b"-", b"@", b"\t", b"\r"):
        # Spreadsheets set to another separator start a cell after a semicolon or a tab too.
        guarded = pc.replace_substring_regex(cells, r"(^|[;\t\r\n])([ \"]*[=+\-@])", r"\1'\2")
        cells = pc.if_else(pc.match_substring_regex(cells, PLAIN), cells, guarded)
    if holds(cells, b",", b'"', b"\n", b"\r", b";", b"\t"):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
        cells = pc.if_else(pc.match_substring_regex(cells, r'[,"\n\r;\t]'), quoted, cells)
    return cells


def _column(values: Values) -> pa.Array:
    if isinstance(values, np.ndarray | pd.Series) and values.dtype.kind == "M":
        values = np.asarray(values, "datetime64[ms]")
        unit = "D" if not np.nansum(days_of(values) % 1) else "ms"
        return pa.array(values.astype(f"datetime64[{unit}]"), from_pandas=True).cast(pa.string())
    array = values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    is_plain = pa.types.is_floating(array.type) or pa.types.is_integer(array.type) or pa.types.is_boolean(array.type)
    return array.cast(pa.string()) if is_plain else _text(array)


def _lines(columns: Sequence[pa.Array]) -> bytes:
    if not len(columns[0]):
        return b""
    rows = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")[0].as_buffer().to_pybytes() + b"\n"


def _header(names: Sequence[object]) -> bytes:
    return _lines([_text(pa.array([name])) for name in column_names(names)[0]])


def for_excel(parts: Iterable[bytes]) -> bytes:
    """Excel reads a CSV as UTF-8 only if it starts with this mark."""
    return b"".join([codecs.BOM_UTF8, *parts])


def table_csv(frame: pd.DataFrame) -> bytes:
    frame = frame.reset_index(drop=frame.index.name is None)
    return for_excel([_header(list(frame.columns)), _lines([_column(series) for _, series in frame.items()])])


def _own_column(cells: Cells, table: Table, name: str) -> pa.Array:
    """As typed, except that a number in local dress, such as `-1.234,5 €`, is written plainly."""
    typed, how = cells.columns[name], table.reading.columns[name]
    if how.kind != "number" or isinstance(typed, np.ndarray) or pa.types.is_dictionary(typed.type):
        return _column(typed)
    if how.decimal == "." and (bulk := bulk_numbers(typed)) and bulk.mark != ",":
        return typed
    is_plain = pc.match_substring_regex(typed, PLAIN if how.decimal == "." else r"^[+-]?\d+$")
    return pc.if_else(is_plain, typed, pc.coalesce(_column(table.columns[name]), _text(typed)))


def predictions_csv(
    model: Model,
    file: File,
    options: ReadOptions,
    level: float,
    row_weight: float | None = None,
    lines: np.ndarray | None = None,
    notices: list[Notice] | None = None,
) -> Iterator[bytes]:
    """The file's rows, or those on `lines`, with predictions added, a chunk at a time.

    Once it has run, `notices` holds what the reader had to say.
    """
    stream = Stream(file, options, model.habits.for_new_cases)

    def written(chunk: tuple[Cells, Table]) -> tuple[list[str], bytes, RowNotes]:
        cells, table = chunk
        if lines is not None:
            rows = np.flatnonzero(np.isin(table.lines, lines))
            cells, table = cells.take(rows), table.take(rows)
        added = model.predictor.table(table, level, row_weight, mean=True)
        columns = [_own_column(cells, table, name) for name in table.columns]
        columns += [_column(series) for _, series in added.items()]
        return [*table.columns, *added.columns], _lines(columns), table.row_notes

    row_notes = RowNotes()
    for place, (names, text, remarks) in enumerate(in_background(written, stream.chunks())):
        yield text if place else _header(names) + text
        row_notes += remarks
    if notices is not None:
        notices += remarks_on(stream.reading, row_notes, model.design.inputs()) + model.predictor.notices(
            stream.reading
        )
