"""A model together with a sample of its rows, so that its notices can include the checks that it fails."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from blr_core.checks.examination import Examination, examine
from blr_core.checks.line_names import LineNames
from blr_core.checks.remedies import Remedy, remedies_for
from blr_core.checks.verdicts import Verdict, verdicts_of
from blr_core.data.options import ReadOptions
from blr_core.data.source import Data, as_table
from blr_core.data.table import Table
from blr_core.model.fitting import fit_model
from blr_core.model.model import Model
from blr_core.model.specification import Specification
from blr_core.notices import Notice
from blr_core.priors import Automatic, Prior


@dataclass(frozen=True, eq=False)
class Checks:
    """Checking costs more than fitting, so it waits to be asked.

    `unread` holds the same rows of a DataFrame's other columns, in case one of those groups the rows.
    """

    model: Model
    rows: Table
    lines: LineNames
    unread: pd.DataFrame | None = None

    @cached_property
    def sample(self) -> Table:
        if self.unread is None:
            return self.rows
        others, rows = as_table(self.unread), self.rows
        reading = replace(rows.reading, columns=others.reading.columns | rows.reading.columns)
        return replace(rows, reading=reading, columns=others.columns | rows.columns)

    @cached_property
    def examination(self) -> Examination:
        return examine(self.model, self.sample)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return verdicts_of(self.model, self.examination, self.lines)

    def remedies(self, check: str) -> list[Remedy]:
        return remedies_for(self.model, self.examination, check, self.sample)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(Notice(verdict.text, "check", warning=True) for verdict in self.verdicts if verdict.failed)


@dataclass(frozen=True, eq=False, repr=False)
class CheckedModel(Model):
    """Saving or updating it keeps the verdicts, and lets the rows go."""

    checks: Checks

    @property
    def unchecked_notices(self) -> tuple[Notice, ...]:
        """Those that are known without running the checks."""
        return (*self.remarks, *self.derived_notices)

    @property
    def lasting_notices(self) -> tuple[Notice, ...]:
        return (*(notice for notice in self.remarks if notice.topic != "check"), *self.checks.notices)


def checked(model: Model, sample: Table, lines: LineNames | None = None) -> CheckedModel:
    """Residuals are taken under the Automatic prior, so that a poor prior is not blamed on the formula."""
    judged = model
    if model.prior != Automatic() or model.has_forgotten:
        judged = replace(model, prior=Automatic(), memory=model.memory.unfaded)
    checks = Checks(judged, sample, lines or LineNames(sample.reading.origin.unit))
    _ = model.solution  # Nothing is worked out yet, but what either model does work out is then shared.
    return CheckedModel.of(model, checks=checks).solved_like(model)


def fit_checked(
    source: Data, specification: Specification, prior: Prior | None = None, options: ReadOptions | None = None
) -> CheckedModel:
    model = checked(*fit_model(source, specification, prior, options))
    rows = model.checks.rows
    if isinstance(source, pd.DataFrame) and len(rows.columns) < len(source.columns):
        return replace(model, checks=replace(model.checks, unread=source.take(rows.lines - 1))).solved_like(model)
    return model
