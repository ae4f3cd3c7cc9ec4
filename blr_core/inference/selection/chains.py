"""Seeded Markov chains over subsets, for more terms than can be enumerated. They all advance together.

A term's inclusion probability is the average of its probability given the other terms. Its error comes from the
spread between the chains, which start from models of every size.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from blr_core.inference.moments import Moments
from blr_core.inference.selection.jzs import FactorGrid, GMixture
from blr_core.inference.selection.model_prior import Allowed, log_prior_by_size
from blr_core.inference.selection.swept import Swept
from blr_core.inference.selection.weighing import (
    LISTED,
    Block,
    Progress,
    Subsets,
    Weighing,
    basis_of,
    free_blocks,
    least_squares,
    representatives,
    unit_factor,
    unwatched,
)
from blr_core.notices import InputError

# The standard error to stop at, and the one that will do once a second's work is spent.
_WANTED_ERROR, _FAIR_ERROR = 0.0025, 0.0045
MOST_COLUMNS = 500
_ROUND = 20
_ROUNDS = range(5, 101)
# In units of about a microsecond. Work is counted, not timed, so that the answer is the same on every machine.
_SOME_WORK, _MOST_WORK = 1e6, 25e6
_LEAST_UNEXPLAINED = 1e-10
_ALIKE = 0.9
_TIED = 0.4
_LEAST_VISITS = 20


@dataclass(frozen=True, eq=False)
class _Move:
    """These `terms` change sides together. `links` are the pairs of a term and one it needs that this could part."""

    terms: np.ndarray
    columns: np.ndarray
    links: np.ndarray
    tilts: np.ndarray


class _Chains:
    def __init__(self, moments: Moments, blocks: Sequence[Block], mixture: GMixture, uniform: bool) -> None:
        self._free, self._random = free_blocks(blocks), np.random.default_rng(0)
        self._kept_rank, bases, response = _orthogonal_terms(moments, blocks)
        widths = np.array([basis.shape[1] for basis in bases])
        if widths.sum() > MOST_COLUMNS:
            raise InputError(
                f"These terms have {widths.sum():,} weights, and a search of so many terms takes {MOST_COLUMNS}. "
                "Keep the categories with many levels in every model, or leave some out."
            )
        self._owners = np.repeat(np.arange(len(widths)), widths)
        columns = np.column_stack([*bases, response])
        self._products = columns.T @ columns
        (rank,), (least,) = least_squares(moments, np.ones((1, len(moments.means) - 1), bool))
        self.by_size = log_prior_by_size(len(widths), uniform)
        if rank >= moments.count - 1:
            widest = self._kept_rank + np.cumsum(np.sort(widths)[::-1])
            self.by_size[1:][widest >= moments.count - 1] = -np.inf
            if self.by_size[1] == -np.inf:
                raise InputError("A term has as many weights as there are rows. Leave it out of the formula.")
        elif least < _LEAST_UNEXPLAINED:
            raise InputError(
                "These terms fit every row almost exactly, so the response is probably computed from some of them. "
                "Leave those out of the formula."
            )
        self._least = max(least, _LEAST_UNEXPLAINED)
        self._factors = FactorGrid(mixture, moments.count, self._least, int(min(rank, np.ceil(moments.count) - 2)))
        pairs = [(term, other) for term, block in enumerate(self._free) for other in block.needs]
        self._links = np.array(pairs, int).reshape(-1, 2)
        self._singles = [self._move([term]) for term in range(len(widths))]
        self._joint = [self._move(terms) for terms in self._joint_terms()]
        self.members = self._starts()
        self._sizes, self._steps = self.members.sum(axis=1), 0
        self._swept = Swept(self._products, self.members[:, self._owners])

    def _move(self, terms: Sequence[int]) -> _Move:
        links = self._links[np.isin(self._links, terms).any(axis=1)]
        tilts = np.array([self._free[term].tilt for term in terms])
        return _Move(np.array(terms), np.flatnonzero(np.isin(self._owners, terms)), links, tilts)

    def _joint_terms(self) -> list[tuple[int, ...]]:
        """Terms that can stand in for each other, and interactions with what they need.

        One term at a time, a chain would pass between those only through an improbable model.
        """
        owned = self._owners[:, None] == np.arange(len(self._free))
        widths = np.maximum(owned.sum(axis=0), 1)
        likeness = np.sqrt(owned.T @ self._products[:-1, :-1] ** 2 @ owned / np.minimum.outer(widths, widths))
        np.fill_diagonal(likeness, 0)
        joint = set()
        for term, block in enumerate(self._free):
            closest = [other for other in np.argsort(-likeness[term])[:3].tolist() if likeness[term, other] > _ALIKE]
            joint |= {frozenset([term, other]) for other in (*closest, *block.needs)}
            if block.needs:
                joint.add(frozenset([term, *block.needs]))
        return sorted(tuple(sorted(terms)) for terms in joint | self._totals())

    def _totals(self) -> set[frozenset[int]]:
        """Each term that is nearly the sum of a few others, together with those."""
        inverse = np.linalg.inv(self._products[:-1, :-1] + 1e-6 * np.eye(len(self._owners)))
        repeated = np.flatnonzero(inverse.diagonal() > 1 / (1 - _ALIKE**2))
        parts = (np.abs(inverse[column]) > 0.25 * inverse[column, column] for column in repeated)
        return {terms for held in parts if 2 < len(terms := frozenset(self._owners[held].tolist())) <= 6}

    def _starts(self) -> np.ndarray:
        """Small matrices cost little beside the step itself, so there are more of them."""
        chains = int(np.clip((1 << 20) // self._products.size, 64, 256))
        members = self._random.random((chains, len(self._free))) < np.linspace(0, 1, chains)[:, None]
        largest = np.isfinite(self.by_size).sum() - 1
        for chain in members:
            chain[self._random.permutation(np.flatnonzero(chain))[largest:]] = False
        for term, block in enumerate(self._free):
            members[:, term] &= members[:, list(block.needs)].all(axis=1)
        return members

    def pair_up(self) -> None:
        """From now on, also move together the terms that the chains have come to hold together, or in turn."""
        centred = self.members - self.members.mean(axis=0)
        standard = centred / np.maximum(np.linalg.norm(centred, axis=0), 1)
        ties = np.triu(np.abs(standard.T @ standard), 1).ravel()
        closest = [place for place in np.argsort(-ties)[: len(self._free) // 8 + 1].tolist() if ties[place] > _TIED]
        self._joint += [self._move(divmod(place, len(self._free))) for place in closest]

    @property
    def work(self) -> float:
        swept = self._swept
        return 100 * self._steps + swept.updates * (2 + self._products.size / 1500) + swept.small_cells / 300

    def run(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One round. Each chain's mean probability of each term's being out and in, shape (2, chain, term), and the
        members and log Bayes factor of its model after each sweep."""
        self._swept.refresh()
        self._log_factors = self._log_factor(self._swept.ranks, self._swept.unexplained)
        terms, shares, members, log_factors = len(self._free), np.zeros((2, *self.members.shape)), [], []
        for _ in range(_ROUND):
            for place in self._random.permutation(len(self._joint))[: terms // 4 + 1]:
                self._step(self._joint[place])
            signs = np.where(self.members, -1, 1)
            log_odds = signs * np.transpose([self._step(move) for move in self._singles])
            shares += special.expit([-log_odds, log_odds]) / _ROUND
            members.append(self.members.copy())
            log_factors.append(self._log_factors)
        return shares, np.array(members), np.array(log_factors)

    def _log_factor(self, ranks: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
        return self._factors(ranks + self._kept_rank, np.minimum(np.maximum(unexplained, self._least), 1))

    def _step(self, move: _Move) -> np.ndarray:
        """Returns each chain's log odds on moving.

        One term moves by Metropolis's rule, which mixes fastest. Several move by Gibbs's, since a swap between equals
        would otherwise always be made, and a second would undo it.
        """
        changes = 1 - 2 * self.members[:, move.terms]
        sizes = self._sizes + changes.sum(axis=1)
        trial = self._swept.trial(move.columns)
        log_factors = self._log_factor(trial.ranks, trial.unexplained)
        gains = log_factors - self._log_factors + self.by_size[sizes] - self.by_size[self._sizes] + changes @ move.tilts
        if len(move.links):
            after = self.members.copy()
            after[:, move.terms] ^= True
            gains[(after[:, move.links[:, 0]] > after[:, move.links[:, 1]]).any(axis=1)] = -np.inf
        if len(move.terms) == 1:
            chosen = gains > -self._random.standard_exponential(len(gains))
        else:
            chosen = gains > self._random.logistic(size=len(gains))
        self._steps += 1 + len(trial.steps) // 2
        if chosen.any():
            self._swept.accept(trial, chosen)
            self.members[:, move.terms] ^= chosen[:, None]
            self._sizes = np.where(chosen, sizes, self._sizes)
            self._log_factors = np.where(chosen, log_factors, self._log_factors)
        return gains


def _orthogonal_terms(moments: Moments, blocks: Sequence[Block]) -> tuple[int, list[np.ndarray], np.ndarray]:
    """The kept terms' rank, and what each free term and the response add to the terms that are always with them.

    No model's fit changes, and the cross-products of an interaction with a number far from zero keep their digits.
    """
    unit, _ = unit_factor(moments)
    kept = basis_of(unit[:, [column for block in blocks if block.always for column in block.columns]])
    rest, bases = unit - kept @ (kept.T @ unit), list[np.ndarray]()
    for block in free_blocks(blocks):
        own = rest[:, list(block.columns)]
        if block.needs:
            needed = basis_of(np.hstack([bases[other] for other in block.needs]))
            own = own - needed @ (needed.T @ own)
        bases.append(basis_of(own))
    return kept.shape[1], bases, rest[:, -1]


def sample_subsets(
    moments: Moments,
    blocks: Sequence[Block],
    mixture: GMixture,
    uniform: bool,
    keep: int,
    progress: Progress = unwatched,
) -> Weighing:
    """Runs until every inclusion probability has the wanted error, or the work allowed is spent.

    Where the full model would leave no row for the noise, a model may hold only as many terms as surely leave one.
    """
    allowed, chains = Allowed(blocks), _Chains(moments, blocks, mixture, uniform)
    prior_log_odds, rounds, done = allowed.prior_log_odds(chains.by_size), [], 0.0
    while done < 1:
        rounds.append(chains.run())
        if len(rounds) == 1:
            chains.pair_up()
        settled = rounds[(len(rounds) + 3) // 5 :]
        shares = np.mean([each[0] for each in settled], axis=0) if settled else rounds[0][0]
        without, within = shares.mean(axis=1)
        errors = np.where(within < without, *shares[::-1].std(axis=1, ddof=1)) / np.sqrt(len(chains.members))
        wanted = _WANTED_ERROR if chains.work < _SOME_WORK else _FAIR_ERROR
        precision = (wanted / max(errors.max(), 1e-9)) ** 2
        spent = max(chains.work / _MOST_WORK, len(rounds) / _ROUNDS[-1])
        done = max(done, min(max(precision, spent), len(rounds) / _ROUNDS[0], 1))
        progress(done)
    members, log_factors = (np.concatenate([each[part] for each in settled]) for part in (1, 2))
    tilts = np.array([block.tilt for block in free_blocks(blocks)])
    best, typical = _visited(members, log_factors, chains.by_size, tilts, keep)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_odds, log_errors = np.log(within) - np.log(without), np.nan_to_num(errors / within / without)
    fits = np.isfinite(chains.by_size)
    models, skipped = round(allowed.counts[fits].sum()), round(allowed.counts[~fits].sum())
    return Weighing(models, skipped, log_odds, prior_log_odds, log_errors, best, typical, log_factors.size)


def _visited(
    members: np.ndarray, log_factors: np.ndarray, by_size: np.ndarray, tilts: np.ndarray, keep: int
) -> tuple[Subsets, Subsets]:
    """The best models visited, and a sample of the draws. The draws come as (sweep, chain).

    The models' weights are exact up to a common factor. That comes from how often one half of the chains visits the
    models that the other half found (George and McCulloch, 1997), and is NaN if they hardly ever meet.
    """
    members = members.reshape(log_factors.size, -1)
    packed = np.packbits(members, axis=1)
    _, first, models, visits = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True, return_counts=True
    )
    members, log_factors = members[first], log_factors.ravel()[first]
    scores = log_factors + by_size[members.sum(axis=1)] + np.einsum("mt,t->m", members, tilts)
    weights, found = np.exp(scores - scores.max()), np.unique(models[::2])
    meetings = np.isin(models[1::2], found)
    unit = meetings.mean() / weights[found].sum() if meetings.sum() >= _LEAST_VISITS else np.nan
    best = Subsets(members, log_factors, weights * min(unit, 1 / weights.sum()))[np.argsort(-scores)[:LISTED]]
    order = np.lexsort((-scores, -visits))
    places, shares = representatives(visits[order], keep)
    return best, Subsets(members[order[places]], log_factors[order[places]], shares)
