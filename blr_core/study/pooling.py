"""The rows of a first file and of the files added to it, as one table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from blr_core.data.cells import Values, match_name
from blr_core.data.columns.labels import identities
from blr_core.data.table import Table
from blr_core.design.design import Design


def pooled(tables: Sequence[Table], starts: Sequence[int], design: Design) -> Table:
    """With the columns that all of them hold alike. Each table's lines are counted on from its start."""
    first, labelled = tables[0], {tables[0].find(name) for name in design.labelled}
    columns, readings = {}, {}
    for name, how in first.reading.columns.items():
        own = [(table, found) for table in tables if (found := match_name(name, table.columns))]
        kinds = {table.kind(found) for table, found in own}
        if len(own) < len(tables):
            continue
        if name in labelled or kinds <= {"category", "text"}:
            columns[name] = _labels(own)
            readings[name] = how if how.kind == "text" else replace(how, kind="category", has_words=False)
        elif len(kinds) == 1:
            columns[name], readings[name] = np.concatenate([table.columns[found] for table, found in own]), how
    lines = np.concatenate([table.lines + start for table, start in zip(tables, starts, strict=True)])
    return Table(replace(first.reading, columns=readings), columns, lines, first.row_notes, first.filters)


def _labels(columns: Sequence[tuple[Table, str]]) -> Values:
    """Two spellings of one category take the first file's."""
    coded = [table.labelled(name) for table, name in columns]
    keys = identities([label for _, labels in coded for label in labels], columns[0][0].reading.habits.keep_case)
    spelling: dict[object, str] = {}
    parts = []
    for codes, labels in coded:
        spelt = pa.array([spelling.setdefault(keys[label], label) for label in labels], pa.string())
        parts.append(spelt.take(pa.array(codes, mask=codes < 0)))
    return pa.concat_arrays(parts).dictionary_encode()
