"""Bayes factors under a link. The whitened slopes are `N(0, g·I)`, with `g ~ InvGamma(½, r²/2)`.

The pseudo-rows are fitted once, at a `g₀` that suits the slopes. For any other `g`, the evidence is that one times
the posterior mean of the ratio of the two priors, which for a normal member has a closed form.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from blr_core.inference.coordinates import Coordinates
from blr_core.inference.links.gaussian import Frame
from blr_core.inference.links.held import Events
from blr_core.inference.links.ladder import Ladder
from blr_core.inference.links.posterior import LinkPosterior
from blr_core.inference.mixed.penalties import Penalties
from blr_core.inference.selection.jzs import MEDIUM_SCALE, GMixture
from blr_core.priors.automatic import centred_on_zero


class SlopeEvidence:
    """`slopes` are the rows that whiten the slopes, and `intercept` is the intercept's prior row."""

    def __init__(
        self,
        usual: LinkPosterior,
        events: Events,
        frame: Frame,
        slopes: np.ndarray,
        intercept: np.ndarray,
        ladder_of: Callable[[Events, Frame], Ladder],
    ) -> None:
        size = slopes.shape[1]
        self._g = float((MEDIUM_SCALE**2 + np.sum((slopes @ usual.mean_weights[:size]) ** 2)) / (len(slopes) + 1))
        prior = np.vstack([intercept, centred_on_zero(slopes / np.sqrt(self._g))])
        ladder = ladder_of(events, replace(frame, prior=prior))
        alone = Frame(
            Coordinates(True, np.zeros(1), 0.0),
            Penalties((), ()),
            (),
            intercept[:, [0, -1]],
            np.eye(1),
            np.zeros(1, bool),
        )
        self._at_own = ladder.log_evidence - ladder_of(events.ungrouped().select([]), alone).log_evidence
        members = LinkPosterior.of(ladder, usual.kind).members
        roots = slopes @ members.roots[:, :size]
        self._variances, axes = np.linalg.eigh(roots @ roots.swapaxes(1, 2))
        self._means = np.einsum("kij,ki->kj", axes, members.means[:, :size] @ slopes.T)
        self._weights = members.nodes.weights

    def log_factor(self, mixture: GMixture, rows: float) -> float:
        """Against the intercept alone. Zellner's `g` is in rows, as it is for an amount."""
        rank = self._means.shape[1]
        if not rank:
            return self._at_own
        if mixture.g is not None:
            g, log_prior = np.array([mixture.g / rows]), np.zeros(1)
        else:
            rate, step = mixture.scale**2 / 2, min(0.3, 0.85 / np.sqrt(rank + 1))
            log_g = np.arange(np.log(rate / (rank + 1)) - 4, np.log(max(rate, self._g)) + 4 + 40 / (rank + 1), step)
            g = np.exp(log_g)
            log_prior = np.log(step * np.sqrt(rate / np.pi)) - log_g / 2 - rate / g
        extra = (1 / g - 1 / self._g)[:, None, None]
        spread = 1 + extra * np.minimum(self._variances, self._g)
        ratios = -(np.log(spread) + extra * self._means**2 / spread).sum(axis=2) / 2
        ratios += (rank / 2 * np.log(self._g / g) + log_prior)[:, None]
        return self._at_own + float(special.logsumexp(ratios, b=self._weights))
