"""The posterior after every batch, and each row's score before it is learned, all at once.

Rows arrive whitened by the final posterior, with the final residual as their response. Running
cross-products of those are well conditioned, so Cholesky factors of them, vectorised over the
steps, are accurate. The few steps where they are not are redone by QR.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from blr_core.inference.moments import cholesky_or_none, triangle

_CELLS = 1 << 19
_WEAKEST_PIVOT = 1e-6
_SINGULAR = 1e-11
# Past this many weights, LAPACK on each step beats a loop over the weights of all steps.
_WIDE = 50


@dataclass(frozen=True, eq=False)
class Steps:
    """Entry `k` is the state after `k` batches, with NaN while it is improper.

    `shifts` and `lengths` hold, for each combination `c`, `cᵀ(m_k − m_final)` and `‖U_k⁻ᵀc‖`;
    `squares` holds `ρ²`. `errors` and `leverages` are each row's, from the step before its batch.
    """

    shifts: np.ndarray
    lengths: np.ndarray
    squares: np.ndarray
    errors: np.ndarray
    leverages: np.ndarray


def run_steps(
    prior: np.ndarray, read: Callable[[int, int], np.ndarray], edges: np.ndarray, combinations: np.ndarray, keep: float
) -> Steps:
    """`prior` and `read(start, stop)` are whitened rows `[x, y]`. Batch `k` is rows `edges[k]` to `edges[k+1]`.

    Before each batch, what was learned from rows is multiplied by `keep`; the prior is not.
    """
    size, total = prior.shape[1], len(edges)
    shifts, lengths = np.empty((2, total, len(combinations)))
    squares = np.empty(total)
    errors, leverages = np.empty((2, edges[-1]))
    carried = np.zeros((size, size))
    for first, last in _runs(edges, size):
        bounds = edges[first : last + 1] - edges[first]
        rows = read(edges[first], edges[last])
        lower = _factors(prior, carried, rows, bounds, keep)
        inverse = _invert(lower[:-1, :-1])
        means = np.einsum("ijk,ik->jk", inverse, lower[-1, :-1])
        shifts[first : last + 1] = (combinations @ means).T
        spread = combinations @ inverse
        lengths[first : last + 1] = np.sqrt(np.einsum("ick,ick->kc", spread, spread))
        squares[first : last + 1] = lower[-1, -1] ** 2
        maps = np.zeros((len(bounds), size, size))
        maps[:, :-1, :-1], maps[:, :-1, -1], maps[:, -1, -1] = inverse.T, -means.T, 1
        run = slice(edges[first], edges[last])
        for batches, places, stack in _by_size(rows, bounds):
            mapped = (stack @ maps[batches]).reshape(-1, size)
            errors[run][places] = mapped[:, -1]
            leverages[run][places] = np.einsum("ij,ij->i", mapped[:, :-1], mapped[:, :-1])
        if last < total - 1:
            carried = _carried_on(carried, rows, bounds, keep)
    return Steps(shifts, lengths, squares, errors, leverages)


def _carried_on(carried: np.ndarray, rows: np.ndarray, bounds: np.ndarray, keep: float) -> np.ndarray:
    """The factor of what was `carried` and of the batches between the `bounds`, each faded by its age."""
    fresh, batches = rows[bounds[0] : bounds[-1]], len(bounds) - 1
    if keep < 1:
        ages = np.repeat(np.arange(batches)[::-1], np.diff(bounds))
        carried, fresh = carried * keep ** (batches / 2), fresh * keep ** (ages[:, None] / 2)
    if (
        len(fresh) > 4 * len(carried)
        and (factor := cholesky_or_none(carried.T @ carried + fresh.T @ fresh)) is not None
    ):
        return factor
    return triangle(carried, fresh)


def _runs(edges: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    first = 0
    while first < len(edges) - 1:
        by_rows = int(np.searchsorted(edges, edges[first] + _CELLS // size, side="right")) - 1
        last = max(min(by_rows, first + max(_CELLS // 2 // size**2, 16)), first + 1)
        yield first, last
        first = last


def _by_size(rows: np.ndarray, bounds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray | slice, np.ndarray]]:
    """The batches of each size, their rows' places, and those rows as a stack. Neighbours need no copy."""
    sizes = np.diff(bounds)
    for size in np.unique(sizes):
        batches = np.flatnonzero(sizes == size)
        places: np.ndarray | slice = slice(bounds[batches[0]], bounds[batches[-1] + 1])
        if batches[-1] - batches[0] >= len(batches):
            places = (bounds[batches, None] + np.arange(size)).ravel()
        yield batches, places, rows[places].reshape(len(batches), size, rows.shape[1])


def _factors(prior: np.ndarray, carried: np.ndarray, rows: np.ndarray, bounds: np.ndarray, keep: float) -> np.ndarray:
    """Lower factors of the steps at `bounds`, with the steps along the last axis."""
    grams = np.empty((len(bounds), *carried.shape))
    grams[0] = carried.T @ carried
    for batches, _, stack in _by_size(rows, bounds):
        grams[batches + 1] = np.ascontiguousarray(stack.transpose(0, 2, 1)) @ stack
    if keep == 1:
        np.cumsum(grams, axis=0, out=grams)
    else:
        for step in range(1, len(grams)):
            grams[step] += keep * grams[step - 1]
    grams = np.ascontiguousarray((grams + prior.T @ prior).transpose(1, 2, 0))
    lower, sound = np.zeros_like(grams), np.ones(len(bounds), bool)
    for j in range(len(grams)):
        column = grams[j:, j] - np.einsum("imk,mk->ik", lower[j:, :j], lower[j, :j])
        sound &= column[0] > _WEAKEST_PIVOT * grams[j, j]
        lower[j:, j] = np.where(sound, column, 0) / np.sqrt(np.where(sound, column[0], 1))
    done = 0
    for step in np.flatnonzero(~sound).tolist():
        carried, done = _carried_on(carried, rows, bounds[done : step + 1], keep), step
        factor = triangle(carried, prior)
        pivots = factor.diagonal()[:-1]
        is_proper = (pivots > (_SINGULAR * np.abs(factor).max() if len(prior) < len(pivots) else 0)).all()
        lower[..., step] = factor.T if is_proper else np.nan
    return lower


def _invert(lower: np.ndarray) -> np.ndarray:
    if len(lower) > _WIDE:
        return np.ascontiguousarray(np.linalg.inv(lower.T).T)
    inverse = np.zeros(lower.shape)
    for i in range(len(lower)):
        inverse[i, i] = 1 / lower[i, i]
        inverse[i, :i] = -np.einsum("mk,mjk->jk", lower[i, :i], inverse[:i, :i]) * inverse[i, i]
    return inverse
