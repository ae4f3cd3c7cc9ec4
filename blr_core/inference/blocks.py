"""Long columns, cut into blocks that fit in the processor's cache."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext

import numpy as np
from numpy.lib.stride_tricks import as_strided

from blr_core.inference.products import STRIDE, empty_block
from blr_core.threads import WORKERS

# The columns of rows start to stop, and those rows' precisions (None for all 1).
BlockReader = Callable[[int, int], tuple[Sequence[np.ndarray], np.ndarray | None]]
# One column or a matrix of several, with its place among them all.
type Part = tuple[int | slice, np.ndarray]
_BLOCK_CELLS = 5 << 16
_FEW_CALLS = 4


def spans(rows: int, columns: int) -> Iterator[tuple[int, int]]:
    """Nearly even runs of rows that fit in the processor's cache, yet are long enough to keep BLAS busy."""
    longest = max(_BLOCK_CELLS // columns, min(8 * _BLOCK_CELLS // columns, 8192), 2048)
    runs = math.ceil(rows / longest)
    if runs > WORKERS:
        runs += -runs % WORKERS  # So that each thread gets as many.
    step = math.ceil(rows / runs / STRIDE) * STRIDE if rows else 1
    return ((start, min(start + step, rows)) for start in range(0, rows, step))


class Blocks:
    """`[1, columns − centre]` times the roots of the precisions, with a row for each column and then padding.

    A thread waits for the interpreter after each call into NumPy, so stored columns are shifted in few, long calls.
    """

    def __init__(self, rows: int, size: int, read: BlockReader, is_stored: bool) -> None:
        first, weights = read(0, min(rows, 512))
        start = np.array(first, float)
        self.centre = np.clip(np.average(start, axis=1, weights=weights), start.min(axis=1), start.max(axis=1))
        self.spans = list(spans(rows, size + 1))
        self._read, self._size = read, size
        self._stored: tuple[list[Part], np.ndarray | None] | None = None
        if is_stored and len(self.spans) > 1:
            columns, weights = read(0, rows)
            self._stored = list(side_by_side(columns)), weights
        self._own, self._turn = threading.local(), threading.Lock()

    def filled(self, span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray | None]:
        """With those rows' precisions. Each thread has one block, which its next call overwrites."""
        if not hasattr(self._own, "block"):
            self._own.block = empty_block(self._size + 1, self.spans[0][1])
            self._own.block[0] = 1
        parts, weights = self._parts(*span)
        block = self._own.block[:, : span[1] - span[0]]
        targets, shifts = block[1 : self._size + 1], self.centre[:, None]
        # Two runs of short calls would only wait on each other, so those take turns.
        with self._turn if len(parts) > _FEW_CALLS else nullcontext():
            for place, values in parts:
                np.subtract(values, shifts[place], targets[place])
        if weights is not None:
            block[0] = np.sqrt(weights)
            targets *= block[0]
        return block, weights

    def _parts(self, start: int, stop: int) -> tuple[list[Part], np.ndarray | None]:
        if self._stored is None:
            columns, weights = self._read(start, stop)
            return list(enumerate(columns)), weights
        parts, weights = self._stored
        weights = None if weights is None else weights[start:stop]
        return [(place, values[..., start:stop]) for place, values in parts], weights


def side_by_side(columns: Sequence[np.ndarray]) -> Iterator[Part]:
    """Neighbours that are evenly spaced in one array, as a DataFrame's columns often are, become one matrix."""
    addresses = [each.ctypes.data for each in columns]
    steps = np.diff(addresses).tolist()
    start = 0
    while start < len(columns):
        first, stop = columns[start], start + 1
        while stop < len(columns) and steps[stop - 1] == steps[start] and _are_alike(first, columns[stop]):
            stop += 1
        if stop == start + 1:
            yield start, first
        else:
            yield slice(start, stop), as_strided(first, (stop - start, len(first)), (steps[start], *first.strides))
        start = stop


def _are_alike(first: np.ndarray, other: np.ndarray) -> bool:
    """Whether they are views of one array that differ only in where they start."""
    is_shared = first.base is not None and first.base is other.base
    return is_shared and (first.dtype, first.shape, first.strides) == (other.dtype, other.shape, other.strides)
