"""Bayes factors and searches with group terms and smooth curves."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import blr_core as blr
from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.questions import answers_in
from blr_core.comparison.rivals import usual_rivals
from blr_core.comparison.search import Search
from blr_core.design.parser import parse_formula
from blr_core.model.model import Model
from blr_core.study.choices import Comparing
from blr_core.study.study import Fit, comparison_of
from tests.comparison.dense import brute_force
from tests.examples import said


def stores(n=96, p=4):
    """`v0` and `v1` vary only between the stores."""
    random = np.random.default_rng(4)
    frame, store = pd.DataFrame(random.normal(size=(n, p))).add_prefix("v"), np.arange(n) % 8
    frame[["v0", "v1"]] = random.normal(size=(8, 2))[store]
    y = frame.v0 + 0.3 * frame.v2 + random.normal(size=8)[store] + random.normal(size=n)
    return frame.assign(y=y, store=[f"s{each}" for each in store])


def penalised(y, x, z):
    """With a half-Cauchy prior on the spread of `z`'s weights."""
    taus = np.exp(np.arange(-7, 5, 0.25))
    noises = [np.eye(len(y)) + tau**2 * z @ z.T for tau in taus]
    return brute_force(y, x, noises, stats.halfcauchy.logpdf(taus) + np.log(0.25 * taus))


def test_a_group_term_s_factor_equals_brute_force():
    frame = stores(24)
    expected = penalised(
        frame.y.to_numpy(), frame[["v0", "v2"]].to_numpy(), pd.get_dummies(frame.store).to_numpy(float)
    )
    assert blr.compare(frame, ["y ~ v0 + v2 + (1 | store)"]).log_bayes_factor.iloc[0] == pytest.approx(
        expected, abs=0.02
    )


def test_a_smooth_s_factor_equals_brute_force():
    frame = stores(24).assign(y=lambda frame: frame.y + frame.v2**2)
    columns = blr.fit(frame, "y ~ smooth(v2, 8)").design.matrix({"v2": frame.v2.to_numpy()})
    expected = penalised(frame.y.to_numpy(), columns[:, 1:2], columns[:, 2:])
    assert blr.compare(frame, ["y ~ smooth(v2, 8)"]).log_bayes_factor.iloc[0] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("name", "formula", "keep", "term", "expected"),
    [
        ("sleep", "extra ~ C(group) + (1 | ID)", [], "group", 10.0),
        ("Orthodont", "distance ~ age + Sex + (1 | Subject)", ["age"], "Sex", 6.75),
        ("ToothGrowth", "len ~ supp * C(dose)", ["supp", "dose"], "supp:dose", 0.87),
    ],
)
def test_known_factors(reference, name, formula, keep, term, expected):
    found = blr.search(reference / f"data/{name}.csv", formula, family="normal", keep=keep)
    assert np.exp(found.terms.log_bayes_factor[term]) == pytest.approx(expected, rel=0.01)


def test_the_search_equals_a_loop_over_single_fits():
    frame, terms = stores(), ["v0", "smooth(v2)", "v0:v2"]
    subsets = [each for size in range(3) for each in itertools.combinations(terms[:2], size)] + [terms]
    fits = [blr.fit(frame, " + ".join(["y ~ (1 | store)", *each])) for each in subsets]
    shares = special.softmax([Scoring().log_factor(fit) for fit in fits])
    found = blr.search(frame, fits[-1].formula, model_prior="uniform")
    expected = [shares[[term in each for each in subsets]].sum() for term in terms]
    np.testing.assert_allclose(found.terms.inclusion_probability, expected, atol=1e-6)
    assert found.models.index[0] == fits[shares.argmax()].formula
    averaged = found.weights().loc["v0"]
    held = [(share, fit.weights[1]) for share, fit in zip(shares, fits, strict=True) if "v0" in fit.names]
    assert averaged["mean"] == pytest.approx(sum(share * weight.mean for share, weight in held), rel=1e-4)
    assert sum(share * weight.above(averaged["upper"]) for share, weight in held) == pytest.approx(0.025, abs=1e-4)


def test_a_screened_search_agrees_with_fitting_every_model(monkeypatch):
    frame, formula = stores(p=8), "y ~ v0 + v1 + v2 + v3 + v4 + v5 + v6 + v7 + (1 | store)"
    exact = blr.search(frame, formula)
    monkeypatch.setattr("blr_core.comparison.refits.Refits.most", 80)
    screened = blr.search(frame, formula)
    assert screened.n_refitted < exact.n_models / 2
    assert f"screened, and {screened.n_refitted} refitted" in said(screened)
    np.testing.assert_allclose(screened.terms.inclusion_probability, exact.terms.inclusion_probability, atol=0.01)
    gaps = (screened.terms.log_bayes_factor - exact.terms.log_bayes_factor).abs()
    assert (gaps < 0.01 + 3 * screened.terms.log_error).all()
    np.testing.assert_allclose(screened.models[:3], exact.models[:3], rtol=0.02)


def test_the_screen_sees_that_a_term_can_stand_in_for_a_curve(monkeypatch):
    frame = stores(200, 9).assign(
        v1=lambda frame: frame.v2**2 + 0.25 * frame.v8, y=lambda frame: frame.v2**2 + frame.v7
    )
    formula = "y ~ smooth(v2) + v0 + v1 + v3 + v4 + v5 + v6"
    exact = blr.search(frame, formula).terms
    monkeypatch.setattr("blr_core.comparison.refits.Refits.most", 80)
    assert exact.inclusion_probability.iloc[0] < 0.99
    np.testing.assert_allclose(
        blr.search(frame, formula).terms.inclusion_probability, exact.inclusion_probability, atol=0.02
    )


def test_a_saved_and_updated_model_is_searched_without_its_rows():
    frame, formula = stores(), "y ~ v0 + v2 + v3 + (v2 | store)"
    found = Search(Model.from_json(blr.fit(frame[:50], formula).to_json()).update(frame[50:]), Scoring())
    np.testing.assert_allclose(found.terms, blr.search(frame, formula).terms, atol=1e-3)
    assert "Kept in every model, since the slope differs between groups: `v2`" in said(found)


@pytest.mark.parametrize("formula", ["y ~ v0 + v2 * v3", "y ~ v0 + v2 + (1 | store)"])
def test_the_robustness_curve_equals_fresh_searches(formula):
    curves = blr.search(stores(), formula).robustness()
    for width in (0.1, 1.0, 10.0):
        fresh = blr.search(stores(), formula, scale=Scoring().scale * width)
        np.testing.assert_allclose(curves[width], fresh.terms.log_bayes_factor, atol=1e-8)


def test_groups_and_curves_are_each_weighed():
    frame = stores()
    fit = Fit(blr.fit(frame, "y ~ smooth(v2) + v3 + (1 | store)"), blr.read_table(frame))
    added = "y ~ smooth(v2) + poly(v3, 2) + (1 | store)"
    found = {
        answer.about.name: answer.log_factor for answer in answers_in(*comparison_of(fit, Comparing(added=(added,))))
    }
    formulas = [fit.model.formula, "y ~ v2 + v3 + (1 | store)", "y ~ smooth(v2) + v3", added]
    own, straight, ungrouped, bent = (blr.compare(frame, [each]).log_bayes_factor.iloc[0] for each in formulas)
    assert found == pytest.approx({"v2": own - straight, "store": own - ungrouped, "v3": bent - own}, abs=1e-4)


def test_every_term_has_a_rival_without_it():
    formula = parse_formula("y ~ " + " + ".join(f"v{each}" for each in range(30)))
    assert {formula.without(term) for term in formula.terms} < set(usual_rivals(formula))
