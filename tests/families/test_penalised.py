"""Groups and smooth curves, against dense algebra, brute-force integration, R, and the laws that they must obey."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import blr_core as blr
from blr_core.inference.mixed.levels import Levels
from blr_core.inference.mixed.nodes import Nodes
from blr_core.inference.mixed.posterior import MixedPosterior
from blr_core.inference.posterior import DesignRows
from blr_core.priors import Beliefs, Flat, ZellnerG
from tests.examples import assert_same_fit, file, from_json, said, stores, to_json

SLOPES = "y ~ x + treated + (x | store)"
FORMULAS = [
    "y ~ x + treated + (1 | store)",
    SLOPES,
    "y ~ x + (x || store) + (1 | day)",
    "y ~ x + (0 + x | day) + (1 | treated/store) - 1",
    "y ~ smooth(x) + treated + (x | day) + (x | store)",
]


def dummies(labels):
    return pd.get_dummies(labels).to_numpy(float)


def gls(frame, covariance, x):
    """The weights, their covariance over σ², the residual sum of squares, and the log of the restricted likelihood."""
    inverse = np.linalg.inv(covariance)
    precision = x.T @ inverse @ x
    weights = np.linalg.solve(precision, x.T @ inverse @ frame.y)
    squares = (frame.y - x @ weights) @ inverse @ (frame.y - x @ weights)
    logs = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(precision)[1] + (len(x) - x.shape[1]) * np.log(squares)
    return weights, np.linalg.inv(precision), squares, -logs / 2


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_member_is_generalised_least_squares(is_sparse, monkeypatch):
    if is_sparse:
        monkeypatch.setattr("blr_core.inference.mixed.problem._DENSE_CELLS", 0)
    settings = np.array([[0.3, -0.8, 0.5, -0.4]])
    monkeypatch.setattr(
        "blr_core.inference.mixed.integration.place_nodes", lambda *_: Nodes(settings, np.ones(1), 0.0, np.zeros(4))
    )
    frame = stores(9, 6, slope_spread=0.5)
    model = blr.fit(frame, SLOPES + " + (1 | day)", Flat(), "w")
    centred = frame.x - np.average(frame.x, weights=frame.w)
    z = np.column_stack([np.ones(54), centred / np.sqrt(np.average(centred**2, weights=frame.w))])
    spreads, link = np.exp(settings[0, :2]), np.tanh(0.5)
    by_store = (
        z
        @ (np.outer(spreads, spreads) * [[1, link], [link, 1]])
        @ z.T
        * (dummies(frame.store) @ dummies(frame.store).T)
    )
    shared = by_store + np.exp(-0.8) * dummies(frame.day) @ dummies(frame.day).T
    x, covariance = np.column_stack([np.ones(54), frame.x, frame.treated]), shared + np.diag(1 / frame.w)
    weights, spread, squares, _ = gls(frame, covariance, x)
    reach = stats.t.ppf(0.975, 51) * np.sqrt(squares / 51)
    np.testing.assert_allclose(model.summary().upper, weights + reach * np.sqrt(spread.diagonal()), rtol=1e-7)
    # Universal kriging gives the mean response at each row's own store and day.
    gain = shared @ np.linalg.inv(covariance)
    rest = x - gain @ x
    variance = (shared - gain @ shared + rest @ spread @ rest.T).diagonal()
    expected = x @ weights + gain @ (frame.y - x @ weights) + reach * np.sqrt(variance)
    np.testing.assert_allclose(model.predict(frame).mean_upper, expected, rtol=1e-7)


@pytest.mark.parametrize("spread", [0, 0.5, 5])
def test_the_mixture_is_near_brute_force_quadrature(spread):
    frame = stores(6, 5, spread)
    x, shared = np.column_stack([np.ones(30), frame.x, frame.treated]), dummies(frame.store) @ dummies(frame.store).T
    taus = np.exp(np.linspace(-9, 7, 500))
    fits = [gls(frame, np.eye(30) + tau**2 * shared, x) for tau in taus]
    shares = special.softmax([fit[3] for fit in fits] + np.log(taus / (1 + taus**2)))
    members = stats.t(27, [fit[0][2] for fit in fits], [np.sqrt(fit[1][2, 2] * fit[2] / 27) for fit in fits])
    model = blr.fit(frame, FORMULAS[0], Flat())
    found = model.summary().loc["treated"]
    assert [shares @ members.cdf(end) for end in (found.lower, found.upper)] == pytest.approx([0.025, 0.975], abs=0.002)
    upper = model.settings().upper["store sd"]
    below = shares @ stats.chi2.sf(np.array([fit[2] for fit in fits]) * taus**2 / upper**2, 27)
    assert below == pytest.approx(0.975, abs=0.01)


def test_three_settings_are_near_brute_force_too(monkeypatch):
    frame = stores(10, 8, slope_spread=0.3)
    found = blr.fit(frame, SLOPES).summary()

    def grid(log_density, *_):
        axes = np.meshgrid(np.linspace(-5, 3, 21), np.linspace(-6, 2, 21), np.linspace(-4, 4, 15))
        settings = np.column_stack([axis.ravel() for axis in axes])
        return Nodes(settings, special.softmax(log_density(settings)), 0.0, np.zeros(3))

    monkeypatch.setattr("blr_core.inference.mixed.integration.place_nodes", grid)
    expected = blr.fit(frame, SLOPES).summary()
    assert ((found - expected)[["mean", "lower", "upper"]].abs().max(axis=1) < 0.15 * expected.sd).all()


@pytest.mark.parametrize("name", ["sleepstudy", "Orthodont", "Penicillin", "sleep"])
def test_it_agrees_with_lme4(reference, name):
    case = json.loads((reference / "answers/r_families.json").read_text())[name]
    found, expected = (
        blr.fit(reference / f"data/{name}.csv", case["formula"], family="normal").summary(),
        pd.DataFrame(case["weights"]).T,
    )
    assert (np.abs(found["mean"].to_numpy() - expected.estimate) < 0.05 * expected.se).all()
    assert ((found.upper - found.lower).to_numpy() / (expected.upper - expected.lower)).between(0.83, 1.15).all()


def test_a_smooth_agrees_with_mgcv(reference):
    case = json.loads((reference / "answers/r_families.json").read_text())["mcycle"]
    found = blr.fit(reference / "data/mcycle.csv", "accel ~ s(times)", family="normal").predict(
        pd.DataFrame({"times": case["times"]})
    )
    assert (np.abs(found.estimate - case["estimate"]) < 0.2 * np.array(case["se"])).all()
    assert ((found.mean_upper - found.mean_lower) / 3.92 / case["se"]).between(0.9, 1.1).all()


@pytest.mark.parametrize("spread", [0, 1, 30])
def test_an_effect_between_twelve_groups_is_covered(spread):
    ends = [blr.fit(stores(12, 10, spread, seed), FORMULAS[0]).summary().loc["treated"] for seed in range(120)]
    assert np.mean([end.lower < 1 < end.upper for end in ends]) >= 0.9


def test_with_spreads_and_effects_drawn_from_the_prior_intervals_cover_what_they_state():
    random, hits = np.random.default_rng(0), []
    for _ in range(200):
        tau, store = abs(random.standard_cauchy()), np.arange(32) % 8
        effects = tau * random.normal(size=9)
        model = blr.fit(pd.DataFrame({"y": effects[store] + random.normal(size=32), "g": store}), "y ~ (1 | g)", Flat())
        spread, group = model.settings(0.8).loc["g sd"], model.groups("g", 0.8).loc["3"]
        new = model.predict(pd.DataFrame({"g": [8]}), 0.8).iloc[0]
        truths = (tau, effects[3], effects[8] + random.normal())
        hits.append(
            [found.lower < truth < found.upper for found, truth in zip((spread, group, new), truths, strict=True)]
        )
    np.testing.assert_allclose(np.mean(hits, axis=0), 0.8, atol=3 * np.sqrt(0.16 / 200))


@pytest.mark.parametrize("truth", [lambda x: x, np.sin, lambda x: 3 * x / (1 + x)])
def test_a_smooth_covers_its_curve(truth):
    grid, hits = np.linspace(0.5, 9.5, 19), []
    for seed in range(30):
        random = np.random.default_rng(seed)
        x = random.uniform(0, 10, 120)
        model = blr.fit(pd.DataFrame({"x": x, "y": truth(x) + random.normal(0, 0.4, 120)}), "y ~ smooth(x)")
        found = model.predict(pd.DataFrame({"x": grid}))
        hits.append((found.mean_lower < truth(grid)) & (truth(grid) < found.mean_upper))
    assert 0.9 < np.mean(hits) < 0.995


def assert_near(first, second, sds):
    gaps = (first.summary() - second.summary())[["mean", "lower", "upper"]].abs().max(axis=1)
    assert (gaps < sds * second.summary().sd).all()


@pytest.mark.parametrize("formula", FORMULAS[:4])
@pytest.mark.parametrize("order", ["store", "x", "w"])
def test_updating_through_the_model_file_equals_one_fit(formula, order):
    frame = stores(slope_spread=0.4).sort_values(order)
    model = blr.fit(frame[:35], formula, row_weights="w")
    for start, stop in ((35, 36), (36, 80), (80, 120)):
        model = from_json(to_json(model)).update(frame[start:stop])
    whole = blr.fit(frame, formula, row_weights="w")
    assert_near(model, whole, 1e-3)
    pd.testing.assert_frame_equal(model.predict(frame).iloc[:, :5], whole.predict(frame).iloc[:, :5], rtol=1e-4)


def test_updating_a_smooth_comes_near_one_fit_within_its_knots():
    frame = stores(12, 40).assign(y=lambda frame: frame.y + np.sin(frame.x))
    formula, cases = (
        "y ~ smooth(x) + treated + (1 | store)",
        pd.DataFrame({"x": np.arange(7), "treated": 1, "store": "S01"}),
    )
    found, expected = (
        blr.fit(frame[:240], formula).update(frame[240:]).predict(cases),
        blr.fit(frame, formula).predict(cases),
    )
    assert (
        np.abs(found.estimate - expected.estimate) < 0.05 * (expected.mean_upper - expected.mean_lower) / 3.92
    ).all()


@pytest.mark.parametrize("formula", FORMULAS)
def test_order_units_and_the_names_of_groups_change_nothing(formula):
    frame = stores(slope_spread=0.4)
    other = frame.assign(y=frame.y * 1000, store="shop " + frame.store.str[::-1])[::-1]
    found, expected = blr.fit(other, formula).predict(other)[::-1], blr.fit(frame, formula).predict(frame)
    np.testing.assert_allclose(found.iloc[:, :5] / 1000, expected.iloc[:, :5], rtol=1e-5)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("formula", FORMULAS[2:])
def test_a_streamed_file_and_a_dask_frame_give_the_whole_table_s_answer(formula):
    dask = pytest.importorskip("dask.dataframe")
    frame = stores(60, 30, slope_spread=0.4).sort_values("store")
    whole = blr.fit(frame, formula)
    for source in (file(frame), dask.from_pandas(frame.reset_index(drop=True), npartitions=3)):
        assert_same_fit(blr.fit(source, formula), whole, 1e-5)


def test_leaving_a_row_out_equals_a_refit():
    frame = stores(6, 5)
    found = blr.leave_one_out(blr.fit(frame, FORMULAS[0], Flat()), frame).predicted.interval(0.95)
    for row in range(0, 30, 4):
        expected = blr.fit(frame.drop(row), FORMULAS[0], Flat()).predict(frame.loc[[row]]).iloc[0]
        assert (found[0][row], found[1][row]) == pytest.approx((expected.lower, expected.upper), abs=0.02)


def test_a_new_group_is_predicted_with_a_wider_interval():
    model = blr.fit(stores(spread=3), FORMULAS[0])
    found = model.predict(pd.DataFrame({"x": 3, "treated": 1, "store": ["S01", "s01", "S99", None]}))
    widths = (found.upper - found.lower).tolist()
    assert (widths[1], widths[3], widths[2] > 2 * widths[0]) == (widths[0], widths[2], True)
    absent = model.predict(pd.DataFrame({"x": [3], "treated": 1}))
    assert (absent.upper[0], "new group" in absent.attrs["notices"][0].text) == (pytest.approx(found.upper[2]), True)


def test_groups_with_few_rows_are_pulled_further():
    frame = pd.concat([stores(12, 30), stores(12, 30)[:1].assign(store="tiny", y=lambda frame: frame.y + 3)])
    model = blr.fit(frame, "y ~ x + (1 | store)")
    kept = model.groups("store")["mean"] / pd.Series(model.grouping("store").raw_means, model.grouping("store").labels)
    variances = model.settings()["median"] ** 2
    pooled = {rows: variances["store sd"] / (variances["store sd"] + variances["noise sd"] / rows) for rows in (1, 30)}
    assert (kept["tiny"], kept.median()) == pytest.approx((pooled[1], pooled[30]), abs=0.02)


def test_a_belief_still_means_what_it_says():
    frame = stores(spread=5)
    alone = blr.fit(frame, FORMULAS[0]).summary().loc["treated"]
    found = blr.fit(frame, FORMULAS[0], Beliefs({"treated": (alone["mean"], 0.1)})).summary().loc["treated"]
    assert found.sd == pytest.approx(0.1, rel=0.05)


def test_a_replay_ends_at_the_fit_and_scores_each_batch_by_the_step_before():
    frame = stores()
    replay = blr.replay(frame, FORMULAS[0], 30, Flat())
    assert_near(replay[2], blr.fit(frame[:60], FORMULAS[0], Flat()), 1e-3)
    assert_same_fit(replay[4], blr.fit(frame, FORMULAS[0], Flat()))
    found = replay[2].predict(frame[60:90], 0.5)
    assert replay.scores(0.5).coverage[3] == frame.y[60:90].between(found.lower, found.upper).mean()


@pytest.mark.parametrize(
    ("formula", "prior", "message"),
    [
        ("y ~ store + (1 | store)", None, "both a category and a group"),
        ("y ~ (x | store)", None, "add it as a term"),
        ("y ~ x | store", None, "in brackets"),
        ("y ~ x:(1 | store)", None, "in brackets"),
        ("y ~ x + (1 | same)", None, "no groups"),
        ("y ~ x + (1 | y)", None, "is the response"),
        ("mean ~ treated + (1 | store)", None, "does not vary within"),
        ("y ~ smooth(x) * treated", None, "cannot be part of an interaction"),
        ("y ~ smooth(treated)", None, "at least 3"),
        ("y ~ x + (1 | store)", ZellnerG(), "use Automatic, Beliefs or Flat"),
    ],
)
def test_what_cannot_be_fitted_says_why(formula, prior, message):
    frame = stores().assign(same="a", mean=lambda frame: frame.groupby("store").y.transform("mean"))
    with pytest.raises(blr.InputError, match=message):
        blr.fit(frame, formula, prior)


def test_the_dot_passes_over_a_group_and_rows_with_no_group_are_named():
    frame = stores()
    frame.loc[3, "store"] = None
    model = blr.fit(frame, "y ~ . - w - day + (1 | store)")
    assert (model.formula, "`store` is blank: 1 row (row 4)" in said(model)) == (FORMULAS[0], True)


@pytest.mark.parametrize(
    ("formula", "family", "is_sparse"),
    [*((each, "normal", False) for each in FORMULAS), (FORMULAS[2], "normal", True), (SLOPES, "robust", False)],
)
def test_a_rough_fit_is_the_likeliest_member_s_for_known_and_new_groups(formula, family, is_sparse, monkeypatch):
    if is_sparse:
        monkeypatch.setattr("blr_core.inference.mixed.problem._DENSE_CELLS", 0)
    frame = stores(8, 8, slope_spread=0.5)
    model = blr.fit(frame[frame.store != "S03"], formula, family=family)
    cases = model.rows_of(blr.read_table(frame)).block()
    levels = tuple(cases[each.key] for each in model.design.formula.groupings)
    assert any((each < 0).any() for each in levels)
    rows, posterior = DesignRows(model.design.all_columns(cases), len(frame), levels=levels), model.posterior
    centres, _ = MixedPosterior.locate_rows(posterior, rows)
    np.testing.assert_allclose(posterior.rough_fit(rows), centres[:, posterior.members.nodes.weights.argmax()])


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
def test_the_first_guess_at_the_spreads_is_unbiased_where_slopes_lean_on_intercepts(unit):
    random, count = np.random.default_rng(0), 40_000
    x = random.normal(size=(count, 3)) + random.normal(size=(count, 1))
    z, truth = np.stack([np.ones_like(x), x], axis=1), np.array([[4, 0.6], [0.6, 0.25]])
    y = np.einsum("ja,jai->ji", random.multivariate_normal([0, 0], truth, count), z) + random.normal(size=x.shape)
    units = np.array([1, unit])
    z *= units[:, None]
    levels = Levels.of(z @ z.swapaxes(1, 2), np.einsum("jai,ji->aj", z, y).reshape(-1, 1))
    np.testing.assert_allclose(levels.scatter(1.0) * np.outer(units, units), truth, atol=0.08)
