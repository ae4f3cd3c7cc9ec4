"""One visitor's results, keyed by what each was computed from, within a budget of bytes."""

import dataclasses
import threading
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from blr_core.notices import InputError

T = TypeVar("T")
# By identity: the object, held so that its identity is not reused, and its size.
Blocks = dict[int, tuple[Any, int]]
_MOST_ENTRIES = 300
_SMALL = 1000


class Cache:
    """Calling it calls a function, or recalls the result. An `InputError` is recalled too.

    Values are keyed by content. Tables and models are keyed by identity, which comes to the same
    since they come from the cache themselves. Memory that several results share counts once.
    """

    def __init__(self, budget: int) -> None:
        self.budget, self.size = budget, 0
        self._entries: dict[Hashable, tuple[Any, Blocks]] = {}
        self._pinned: dict[Hashable, Any] = {}
        self._holders = Counter[int]()
        # A superseded rerun, or a download, may still be running on another thread.
        self._lock = threading.Lock()

    def __call__(self, function: Callable[..., T], *arguments: Any, **unkeyed: Any) -> T:
        """`unkeyed` arguments, such as a progress callback, must not affect the result."""
        key = (function, _frozen(arguments))
        if key in (pinned := self._pinned):
            return pinned[key]
        with self._lock:
            if entry := self._entries.pop(key, None):
                self._entries[key] = entry
        if entry is None:
            try:
                value: Any = function(*arguments, **unkeyed)
            except InputError as error:
                value = InputError(error.text, error.flag)
            entry = value, _blocks((arguments, value))
            self._keep(key, entry)
        if isinstance(result := entry[0], InputError):
            raise InputError(result.text, result.flag)
        return result

    def pin(self, work: Callable[[Callable[..., Any]], T]) -> T:
        """Do `work` through the cache. What it used is never evicted, until other work is pinned in its place."""
        used: dict[Hashable, Any] = {}

        def run(function: Callable[..., Any], *arguments: Any) -> Any:
            return used.setdefault((function, _frozen(arguments)), self(function, *arguments))

        result, self._pinned = work(run), used
        return result

    def has(self, function: Callable[..., Any], *arguments: Any) -> bool:
        return (function, _frozen(arguments)) in self._entries

    def _keep(self, key: Hashable, entry: tuple[Any, Blocks]) -> None:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = entry
                self._count(entry[1], 1)
            while len(self._entries) > 1 and (self.size > self.budget or len(self._entries) > _MOST_ENTRIES):
                self._count(self._entries.pop(next(iter(self._entries)))[1], -1)

    def _count(self, blocks: Blocks, change: int) -> None:
        for block, (_, size) in blocks.items():
            self._holders[block] += change
            if self._holders[block] == max(change, 0):
                self.size += change * size
            if not self._holders[block]:
                del self._holders[block]


def _frozen(value: Any) -> Hashable:
    try:
        hash(value)
    except TypeError:
        if dataclasses.is_dataclass(value):
            return _frozen([type(value), *(getattr(value, each.name) for each in dataclasses.fields(value))])
        return tuple(map(_frozen, value.items() if isinstance(value, dict) else value))
    return value


def _blocks(root: Any) -> Blocks:
    """Each large piece of memory that `root` holds, and the rest together."""
    blocks: Blocks = {}
    rest, seen, pending = 0, set[int](), [root]
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        size = 50
        if isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
            pending.append(value.base)
        elif isinstance(value, np.ndarray | pa.Array):
            size = value.nbytes
        elif isinstance(value, pd.DataFrame):
            size = 16 * value.size
        elif isinstance(value, str | bytes):
            size += len(value)
        elif isinstance(value, dict | list | tuple):
            pending += value.values() if isinstance(value, dict) else value
        elif type(value).__module__.startswith("blr_core") and hasattr(value, "__dict__"):
            pending += vars(value).values()
        if size > _SMALL:
            blocks[id(value)] = value, size
        else:
            rest += size
    return blocks | {id(root): (root, rest)}
