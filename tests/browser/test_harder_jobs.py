"""Six jobs that need groups, drift or a link, by clicking alone. statsmodels and SciPy give the expected numbers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from tests.browser import job_files
from tests.browser.reading import estimate, number, numbers, table

THOUSANDS = "A comma marks thousands"


def test_a_store_trial(visit):
    frame, content = job_files.store_trial()
    visitor = visit().upload(content).sees("Layout being New rather than Classic")
    means = frame.groupby("store")[["sales", "new"]].mean()
    by_store = smf.ols("sales ~ new", means).fit()
    expected = [by_store.params["new"], *by_store.conf_int().loc["new"]]
    np.testing.assert_allclose(estimate("Classic is associated with", visitor.text), expected, atol=25)

    groups = table(visitor.go("Weights").tab("Groups").sees("clearly above").download("Download CSV"), index_col=0)
    np.testing.assert_allclose(groups["mean"][means.index], by_store.resid, atol=25)
    visitor.sees(f"clearly above: {by_store.resid.idxmax()},")


def series_model(frame):
    """Least squares is no match here, since the level wanders."""
    frame = frame.set_index("month").asfreq("MS")
    angles = 2 * np.pi * np.outer(frame.index.month, [1, 2, 3]) / 12
    columns = np.c_[np.ones(len(frame)), np.arange(len(frame)), frame.promo.eq(True), np.sin(angles), np.cos(angles)]
    return sm.tsa.SARIMAX(frame.units.to_numpy(), columns, order=(1, 0, 0))


def assert_forecast(visitor, frame):
    found = table(visitor.download("Download the forecast"), parse_dates=["Month"])
    visitor.sees("if Promotion is No throughout")
    ahead = pd.DataFrame(
        {"month": pd.date_range(frame.month.max(), periods=7, freq="MS")[1:], "promo": found.Promotion == "Yes"}
    )
    columns = series_model(pd.concat([frame, ahead])).exog[-6:]
    expected = series_model(frame).fit(disp=False, maxiter=200).get_forecast(6, exog=columns)
    assert list(found.Month) == list(ahead.month)
    assert (abs(found.estimate - expected.predicted_mean) < 0.8 * expected.se_mean).all()
    # SARIMAX takes its weights and its memory as known, so its intervals are the narrower.
    assert ((found.upper - found.lower) / (3.92 * expected.se_mean)).between(1, 2.2).all()
    total, low, high = estimate("should add up to", visitor.text)
    assert total == pytest.approx(found.estimate.sum(), rel=0.003)
    assert 1.5 * np.hypot.reduce(found.upper - found.lower) < high - low < (found.upper - found.lower).sum()


def test_a_sales_forecast(visit):
    frame, four_years, overlapping = job_files.monthly_sales()
    visitor = visit().upload(four_years).click(THOUSANDS).sees("Neighbouring months")
    assert_forecast(visitor.go("Predict").type("Months ahead", 6), frame[:-5])
    saved = visitor.go("Share").download("Download the model")
    visitor.go("Data").upload(saved, "model.json").go("Replay").upload(overlapping, "export.csv").click(THOUSANDS)
    visitor.click("Add 5 new rows").sees("now has 52 rows")
    assert_forecast(visitor.go("Predict").type("Months ahead", 6), frame)


def test_a_conversion_test(visit):
    frame, content = job_files.conversion_test()
    visitor = visit().upload(content).sees("successes out of Visitors")
    sums = frame.groupby("arm")[["orders", "visitors"]].sum()
    rates = stats.beta(sums.orders, sums.visitors - sums.orders)
    lift = stats.norm(100 * np.diff(rates.mean()[:2])[0], 100 * np.hypot(*rates.std()[:2]))
    found = estimate("%,", visitor.text, " points")
    np.testing.assert_allclose(found, lift.ppf([0.5, 0.025, 0.975]), atol=0.04)
    means = table(visitor.go("Weights").tab("Group means").sees("B has the highest").download("Download the means"))
    np.testing.assert_allclose(means.estimate, rates.mean(), atol=2e-4)

    so_far = frame.pivot(index="day", columns="arm").cumsum()
    chances = so_far.orders / so_far.visitors
    errors = np.sqrt((chances * (1 - chances) / so_far.visitors)[["A", "B"]].sum(axis=1))
    clarity = ((chances.B - chances.A) / errors).to_numpy()
    step = int(number("since step #", visitor.go("Replay").pick("Batch by", "Day").sees("above zero since").text))
    # The model also allows for days that differ by more than chance, so it may be sure a little later.
    assert clarity[step - 1 :].min() > 1.9
    assert clarity[max(step - 3, 0) : step - 1].min() < 2.5


def test_churn(visit):
    (frame, content), (later, _) = job_files.customers(), job_files.customers(3000, seed=20)
    visitor = visit().upload(content).sees("The relation with tenure bends").go("Check").click("Use smooth(tenure)")
    formula = "churned ~ np.exp(-tenure / 10) + plan + monthly_charge + support_calls"
    fit = smf.logit(formula, frame.astype({"churned": int})).fit(disp=False)
    weights = table(visitor.go("Weights").sees("tenure going from").download("Download CSV"), index_col=0)
    for ours, theirs in {"support_calls": "support_calls", "plan[Premium]": "plan[T.Premium]"}.items():
        np.testing.assert_allclose(weights.loc[ours, ["lower", "upper"]], fit.conf_int().loc[theirs], atol=0.004)

    visitor.go("Predict").tab("Many rows").upload(later.drop(columns=["chance", "churned"]).to_csv(index=False))
    scored = table(visitor.sees("3,000 rows predicted").download("Download the rows with predictions"))
    assert list(scored.customer_id) == list(later.customer_id)
    assert abs(scored.estimate - later.chance).mean() < 0.008
    _, low, high = estimate("Yes for", visitor.text)
    assert low < later.churned.sum() < high
    assert high - low == pytest.approx(3.92 * np.sqrt(later.chance @ (1 - later.chance)), rel=0.15)


def test_incidents_before_and_after_training(visit):
    frame, content = job_files.incidents()
    visitor = visit().upload(content).click(THOUSANDS).sees("per 10,000 Hours worked")
    visitor.press("Make a column").pick("Kind of column", "Before or after").type_date("On or after", "2025-07-01")
    visitor.click("Add as a predictor").sees('I(Month >= "2025-07-01") being yes')
    angles = 2 * np.pi * np.outer(frame.month.dt.month, [1, 2]) / 12
    frame = frame.assign(
        days=(frame.month - frame.month[0]).dt.days,
        **dict(zip("abcd", np.c_[np.sin(angles), np.cos(angles)].T, strict=True)),
    )
    fit = smf.poisson("incidents ~ trained + days + a + b + c + d + site", frame, exposure=frame.hours).fit(
        disp=False, maxiter=100
    )
    expected = [fit.params["trained[T.True]"], *fit.conf_int().loc["trained[T.True]"]]
    found = numbers(r"ratio is # \(# to #\)", visitor.text)
    np.testing.assert_allclose(np.log(found), expected, atol=0.06)


def test_a_growth_study(visit):
    frame, content = job_files.growth()
    visitor = visit().upload(content).sees("line 88").go("Check").click("Leave out that row")
    visitor.go("Data").press("Interactions and row weights").pick("Interactions", "Week × Diet")
    found = table(visitor.go("Weights").download("Download CSV"), index_col=0).filter(like=":", axis=0)
    slopes = frame.groupby(["diet", "rat"]).apply(lambda own: np.polyfit(own.week, own.weight, 1)[0])
    by_rat = smf.ols("slope ~ C(diet)", slopes.reset_index(name="slope")).fit()
    np.testing.assert_allclose(found[["lower", "upper"]], by_rat.conf_int()[1:], atol=0.15)

    assert "Week:Diet[3]" in visitor.figure()
    visitor.go("Share").sees("to 255 observations").sees("There were 32 groups by Rat")
    assert b"line 88" in visitor.download("Download the report")
