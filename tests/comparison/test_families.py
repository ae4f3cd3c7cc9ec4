"""Bayes factors and searches under noise that drifts, is uneven or has outliers."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import blr_core as blr
from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.questions import compare_families
from blr_core.comparison.search import Search
from blr_core.model.model import Model
from blr_core.study.study import rivals_of
from tests.comparison.dense import brute_force


def series(n=20, p=2):
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(n, p))).add_prefix("v").assign(month=np.arange(n, dtype=float))
    noise = 0.6 * random.normal(size=n).cumsum() + 0.5 * random.normal(size=n) * np.exp(0.5 * frame.v1)
    return frame.assign(y=1.5 * frame.v0 + noise)


def log_factor(frame, formula, family):
    """Against the intercept alone with normal noise."""
    table = blr.compare(frame, [formula], family=family)
    return table.log_bayes_factor.iloc[0] + table.attrs["log_baseline"]


def test_a_drifting_factor_equals_brute_force():
    frame, grid = series(), np.sin(np.pi / 2 * (np.arange(24) + 0.5) / 24)
    lags = np.abs(np.subtract.outer(*[frame.month.to_numpy()] * 2))
    noises = [(1 - q) * np.eye(20) + q / (1 - rho**2) * rho**lags for rho in grid for q in grid**2]
    expected = brute_force(frame.y.to_numpy(), frame[["v0"]].to_numpy(), noises, np.full(24**2, -np.log(24**2)))
    assert log_factor(frame, "y ~ v0", "drifting") == pytest.approx(expected, abs=0.05)


def test_an_uneven_factor_equals_brute_force_though_the_rival_lacks_what_the_scatter_follows():
    frame, slopes = series(), np.arange(-3, 3, 0.05)
    z = stats.zscore(frame.v1.to_numpy())
    noises, log_priors = [np.diag(np.exp(2 * each * z)) for each in slopes], stats.t.logpdf(slopes, 3, scale=0.5)
    found = blr.compare(frame, ["y ~ v0 + v1", "y ~ v0"], family=blr.families.Uneven("v1"))
    for columns, ours in zip((["v0", "v1"], ["v0"]), found.log_bayes_factor + found.attrs["log_baseline"], strict=True):
        expected = brute_force(frame.y.to_numpy(), frame[columns].to_numpy(), noises, log_priors + np.log(0.05))
        assert ours == pytest.approx(expected, abs=0.05)


def test_a_robust_factor_is_near_that_of_the_exact_student_t_likelihood():
    """There the slope has the Cauchy prior that JZS implies, in units of the noise's scale."""
    random = np.random.default_rng(0)
    x = stats.zscore(random.normal(size=30))
    y = 0.8 * x + random.standard_t(2, size=30)
    level, slope, scale = np.ix_(np.arange(-2, 2, 0.15), np.arange(-2, 3, 0.1), np.exp(np.arange(-2, 2.5, 0.15)))
    misses = (y - (level + slope * x[:, None, None, None]).transpose(1, 2, 3, 0)) / scale[..., None]
    prior = stats.cauchy.logpdf(slope, 0, scale * Scoring().scale) + np.log(0.1 / 9) - 30 * np.log(scale)
    within = [stats.t.logpdf(misses, freedom).sum(axis=3) + prior for freedom in (1, 1.4, 2, 3, 4, 6, 9, 15, 30)]
    alone = stats.norm.logpdf((y - level[..., None]) / scale[..., None]).sum(axis=3) - 30 * np.log(scale)
    expected = special.logsumexp(within) - special.logsumexp(alone)
    assert log_factor(pd.DataFrame({"x": x, "y": y}), "y ~ x", "robust") == pytest.approx(expected, abs=0.25)


def test_lake_huron_s_trend_is_weighed_under_the_drift_that_the_fullest_model_chose(reference):
    path = reference / "data/LakeHuron.csv"
    factors = blr.compare(path, ["level ~ 1", "level ~ year"]).log_bayes_factor
    assert np.exp(factors.iloc[1]) == pytest.approx(0.51, abs=0.02)
    assert np.exp(blr.search(path, "level ~ year").terms.log_bayes_factor["year"]) == pytest.approx(0.51, abs=0.02)
    assert np.exp(log_factor(path, "level ~ year", "normal")) == pytest.approx(304_000, rel=0.01)


@pytest.mark.parametrize("family", ["drifting", "robust"])
def test_each_rival_and_subset_has_a_fit_of_its_own(family):
    frame = series(40)
    subsets = [each for size in range(3) for each in itertools.combinations(["v0", "v1"], size)]
    factors = {text: log_factor(frame, text, family) for text in (f"y ~ {' + '.join(each) or 1}" for each in subsets)}
    model = blr.fit(frame, "y ~ v0 + v1", family=family)
    rivals = rivals_of(model, blr.read_table(frame), ()).models
    assert {each.formula: Scoring().log_factor(each) for each in rivals} == pytest.approx(factors)
    found = blr.search(frame, model.formula, family=family, model_prior="uniform")
    assert (found.models.log_bayes_factor + factors["y ~ 1"]).to_dict() == pytest.approx(factors)
    assert found.terms.inclusion_probability["v1"] == pytest.approx(special.softmax(list(factors.values()))[2:].sum())
    with pytest.raises(blr.InputError, match="needs all the rows"):
        Search(Model.from_json(model.to_json()), Scoring())


def test_families_are_weighed_on_the_rows_that_all_can_use():
    frame = series(40)
    frame.loc[[3, 17], "month"] = np.nan
    table = blr.read_table(frame)
    found = compare_families(blr.fit(table, "y ~ v0 + v1", family="normal"), table, Scoring())
    expected = {
        name: log_factor(frame.dropna(), "y ~ v0 + v1", name) for name in ("normal", "drifting", "uneven", "robust")
    }
    assert found.attrs["n_rows"] == 38
    assert found.log_bayes_factor.to_dict() == pytest.approx(
        {name: each - expected["normal"] for name, each in expected.items()}
    )


def test_a_textbook_prior_means_normal_noise(reference):
    path, prior = reference / "data/LakeHuron.csv", blr.priors.ZellnerG()
    assert blr.search(path, "level ~ year", prior).model.family.name == "normal"
    assert blr.compare(path, ["level ~ year"], prior).equals(
        blr.compare(path, ["level ~ year"], prior, family="normal")
    )
