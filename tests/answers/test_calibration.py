import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import blr_core as blr
from blr_core.priors import Flat
from tests.examples import rows


@pytest.mark.parametrize("replicates", [1, 3])
def test_a_line_gives_the_interval_of_fieller(replicates):
    frame, measured = rows(20), 25.0
    fit = smf.ols("y ~ x", frame).fit()
    (a, b), v, t2 = fit.params, fit.cov_params().to_numpy(), stats.t.ppf(0.975, 18) ** 2
    gap = measured - a
    ends = np.roots(
        [b**2 - t2 * v[1, 1], -2 * (b * gap + t2 * v[0, 1]), gap**2 - t2 * (v[0, 0] + fit.scale / replicates)]
    )
    found = blr.calibrate(blr.fit(frame, "y ~ x", Flat()), "x", measured, replicates)
    np.testing.assert_allclose(found[["estimate", "lower", "upper"]].astype(float), [gap / b, *sorted(ends)], rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "weights"), [("y ~ poly(x, 2)", "1/x^2"), ("log(y) ~ log(x)", None), ("y ~ spline(x, 3)", "1/x")]
)
def test_the_ends_are_where_the_predictive_band_meets_the_measurement(formula, weights):
    x = np.repeat([1.0, 2, 5, 10, 20, 50], 3)
    model = blr.fit(
        pd.DataFrame({"x": x, "y": x**0.9 * np.random.default_rng(0).normal(1, 0.03, 18)}), formula, row_weights=weights
    )
    found = blr.calibrate(model, "x", 12.0)
    back = model.predict(pd.DataFrame({"x": [found.estimate, found.lower, found.upper]}))
    np.testing.assert_allclose([back.estimate[0], back.upper[1], back.lower[2]], 12)


def test_sets_that_are_not_one_interval_are_explained():
    assert "Unbounded" in blr.calibrate(blr.fit(rows(8), "y ~ w"), "w", 24).note
    x = np.linspace(-3, 3, 30)
    bowl = blr.fit(pd.DataFrame({"x": x, "y": x**2 + 0.1 * np.sin(40 * x)}), "y ~ poly(x, 2)")
    assert "two pieces" in blr.calibrate(bowl, "x", 4).note
    assert "No value fits" in blr.calibrate(bowl, "x", -5).note


def test_blank_rows_are_solved_with_their_replicates():
    unknowns = pd.DataFrame({"y": [22, 24, 28, np.nan], "sample": ["u", "u", "v", "w"]})
    table = blr.read_table(pd.concat([rows(30), unknowns]))
    model = blr.fit(table, "y ~ x")
    found = blr.calibrate_rows(model, table, "x", by="sample")
    assert list(found.line) == ["31, 32", "33", "34"]
    assert found.upper[0] == pytest.approx(blr.calibrate(model, "x", 23, 2).upper)
    assert found.note[2] == "y is blank"


def test_each_replicate_keeps_its_own_other_predictors():
    conc, run = np.tile([1.0, 2, 5, 10, 20], 4), np.repeat(["one", "two"], 10)
    signal = 0.1 * conc + 0.3 * (run == "two") + np.random.default_rng(0).normal(0, 0.01, 20)
    unknowns = pd.DataFrame(
        {"sample": list("uuvv"), "run": ["one", "two", "two", "one"], "signal": [0.8, 1.1, 1.1, 0.8]}
    )
    frame = pd.concat([pd.DataFrame({"conc": conc, "run": run, "signal": signal}), unknowns])
    found = blr.calibrate_rows(blr.fit(frame, "signal ~ conc + run", Flat()), frame, "conc", by="sample")
    np.testing.assert_allclose(found.estimate, 8, atol=0.1)
    fit = smf.ols("signal ~ conc + run", frame).fit()
    row = np.array([1, 0.5, found.upper[0]])
    margin = stats.t.ppf(0.975, 17) * np.sqrt(row @ fit.cov_params() @ row + fit.scale / 2)
    assert row @ fit.params - margin == pytest.approx(0.95)


def test_a_curve_that_turns_beyond_the_standards_troubles_only_readings_that_it_never_reaches():
    x = np.repeat([1.0, 2, 5, 10, 20, 50, 100], 3)
    y = (0.1 * x - 0.00031 * x**2) * np.random.default_rng(0).normal(1, 0.02, 21)
    model = blr.fit(pd.DataFrame({"x": x, "y": y}), "y ~ poly(x, 2)", row_weights="1/x^2")
    good, beyond = blr.calibrate(model, "x", 3.0), blr.calibrate(model, "x", 9.0)
    assert (good.note, good.estimate) == ("", pytest.approx(33.5, abs=1))
    assert ("never reaches" in beyond.note, np.isnan(beyond.lower)) == (True, True)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_detection_limit_is_where_the_band_clears_a_blanks(sign):
    x = np.repeat([0.0, 1, 2, 4, 8, 16], 3)
    frame = pd.DataFrame({"x": x, "y": 3 + sign * (2 * x + np.random.default_rng(0).normal(0, 0.5, 18))})
    fit = smf.ols("y ~ x", frame).fit()

    def edge(at, side):
        return fit.get_prediction(pd.DataFrame({"x": [at]})).conf_int(obs=True, alpha=0.1)[0, int(side * sign > 0)]

    found = blr.detection_limit(blr.fit(frame, "y ~ x", Flat()), "x")
    assert found.critical == pytest.approx(edge(0, 1))
    assert edge(found.limit, -1) == pytest.approx(found.critical)
    with pytest.raises(blr.InputError, match="standards near"):
        blr.detection_limit(blr.fit(frame.assign(x=x + 50), "y ~ x"), "x")


def test_weights_that_would_make_a_blank_exact_give_it_the_lowest_standards_scatter():
    x = np.repeat([1.0, 2, 5, 10, 50], 20)
    frame = pd.DataFrame({"x": x, "y": 2 * x * np.random.default_rng(0).normal(1, 0.05, 100)})
    found = blr.detection_limit(blr.fit(frame, "y ~ x", row_weights="1/x^2"), "x")
    assert found.limit == pytest.approx(3.3 * 0.05, rel=0.15)
