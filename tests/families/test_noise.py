"""Uneven scatter, outliers, the automatic choice, and what every such family must do."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import blr_core as blr
from benchmarks.coverage import CASES, coverage
from blr_core.answers.calibration import calibrate
from blr_core.export.link import link_to, model_in
from blr_core.families import Drifting, Robust, Uneven
from blr_core.model.model import Model
from blr_core.priors import Beliefs, Flat
from tests.examples import fan, file, panel, said, series, stores


def wild(size=150, seed=0):
    frame, random = fan(size, seed), np.random.default_rng(seed)
    return frame.assign(y=5 + frame.x + random.standard_t(2, size))


def arms(size=150, seed=0):
    frame, random = fan(size, seed), np.random.default_rng(seed)
    return frame.assign(y=frame.x + frame.arm.map({"a": 1, "b": 4, "c": 0.5}) * random.normal(size=size))


MODELS = {
    "drift": (series(180), "y ~ x + date", Drifting("date")),
    "stores": (panel(60), "y ~ x + (1 | store)", Drifting("date", "store")),
    "number": (fan(300), "y ~ x + arm", Uneven("x")),
    "prediction": (fan(300), "y ~ x + arm", Uneven("the prediction")),
    "levels": (arms(300), "y ~ x + arm", Uneven("arm")),
    "robust": (wild(300), "y ~ x + arm", Robust()),
}


def ends(model, rows):
    """Of the slopes and of forecasts, with their spreads."""
    weights, new = model.summary()[1:], model.predict(rows)
    lower, upper = np.append(weights.lower, new.lower), np.append(weights.upper, new.upper)
    return np.array([lower, upper]), (upper - lower) / 3.92


def weighted_fit(x, y, log_sds):
    """Under the flat prior: the log evidence, and the last weight's centre and scale."""
    white, spare = x * np.exp(-log_sds)[:, None], len(y) - x.shape[1]
    weights, (rss,), *_ = np.linalg.lstsq(white, y * np.exp(-log_sds))
    log = -log_sds.sum() - np.linalg.slogdet(white.T @ white)[1] / 2 - spare / 2 * np.log(rss)
    return log, weights[-1], np.sqrt(rss / spare * np.linalg.inv(white.T @ white)[-1, -1])


@pytest.mark.parametrize("along", ["x", "arm"])
def test_uneven_is_close_to_brute_force(along):
    frame, grid = fan(40), np.linspace(-2, 2, 401)
    frame = frame.assign(arm=np.where(frame.x > 3, "b", "a"))
    model = blr.fit(frame, "y ~ arm + x", Flat(), family=Uneven(along))
    z, log_prior = stats.zscore(np.log(frame.x.to_numpy())), stats.t.logpdf(grid, 3, scale=0.5)
    if along == "arm":
        z, log_prior = np.where(frame.arm == "a", 1, -1) / np.sqrt(2), stats.norm.logpdf(grid)
    x = np.column_stack([np.ones(40), frame.arm == "b", frame.x])
    logs, centres, scales = np.transpose([weighted_fit(x, frame.y.to_numpy(), each * z) for each in grid])
    found, shares = model.summary().loc["x"], special.softmax(logs + log_prior)
    below = [shares @ stats.t.cdf(end, 37, centres, scales) for end in (found.lower, found.upper)]
    assert below == pytest.approx([0.025, 0.975], abs=0.002)
    expected = special.logsumexp(logs + log_prior) + np.log(0.01) - logs[200]
    assert model.solution.log_odds == pytest.approx(expected, abs=0.1)


def test_robust_is_close_to_brute_force():
    frame = wild(60, 1)
    x, y = (frame.x - frame.x.mean()).to_numpy(), frame.y.to_numpy()
    found = blr.fit(frame, "y ~ x", Flat(), family="robust").summary().loc["x"]
    slopes, scales = found["mean"] + found.sd * np.linspace(-6, 6, 61), np.geomspace(0.4, 3, 20)
    levels = np.median(y - found["mean"] * x) + np.linspace(-1, 1, 21)
    t = (y - levels[:, None, None, None] - slopes[:, None, None] * x) / scales[:, None]
    logs = [stats.t.logpdf(t, dof).sum(axis=-1) - 60 * np.log(scales) for dof in (1, 1.4, 2, 3, 4, 6, 9, 15, 30)]
    shares = special.softmax(logs).sum(axis=(0, 1, 3))
    mean = shares @ slopes
    sd = np.sqrt(shares @ (slopes - mean) ** 2)
    assert (found["mean"] - mean) / sd == pytest.approx(0, abs=0.15)
    assert found.sd / sd == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("name", "formula", "family", "expected"),
    [("cars", "dist ~ speed", "uneven", [3.51, 2.84, 4.26]), ("phones", "calls ~ year", "robust", [1.117, 1.01, 1.22])],
)
def test_real_data(reference, name, formula, family, expected):
    found = blr.fit(reference / "data" / f"{name}.csv", formula, family=family).summary().iloc[1]
    assert found[["mean", "lower", "upper"]].tolist() == pytest.approx(expected, abs=0.01)


def test_a_run_of_wrong_rows_is_not_called_a_curve_or_drift(reference):
    path = reference / "data" / "phones.csv"
    model = blr.fit(path, "calls ~ year")
    assert (model.family.name, model.checks.examination.failed) == ("normal", {"Tails"})
    assert model.checks.remedies("Tails")[-1].specification.family == Robust()
    loo = blr.leave_one_out(blr.fit(path, "calls ~ year", family="robust"), path)
    assert set(range(64, 70)) <= set(loo.rows.block(loo.discounted)["year"]) <= set(range(63, 71))


def test_robust_refuses_rows_that_mostly_fit_exactly():
    frame = pd.DataFrame({"x": np.arange(20.0), "y": np.arange(20.0) + np.append(np.zeros(16), [5, -3, 8, 2])})
    with pytest.raises(blr.InputError, match="Over half"):
        blr.fit(frame, "y ~ x", family="robust")


def test_a_calibration_needs_no_weights_even_with_a_blank_standard():
    random, x = np.random.default_rng(0), np.repeat([0, 1, 2, 5, 10, 20, 50, 100.0], 3)
    model = blr.fit(pd.DataFrame({"x": x, "y": x + 0.04 * np.maximum(x, 1) * random.normal(size=24)}), "y ~ x")
    for truth in (2, 80):
        found = calibrate(model, "x", truth)
        assert 0.5 < (found.upper - found.lower) / (3.92 * 0.04 * truth) < 2


def test_beyond_the_rows_the_scatter_is_held_on_the_quiet_side():
    model = blr.fit(fan().query("arm != 'b'"), "y ~ x")
    found = model.predictor.forecast({"x": np.array([-5, 1e-3, 10, 100.0])})
    own = np.sqrt(found.new.spread**2 - found.mean.spread**2)
    assert own[0] == pytest.approx(own[1]) and 7 < own[3] / own[2] < 14


@pytest.mark.parametrize("case", MODELS)
def test_saving_changes_nothing_and_five_times_the_rows_come_close_to_one_fit(case):
    frame, formula, family = MODELS[case]
    learned, later = frame[:-6], frame[-6:]
    first, *batches = (learned.iloc[part] for part in np.array_split(np.arange(len(learned)), 5))
    model = blr.fit(first, formula, family=family)
    reopened = Model.from_json(model.to_json())
    np.testing.assert_array_equal(ends(model, later)[0], ends(reopened, later)[0])
    for batch in batches:
        reopened = reopened.update(batch)
    expected, spreads = ends(blr.fit(learned, formula, family=family), later)
    assert np.abs((ends(reopened, later)[0] - expected) / spreads).max() < (0.3 if case == "robust" else 0.2)


@pytest.mark.parametrize("case", MODELS)
def test_a_firm_belief_holds_and_a_replay_s_steps_are_fits(case):
    frame, formula, family = MODELS[case]
    alone = blr.fit(frame, formula, family=family).summary().loc["x"]
    belief = Beliefs({"x": (alone["mean"] + alone.sd, alone.sd / 30)})
    found = blr.fit(frame, formula, belief, family=family).summary().loc["x"]
    assert ((found["mean"] - alone["mean"]) / alone.sd, 30 * found.sd / alone.sd) == pytest.approx((1, 1), abs=0.05)
    replay = blr.replay(frame, formula, len(frame) // 2, Flat(), family=family)
    own = blr.fit(frame[: len(frame) // 2], formula, Flat(), family=replay.model.family)
    np.testing.assert_allclose(replay[1].summary().loc["x"][:4], own.summary().loc["x"][:4], rtol=0.01)


@pytest.mark.parametrize("case", ["drift", "prediction", "levels", "robust"])
def test_ten_weights_fit_in_a_link(case):
    frame, formula, family = MODELS[case]
    frame = frame.join(pd.DataFrame(np.random.default_rng(5).normal(size=(len(frame), 7))).add_prefix("z"))
    model = blr.fit(frame[:-3], " + ".join([formula, *frame.columns[-7:]]), family=family)
    linked = model_in(link_to(model, "here").partition("=")[2].partition("&")[0])
    expected, spreads = ends(model, frame[-3:])
    assert np.abs((ends(linked, frame[-3:])[0] - expected) / spreads).max() < 0.3
    assert linked.is_read_only == ("read-only" in said(linked))


def test_a_level_and_a_group_that_come_later_are_learned_as_in_one_fit():
    frame, formula = arms(200).assign(store=np.arange(200) % 7), "y ~ x + arm + (1 | store)"
    first, later = frame.query("arm != 'b' and store < 6"), frame.query("arm == 'b'")
    model = Model.from_json(blr.fit(first, formula, family=Uneven("arm")).update(later).to_json())
    expected, spreads = ends(blr.fit(pd.concat([first, later]), formula, family=Uneven("arm")), frame[:5])
    assert np.abs((ends(model, frame[:5])[0] - expected) / spreads).max() < 0.15


@pytest.mark.parametrize("frame", [series(3000).drop(columns="date").assign(day=np.arange(3000)), fan(7000)])
def test_a_stream_and_a_dask_frame_get_the_same_choice_and_answer(frame, small_chunks):
    whole = blr.fit(frame, "y ~ x")
    assert whole.family.name != "normal"
    for source in (file(frame), dd.from_pandas(frame, npartitions=3)):
        model = blr.fit(source, "y ~ x")
        assert model.family.request == whole.family.request
        np.testing.assert_allclose(model.summary(), whole.summary(), rtol=1e-6)


def test_too_many_rows_to_hold_get_a_message(monkeypatch):
    monkeypatch.setattr("blr_core.limits.CELLS_HELD", 5000)
    with pytest.raises(blr.InputError, match="needs the rows in memory"):
        blr.fit(dd.from_pandas(fan(7000), npartitions=2), "y ~ x")


def test_only_a_calendar_counts_as_time_and_other_priors_keep_least_squares():
    frame = series()
    days = np.cumsum(np.random.default_rng(0).exponential(1, 120) ** 2 * 100).round()
    assert blr.fit(frame.assign(date=frame.date[0] + pd.to_timedelta(days, "D")), "y ~ x").family.name == "normal"
    assert blr.fit(frame[["x", "y"]], "y ~ x").family.name == "normal"
    assert blr.fit(frame, "y ~ x", Flat()).family.name == "normal"
    assert blr.fit(frame, "y ~ x", Beliefs({"x": (2, 1)})).family.name == "drifting"


@pytest.mark.parametrize("case", CASES)
def test_the_default_intervals_cover(case):
    """With 40 files, a true 95% falls below 85% once in 300 times."""
    slope, row, chosen = coverage(case, 40)
    assert min(slope, row) >= 0.85
    assert (chosen["normal"] >= 35) == (case in ("clean", "heavy tails"))


def test_one_mistyped_value_among_grouped_rows_is_not_called_uneven_scatter():
    frame = stores(32, 8, slope_spread=0.5).assign(arm=lambda each: each.store.str[1:].astype(int) // 8)
    frame.loc[7, "y"] *= 10
    assert blr.fit(frame, "y ~ x + C(arm) + (1 | store)").family.name == "normal"


@pytest.mark.parametrize("term", ["(1 | store)", "(x | store)", "(1 | treated/store)"])
def test_a_robust_model_learns_groups_that_come_later(term):
    frame, formula = stores(8, 10, spread=5).sort_values("store"), f"y ~ x + {term}"
    model = blr.fit(frame[:60], formula, family="robust").update(frame[60:])
    expected, spreads = ends(blr.fit(frame, formula, family="robust"), frame[::10])
    assert np.abs((ends(model, frame[::10])[0] - expected) / spreads).max() < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_uneven_scatter_outlasts_rows_over_a_wider_range(seed):
    """The first rows overstate how fast it grows."""
    random = np.random.default_rng(seed)
    x = random.uniform(-5, 15, 400)
    sd = np.exp(0.08 * x) * np.where(x < -2.5, 0.4, 1)
    frame, cases = pd.DataFrame({"x": x, "y": x + sd * random.normal(size=400)}), {"x": [-4, 5, 14]}
    first = blr.fit(frame[x < 1], "y ~ x")
    model, whole = Model.from_json(first.update(frame[x >= 1]).to_json()), blr.fit(frame, "y ~ x")
    widths = [(each.predict(cases).upper - each.predict(cases).lower) for each in (model, whole)]
    np.testing.assert_allclose(*widths, rtol=0.2)
    assert model.noise().median == pytest.approx(whole.noise().median, rel=0.05)
    stray = model.update(pd.DataFrame({"x": [9.0, 150.0], "y": [9.0, 150.0]}))
    np.testing.assert_array_equal(stray.posterior.noise.ends, model.posterior.noise.ends)
    assert "in the first fit" not in said(first)
    assert said(model.update(frame[:20] + 0.01)).count("That was in the first fit") == 1


def test_a_robust_model_can_forget_nearly_all_of_its_rows():
    frame, formula = stores(6, 30), "y ~ x + (1 | store)"
    found = blr.fit(frame[:40], formula, family="robust").update(frame[40:], forget=0.01).summary().loc["x"]
    expected = blr.fit(frame[40:], formula, family="robust").summary().loc["x"]
    assert found["mean"] == pytest.approx(expected["mean"], abs=0.3 * expected.sd)


@pytest.mark.parametrize("case", ["drift", "number", "robust"])
def test_bayes_factors_are_against_the_intercept_alone_with_the_same_noise(case):
    frame, _, family = MODELS[case]
    listed = blr.compare(frame, ["y ~ x", "y ~ 1"], family=family).log_bayes_factor
    assert listed["y ~ 1"] == 0
    assert blr.compare(frame, ["y ~ x"], family=family).log_bayes_factor["y ~ x"] == pytest.approx(listed["y ~ x"])
    found = blr.search(frame, "y ~ x", family=family).models.log_bayes_factor
    np.testing.assert_allclose(found[listed.index], listed, atol=1e-6)


@pytest.mark.parametrize("family", ["robust", "uneven"])
@pytest.mark.parametrize("formula", ["y ~ x + arm", "y ~ x - 1"])
def test_rows_weighted_a_block_at_a_time_give_the_same_fit(family, formula, monkeypatch):
    def answers():
        table = fan()
        faded = blr.replay(table, formula, len(table) // 3, family=family, half_life=2)[2]
        return pd.concat([blr.fit(table, formula, family=family).summary(), faded.summary()])[["mean", "sd"]]

    expected = answers()
    monkeypatch.setattr("blr_core.inference.noise.block._LONG", 0)
    np.testing.assert_allclose(answers(), expected, rtol=1e-6)
