"""The posterior of a model with penalties: conjugate members, one for each node of its settings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from blr_core.inference.conjugate import ellipse_of, left_out, noise_draws, predictive
from blr_core.inference.coordinates import Coordinates
from blr_core.inference.distribution import Distribution, Estimate, check_level
from blr_core.inference.mixed.levels import Levels
from blr_core.inference.mixed.loadings import Loadings, located
from blr_core.inference.mixed.mixture import Mixture
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.penalties import Penalties
from blr_core.inference.moments import triangle
from blr_core.inference.posterior import DesignRows, Forecast, Posterior, Sampler, batches

_DRAWS = 8000
# For each grouping whose effects count: the rows' levels, and their `z`.
Groups = dict[int, tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Members:
    """In each, the working weights are Student-t with a centre in `means`, and scale matrix `noise²·root·rootᵀ`."""

    nodes: Nodes
    means: np.ndarray
    roots: np.ndarray
    noises: np.ndarray
    dof: float


@dataclass(frozen=True, eq=False)
class Slopes:
    """A grouping's `z` is 1, and then these of the design's columns less their `centre`."""

    columns: tuple[int, ...]
    centre: np.ndarray

    def z(self, rows: DesignRows) -> np.ndarray:
        z = np.ones((1 + len(self.columns), rows.size))
        for target, column, centre in zip(z[1:], self.columns, self.centre, strict=True):
            target[:] = rows.columns[column] - centre
        return z


@dataclass(frozen=True, eq=False)
class MixedPosterior(Posterior):
    """The `largest` grouping's effects follow from its `levels`. Those of the others are weights, from their `starts`.

    A grouping with neither has no level that it knows.
    """

    coordinates: Coordinates
    penalties: Penalties
    slopes: tuple[Slopes, ...]
    members: Members
    largest: int = -1
    levels: Levels | None = None
    starts: dict[int, int] = field(default_factory=dict)
    log_evidence: float | None = None

    @property
    def _width(self) -> int:
        return len(self.coordinates.centre)

    @property
    def n_members(self) -> int:
        return len(self.members.noises)

    @property
    def cells_a_row(self) -> int:
        return self.n_members + self.members.means.shape[1]

    @cached_property
    def _group_roots(self) -> list[np.ndarray]:
        return self.penalties.roots(self.members.nodes.settings)

    @cached_property
    def mean_weights(self) -> np.ndarray:
        return self.members.nodes.weights @ self.members.means[:, : self._width]

    @property
    def knows_noise(self) -> bool:
        return bool(np.isinf(self.members.dof))

    def _mixture(self, centres: np.ndarray, leverage: np.ndarray, precisions: np.ndarray | float) -> Mixture:
        members = self.members
        own = predictive(centres, leverage, np.expand_dims(precisions, -1), members.noises, members.dof)
        return Mixture(members.nodes.weights, own)

    def combine(self, combinations: np.ndarray) -> Mixture:
        rows, constants = self.coordinates.translate(combinations)
        centres, leverage = self._locate(rows.T, {})
        return self._mixture(centres + constants[:, None], leverage, np.inf)

    def _widened(self, block: np.ndarray, groups: Groups) -> np.ndarray:
        """Working rows, one a column of `block`, followed by what they take of the smaller groupings' effects."""
        x = np.zeros((self.members.means.shape[1] if groups else self._width, block.shape[1]))
        x[: self._width] = block
        for place, (codes, z) in groups.items():
            if place in self.starts:
                known = np.flatnonzero(codes >= 0)
                x[self.starts[place] + codes[known] * len(z) + np.arange(len(z))[:, None], known] = z[:, known]
        return x

    def _loadings(self, block: np.ndarray, groups: Groups, members: Iterable[int]) -> Iterator[Loadings]:
        """For working rows, under each of these members."""
        for holder, own in self._holders(members) if groups else [(self, members)]:
            yield from holder._own_loadings(block, groups, own)

    def _holders(self, members: Iterable[int]) -> Iterator[tuple[MixedPosterior, Iterable[int]]]:
        """The posteriors that know these members' group effects, with the members' places in each."""
        yield self, members

    def _own_loadings(self, block: np.ndarray, groups: Groups, members: Iterable[int]) -> Iterator[Loadings]:
        x = self._widened(block, groups)
        own = groups.get(self.largest)
        between = self.levels.rows_of(np.maximum(own[0], 0)).swapaxes(1, 2) if own and self.levels else np.empty(0)
        for k in members:
            rest, centre, on_levels = x, np.zeros(1), []
            for place, (codes, z) in groups.items():
                root = self._group_roots[place][k]
                if place == self.largest and self.levels:
                    gain, white = self.levels.given_weights(root, codes, z)
                    pull = np.einsum("an,acn->cn", gain, between)
                    rest, centre = x - pull[:-1], pull[-1]
                else:
                    white = root.T @ z * (codes < 0) if place in self.starts else root.T @ z
                on_levels.append((codes, white))
            centre = centre + self.members.means[k, : len(x)] @ rest
            yield Loadings(centre, self.members.roots[k, : len(x)].T @ rest, tuple(on_levels))

    def _locate(self, block: np.ndarray, groups: Groups) -> tuple[np.ndarray, np.ndarray]:
        """Each member's centre for these working rows, and its variance over `σ²`."""
        return located(self._loadings(block, groups, range(self.n_members)))

    def _working(self, rows: DesignRows) -> tuple[np.ndarray, Groups]:
        groups = {place: (codes, self.slopes[place].z(rows)) for place, codes in enumerate(rows.levels or ())}
        return self.coordinates.centred(rows.columns, rows.size), groups

    def locate_rows(self, rows: DesignRows) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(over="ignore", invalid="ignore"):
            centres, leverage = self._locate(*self._working(rows))
        return centres + self.coordinates.offset, leverage

    def rough_fit(self, rows: DesignRows) -> np.ndarray:
        ((holder, (likeliest,)),) = self._holders([int(self.members.nodes.weights.argmax())])
        return holder._centres(*self._working(rows), likeliest) + self.coordinates.offset + rows.offsets

    def _centres(self, block: np.ndarray, groups: Groups, member: int) -> np.ndarray:
        """Those of `_loadings`. With no variance to find, the work is for each level and not for each row."""
        x, weights = self._widened(block, groups), self.members.means[member]
        centres = weights[: len(x)] @ x
        if self.largest not in groups or not self.levels:
            return centres
        codes, z = groups[self.largest]
        effects = self.levels.mean_effects(self._group_roots[self.largest][member], weights)
        return centres + (effects.take(np.maximum(codes, 0), axis=1) * z).sum(axis=0) * (codes >= 0)

    def simulate(self, rows: DesignRows, draws: int, random: np.random.Generator) -> Iterator[np.ndarray]:
        counts = np.bincount(self.members.nodes.draw(draws, random)[0])
        members = np.flatnonzero(counts).tolist()
        for k, (means, noise) in zip(members, self._sources(rows, members), strict=True):
            for size in batches(int(counts[k]), rows.size):
                sigma = self._noise_draws(np.full(size, k), random)[:, None]
                yield means.centre + sigma * (means.draw(size, random) + noise(size, random))

    def _sources(self, rows: DesignRows, members: list[int]) -> Iterator[tuple[Loadings, Sampler]]:
        """Under each member: the rows' means, and their noise over `σ`."""

        def noise(size: int, random: np.random.Generator) -> np.ndarray:
            return random.standard_normal((size, rows.size)) / np.sqrt(rows.precisions)

        for each in self._loadings(*self._working(rows), members):
            yield replace(each, centre=each.centre + self.coordinates.offset), noise

    def forecast(self, rows: DesignRows) -> Forecast:
        """Where no levels are given, the mean is that of an average group, and the new row is from a new one."""
        centres, leverage = self.locate_rows(rows)
        unseen = leverage + self._new_groups(rows)
        mean, new = self._mixture(centres, leverage, np.inf), self._mixture(centres, unseen, rows.precisions)
        return Forecast(mean, new, np.zeros(rows.size))

    def _new_groups(self, rows: DesignRows) -> np.ndarray | float:
        pairs = zip(self._group_roots, self.slopes, strict=True) if rows.levels is None else ()
        return sum((((roots.swapaxes(1, 2) @ slopes.z(rows)) ** 2).sum(axis=1).T for roots, slopes in pairs), 0.0)

    def leave_one_out(self, rows: DesignRows, observed: np.ndarray) -> tuple[Distribution, np.ndarray]:
        members, precisions = self.members, np.expand_dims(rows.precisions, -1)
        own, shares = left_out(observed[:, None], *self.locate_rows(rows), precisions, members.noises, members.dof)
        return Mixture.without(members.nodes.weights, own, observed), shares @ members.nodes.weights

    def effects(self, grouping: int, levels: np.ndarray, z: np.ndarray) -> Mixture:
        """`zᵀ` times each of these levels' effects."""
        groups = {grouping: (levels, np.repeat(z[:, None], len(levels), axis=1))}
        return self._mixture(*self._locate(np.zeros((self._width, len(levels))), groups), np.inf)

    def _noise_draws(self, picks: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return noise_draws(self.members.noises[picks], self.members.dof, len(picks), random)[:, 0]

    def draw(self, combinations: np.ndarray, draws: int, seed: int = 0) -> np.ndarray:
        members, random = self.members, np.random.default_rng(seed)
        picks = random.choice(self.n_members, draws, p=members.nodes.weights)
        normal = random.standard_normal((draws, members.means.shape[1])) * self._noise_draws(picks, random)[:, None]
        weights = members.means[picks, : self._width]
        for k in np.unique(picks):
            weights[picks == k] += normal[picks == k] @ members.roots[k, : self._width].T
        rows, constants = self.coordinates.translate(combinations)
        return weights @ rows.T + constants

    def ellipse(self, pair: np.ndarray, level: float, points: int = 81) -> np.ndarray:
        """The one with the shape of the posterior's covariance, at the size that holds this share of its draws."""
        draws = self.draw(pair, _DRAWS // 2)
        centre = self.combine(pair).mean
        root = triangle(draws - centre).T / np.sqrt(len(draws))
        distances = np.linalg.norm((draws - centre) @ np.linalg.pinv(root, 1e-12).T, axis=1)
        return ellipse_of(centre, root, float(np.quantile(distances, check_level(level))), points)

    @cached_property
    def setting_draws(self) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
        """Joint draws of `σ`, of each grouping's `Λ`, and of the smooths' `τ`."""
        random = np.random.default_rng(0)
        picks, settings = self.members.nodes.draw(_DRAWS, random)
        return self._noise_draws(picks, random), self.penalties.roots(settings), self.penalties.amplitudes(settings)

    def noise_sd(self, level: float) -> Estimate:
        return Estimate.of_draws(self.setting_draws[0], level)
