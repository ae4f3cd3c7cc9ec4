"""Sources whose columns already have types: DataFrames and Parquet files."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
lazy import pyarrow.parquet as pq

from blr_core import limits
from blr_core.data.cells import Cells, Origin, Values, column_names, match_name
from blr_core.data.columns.spelling import LONGEST_EXACT
from blr_core.data.file import File
from blr_core.data.layout.looks import is_value
from blr_core.notices import InputError, quote

_CHUNK_CELLS = 1 << 20


def frame_cells(frame: pd.DataFrame, only: Collection[str] | None = None, first: int = 1) -> Cells:
    """Number columns are not copied. `only` skips the work of reading columns that will not be used."""
    names, notices = column_names(frame.columns.tolist())
    wanted = {match_name(name, names) for name in only} if only is not None else {None}
    # A column with a name such as `log10(z)` is used in place of working that out.
    needed = [name in wanted or None in wanted or name.endswith(")") for name in names]
    columns, orders = dict[str, Values](), dict[str, tuple[str, ...]]()
    if (floats := _floats(frame)) is not None:
        columns = {name: column for name, column, is_needed in zip(names, floats, needed, strict=True) if is_needed}
    else:
        for name, (_, series), is_needed in zip(names, frame.items(), needed, strict=True):
            if is_needed or _may_hold_dates(series):
                columns[name] = _values(series)
            if isinstance(series.dtype, pd.CategoricalDtype) and len(series.dtype.categories) <= limits.LEVELS:
                orders[name] = tuple(map(str, series.dtype.categories))
    origin = Origin("the table", is_file=False, notices=notices, orders=orders)
    return Cells(origin, columns, np.arange(first, first + len(frame)))


def _floats(frame: pd.DataFrame) -> np.ndarray | None:
    """The one array of floats that the frame is, if it is, with a row a column. Making each a Series is far slower."""
    if len(frame) and len(frame.columns) > 1:
        with suppress(ValueError):
            whole = np.asarray(frame, copy=False)
            return whole.T if whole.dtype == np.float64 else None
    return None


def _may_hold_dates(series: pd.Series) -> bool:
    """A model notes the span of every date column, to notice a later batch that overlaps it."""
    return series.dtype.kind == "M" or (series.dtype.kind == "O" and len(series) > 0 and is_value(str(series.iloc[0])))


def _values(series: pd.Series) -> Values:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiuM":
        return series.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy(np.int32)
        labels = pa.array([str(label) for label in dtype.categories], pa.string())
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels)
    if types.is_datetime64_any_dtype(dtype):
        return pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    if types.is_timedelta64_dtype(dtype):
        return series.dt.total_seconds().to_numpy(float, na_value=np.nan)
    is_too_long = types.is_integer_dtype(dtype) and (series.abs() >= LONGEST_EXACT).any()
    if types.is_any_real_numeric_dtype(dtype) and not is_too_long:
        return series.to_numpy(float, na_value=np.nan)
    text = pa.array(series.astype("str"), pa.string(), from_pandas=True)
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def read_parquet(file: File, whole: bool) -> Iterator[Cells]:
    try:
        parquet = pq.ParquetFile(file.raw(), pre_buffer=False)
        meta = parquet.metadata
        if whole:
            file.check_cells(meta.num_rows * meta.num_columns)
            file.check_unpacked(sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups)))
        first = 1
        for batch in parquet.iter_batches(max(1000, _CHUNK_CELLS // max(meta.num_columns, 1))):
            # Left to itself, pandas would round long integers in a column that has gaps.
            frame = batch.to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get)
            cells = frame_cells(frame, first=first)
            yield replace(cells, origin=replace(cells.origin, name=file.name, is_file=True, orders={}))
            first += batch.num_rows
    except pa.ArrowException, OSError, UnicodeError:
        raise InputError(f"{quote(file.name)} is a damaged Parquet file. Export it again.") from None
