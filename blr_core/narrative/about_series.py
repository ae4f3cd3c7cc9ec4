"""Forecasts, backtests and discounted rows in plain words."""

import numpy as np
import pandas as pd

from blr_core.answers.fan import Fan
from blr_core.checks.line_names import LineNames
from blr_core.checks.loo import LeaveOneOut
from blr_core.model.model import Model
from blr_core.narrative.phrases import case_text, estimate_text, response_of
from blr_core.narrative.tables import readable
from blr_core.notices import as_plain_text, count, quote
from blr_core.rounding import percent, rounded


def fan_sentence(model: Model, fan: Fan, level: float) -> str:
    last, horizon = fan.table.iloc[-1], model.horizon
    if np.isnan(last["estimate"]):
        return f"There is no forecast, since {quote(last['reason'])}."
    whose = f" for {quote(fan.label)}" if fan.label else ""
    when = horizon.family.time_text(fan.times[-1])
    plain = {name: last[name] for name in horizon.others if name in last and name not in model.design.clocks}
    where = f"if {case_text(model, plain, 3)} throughout, " if plain else ""
    return (
        f"In {count(len(fan.times), horizon.period)} ({when}), {where}"
        f"{response_of(model)}{whose} should be {estimate_text(last['estimate'], last['lower'], last['upper'], level)}."
    )


def fan_table(model: Model, fan: Fan, level: float) -> pd.DataFrame:
    texts, horizon = readable(fan.table), model.horizon
    shown = {
        "When": [horizon.family.time_text(time) for time in fan.times],
        "Forecast": texts["estimate"],
        f"{percent(level)} interval": texts["lower"] + " to " + texts["upper"],
    }
    places = {name: place for place, name in enumerate(horizon.others, len(horizon.family.columns))}
    return pd.DataFrame(shown | {name: fan.table.iloc[:, place] for name, place in places.items() if name not in shown})


def backtest_sentence(model: Model, scores: pd.DataFrame, level: float) -> str:
    period, coverage = model.horizon.period, np.average(scores["coverage"], weights=scores["rows"])
    return (
        f"Refitted at earlier points and asked to forecast up to {count(int(scores.index[-1]), period)} ahead, the "
        f"model had **{coverage:.0%}** of {count(int(scores['rows'].sum()), 'outcome')} inside its {percent(level)} "
        "interval. Outcomes that are close in time miss together, so this figure is rough."
    )


def backtest_table(model: Model, scores: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            f"{model.horizon.period.title()}s ahead": scores.index,
            "Rows": scores["rows"],
            "Inside": [f"{each:.0%}" for each in scores["coverage"]],
            "Average miss": [rounded(each, each) for each in scores["error"]],
        }
    )


def discounted_sentence(loo: LeaveOneOut) -> str:
    if not len(loo.discounted):
        return "No row is far enough out to be discounted by much."
    return f"**{count(len(loo.discounted), 'row')}** far from the fit now count for under a quarter of a typical row."


def discounted_table(loo: LeaveOneOut, lines: LineNames) -> pd.DataFrame:
    rows, units = loo.discounted, loo.model.link.inverse
    shares = loo.row_weights[rows] / np.median(loo.row_weights)
    return pd.DataFrame(
        {
            "Row": [as_plain_text(lines.name(line)) for line in loo.rows.lines[rows]],
            "Observed": [rounded(each) for each in units(loo.observed[rows])],
            "Predicted": [rounded(each) for each in units(loo.expected[rows])],
            "Counts for": [f"{each:.0%}" if each >= 0.01 else "under 1%" for each in shares],
        }
    )
