"""Group means, their differences and average slopes, against predictions averaged row by row."""

import itertools

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import blr_core as blr
from blr_core.answers.effects import effects_of
from blr_core.answers.slopes import average_effects
from tests.examples import rows, stores


def unbalanced():
    frame = rows(90).iloc[lambda each: (each.group != "a").to_numpy() | (np.arange(90) < 30)]
    return frame.assign(side=np.where(frame.w > 1, "left", "right"))


def averaged(reference, frame, **values):
    """The design's mean row. A prediction is linear in the weights, so each unit weight gives one of its columns."""
    changed, model = frame.assign(**values), reference.model
    return np.array(
        [type(reference._results)(model, unit).predict(changed).mean() for unit in np.eye(len(reference.params))]
    )


@pytest.mark.parametrize(
    "formula", ["y ~ group", "y ~ x + group * z", "y ~ group * side + x:group + x", "y ~ side + group:side"]
)
def test_they_equal_least_squares_averaged_over_the_rows(formula):
    frame = unbalanced()
    reference, model = smf.ols(formula, frame).fit(), blr.fit(frame, formula, "flat")
    combinations = {level: averaged(reference, frame, group=level) for level in "abc"}
    means = reference.t_test(np.array(list(combinations.values())))
    np.testing.assert_allclose(model.means("group").iloc[:, :3], np.column_stack([means.effect, means.conf_int()]))
    gaps = reference.t_test(np.array([b - a for a, b in itertools.combinations(combinations.values(), 2)]))
    expected = np.column_stack([gaps.effect, gaps.conf_int(), stats.t.cdf(gaps.tvalue, reference.df_resid)])
    np.testing.assert_allclose(model.contrasts("group"), expected, atol=1e-9)


def test_a_log_model_gives_medians_and_percentages():
    frame = unbalanced()
    reference, model = smf.ols("np.log(y) ~ x + group", frame).fit(), blr.fit(frame, "log(y) ~ x + group", "flat")
    a, b = (np.exp(averaged(reference, frame, group=level) @ reference.params) for level in "ab")
    assert model.means("group").estimate["a"] == pytest.approx(a)
    assert model.contrasts("group").estimate["b", "a"] == pytest.approx(100 * (b / a - 1))


def test_the_chance_of_being_highest_equals_a_simulation():
    frame = unbalanced().assign(y=lambda each: each.y - 1.8 * (each.group == "b"))
    reference = smf.ols("y ~ x + z + group", frame).fit()
    weights = stats.multivariate_t(reference.params, reference.cov_params(), reference.df_resid, seed=1).rvs(100_000)
    means = weights @ np.array([averaged(reference, frame, group=level) for level in "abc"]).T
    chances = blr.fit(frame, "y ~ x + z + group", "flat").means("group").p_highest
    assert chances.max() < 0.9
    np.testing.assert_allclose(chances, np.bincount(means.argmax(axis=1)) / len(means), atol=0.015)


def test_with_groups_a_difference_is_the_weight():
    model = blr.fit(stores(), "y ~ x + treated + (1 | store)")
    np.testing.assert_allclose(model.contrasts("treated").iloc[0, 1:], model.summary().loc["treated"].iloc[2:], 1e-6)


def test_the_average_slope_is_the_mean_of_the_rows_own():
    frame = unbalanced()
    reference = smf.ols("y ~ x * group + x * z", frame).fit()
    expected = reference.t_test(averaged(reference, frame, x=1.0) - averaged(reference, frame, x=0.0))
    effect = average_effects(blr.fit(frame, "y ~ x * group + x * z", "flat"))[0]
    assert effect.step.column == "x"
    np.testing.assert_allclose(effect.difference.interval(0.95), expected.conf_int()[0])
    assert not average_effects(blr.fit(frame, "y ~ x + z + group"))


def test_the_covariance_is_that_of_least_squares_and_of_the_draws():
    frame = rows()
    reference, model = smf.ols("y ~ x + z", frame).fit(), blr.fit(frame, "y ~ x + z", "flat")
    np.testing.assert_allclose(model.covariance(), reference.cov_params() * 57 / 55, rtol=1e-7)
    grouped = blr.fit(stores(), "y ~ x + treated + (1 | store)")
    scale = np.outer(grouped.summary().sd, grouped.summary().sd)
    np.testing.assert_allclose(grouped.draws(50_000).cov() / scale, grouped.covariance() / scale, atol=0.04)


def test_a_name_that_has_no_levels_is_refused():
    with pytest.raises(blr.InputError, match="no category called `x`"):
        blr.fit(rows(), "y ~ x + group").means("x")


@pytest.mark.parametrize("terms", ["smooth(x)", "smooth(z) + smooth(x) + group", "smooth(x) + x:group + group"])
def test_a_smooth_s_whole_effect_is_the_change_in_the_average_prediction(terms):
    frame = rows(300)
    frame["y"] += 6 * np.sin(frame.x) + (frame.z - 3) ** 2
    model = blr.fit(frame, f"y ~ {terms}", family="normal")
    effects = average_effects(model)
    assert len(effects) == terms.count("smooth")
    for effect in (each for each in effects if each.step.kind == "stretch"):
        step = effect.step
        start, stop = (model.predict(frame.assign(**{step.column: end})).estimate for end in (step.start, step.stop))
        assert effect.difference.mean == pytest.approx((stop - start).mean(), abs=0.01)


@pytest.mark.parametrize(("response", "shift"), [("log1p(y)", 1), ("log(y + 10)", 10), ("log(y - 5)", -5)])
def test_a_shifted_log_gives_percentages_of_the_shifted_response(response, shift):
    model = blr.fit(rows(), f"{response} ~ x + group")
    added = blr.fit(rows().assign(y=rows().y + shift), "log(y) ~ x + group")
    np.testing.assert_allclose(model.contrasts("group"), added.contrasts("group"))
    assert model.link.difference(25) == pytest.approx(np.log(1.25))


def test_a_curve_is_told_through_a_dip_that_its_middle_would_miss():
    frame = rows(400).assign(x=np.linspace(0, 100, 400))
    dipping = blr.fit(frame.assign(y=frame.z - 20 * np.exp(-(((frame.x - 30) / 6) ** 2))), "y ~ smooth(x)")
    down, up = effects_of(dipping)
    assert (down.step.stop, down.difference.mean, up.difference.mean) == pytest.approx((30, -20, 20), abs=2)
    assert [each.step.stop for each in effects_of(blr.fit(frame, "z ~ smooth(x)"))] == [50, 90]


@pytest.mark.parametrize("curve", ["smooth({})", "spline({}, 4)", "poly({}, 3)"])
def test_a_curve_in_a_log_is_told_over_the_range_of_the_log(curve):
    random = np.random.default_rng(0)
    frame = rows(200).assign(x=np.exp(random.uniform(0, 9, 200)))
    frame["y"] = 10 / (1 + (10 / frame.x) ** 1.5) + random.normal(0, 0.3, 200)
    (found,) = average_effects(blr.fit(frame, "y ~ " + curve.format("log(x)"), family="normal"))
    (expected,) = average_effects(blr.fit(frame.assign(x=np.log(frame.x)), "y ~ " + curve.format("x"), family="normal"))
    assert found.difference.mean == pytest.approx(expected.difference.mean, rel=0.1)
