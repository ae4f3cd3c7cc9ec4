"""The posterior of a model whose noise has settings: a mixture over those, and over the spreads of any penalties."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blr_core.inference.distribution import Estimate
from blr_core.inference.mixed.levels import Levels
from blr_core.inference.mixed.loadings import Loadings, located
from blr_core.inference.mixed.mixture import Mixture
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.posterior import Members, MixedPosterior
from blr_core.inference.noise.noise import Noise, Outlook
from blr_core.inference.posterior import DesignRows, Forecast, Sampler

_STRETCHES = 100
# A row is not scored while the weights' uncertainty is this many times the noise's variance.
_TOO_EARLY = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class NoisePosterior(MixedPosterior):
    """`noise` has an entry for each member, and so has `own_levels` if there are groups."""

    noise: Noise
    own_levels: tuple[Levels | None, ...] = ()

    @property
    def is_ordered(self) -> bool:
        return self.noise.is_ordered

    @cached_property
    def _singles(self) -> list[MixedPosterior]:
        members, result = self.members, []
        for k, levels in enumerate(self.own_levels or [None] * self.n_members):
            own = slice(k, k + 1)
            nodes = Nodes(members.nodes.settings[own], np.ones(1), 0.0, members.nodes.blur)
            single = Members(nodes, members.means[own], members.roots[own], members.noises[own], members.dof)
            result.append(
                MixedPosterior(self.coordinates, self.penalties, self.slopes, single, self.largest, levels, self.starts)
            )
        return result

    def _holders(self, members: Iterable[int]) -> Iterator[tuple[MixedPosterior, Iterable[int]]]:
        return ((self._singles[k], [0]) for k in members)

    def _given(self, block: np.ndarray, carried: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The working columns less what is carried over from earlier rows, and the part of the response that is."""
        coordinates, constant = self.coordinates, carried[0]
        columns = carried[1 - int(coordinates.intercept) : -1] - np.outer(coordinates.centre, constant)
        return block - columns, carried[-1] + coordinates.offset * (1 - constant)

    def _loadings_given(self, rows: DesignRows, outlook: Outlook, members: Iterable[int]) -> Iterator[Loadings]:
        block, groups = self._working(rows)
        if outlook.carried is None:
            for each in self._loadings(block, groups, members):
                yield replace(each, centre=each.centre + self.coordinates.offset)
            return
        for k in members:
            carried, own_groups = outlook.carried(k), {}
            constant, columns = carried[0], carried[1 - int(self.coordinates.intercept) : -1]
            for place, (codes, z) in groups.items():
                slopes = self.slopes[place]
                moved = columns[list(slopes.columns)] - np.outer(slopes.centre, constant)
                own_groups[place] = codes, z - np.vstack([constant, moved])
            own, known = self._given(block, carried)
            (each,) = self._loadings(own, own_groups, [k])
            yield replace(each, centre=each.centre + known)

    def _locate_given(self, rows: DesignRows, outlook: Outlook) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(over="ignore", invalid="ignore"):
            return located(self._loadings_given(rows, outlook, range(self.n_members)))

    def _sources(self, rows: DesignRows, members: list[int]) -> Iterator[tuple[Loadings, Sampler]]:
        means = self._loadings_given(rows, self.noise.ahead(rows), members)
        return zip(means, self.noise.samplers(rows, members), strict=True)

    def forecast(self, rows: DesignRows) -> Forecast:
        outlook = self.noise.ahead(rows)
        centres, leverage = self._locate_given(rows, outlook)
        leverage = leverage + outlook.shared
        unseen = leverage + outlook.unplaced + self._new_groups(rows)
        new = self.noise.new_rows(self.members, centres, unseen, outlook.own / np.expand_dims(rows.precisions, -1))
        return Forecast(self._mixture(centres, leverage, np.inf), new, np.zeros(rows.size))

    def _behind(self, rows: DesignRows, observed: np.ndarray) -> Outlook:
        columns = [np.ones(1), *rows.columns[int(self.coordinates.intercept) :], observed]
        return self.noise.behind(rows, np.array(np.broadcast_arrays(*columns), float))

    def leave_one_out(self, rows: DesignRows, observed: np.ndarray) -> tuple[Mixture, np.ndarray]:
        outlook = self._behind(rows, observed)
        if self.is_ordered and not self.slopes and rows.size:
            return self._from_earlier_rows(rows, observed, outlook)
        located = self._locate_given(rows, outlook)
        predicted, shares = self.noise.left_out(self.members, observed, *located, outlook.own)
        return predicted, shares @ self.members.nodes.weights

    def _from_earlier_rows(
        self, rows: DesignRows, observed: np.ndarray, outlook: Outlook
    ) -> tuple[Mixture, np.ndarray]:
        """With the later rows taken out of the weights too, a stretch at a time. The noise's settings are kept."""
        assert outlook.carried
        members, order = self.members, np.argsort(np.broadcast_to(rows.situation[0], rows.size), kind="stable")
        block = self.coordinates.centred(rows.columns, rows.size)
        centres, leverage = np.empty((2, rows.size, self.n_members))
        for k, sizes in enumerate(np.sqrt(outlook.own.T)):
            own, known = self._given(block, outlook.carried(k))
            misses = (observed - known - members.means[k] @ own) / sizes
            errors, doubts = _before_each((members.roots[k].T @ own / sizes)[:, order], misses[order])
            centres[order, k] = observed[order] - errors * sizes[order]
            leverage[order, k] = doubts * sizes[order] ** 2
        doubt = leverage / outlook.own @ members.nodes.weights
        shares = np.where(doubt > _TOO_EARLY, 1 - 1e-12, doubt / (1 + doubt))
        return self.noise.new_rows(members, centres, leverage, outlook.own), shares

    def row_weights(self, rows: DesignRows, observed: np.ndarray) -> np.ndarray:
        outlook = self._behind(rows, observed)
        misses = (observed[:, None] - self._locate_given(rows, outlook)[0]) / self.members.noises
        return np.exp(np.log(self.noise.precisions(outlook.own, misses)) @ self.members.nodes.weights)

    @cached_property
    def noise_draws(self) -> np.ndarray:
        """Of the noise's settings, jointly with `setting_draws`."""
        nodes = replace(self.members.nodes, settings=self.noise.settings, blur=self.noise.blur)
        return nodes.draw(len(self.setting_draws[0]), np.random.default_rng(1))[1]

    def noise_sd(self, level: float) -> Estimate:
        return Estimate.of_draws(self.setting_draws[0] * self.noise.sizes(self.noise_draws), level)


def _before_each(columns: np.ndarray, misses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's miss and leverage once its own stretch and all later ones are unlearned.

    The rows have unit noise, in coordinates where the posterior of all of them is standard normal.
    """
    (width, size), length = columns.shape, -(-columns.shape[1] // _STRETCHES)
    padded = np.pad(np.vstack([columns, misses]), ((0, 0), (0, -size % length)))
    stretches = padded.reshape(width + 1, -1, length).swapaxes(0, 1)
    x = stretches[:, :-1]
    later = np.cumsum((x @ stretches.swapaxes(1, 2))[::-1], axis=0)[::-1]
    # Before the first rows a flat prior leaves nothing, and a sample's rows overstate what they took part in.
    values, vectors = np.linalg.eigh(np.eye(width) - later[:, :, :-1])
    roots = vectors.swapaxes(1, 2) / np.sqrt(np.maximum(values, 1e-10))[:, :, None]
    white = roots @ x
    errors = stretches[:, -1] + (white * (roots @ later[:, :, -1:])).sum(axis=1)
    return errors.ravel()[:size], (white**2).sum(axis=1).ravel()[:size]
