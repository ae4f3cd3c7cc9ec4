"""Moments and penalties, made ready so that many values of the settings can be tried at once.

The columns are kept in one order: the effects of the smaller groupings, the smooths' bends, an orthonormal basis of
the unpenalised columns, and the response's residual from those. That basis keeps a Cholesky factor accurate.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy import sparse

from blr_core.inference.coordinates import Coordinates
from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.mixed.levels import Levels
from blr_core.inference.mixed.penalties import Penalties
from blr_core.inference.moments import Moments
from blr_core.notices import InputError

_DENSE_CELLS = 1 << 23
_CELLS = 1 << 22
_MANY_LEVELS = 100


@dataclass(frozen=True, eq=False)
class Factored:
    """For each row of settings: the upper factor of the penalised cross-products, and the log prior less the log
    determinants that integrating the penalised weights out leaves behind."""

    factors: np.ndarray
    log_weights: np.ndarray


class Problem:
    """`to_columns` takes the last rows of a factor back to the unpenalised columns and the response."""

    def __init__(
        self, moments: Moments, coordinates: Coordinates, penalties: Penalties, groups: GroupSums | None
    ) -> None:
        self.moments, self.coordinates, self.penalties = moments, coordinates, penalties
        rows, bends = coordinates.factor(moments), sum(penalties.smooths)
        self.n_fixed = rows.shape[1] - 1 - bends
        self._basis, self.to_columns = _basis(rows, self.n_fixed, moments.rounding)
        self.rank = len(self.to_columns) - 1
        self._gram = (rows @ self._basis).T @ (rows @ self._basis)
        self.levels: Levels | None = None
        self.largest, self.blocks = -1, dict[int, slice]()
        if groups is not None:
            self._add_groups(groups)
        self.n_penalised = len(self._gram) - self.rank - 1

    def _add_groups(self, groups: GroupSums) -> None:
        sizes = [each.sums.shape[0] * each.sums.shape[1] for each in groups.groupings]
        self.largest, others = int(np.argmax(sizes)), 0
        for place, size in enumerate(sizes):
            if place != self.largest:
                self.blocks[place], others = slice(others, others + size), others + size
        against = [self._in_basis(each.sums, groups.centre) for each in groups.groupings]
        gram = np.zeros((others + len(self._gram),) * 2)
        gram[others:, others:] = self._gram
        for place, block in self.blocks.items():
            grouping = groups.groupings[place]
            gram[block, others:] = against[place].reshape(sizes[place], -1)
            cells = np.arange(block.start, block.stop).reshape(grouping.sums.shape[:2])
            gram[cells[:, :, None], cells[:, None, :]] = grouping.sums[:, :, grouping.own]
        crossed = []
        for (a, b), crossing in zip(groups.pairings, groups.crossings, strict=True):
            first = self._places(a, groups, crossing.pairs[:, 0])[:, :, None]
            second = self._places(b, groups, crossing.pairs[:, 1])[:, None, :]
            first, second = np.broadcast_arrays(first, second)
            if self.largest in (a, b):
                crossed.append((first, second, crossing.sums) if a == self.largest else (second, first, crossing.sums))
            else:
                gram[first, second] = crossing.sums
        if others:
            gram = np.triu(gram) + np.triu(gram, 1).T
        largest = groups.groupings[self.largest]
        stacked = _stacked(against[self.largest].swapaxes(0, 1).reshape(sizes[self.largest], -1), others, crossed)
        self.levels = Levels.of(largest.sums[:, :, largest.own], stacked)
        scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
        root = _root((gram - self.levels.gram()) / scale / scale[:, None])
        self._gram = root.T @ root * scale * scale[:, None]
        self._require_noise(root, int(np.count_nonzero(np.abs(self.levels.roots).sum(axis=1))))

    def _in_basis(self, sums: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """The sums are about `centre`, and start with those of a constant."""
        coordinates = self.coordinates
        if coordinates.intercept:
            shift = centre - np.append(coordinates.centre[1:], coordinates.offset)
            constant, rest = self._basis[0] + shift @ self._basis[1:], self._basis[1:]
        else:
            constant, rest = centre @ self._basis, self._basis
        return np.tensordot(sums, np.vstack([constant, rest]), 1)

    def _places(self, grouping: int, groups: GroupSums, levels: np.ndarray) -> np.ndarray:
        """Of some levels' effects: among the rows of `Levels` for the largest grouping, or else among the columns."""
        count, size = groups.groupings[grouping].sums.shape[:2]
        if grouping == self.largest:
            return levels[:, None] + count * np.arange(size)
        return self.blocks[grouping].start + levels[:, None] * size + np.arange(size)

    def _require_noise(self, within: np.ndarray, absorbed: int) -> None:
        """Rows that merely repeat their group's value would count as evidence that there is no noise."""
        left, values, _ = np.linalg.svd(within[:, :-1], full_matrices=False)
        explained = left[:, values > 1e-6]
        residual = within[:, -1] - explained @ (within[:, -1] @ explained)
        if self.moments.count - absorbed - explained.shape[1] >= 1 and residual @ residual < 1e-11:
            raise InputError(
                "The response does not vary within the groups, so their rows are not separate measurements. "
                "Keep one row for each group, and take the group term out."
            )

    def scale_columns(self, matrices: np.ndarray, settings: np.ndarray, roots: list[np.ndarray]) -> np.ndarray:
        """In place: each matrix times the root of the penalised weights' prior covariance."""
        for place, block in self.blocks.items():
            part = matrices[:, :, block]
            part[...] = (part.reshape(len(part), -1, roots[place].shape[1]) @ roots[place]).reshape(part.shape)
        amplitudes = np.repeat(self.penalties.amplitudes(settings), self.penalties.smooths, axis=1)
        matrices[:, :, self.n_penalised - amplitudes.shape[1] : self.n_penalised] *= amplitudes[:, None]
        return matrices

    def factored(self, settings: np.ndarray) -> Factored:
        roots = self.penalties.roots(settings)
        log_weights = self.penalties.log_prior(settings)
        if self.levels is None:
            grams = np.tile(self._gram, (len(settings), 1, 1))
        else:
            grams, log_dets = self.levels.integrated(roots[self.largest])
            grams += self._gram
            log_weights -= log_dets / 2
        if self.n_penalised:
            self.scale_columns(grams, settings, roots)
            self.scale_columns(grams.swapaxes(1, 2), settings, roots)
        penalised = np.arange(self.n_penalised)
        grams[:, penalised, penalised] += 1
        lower = np.linalg.cholesky(grams)
        return Factored(lower.swapaxes(1, 2), log_weights - np.log(lower[:, penalised, penalised]).sum(axis=1))

    def marginal(self, factors: np.ndarray) -> np.ndarray:
        """Rows with the cross-products of the unpenalised `[X y]`, once the penalised weights are integrated out."""
        return factors[:, self.n_penalised :, self.n_penalised :] @ self.to_columns

    def in_batches(self, settings: np.ndarray) -> list[np.ndarray]:
        size = max(1, _CELLS // len(self._gram) ** 2)
        return [settings[start : start + size] for start in range(0, len(settings), size)]

    @property
    def effect_starts(self) -> dict[int, int]:
        """Where each smaller grouping's effects begin among a member's weights."""
        return {place: len(self.coordinates.centre) + block.start for place, block in self.blocks.items()}

    @property
    def bounds(self) -> np.ndarray:
        """Past these, rounding would outweigh what the rows say within a group."""
        return np.where(self.penalties.is_spread, 0.5 * np.log(1e12 / self.moments.count), 6.0)

    @property
    def starts(self) -> np.ndarray:
        """For one grouping of many levels, a guess from them."""
        if self.levels and not self.n_penalised and self.levels.count >= _MANY_LEVELS:
            noise = self._gram[-1, -1] / max(self.moments.count - self.levels.count * len(self.levels.roots), 1)
            if noise > 0:
                return self.penalties.groupings[0].settings_near(self.levels.scatter(noise))[None]
        return self.penalties.starts


def _basis(rows: np.ndarray, fixed: int, rounding: float) -> tuple[np.ndarray, np.ndarray]:
    """The map from `[X, bends, y]` to the problem's columns, and that from its last ones back to `[X y]`."""
    lengths = np.linalg.norm(rows[:, :fixed], axis=0)
    lengths = np.where(lengths > 0, lengths, 1)
    left, values, right = np.linalg.svd(rows[:, :fixed] / lengths, full_matrices=False)
    rank = int(np.count_nonzero(values > 1e-9 * values[0]))
    left, values, right = left[:, :rank], values[:rank], right[:rank]
    fitted = rows[:, -1] @ left
    residual = np.linalg.norm(rows[:, -1] - left @ fitted)
    if residual**2 < 1e8 * rounding:
        raise InputError(
            "The other terms fit every row exactly, which leaves nothing for a group or a `smooth` to explain. "
            "Add rows, or take that term out."
        )
    bends = rows.shape[1] - 1 - fixed
    basis = np.zeros((rows.shape[1], bends + rank + 1))
    basis[fixed:-1, :bends] = np.eye(bends)
    basis[:fixed, bends:-1] = right.T / values / lengths[:, None]
    basis[:fixed, -1], basis[-1, -1] = -basis[:fixed, bends:-1] @ fitted / residual, 1 / residual
    back = np.zeros((rank + 1, fixed + 1))
    back[:-1, :-1], back[:-1, -1], back[-1, -1] = values[:, None] * right * lengths, fitted, residual
    return basis, back


def _stacked(own: np.ndarray, others: int, crossed: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Any:
    """The largest grouping against the smaller ones' effects and then against `own`."""
    if not crossed:
        return own
    rows, columns, values = (np.concatenate([each.ravel() for each in part]) for part in zip(*crossed, strict=True))
    if len(own) * others <= min(_DENSE_CELLS, max(30 * len(values), 1 << 16)):
        table = np.zeros((len(own), others))
        table[rows, columns] = values
        return np.hstack([table, own])
    return sparse.hstack([sparse.coo_array((values, (rows, columns)), (len(own), others)), own], format="csr")


def _root(gram: np.ndarray) -> np.ndarray:
    """Rows with these cross-products, less what the subtraction left of columns that vary only between groups."""
    values, vectors = np.linalg.eigh(gram)
    return (vectors * np.sqrt(np.where(values > 1e-12, values, 0))).T
