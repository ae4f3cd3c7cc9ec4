"""Effects, bands and point estimates, each against a plain prediction or another library."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.linear_model import Ridge

import blr_core as blr
from blr_core.answers.bands import View, bands, points_of
from blr_core.answers.cases import difference, forecast, probability_above
from blr_core.answers.effects import Step, clearest, effects_of
from blr_core.answers.questions import question_of
from blr_core.answers.textbook import point_estimates, starting_priors
from blr_core.answers.weights import STRENGTHS, sensitivity, standardised
from blr_core.priors import Flat, NormalInverseGamma, ZellnerG
from blr_core.study.first_model.suggestion import suggestion_for
from tests.examples import FORMULA, MATRIX, MEAN, matrix, rows, said


def test_each_effect_is_a_predicted_difference():
    model = blr.fit(rows(), "y ~ poly(x, 2) * group + log(z) + w")
    for effect in effects_of(model):
        ends = [
            {"x": 3, "z": 2, "w": 1, "group": "a", **effect.step.given, effect.step.column: end}
            for end in (effect.step.start, effect.step.stop)
        ]
        assert effect.difference.centre == pytest.approx(model.predict(pd.DataFrame(ends)).estimate.diff()[1])


def test_a_season_is_told_apart_from_its_trend():
    days = np.arange(1500)
    y = 0.01 * days + 3 * np.cos(2 * np.pi * (days - 200) / 365.2425) + np.random.default_rng(0).normal(0, 0.01, 1500)
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=1500), "y": y})
    trend, season = effects_of(blr.fit(frame, "y ~ day + fourier(day, year, 1)"))
    assert (trend.difference.centre, season.difference.centre) == pytest.approx((3.652, 6), abs=0.01)


def test_a_band_is_the_prediction_and_adjusted_points_keep_their_residuals():
    frame = rows()
    model, view = blr.fit(frame, "log(y) ~ x * group + z", row_weights="1/z"), View("x", "group", {"z": 4.0})
    drawn = bands(model, view, 0.9)[1]
    expected = model.predict(pd.DataFrame({"x": drawn.x, "group": "b", "z": 4}), 0.9)
    np.testing.assert_allclose([drawn.centre, *drawn.mean, *drawn.new], expected.iloc[:, :5].T)
    points = points_of(model, blr.read_table(frame), view)
    np.testing.assert_allclose(
        points.y / model.predict(frame.assign(z=4)).estimate, frame.y / model.predict(frame).estimate
    )


def test_cases_and_contrasts():
    model = blr.fit(rows(), "log(y) ~ x + group")
    upper = model.predict(pd.DataFrame({"x": [2], "group": ["c"]})).upper[0]
    assert probability_above(model, forecast(model, {"x": 2, "group": "c"}).new, upper) == pytest.approx(0.025)
    rebased = blr.fit(rows(), 'log(y) ~ x + C(group, "c")').summary().loc["group[b]"]
    for found in (
        question_of(model, Step("group", "level", "c", "b", {})).outcome,
        difference(model, {"group": "c"}, {"group": "b"}),
    ):
        assert found.interval(0.95) == pytest.approx((rebased.lower, rebased.upper))


def test_the_ellipse_holds_its_share_of_joint_draws():
    posterior, pair = blr.fit(rows(9), FORMULA).posterior, np.eye(5)[:2]
    centres, white = posterior.whiten(pair)

    def distances(points):
        return np.einsum(
            "ij,ij->j", points - centres[:, None], np.linalg.solve(white @ white.T, points - centres[:, None])
        )

    edge = distances(posterior.ellipse(pair, 0.8))
    np.testing.assert_allclose(edge, edge[0])
    assert np.mean(distances(posterior.draw(pair, 40_000).T) < edge[0]) == pytest.approx(0.8, abs=0.007)


def test_point_estimates_equal_scikit_learn():
    frame = rows()
    found = point_estimates(blr.fit(frame, FORMULA), 7.0)
    for column, penalty in (("ridge", 7.0), ("least squares", 0)):
        expected = Ridge(penalty).fit(matrix(frame)[:, 1:], frame.y)
        np.testing.assert_allclose(found.table[column], [expected.intercept_, *expected.coef_])
    assert found.noise["least squares"] == pytest.approx(np.std(frame.y - expected.predict(matrix(frame)[:, 1:])))


def test_standardised_weights_are_those_of_standardised_columns():
    frame = rows()[["y", "x", "z"]]
    expected = blr.fit((frame - frame.mean()) / frame.std(), "y ~ x + z", Flat()).weights.centre
    np.testing.assert_allclose(standardised(blr.fit(frame, "y ~ x + z", Flat())).centre[1:], expected[1:])


def test_questioning_the_prior():
    found = sensitivity(blr.fit(rows(), FORMULA, NormalInverseGamma(MEAN, MATRIX, 2, 1)))
    expected = blr.fit(rows(), FORMULA, NormalInverseGamma(MEAN, MATRIX * STRENGTHS[-1], 2, 1)).weights
    np.testing.assert_allclose([found[-1].centre, found[-1].scale], [expected.centre, expected.scale])
    np.testing.assert_allclose(blr.fit(rows(), FORMULA, ZellnerG(3)).solution.prior_shares[1:], 0.25)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_textbook_priors_start_from_values_that_suit_the_data(scale):
    model = blr.fit(rows().assign(y=lambda frame: frame.y * scale, x=lambda frame: frame.x + 2000), FORMULA)
    for prior in starting_priors(model):
        assert "prior" not in said(model.with_prior(prior))
        assert np.abs((model.with_prior(prior).weights.centre - model.weights.centre) / model.weights.scale).max() < 0.1


def test_the_first_model_of_the_raw_penguins(reference):
    formula = suggestion_for(blr.read_table(reference / "data/penguins_raw.csv")).formula
    assert formula.response.column == "Body Mass (g)"
    assert {"Flipper Length (mm)", "Species", "Sex"} <= set(formula.predictors)
    assert not {"Sample Number", "Individual ID", "Comments", "Region", "Stage"} & set(formula.predictors)


def test_weights_on_the_response_follow_the_prediction():
    x = np.repeat([1.0, 2, 5, 10, 20, 50, 100], 3)
    frame = pd.DataFrame({"x": x, "y": 0.1 * x * np.random.default_rng(0).normal(1, 0.05, 21)})
    model = blr.fit(frame, "y ~ x", Flat(), "1/y^2")
    fit, case = sm.WLS(frame.y, sm.add_constant(x), frame.y**-2).fit(), [[1, 50]]
    expected = fit.get_prediction(case, weights=fit.predict(case) ** -2).conf_int(obs=True)[0]
    np.testing.assert_allclose(forecast(model, {"x": 50}).new.interval(0.95), expected)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"x": [50]}))[["lower", "upper"]].iloc[0], expected)


def test_a_question_is_in_percent_and_at_the_stated_values():
    frame = rows()
    question = question_of(blr.fit(frame, "log(y) ~ group * x", Flat()), Step("group", "level", "a", "b", {"x": 3.0}))
    fit = smf.ols("np.log(y) ~ group * I(x - 3)", frame).fit()
    beyond = (fit.params["group[T.b]"] - np.log(1.08)) / fit.bse["group[T.b]"]
    assert 0.05 < question.chance(8) == pytest.approx(stats.t.cdf(beyond, fit.df_resid))


@pytest.mark.parametrize("formula", ["y ~ store", "y ~ store * x"])
def test_the_clearest_effect_is_found_among_many_levels(formula):
    frame = rows(800).assign(store=[f"S{i % 20:02}" for i in range(800)])
    frame["y"] = frame.w + 5 * (frame.store == "S17") * (frame.x - frame.x.mean() if "x" in formula else 1)
    step = clearest(effects_of(blr.fit(frame, formula))).step
    assert "S17" in (step.stop, step.given.get("store"))
