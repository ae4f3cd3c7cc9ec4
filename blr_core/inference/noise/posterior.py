"""The posterior of a model whose noise has settings: a mixture over those, and over the spreads of any penalties."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blr_core.inference.distribution import Estimate
from blr_core.inference.mixed.levels import Levels
from blr_core.inference.mixed.mixture import Mixture
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.posterior import Members, MixedPosterior
from blr_core.inference.noise.noise import Noise, Outlook
from blr_core.inference.posterior import DesignRows, Forecast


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

    def _locate(
        self, block: np.ndarray, groups: dict[int, tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        if not groups:
            return super()._locate(block, groups)
        centres, leverage = zip(*(single._locate(block, groups) for single in self._singles), strict=True)
        return np.hstack(centres), np.hstack(leverage)

    def _locate_given(self, rows: DesignRows, outlook: Outlook) -> tuple[np.ndarray, np.ndarray]:
        """What is carried over from earlier rows is taken off the columns, and added back to the centre."""
        if outlook.carried is None:
            return self.locate_rows(rows)
        coordinates, first = self.coordinates, 1 - int(self.coordinates.intercept)
        block, zs = coordinates.centred(rows.columns, rows.size), [each.z(rows) for each in self.slopes]
        centres, leverage = np.empty((2, rows.size, self.n_members))
        for k, single in enumerate(self._singles):
            carried = outlook.carried(k)
            constant, columns, groups = carried[0], carried[first:-1], {}
            for place, codes in enumerate(rows.levels or ()):
                slopes = self.slopes[place]
                moved = columns[list(slopes.columns)] - np.outer(slopes.centre, constant)
                groups[place] = codes, zs[place] - np.vstack([constant, moved])
            own = single._locate(block - (columns - np.outer(coordinates.centre, constant)), groups)
            centres[:, k] = own[0][:, 0] + carried[-1] + coordinates.offset * (1 - constant)
            leverage[:, k] = own[1][:, 0]
        return centres, leverage

    def forecast(self, rows: DesignRows) -> Forecast:
        outlook = self.noise.ahead(rows)
        centres, leverage = self._locate_given(rows, outlook)
        leverage = leverage + outlook.shared
        unseen = leverage + outlook.unplaced + self._new_groups(rows)
        new = self.noise.new_rows(self.members, centres, unseen, outlook.own / np.expand_dims(rows.precisions, -1))
        return Forecast(self._mixture(centres, leverage, np.inf), new, np.zeros(rows.size))

    def _behind(self, rows: DesignRows, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns = [1.0, *rows.columns[int(self.coordinates.intercept) :], observed]
        outlook = self.noise.behind(rows, np.array(np.broadcast_arrays(*columns), float))
        return *self._locate_given(rows, outlook), outlook.own

    def leave_one_out(self, rows: DesignRows, observed: np.ndarray) -> tuple[Mixture, np.ndarray]:
        predicted, shares = self.noise.left_out(self.members, observed, *self._behind(rows, observed))
        return predicted, shares @ self.members.nodes.weights

    def row_weights(self, rows: DesignRows, observed: np.ndarray) -> np.ndarray:
        centres, _, own = self._behind(rows, observed)
        misses = (observed[:, None] - centres) / self.members.noises
        return np.exp(np.log(self.noise.precisions(own, misses)) @ self.members.nodes.weights)

    @cached_property
    def noise_draws(self) -> np.ndarray:
        """Of the noise's settings, jointly with `setting_draws`."""
        nodes = replace(self.members.nodes, settings=self.noise.settings, blur=self.noise.blur)
        return nodes.draw(len(self.setting_draws[0]), np.random.default_rng(1))[1]

    def noise_sd(self, level: float) -> Estimate:
        return Estimate.of_draws(self.setting_draws[0] * self.noise.sizes(self.noise_draws), level)
