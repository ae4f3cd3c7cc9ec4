"""The checks on yes/no responses and counts: each finds its own fault, and leaves sound models alone."""

import numpy as np
import pandas as pd
import pytest

import blr_core as blr


def failed(columns, formula, family):
    return blr.fit(pd.DataFrame(columns), formula, family=family).checks.examination.failed


def sample(seed, rows=600):
    random = np.random.default_rng(seed)
    return random, random.standard_normal(rows), np.arange(rows) % 20


@pytest.mark.parametrize("family", ["binary", "count"])
def test_sound_models_seldom_fail(family):
    failures = 0
    for seed in range(20):
        random, x, store = sample(seed, 300)
        y = random.logistic(x - 1) > 0 if family == "binary" else random.negative_binomial(2, 2 / (2 + np.exp(x)))
        failures += bool(failed({"x": x, "store": store, "y": y}, "y ~ x", family))
    assert failures <= 2


def test_a_bend_is_found_and_a_smooth_cures_it():
    random, x, _ = sample(0)
    model = blr.fit(pd.DataFrame({"x": x, "y": random.logistic(x + 0.8 * x**2 - 1) > 0}), "y ~ x")
    assert model.checks.examination.failed == {"Curvature", "Chances"}
    assert [each.specification.formula for each in model.checks.remedies("Curvature")] == ["y ~ smooth(x)"]


@pytest.mark.parametrize("family", ["binary", "count"])
def test_groups_are_found(family):
    random, x, store = sample(1)
    eta = x / 2 + random.normal(0, 0.9, 20)[store]
    columns = {"x": x, "store": [f"s{each}" for each in store]}
    columns["y"] = random.logistic(eta) > 0 if family == "binary" else random.poisson(np.exp(eta))
    assert "Groups" in failed(columns, "y ~ x", family)
    assert not failed(columns, "y ~ x + (1 | store)", family)


def test_too_many_zeros_are_found():
    random, x, _ = sample(2)
    y = random.poisson(np.exp(2 + x / 4)) * (random.random(len(x)) < 0.7)
    assert "Zeros" in failed({"x": x, "y": y}, "y ~ x", "count")


def test_residuals_are_normal_if_the_model_holds():
    random, x, _ = sample(3, 3000)
    frame = pd.DataFrame({"x": x, "y": random.logistic(x) > 1})
    residuals = blr.leave_one_out(blr.fit(frame, "y ~ x"), frame).residuals
    assert np.quantile(residuals, [0.025, 0.5, 0.975]) == pytest.approx([-1.96, 0, 1.96], abs=0.15)


def test_a_replay_ends_at_the_fit_and_notices_a_jump():
    random, x, _ = sample(4)
    frame = pd.DataFrame({"x": x, "y": random.logistic(x - 2 + 3 * (np.arange(600) >= 500)) > 0})
    replay = blr.replay(frame, "y ~ x", 100)
    assert replay.scores()["surprised"].tolist() == [False] * 5 + [True]
    assert replay[0].summary().loc["x", "sd"] == pytest.approx(2.5 / x.std())
    alone = blr.fit(frame[:300], "y ~ x").summary()
    assert ((replay[3].summary()["mean"] - alone["mean"]).abs() < 0.02 * alone["sd"]).all()
