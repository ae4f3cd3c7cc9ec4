"""The posterior of a model with a link: normal members, one for each stop of the ladder and node of its settings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from blr_core.inference.distribution import Distribution, Estimate, check_level
from blr_core.inference.links.gaussian import Frame
from blr_core.inference.links.ladder import STEP, Ladder, Stop
from blr_core.inference.links.likelihoods import Binomial, Likelihood
from blr_core.inference.links.outcomes import Chances, Outcomes
from blr_core.inference.links.propagation import UNSETTLED
from blr_core.inference.links.tilting import Belief, cavity_of
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.posterior import Members, MixedPosterior
from blr_core.inference.posterior import MANY_DRAWS, DesignRows, Forecast, batches
from blr_core.notices import InputError

_MOST_MEMBERS = 96
# Where the members are cut into the few that a whole-number outcome is worked out for, by their cumulative weight.
_CUTS = (0.25, 0.6, 0.87, 0.97)
_MOST_ROUGH = 0.02
_OWN_FIT = 0.98
_BLUR = 0.3 * STEP


@dataclass(frozen=True, eq=False)
class LinkPosterior(MixedPosterior):
    """Each member has its own `dispersions`. Groups' effects come from the `parts`, whose members these are."""

    kind: type[Likelihood] = Binomial
    dispersions: np.ndarray = field(default_factory=lambda: np.zeros(1))
    parts: tuple[MixedPosterior, ...] = ()

    @staticmethod
    def of(ladder: Ladder, kind: type[Likelihood]) -> LinkPosterior:
        return LinkPosterior.at_stops(*ladder.stops, ladder.frame, kind)

    @staticmethod
    def at_stops(stops: list[Stop], log_shares: np.ndarray, frame: Frame, kind: type[Likelihood]) -> LinkPosterior:
        shares = special.softmax(log_shares)
        if shares @ [stop.is_rough for stop in stops] > _MOST_ROUGH:
            raise InputError(UNSETTLED)
        weights = _thinned(
            np.concatenate([share * stop.nodes.weights for share, stop in zip(shares, stops, strict=True)])
        )
        edges = np.cumsum([len(stop.nodes.weights) for stop in stops])[:-1]
        parts, dispersions = [], []
        for stop, own in zip(stops, np.split(weights, edges), strict=True):
            if own.any():
                nodes = replace(stop.nodes, settings=stop.nodes.settings[own > 0], weights=own[own > 0])
                parts.append(stop.gaussian.posterior(nodes))
                dispersions += [stop.dispersion] * len(nodes.weights)
        settings, means, roots = (
            np.concatenate(each)
            for each in zip(*((p.members.nodes.settings, p.members.means, p.members.roots) for p in parts), strict=True)
        )
        blur = stops[int(shares.argmax())].nodes.blur
        nodes = Nodes(settings, weights[weights > 0], 0.0, np.where(blur > 0, blur, _BLUR))
        members = Members(nodes, means, roots, np.ones(len(means)), np.inf)
        return LinkPosterior(
            frame.coordinates,
            frame.penalties,
            frame.slopes,
            members,
            kind=kind,
            dispersions=np.array(dispersions),
            parts=tuple(parts) if frame.slopes else (),
        )

    @property
    def portable(self) -> MixedPosterior:
        """With each member's dispersion as the last of its settings, for a snapshot to keep."""
        nodes = self.members.nodes
        nodes = replace(
            nodes, settings=np.column_stack([nodes.settings, self.dispersions]), blur=np.append(nodes.blur, 0)
        )
        return replace(self, members=replace(self.members, nodes=nodes))

    @staticmethod
    def from_portable(members: Members, frame: Frame, kind: type[Likelihood]) -> LinkPosterior:
        settings = members.nodes.settings
        nodes = replace(members.nodes, settings=settings[:, :-1], blur=members.nodes.blur[:-1])
        members = replace(members, nodes=nodes)
        return LinkPosterior(
            frame.coordinates, frame.penalties, frame.slopes, members, kind=kind, dispersions=settings[:, -1]
        )

    @property
    def cells_a_row(self) -> int:
        return super().cells_a_row + 16

    def _holders(self, members: Iterable[int]) -> Iterator[tuple[MixedPosterior, Iterable[int]]]:
        if not self.parts:
            yield self, members
            return
        wanted, start = np.fromiter(members, int), 0
        for part in self.parts:
            if len(own := wanted[(start <= wanted) & (wanted < start + part.n_members)] - start):
                yield part, own
            start += part.n_members

    def simulate(self, rows: DesignRows, draws: int, random: np.random.Generator) -> Iterator[np.ndarray]:
        """In events, out of one trial each where no trials are given."""
        counts = np.bincount(self.members.nodes.draw(draws, random)[0])
        members, trials = np.flatnonzero(counts).tolist(), 1 if rows.trials is None else rows.trials.astype(int)
        for k, (means, _) in zip(members, self._sources(rows, members), strict=True):
            for size in batches(int(counts[k]), rows.size):
                eta = means.centre + rows.offsets + means.draw(size, random)
                yield self.kind(float(self.dispersions[k])).draw(trials, eta, random)

    def locate_rows(self, rows: DesignRows) -> tuple[np.ndarray, np.ndarray]:
        centres, variances = super().locate_rows(rows)
        return centres + np.expand_dims(rows.offsets, -1), variances

    @cached_property
    def _pooling(self) -> np.ndarray:
        """Each member's weight, in the column of the one that it is pooled into."""
        weights, settings = self.members.nodes.weights, self.members.nodes.settings
        keys = np.log(self.dispersions + 1e-3) if np.ptp(self.dispersions) else settings[:, :1].sum(axis=1)
        order, pools = np.argsort(keys, kind="stable"), np.zeros(len(keys), int)
        if weights @ (keys - weights @ keys) ** 2 > 0.01:
            pools[order] = np.searchsorted(_CUTS, np.cumsum(weights[order]) - weights[order] / 2)
        return (pools[:, None] == np.unique(pools)) * weights[:, None]

    @cached_property
    def _likelihoods(self) -> tuple[Likelihood, ...]:
        return tuple(self.kind(float(np.sqrt(each))) for each in self._pooled(self.dispersions**2))

    def _pooled(self, values: np.ndarray) -> np.ndarray:
        return values @ (self._pooling / self._pooling.sum(axis=0))

    def _outcomes(self, belief: Belief, trials: np.ndarray | None) -> Outcomes:
        variances = np.maximum(belief.variance + [each.row_variance for each in self._likelihoods], 1e-12)
        weights = np.broadcast_to(self._pooling.sum(axis=0), variances.shape)
        trials = np.broadcast_to(1.0 if trials is None else trials, len(variances))
        return Outcomes(self._likelihoods, weights, belief.centre, variances, trials)

    def forecast(self, rows: DesignRows) -> Forecast:
        """A yes/no row whose trials are not given has a chance of its own in place of an outcome."""
        centres, variances = self.locate_rows(rows)
        unseen = variances + self._new_groups(rows)
        new: Distribution
        if self.kind.has_ceiling and rows.trials is None:
            new = Chances(self._mixture(centres, unseen + self.dispersions**2, np.inf))
        else:
            pooled = self._pooled(centres)
            between = np.maximum(self._pooled(centres**2) - pooled**2, 0)
            new = self._outcomes(Belief(pooled, self._pooled(unseen) + between), rows.trials)
        return Forecast(self._mixture(centres, variances, np.inf), new, np.zeros(rows.size))

    def leave_one_out(self, rows: DesignRows, observed: np.ndarray) -> tuple[Outcomes, np.ndarray]:
        """A row's cavity is what the others say of it."""
        centres, variances = map(self._pooled, self.locate_rows(rows))
        trials = np.ones(rows.size) if rows.trials is None else rows.trials
        events, cavity = np.round(observed * trials), Belief(centres.copy(), variances.copy())
        for k, likelihood in enumerate(self._likelihoods):
            own = cavity_of(likelihood, events, trials, Belief(centres[:, k], variances[:, k]))
            cavity.centre[:, k], cavity.variance[:, k] = own
        shares = np.maximum(1 - variances / cavity.variance, 0)
        # A row that all but makes its own fit leaves too little for the subtraction to be trusted.
        is_own = shares > _OWN_FIT
        cavity = Belief(np.where(is_own, centres, cavity.centre), np.where(is_own, 25.0, cavity.variance))
        share = shares @ self._pooling.sum(axis=0)
        predicted = self._outcomes(cavity, trials).given_no_sight_of(observed)
        return predicted, np.where(share > _OWN_FIT, 1 - 1e-12, share)

    @cached_property
    def _kept_draws(self) -> np.ndarray:
        """Of the weights, with just the posterior's mean."""
        identity = np.eye(self._width)
        draws = self.draw(identity, MANY_DRAWS * 4 if self._width < 50 else MANY_DRAWS)
        return draws + (self.combine(identity).mean - draws.mean(axis=0))

    def many_draws(self, combinations: np.ndarray) -> np.ndarray:
        return self._kept_draws @ combinations.T

    def dispersion(self, level: float) -> Estimate:
        """A share of the posterior lies at 0 itself. The rest is spread evenly in the log about each stop."""
        tail, weights = (1 - check_level(level)) / 2, self.members.nodes.weights
        at_zero, is_positive = weights[self.dispersions == 0].sum(), self.dispersions > 0
        logs = np.log(self.dispersions[is_positive])[:, None]
        if not len(logs):
            return Estimate(0.0, 0.0, 0.0)
        nodes = Nodes(logs, weights[is_positive] / weights[is_positive].sum(), 0.0, np.array([_BLUR]))
        draws = np.exp(nodes.draw(MANY_DRAWS, np.random.default_rng(0))[1])
        shares = (np.array([0.5, tail, 1 - tail]) - at_zero) / (1 - at_zero + 1e-12)
        return Estimate(*np.where(shares > 0, np.quantile(draws, np.clip(shares, 0, 1)), 0).tolist())

    def noise_sd(self, level: float) -> Estimate:
        raise InputError("A yes/no response or a count has no noise of its own to estimate. See `settings()`.")


def _thinned(weights: np.ndarray) -> np.ndarray:
    """Most become zero if there are too many: the light ones give their weight to an even sample of themselves."""
    if len(weights) <= _MOST_MEMBERS:
        return np.where(weights > 1e-5, weights, 0) / weights[weights > 1e-5].sum()
    is_light = weights < 1 / _MOST_MEMBERS
    light = np.cumsum(weights * is_light)
    count = max(round(light[-1] * _MOST_MEMBERS), min(16, int(is_light.sum())))
    picks = np.searchsorted(light, (np.arange(count) + 0.5) / count * light[-1])
    return weights * ~is_light + np.bincount(picks, minlength=len(weights)) * light[-1] / count
