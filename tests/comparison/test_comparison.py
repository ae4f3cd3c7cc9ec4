import json

import numpy as np
import pytest

import blr_core as blr
from blr_core.comparison.bayes_factors import WIDTHS, Scoring, by_rows, by_width
from blr_core.comparison.rivals import polynomial_rivals, rivals_on, submodel, usual_rivals
from blr_core.design.parser import parse_formula
from blr_core.model.specification import Specification
from blr_core.priors import Flat, KnownNoise, NormalInverseGamma, ZellnerG
from tests.examples import FORMULA, assert_same_fit, rows, title


@pytest.mark.parametrize("name", ["attitude", "cement"])
def test_every_subset_equals_bayesfactor(reference, name):
    case = json.loads((reference / "answers/r_bayesfactor.json").read_text())["cases"][name]
    formulas = [f"{case['response']} ~ {' + '.join(each['predictors'])}" for each in case["models"]]
    found = blr.compare(reference / f"data/{name}.csv", formulas).log_bayes_factor
    np.testing.assert_allclose(found, [each["log_bf"] for each in case["models"]], atol=1e-6, rtol=0)


def test_the_g_prior_has_its_closed_form_and_odds_multiply():
    table = blr.compare(rows(), ["y ~ z", "y ~ z + w"], ZellnerG(9), prior_odds=[1, 3])
    unexplained = 1 - np.corrcoef(rows().y, rows().z)[0, 1] ** 2
    assert table.log_bayes_factor.iloc[0] == pytest.approx(58 / 2 * np.log(10) - 59 / 2 * np.log(1 + 9 * unexplained))
    assert table.probability.iloc[1] / table.probability.iloc[0] == pytest.approx(
        3 * np.exp(table.log_bayes_factor.diff().iloc[1])
    )


@pytest.mark.parametrize("prior", [NormalInverseGamma(0.5, 0.1, 2, 3), KnownNoise(1.5, 0.5, 40)], ids=title)
def test_a_stated_prior_gives_the_ratio_of_evidences(prior):
    evidence = [blr.fit(rows(), formula, prior).log_evidence for formula in (FORMULA, "y ~ x - 1", "y ~ 1")]
    found = blr.compare(rows(), [FORMULA, "y ~ x - 1"], prior).log_bayes_factor
    np.testing.assert_allclose(found, np.subtract(evidence[:2], evidence[2]))


def test_all_models_see_the_same_rows():
    frame = rows()
    frame.loc[:6, "z"] = np.nan
    table = blr.compare(frame, ["y ~ x", "y ~ z"])
    assert table.log_bayes_factor.iloc[0] == pytest.approx(blr.compare(frame[7:], ["y ~ x"]).log_bayes_factor.iloc[0])
    assert "same 53 rows; 7 left out" in table.attrs["notices"][0].text


def test_a_log_response_is_compared_by_score_with_the_jacobian():
    frame = rows(300).assign(y=lambda frame: np.exp(frame.y / 4))
    table = blr.compare(frame, ["y ~ x", "log(y) ~ x"])
    logged = blr.compare(frame.assign(y=np.log(frame.y)), ["y ~ x"]).loo_score.iloc[0]
    assert table.log_bayes_factor.isna().all()
    assert table.loo_score.iloc[0] < table.loo_score.iloc[1] == pytest.approx(logged - np.log(frame.y).mean())


def test_extremes_stay_finite_and_right():
    frame = rows(5000).assign(again=lambda frame: 2 * frame.x, exact=lambda frame: frame.y / 3)
    table = blr.compare(frame, ["y ~ x", "y ~ x + again", "y ~ exact", "y ~ w", "y ~ group", 'y ~ C(group, "c")'])
    factors = table.log_bayes_factor.to_numpy()
    assert np.isfinite(factors).all()
    assert factors[2] > factors[0] > np.log(1e308) > 0 > factors[3]
    assert (factors[1], factors[5]) == pytest.approx((factors[0], factors[4]))
    few = blr.compare(rows(4), ["y ~ x", FORMULA])
    assert list(few.log_bayes_factor.isna()) == [False, True]
    assert "Too few rows" in few.attrs["notices"][0].text


@pytest.mark.parametrize(
    ("formulas", "prior", "message"),
    [
        (["y ~ x", "z ~ x"], None, "different responses"),
        (["y ~ x"], Flat(), "proper prior"),
        (["y ~ x - 1"], None, "no intercept"),
        ("y ~ x", None, "as a list"),
    ],
)
def test_what_cannot_be_compared_says_why(formulas, prior, message):
    with pytest.raises(blr.InputError, match=message):
        blr.compare(rows(), formulas, prior)


def test_the_robustness_curves_equal_fresh_comparisons():
    frame, formulas = rows(), ["y ~ x + z", "y ~ x"]
    rivals = rivals_on(blr.read_table(frame), formulas, Specification(""))
    counts, path = by_rows(rivals, *rivals.models, Scoring())
    assert path[9] == pytest.approx(-blr.compare(frame[: counts[9]], formulas).log_bayes_factor.diff().iloc[1])
    wide = blr.compare(frame, formulas, scale=Scoring().scale * WIDTHS[-1])
    assert by_width(*rivals.models, Scoring())[-1] == pytest.approx(-wide.log_bayes_factor.diff().iloc[1])


def test_a_rival_taken_from_the_moments_equals_its_own_fit():
    model = blr.fit(rows(), "y ~ poly(x, 2) * group + z")
    for formula in usual_rivals(model.design.formula):
        assert_same_fit(submodel(model, formula), blr.fit(rows(), str(formula)))
    assert list(map(str, polynomial_rivals(parse_formula("y ~ x + z"), "x", 2))) == ["y ~ x + z", "y ~ poly(x, 2) + z"]
