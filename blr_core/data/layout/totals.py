"""Rows that total or summarise the others. The numbers decide; a label such as `Total` only lowers the bar."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from operator import add

import numpy as np

from blr_core import limits
from blr_core.data.cells import Cells
from blr_core.data.chunk import Chunk
from blr_core.data.layout.looks import is_value, is_word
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


@dataclass(frozen=True)
class _Block:
    """Some rows with their numbers, a row of `numbers` for each column, and a mask of those `named` as totals."""

    cells: Cells
    numbers: np.ndarray
    named: np.ndarray

    def __add__(self, other: _Block) -> _Block:
        numbers, named = np.hstack([self.numbers, other.numbers]), np.hstack([self.named, other.named])
        return _Block(self.cells + other.cells, numbers, named)

    def upturned(self) -> _Block:
        return _Block(self.cells.take(np.arange(len(self.cells))[::-1]), self.numbers[:, ::-1], self.named[::-1])


def without_totals(chunks: Iterator[Chunk], measured: list[str], mark: str) -> Iterator[Chunk]:
    """`measured` names the columns that may hold numbers, and `mark` is the likelier decimal mark."""
    names = measured[:_MOST_COLUMNS]
    if not names:
        yield from chunks
        return

    def parse(chunk: Chunk) -> tuple[Chunk, _Block]:
        numbers = np.array([chunk.columns[name].as_numbers(mark) for name in names])
        if not -limits.LARGEST_NUMBER < numbers.min(initial=0) <= numbers.max(initial=0) < limits.LARGEST_NUMBER:
            numbers[np.abs(numbers) > limits.LARGEST_NUMBER] = np.nan
        named = np.zeros(len(chunk), bool)
        for column in list(chunk.columns.values())[:_MOST_COLUMNS]:
            named[column.rows_matching(_TOTAL)] = True
        return chunk, _Block(chunk.cells, numbers, named)

    parsed = in_background(parse, chunks)
    head, rows = [], 0
    for chunk, block in parsed:
        head.append((chunk, block))
        rows += len(chunk)
        if rows > _SMALL_TABLE:
            break
    steps = steps_of(head[0][1].numbers[:, :200])
    if rows <= _SMALL_TABLE:
        lines, kept = _in_small_table(reduce(add, (block for _, block in head)), names, steps)
        for chunk, _ in head:
            yield _without(chunk, np.flatnonzero(np.isin(chunk.cells.lines, lines)), kept)
        return
    finder = _Finder(names, steps)
    held = head.pop(0)
    leading = [0] if _starts_with_total(held[1]) else []
    for following in chain(head, parsed, [None]):
        chunk, block = held
        found = finder.scan(block, len(leading), is_last=following is None)
        yield _without(chunk, np.array(leading + found, int), finder.kept)
        held, leading = following or held, []


def _in_small_table(block: _Block, names: list[str], steps: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The lines of totals, which here may also stand above their rows, and of a last row that only seems one."""
    downward = _Finder(names, steps)
    if found := downward.scan(block, 0, is_last=True):
        return block.cells.lines[found], downward.kept
    upturned = block.upturned()
    found = _Finder(names, steps, only_sums=True).scan(upturned, 0, is_last=True)
    return upturned.cells.lines[found], downward.kept


def _starts_with_total(block: _Block) -> bool:
    """The rest of a long table is out of sight, so a first row named as a total need only outweigh what is seen."""
    if len(block.cells) < 1000 or not block.named[0]:
        return False
    seen = np.nansum(np.abs(block.numbers[:, 1:1000]), axis=1)
    return bool(2 * np.count_nonzero(block.numbers[:, 0] > seen) >= len(seen))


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

    def scan(self, block: _Block, start: int, is_last: bool) -> list[int]:
        """The positions of the totals in one chunk, from `start` on."""
        self._cells, self._numbers, self._found = block.cells, block.numbers, list[int]()
        size = len(block.cells)
        tail = max(size - _TAIL, start) if is_last else size
        row = start
        for stop in chain(self._named_rows(block.named[:tail], start), [tail]):
            while (candidate := self._next_candidate(row, stop)) < tail:
                self._group += Run.of(self._numbers[:, row:candidate])
                self._judge(candidate)
                row = candidate + 1
                if candidate == stop:
                    break
        self._group += Run.of(self._numbers[:, row:tail])
        for row in range(tail, size):
            if self._closes(row):
                return [*self._found, *range(row, size)]
            self._judge(row)
        if is_last and size > 3 and size - 1 not in self._found:
            self._note_last_row()
        return self._found

    def _judge(self, row: int) -> None:
        if self._is_total(row):
            self._found.append(row)
        else:
            self._group += Run.of(self._numbers[:, row : row + 1])

    def _named_rows(self, named: np.ndarray, start: int) -> Iterator[int]:
        """Those worth a look. A label that has often failed to add up is a name, and so is one of many that have."""
        for row in (np.flatnonzero(named[start:]) + start).tolist():
            if not self._groups and self._failures.total() >= _MOST_GROUPS:
                return
            label = self._label(row) or ""
            if label in self._proven or self._failures[label] < _MOST_TRIES:
                yield row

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

    def _runs(self, row: int) -> Iterator[tuple[int, Run]]:
        """What a total could cover, with how many closed groups each takes in: its group, some groups, or all."""
        if self._group.rows:
            yield 0, self._group
        elif self._groups:
            sums = np.cumsum([group.total for group in reversed(self._groups)], axis=0)
            is_near = (np.abs(sums - self._numbers[:, row]) < 0.011 * np.abs(sums)).any(axis=1)
            for taken in (np.flatnonzero(is_near)[:_MOST_TRIES] + 1).tolist():
                yield taken, reduce(add, self._groups[-taken:])
        if self._groups:
            yield len(self._groups), self._closed + self._group

    def _match(self, row: int, run: Run, label: str | None) -> Match:
        return match_sum(self._numbers[:, row], run, self._steps, slack=1e-3 if label else 0)

    def _is_total(self, row: int) -> bool:
        """Of a row anywhere in the table. A total closes the groups that it covers."""
        label = self._label(row)
        for taken, run in self._runs(row):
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
        if match.chance > 0.1 or not self._stands_apart(row, row):
            return False
        return match.chance < bar or match.chance * self._next_chance(row) < 1e-5

    def _next_chance(self, row: int) -> float:
        """A subtotal is borne out if the next row with its label adds up the rows between them."""
        chances = [1.0]
        for name, cell in zip(self._cells.columns, self._texts(row), strict=False):
            if not is_word(cell):
                continue
            later = self._cells.rows_holding(name, cell)
            if following := next((int(each) for each in later if each > row), None):
                match = self._match(following, Run.of(self._numbers[:, row + 1 : following]), None)
                chances += [match.chance] if match.is_most else []
        return min(chances)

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
            return bool(self._convinces(row, run, match, label) or 2 * is_withheld.sum() > match.columns)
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
