"""A Table that was read by itself, brought into line with a model's first file."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from blr_core.data.cells import Cells, Values
from blr_core.data.chunk import Chunk
from blr_core.data.columns.dates import stamps_of
from blr_core.data.columns.reading import Reading, as_named, decide
from blr_core.data.options import Kind, ReadingHabits, ReadOptions
from blr_core.data.row_notes import RowNotes
from blr_core.data.table import Table


def reread(table: Table, earlier: ReadingHabits) -> Table:
    """Settle its open questions, apply the codes for a gap, and refuse another unit."""
    old, known = table.reading, as_named(earlier, table.columns)
    has_codes = set(earlier.missing) <= set(old.habits.missing)
    names = [name for name in table.columns if not has_codes or _may_differ(name, old, known)]
    if not names:
        return table
    origin = replace(old.origin, notices=(), units=old.origin.units | old.habits.units)
    cells = Cells(origin, {name: _cells(table, name, known) for name in names}, table.lines)
    options = ReadOptions(
        missing=old.habits.missing,
        keep_case=old.habits.keep_case,
        kinds={name: _kind(name, old, known) for name in names if not old.columns[name].question},
        keep_codes=tuple(name for name in names if name in old.habits.keep_codes or old.columns[name].identifier),
    )
    chunk = Chunk(cells, earlier.missing + options.missing)
    new = chunk.table(decide(chunk.survey(), origin, options, earlier))

    # What was said of these columns still holds, but for the answers that have just been worked out again.
    questions = {old.columns[name].question for name in names}
    notices = [notice for notice in old.notices if notice.text not in questions]
    notices += [notice for notice in new.reading.notices if notice.column]
    notes = {
        remark: covered
        for remark, covered in table.row_notes.rows.items()
        if not (remark.flag == "--keep-codes" and remark.column in names)
    }
    columns = dict(old.columns)
    for name, how in new.reading.columns.items():
        was = old.columns[name]
        columns[name] = replace(how, identifier=was.identifier, has_words=was.has_words and how.kind == "number")
    reading = Reading(old.origin, columns, _merged(old.habits, new.reading.habits), tuple(dict.fromkeys(notices)))
    return replace(
        table,
        reading=reading,
        columns=table.columns | new.columns,
        written={name: values for name, values in table.written.items() if name not in names} | new.written,
        row_notes=RowNotes(notes).joined(new.row_notes),
    )


def _may_differ(name: str, reading: Reading, earlier: ReadingHabits) -> bool:
    how = reading.columns[name]
    if how.question:
        return True
    if how.kind != "number" or name not in earlier.kinds:
        return False
    if earlier.kinds[name] in ("category", "text"):
        return how.pattern is not None
    return (
        reading.habits.units.get(name) != earlier.units.get(name)
        or (name in earlier.as_written and not how.as_written)
        or how.has_suspects
    )


def _kind(name: str, reading: Reading, earlier: ReadingHabits) -> Kind:
    """A lone 02134 passes for a number until the model says that the column holds labels."""
    how = reading.columns[name]
    return "category" if how.pattern and earlier.kinds.get(name) in ("category", "text") else how.kind


def _cells(table: Table, name: str, earlier: ReadingHabits) -> Values:
    """A column as close to its source as the table can give it."""
    how, values = table.reading.columns[name], table.as_written(name)
    if how.kind == "date":
        return stamps_of(values)
    if how.as_written:
        return values.cast(pa.string())
    if how.pattern and (name in earlier.as_written or earlier.kinds.get(name) in ("category", "text")):
        return pa.array([None if np.isnan(value) else format(value, how.pattern) for value in values], pa.string())
    return values


def _merged(old: ReadingHabits, new: ReadingHabits) -> ReadingHabits:
    others = old.only([name for name in old.kinds if name not in new.kinds])
    return replace(
        old,
        missing=new.missing,
        kinds=old.kinds | new.kinds,
        units=others.units | new.units,
        codes=others.codes | new.codes,
        ranges=old.ranges | new.ranges,
        as_written=others.as_written + new.as_written,
    )
