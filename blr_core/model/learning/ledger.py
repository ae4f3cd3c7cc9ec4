"""Knowing learned rows again without keeping them. docs/model-file.md says what this can and cannot tell a reader.

No row's own hash is kept, since a row could be guessed and checked against it. Each batch leaves a *digest*, the sum
of its rows' hashes, which finds the whole batch inside a later file. It also leaves a *sketch*: the signs of a sum of
random ±1 vectors, one a row. A file that shares a good part of the batch has a sum that leans the same way.
The latest batch also leaves its *end*, a digest of its last few rows by date, which shows where a later export goes on.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from blr_core.data.cells import match_name
from blr_core.data.table import Table
from blr_core.design.profile import scrambled
from blr_core.design.rows import Rows
from blr_core.threads import in_runs

DIGEST_BITS = 40
MOST_ENTRIES = 24
SKETCH_BYTES = range(10, 65)
_FEWEST_DIGESTED, _FEWEST_SKETCHED = 3, 5
_SKETCHED_ROWS = 512
_HELD_TO_COMPARE = 1 << 20
_HEAD = 1024
# In standard deviations. Unrelated rows lean this far once in 100,000 times.
_LEANING = 4.3
_MASK = (1 << DIGEST_BITS) - 1
_ODD = np.uint64(0x9E3779B97F4A7C15)
# A number for each of the table's rows at some positions.
Coder = Callable[[slice | np.ndarray], np.ndarray]


class End(NamedTuple):
    """The digest of the `rows` with the latest dates in a `column`. It does not say what those dates are."""

    column: str
    rows: int
    digest: int


@dataclass(frozen=True, eq=False)
class Hashes:
    """Of `count` rows, under `keys`. `held` has those of about `most` of them, picked by value, in the rows' order.

    `responses` holds the first rows' responses. Only rows that came in one piece have an `end`.
    """

    keys: tuple[str, ...]
    count: int
    digest: int
    held: np.ndarray
    responses: np.ndarray
    most: int
    end: End | None = None

    def __add__(self, other: Hashes) -> Hashes:
        count = self.count + other.count
        held = _lowest(np.append(self.held, other.held), self.most, count)
        responses = np.append(self.responses, other.responses)[:_HEAD]
        return Hashes(self.keys, count, (self.digest + other.digest) & _MASK, held, responses, self.most)

    @property
    def response_varies(self) -> bool:
        """Whether two rows seldom agree in it. Otherwise an honest new row can well equal an old one."""
        times, size = np.unique(self.responses, return_counts=True)[1], len(self.responses)
        if len(times) < 3 or (np.ptp(self.responses) < 7 and not (self.responses % 1).any()):
            return False  # Ratings and small counts, which a few rows can make look more varied than they are.
        return bool(times @ (times - 1) <= 0.15 * size * (size - 1))


@dataclass(frozen=True)
class Entry:
    """A batch of `sketched` rows. The `digest` is of `rows`, which counts any tiny batches that came after it too."""

    rows: int
    digest: int
    sketched: int
    sketch: bytes


@dataclass(frozen=True, eq=False)
class Overlap:
    """`learned` marks the usable rows that a model has already learned, or is None if that cannot be told."""

    learned: np.ndarray | None


@dataclass(frozen=True)
class Ledger:
    """A row is known by its values in the columns `keys`. `fingerprints` are what format 1 kept in place of entries."""

    keys: tuple[str, ...] = ()
    entries: tuple[Entry, ...] = ()
    fingerprints: tuple[str, ...] = ()
    end: End | None = None

    def keyed(self, rows: Rows) -> Ledger:
        """With the response and as few other columns as tell the first rows apart; dates and identifiers if need be."""
        if self.keys:
            return self
        table, head = rows.table, rows.at(slice(_HEAD))
        labels = (name for name, how in table.reading.columns.items() if how.identifier or how.kind == "date")
        keys, hashes = list[str](), np.zeros(min(len(rows), _HEAD), np.uint64)
        repeats = 0
        for name in rows.values:
            keys.append(name)
            hashes = hashes * _ODD + _coder(rows, name)(head)
            repeats = int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))
            if len(keys) > 1 and not repeats:
                break
        if repeats > 0.1 * len(hashes):
            keys += [name for name in labels if not match_name(name, keys)][:2]
        return replace(self, keys=tuple(keys))

    def hashes(self, rows: Rows, places: np.ndarray | None = None) -> Hashes:
        """Of the usable rows, or those at `places`. Under no keys if the table lacks one."""
        most = _HELD_TO_COMPARE if self.entries else _SKETCHED_ROWS
        count, at = (len(rows), rows.at()) if places is None else (len(places), rows.at(places))
        if not self.keys or not all(name in rows.values or match_name(name, rows.table.columns) for name in self.keys):
            return Hashes((), count, 0, np.empty(0, np.uint64), np.empty(0), most)
        hashed = _hasher(rows, self.keys)

        def sums(run: slice) -> tuple[int, np.ndarray]:
            values = hashed(rows.at(run if places is None else places[run]))
            return int(values.sum()), _lowest(values, most, count)

        digests, held = zip(*in_runs(sums, count), strict=True)
        responses = rows.values[rows.formula.response.column][at][:_HEAD].astype(float)
        end = _end_of(rows.table, at, hashed)
        return Hashes(self.keys, count, sum(digests) & _MASK, np.concatenate(held), responses, most, end)

    def with_batch(self, batch: Hashes) -> Ledger:
        if not batch.keys:
            return self
        entries, end = list(self.entries), batch.end
        if batch.count < _FEWEST_DIGESTED and entries:  # On its own, a row's digest would be its hash.
            entries[-1] = _joined(entries[-1], Entry(batch.count, batch.digest, 0, b""))
            end = self.end and End(
                self.end.column, self.end.rows + batch.count, (self.end.digest + batch.digest) & _MASK
            )
        else:
            entries.append(Entry(batch.count, batch.digest, batch.count, _sketch(batch)))
        if len(entries) > MOST_ENTRIES:
            entries[:2] = [_joined(*entries[:2])]
        return replace(self, keys=batch.keys, entries=tuple(entries), end=end)

    def overlap(self, batch: Hashes, rows: Rows | None = None) -> Overlap | None:
        """None if the batch seems new. With the `rows` at hand, old ones are also sought in date order."""
        if not batch.keys or batch.count < _FEWEST_DIGESTED or not self.entries:
            return None
        varies = batch.response_varies
        if len(batch.held) < batch.count:
            is_same = any((each.rows, each.digest) == (batch.count, batch.digest) for each in self.entries)
            is_alike = varies and _leans(self.entries, batch.held, batch.count)
            return Overlap(None) if is_same or is_alike else None
        learned, unfound = np.zeros(batch.count, bool), []
        orders = [np.arange(batch.count), *_natural_orders(rows)]
        for entry in self.entries:
            if (found := _find(entry, batch.held, orders, varies)) is None:
                unfound.append(entry)
            else:
                learned[found] = True
        if varies and unfound and rows is not None:
            learned |= self._up_to_end(batch.held, rows)
        rest = batch.held[~learned]
        if varies and _leans(unfound, rest, len(rest)):
            return Overlap(None)
        return Overlap(learned) if learned.any() else None

    def _up_to_end(self, values: np.ndarray, rows: Rows) -> np.ndarray:
        """If the model's last rows are among these, the rows of their dates and of earlier ones."""
        end, table, none = self.end, rows.table, np.zeros(len(values), bool)
        if end is None or (name := match_name(end.column, table.names("date"))) is None:
            return none
        days = table.columns[name][rows.at()]
        found = _find(Entry(end.rows, end.digest, 0, b""), values, [np.argsort(days, kind="stable")], True)
        if found is None:
            return none
        is_old = days <= days[found].max()
        # Other rows on those last dates, or more old rows than were ever learned, mean a file of another scope.
        is_alone = np.count_nonzero(is_old & (days >= days[found].min())) == end.rows
        return is_old if is_alone and is_old.sum() <= sum(entry.rows for entry in self.entries) else none


def _end_of(table: Table, at: slice | np.ndarray, hashed: Coder) -> End | None:
    """By the first column of dates. It takes in whole dates, and enough rows that none can be guessed."""
    if not (names := table.names("date")):
        return None
    days = table.columns[names[0]][at]
    if len(days) < _FEWEST_DIGESTED or np.isnan(days).any():
        return None
    is_last = days >= np.partition(days, -_FEWEST_DIGESTED)[-_FEWEST_DIGESTED]
    if (~is_last).sum() < _FEWEST_DIGESTED:  # The batch's digest less this one would be theirs.
        is_last[:] = True
    values = hashed(np.arange(len(table))[at][is_last])
    return End(names[0], len(values), int(values.sum()) & _MASK)


def _hasher(rows: Rows, keys: Sequence[str]) -> Coder:
    first, *others = (_coder(rows, name) for name in keys)

    def hashed(at: slice | np.ndarray) -> np.ndarray:
        values = first(at).astype(np.uint64)
        for coder in others:
            values *= _ODD
            values += coder(at)
        return scrambled(values)

    return hashed


def _coder(rows: Rows, name: str) -> Coder:
    """Gives 32 bits for each value, the same from any file format."""
    table = rows.table
    if name in rows.labels:
        codes, labels = rows.values[name], rows.labels[name]
    elif name in rows.values:
        return lambda at: _bits(rows.values[name][at])
    elif isinstance(values := table.columns[found := match_name(name, table.columns) or name], np.ndarray):
        return lambda at: _bits(np.nan_to_num(values[at]))
    else:
        codes, labels = table.labelled(found)
    of_labels = np.array([*(zlib.crc32(label.casefold().encode()) for label in labels), 0], np.uint32)
    return lambda at: of_labels[codes[at]]


def _bits(values: np.ndarray) -> np.ndarray:
    """Single precision hides the last digits, which formats keep differently. Adding zero makes −0 into 0."""
    with np.errstate(over="ignore"):
        return np.add(values, 0, dtype=np.float32, casting="unsafe").view(np.uint32)


def _lowest(values: np.ndarray, most: int, count: int) -> np.ndarray:
    """Those in the lowest `most/count` of all possible values: the same rows, whichever file holds them."""
    return values if count <= most else values[values < np.uint64((1 << 64) * most // count)]


def _votes(values: np.ndarray, size: int) -> np.ndarray:
    """`size` bytes' worth of 0 or 1 for each hash, which stand for −1 and +1."""
    words = scrambled(values[:, None] + np.arange(1, -(-size // 8) + 1, dtype=np.uint64) * _ODD)
    return np.unpackbits(words.astype("<u8").view(np.uint8)[:, :size], axis=1)


def _tally(values: np.ndarray, size: int) -> np.ndarray:
    """The sum of the hashes' ±1 vectors."""
    kind = np.uint16 if len(values) < 1 << 16 else np.uint32
    return 2.0 * _votes(values, size).sum(axis=0, dtype=kind) - len(values)


def _sketch(batch: Hashes) -> bytes:
    """Four bits a row, within bounds: enough to know the batch by, and too little to name a row of it."""
    if batch.count < _FEWEST_SKETCHED:
        return b""
    size = min(max(batch.count // 2, SKETCH_BYTES[0]), SKETCH_BYTES[-1])
    distinct = pd.unique(_lowest(batch.held, _SKETCHED_ROWS, batch.count))
    return np.packbits(_tally(distinct, size) > 0).tobytes()


def _signs(entry: Entry) -> np.ndarray:
    return np.unpackbits(np.frombuffer(entry.sketch, np.uint8)) * 2.0 - 1


def _joined(first: Entry, second: Entry) -> Entry:
    larger = max(first, second, key=lambda entry: entry.sketched)
    return replace(larger, rows=first.rows + second.rows, digest=(first.digest + second.digest) & _MASK)


def _leans(entries: Sequence[Entry], values: np.ndarray, count: int) -> bool:
    """Whether `count` rows, of which these are the lowest hashes, lean toward one batch or toward all of them."""
    leanings = [(entry, each) for entry in entries if (each := _leaning(entry, values, count)) is not None]
    if any(leaning > _LEANING for _, leaning in leanings):
        return True
    # Summed over batches, even the few rows that agree by chance would show, so this asks for half of them all.
    expected = sum(np.sqrt(2 / np.pi * 8 * len(entry.sketch) * entry.sketched / count) for entry, _ in leanings)
    is_large_enough = count >= sum(entry.sketched for entry, _ in leanings) / 2
    return is_large_enough and sum(each for _, each in leanings) > max(_LEANING * len(leanings) ** 0.5, expected / 2)


def _leaning(entry: Entry, values: np.ndarray, count: int) -> float | None:
    """Standard normal if the rows are unrelated to the batch. None if its sketch can say nothing of them."""
    if not entry.sketch or count > 100 * entry.sketched:
        return None
    distinct, times = np.unique(_lowest(values, _SKETCHED_ROWS, entry.sketched), return_counts=True)
    # Where rows repeat within a file, so they will between honest files.
    if len(distinct) < _FEWEST_DIGESTED or times @ (times - 1) / times.sum() * entry.sketched / count > 0.12:
        return None
    total = _tally(distinct, len(entry.sketch))
    return float(total @ _signs(entry) / np.linalg.norm(total))


def _natural_orders(rows: Rows | None) -> Iterator[np.ndarray]:
    if rows is not None:
        table = rows.table
        names = [name for name, how in table.reading.columns.items() if how.kind == "date" or how.identifier]
        yield from (np.argsort(table.columns[name][rows.at()], kind="stable") for name in names[:4])


def _find(entry: Entry, values: np.ndarray, orders: list[np.ndarray], response_varies: bool) -> np.ndarray | None:
    """The places of a batch's rows, if they come one after another in some order."""
    if not _FEWEST_DIGESTED <= entry.rows <= len(values):
        return None
    if entry.sketch and len(values) <= 100:
        orders = [*orders, np.argsort(_votes(values, len(entry.sketch)) @ _signs(entry))]
    for order in orders:
        sums = np.append(np.uint64(0), np.cumsum(values[order]))
        runs = (sums[entry.rows :] - sums[: len(sums) - entry.rows]) & np.uint64(_MASK)
        for start in np.flatnonzero(runs == entry.digest)[:1]:
            places = order[start : start + entry.rows]
            if response_varies or _surprise(values[places]) > 12 + np.log2(len(runs)):
                return places
    return None


def _surprise(values: np.ndarray) -> float:
    """In bits, roughly, that honest new rows should hold each different row just as often.

    A count `c` comes again with chance `1/√(4πc)`. The bits are halved, since a design may fix half of the counts.
    """
    return float(np.log2(1 + 4 * np.pi * np.unique(values, return_counts=True)[1]).sum() / 4)
