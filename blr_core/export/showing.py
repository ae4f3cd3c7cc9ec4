"""What the pages show, for someone who works in Python."""

from collections.abc import Callable, Iterable

import pandas as pd
import plotly.graph_objects as go

from blr_core.answers.bands import View, default_view, points_of
from blr_core.answers.groups import ranking_of
from blr_core.checks.checked import CheckedModel, Checks
from blr_core.checks.loo import LeaveOneOut, leave_one_out
from blr_core.data.cells import match_name
from blr_core.export.report import Report
from blr_core.figures import bands, checks, groups, weights
from blr_core.figures.theme import Figure
from blr_core.model.model import Model
from blr_core.notices import InputError, unknown
from blr_core.study.choices import Choices, Comparing
from blr_core.study.study import Fit

_SEARCHED_IN_REPORT = range(2, 16)


def check(model: Model) -> pd.DataFrame:
    """A row for each check of the model's assumptions: whether it `failed`, and the `verdict` in words."""
    verdicts = _checks_of(model).verdicts
    columns = {"failed": [each.failed for each in verdicts], "verdict": [each.text for each in verdicts]}
    return pd.DataFrame(columns, pd.Index([each.check for each in verdicts], name="check"))


def plot(model: Model, kind: str = "fit", of: str | None = None, level: float = 0.95) -> go.Figure:
    """A Plotly figure. `of` names the predictor to draw along, the category or the grouping."""
    formula = model.design.formula
    figures: dict[str, Callable[[], Figure]] = {
        "fit": lambda: _fit_figure(model, of, level),
        "weights": lambda: weights.forest_figure(model, level, common_scale=False),
        "means": lambda: groups.means_figure(model, model.level_means(of or _first(model.design.levels)), level),
        "groups": lambda: groups.ranking_figure(model, ranking_of(model, of or _first(formula.group_columns)), level),
        "residuals": lambda: checks.residual_figure(_left_out(model), level),
    }
    if kind not in figures:
        raise unknown("figure called", str(kind), list(figures))
    return go.Figure(figures[kind]())


def report(model: Model, name: str = "Bayesian regression", level: float = 0.95) -> str:
    """The text of one HTML file that opens offline."""
    return report_on(model, name, level).html()


def report_on(model: Model, name: str, level: float) -> Report:
    model.summary(level)
    comparing = Comparing(search=model.is_conjugate and len(model.design.formula.terms) in _SEARCHED_IN_REPORT)
    fit = Fit(model, model.checks.sample, model.checks) if isinstance(model, CheckedModel) else Fit(model)
    return Report(name, fit, level, Choices(comparing=comparing))


def _first(names: Iterable[str]) -> str:
    return next(iter(names), "")


def _checks_of(model: Model) -> Checks:
    if not isinstance(model, CheckedModel):
        raise InputError("This needs the rows, which a saved or updated model does not hold. Use the model from `fit`.")
    return model.checks


def _left_out(model: Model) -> LeaveOneOut:
    return leave_one_out(model, _checks_of(model).sample)


def _fit_figure(model: Model, along: str | None, level: float) -> Figure:
    view, predictors = default_view(model), model.design.formula.predictors
    if view is None:
        raise InputError("The model has no predictor to draw along. Ask for another figure, such as `weights`.")
    if along is not None:
        if (found := match_name(along, predictors)) is None:
            raise unknown("predictor called", along, predictors)
        view = View(found)
    points = points_of(model, model.checks.sample, view) if isinstance(model, CheckedModel) else None
    return bands.fit_figure(model, view, points, level)
