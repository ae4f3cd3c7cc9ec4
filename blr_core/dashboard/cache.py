"""One visitor's results, keyed by what each was computed from, within a budget of bytes that visitors share."""

import dataclasses
import gc
import threading
import weakref
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from blr_core.dashboard.sizes import size_of
from blr_core.notices import InputError

_MOST_ENTRIES = 300
# A visitor who holds less than this share of the server's budget is never refused, and never waits for another.
_SMALL_SHARE = 0.03
_CACHES = weakref.WeakSet["Cache"]()
_REGISTRY = threading.Lock()
# Work on a large table needs several times its size for a moment, so only one visitor's runs at a time.
_LARGE_WORK = threading.RLock()


class _Entry(NamedTuple):
    """The arguments are held so that their identities are not reused."""

    value: Any
    arguments: tuple[Any, ...]


class Cache:
    """Calling it calls a function, or recalls the result. An `InputError` is recalled too.

    Values are keyed by content. Tables and models are keyed by identity, which comes to the same
    since they come from the cache themselves. Memory that several results share counts once.
    `shared_budget` is for all caches together. `size` and `pinned_size` are as of the last `trim`.
    """

    def __init__(self, budget: int, shared_budget: float = float("inf")) -> None:
        self.budget, self.shared_budget, self.size, self.pinned_size = budget, shared_budget, 0, 0
        self._entries: dict[Hashable, _Entry] = {}
        self._pinned: dict[Hashable, _Entry] = {}
        self._has_grown = False
        # A superseded rerun, a download or another visitor's `settle` may be running on another thread.
        self._lock = threading.RLock()
        with _REGISTRY:
            _CACHES.add(self)

    def __call__[T](self, function: Callable[..., T], *arguments: Any, **unkeyed: Any) -> T:
        """`unkeyed` arguments, such as a progress callback, must not affect the result."""
        key = (function, _frozen(arguments))
        with self._lock:
            if entry := self._entries.pop(key, None) or self._pinned.get(key):
                self._entries[key] = entry
        if entry is None:
            try:
                with self._turn(self.pinned_size):
                    value: Any = function(*arguments, **unkeyed)
            except InputError as error:
                value = InputError(error.text, error.flag)
            with self._lock:
                entry, self._has_grown = self._entries.setdefault(key, _Entry(value, arguments)), True
        if isinstance(entry.value, InputError):
            raise InputError(entry.value.text, entry.value.flag)
        return entry.value

    def _turn(self, size: int) -> AbstractContextManager[Any]:
        return _LARGE_WORK if size > _SMALL_SHARE * self.shared_budget else nullcontext()

    def pin[T](self, work: Callable[[Callable[..., Any]], T], expected_size: int = 0) -> T:
        """Do `work` through the cache. What it used is never evicted, until other work is pinned in its place.

        It is refused if what all visitors have pinned would then pass the shared budget.
        """
        used: dict[Hashable, _Entry] = {}

        def run(function: Callable[..., Any], *arguments: Any) -> Any:
            value = self(function, *arguments)
            return used.setdefault((function, _frozen(arguments)), _Entry(value, arguments)).value

        with self._turn(expected_size):
            result = work(run)
            if not self._has_room(size_of(used, set())):
                with self._lock:
                    self._entries = {key: entry for key, entry in self._entries.items() if key not in used}
                raise InputError(
                    "The server is busy with other visitors' large files, and has no room for this one now. "
                    "Try again in a few minutes, use fewer rows or columns, or run the app on your own machine."
                )
            self._pinned, self._has_grown = used, True
            self.settle()
        return result

    def _has_room(self, size: int) -> bool:
        if size <= max(_SMALL_SHARE * self.shared_budget, 1.2 * self.pinned_size):
            return True
        if size + self._pinned_by_others() > self.shared_budget:
            gc.collect()  # Visitors who have left may still be waiting for it.
        others = self._pinned_by_others()
        return size + others <= self.shared_budget or others <= _SMALL_SHARE * self.shared_budget

    def _pinned_by_others(self) -> int:
        return sum(cache.pinned_size for cache in _all_caches() if cache is not self)

    def has(self, function: Callable[..., Any], *arguments: Any) -> bool:
        key = (function, _frozen(arguments))
        return key in self._entries or key in self._pinned

    def settle(self) -> None:
        """Measure afresh, since results compute parts of themselves after they are stored, and evict what is over."""
        if not self._has_grown:
            return
        self._has_grown = False
        self.trim(self.budget)
        caches = _all_caches()
        for cache in sorted(caches, key=lambda each: (each is self, each.pinned_size - each.size)):
            if (excess := sum(each.size for each in caches) - self.shared_budget) > 0:
                cache.trim(cache.size - excess)

    def trim(self, budget: float) -> None:
        """What is pinned stays, with the latest result and as many earlier ones as fit."""
        with self._lock:
            seen, kept = set[int](), list[Hashable]()
            self.size = self.pinned_size = size_of(self._pinned, seen)
            for key in list(reversed(self._entries))[:_MOST_ENTRIES]:
                size = size_of(self._entries[key], seen)
                if kept and self.size + size > budget:
                    break
                self.size += size
                kept.append(key)
            self._entries = {key: self._entries[key] for key in reversed(kept)}


def _all_caches() -> list[Cache]:
    with _REGISTRY:
        return list(_CACHES)


def _frozen(value: Any) -> Hashable:
    try:
        hash(value)
    except TypeError:
        if dataclasses.is_dataclass(value):
            return _frozen([type(value), *(getattr(value, each.name) for each in dataclasses.fields(value))])
        return tuple(map(_frozen, value.items() if isinstance(value, dict) else value))
    return value
