import re

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from tests.examples import file, rows, said

RUNS = 100


def data(seed, n, fault=None, size=1.0):
    random = np.random.default_rng(seed)
    x, z, noise = random.uniform(1, 10, n), random.normal(size=n), random.normal(size=n)
    if fault == "Curvature":
        noise += 0.15 * size * (x - 5.5) ** 2
    elif fault == "Even spread":
        noise *= (x / 5) ** size
    elif fault == "Tails":
        noise = random.standard_t(2.5 / size, n)
    elif fault == "Independence":
        noise = np.convolve(noise, (0.6 * size) ** np.arange(30))[:n]
    elif fault == "Collinearity":
        z = x + 0.3 / size * z
    return pd.DataFrame({"x": x, "z": z, "g": random.choice(list("abc"), n), "y": 30 + 2 * x + z + noise})


def failed(frame, formula="y ~ x + z + g", weights=None, family="normal"):
    verdicts = blr.fit(frame, formula, None, weights, family=family).checks.verdicts
    return {each.check: each for each in verdicts if each.failed}


def remedies(frame, formula, check):
    return blr.fit(frame, formula, family="normal").checks.remedies(check)


CHECKS = ["Curvature", "Even spread", "Tails", "Independence", "Collinearity"]


@pytest.mark.parametrize("check", CHECKS)
def test_a_clear_fault_is_found(check):
    assert sum(check in failed(data(seed, 200, check)) for seed in range(RUNS)) >= 0.9 * RUNS


@pytest.mark.parametrize("n", [15, 40, 200, 2000])
def test_clean_data_pass(n):
    alarms = [check for seed in range(2 * RUNS) for check in failed(data(seed, n))]
    assert max(map(alarms.count, CHECKS)) <= 0.05 * 2 * RUNS


@pytest.mark.parametrize("check", CHECKS)
def test_many_rows_do_not_fail_on_a_trifle(check):
    assert not failed(data(0, 300_000, check, 0.08))


@pytest.mark.parametrize("check", ["Curvature", "Even spread", "Collinearity"])
def test_a_remedy_on_offer_cures_the_fault(check):
    frame = data(0, 300, check)
    offered = [each.specification for each in remedies(frame, "y ~ x + z + g", check)]
    assert offered
    assert not any(check in failed(frame, each.formula, each.row_weights, each.family) for each in offered)


def test_a_failed_check_is_among_the_notices():
    assert "bends" in said(blr.fit(data(0, 200, "Curvature"), "y ~ x"))


def test_one_wild_row_among_many_is_found_wherever_it_is():
    for row in (17, 50_001, 99_990):
        frame = data(0, 100_000)
        frame.loc[row, "y"] = 987
        assert "Tails" in failed(frame)


def test_a_log_is_offered_only_where_it_predicts_better():
    random, x = np.random.default_rng(0), np.repeat([0, 1, 2, 5, 10, 25, 50, 100, 250.0], 4)

    def labels(y):
        return " ".join(each.label for each in remedies(pd.DataFrame({"x": x, "y": y}), "y ~ x", "Even spread"))

    straight = labels(1 + 10 * x + (0.1 + 0.3 * x) * random.normal(size=36))
    assert ("log" in straight, "Let the scatter change" in straight) == (False, True)
    assert "log" in labels(np.exp(x / 60 + 0.3 * random.normal(size=36)))


def test_no_verdict_is_given_where_it_would_be_empty_or_useless():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(25, 41))).add_prefix("x")
    assert not blr.fit(wide, "x0 ~ .").checks.verdicts
    assert blr.compare(wide, ["x0 ~ .", "x0 ~ 1"]).probability.isna().all()
    rare = rows(400).assign(y=lambda frame: 1 * (frame.y > 27))
    assert not {"Even spread", "Tails"} & {verdict.check for verdict in blr.fit(rare, "y ~ x").checks.verdicts}


@pytest.mark.parametrize("check", ["Even spread", "Tails"])
def test_no_log_is_advised_for_a_response_that_has_none_or_is_one(check):
    frame = data(0, 400, check)
    assert "log" not in failed(frame.assign(y=frame.y - 40))[check].text
    assert "log" not in failed(frame.assign(y=np.exp(frame.y / 10)), "log(y) ~ x + z + g")[check].text


@pytest.mark.parametrize("typos", [{20: ("x", 100)}, {20: ("x", 100), 33: ("x", 100)}, {40: ("y", 2)}])
def test_a_mistyped_value_is_named_and_is_not_called_a_curve(typos):
    frame = data(0, 60)
    for row, (column, factor) in typos.items():
        frame.loc[row, column] *= factor
    assert list(found := failed(file(frame), "y ~ x + z", family="auto")) == ["Tails"]
    remedy, discounting = remedies(file(frame), "y ~ x + z", "Tails")
    assert discounting.specification.family.name == "robust"
    assert remedy.left_out == tuple(row + 2 for row in typos)
    assert all(f"line {line}" in found["Tails"].text for line in remedy.left_out)


def test_the_far_end_of_a_true_curve_is_not_called_a_typo():
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = random.lognormal(0, 1.3, 150)
        frame = pd.DataFrame({"x": x, "y": 10 + 2 * np.log(x) + random.normal(0, 0.5, 150)})
        assert "mistyped" not in said(blr.fit(frame, "y ~ x"))
        assert remedies(frame, "y ~ x", "Curvature")[0].specification.formula == "y ~ log(x)"


def test_a_power_law_is_offered_its_logs():
    random = np.random.default_rng(0)
    price = random.uniform(2, 12, 120)
    frame = pd.DataFrame({"price": price, "units": 3000 * price**-1.5 * random.lognormal(0, 0.15, 120)})
    assert remedies(frame, "units ~ price", "Curvature")[0].specification.formula == "log(units) ~ log(price)"


def test_too_few_rows_get_no_tick():
    checks = blr.fit(data(0, 14), "y ~ x").checks
    assert [verdict.check for verdict in checks.verdicts] == ["Collinearity"]
    assert "Curvature" in checks.examination.untold


def test_a_factor_is_quoted_only_along_time():
    days = pd.date_range("2024-01-01", periods=20).repeat(10)
    assert not failed(data(0, 200).assign(day=days).sort_values("y"), "y ~ z")
    series = data(0, 200, "Independence")
    assert "times" not in failed(series)["Independence"].text
    dated = series.assign(day=pd.date_range("2024-01-01", periods=200)).sort_values("y")
    assert re.search(r"along `day`.* [12]\.\d times", failed(dated)["Independence"].text)


def test_comparing_and_searching_keep_the_failed_checks():
    frame = data(0, 200, "Curvature")
    assert "bends" in said(blr.search(frame, "y ~ x + z"))
    assert "bends" in str(blr.compare(frame, ["y ~ z", "y ~ x + z"]).attrs["notices"])
    assert not blr.compare(frame, ["y ~ x + z", "y ~ poly(x, 2) + z"]).attrs["notices"]
