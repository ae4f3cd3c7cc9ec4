"""A run of cells on its way to becoming a Table."""

from blr_core.data.cells import Cells
from blr_core.data.columns.chunk import ColumnChunk
from blr_core.data.columns.labels import number_label
from blr_core.data.columns.reading import Reading, Survey
from blr_core.data.row_notes import NAMED, RowNotes
from blr_core.data.table import Table
from blr_core.notices import Notice, quote, quote_all
from blr_core.threads import shared_out

_CELLS_FOR_THREADS = 1_000_000


class Chunk:
    """`missing` lists the user's codes for a gap."""

    def __init__(self, cells: Cells, missing: tuple[str, ...]) -> None:
        self.cells, self.missing = cells, missing
        self.columns = {name: ColumnChunk(values, missing) for name, values in cells.columns.items()}

    def __len__(self) -> int:
        return len(self.cells)

    def survey(self) -> Survey:
        if not self.cells.origin.is_file:
            is_large = len(self) * len(self.columns) >= _CELLS_FOR_THREADS
            shared_out(ColumnChunk.find_extremes, list(self.columns.values()), worth_it=is_large)
        return {name: column.evidence() for name, column in self.columns.items()}

    def table(self, reading: Reading) -> Table:
        columns, written, extremes = {}, {}, {}
        lines, row_notes = self.cells.lines, self.cells.row_notes
        for name, how in reading.columns.items():
            column = self.columns[name]
            converted = column.convert(how)
            columns[name] = converted.values
            if converted.written is not None:
                written[name] = converted.written
            if column.extremes:
                extremes[name] = (self.cells.columns[name], column.extremes)
            if len(strays := converted.strays):
                remark = Notice(f"Read as gaps, since {quote(name)} is a {how.kind} column", warning=True, column=name)
                row_notes += RowNotes.of(remark, lines[strays], column.text_at(strays[:NAMED]))
            if len(converted.coded):
                row_notes += RowNotes.of(_code_remark(name, how.codes), lines[converted.coded])
        return Table(reading, columns, lines, row_notes, written=written, known_extremes=extremes)


def _code_remark(name: str, codes: frozenset[float]) -> Notice:
    rest = f"in {quote(name)} lies far from the other numbers and looks like a code for a gap, so it is read as one"
    text = f"{quote_all(map(number_label, sorted(codes)))} {rest}"
    return Notice(text, warning=True, column=name, flag="--keep-codes", without_cells=f"A value {rest}")
