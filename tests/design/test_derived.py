"""Derived columns, against the same worked out by pandas and fitted by statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import blr_core as blr
from blr_core.answers.effects import effects_of
from blr_core.design.derived.expressions import Expression, derivation_of
from blr_core.narrative.about_fit import headline
from blr_core.priors import Flat
from tests.examples import assert_same_fit, file, from_json, rows, said, to_json


def dated(n=200, seed=0):
    frame = rows(n, seed).assign(day=pd.date_range("2023-11-03 05:00", periods=n, freq="61h"))
    return frame.assign(start=frame.day - pd.to_timedelta(np.arange(n) % 11, "D"))


F = dated()
CASES = {
    "I(y / w) ~ I(x * z - 1) + log(z + 1)": (F.y / F.w, [F.x * F.z - 1, np.log(F.z + 1)]),
    "log(y + 1) ~ log10(z) + I(-x^2) + I(2^-w)": (np.log(F.y + 1), [np.log10(F.z), -(F.x**2), 2**-F.w]),
    "log(y / z) ~ scale(x) + scale(log(w))": (
        np.log(F.y / F.z),
        [(each - each.mean()) / each.std() for each in (F.x, np.log(F.w))],
    ),
    "sqrt(y) ~ x + I(x^2) + I(x**3)": (np.sqrt(F.y), [F.x, F.x**2, F.x**3]),
    'y ~ I(day >= "2024-03-01") + I(day - start) + I(group == "B") + x + I(x > 3)': (
        F.y,
        [F.day >= "2024-03-01", (F.day - F.start).dt.days, F.group == "b", F.x, F.x > 3],
    ),
    "y ~ weekday(day) + quarter(day) + year(day)": (
        F.y,
        [
            *(F.day.dt.day_of_week == each for each in range(1, 7)),
            *(F.day.dt.quarter == each for each in (2, 3, 4)),
            F.day.dt.year,
        ],
    ),
    "y ~ month(day)": (F.y, [F.day.dt.month == each for each in range(2, 13) if each in set(F.day.dt.month)]),
    "y ~ hour(day)": (F.y, [F.day.dt.hour == each for each in range(1, 24)]),
    "y ~ factor(group)": (F.y, [F.group == "b", F.group == "c"]),
}


@pytest.mark.parametrize("formula", CASES)
def test_the_weights_are_those_of_the_columns_worked_out_by_hand(formula):
    response, columns = CASES[formula]
    expected = sm.OLS(response, np.column_stack([np.ones(len(F)), *columns]).astype(float)).fit()
    model = from_json(to_json(blr.fit(file(F), formula, Flat())))
    np.testing.assert_allclose(model.summary()["mean"], expected.params, rtol=1e-6)
    assert_same_fit(blr.fit(F, model.formula, Flat()), model, 1e-6)
    if not formula.startswith("log"):
        np.testing.assert_allclose(model.predict(F[:5].drop(columns="y")).estimate, expected.fittedvalues[:5])


@pytest.mark.usefixtures("small_chunks")
def test_they_stream_and_update_and_a_scale_stays_as_first_learned():
    frame, formula = dated(2000), 'y ~ I(z / w) + weekday(day) + I(day < "2026-01-01")'
    assert_same_fit(blr.fit(file(frame[:900]), formula).update(frame[900:]), blr.fit(frame, formula), 1e-7)
    assert_same_fit(blr.fit(file(frame), "y ~ scale(x)"), blr.fit(frame, "y ~ scale(x)"), 1e-7)
    later = blr.fit(frame[:50], "y ~ scale(x)", Flat()).update(frame[50:]).summary()["mean"].iloc[1]
    assert later == pytest.approx(np.polyfit(frame.x, frame.y, 1)[0] * frame.x[:50].std())


def test_rows_where_it_has_no_value_are_named():
    frame = dated()
    frame.loc[2, "w"], frame.loc[5, "z"] = 0, np.nan
    model = blr.fit(frame, "y ~ I(z / w) + I(z > 2)")
    assert (model.n_rows, "`I(z / w)` is infinite: 1 row (row 3)" in said(model), "(row 6)" in said(model)) == (
        198,
        True,
        True,
    )


def test_the_dot_passes_over_what_the_response_is_made_of():
    assert blr.fit(rows(), "I(y / w) ~ .").formula == "I(y / w) ~ x + z + group"


def test_a_column_that_has_such_a_name_is_used_as_it_is():
    frame = rows().rename(columns={"x": "log10(z)"})
    np.testing.assert_allclose(blr.fit(frame, "y ~ `log10(z)`").summary(), blr.fit(rows(), "y ~ x").summary())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ I(__import__('os'))", "does not support `__import__`"),
        ("y ~ ns(x, 3)", "do not support `ns`. Use `smooth"),
        ("y ~ group/x", "do not support `/`"),
        ("y ~ (x + z)^2", "do not support `\\^`"),
        ("y ~ x %in% group", "do not support `%in%`"),
        ("y ~ I(1 + 2)", "must use a column"),
        ("y ~ I(y / z)", "is the response"),
        ("y ~ x + I(1 / x)", "follows from `x`"),
        ("y ~ I(day > 5)", "no meaning for dates"),
        ('y ~ I(day > "03/04/2024")', "year first"),
        ("y ~ month(x)", "needs dates"),
        ("y ~ I(group * 2)", "holds labels"),
        ("y ~ I(" + "x + " * 500 + "x)", "too long"),
        ("y ~ I(zz / w)", "Did you mean `z`"),
    ],
)
def test_what_is_not_supported_says_so(formula, message):
    with pytest.raises(blr.InputError, match=message):
        blr.fit(F, formula)


LEAVES = st.builds(Expression, st.just("column"), st.text(min_size=1).filter(lambda name: "−" not in name))
TREES = st.recursive(
    LEAVES,
    lambda parts: (
        st.builds(
            Expression, st.just("operator"), st.sampled_from(["+", "-", "*", "/", "^", "<"]), st.tuples(parts, parts)
        )
        | st.builds(Expression, st.just("operator"), st.just("negative"), st.tuples(parts))
        | st.builds(Expression, st.just("function"), st.sampled_from(["log", "abs"]), st.tuples(parts))
    ),
    max_leaves=6,
)


@given(TREES.filter(lambda tree: tree.parts))
def test_a_name_gives_its_expression_back(tree):
    assert derivation_of(tree.name) == tree


def test_a_shifted_log_answers_in_the_responses_own_units():
    frame = rows().assign(y=lambda each: np.floor(each.y - each.y.min()))
    expected = sm.OLS(np.log(frame.y + 1), sm.add_constant(frame.x)).fit().get_prediction().conf_int(obs=True)
    model = blr.fit(frame, "log(y + 1) ~ x", Flat())
    np.testing.assert_allclose(model.predict(frame)[["lower", "upper"]], np.expm1(expected))
    assert headline(model, effects_of(model), 0.95).endswith("in `y + 1`.")


def test_a_forecast_works_out_each_days_own_weekday():
    days = pd.date_range("2024-01-01", periods=140)
    frame = pd.DataFrame({"day": days, "y": rows(140).w + 50 * (days.day_of_week == 5)})
    ahead = blr.fit(frame, "y ~ weekday(day)", family="drifting").forecast(7)
    assert list(ahead.estimate > 25) == [False] * 5 + [True, False]
