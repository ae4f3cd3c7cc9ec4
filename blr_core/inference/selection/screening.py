"""A search in which every model's Bayes factor needs a fit of its own.

Few models are all fitted. Many are screened: a plain regression stands in for the fullest model, and is searched in
the usual way. Its best models and a sample of the rest are then fitted, and the ratio of their true to their
screening factors corrects each term's odds.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from blr_core.inference.moments import Moments, triangle
from blr_core.inference.selection.chains import sample_subsets
from blr_core.inference.selection.jzs import GMixture
from blr_core.inference.selection.model_prior import log_prior_by_size
from blr_core.inference.selection.subsets import enumerate_subsets
from blr_core.inference.selection.weighing import (
    LISTED,
    Block,
    Progress,
    Subsets,
    Weighing,
    columns_of,
    free_blocks,
    least_squares,
    part_of,
    representatives,
    unwatched,
)

# The log Bayes factor of the model with these free terms. NaN if the rows are too few for it.
Refit = Callable[[np.ndarray], float]
_ENUMERATED = 20


def _refit_each(refit: Refit, members: np.ndarray, progress: Progress) -> np.ndarray:
    log_factors = np.empty(len(members))
    for place, row in enumerate(members):
        log_factors[place] = refit(row)
        progress((place + 1) / len(members))
    return log_factors


def _log_odds(members: np.ndarray, scores: np.ndarray) -> np.ndarray:
    within, without = (np.where(side, scores[:, None], -np.inf) for side in (members, ~members))
    return np.logaddexp.reduce(within) - np.logaddexp.reduce(without)


def refit_all(blocks: Sequence[Block], refit: Refit, uniform: bool, progress: Progress) -> Weighing:
    free = free_blocks(blocks)
    members = np.zeros((1, len(free)), bool)
    for term, block in enumerate(free):
        able = members[members[:, list(block.needs)].all(axis=1)]
        members = np.vstack([members, able | (np.arange(len(free)) == term)])
    log_factors = _refit_each(refit, members, progress)
    fits = ~np.isnan(log_factors)
    members, log_factors = members[fits], log_factors[fits]
    log_prior = log_prior_by_size(len(free), uniform)[members.sum(axis=1)]
    scores = log_factors + log_prior
    found = Subsets(members, log_factors, special.softmax(scores))[np.argsort(-scores, kind="stable")]
    odds = _log_odds(members, scores), _log_odds(members, log_prior)
    return Weighing(len(members), int((~fits).sum()), *odds, np.zeros(len(free)), found[:LISTED], found)


def stand_in(slopes: np.ndarray, correlations: np.ndarray, rows: float) -> Moments:
    """The moments of a plain regression on this many rows whose slopes, in standard errors, come out as these."""
    size, (values, vectors) = len(slopes), np.linalg.eigh(correlations)
    root = vectors.T / np.sqrt(np.maximum(values, 1e-14))[:, None]
    factor = np.zeros((size + 1, size + 1))
    factor[:-1, :-1], factor[:-1, -1], factor[-1, -1] = root, root @ slopes, np.sqrt(rows - 1 - size)
    return Moments(rows, rows, 0, np.zeros(size + 1), triangle(factor))


def _neighbours(blocks: Sequence[Block], centre: np.ndarray) -> np.ndarray:
    """For each term, the nearest allowed model in which it has changed sides."""
    needs = np.eye(len(centre), dtype=bool)
    for term, block in enumerate(free_blocks(blocks)):
        needs[term, list(block.needs)] = True
    return np.where(centre[:, None], centre & ~needs.T, centre | needs)


class Screen:
    """`moments` are the stand-in's. A *gap* is a model's true log Bayes factor less the tilted stand-in's."""

    def __init__(
        self, moments: Moments, blocks: Sequence[Block], mixture: GMixture, uniform: bool, refit: Refit
    ) -> None:
        self._moments, self._blocks, self._mixture, self._uniform, self._refit = (
            moments,
            blocks,
            mixture,
            uniform,
            refit,
        )
        self._tilts = np.zeros(len(free_blocks(blocks)))
        self._by_size = log_prior_by_size(len(self._tilts), uniform)
        # For each model refitted, its true log Bayes factor and the stand-in's.
        self._known: dict[bytes, tuple[float, float]] = {}

    def weigh(self, refits: int, progress: Progress) -> Weighing:
        """The stand-in is first tilted, term by term, to agree with the truth around the fullest model, then around
        its own best one, and then over a first sample. Every model refitted on the way counts exactly."""
        self._tilts = self._tilts_around(np.ones(len(self._tilts), bool), part_of(progress, 0, 0.1))
        best = self._search(part_of(progress, 0.1, 0.05)).best.members[0]
        local = self._tilts_around(best, part_of(progress, 0.15, 0.1))
        # A term that is underrated gets corrected by the sample. One that is overrated leaves no sample without it.
        self._tilts = np.where(best, np.minimum(local, self._tilts), local)
        typical = self._search(part_of(progress, 0.25, 0.05)).typical
        first = typical.members[representatives(typical.probabilities, refits // 3)[0]]
        gaps, centred = self._gaps(first, part_of(progress, 0.3, 0.2)), first - first.mean(axis=0)
        self._tilts += np.linalg.solve(centred.T @ centred + np.eye(len(best)), centred.T @ gaps)
        found = self._search(part_of(progress, 0.5, 0.05))
        self._gaps(_neighbours(self._blocks, found.best.members[0]), part_of(progress, 0.55, 0.05))
        return self._corrected(found, refits - refits // 3, part_of(progress, 0.6, 0.4))

    def _search(self, progress: Progress) -> Weighing:
        blocks = [block for block in self._blocks if block.always]
        blocks += [
            replace(block, tilt=tilt) for block, tilt in zip(free_blocks(self._blocks), self._tilts, strict=True)
        ]
        search = enumerate_subsets if len(self._tilts) <= _ENUMERATED else sample_subsets
        return search(self._moments, blocks, self._mixture, self._uniform, 1 << 16, progress)

    def _factors(self, members: np.ndarray, progress: Progress = unwatched) -> np.ndarray:
        """The true and the tilted log Bayes factors, shape (2, model)."""
        for done, row in enumerate(members, 1):
            if row.tobytes() not in self._known:
                (rank,), unexplained = least_squares(self._moments, columns_of(self._blocks, row[None]))
                (screened,) = self._mixture.log_factor(self._moments.count, rank, unexplained)
                self._known[row.tobytes()] = self._refit(row), screened
            progress(done / len(members))
        true, screened = np.transpose([self._known[row.tobytes()] for row in members])
        return np.array([true, screened + members @ self._tilts])

    def _gaps(self, members: np.ndarray, progress: Progress) -> np.ndarray:
        return np.subtract(*self._factors(members, progress))

    def _tilts_around(self, centre: np.ndarray, progress: Progress) -> np.ndarray:
        near = _neighbours(self._blocks, centre)
        gaps = self._gaps(np.vstack([centre, near]), progress)
        return self._tilts + np.linalg.lstsq(near.astype(float) - centre, gaps[1:] - gaps[0])[0]

    @property
    def _refitted(self) -> np.ndarray:
        return np.array([np.frombuffer(key, bool) for key in self._known])

    def _scores(self, members: np.ndarray) -> np.ndarray:
        return self._factors(members) + self._by_size[members.sum(axis=1)]

    def _corrected(self, found: Weighing, refits: int, progress: Progress) -> Weighing:
        top = found.best[:1]
        screened_total = self._scores(top.members)[1, 0] - np.log(top.probabilities[0])
        members = self._refitted
        scores = self._scores(members)[1]
        # Where the probability is spread too thinly to measure, the models refitted so far hold next to none of it.
        log_shares = scores - np.nan_to_num(screened_total, nan=special.logsumexp(scores) + 20)
        is_sampled = np.zeros(len(members), bool)
        rest = found.typical[np.array([row.tobytes() not in self._known for row in found.typical.members])]
        if (left := -np.expm1(special.logsumexp(log_shares))) > 1e-9 and rest.probabilities.sum() > 0:
            places, shares = representatives(rest.probabilities, refits)
            stands_alone = np.isclose(shares, rest.probabilities[places] / rest.probabilities.sum(), atol=0)
            members = np.vstack([members, rest.members[places]])
            log_shares = np.append(log_shares, np.log(np.maximum(left * shares, 1e-300)))
            is_sampled = np.append(is_sampled, ~stands_alone | bool(found.draws))
        gaps = self._gaps(members, progress)
        shifts, errors = _corrections(members, log_shares, gaps, is_sampled)
        weights, refitted = special.softmax(log_shares + gaps), self._refitted
        scores = self._scores(refitted)[0]
        total = np.maximum(screened_total + special.logsumexp(log_shares + gaps), special.logsumexp(scores))
        return replace(
            found,
            log_odds=found.log_odds + shifts,
            errors=np.hypot(found.errors, errors),
            best=Subsets(refitted, self._factors(refitted)[0], np.exp(scores - total))[np.argsort(-scores)[:LISTED]],
            typical=Subsets(members, self._factors(members)[0], weights)[np.argsort(-weights)],
            refitted=len(refitted),
        )


def _corrections(
    members: np.ndarray, log_shares: np.ndarray, gaps: np.ndarray, is_sampled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What to add to each term's log odds, and its standard error.

    It is the log of the mean ratio of true to screening factor with the term, less that without it.
    """
    shares = special.softmax(log_shares)
    scatter = shares @ (gaps - shares @ gaps) ** 2
    shifts, variances = np.zeros((2, members.shape[1]))
    for term, held in enumerate(members.T):
        for sign, side in ((1, held), (-1, ~held)):
            before, after = special.softmax(log_shares[side]), special.softmax((log_shares + gaps)[side])
            sampled = is_sampled[side]
            shifts[term] += sign * (special.logsumexp((log_shares + gaps)[side]) - special.logsumexp(log_shares[side]))
            variances[term] += max(np.sum((after - before)[sampled] ** 2), scatter * np.sum(before[sampled] ** 2))
            if not sampled.any() and shares[side].sum() < 0.01:
                variances[term] += scatter
    return shifts, np.sqrt(variances)
