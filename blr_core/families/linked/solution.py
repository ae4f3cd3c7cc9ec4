"""The solution of a model with a link, with or without groups and smooth curves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blr_core.families.linked import prior as priors
from blr_core.families.linked.evidence import SlopeEvidence
from blr_core.families.linked.sparse_events import sparse_event_notices
from blr_core.families.penalised import PenalisedSolution
from blr_core.inference.coordinates import Coordinates
from blr_core.inference.distribution import Estimate
from blr_core.inference.links.gaussian import Frame, Gaussian, lone_node
from blr_core.inference.links.held import Events, PseudoRows
from blr_core.inference.links.ladder import Ladder
from blr_core.inference.links.likelihoods import Likelihood
from blr_core.inference.links.posterior import LinkPosterior
from blr_core.inference.memory import Memory
from blr_core.inference.mixed.group_sums import GroupSums
from blr_core.inference.mixed.penalties import Penalties
from blr_core.inference.mixed.snapshot import Snapshot
from blr_core.inference.moments import Moments
from blr_core.inference.selection.jzs import GMixture
from blr_core.notices import InputError, Notice, quote
from blr_core.priors import Beliefs, Prior

# A model goes on holding its rows through updates until they come to this many numbers.
_MOST_CARRIED = 1 << 22
_ROWS_TO_REFIT = 5_000


def events_of(moments: Moments) -> Events:
    if isinstance(moments.detail, Snapshot):
        moments.detail.refuse()
    if not isinstance(moments.detail, Events):
        raise InputError("A yes/no response or a count cannot be fitted without rows. Start from a later step.")
    return moments.detail


@dataclass(frozen=True, eq=False)
class LinkedSolution(PenalisedSolution):
    """The moments are those of each row's share or rate, weighted by its trials or exposure.

    `dispersion` is None where it is learned.
    """

    kind: type[Likelihood]
    dispersion: float | None

    @cached_property
    def _coordinates(self) -> Coordinates:
        return replace(Coordinates.of(self.memory.whole, self.design.formula.intercept), offset=0.0)

    @property
    def _centre(self) -> float:
        whole = self.memory.whole
        return 0.0 if self.kind.has_ceiling else float(np.log(whole.means[-1] + 0.5 / whole.weight))

    @cached_property
    def frame(self) -> Frame:
        whole, coordinates = self.memory.whole, self._coordinates
        return Frame(
            coordinates,
            self._penalties,
            self._all_slopes,
            priors.prior_rows(self.design, self.prior, self.context, self._centre),
            coordinates.factor(whole)[:, :-1] / np.sqrt(whole.weight),
            priors.indicators(whole, coordinates.intercept),
        )

    @cached_property
    def _shows_dispersion(self) -> bool:
        """It takes more cases than weights, and for a yes/no response, more trials than cases."""
        whole = self.memory.whole
        cases = events_of(whole).cases
        return cases > self.context.spectrum.rank and (whole.weight > 1.000001 * cases or not self.kind.has_ceiling)

    def _ladder_of(self, events: Events, frame: Frame) -> Ladder:
        return Ladder(events, self.kind, frame, self.dispersion, self._shows_dispersion)

    @cached_property
    def _ladder(self) -> Ladder:
        events, whole = events_of(self.memory.learned), self.memory.whole
        total, name = whole.means[-1] * whole.weight, quote(self.context.response)
        if whole.means[-1] <= 0:
            raise InputError(f"{name} has no event in any row used, so there is nothing to explain. Add rows.")
        if self.kind.has_ceiling and whole.weight - total < 1e-6:
            raise InputError(f"{name} is the event in every row used, so there is nothing to explain. Add rows.")
        return self._ladder_of(events, self.frame)

    @cached_property
    def posterior(self) -> LinkPosterior:
        if self._snapshot:
            return LinkPosterior.from_portable(self._snapshot.members, self.frame, self.kind)
        return LinkPosterior.of(self._ladder, self.kind) if self.memory.learned.count else self.prior_picture

    def snapshot(self, members: int) -> Snapshot:
        return Snapshot.of(self.posterior.portable, members, self.prior, self.prior_shares)

    @cached_property
    def prior_picture(self) -> LinkPosterior:
        """With every spread at its prior median, and no dispersion."""
        frame, size = self.frame, len(self.design.names)
        no_rows = PseudoRows(Moments.empty(size + 1 - frame.coordinates.intercept), 0.0)
        plain = replace(frame.coordinates, centre=frame.coordinates.centre[:size])
        fixed = Gaussian(no_rows, replace(frame, coordinates=plain, penalties=Penalties((), ()), slopes=()))
        members, width = fixed.posterior(lone_node(np.zeros(0))).members, len(frame.coordinates.centre)
        mean, root = np.zeros(width), np.eye(width)
        mean[:size], root[:size, :size] = members.means[0], members.roots[0]
        members = replace(members, nodes=lone_node(np.zeros(frame.n_settings)), means=mean[None], roots=root[None])
        return LinkPosterior(frame.coordinates, frame.penalties, frame.slopes, members, kind=self.kind)

    @property
    def _unit_variance(self) -> float:
        whole = self.memory.whole
        cases = whole.detail.cases if isinstance(whole.detail, Events) else whole.count
        dispersion = self.posterior.dispersion(0.5).median
        return self.kind(dispersion).latent_variance(whole.means[-1] * whole.weight / cases)

    @property
    def r_squared(self) -> float:
        """On the link's scale, where chance adds a variance of its own (McKelvey and Zavoina, 1975)."""
        learned, first = self.memory.learned, int(self.design.formula.intercept)
        explained = np.sum((learned.factor[:, :-1] @ self.posterior.mean_weights[first:]) ** 2) / learned.weight
        groups = sum(np.median((root**2)[:, 0].sum(axis=1)) for root in self.posterior.setting_draws[1])
        return float(explained / (explained + groups + self._unit_variance))

    @cached_property
    def prior_shares(self) -> np.ndarray:
        """In the most probable member."""
        if self._snapshot:
            return self._snapshot.prior_shares
        members, size = self.posterior.members, len(self.design.names)
        root = members.roots[members.nodes.weights.argmax(), :size]
        white = self.context.coordinates.translate(self.context.to_raw)[0] @ root
        from_prior = white @ (self.frame.prior[:, :-1] @ root).T
        return np.clip((from_prior**2).sum(axis=1) / (white**2).sum(axis=1), 0, 1)

    def with_strength(self, strength: float) -> LinkPosterior:
        """Where that is quick, the pseudo-rows are fitted again. Otherwise they and the settings are held."""
        frame = replace(self.frame, prior=self.frame.prior * np.sqrt(strength))
        stops, shares = self._ladder.stops
        if len(stops) == 1 and self.memory.learned.count <= _ROWS_TO_REFIT and not frame.n_settings:
            return LinkPosterior.of(self._ladder_of(events_of(self.memory.learned), frame), self.kind)
        held = [replace(each, gaussian=Gaussian(each.gaussian.rows, frame)) for each in stops]
        return LinkPosterior.at_stops(held, shares, frame, self.kind)

    @cached_property
    def _evidence(self) -> SlopeEvidence:
        events, intercept = events_of(self.memory.learned), priors.intercept_row(self.context, self._centre)
        events.all_rows()
        slopes = priors.slope_rows(self.context) / np.sqrt(self.kind.unit_variance)
        return SlopeEvidence(self.posterior, events, self.frame, slopes, intercept, self._ladder_of)

    def log_bayes_factor(self, mixture: GMixture) -> float:
        return self._evidence.log_factor(mixture, self.memory.learned.count)

    def settings(self, level: float) -> dict[str, Estimate]:
        found = {"dispersion": self.posterior.dispersion(level)} if self._has_dispersion else {}
        return found | {name: each for name, each in super().settings(level).items() if name != "noise sd"}

    @property
    def _has_dispersion(self) -> bool:
        return self.dispersion is None or self.dispersion > 0

    @property
    def group_sums(self) -> GroupSums:
        sums = events_of(self.memory.learned).groups
        assert sums is not None
        return sums

    def own_effects(self, grouping: int) -> np.ndarray:
        """From the pseudo-rows. It is infinite for a level with no events, or with nothing else."""
        stops, shares = self._ladder.stops
        pseudo = stops[int(shares.argmax())].gaussian.rows.moments.detail
        assert isinstance(pseudo, GroupSums)
        sums = self.group_sums.groupings[grouping].sums[:, 0]
        rates = self.group_sums.centre[-1] + sums[:, -1] / np.where(sums[:, 0] > 0, sums[:, 0], np.nan)
        effects = np.where(rates < 1e-9 * self.memory.whole.means[-1], -np.inf, self._mean_residuals(pseudo, grouping))
        return np.where(self.kind.has_ceiling & (rates > 1 - 1e-12), np.inf, effects)

    @cached_property
    def without_rows(self) -> Memory:
        def settle(moments: Moments) -> Moments:
            events = moments.detail
            if not isinstance(events, Events) or events.held is None:
                return moments
            ladder = self._ladder if moments is self.memory.learned else self._ladder_of(events, self.frame)
            settled = tuple(each.gaussian.rows for each in ladder.all_rungs())
            return replace(moments, detail=replace(events, held=None, settled=settled))

        return self.memory.mapped(settle)

    @property
    def to_build_on(self) -> Memory:
        held = events_of(self.memory.whole).held
        return self.without_rows if held and held.cells > _MOST_CARRIED else self.memory

    def accepts(self, kind: type[Prior]) -> bool:
        return priors.suits_link(kind)

    @property
    def prior_phrase(self) -> str:
        return (
            self.prior.added_to(priors.AUTOMATIC_PHRASE) if isinstance(self.prior, Beliefs) else priors.AUTOMATIC_PHRASE
        )

    def notices(self) -> Iterator[Notice]:
        if self._snapshot:
            return
        if self.dispersion is None and not self._shows_dispersion and self.memory.whole.count <= len(self.design.names):
            text = (
                "With no more rows than weights, the totals are taken to vary by chance alone. If they also vary from "
                "day to day, the intervals are too narrow: give a row for each day."
            )
            yield Notice(text, "design")
        if not self.memory.is_partial:
            yield from sparse_event_notices(self.design, self.memory.whole, self.posterior, self.prior_shares)

    def method(self, interval: str) -> str:
        parts = self._penalty_sentences("on the link's scale")
        if self.dispersion is None and (self._snapshot or self._shows_dispersion):
            parts.append(f"{self.kind.dispersion_words} had half of its prior at zero, and the rest half-Cauchy(1).")
        elif self._has_dispersion:
            parts.append(f"{self.kind.dispersion_words} was fixed at {self.dispersion or 0:g}.")
        mixed = ", at each of a grid of the settings" if self.posterior.n_members > 1 else ""
        parts.append(
            "The posterior was approximated without sampling, by expectation propagation (or, where the two agree, "
            f"Laplace's method){mixed}; we report posterior means and {interval}."
        )
        return " ".join(parts)
