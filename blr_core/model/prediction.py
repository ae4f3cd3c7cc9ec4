"""Predictions for the rows of a table, a block at a time, with extrapolation flagged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from blr_core.data.cells import match_name
from blr_core.data.table import Table
from blr_core.design.design import Design, EncodedCases
from blr_core.design.learning import rows_for
from blr_core.design.profile import Profile
from blr_core.design.rows import Rows
from blr_core.inference.moments import Moments, spans, triangle
from blr_core.inference.posterior import Posterior
from blr_core.inference.products import product, suits_threads
from blr_core.inference.student import reach
from blr_core.notices import InputError, quote
from blr_core.priors.prior import positive
from blr_core.threads import in_shares

COLUMNS = ("estimate", "mean_lower", "mean_upper", "lower", "upper")


@dataclass(frozen=True, eq=False)
class Predictor:
    design: Design
    profile: Profile
    moments: Moments
    posterior: Posterior

    def centred(self, cases: EncodedCases, size: int) -> np.ndarray:
        """The design matrix in working coordinates, with a row for each column."""
        block = np.empty((len(self.posterior.mean), size))
        columns = [1.0] * self.design.formula.intercept + self.design.columns(cases)
        for column, centre, target in zip(columns, self.posterior.coordinates.centre, block, strict=True):
            np.subtract(column, centre, target)
        return block

    @cached_property
    def _map(self) -> np.ndarray:
        return np.vstack([self.posterior.inverse.T, self.posterior.mean])

    def _runs(self, rows: Rows) -> list[tuple[int, int]]:
        return list(spans(len(rows), len(self._map)))

    def blocks(
        self, rows: Rows, runs: Sequence[tuple[int, int]] = ()
    ) -> Iterator[tuple[slice, EncodedCases, np.ndarray, np.ndarray, np.ndarray]]:
        """For each run of usable rows: its place, its values, its centred design, `xᵀmₙ` and `‖U⁻ᵀx‖²`."""
        for start, stop in runs or self._runs(rows):
            cases = rows.block(slice(start, stop))
            with np.errstate(over="ignore", invalid="ignore"):
                block = self.centred(cases, stop - start)
                mapped = product(self._map, block)
                leverage = np.einsum("ij,ij->j", mapped[:-1], mapped[:-1])
            yield slice(start, stop), cases, block, mapped[-1] + self.posterior.coordinates.offset, leverage

    def table(self, table: Table, level: float, row_weight: float | None = None) -> pd.DataFrame:
        precision = self.design.precision
        if precision and row_weight is None and not match_name(precision.column, table.columns):
            raise InputError(
                f"The model weights its rows by {quote(precision)}, so a new row needs the column "
                f"{quote(precision.column)}. Add it, or give one weight for all rows (`--row-weight`)."
            )
        rows = rows_for(self.design, table, response=False, weighted=row_weight is None)
        fixed = 1.0 if row_weight is None else positive(row_weight, "The row weight")
        half = reach(self.posterior.dof, level) * self.posterior.noise
        result = np.full((len(COLUMNS), len(table)), np.nan) if rows.problems else np.empty((len(COLUMNS), len(table)))
        extrapolated = np.zeros(len(table), bool)

        def fill(runs: Sequence[tuple[int, int]]) -> None:
            for place, _, block, centre, leverage in self.blocks(rows, runs):
                weights, at = rows.precisions_at(place), rows.at(place)
                with np.errstate(invalid="ignore"):
                    mean, new = (
                        half * np.sqrt(leverage),
                        half * np.sqrt(leverage + 1 / (fixed if weights is None else weights)),
                    )
                    for target, values in zip(
                        result, (centre, centre - mean, centre + mean, centre - new, centre + new), strict=True
                    ):
                        target[at] = self.design.to_response_units(values)
                    extrapolated[at] = self.is_unusual(block, leverage)

        runs = self._runs(rows)
        in_shares(fill, runs, worth_it=suits_threads(len(self._map), len(runs)))
        for name, (low, high) in rows.extremes.items():
            known = self.profile.ranges[name]
            if not known.low <= low <= high <= known.high:
                extrapolated[rows.at()] |= self.is_outside(name, rows.values[name][rows.at()])
        frame = pd.DataFrame(result.T, columns=list(COLUMNS), copy=False)
        return frame.assign(extrapolated=extrapolated, reason=pd.Categorical.from_codes(*rows.reasons()))

    def is_outside(self, name: str, values: np.ndarray) -> np.ndarray:
        known = self.profile.ranges[name]
        return (values < known.low) | (values > known.high)

    def is_extrapolated(self, cases: EncodedCases) -> np.ndarray:
        block = self.centred(cases, max(map(len, cases.values()), default=1))
        flagged = self.is_unusual(block, ((self._map[:-1] @ block) ** 2).sum(axis=0))
        for name in cases.keys() & self.profile.ranges.keys():
            flagged = flagged | self.is_outside(name, cases[name])
        return flagged

    def is_unusual(self, block: np.ndarray, leverage: np.ndarray) -> np.ndarray:
        """Whether each case combines its values as the rows did not.

        Either no fitted row could have had its leverage, or its numbers lie far out, given its
        categories, by more than its single most extreme number explains.
        """
        heaviest = 1.001 if self.design.precision is None else 1e3 * self.moments.count / self.moments.weight
        unusual = ~(leverage <= heaviest)
        if self._cloud is not None:
            numbers, whiten, spreads, limit = self._cloud
            far = np.flatnonzero(leverage > self._least_far_leverage)
            values = block[:, far] - (0 if self.design.formula.intercept else self.moments.means[:-1, None])
            distance = ((whiten @ values) ** 2).sum(axis=0)
            unusual[far] |= distance - ((values[numbers] / spreads) ** 2).max(axis=0) > limit
        return unusual

    @cached_property
    def _least_far_leverage(self) -> float:
        """`‖Wx‖² ≤ ‖WUᵀ‖²·‖U⁻ᵀx‖²`, so most cases are cleared by the leverage that is already at hand."""
        if self._cloud is None or not self.design.formula.intercept:
            return -1.0
        _, whiten, _, limit = self._cloud
        return limit / np.linalg.norm(whiten @ self.posterior.factor.T, 2) ** 2

    @cached_property
    def _cloud(self) -> tuple[list[int], np.ndarray, np.ndarray, float] | None:
        """The straight number columns, a map to their Mahalanobis coordinates, their spreads, and the limit."""
        first, spreads = int(self.design.formula.intercept), self.moments.spreads
        groups, numbers = list[int](), list[int]()
        for term, span in self.design.spans.items():
            if len(term) == 1 and term[0].column in self.design.levels:
                groups += span
            elif len(term) == 1 and term[0].basis in (None, "poly") and spreads[span[0] - first] > 0:
                numbers.append(span[0])
        spare = self.moments.count - len(groups) - len(numbers)
        if not numbers or len(numbers) + len(groups) < 2 or spare < 3:
            return None
        chosen = [column - first for column in groups + numbers]
        scales = np.where(spreads[chosen] > 0, spreads[chosen], 1)
        unit = self.moments.factor[:, chosen] / scales / np.sqrt(self.moments.weight)
        # Columns that are exact combinations get a sliver of spread, so that only breaking the tie counts as far.
        whiten = np.zeros((len(numbers), len(self.posterior.mean)))
        whiten[:, groups + numbers] = (
            np.linalg.inv(triangle(unit, 1e-6 * np.eye(len(chosen)))).T[len(groups) :] / scales
        )
        tail = min(1e-3, 0.1 / self.moments.count)
        limit = special.chdtri(len(numbers), tail) * self.moments.count / spare
        return numbers, whiten, scales[len(groups) :, None], float(limit)
