import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.study.study import fit_checked
from tests.examples import rows, said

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


def failed(frame, formula="y ~ x + z + g", weights=None):
    return {each.check: each for each in fit_checked(frame, formula, None, weights).verdicts if each.failed}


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
    remedy = failed(frame)[check].remedies[-1]
    assert check not in failed(
        frame, str(remedy.formula or "y ~ x + z + g"), remedy.row_weights and str(remedy.row_weights)
    )


def test_a_failed_check_is_among_the_notices():
    assert "bends" in said(fit_checked(data(0, 200, "Curvature"), "y ~ x").model)


def test_one_wild_row_among_many_is_found_wherever_it_is():
    for row in (17, 50_001, 99_990):
        frame = data(0, 100_000)
        frame.loc[row, "y"] = 999
        assert "Tails" in failed(frame)


def test_a_log_is_offered_only_where_it_predicts_better():
    random, x = np.random.default_rng(0), np.repeat([0, 1, 2, 5, 10, 25, 50, 100, 250.0], 4)

    def remedies(y):
        verdicts = fit_checked(pd.DataFrame({"x": x, "y": y}), "y ~ x").verdicts
        return " ".join(
            each.label for verdict in verdicts if verdict.check == "Even spread" for each in verdict.remedies
        )

    straight = remedies(1 + 10 * x + (0.1 + 0.3 * x) * random.normal(size=36))
    assert ("log" in straight, "`1/x^2`, leaving out those at 0" in straight) == (False, True)
    assert "log" in remedies(np.exp(x / 60 + 0.3 * random.normal(size=36)))


def test_no_verdict_is_given_where_it_would_be_empty_or_useless():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(25, 41))).add_prefix("x")
    assert not fit_checked(wide, "x0 ~ .").verdicts
    assert blr.compare(wide, ["x0 ~ .", "x0 ~ 1"]).probability.isna().all()
    rare = rows(400).assign(y=lambda frame: 1 * (frame.y > 27))
    assert not {"Even spread", "Tails"} & {verdict.check for verdict in fit_checked(rare, "y ~ x").verdicts}


@pytest.mark.parametrize("check", ["Even spread", "Tails"])
def test_no_log_is_advised_for_a_response_that_has_none_or_is_one(check):
    frame = data(0, 400, check)
    assert "log" not in failed(frame.assign(y=frame.y - 40))[check].text
    assert "log" not in failed(frame.assign(y=np.exp(frame.y / 10)), "log(y) ~ x + z + g")[check].text
