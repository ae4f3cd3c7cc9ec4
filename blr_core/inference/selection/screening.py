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


def stand_in(slopes: np.ndarray, covariance: np.ndarray, rows: float) -> Moments:
    """The moments of a plain regression on this many rows whose slopes have these estimates and this covariance."""
    spreads, size = np.sqrt(covariance.diagonal()), len(slopes)
    values, vectors = np.linalg.eigh(covariance / spreads / spreads[:, None])
    root = vectors.T / np.sqrt(np.maximum(values, 1e-14))[:, None]
    factor = np.zeros((size + 1, size + 1))
    factor[:-1, :-1], factor[:-1, -1], factor[-1, -1] = root, root @ (slopes / spreads), np.sqrt(rows - 1 - size)
    return Moments(rows, rows, 0, np.zeros(size + 1), triangle(factor))


def _neighbours(blocks: Sequence[Block], centre: np.ndarray) -> np.ndarray:
    """For each term, the nearest allowed model in which it has changed sides."""
    needs = np.eye(len(centre), dtype=bool)
    for term, block in enumerate(free_blocks(blocks)):
        needs[term, list(block.needs)] = True
    return np.where(centre[:, None], centre & ~needs.T, centre | needs)


def screen(
    moments: Moments,
    blocks: Sequence[Block],
    mixture: GMixture,
    uniform: bool,
    refit: Refit,
    sample: int,
    progress: Progress,
) -> Weighing:
    """`moments` are the stand-in's, and `sample` of its models are refitted.

    It is first tilted, term by term, to agree with the true factors around the fullest model, and then around its best.
    """
    terms, kept = len(free_blocks(blocks)), [block for block in blocks if block.always]
    search = enumerate_subsets if terms <= _ENUMERATED else sample_subsets
    known: dict[bytes, float] = {}

    def refit_once(row: np.ndarray) -> float:
        if row.tobytes() not in known:
            known[row.tobytes()] = refit(row)
        return known[row.tobytes()]

    def gaps_of(members: np.ndarray, progress: Progress) -> np.ndarray:
        fits = zip(*least_squares(moments, columns_of(blocks, members)), strict=True)
        screened = [mixture.log_factor(moments.count, rank, np.array([rest]))[0] for rank, rest in fits]
        return _refit_each(refit_once, members, progress) - screened

    centre = np.ones(terms, bool)
    for start in (0, 0.15):
        near = np.vstack([centre, _neighbours(blocks, centre)])
        near_gaps = gaps_of(near, part_of(progress, start, 0.1))
        tilts = np.linalg.lstsq(near[1:].astype(float) - centre, near_gaps[1:] - near_gaps[0])[0]
        tilted = [replace(block, tilt=tilt) for block, tilt in zip(free_blocks(blocks), tilts, strict=True)]
        found = search(moments, [*kept, *tilted], mixture, uniform, 1 << 16, part_of(progress, start + 0.1, 0.05))
        centre = found.best.members[0]

    places, shares = representatives(found.typical.probabilities, sample)
    members, near = found.typical.members[places], _neighbours(blocks, centre)
    gaps = gaps_of(members, part_of(progress, 0.3, 0.6)) - members @ tilts
    near_gaps = gaps_of(near, part_of(progress, 0.9, 0.1)) - near @ tilts
    is_sampled = ~np.isclose(shares, found.typical.probabilities[places], atol=0) | bool(found.draws)
    weights = special.softmax(np.log(shares) + gaps)
    shifts, errors = _corrections(members, shares, gaps, is_sampled, near_gaps)

    members_known = np.array([np.frombuffer(key, bool) for key in known])
    log_factors, by_size = np.array(list(known.values())), log_prior_by_size(terms, uniform)
    scores = log_factors + by_size[members_known.sum(axis=1)]
    top = found.best[:1]
    screened_total = top.log_factors[0] + by_size[centre.sum()] + centre @ tilts - np.log(top.probabilities[0])
    total = np.maximum(screened_total + special.logsumexp(gaps, b=shares), special.logsumexp(scores))
    return replace(
        found,
        log_odds=found.log_odds + shifts,
        errors=np.hypot(found.errors, errors),
        best=Subsets(members_known, log_factors, np.exp(scores - total))[np.argsort(-scores)[:LISTED]],
        typical=Subsets(members, np.array([refit_once(row) for row in members]), weights)[np.argsort(-weights)],
        refitted=len(known),
    )


def _corrections(
    members: np.ndarray, shares: np.ndarray, gaps: np.ndarray, is_sampled: np.ndarray, near_gaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What to add to each term's log odds, and its standard error.

    It is the log of the mean ratio of true to screening factor with the term, less that without it. On a side so
    improbable that no model of it was picked, the best model's neighbour speaks for it.
    """
    scatter = np.average((gaps - shares @ gaps) ** 2, weights=shares)
    shifts, variances = np.zeros((2, members.shape[1]))
    for term, held in enumerate(members.T):
        for sign, side in ((1, held), (-1, ~held)):
            if not side.any():
                shifts[term] += sign * near_gaps[term]
                variances[term] += scatter
                continue
            before = shares[side] / shares[side].sum()
            log_ratio = special.logsumexp(gaps[side], b=before)
            after, sampled = before * np.exp(gaps[side] - log_ratio), is_sampled[side]
            shifts[term] += sign * log_ratio
            variances[term] += max(np.sum((after - before)[sampled] ** 2), scatter * np.sum(before[sampled] ** 2))
    return shifts, np.sqrt(variances)
