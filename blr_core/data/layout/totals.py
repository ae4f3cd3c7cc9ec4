"""Rows that total or summarise the others. The numbers decide; a label such as `Total` only lowers the bar."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import chain
from operator import add

import numpy as np
import pyarrow.compute as pc

from blr_core import limits
from blr_core.data.cells import Cells, flags, holds
from blr_core.data.chunk import Chunk
from blr_core.data.layout.looks import is_value
from blr_core.data.layout.sums import Match, Run, is_mean, is_statistic, match_sum, steps_of, tolerance
from blr_core.data.row_notes import RowNotes
from blr_core.notices import Notice
from blr_core.threads import in_background

_TAIL = 15
_REACH = 10_000  # Rows in a group whose subtotal is found with no help from its label.
_SMALL_TABLE = 20_000
_MOST_COLUMNS = 30
_MOST_GROUPS = 200
_MOST_TRIES = 20
_TOTAL = r"(?i)\b(?:sub)?totals?\b|^\s*(?:totale|totaal|sum|summe|gesamt|suma|somme)\b"
_NEVER_A_NAME = re.compile(r"(?i)(?:grand |overall |sub-?)totals? ?:?|totals? ?:")
_SURE_STATISTIC = r"mean|avg|mittelwert|moyenne|median|std\.? ?dev\.?|sem"
_STATISTIC = re.compile(
    rf"(?i)(?:(?P<sure>{_SURE_STATISTIC})|total|average|sd|se|n|count|min|max|all|overall)(?: \(.*\))? ?:?"
)
_TOTALS = Notice("Left out as totals or other summaries", "rows", flag="--keep-totals")
_KEPT = Notice("Named like a total, but kept, since it does not add up the rows above", warning=True)


def without_totals(chunks: Iterator[Chunk], measured: list[str], mark: str) -> Iterator[Chunk]:
    """`measured` names the columns that may hold numbers, and `mark` is the likelier decimal mark."""
    names = measured[:_MOST_COLUMNS]
    if not names:
        yield from chunks
        return

    def parse(chunk: Chunk) -> tuple[Chunk, np.ndarray]:
        numbers = np.array([chunk.columns[name].as_numbers(mark) for name in names])
        numbers[np.abs(numbers) > limits.LARGEST_NUMBER] = np.nan
        return chunk, numbers

    parsed = in_background(parse, chunks)
    head, rows = [], 0
    for chunk, numbers in parsed:
        head.append((chunk, numbers))
        rows += len(chunk)
        if rows > _SMALL_TABLE:
            break
    steps = steps_of(head[0][1][:, :200])
    if rows <= _SMALL_TABLE:
        cells = reduce(add, (chunk.cells for chunk, _ in head))
        lines, kept = _in_small_table(cells, np.hstack([numbers for _, numbers in head]), names, steps)
        for chunk, _ in head:
            yield _without(chunk, np.flatnonzero(np.isin(chunk.cells.lines, lines)), kept)
        return
    finder = _Finder(names, steps)
    held, leading = head[0], _leading_total(head[0][0].cells, head[0][1])
    for following in chain(head[1:], parsed, [None]):
        chunk, numbers = held
        found = finder.scan(chunk.cells, numbers, len(leading), is_last=following is None)
        yield _without(chunk, np.array(leading + found, int), finder.kept)
        held, leading = following or held, []


def _in_small_table(
    cells: Cells, numbers: np.ndarray, names: list[str], steps: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """The lines of totals, which here may also stand above their rows, and of a last row that only seems one."""
    downward = _Finder(names, steps)
    if found := downward.scan(cells, numbers, 0, is_last=True):
        return cells.lines[found], downward.kept
    upturned = cells.take(np.arange(len(cells))[::-1])
    found = _Finder(names, steps, only_sums=True).scan(upturned, numbers[:, ::-1], 0, is_last=True)
    return upturned.lines[found], downward.kept


def _leading_total(cells: Cells, numbers: np.ndarray) -> list[int]:
    """The rest of a long table is out of sight, so a first row named as a total need only outweigh what is seen."""
    if len(cells) < 1000 or not any(re.search(_TOTAL, cell) for cell in cells.texts([0])[0]):
        return []
    seen = np.nansum(np.abs(numbers[:, 1:1000]), axis=1)
    return [0] if 2 * np.count_nonzero(numbers[:, 0] > seen) >= len(seen) else []


def _without(chunk: Chunk, rows: np.ndarray, kept: list[int]) -> Chunk:
    noted = RowNotes.of(_KEPT, np.intersect1d(chunk.cells.lines, kept) if kept else [])
    if not len(rows) and not noted.rows:
        return chunk
    cells = chunk.cells.without(rows, _TOTALS)
    return Chunk(replace(cells, row_notes=cells.row_notes + noted), chunk.missing)


def _shape(cell: str) -> str:
    """Equal for cells of one series, such as `Std 1` and `Std 2`, or `A` and `B`."""
    return "0" if is_value(cell) else re.sub(r"\d+|\b[^\W\d]\b", "0", cell)


class _Finder:
    """Walks down a table, a chunk at a time, and keeps the sums of the rows that are data."""

    def __init__(self, names: list[str], steps: np.ndarray, only_sums: bool = False) -> None:
        self._names, self._steps, self._only_sums = names, steps, only_sums
        self._empty = Run.of(np.empty((len(names), 0)))
        self._group = self._closed = self._empty  # The rows since the last total, and all before it.
        self._groups: list[Run] = []
        self._proven: set[str] = set()
        self._failures = Counter[str]()
        self.kept: list[int] = []

    def scan(self, cells: Cells, numbers: np.ndarray, start: int, is_last: bool) -> list[int]:
        """The positions of the totals in one chunk."""
        self._cells, self._numbers, self._found = cells, numbers, list[int]()
        tail = max(len(cells) - _TAIL, start) if is_last else len(cells)
        labelled = self._labelled_rows()
        row = start
        while row < len(cells):
            if row < tail:
                stop = next((each for each, label in labelled if each >= row and self._is_worth_trying(label)), tail)
                candidate = self._next_candidate(row, min(stop, tail))
                if candidate < stop < tail:
                    labelled = chain([(stop, "")], labelled)
                self._group += Run.of(numbers[:, row:candidate])
                row = candidate
                if row == len(cells):
                    break
            if row >= tail and self._closes(row):
                return [*self._found, *range(row, len(cells))]
            if self._is_total(row):
                self._found.append(row)
            else:
                self._group += Run.of(numbers[:, row : row + 1])
            row += 1
        if is_last and len(cells) > 3 and len(cells) - 1 not in self._found:
            self._note_last_row()
        return self._found

    def _labelled_rows(self) -> Iterator[tuple[int, str]]:
        labels: dict[int, str] = {}
        for values in list(self._cells.columns.values())[:_MOST_COLUMNS]:
            # A search for one byte is much the quicker, and rules out a column of numbers.
            if holds(values, b"t", b"T", b"m", b"M") and holds(values, b"ota", b"OTA", b"Sum", b"SUM", b"Gesamt"):
                rows = np.flatnonzero(flags(pc.match_substring_regex(values, _TOTAL)))
                labels |= dict(zip(rows.tolist(), values.take(rows).to_pylist(), strict=True))
        return iter(sorted(labels.items()))

    def _is_worth_trying(self, label: str) -> bool:
        """A label that has often failed to add up is a name, and so are most of a column that is full of such."""
        label = label.strip()
        if label in self._proven:
            return True
        return self._failures[label] < _MOST_TRIES and (bool(self._groups) or len(self._failures) < _MOST_GROUPS)

    def _next_candidate(self, row: int, stop: int) -> int:
        """The first row with a number that is the largest of its group, and also the sum of those before it."""
        group, size = self._group, 16
        if self._groups and not group.rows:
            return row  # One total may follow another.
        while row < stop and group.rows < _REACH:
            window = self._numbers[:, row : min(row + size, stop, row + _REACH - group.rows)]
            known = np.nan_to_num(window)
            sums = group.total[:, None] + np.cumsum(known, axis=1) - known
            counts = group.rows + np.arange(window.shape[1])
            is_largest = np.abs(known) >= np.maximum(np.maximum.accumulate(np.abs(known), axis=1), group.peak[:, None])
            adds_up = np.abs(known - sums) <= tolerance(sums, counts, self._steps[:, None])
            if len(hits := np.flatnonzero((adds_up & is_largest & (known != 0)).any(axis=0))):
                return row + int(hits[0])
            group, row, size = group + Run.of(window), row + window.shape[1], size * 4
        return stop

    def _texts(self, row: int) -> list[str]:
        return [(values[row].as_py() or "").strip() for values in list(self._cells.columns.values())[:_MOST_COLUMNS]]

    def _label(self, row: int) -> str | None:
        return next((cell for cell in self._texts(row) if re.search(_TOTAL, cell)), None)

    def _stands_apart(self, row: int, before: int) -> bool:
        """Whether some cell is unlike all those of the data just above: a label of its own, or a blank."""
        totals = set(self._found[-20:])
        above = [self._texts(each) for each in range(max(before - 20, 0), before) if each not in totals]
        return any(_shape(cell) not in {_shape(each[j]) for each in above} for j, cell in enumerate(self._texts(row)))

    def _runs(self) -> Iterator[tuple[int, Run]]:
        """What a total could cover, with how many closed groups each takes in: its group, some groups, or all."""
        if self._group.rows:
            yield 0, self._group
        else:
            run = self._empty
            for taken, group in enumerate(reversed(self._groups), 1):
                run = group + run
                yield taken, run
        if self._groups:
            yield len(self._groups), self._closed + self._group

    def _match(self, row: int, run: Run, label: str | None) -> Match:
        return match_sum(self._numbers[:, row], run, self._steps, slack=1e-3 if label else 0)

    def _is_total(self, row: int) -> bool:
        """Of a row anywhere in the table. A total closes the groups that it covers."""
        label = self._label(row)
        for taken, run in self._runs():
            match = self._match(row, run, label)
            if match.adding and self._convinces(row, run, match, label):
                if label and match.chance < 1e-3 and len(self._proven) < _MOST_GROUPS:
                    self._proven.add(label)
                self._close(taken, run)
                return True
        if label and (label in self._proven or self._cannot_be_a_name(row, label)):
            self._close(0, self._group)
            return True
        if label and len(self._failures) < _REACH:
            self._failures[label] += 1
        return False

    def _convinces(self, row: int, run: Run, match: Match, label: str | None) -> bool:
        if label:
            return match.is_whole or match.chance < (0.2 if match.is_most else 0.01)
        if self._groups and (match.is_whole or (match.is_most and match.chance < 0.01)):
            return (run.rows > 1 or match.adding > 1) and self._stands_apart(row, row)
        if not (match.is_largest and match.is_most):
            return False
        if match.independent >= 2 and match.chance < 1e-9:
            return True
        bar = 1e-3 if match.is_whole and match.independent >= 2 and run.rows >= 3 else 1e-5
        return match.chance < bar and self._stands_apart(row, row)

    def _cannot_be_a_name(self, row: int, label: str) -> bool:
        in_numbers = any((self._cells.columns[name][row].as_py() or "").strip() == label for name in self._names)
        has_numbers = not np.isnan(self._numbers[:, row]).all()
        return bool(_NEVER_A_NAME.fullmatch(label)) or (in_numbers and has_numbers)

    def _close(self, taken: int, run: Run) -> None:
        self._groups = [*self._groups[: len(self._groups) - taken], run][-_MOST_GROUPS:]
        self._closed, self._group = self._closed + self._group, self._empty

    def _closes(self, start: int) -> bool:
        """Whether every row from here to the end sums up the table above."""
        rows, run = range(start, len(self._cells)), self._closed + self._group
        if run.rows < 2:
            return False
        is_sure, all_agree = False, True
        for row in rows:
            if self._closing_sum(row, start, run):
                continue
            if self._only_sums:
                return False
            own = self._numbers[:, row]
            if statistic := self._statistic(row):
                is_sure |= bool(statistic["sure"])
                all_agree &= is_statistic(own, run) and (
                    statistic[0].lower() != "total" or is_mean(own, run, self._steps)
                )
            elif not (is_mean(own, run, self._steps) and self._stands_apart(row, start)):
                return False
        return is_sure or all_agree

    def _closing_sum(self, row: int, start: int, run: Run) -> bool:
        """A last row is where a total is expected, so less will do."""
        label, own = self._label(row), self._numbers[:, row]
        match = self._match(row, run, label)
        if label:
            # Cells that are withheld still count towards an office's total.
            is_withheld = (run.count < run.rows) & (own > run.total) & (own < 3 * run.mean * run.rows) & (run.count > 3)
            return self._convinces(row, run, match, label) or 2 * is_withheld.sum() > match.columns
        if not match.adding or (run.rows < 3 and match.independent < 2):
            return False
        if match.is_most and match.independent >= 2 and match.chance < 1e-3:
            return True
        return match.chance < (0.01 if match.is_most else 1e-4) and self._stands_apart(row, start)

    def _statistic(self, row: int) -> re.Match[str] | None:
        """A row's label, if it names a statistic and is not one of its column's categories."""
        for name, cell in zip(self._cells.columns, self._texts(row), strict=False):
            if cell and not is_value(cell):
                statistic = _STATISTIC.fullmatch(cell)
                return statistic if statistic and len(self._cells.rows_holding(name, cell)) == 1 else None
        return None

    def _note_last_row(self) -> None:
        statistic = self._statistic(len(self._cells) - 1)
        if statistic and statistic[0].lower().startswith("total"):
            self.kept.append(int(self._cells.lines[-1]))
