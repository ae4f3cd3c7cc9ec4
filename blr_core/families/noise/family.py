"""What the families share whose noise has settings: each member whitens the same rows in its own way."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from blr_core import limits
from blr_core.design.design import Design
from blr_core.design.rows import Rows
from blr_core.families.noise.solution import NoiseSolution
from blr_core.families.normal import Normal
from blr_core.inference.memory import Memory
from blr_core.inference.moments import Moments
from blr_core.inference.noise.block import Block
from blr_core.inference.noise.ensemble import Ensemble
from blr_core.inference.noise.posterior import NoisePosterior
from blr_core.notices import InputError
from blr_core.priors import Automatic
from blr_core.priors.prior import Prior, PriorContext

_FEWEST_SPARE = 3


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows in the forms that a family needs. `plain` solves them under Automatic, together with earlier ones.

    Those have been faded, so that each counts for `keep` of what it did.
    """

    block: Block
    situation: tuple[np.ndarray, ...]
    plain: NoiseSolution
    keep: float = 1.0


@dataclass(frozen=True)
class NoiseFamily(Normal):
    is_additive = False
    reads_back = False
    method: ClassVar[str]

    @abstractmethod
    def _first(self, batch: Batch) -> Ensemble:
        """Places the members."""

    @abstractmethod
    def _later(self, earlier: Ensemble, batch: Batch) -> Ensemble:
        """With these rows too."""

    @abstractmethod
    def _settings(self, posterior: NoisePosterior) -> dict[str, np.ndarray]:
        """Draws of what it learned besides the noise's size, by name."""

    def solve(self, design: Design, memory: Memory, prior: Prior, context: PriorContext) -> NoiseSolution:
        return NoiseSolution(design, memory, prior, context, self._settings, self.method)

    def solved_alone(self, design: Design, moments: Moments) -> NoiseSolution:
        """Under the Automatic prior, scaled to these rows."""
        memory = Memory.of(moments)
        return self.solve(design, memory, Automatic(), PriorContext.of(design, memory))

    def added(self, design: Design, rows: Rows) -> Moments:
        return super().reduce(design, rows)

    def reduce(
        self, design: Design, rows: Rows, places: np.ndarray | None = None, shares: np.ndarray | None = None
    ) -> Moments:
        moments = super().reduce(design, rows, places, shares)
        if not moments.count:
            return moments
        batch = self._batch(design, rows, places, shares, moments)
        self._require_noise(design, batch.plain.context)
        return replace(moments, whitened=self._first(batch))

    def continued(self, design: Design, rows: Rows | None, earlier: Moments, batch: Moments, keep: float) -> Moments:
        earlier = earlier.faded(keep)
        ensemble = earlier.whitened
        assert isinstance(ensemble, Ensemble) and rows is not None
        moments = earlier + batch
        later = replace(self._batch(design, rows, None, None, moments), keep=keep)
        return replace(moments, whitened=self._later(ensemble, later))

    def _require_noise(self, design: Design, context: PriorContext) -> None:
        if design.precision:
            raise InputError(f"The {self.name} family takes no row weights. Remove them, or choose the normal family.")
        if design.n_columns > limits.NOISE_COLUMNS:
            raise InputError(
                f"The {self.name} family takes at most {limits.NOISE_COLUMNS} weights. "
                "Use fewer terms, or the normal family."
            )
        context.require_variation()
        if context.spectrum.dof < _FEWEST_SPARE or context.spectrum.rss < 1e8 * context.moments.rounding:
            raise InputError(
                f"There are too few rows, or too little scatter, for the {self.name} family to learn the noise from. "
                "Add rows, remove terms, or choose the normal family."
            )

    def _batch(
        self, design: Design, rows: Rows, places: np.ndarray | None, shares: np.ndarray | None, moments: Moments
    ) -> Batch:
        cases = self.with_inputs(design, rows).block(slice(None) if places is None else places)
        response, groupings, first = design.response(cases), design.formula.groupings, design.formula.intercept
        columns = np.ones((design.n_columns + 2, len(response)))
        for target, column, centre in zip(columns[1:], [*design.columns(cases), response], moments.means, strict=True):
            np.subtract(column, centre, target)
        block = Block(
            columns,
            moments.means,
            None if shares is None else np.maximum(shares, 1e-150),
            tuple(cases[each.key] for each in groupings),
            tuple(len(design.groups[each.name]) for each in groupings),
            tuple(tuple(place - first for place in design.slope_places(each)) for each in groupings),
        )
        situation = tuple(np.broadcast_to(each, len(response)) for each in self.situation(design, cases))
        return Batch(block, situation, self.solved_alone(design, moments))
