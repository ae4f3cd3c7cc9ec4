"""A fitted model: a frozen value that needs no rows."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add

import numpy as np
import pandas as pd

from blr_core.data.columns.reading import remarks_on
from blr_core.data.options import ReadingHabits, ReadOptions
from blr_core.data.source import Data, Stream, open_source
from blr_core.design.design import Design
from blr_core.design.learning import design_notices
from blr_core.design.profile import Profile
from blr_core.inference.moments import Moments
from blr_core.inference.posterior import Posterior, PriorRows, posterior_of
from blr_core.inference.student import StudentT, check_level
from blr_core.model.prediction import Predictor
from blr_core.model.prior_warnings import prior_notices
from blr_core.notices import Notice, quote_all
from blr_core.priors.prior import Prior, PriorContext, bind


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """`moments` is what the posterior learns from. `basis`, where it differs, is what the prior is scaled to.

    They differ after forgetting, when the basis still counts every row in full, and at a step of
    a replay, when it holds the whole table. If that replay forgets, `recent` is what its last step remembers.
    `remarks` are the notices that only the rows could give. `review` finds more of those, on first use.
    """

    design: Design
    moments: Moments
    prior: Prior
    profile: Profile
    habits: ReadingHabits
    n_rows: int
    basis: Moments | None = None
    fingerprints: tuple[str, ...] = ()
    remarks: tuple[Notice, ...] = ()
    review: Callable[[], tuple[Notice, ...]] = field(default=tuple)
    recent: Moments | None = None

    def __repr__(self) -> str:
        return f"<Model {self.formula}: {self.n_rows:,} rows, {self.prior.title} prior>"

    @property
    def formula(self) -> str:
        return str(self.design.formula)

    @property
    def names(self) -> tuple[str, ...]:
        return self.design.names

    @cached_property
    def setting(self) -> PriorContext:
        design, formula, basis = self.design, self.design.formula, self.basis or self.moments
        setting = PriorContext(self.names, design.to_raw, basis, formula.intercept, formula.response.column)
        remembered = self.recent or (self.moments if self.has_forgotten else None)
        return replace(setting, remembered=remembered, lone_levels=design.lone_levels) if remembered else setting

    @property
    def has_forgotten(self) -> bool:
        return self.moments.count < self.n_rows

    @cached_property
    def prior_rows(self) -> PriorRows:
        rows = self.prior.resolve(self.setting)
        return rows.after(self.moments.count) if self.n_rows < self.setting.moments.count else rows

    @cached_property
    def posterior(self) -> Posterior:
        return posterior_of(self.prior_rows, self.moments, self.setting.coordinates)

    @cached_property
    def prior_picture(self) -> Posterior | None:
        """The prior in the posterior's form, for drawing; None if it is flat."""
        rows = self.prior.drawable(self.setting)
        return posterior_of(rows, Moments.empty(len(self.moments.means)), self.setting.coordinates) if rows else None

    @cached_property
    def weights(self) -> StudentT:
        """The raw weights' marginal posteriors."""
        return self.posterior.combine(self.design.to_raw)

    @property
    def log_evidence(self) -> float | None:
        """The log marginal likelihood of the (transformed) response. Only a fixed, proper prior has one."""
        return self.posterior.log_evidence

    @property
    def r_squared(self) -> float:
        """The share of the response's variance about its mean that the posterior mean explains."""
        residual = self.posterior.coordinates.factor(self.moments) @ np.append(self.posterior.mean, -1)
        total = self.moments.factor[:, -1] @ self.moments.factor[:, -1]
        return float(1 - residual @ residual / total) if total else 0.0

    @cached_property
    def kept_notices(self) -> tuple[Notice, ...]:
        """The notices that must be stored, since the moments cannot give them again."""
        return self.remarks + self.review()

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        aliased: tuple[Notice, ...] = ()
        if self.setting.aliased and self.setting.spectrum.dof >= 1:
            text = (
                f"The data cannot determine {quote_all(self.setting.aliased)}: constant, never seen, or a combination "
                "of other columns. The intervals for those come from the prior. Remove the repeated column."
            )
            aliased = (Notice(text, "design", warning=True),)
        about_prior = prior_notices(self.prior, self.prior_rows, self.setting, self.posterior)
        return (*self.kept_notices, *design_notices(self.design, self.profile), *aliased, *about_prior)

    def news_since(self, earlier: "Model") -> tuple[Notice, ...]:
        return tuple(notice for notice in self.notices if notice.topic == "update" or notice not in earlier.notices)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row a weight: posterior mean and sd, credible interval, and the probability of being positive."""
        weights = self.weights
        lower, upper = weights.interval(level)
        columns = {"mean": weights.centre, "sd": weights.sd, "lower": lower, "upper": upper}
        return pd.DataFrame(columns | {"p_positive": weights.above(0)}, pd.Index(self.names, name="weight"))

    def noise(self, level: float = 0.95) -> tuple[float, float, float]:
        """The median of the noise's standard deviation (at a row weight of 1), and its credible interval."""
        tail = (1 - check_level(level)) / 2
        median, lower, upper = map(self.posterior.noise_quantile, (0.5, tail, 1 - tail))
        return median, lower, upper

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.design, self.profile, self.setting.moments, self.posterior)

    def predict(
        self, source: Data, level: float = 0.95, *, row_weight: float | None = None, options: ReadOptions | None = None
    ) -> pd.DataFrame:
        """A row for each row of `source`. One that cannot be predicted is empty, with a `reason`.

        A weighted model needs each new row's weight: from its own column, or `row_weight` for all.
        """
        opened = open_source(source, options, self.habits.for_new_cases, self.design.inputs(row_weight is None))
        tables = (
            (table for _, table in opened.chunks()) if isinstance(opened, Stream) else opened.fold(lambda t: [t], add)
        )
        parts, marks = zip(
            *((self.predictor.table(each, level, row_weight), each.row_notes) for each in tables), strict=True
        )
        result = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
        if notices := remarks_on(opened.reading, reduce(add, marks), self.design.inputs()):
            result.attrs["notices"] = notices
        return result.set_axis(source.index) if isinstance(source, pd.DataFrame) else result

    def update(
        self, source: Data, forget: float = 1.0, *, force: bool = False, options: ReadOptions | None = None
    ) -> "Model":
        """A new Model that has also learned these rows, after scaling the old ones' count by `forget`.

        Rows that the model has already absorbed are refused, unless `force` is set.
        """
        from blr_core.model.updating import update_model

        return update_model(self, source, forget, force, options)

    def with_prior(self, prior: Prior) -> "Model":
        """The same rows under another prior. No row is read."""
        return replace(self, prior=bind(prior, self.names)).solved()

    def solved(self) -> "Model":
        """With the posterior computed, so that a model that cannot work fails now and not at first use."""
        _ = self.posterior
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. The path holds the old file or the new one, whole, at every moment."""
        from blr_core.model.storage import save

        save(self, path)
