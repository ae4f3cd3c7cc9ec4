import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import blr_core as blr
from blr_core.checks.backtest import backtest
from blr_core.families import Drifting
from blr_core.inference.posterior import DesignRows
from blr_core.priors import Flat
from tests.examples import from_json, panel, said, series, to_json


def covariance(times, setting, labels=None):
    u, v = special.expit(setting)
    memory, share = np.sin(np.pi * u / 2), np.sin(np.pi * v / 2) ** 2
    same = 1 if labels is None else labels[:, None] == labels
    return same * share / (1 - memory**2) * memory ** np.abs(times[:, None] - times) + (1 - share) * np.eye(len(times))


def ragged(size=50):
    """With gaps, ties and no order."""
    frame = series(size).drop(columns="date")
    frame["week"] = np.cumsum(np.random.default_rng(1).choice([0, 1, 1, 1, 3], size))
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def test_each_member_equals_dense_generalised_least_squares():
    frame = ragged().assign(store=np.tile(["a", "b"], 25))
    model = blr.fit(frame, "y ~ x", family=Drifting("week", "store"))
    ensemble, columns = model.solution.ensemble, np.column_stack([np.ones(50), frame.x, frame.y])
    for setting, member in list(zip(ensemble.noise.settings, ensemble.members, strict=True))[::17]:
        dense = covariance(frame.week.to_numpy() / model.family.step, setting, frame.store.to_numpy())
        first = np.sqrt(member.weight) * np.append(1, member.means)
        gram = np.outer(first, first) + np.pad(member.factor.T @ member.factor, (1, 0))
        np.testing.assert_allclose(gram, columns.T @ np.linalg.solve(dense, columns), rtol=1e-6)
        assert member.log_weights == pytest.approx(-np.linalg.slogdet(dense)[1], abs=1e-6)


def test_a_member_forecasts_as_a_gaussian_process_does():
    frame = ragged().assign(y=lambda frame: frame.y - 50)
    model = blr.fit(frame, "y ~ x", Flat(), family=Drifting("week"))
    posterior, step = model.posterior, model.family.step
    best, weeks, x = (
        posterior.members.nodes.weights.argmax(),
        frame.week.max() + np.array([1.0, 7]),
        np.array([1.0, -2]),
    )
    rows = DesignRows([np.ones(1), x], 2, situation=(weeks / step, np.zeros(2, int)))
    found = posterior.forecast(rows).new.members
    u, v = special.expit(posterior.noise.settings[best])
    memory, share = np.sin(np.pi * u / 2), np.sin(np.pi * v / 2) ** 2
    # Time is stretched so that it alone counts in the first kernel, and `x` alone in the second.
    level = kernels.Matern([-step / np.log(memory) * 1e-12, 1e12], nu=0.5) * (share / (1 - memory**2))
    kernel = level + 1e6 * kernels.DotProduct(1) + kernels.WhiteKernel(1 - share)
    process = GaussianProcessRegressor(kernel, optimizer=None).fit(np.c_[frame.week * 1e-12, frame.x], frame.y)
    mean, sd = process.predict(np.c_[weeks * 1e-12, x], return_std=True)
    np.testing.assert_allclose(found.centre[:, best], mean, atol=1e-3)
    np.testing.assert_allclose(found.scale[:, best] / posterior.members.noises[best], sd, rtol=1e-3)


def test_the_mixture_is_close_to_brute_force():
    frame = series(40, 3).assign(t=np.arange(40.0))
    x, parts = np.column_stack([np.ones(40), frame.t]), []
    grid = special.logit((np.arange(40) + 0.5) / 40)
    for setting in np.array(np.meshgrid(grid, grid)).reshape(2, -1).T:
        root = np.linalg.cholesky(covariance(frame.t.to_numpy(), setting))
        white, y = np.linalg.solve(root, x), np.linalg.solve(root, frame.y)
        weights, (rss,), *_ = np.linalg.lstsq(white, y)
        log = -np.log(root.diagonal()).sum() - np.linalg.slogdet(white.T @ white)[1] / 2 - 19 * np.log(rss)
        parts.append((log, weights[1], np.sqrt(rss / 38 * np.linalg.inv(white.T @ white)[1, 1])))
    logs, centres, scales = np.transpose(parts)
    found = blr.fit(frame, "y ~ t", Flat(), family=Drifting("t")).summary().loc["t"]
    below = [special.softmax(logs) @ stats.t.cdf(end, 38, centres, scales) for end in (found.lower, found.upper)]
    assert below == pytest.approx([0.025, 0.975], abs=0.005)


def test_with_groups_and_a_forecast_a_member_equals_the_dense_answer():
    frame = panel(14).assign(month=lambda frame: frame.index // 6).drop(columns="date")
    past, future = frame[frame.month < 12], frame[frame.month == 13]
    model = blr.fit(past, "y ~ x + (1 | store)", Flat(), family=Drifting("month"))
    best, both = model.posterior.members.nodes.weights.argmax(), pd.concat([past, future])
    labels, tau = both.store.to_numpy(), np.exp(model.posterior.members.nodes.settings[best, 0])
    x = np.column_stack([np.ones(len(both)), both.x])
    dense = covariance(both.month.to_numpy(), model.posterior.noise.settings[best], labels)
    dense += tau**2 * (labels[:, None] == labels) + 1e7 * x @ x.T
    gain = np.linalg.solve(dense[:72, :72], dense[:72, 72:]).T
    found = model.predictor.as_new(model.rows_of(blr.read_table(future))).members
    np.testing.assert_allclose(found.centre[:, best], gain @ past.y, atol=1e-3)
    sds = np.sqrt((dense[72:, 72:] - gain @ dense[:72, 72:]).diagonal())
    np.testing.assert_allclose(found.scale[:, best] / model.posterior.members.noises[best], sds, rtol=1e-3)


def test_lake_huron(reference):
    path = reference / "data" / "LakeHuron.csv"
    model = blr.fit(path, "level ~ year")
    assert model.summary().loc["year", ["mean", "lower", "upper"]].tolist() == pytest.approx(
        [-0.017, -0.055, 0.031], abs=0.002
    )
    assert "Neighbouring years in `year` move together" in said(model)
    factors = blr.compare(path, ["level ~ year", "level ~ 1"], family="drifting").log_bayes_factor
    assert np.exp(factors.iloc[0] - factors.iloc[1]) == pytest.approx(0.51, abs=0.05)


def test_the_last_two_years_of_mauna_loa_are_covered_and_its_checks_pass():
    sample = blr.SAMPLES["Mauna Loa CO₂"]
    frame = blr.read_table(sample.file).frame.dropna()
    model, held = blr.fit(frame[:-104], sample.formula), frame[-104:]
    found = model.predict(held)
    assert held.co2_ppm.between(found.lower, found.upper).mean() >= 0.9
    assert not model.checks.notices


def test_order_units_and_labels_change_nothing():
    frame = panel()
    other = frame.assign(y=1000 * frame.y + 1e7, store=frame.store.str.replace("S", "shop ")).sample(
        frac=1, random_state=1
    )
    first, second = (blr.fit(each, "y ~ x") for each in (frame, other))
    assert first.family.request == second.family.request == Drifting("date", "store")
    np.testing.assert_allclose(1000 * first.summary().iloc[1, :4], second.summary().iloc[1, :4], rtol=1e-6)


def test_a_forecast_starts_where_the_series_is_and_widens():
    frame = series(memory=0.95, scatter=0.1)
    model = blr.fit(frame, "y ~ x")
    found = model.forecast("2 years", {"x": 0})
    assert found.date.tolist() == list(pd.date_range("2011-01-01", periods=24, freq="MS"))
    assert found.estimate[0] == pytest.approx(frame.y.iloc[-1] - 2 * frame.x.iloc[-1], abs=0.6)
    assert (np.diff(found.upper - found.lower) > 0).all()
    stepped = model.forecast(2, {"x": [0, 1]}).estimate - found.estimate[:2]
    assert stepped.tolist() == pytest.approx([0, model.summary()["mean"]["x"]], abs=0.01)
    assert "Held" in model.forecast(2).attrs["notices"][0].text
    assert "cannot start" in model.predict(frame[["x"]]).attrs["notices"][0].text


@pytest.mark.parametrize("spelling", [{True: "Yes", False: "No"}, {True: 1, False: 0}])
def test_a_forecast_carries_on_a_lasting_change_and_not_a_passing_one(spelling):
    frame = series().assign(promotion=np.arange(120) % 5 == 4, refitted=np.arange(120) >= 100)
    frame = frame.assign(y=frame.y + 4 * frame.promotion, x=frame.x.where(frame.index < 119, 3))
    frame = frame.assign(**{name: frame[name].map(spelling) for name in ("promotion", "refitted")})
    model = blr.fit(frame.sample(frac=1, random_state=0), "y ~ x + promotion + refitted")
    assert frame.promotion.iloc[-1] == spelling[True]
    for each in (model, from_json(to_json(model)), from_json(to_json(model.snapshot(6)))):
        held = each.forecast(6).iloc[-1]
        assert (held.promotion, held.refitted) == (spelling[False], spelling[True])
        assert held.x == pytest.approx(frame.x.mean(), abs=0.1)


def test_each_store_is_forecast_with_its_own_predictors():
    found = blr.fit(panel(), "y ~ x + kind + (1 | store)").forecast(1, {"x": 0})
    assert found.kind.tolist() == list("ababab")
    assert np.corrcoef(found.estimate, np.arange(6))[0, 1] > 0.9


def test_years_and_months_in_two_columns_are_one_time():
    dated = series().assign(y=lambda frame: frame.y + 3 * (frame.date.dt.month == 2))
    frame = dated.assign(year=dated.date.dt.year, month=dated.date.dt.month).drop(columns="date")
    found = blr.fit(frame, "y ~ x + C(month)").forecast(14, {"x": 0})
    assert found[["year", "month"]].iloc[-1].tolist() == [2012, 2]
    expected = blr.fit(dated, "y ~ x + month(date)").forecast(14, {"x": 0})
    np.testing.assert_allclose(found.estimate, expected.estimate, atol=0.1)


def test_a_row_is_checked_against_earlier_rows_alone():
    frame = series(80)
    model = blr.fit(frame, "y ~ x + date", Flat(), family="drifting")
    posterior, predicted = model.posterior, blr.leave_one_out(model, blr.read_table(frame)).predicted
    best, days = posterior.members.nodes.weights.argmax(), (frame.date - frame.date[0]).dt.days.to_numpy()
    x = np.column_stack([np.ones(80), frame.x, days / 1000])
    dense = covariance(days / model.family.step, posterior.noise.settings[best]) + 1e8 * x @ x.T
    for row in (10, 45, 79):
        expected = dense[row, :row] @ np.linalg.solve(dense[:row, :row], frame.y[:row])
        assert predicted.members.centre[row, best] == pytest.approx(expected, abs=1e-3)


def test_a_backtest_equals_fits_to_the_earlier_rows(monkeypatch):
    monkeypatch.setattr("blr_core.checks.backtest._ORIGINS", 1)
    frame = series(60)
    found = backtest(blr.fit(frame, "y ~ x", Flat(), family="drifting"), blr.read_table(frame))
    own = blr.fit(frame[:31], "y ~ x", Flat(), family="drifting").predict(frame[31:43])
    np.testing.assert_allclose(found.error, (own.estimate - frame.y[31:43]).abs(), atol=0.02)


def test_a_random_walk_s_trend_is_doubted():
    assert "cannot be told from drift" in said(blr.fit(series(seed=0, memory=1), "y ~ x + date"))
    assert "cannot be told" not in said(blr.fit(series(memory=0.6), "y ~ x + date", family="drifting"))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: blr.fit(series()[20:], "y ~ x").update(series()[:20]), "cannot come before"),
        (lambda: blr.fit(series()[["x", "y"]], "y ~ x", family="drifting"), "needs a time column"),
        (lambda: blr.fit(panel(), "y ~ x", family=Drifting("store")), "dates or numbers"),
        (lambda: blr.fit(panel(), "y ~ x + (1 | store)", family=Drifting("date", "kind")), "within one `store`"),
        (lambda: blr.fit(series(), "y ~ x", row_weights="y", family="drifting"), "no row weights"),
        (lambda: blr.fit(series(), "y ~ x", blr.priors.ZellnerG(), family="drifting"), "use Automatic"),
        (lambda: blr.fit(series(), "y ~ x", family="normal").forecast(), "follows time"),
        (lambda: blr.fit(series(), "y ~ x").forecast("soon"), "number of months"),
        (lambda: blr.fit(series(), "y ~ x").forecast(3, {"x": [1, 2]}), "list of 3"),
    ],
)
def test_what_cannot_be_done_is_refused(attempt, message):
    with pytest.raises(blr.InputError, match=message):
        attempt()


def test_a_time_outside_the_formula_is_read_from_a_frame_for_leaving_one_out():
    frame = series()
    model = blr.fit(frame, "y ~ x", family="drifting")
    assert blr.leave_one_out(model, frame).score == blr.leave_one_out(model, blr.read_table(frame)).score


@pytest.mark.parametrize("terms", ["(1 | kind/store)", "(1 | kind) + (1 | store)", "(1 | kind)"])
def test_a_series_is_forecast_within_its_groups_even_if_it_came_later(terms):
    frame = panel(20)
    model = blr.fit(frame[frame.store != "S0"], f"y ~ {terms}", family=Drifting("date", "store"))
    model = from_json(to_json(model.update(frame[frame.store == "S0"])))
    forecast = model.forecast(1).sort_values("store")
    expected = model.predict(frame[-6:].assign(date=pd.Timestamp("2002-09-01")))
    np.testing.assert_allclose(forecast[["lower", "upper"]], expected[["lower", "upper"]])
    assert not model.family.anonymous.homes


@pytest.mark.parametrize(("frequency", "series_count"), [("MS", 12), ("ME", 3), ("D", 7)])
def test_series_that_take_turns_are_forecast_at_their_own_times(frequency, series_count):
    dates = pd.date_range("2001-01-01", periods=84 + 2 * series_count, freq=frequency)
    frame = series(len(dates)).assign(date=dates, turn=[f"t{day % series_count}" for day in range(len(dates))])
    forecast = blr.fit(frame[:84], "y ~ 1", family=Drifting("date", "turn")).forecast(2).sort_values("date")
    assert forecast[["date", "turn"]].values.tolist() == frame[84:][["date", "turn"]].values.tolist()


def test_the_month_can_be_both_part_of_the_time_and_the_series():
    frame = series(96).assign(year=lambda rows: rows.date.dt.year, month=lambda rows: rows.date.dt.month)
    forecast = blr.fit(frame.drop(columns="date"), "y ~ (1 | month)", family="drifting").forecast(1)
    assert forecast[["year", "month"]].values.tolist() == [[2009, month] for month in range(1, 13)]
    assert forecast.estimate.notna().all()


@pytest.mark.parametrize(
    ("frame", "formula", "by"), [(series(90), "y ~ x", None), (panel(40), "y ~ x + store", "store")]
)
def test_forgetting_runs_from_one_fit_of_all_the_rows_to_one_of_the_new_ones(frame, formula, by):
    def ends(model):
        return np.array([*model.summary().loc["Intercept", ["lower", "upper"]], model.noise().median])

    half, family = len(frame) // 2, Drifting("date", by)
    first = blr.fit(frame[:half], formula, Flat(), family=family)
    for forget, rows in ((0.9999, frame), (0.0001, frame[half:])):
        expected = ends(blr.fit(rows, formula, Flat(), family=family))
        found = ends(first.update(frame[half:], forget=forget))
        assert np.ptp(found[:2]) == pytest.approx(np.ptp(expected[:2]), rel=0.35)
        assert found[2] == pytest.approx(expected[2], rel=0.15)
    replayed = blr.replay(frame, formula, half, Flat(), family=family, half_life=1)[2]
    np.testing.assert_allclose(ends(replayed), ends(first.update(frame[half:], forget=0.5)), rtol=0.05)


@pytest.mark.parametrize("family", ["auto", "drifting", Drifting("date", "store")])
def test_stores_that_are_numbered_within_their_region_are_series_of_their_own(family):
    frame, formula = panel(30), "y ~ x + date + (1 | kind/store)"
    numbered = frame.assign(store=frame.store.str[1].astype(int) // 2)
    model = from_json(to_json(blr.fit(numbered[:-6], formula, family=family))).update(numbered[-6:])
    expected = blr.fit(frame[:-6], formula, family=family).update(frame[-6:])
    assert model.family.by_name == "kind:store"
    np.testing.assert_allclose(model.summary(), expected.summary(), rtol=1e-5)
    np.testing.assert_allclose(model.forecast(2).upper, expected.forecast(2).upper, rtol=1e-5)


def weekly(stores):
    """Each store has a weekday that no other in its region has."""
    parts = [series(50, store).assign(store=f"S{store}", region="NS"[store // 4]) for store in range(stores)]
    days = [pd.date_range(f"2024-01-0{1 + store % 4}", periods=50, freq="7D") for store in range(stores)]
    frame = pd.concat(part.assign(date=own) for part, own in zip(parts, days, strict=True))
    return frame.sort_values("date", kind="stable")[["date", "region", "store", "x", "y"]]


@pytest.mark.parametrize("stores", [4, 8])
def test_stores_that_report_on_different_weekdays_are_found_as_series(stores):
    frame = weekly(stores)
    family = blr.fit(frame, "y ~ date + x + store").family
    assert (family.request, family.period) == (Drifting("date", "store"), "week")
    assert "week" not in blr.suggest(frame, "y")


@pytest.mark.parametrize("spelling", ["%b", "%B", "%m-%b"])
def test_the_months_of_one_series_are_not_taken_for_series(spelling):
    frame = series(240, memory=0.3).assign(season=lambda rows: rows.date.dt.strftime(spelling))
    frame["y"] += np.random.default_rng(0).normal(size=(20, 12)).cumsum(axis=0).ravel()
    assert not getattr(blr.fit(frame, "y ~ date + x + season").family, "by", None)
    assert blr.fit(frame.assign(season="S" + frame.season), "y ~ date + x + season").family.by == "season"


@pytest.mark.parametrize("frame", [panel(40), weekly(4)], ids=["on one day", "taking turns"])
def test_drift_within_each_store_fails_a_check_whose_remedy_follows_the_stores(frame):
    checks = blr.fit(frame, "y ~ date + x + store", family="normal").checks
    assert "along `date` within each `store`" in " ".join(notice.text for notice in checks.notices)
    assert [each.specification.family for each in checks.remedies("Independence")][-1] == Drifting("date", "store")
    shuffled = frame.assign(date=frame.groupby("store").date.transform(np.random.default_rng(0).permutation))
    assert "follow each other" not in said(blr.fit(shuffled, "y ~ x", family="normal"))


@pytest.mark.parametrize("damage", [{"homes": [["kind", ["a"]]]}, {"nest": ["kind", "store"]}, {"series": ["S0"]}])
def test_a_file_whose_series_disagree_is_refused_as_it_opens(damage):
    stored = json.loads(blr.fit(panel(15), "y ~ (1 | kind/store)", family="drifting").to_json())
    stored["family"] |= damage
    with pytest.raises(blr.InputError):
        from_json(json.dumps(stored))
