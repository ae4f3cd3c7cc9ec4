"""A Dask DataFrame as a source: each partition is a chunk, and results merge in a tree."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import dask
import pandas as pd

from blr_core.data.chunk import Chunk
from blr_core.data.columns.reading import Reading, Survey, decide, merge_surveys
from blr_core.data.formats.frames import frame_cells
from blr_core.data.options import ReadingHabits, ReadOptions
from blr_core.data.table import Table


class Partitions:
    def __init__(self, frame: Any, options: ReadOptions, earlier: ReadingHabits) -> None:
        self._parts, self._missing = frame.to_delayed(), earlier.missing + options.missing
        surveys = [dask.delayed(_survey)(part, self._missing) for part in self._parts]
        lengths, survey = dask.compute([dask.delayed(len)(part) for part in self._parts], _tree(surveys, merge_surveys))
        self._firsts = list(accumulate(lengths[:-1], initial=1))
        self.reading = decide(survey, frame_cells(pd.DataFrame(columns=frame.columns)).origin, options, earlier)

    def _apply[T](self, work: Callable[[Table], T]) -> list[Any]:
        reading, missing = self.reading, self._missing

        def task(part: pd.DataFrame, first: int) -> T:
            return work(_table(part, first, reading, missing))

        return [dask.delayed(task)(part, first) for part, first in zip(self._parts, self._firsts, strict=True)]

    def head(self) -> Table:
        return self._apply(lambda table: table.sample(20_000))[0].compute()

    def fold[T](self, work: Callable[[Table], T], merge: Callable[[T, T], T]) -> T:
        return _tree(self._apply(work), merge).compute()


def _survey(part: pd.DataFrame, missing: tuple[str, ...]) -> Survey:
    return Chunk(frame_cells(part), missing).survey()


def _table(part: pd.DataFrame, first: int, reading: Reading, missing: tuple[str, ...]) -> Table:
    return Chunk(frame_cells(part, first=first), missing).table(reading)


def _tree[T](tasks: list[Any], merge: Callable[[T, T], T]) -> Any:
    if len(tasks) == 1:
        return tasks[0]
    half = len(tasks) // 2
    return dask.delayed(merge)(_tree(tasks[:half], merge), _tree(tasks[half:], merge))
