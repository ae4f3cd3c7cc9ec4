"""What the design's columns were like over the learned rows, whatever the family and the prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from blr_core.design.design import Design
from blr_core.inference.moments import Moments, triangle
from blr_core.priors.prior import PriorContext


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    design: Design
    _context: PriorContext

    @property
    def _moments(self) -> Moments:
        return self._context.moments

    @property
    def aliased(self) -> list[str]:
        """The weights that the rows cannot tell apart."""
        return self._context.aliased

    @property
    def rank(self) -> int:
        return self._context.spectrum.rank

    @property
    def spare_rows(self) -> float:
        """Those left to judge the noise by, once each weight has taken one."""
        return self._context.spectrum.dof

    @property
    def response_spread(self) -> float:
        return self._context.spectrum.response_scale

    @property
    def fit_is_perfect(self) -> bool:
        return self._context.spectrum.rss < 1e4 * self._moments.rounding

    @property
    def least_squares_r2(self) -> float:
        total = self._moments.factor[:, -1] @ self._moments.factor[:, -1]
        return 1 - self._context.spectrum.rss / total if total else np.nan

    @property
    def average_row_weight(self) -> float:
        return self._moments.weight / self._moments.count

    @cached_property
    def spreads(self) -> np.ndarray:
        """The standard deviation of each raw weight's column; 1 for the intercept and for a constant one."""
        first = int(self.design.formula.intercept)
        raw = self._moments.factor[:, :-1] @ np.linalg.inv(self._context.to_raw[first:, first:])
        spreads = np.append(np.ones(first), np.linalg.norm(raw, axis=0) / np.sqrt(self._moments.weight))
        return np.where(spreads > 0, spreads, 1)

    def inflations(self, weights: Sequence[int]) -> np.ndarray:
        """How many times the others among these weights multiply each one's variance, beyond what chance would."""
        moments, first = self._moments, int(self.design.formula.intercept)
        factor = moments.select([place - first for place in weights]).factor[:-1, :-1]
        if not factor.diagonal().all():
            return np.ones(len(weights))
        inflations = (np.linalg.inv(factor / np.linalg.norm(factor, axis=0)) ** 2).sum(axis=1)
        return inflations * (moments.count - len(weights)) / (moments.count - 1)

    def is_unusual(self, columns: Sequence[np.ndarray], leverage: np.ndarray, clear_below: float = -1) -> np.ndarray:
        """Whether each case combines its values as the rows did not. `columns` are the design's, with no intercept.

        Either no fitted row could have had its leverage, or its numbers lie far out, given its categories, by more
        than its single most extreme number explains. The second is not tried at a leverage below `clear_below`.
        """
        heaviest = 1.001 if self.design.precision is None else 1e3 / self.average_row_weight
        unusual = ~(leverage <= heaviest)
        far = np.flatnonzero(leverage > clear_below)
        if (cloud := self.cloud) and len(far):
            values = np.empty((len(cloud.columns), len(far)))
            for target, place in zip(values, cloud.columns, strict=True):
                column = columns[place]
                target[:] = (column[far] if len(column) > 1 else column) - self._moments.means[place]
            values /= cloud.spreads[:, None]
            distance = ((cloud.whiten @ values) ** 2).sum(axis=0)
            unusual[far] |= distance - (values[-len(cloud.whiten) :] ** 2).max(axis=0) > cloud.limit
        return unusual

    @cached_property
    def cloud(self) -> Cloud | None:
        moments, first = self._moments, int(self.design.formula.intercept)
        levels, numbers, spreads = list[int](), list[int](), moments.spreads
        for term, span in self.design.spans.items():
            if len(term) == 1 and term[0].column in self.design.levels:
                levels += [place - first for place in span]
            elif len(term) == 1 and term[0].shape.starts_straight and spreads[span[0] - first] > 0:
                numbers.append(span[0] - first)
        chosen = levels + numbers
        spare = moments.count - len(chosen)
        if not numbers or len(chosen) < 2 or spare < 3:
            return None
        scales = np.where(spreads[chosen] > 0, spreads[chosen], 1)
        unit = moments.factor[:, chosen] / scales / np.sqrt(moments.weight)
        # Columns that are exact combinations get a sliver of spread, so that only breaking the tie counts as far.
        whiten = np.linalg.inv(triangle(unit, 1e-6 * np.eye(len(chosen)))).T[len(levels) :]
        limit = special.chdtri(len(numbers), min(1e-3, 0.1 / moments.count)) * moments.count / spare
        return Cloud(chosen, scales, whiten, float(limit))


@dataclass(frozen=True, eq=False)
class Cloud:
    """The `columns` of the categories and then of the straight numbers.

    Once centred and divided by their `spreads`, `whiten` maps them to the numbers' Mahalanobis coordinates.
    """

    columns: list[int]
    spreads: np.ndarray
    whiten: np.ndarray
    limit: float
