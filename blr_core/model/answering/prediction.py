"""Forecasts for cases and for the rows of a table, a block at a time, with extrapolation flagged."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from blr_core.data.cells import match_name
from blr_core.data.columns.reading import Reading
from blr_core.data.table import Table
from blr_core.design.design import Design, EncodedCases, case_count
from blr_core.design.learning import rows_for
from blr_core.design.profile import Profile
from blr_core.design.rows import Rows
from blr_core.families import Family
from blr_core.families.links import Link
from blr_core.inference.blocks import spans
from blr_core.inference.conjugate import ConjugatePosterior
from blr_core.inference.distribution import Distribution, check_level
from blr_core.inference.links.posterior import LinkPosterior
from blr_core.inference.posterior import DesignRows, Forecast, Posterior
from blr_core.inference.products import suits_threads
from blr_core.model.answering.totals import Total, total_of
from blr_core.model.column_summary import ColumnSummary
from blr_core.notices import InputError, Notice, quote
from blr_core.priors.prior import positive
from blr_core.threads import shared_out

COLUMNS = ("estimate", "mean_lower", "mean_upper", "lower", "upper")


@dataclass(frozen=True, eq=False)
class Predictor:
    design: Design
    family: Family
    profile: Profile
    columns: ColumnSummary
    link: Link
    posterior: Posterior

    @property
    def weights_by_response(self) -> bool:
        precision = self.design.precision
        return precision is not None and precision.column == self.design.formula.response.column

    @property
    def needs_row_weight(self) -> bool:
        """Whether a new row's weight must be stated, since neither its predictors nor its prediction give it."""
        precision, design = self.design.precision, self.design
        if precision is None or self.weights_by_response:
            return False
        return precision.column not in design.formula.predictors or precision.column in design.levels

    @property
    def is_yes_or_no(self) -> bool:
        """Whether a row is one yes or no, so that an interval for its outcome would hold both."""
        return bool(self.design.tally and self.design.tally.labels)

    @property
    def has_own_mean(self) -> bool:
        """Whether the estimate is a median, with a mean above it. Under heavy tails there is none to give."""
        return self.link.middle == "median" and not self.family.discounts

    @property
    def has_one_band(self) -> bool:
        """Whether a new row's chance is that of any other with its predictors."""
        posterior = self.posterior
        is_steady = isinstance(posterior, LinkPosterior) and not posterior.dispersions.any()
        return self.link.is_chance and is_steady and not self.design.formula.groupings

    @property
    def draws_one_band(self) -> bool:
        """The curve of a count with an exposure is a rate, which says nothing of one row's count."""
        return self.has_one_band or (self.design.formula.offset is not None and not self.link.is_chance)

    def _rows(self, cases: EncodedCases, size: int, precisions: np.ndarray | float | None = None) -> DesignRows:
        keys, levels = [grouping.key for grouping in self.design.formula.groupings], None
        if any(key in cases for key in keys):
            levels = tuple(np.broadcast_to(cases.get(key, -1), size) for key in keys)
        with np.errstate(over="ignore", invalid="ignore"):
            columns, situation = self.design.all_columns(cases), self.family.situation(self.design, cases)
        precisions = 1.0 if precisions is None else precisions
        return DesignRows(columns, size, precisions, levels, situation, offsets=self.design.offset(cases))

    def precisions(self, cases: EncodedCases, size: int, row_weight: float | None = None) -> np.ndarray | float:
        """`ω` for new rows: as stated; or from a predictor; or from the predicted response; or the average row's."""
        precision = self.design.precision
        if row_weight is not None:
            return positive(row_weight, "The row weight")
        if precision is None or self.needs_row_weight:
            return self.columns.average_row_weight
        if self.weights_by_response:
            values = self.link.inverse(self.posterior.forecast(self._rows(cases, size)).mean.median)
        else:
            values = cases[precision.column]
        return np.clip(np.abs(values), 1e-100, 1e100) ** precision.power

    def forecast(
        self, cases: EncodedCases, row_weight: float | None = None, posterior: Posterior | None = None
    ) -> Forecast:
        """`posterior` may be another of the same design: the prior's picture, or a step of a replay."""
        size = case_count(cases)
        rows = self._rows(cases, size, self.precisions(cases, size, row_weight))
        return (posterior or self.posterior).forecast(rows)

    def _runs(self, rows: Rows) -> list[tuple[int, int]]:
        return list(spans(len(rows), self.design.n_columns + 1 + self.posterior.cells_a_row))

    def _blocks(self, rows: Rows, together: bool = False) -> Iterator[tuple[DesignRows, np.ndarray]]:
        """Each run of usable rows, with its responses."""
        rows = self.family.with_inputs(self.design, rows)
        for start, stop in [(0, len(rows))] if together or not len(rows) else self._runs(rows):
            cases, precisions = rows.block(slice(start, stop)), rows.precisions_at(slice(start, stop))
            block = self._rows(cases, stop - start, precisions)
            if self.design.tally:
                trials = np.ones(block.size) if rows.trials is None else rows.trials[rows.at(slice(start, stop))]
                block = replace(block, trials=trials)
            yield block, self.design.response(cases)

    def as_new(self, rows: Rows) -> Distribution:
        """What was to be expected of rows that the model has not learned."""
        parts = [self.posterior.forecast(block).new for block, _ in self._blocks(rows)]
        return parts[0].joined(parts)

    def left_out(self, rows: Rows) -> tuple[Distribution, np.ndarray]:
        """Of rows that it has learned: each one given the others, and its share in its own fit."""
        blocks = self._blocks(rows, self.posterior.is_ordered)
        parts, shares = zip(*(self.posterior.leave_one_out(*block) for block in blocks), strict=True)
        return parts[0].joined(list(parts)), np.concatenate(shares)

    def row_weights(self, rows: Rows) -> np.ndarray:
        """The precision that it gave each of these rows, which it has learned."""
        blocks = self._blocks(rows, self.posterior.is_ordered)
        return np.concatenate([self.posterior.row_weights(*block) for block in blocks])

    def _to_predict(self, table: Table, row_weight: float | None) -> tuple[Rows, Callable[[slice], DesignRows]]:
        """The table's rows, and a way to have a run of the usable ones as the posterior takes them."""
        precision = self.design.precision
        reads_weights = precision is not None and row_weight is None and not self.weights_by_response
        if precision and reads_weights and not match_name(precision.column, table.columns):
            raise InputError(
                f"The model weights its rows by {quote(precision)}, so a new row needs the column "
                f"{quote(precision.column)}. Add it, or give one weight for all rows.",
                "--row-weight",
            )
        rows = self.family.with_inputs(self.design, rows_for(self.design, table, False, reads_weights))

        def run(place: slice) -> DesignRows:
            cases, size = rows.block(place), place.stop - place.start
            precisions = rows.precisions_at(place) if reads_weights else self.precisions(cases, size, row_weight)
            return self._rows(cases, size, precisions)

        return rows, run

    def total(self, table: Table, level: float, row_weight: float | None = None) -> Total:
        check_level(level)
        rows, run = self._to_predict(table, row_weight)
        return total_of(self.design, self.link, self.posterior, rows, run, level)

    def table(self, table: Table, level: float, row_weight: float | None = None, mean: bool = False) -> pd.DataFrame:
        """With `mean`, a model whose estimate is a median gives each row's mean too."""
        check_level(level)
        rows, run = self._to_predict(table, row_weight)
        averages = np.full(len(table), np.nan) if mean and self.has_own_mean else None
        result = np.full((len(COLUMNS), len(table)), np.nan) if rows.problems else np.empty((len(COLUMNS), len(table)))
        extrapolated = np.zeros(len(table), bool)

        def fill(span: tuple[int, int]) -> None:
            block, at = run(slice(*span)), rows.at(slice(*span))
            with np.errstate(over="ignore", invalid="ignore"):
                found = self.posterior.forecast(block)
                means = map(self.link.inverse, (found.mean.median, *found.mean.interval(level)))
                ends = map(self.link.of_rows.inverse, found.new.interval(level))
                for target, values in zip(result, (*means, *ends), strict=True):
                    target[at] = values
                extrapolated[at] = self._is_unusual(block, found)
                if averages is not None:
                    averages[at] = self.link.mean_of(found.new)

        runs = self._runs(rows)
        shared_out(fill, runs, worth_it=suits_threads(self.design.n_columns + 2, len(runs)))
        for name, (low, high) in rows.extremes.items():
            known = self.profile.ranges[name]
            if name in self.design.formula.predictors and not known.low <= low <= high <= known.high:
                extrapolated[rows.at()] |= self._is_outside(name, rows.values[name][rows.at()])
        frame = pd.DataFrame(result.T, columns=list(COLUMNS), copy=False)
        frame = frame.assign(extrapolated=extrapolated, reason=pd.Categorical.from_codes(*rows.reasons()))
        return frame if averages is None else frame.assign(mean=averages)

    def notices(self, reading: Reading) -> tuple[Notice, ...]:
        """About a table of rows to predict."""
        absent = [name for name in self.design.formula.group_columns if not match_name(name, reading.columns)]
        text = "There is no column {}, so every row is predicted as from a new group."
        texts = [text.format(quote(name)) for name in absent]
        for name in self.family.columns if self.family.time_column else ():
            if name not in absent and not match_name(name, reading.columns):
                texts.append(
                    f"There is no column {quote(name)}, so the forecasts cannot start from where the series is."
                )
        return tuple(Notice(text, "design", warning=True) for text in texts)

    def is_extrapolated(self, cases: EncodedCases) -> np.ndarray:
        block = self._rows(cases, case_count(cases))
        flagged = self._is_unusual(block, self.posterior.forecast(block))
        for name in cases.keys() & self.profile.ranges.keys() & set(self.design.formula.predictors):
            flagged = flagged | self._is_outside(name, cases[name])
        return flagged

    def _is_outside(self, name: str, values: np.ndarray) -> np.ndarray:
        known = self.profile.ranges[name]
        return (values < known.low) | (values > known.high)

    def _is_unusual(self, block: DesignRows, found: Forecast) -> np.ndarray:
        columns = block.columns[int(self.design.formula.intercept) :]
        return self.columns.is_unusual(columns, found.leverage, self._least_far_leverage)

    @cached_property
    def _least_far_leverage(self) -> float:
        """`‖Wx‖² ≤ ‖WUᵀ‖²·‖U⁻ᵀx‖²`, so most cases are cleared by the leverage that is already at hand."""
        cloud, posterior = self.columns.cloud, self.posterior
        if cloud is None or not self.design.formula.intercept or not isinstance(posterior, ConjugatePosterior):
            return -1.0
        stretch = (cloud.whiten / cloud.spreads) @ posterior.factor[:, 1:].T[cloud.columns]
        return cloud.limit / np.linalg.norm(stretch, 2) ** 2
