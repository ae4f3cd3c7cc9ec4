"""The residual of every subset of terms, and running sums of their posterior weight.

Terms are decided one at a time. Each subset so far keeps the triangular factor of the columns
still undecided, with the subsets along the last axis. Taking a column in just drops the factor's
first row; leaving it out folds that row into the rest by Givens rotations. Nothing is squared,
so R² near 1 keeps its digits.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from blr_core.inference.moments import Moments, triangle
from blr_core.inference.selection.jzs import FactorTable, GMixture
from blr_core.inference.selection.model_prior import log_prior_by_size
from blr_core.inference.selection.weighing import (
    ALIASED,
    LISTED,
    Block,
    Progress,
    Subsets,
    Weighing,
    free_blocks,
    unit_factor,
    unwatched,
)

_CELLS = 1 << 18
_HALF = 13


def enumerate_subsets(
    moments: Moments,
    blocks: Sequence[Block],
    mixture: GMixture,
    uniform: bool,
    keep: int,
    progress: Progress = unwatched,
) -> Weighing:
    """Every allowed model, of which the best `keep` are kept. Bit `i` of a mask is the `i`-th free term.

    The model prior is beta-binomial(1, 1) over the free terms, or `uniform`. A model that leaves
    no degree of freedom for the noise is skipped.
    """
    tilts = [block.tilt for block in free_blocks(blocks)]
    free = len(tilts)
    unit, lengths = unit_factor(moments)
    factor = triangle(unit[:, [column for block in blocks for column in block.columns] + [-1]])
    floor = moments.rounding / lengths[-1] ** 2
    table = FactorTable(mixture, moments.count, min(max(factor[-1, -1] ** 2, floor), 1))
    by_size = log_prior_by_size(free, uniform)
    posterior, prior = _Sums(), _Sums()
    best = np.empty((3, 0))
    models = skipped = 0
    for residuals, masks, ranks in _leaves(factor[:, :, None], np.zeros(1, int), np.zeros(1, int), blocks, 0):
        if not (possible := ranks < moments.count - 1).all():
            skipped += int((~possible).sum())
            residuals, masks, ranks = residuals[possible], masks[possible], ranks[possible]
        unexplained, log_factors = np.clip(residuals**2, floor, 1), np.empty(len(masks))
        for rank in np.flatnonzero(np.bincount(ranks)).tolist():
            alike = np.flatnonzero(ranks == rank)
            log_factors[alike] = table(rank, unexplained[alike])
        log_prior = by_size[np.bitwise_count(masks)]
        scores = log_factors + log_prior
        if any(tilts):
            scores += sum(tilt * (masks >> bit & 1) for bit, tilt in enumerate(tilts))
        posterior.add(masks, scores)
        prior.add(masks, log_prior)
        good = np.flatnonzero(scores > (best[0].min() if best.shape[1] == keep else -np.inf))
        best = np.hstack([best, [each[good] for each in (scores, masks, log_factors)]])
        if best.shape[1] > keep:
            best = best[:, np.argpartition(-best[0], keep - 1)[:keep]]
        models += len(masks)
        progress((models + skipped) / 2**free)
    scores, masks, log_factors = best[:, np.lexsort((best[1], -best[0]))]
    members = (masks.astype(int)[:, None] >> np.arange(free) & 1) > 0
    found = Subsets(members, log_factors, np.exp(scores - posterior.total))
    odds = posterior.log_odds(free), prior.log_odds(free)
    return Weighing(models, skipped, *odds, np.zeros(free), found[:LISTED], found)


def _leaves(
    factors: np.ndarray, masks: np.ndarray, ranks: np.ndarray, blocks: Sequence[Block], bit: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of (residual, mask, rank), splitting whenever the factors would outgrow their budget."""
    for done, block in enumerate(blocks):
        if factors.size > _CELLS and len(masks) > 1:
            for half in (slice(len(masks) // 2), slice(len(masks) // 2, None)):
                yield from _leaves(factors[..., half], masks[half], ranks[half], blocks[done:], bit)
            return
        needs = sum(1 << term for term in block.needs)
        allowed = np.flatnonzero(masks & needs == needs) if needs else slice(None)
        taken, taken_ranks, left = factors[..., allowed], ranks[allowed], factors
        for _ in block.columns:
            adds = np.abs(taken[0, 0]) > ALIASED
            taken = taken[1:, 1:] if adds.all() else np.where(adds, taken[1:, 1:], _leave_out(taken))
            taken_ranks = taken_ranks + adds
            left = left if block.always else _leave_out(left)
        if block.always:
            factors, ranks = taken, taken_ranks
        else:
            factors, ranks = np.concatenate([left, taken], axis=2), np.concatenate([ranks, taken_ranks])
            masks, bit = np.concatenate([masks, masks[allowed] | 1 << bit]), bit + 1
    yield factors[0, 0], masks, ranks


def _leave_out(factors: np.ndarray) -> np.ndarray:
    rest, row = factors[1:, 1:].copy(), factors[0, 1:].copy()
    for j in range(len(row)):
        length = np.sqrt(rest[j, j] ** 2 + row[j] ** 2)
        if j + 1 < len(row):
            idle = length == 0
            cosine, sine = (rest[j, j] + idle) / (length + idle), row[j] / (length + idle)
            upper, lower = rest[j, j + 1 :], row[j + 1 :]
            upper[...], lower[...] = cosine * upper + sine * lower, cosine * lower - sine * upper
        rest[j, j] = length
    return rest


class _Sums:
    """Log sums of weight, by each half of the mask. In logs, a term's exclusion can be as unlikely as it likes."""

    def __init__(self) -> None:
        self._halves = np.full((2, 1 << _HALF), -np.inf)

    def add(self, masks: np.ndarray, scores: np.ndarray) -> None:
        for sums, groups in zip(self._halves, (masks & (1 << _HALF) - 1, masks >> _HALF), strict=True):
            peaks = sums.copy()
            np.maximum.at(peaks, groups, scores)
            seen = np.flatnonzero(peaks > -np.inf)
            added = np.bincount(groups, np.exp(scores - peaks[groups]), len(sums))[seen]
            sums[seen] = peaks[seen] + np.log(added + np.exp(sums[seen] - peaks[seen]))

    @property
    def total(self) -> float:
        return float(np.logaddexp.reduce(self._halves[0]))

    def log_odds(self, terms: int) -> np.ndarray:
        odds = np.empty(terms)
        for term in range(terms):
            by_bit = self._halves[term // _HALF].reshape(-1, 2, 1 << term % _HALF)
            without, within = np.logaddexp.reduce(by_bit, axis=(0, 2))
            odds[term] = within - without if within > -np.inf else -np.inf
        return odds
