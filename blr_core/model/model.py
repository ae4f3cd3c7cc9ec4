"""A fitted model: a frozen value that needs no rows."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd

from blr_core import limits
from blr_core.data.cells import match_name
from blr_core.data.columns.labels import in_order
from blr_core.data.columns.reading import remarks_on
from blr_core.data.options import ReadOptions
from blr_core.data.row_notes import RowNotes
from blr_core.data.source import Data, Stream, as_table, open_source
from blr_core.data.table import Table
from blr_core.design.groups import GroupLevels
from blr_core.design.learning import design_notices, rows_for
from blr_core.design.rows import Rows
from blr_core.families.conjugate import ConjugateSolution
from blr_core.families.family import Solution
from blr_core.families.links import Link
from blr_core.families.penalised import PenalisedSolution
from blr_core.inference.distribution import Distribution, Estimate
from blr_core.inference.mixed.snapshot import Snapshot
from blr_core.inference.moments import Moments
from blr_core.inference.posterior import Posterior
from blr_core.model import prior_warnings
from blr_core.model.answering.group_effects import GroupEffects
from blr_core.model.answering.horizon import Horizon, with_forecasts
from blr_core.model.answering.means import LevelMeans
from blr_core.model.answering.prediction import Predictor
from blr_core.model.answering.totals import Total, left_out_of
from blr_core.model.column_summary import ColumnSummary
from blr_core.model.file.storage import read_bounded, write_whole
from blr_core.model.learning.ledger import Ledger
from blr_core.model.learning.surprises import surprises
from blr_core.model.learning.updating import Addition, addition_to, check_memory, filtered, with_addition
from blr_core.model.printing import Printed
from blr_core.model.specification import Specification
from blr_core.model.state import State
from blr_core.notices import InputError, Notice, quote_all, unknown, warn_of
from blr_core.priors import Automatic, as_prior
from blr_core.priors.prior import Prior, PriorContext
lazy from blr_core.model.file.document import from_json, to_json

_SUMMARY = pd.Index(["mean", "sd", "lower", "upper", "p_positive"])


@dataclass(frozen=True, eq=False, repr=False)
class Model(State, Printed):
    """docs/python.md describes its public members."""

    @classmethod
    def of(cls, state: State, **changes: Any) -> Self:
        return cls(**{each.name: getattr(state, each.name) for each in fields(State)} | changes)

    def __repr__(self) -> str:
        return f"<Model {self.formula}: {self.n_rows:,} rows, {self.prior.title} prior>"

    def _printed(self) -> tuple[str, pd.DataFrame, tuple[Notice, ...]]:
        heading = f"{self.formula}: {self.n_rows:,} rows, {self.family.name} family, {self.prior.title} prior"
        return heading, self.summary(), self.notices

    @property
    def formula(self) -> str:
        return str(self.design.formula)

    @property
    def specification(self) -> Specification:
        precision = self.design.precision
        return Specification(self.formula, str(precision) if precision else None, self.family)

    @property
    def names(self) -> tuple[str, ...]:
        return self.design.names

    @property
    def n_rows(self) -> int:
        return self.memory.n_rows

    @property
    def rows_remembered(self) -> float:
        """Less than `n_rows` after forgetting."""
        return self.memory.learned.count

    @property
    def has_forgotten(self) -> bool:
        return self.memory.has_forgotten

    @property
    def link(self) -> Link:
        return self.family.link(self.design)

    @cached_property
    def _context(self) -> PriorContext:
        return PriorContext.of(self.design, self.memory)

    @cached_property
    def columns(self) -> ColumnSummary:
        return ColumnSummary(self.design, self._context)

    @cached_property
    def solution(self) -> Solution:
        return self.family.solve(self.design, self.memory, self.prior, self._context)

    @property
    def is_conjugate(self) -> bool:
        return isinstance(self.solution, ConjugateSolution)

    def conjugate(self, what: str) -> ConjugateSolution:
        """The one gate to what only the plain model has: a single Student-t posterior, and the moments behind it."""
        if not isinstance(self.solution, ConjugateSolution):
            if self.link.ratio:
                raise InputError(f"{what} needs the plain model of an amount, not a yes/no response or a count.")
            if not self.family.is_additive:
                raise InputError(f"{what} needs the plain model, not the {self.family.name} family. Choose `normal`.")
            raise InputError(f"{what} needs the plain model, with no group or `smooth` term. Take those out first.")
        return self.solution

    @property
    def posterior(self) -> Posterior:
        return self.solution.posterior

    @cached_property
    def weights(self) -> Distribution:
        """The raw weights' marginal posteriors."""
        return self.posterior.combine(self.design.to_raw)

    @property
    def log_evidence(self) -> float | None:
        """The log marginal likelihood of the (transformed) response. Only a fixed, proper prior has one."""
        return self.posterior.log_evidence

    @property
    def r_squared(self) -> float:
        return self.solution.r_squared

    @cached_property
    def data_alone(self) -> Posterior | None:
        """What the rows say under the Automatic prior, if they are enough to say anything."""
        is_enough = self.link.ratio or (self.columns.spare_rows >= 1 and self._context.response_varies)
        if self.is_read_only or not is_enough:
            return None
        if self.prior == Automatic() and not self.memory.is_partial:
            return self.posterior
        return self.family.solve(self.design, self.memory.completed, Automatic(), self._context).posterior

    @property
    def lasting_notices(self) -> tuple[Notice, ...]:
        """Those that must be stored, since the moments cannot give them again."""
        return self.remarks

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return (*self.lasting_notices, *self.derived_notices)

    @cached_property
    def derived_notices(self) -> tuple[Notice, ...]:
        return (*design_notices(self.design, self.profile), *self._own_notices())

    def _own_notices(self) -> Iterator[Notice]:
        if self.columns.aliased and (self.columns.spare_rows >= 1 or self.link.ratio):
            text = (
                f"The data cannot determine {quote_all(self.columns.aliased)}: constant, never seen, or a combination "
                "of other columns. The intervals for those come from the prior. Remove the repeated column."
            )
            yield Notice(text, "design", warning=True)
        if self.is_read_only:
            text = (
                "This model came from a link that holds a thinned copy. It is read-only, and its intervals are close."
            )
            if self.design.groups:
                text = (
                    "This model came from a link that leaves out its groups' labels and summaries. It is read-only, "
                    "it predicts every row as from a new group, and its intervals are a close approximation."
                )
            yield Notice(text, "design", warning=True)
        yield from self.family.notices(self.design, self.profile, self.solution)
        yield from self.solution.notices()
        if not self.prior.is_neutral:
            texts = list(prior_warnings.dominance(self.names, self.solution))
            if alone := self.data_alone:
                texts[:0] = prior_warnings.conflicts(
                    self.prior, self._context, self.design.to_raw, self.posterior, alone, not self.link.ratio
                )
            yield from (Notice(text, "prior", warning=True) for text in texts)

    def with_remark(self, notice: Notice) -> Self:
        return replace(self, remarks=(*self.remarks, notice)).solved_like(self)

    def solved_like(self, other: Model) -> Self:
        """Takes over what a model of the same rows and prior has already worked out."""
        if self.memory is other.memory and self.prior == other.prior:
            vars(self).update({name: vars(other)[name] for name in ("_context", "solution") if name in vars(other)})
        return self

    def rows_of(self, table: Table) -> Rows:
        """Those that it could learn, coded for its design."""
        return self.family.screened(rows_for(self.design, table))

    def news_since(self, earlier: Model) -> tuple[Notice, ...]:
        return tuple(notice for notice in self.notices if notice.topic == "update" or notice not in earlier.notices)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row a weight: posterior mean and sd, credible interval, and the probability of being positive."""
        return summary_of(self.weights, level, pd.Index(self.names, name="weight"))

    def noise(self, level: float = 0.95) -> Estimate:
        """The median of the noise's standard deviation (at a row weight of 1), and its credible interval."""
        return self.posterior.noise_sd(level)

    def covariance(self) -> pd.DataFrame:
        """Of the weights in `summary`."""
        spreads = self.weights.spread
        unit = self.design.to_raw / spreads[:, None]
        variances = (self.weights.sd / spreads) ** 2
        with np.errstate(invalid="ignore"):
            sums = np.array([self.posterior.combine(unit + row).sd ** 2 for row in unit])
            matrix = (sums - variances - variances[:, None]) / 2 * np.outer(spreads, spreads)
        return pd.DataFrame(matrix, pd.Index(self.names, name="weight"), list(self.names))

    def draws(self, number: int = 4000, seed: int = 0) -> pd.DataFrame:
        """Independent joint draws of the weights in `summary`, one a row."""
        if not (isinstance(number, int | np.integer) and number > 0):
            raise InputError("The number of draws must be a whole number from 1 up.")
        return pd.DataFrame(self.posterior.draw(self.design.to_raw, number, seed), columns=list(self.names))

    def level_means(self, name: str) -> LevelMeans:
        return LevelMeans.of(name, self.design, self.profile, self.memory.whole.means[:-1], self.posterior, self.link)

    def means(self, name: str, level: float = 0.95) -> pd.DataFrame:
        """A row for each level of a category, with the other predictors averaged over."""
        return self.level_means(name).table(level)

    def contrasts(self, name: str, level: float = 0.95) -> pd.DataFrame:
        """A row for each pair of those levels."""
        return self.level_means(name).differences(level)

    def settings(self, level: float = 0.95) -> pd.DataFrame:
        """A row for the noise and for each other spread that was learned: `median`, `lower` and `upper`."""
        found = self.solution.settings(level)
        return pd.DataFrame(list(found.values()), pd.Index(list(found), name="setting"), list(Estimate._fields))

    def groups(self, name: str, level: float = 0.95, slope: str | None = None) -> pd.DataFrame:
        """How far each level of a grouping lies from the average one, in `summary`'s columns.

        That is at the average of any columns whose slopes differ, unless one such `slope` is asked for instead.
        """
        groups = self.grouping(name)
        table = summary_of(groups.effects(slope), level, pd.Index(groups.labels, name=groups.name))
        return table.loc[in_order(groups.labels)]

    def grouping(self, name: str) -> GroupEffects:
        names = [grouping.name for grouping in self.design.formula.groupings]
        if not (names and isinstance(self.solution, PenalisedSolution)):
            raise InputError("The model has no group term. Add one, as in `y ~ x + (1 | store)`.")
        if (found := match_name(str(name), names)) is None:
            raise unknown("grouping called", str(name), names)
        return GroupEffects(self.solution, names.index(found))

    @property
    def is_read_only(self) -> bool:
        """Whether it came from a link that holds only a short form of it."""
        return isinstance(self.memory.learned.detail, Snapshot)

    def snapshot(self, members: int) -> Model:
        """A read-only copy with no group's label or summary, and a posterior of at most this many members."""
        solution, memory = self.solution, self.memory
        if self.is_read_only or not isinstance(solution, PenalisedSolution):
            return self
        kept = solution.snapshot(members)
        return Model.of(
            self,
            design=replace(self.design, groups=dict.fromkeys(self.design.groups, GroupLevels())),
            memory=memory.mapped(
                lambda each: replace(each, detail=kept if each is memory.learned else None, whitened=None)
            ),
            family=self.family.anonymous if self.design.groups else self.family,
            ledger=Ledger(),
            remarks=tuple(notice for notice in self.lasting_notices if notice.topic != "update"),
        )

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.design, self.family, self.profile, self.columns, self.link, self.posterior)

    def predict(
        self,
        source: Data,
        level: float = 0.95,
        *,
        row_weight: float | None = None,
        mean: bool = False,
        options: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """A row for each row of `source`. One that cannot be predicted is empty, with a `reason`.

        A weighted model needs each new row's weight: from its own column, or `row_weight` for all.
        Where the estimate is a median, as under `log(y)`, `mean` adds each row's mean.
        """
        needed = self.design.inputs(row_weight is None and not self.predictor.weights_by_response)
        needed += self.family.columns
        opened = open_source(source, options, self.habits.for_new_cases, needed)

        def answer(table: Table) -> tuple[pd.DataFrame, RowNotes]:
            return self.predictor.table(table, level, row_weight, mean), table.row_notes

        if isinstance(opened, Stream):
            answers = [answer(each) for _, each in opened.chunks()]
        else:
            answers = opened.fold(lambda each: [answer(each)], add)
        parts, row_notes = zip(*answers, strict=True)
        result = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
        notices = remarks_on(opened.reading, reduce(add, row_notes), self.design.inputs())
        if notices := notices + self.predictor.notices(opened.reading):
            result.attrs["notices"] = notices
        return result.set_axis(source.index) if isinstance(source, pd.DataFrame) else result

    def total(
        self, source: Data, level: float = 0.95, *, row_weight: float | None = None, options: ReadOptions | None = None
    ) -> Total:
        """What the rows of `source` will add up to, allowing for all that they share. For yes or no, how many yeses."""
        table = as_table(source, options, self.habits.for_new_cases)
        found = self.predictor.total(table, level, row_weight)
        warn_of(left_out_of(found, len(table)), depth=1)
        return found

    @cached_property
    def horizon(self) -> Horizon:
        return Horizon.of(self.design, self.profile, self.family, self.posterior)

    def forecast(
        self, periods: int | str = 12, given: Mapping[str, Any] | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """The next periods of each series, with `predict`'s columns. `periods` may be a span, such as `12 months`.

        Another predictor is `given` as one value, or as one for each period. Otherwise it is held where it has been.
        """
        rows = self.horizon.rows(periods, given)
        result = with_forecasts(rows, self.predict(rows, level))
        result.attrs["notices"] = self.horizon.notices(given)
        return result

    def addition(self, source: Data, options: ReadOptions | None = None) -> Addition:
        """Rows made ready to be added, with what is known of their having been learned before."""
        if isinstance(detail := self.memory.learned.detail, Snapshot):
            detail.refuse()
        return addition_to(self, source, options)

    def update(
        self,
        source: Data,
        forget: float = 1.0,
        *,
        force: bool = False,
        new_only: bool = False,
        options: ReadOptions | None = None,
    ) -> Model:
        """A new Model that has also learned these rows, after scaling the old ones' count by `forget`.

        A source that holds rows already learned is refused. `new_only` passes over those, and `force` adds them again.
        """
        after = self.updated(source, forget, force, new_only, options)
        warn_of(after.news_since(self), depth=1)
        return after

    def updated(
        self, source: Data, forget: float, force: bool, new_only: bool = False, options: ReadOptions | None = None
    ) -> Model:
        """`update`, for a caller that shows the notices itself."""
        if not 0 < forget <= 1:
            raise InputError(f"`forget` is the share of the past to keep: above 0 and at most 1, not {forget:g}.")
        if force and new_only:
            raise InputError("Ask either for just the new rows or for all of them regardless, not for both.")
        before, addition = Model.of(self, remarks=self.lasting_notices), self.addition(source, options)
        if addition.overlap and new_only and addition.absorbed.rows is None:
            addition = self.addition(as_table(source, options, self.habits))  # Only a whole table can be sorted.
        if addition.overlap and not force:
            if not new_only or addition.new_rows is None:
                raise addition.repetition
            if not addition.new_rows:
                earlier = (notice for notice in before.remarks if notice.topic != "update")
                return replace(before, remarks=(*earlier, Notice(f"No row of {addition.name} is new.", "update")))
            addition = self.addition(addition.new_part())
        findings: tuple[Notice, ...] = ()
        with suppress(InputError):  # The rows so far may be too few for this prior to forecast anything.
            findings = surprises(self.predictor, filtered(addition.absorbed.sample, self.filters))
        after = with_addition(replace(before, memory=self.solution.to_build_on), addition, forget, findings)
        if forget < 1 and not self.link.ratio:
            check_memory(after.rows_remembered, after.columns.rank)
        return after.solved()

    def has_same_rows(self, other: Model) -> bool:
        """Under the same formula, as far as the moments can tell."""
        mine, theirs = self.memory.learned, other.memory.learned
        if (self.formula, self.names, mine.count) != (other.formula, other.names, theirs.count):
            return False
        return bool((np.abs(mine.means - theirs.means) <= 1e-9 * (mine.spreads + np.abs(mine.means))).all())

    def with_prior(self, prior: Prior | str) -> Self:
        """The same rows under another prior. No row is read."""
        return replace(self, prior=as_prior(prior).bound_to(self.names)).solved()

    def at_step(self, learned: Moments, n_rows: int) -> Model:
        """As it was when it had learned only some of its rows, under the prior that it has now."""
        step = Model.of(self, memory=self.memory.at_step(learned, n_rows))
        vars(step)["_context"] = self._context  # The same, and slow to work out again for a wide model.
        return step

    def without_filters(self) -> Self:
        """A model that will learn every row of a later table."""
        return replace(self, filters=())

    def solved(self) -> Self:
        """With the posterior computed, so that a model that cannot work fails now and not at first use."""
        _ = self.posterior
        return self

    def to_json(self) -> str:
        return to_json(Model.of(self, memory=self.solution.without_rows, remarks=self.lasting_notices))

    @staticmethod
    def from_json(text: bytes | str, most_weights: int = limits.WEIGHTS) -> Model:
        return from_json(text, most_weights, lambda state: Model.of(state)._exercised())

    def _exercised(self) -> Self:
        """Uses every part once, so that a file whose parts disagree fails as it is opened and not on some page."""
        with np.errstate(all="raise", under="ignore"):
            case = {}
            for name in self.design.formula.predictors:
                value, levels = self.profile.typical(name), self.design.levels.get(name)
                case[name] = np.array([levels.index(str(value)) if levels else float(value)])
            self.predictor.forecast(case)
            self.predictor.is_extrapolated(case)
            _ = self.notices, self.solution.settings(0.5)
            if self.family.time_column and not self.is_read_only:
                _ = self.horizon
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. The path holds the old file or the new one, whole, at every moment."""
        write_whole(path, self.to_json())


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file."""
    return Model.from_json(read_bounded(path, limits.MODEL_FILE_BYTES))


def summary_of(answers: Distribution, level: float, index: pd.Index) -> pd.DataFrame:
    lower, upper = answers.interval(level)
    columns = np.column_stack(np.broadcast_arrays(answers.mean, answers.sd, lower, upper, answers.above(0)))
    return pd.DataFrame(columns, index, _SUMMARY.copy())
