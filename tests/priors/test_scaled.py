import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import BayesianRidge

import blr_core as blr
from blr_core.inference.conjugate import posterior_of
from blr_core.inference.coordinates import Coordinates
from blr_core.inference.moments import moments_of
from blr_core.inference.posterior import DesignRows
from blr_core.priors import Automatic, Beliefs, EvidenceTuned, Flat, ZellnerG
from blr_core.priors.prior import PriorContext
from tests.examples import FORMULA, matrix, rows, said


@pytest.mark.parametrize("weighted", [False, True])
def test_flat_equals_least_squares(weighted):
    frame, new = rows(), rows(9, 1)
    model = blr.fit(frame, FORMULA, Flat(), "w" if weighted else None)
    expected = sm.WLS(frame.y, matrix(frame), frame.w if weighted else 1.0).fit()
    np.testing.assert_allclose(model.summary(0.9)[["lower", "upper"]], expected.conf_int(0.1), rtol=1e-10)
    table = expected.get_prediction(matrix(new), weights=new.w if weighted else 1.0).summary_frame()
    np.testing.assert_allclose(model.predict(new).iloc[:, :5], table.drop(columns="mean_se"), rtol=1e-10)


def _plain(n, p=1):
    return lambda random: (random.normal(size=(n + 1, p)), random.normal(size=p), 1.0)


def _correlated(random):
    return random.normal(size=(31, 1)) + 0.0316 * random.normal(size=(31, 2)), np.array([1.0, -0.5]), 1.0


def _years(random):
    group, year = np.arange(41) % 2, random.integers(2015, 2025, 41)
    return np.column_stack([group, year, group * year]), np.array([-2018, 0.5, 1]), 1.0


CASES = {
    "n=4": _plain(4),
    "n=8": _plain(8, 2),
    "n=30, D=21": _plain(30, 20),
    "n=200": _plain(200, 3),
    "correlation 0.999": _correlated,
    "group * year": _years,
    "precise": lambda random: (random.normal(size=(13, 1)), np.array([2.0]), 1e-4),
    "far intercept": lambda random: (random.normal(200, 14, (51, 1)), np.array([50.0]), 400.0),
    "duplicated": lambda random: (np.repeat(random.normal(size=(21, 1)), 2, axis=1), np.array([0.5, 0.5]), 1.0),
}


@pytest.mark.parametrize("case", CASES)
def test_automatic_intervals_cover_what_they_state(case):
    """With 3,000 draws the standard error is 0.4 points. The last row of each draw is the one predicted."""
    random, hits = np.random.default_rng(1), []
    for _ in range(3000):
        x, slopes, sd = CASES[case](random)
        data = np.column_stack([x, 3 + x @ slopes + sd * random.normal(size=len(x))])
        moments = moments_of(len(x) - 1, data.shape[1], lambda a, b, data=data: (list(data[a:b].T), None))
        size = data.shape[1]
        setting = PriorContext(("",) * size, np.eye(size), moments, True, "y")
        posterior = posterior_of(Automatic().resolve(setting), moments, Coordinates.of(moments, True))
        weight = np.array([0, 1, 1]) if case == "duplicated" else np.eye(size)[-1]
        new = posterior.forecast(DesignRows(np.array([[1, *x[-1]]]).T, 1)).new
        lower, upper = np.hstack([posterior.combine(weight[None]).interval(0.95), new.interval(0.95)])
        truth = np.array([weight[1:] @ slopes, data[-1, -1]])
        hits.append(
            [
                *((lower < truth) & (truth < upper)),
                posterior.noise_sd(0.95).lower < sd < posterior.noise_sd(0.95).upper,
            ]
        )
    assert (np.abs(np.mean(hits, axis=0) - 0.95) <= 0.015).all(), np.mean(hits, axis=0)


@settings(max_examples=30)
@given(st.integers(-8, 8), st.integers(-8, 8), st.floats(-1000, 1000), st.sampled_from("abc"))
def test_recoding_changes_no_prediction(x_power, y_power, shift, baseline):
    def recoded(frame):
        return frame.assign(x=(frame.x + shift) * 10.0**x_power, y=(frame.y + shift) * 10.0**y_power)

    expected = blr.fit(rows(20), "y ~ poly(x, 2) + group * z").predict(rows(6, 1)).iloc[:, :5]
    found = blr.fit(recoded(rows(20)), f'y ~ poly(x, 2) + C(group, "{baseline}") * z').predict(recoded(rows(6, 1)))
    np.testing.assert_allclose(found.iloc[:, :5] / 10.0**y_power - shift, expected, rtol=1e-8)


def test_a_belief_is_weighed_against_the_data_by_precision():
    frame = rows(400)
    alone = blr.fit(frame, FORMULA).weights[1]
    found = blr.fit(frame, FORMULA, Beliefs({"x": (alone.centre + 0.04, 0.02)})).weights[1]
    share = 0.02**-2 / (0.02**-2 + alone.scale**-2)
    assert found.centre == pytest.approx(alone.centre + 0.04 * share, rel=1e-4)
    assert found.scale == pytest.approx(0.02 * np.sqrt(share), rel=0.01)


def test_a_range_is_drawn_as_stated():
    prior = Beliefs.between({"x": (-3, -0.5)}, 0.9)
    model = blr.fit(rows(), FORMULA, prior)
    assert model.solution.prior_picture.combine(model.design.to_raw)[1].interval(0.9) == pytest.approx((-3, -0.5))
    assert prior.range_of("x", 0.9) == (-3, -0.5)


def test_conflict_and_influence_are_said_only_when_true():
    assert "conflicts with the data about `x`" in said(blr.fit(rows(), FORMULA, Beliefs({"x": (-5, 0.5)})))
    assert "drives the answer for `x`" in said(blr.fit(rows(), FORMULA, Beliefs({"x": (1.5, 0.01)})))
    assert "prior" not in said(blr.fit(rows(), FORMULA, Beliefs({"x": (1, 2)})))


def test_g_shrinks_every_slope_by_the_same_share():
    flat, shrunk = (blr.fit(rows(), FORMULA, prior).summary()["mean"][1:] for prior in (Flat(), ZellnerG(4)))
    np.testing.assert_allclose(shrunk, 0.8 * flat)


def test_evidence_tuned_equals_bayesian_ridge():
    """Rotating the mean away leaves n − 1 rows, which turns the divisor n − γ of scikit-learn into ours."""
    frame = rows(30)
    x = matrix(frame)[:, 1:]
    spreads = x.std(axis=0)
    contrasts = np.linalg.qr(np.ones((30, 1)), mode="complete")[0][:, 1:].T
    zero = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    ridge = BayesianRidge(fit_intercept=False, tol=1e-14, max_iter=5000, **zero).fit(
        contrasts @ (x / spreads), contrasts @ frame.y
    )
    model = blr.fit(frame, FORMULA, EvidenceTuned())
    np.testing.assert_allclose(model.summary()["mean"][1:] * spreads, ridge.coef_, rtol=1e-8)
    np.testing.assert_allclose(model.summary()["sd"][1:] * spreads, np.sqrt(ridge.sigma_.diagonal()), rtol=1e-8)
    assert model.noise()[0] == pytest.approx(ridge.alpha_**-0.5, rel=1e-8)


def test_evidence_tuned_survives_pure_noise():
    frame = pd.DataFrame({"x": [1, -1, 1, -1] * 5, "y": [1, 1, -1, -1] * 5})
    assert blr.fit(frame, "y ~ x", EvidenceTuned()).summary()["mean"]["x"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Beliefs.between({"x": (2, 1)}), "`x`.*lower end first"),
        (lambda: Beliefs({"x": (1, 0)}), "spread.*`x`"),
        (lambda: Beliefs({"x": 1}), "mean and a spread"),
        (lambda: Beliefs({"group[B]": (1, 1)}), "Did you mean `group\\[b\\]`"),
        (lambda: ZellnerG(-1), "`g`"),
        (lambda: 3, "blr.priors"),
    ],
)
def test_bad_priors_name_the_field(make, message):
    with pytest.raises(blr.InputError, match=message):
        blr.fit(rows(), FORMULA, make())
