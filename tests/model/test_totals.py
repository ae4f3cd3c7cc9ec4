"""Totals of new rows, against dense algebra and against how often they hold."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import blr_core as blr
from tests.examples import FORMULA, events, fan, matrix, panel, rows, series, stores


def test_the_plain_total_is_a_student_t():
    frame, new = rows(30), rows(200, seed=1)
    fit, summed = smf.ols(FORMULA, frame).fit(), matrix(new).sum(axis=0)
    design = matrix(frame)
    variance = fit.scale * (len(new) + summed @ np.linalg.inv(design.T @ design) @ summed)
    expected = stats.t(fit.df_resid, fit.predict(new).sum(), np.sqrt(variance)).ppf([0.5, 0.025, 0.975])
    total = blr.fit(frame, FORMULA, "flat").total(new)
    np.testing.assert_allclose(total[:3], expected, atol=0.07 * np.sqrt(variance))
    assert total.rows == 200


@pytest.mark.parametrize(
    ("frame", "formula", "family"),
    [
        (rows(), "log(y) ~ x", "normal"),
        (stores(slope_spread=0.5), "y ~ x + (x | store) + (1 | day)", "normal"),
        (fan(), "y ~ smooth(x)", "uneven"),
        (fan(), "y ~ x", "robust"),
        (panel().assign(date=lambda each: each.date.dt.date), "y ~ x + (1 | store)", "drifting"),
        (events(), "claims ~ x + offset(log(years)) + (1 | store)", "count"),
    ],
)
def test_the_total_of_one_row_is_its_prediction(frame, formula, family):
    model = blr.fit(frame, formula, family=family)
    for change in ({}, {"store": "new"}, {"date": "2003-08-01"}):
        row = frame[:1].assign(**change)
        lower, upper = model.predict(row).loc[0, ["lower", "upper"]]
        slack = 1 if family == "count" else 0.04 * (upper - lower)
        np.testing.assert_allclose(model.total(row)[1:3], [lower, upper], atol=slack)


def test_rows_of_one_new_group_share_its_effect():
    model = blr.fit(stores(40, spread=3), "y ~ (1 | store)", family="normal")
    spread, noise = model.settings()["median"].sort_values(ascending=False)[:2]
    for labels, variance in (
        (["new", "NEW "] * 15, 900 * spread**2),
        ([f"new {each}" for each in range(30)], 30 * spread**2),
    ):
        shared = 900 * model.summary().sd.iloc[0] ** 2
        total = model.total({"store": labels})
        assert total.upper - total.lower == pytest.approx(3.95 * np.sqrt(variance + shared + 30 * noise**2), rel=0.06)


def test_a_forecasts_total_holds_as_often_as_it_says_though_its_months_move_together():
    misses = []
    for seed in range(60):
        frame = series(132, seed)
        model = blr.fit(frame[:120], "y ~ date + x", family="drifting")
        total, each = model.total(frame[120:]), model.predict(frame[120:])
        assert total.upper - total.lower > 2 * np.hypot.reduce(each.upper - each.lower)
        misses.append((frame.y[120:].sum() - total.estimate) / (total.upper - total.lower) * 3.92)
    assert 0.75 < np.sqrt(np.mean(np.square(misses))) < 1.25


def test_a_log_models_means_add_up_where_its_medians_fall_short():
    random = np.random.default_rng(0)
    x = random.normal(size=8000)
    frame = pd.DataFrame({"x": x, "y": np.exp(1 + 0.3 * x + random.normal(0, 0.5, 8000))})
    model, truth = blr.fit(frame[:4000], "log(y) ~ x"), np.exp(1.125 + 0.3 * x[4000:]).sum()
    found = model.predict(frame[4000:], mean=True)
    assert found["estimate"].sum() < 0.9 * truth
    assert [found["mean"].sum(), model.total(frame[4000:]).estimate] == pytest.approx([truth] * 2, rel=0.02)
    assert "mean" not in model.predict(frame[:2])


@pytest.mark.parametrize("formula", ["churn ~ x + plan", "orders ~ x + plan", "claims ~ x + offset(log(years))"])
def test_events_add_up_to_their_means(formula):
    model, new = blr.fit(events(), formula), events(150, seed=1)
    each = model.predictor.as_new(model.rows_of(blr.read_table(new)))
    sizes = new.visitors if "orders" in formula else 1
    total, apart = model.total(new), np.hypot.reduce(each.sd * sizes)
    assert total.estimate == pytest.approx((each.mean * sizes).sum(), abs=0.5 + 0.15 * apart)
    assert 1.1 < (total.upper - total.lower) / 3.92 / apart < 1.6  # The weights' doubt adds about 150/240.
    assert total.upper == round(total.upper)


def test_a_total_names_what_it_lacks():
    with pytest.raises(blr.InputError, match="each row's `visitors`"):
        blr.fit(events(), "orders ~ x").total({"x": [1, 2]})
    model = blr.fit(rows(), FORMULA)
    with pytest.warns(blr.DataWarning, match="leaves out 1 row"):
        assert model.total(rows(3).assign(group=["a", "q", "b"])).rows == 2
    with pytest.raises(blr.InputError, match="No row can be predicted"):
        model.total(rows(3).assign(group="q"))
