"""A posterior that has let its groups' sums, or most of its members, go. It still answers, but can learn no more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from blr_core.inference.mixed.posterior import Members, MixedPosterior
from blr_core.inference.moments import Detail, triangle
from blr_core.inference.noise.noise import Noise
from blr_core.inference.noise.posterior import NoisePosterior
from blr_core.notices import InputError


@dataclass(frozen=True, eq=False)
class Snapshot(Detail):
    """`members` were solved under the `prior`, which accounts for `prior_shares` of their weights."""

    members: Members
    prior: object
    prior_shares: np.ndarray
    noise: Noise | None = None

    @staticmethod
    def of(posterior: MixedPosterior, most: int, prior: object, prior_shares: np.ndarray) -> Snapshot:
        """With at most `most` members. Each stands for a run of them, ordered by the weight they disagree on most.

        The runs are shorter in the tails, since a few wide members decide where an interval ends.
        """
        members, width = posterior.members, len(posterior.coordinates.centre)
        weights, first = members.nodes.weights, int(posterior.coordinates.intercept and width > 1)
        spreads = np.log(np.linalg.norm(members.roots[:, first:width], axis=2) * members.noises[:, None])
        if len(weights) > most:
            order = np.argsort(spreads[:, (weights @ (spreads - weights @ spreads) ** 2).argmax()])
            places = np.cumsum(weights[order]) - weights[order] / 2
            runs = (np.arccos(np.clip(1 - 2 * places, -1, 1)) / np.pi * most).astype(int)
            figures = np.hstack([spreads, members.means[:, first:width] / np.exp(weights @ spreads) / 2])
            shares, weights = weights, np.zeros(len(weights))
            for run in np.unique(runs):
                own = order[runs == run]
                gaps = figures[own] - np.average(figures[own], axis=0, weights=shares[own])
                weights[own[(gaps**2).sum(axis=1).argmin()]] = shares[own].sum()
        kept = np.flatnonzero(weights)
        nodes = replace(members.nodes, settings=members.nodes.settings[kept], weights=weights[kept])
        roots = np.array([triangle(root[:width].T).T for root in members.roots[kept]])
        thinned = Members(nodes, members.means[kept, :width], roots, members.noises[kept], members.dof)
        noise = posterior.noise.take(kept) if isinstance(posterior, NoisePosterior) else None
        return Snapshot(thinned, prior, prior_shares, noise.anonymous() if noise and posterior.slopes else noise)

    def refuse(self) -> NoReturn:
        raise InputError(
            "This model came from a link that holds only a short form of it, so it can be read and can predict, "
            "but cannot be changed or compared. Ask for the model file."
        )

    def merged(self, other: Detail, means: np.ndarray) -> NoReturn:
        self.refuse()

    def faded(self, keep: float) -> NoReturn:
        self.refuse()

    def select(self, predictors: Sequence[int]) -> NoReturn:
        self.refuse()

    def widened(self, places: Sequence[int], predictors: int) -> NoReturn:
        self.refuse()
