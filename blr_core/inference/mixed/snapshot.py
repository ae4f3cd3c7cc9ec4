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
    def of(posterior: MixedPosterior, most: int, prior: object, prior_shares: np.ndarray) -> "Snapshot":
        """With at most `most` members, evenly spread from the one with the widest weights to the narrowest."""
        members, width = posterior.members, len(posterior.coordinates.centre)
        spreads = np.log(np.linalg.norm(members.roots[:, :width], axis=2) * members.noises[:, None]).sum(axis=1)
        order, weights = np.argsort(spreads), members.nodes.weights
        if len(order) > most:
            picks = np.searchsorted(np.cumsum(weights[order]), (np.arange(most) + 0.5) / most)
            weights = np.bincount(order[picks], minlength=len(order)) / most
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
