"""What group effects need of the rows beyond their moments: a few sums for each level."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from blr_core.inference.blocks import BlockReader
from blr_core.inference.moments import Detail


@dataclass(frozen=True, eq=False)
class LevelSums:
    """For each level `Σ ω·z·uᵀ`, where `u` is 1 and then the centred `[X y]`, and `z` is 1 and then its `slopes`.

    `slopes` are columns of `X`. `counts` holds each level's rows, however much has been forgotten.
    """

    slopes: tuple[int, ...]
    sums: np.ndarray
    counts: np.ndarray

    @property
    def own(self) -> list[int]:
        """Where `z` is within `u`."""
        return [0, *(1 + column for column in self.slopes)]


@dataclass(frozen=True, eq=False)
class PairSums:
    """`Σ ω·z·z′ᵀ` for each pair of levels, of two groupings, that share rows."""

    pairs: np.ndarray
    sums: np.ndarray

    @staticmethod
    def gathered(pairs: np.ndarray, sums: np.ndarray) -> PairSums:
        keys, places = np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_inverse=True)
        totals = [np.bincount(places, each, len(keys)) for each in sums.reshape(-1, np.prod(sums.shape[1:])).T]
        return PairSums(
            np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), np.transpose(totals).reshape(-1, *sums.shape[1:])
        )


@dataclass(frozen=True, eq=False)
class GroupSums(Detail):
    """The columns are measured from `centre`. `crossings` follows the pairs of groupings in order."""

    centre: np.ndarray
    groupings: tuple[LevelSums, ...]
    crossings: tuple[PairSums, ...]

    @property
    def pairings(self) -> list[tuple[int, int]]:
        return list(itertools.combinations(range(len(self.groupings)), 2))

    def about(self, centre: np.ndarray) -> GroupSums:
        if centre is self.centre:
            return self
        move = np.eye(len(centre) + 1)
        move[1:, 0] = self.centre - centre
        of_z = [move[np.ix_(each.own, each.own)] for each in self.groupings]
        groupings = (
            replace(each, sums=z @ _moved(each.sums, move[:, 0])) for each, z in zip(self.groupings, of_z, strict=True)
        )
        crossings = (
            replace(each, sums=of_z[a] @ each.sums @ of_z[b].T)
            for each, (a, b) in zip(self.crossings, self.pairings, strict=True)
        )
        return GroupSums(centre, tuple(groupings), tuple(crossings))

    def merged(self, other: Detail, means: np.ndarray) -> GroupSums:
        """The later one may know more levels. They come after those that both know."""
        assert isinstance(other, GroupSums)
        first, second = self.about(means), other.about(means)
        groupings = (
            LevelSums(a.slopes, _padded_sum(a.sums, b.sums), _padded_sum(a.counts, b.counts))
            for a, b in zip(first.groupings, second.groupings, strict=True)
        )
        crossings = (
            PairSums.gathered(np.vstack([a.pairs, b.pairs]), np.vstack([a.sums, b.sums]))
            for a, b in zip(first.crossings, second.crossings, strict=True)
        )
        return GroupSums(means, tuple(groupings), tuple(crossings))

    def faded(self, keep: float) -> GroupSums:
        groupings = tuple(replace(each, sums=each.sums * keep) for each in self.groupings)
        return GroupSums(self.centre, groupings, tuple(replace(each, sums=each.sums * keep) for each in self.crossings))

    def select(self, predictors: Sequence[int]) -> GroupSums:
        """The predictors must include every slope."""
        places, columns = list(predictors), [0, *(1 + column for column in predictors), -1]
        groupings = (
            LevelSums(tuple(map(places.index, each.slopes)), each.sums[:, :, columns], each.counts)
            for each in self.groupings
        )
        return GroupSums(self.centre[[*predictors, -1]], tuple(groupings), self.crossings)

    def widened(self, places: Sequence[int], predictors: int) -> GroupSums:
        centre, groupings = np.zeros(predictors + 1), []
        centre[[*places, -1]] = self.centre
        for each in self.groupings:
            sums = np.zeros((*each.sums.shape[:2], predictors + 2))
            sums[:, :, [0, *(1 + place for place in places), -1]] = each.sums
            groupings.append(LevelSums(tuple(places[column] for column in each.slopes), sums, each.counts))
        return GroupSums(centre, tuple(groupings), self.crossings)


def _moved(sums: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return sums + sums[:, :, :1] * np.append(0, shift[1:])


def _padded_sum(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shorter, longer = sorted((first, second), key=len)
    total = longer.copy()
    total[: len(shorter)] += shorter
    return total


def group_sums_of(
    read: BlockReader,
    centre: np.ndarray,
    codes: Sequence[np.ndarray],
    sizes: Sequence[int],
    slopes: Sequence[tuple[int, ...]],
    constant: np.ndarray | None = None,
) -> GroupSums:
    """For each grouping, `codes` holds each row's level, and `sizes` the number of levels.

    Where the columns have been whitened, `constant` is what that made of the column of ones.
    """
    rows, width = len(codes[0]), len(centre) + 1
    sums = [np.zeros((1 + len(own), width, size)) for size, own in zip(sizes, slopes, strict=True)]
    counts = [np.zeros(size, np.int64) for size in sizes]
    pairings = list(itertools.combinations(range(len(codes)), 2))
    parts: list[list[PairSums]] = [[] for _ in pairings]
    # Each run costs a pass over the levels, so it has at least as many rows.
    run = max((1 << 21) // width, *sizes)
    for start in range(0, max(rows, 1), run):
        stop = min(start + run, rows)
        columns, weights = read(start, stop)
        ones = np.broadcast_to(1.0, stop - start) if constant is None else constant[start:stop]
        u = [ones, *(column - shift for column, shift in zip(columns, centre, strict=True))]
        z = [[u[0], *(u[1 + column] for column in own)] for own in slopes]
        levels = [each[start:stop].astype(np.int64, copy=False) for each in codes]
        weighted = z if weights is None else [[each * weights for each in own] for own in z]
        for total, count, level, own, places in zip(sums, counts, levels, weighted, slopes, strict=True):
            times = np.bincount(level, minlength=len(count))
            count += times
            total += _level_sums(level, times, own, u, places, is_plain=weights is None and constant is None)
        for found, (a, b) in zip(parts, pairings, strict=True):
            products = np.einsum("in,jn->nij", np.array(weighted[a]), np.array(z[b]))
            found.append(PairSums.gathered(np.column_stack([levels[a], levels[b]]), products))
    groupings = (
        LevelSums(own, np.moveaxis(total, 2, 0), count) for own, total, count in zip(slopes, sums, counts, strict=True)
    )
    crossings = (
        PairSums.gathered(np.vstack([each.pairs for each in found]), np.vstack([each.sums for each in found]))
        for found in parts
    )
    return GroupSums(centre, tuple(groupings), tuple(crossings))


def _level_sums(
    levels: np.ndarray,
    times: np.ndarray,
    z: list[np.ndarray],
    u: list[np.ndarray],
    slopes: tuple[int, ...],
    is_plain: bool,
) -> np.ndarray:
    """`times` counts each level's rows. `z` has been weighted; if it `is_plain`, its first is all ones."""
    sums, own = np.empty((len(z), len(u), len(times))), [0, *(1 + column for column in slopes)]
    for a, b in itertools.product(range(len(z)), range(len(u))):
        if b in own[:a]:
            sums[a, b] = sums[own.index(b), own[a]]
        elif is_plain and not a:
            sums[a, b] = np.bincount(levels, u[b], len(times)) if b else times
        else:
            sums[a, b] = np.bincount(levels, z[a] * u[b], len(times))
    return sums
