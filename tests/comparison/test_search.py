import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import special

import blr_core as blr
from blr_core.priors import ZellnerG
from tests.examples import rows, said


def cases(reference, name):
    return json.loads((reference / f"answers/{name}.json").read_text())["cases"]


def test_it_equals_bas(reference):
    for case in cases(reference, "r_bas").values():
        prior = {"prior": ZellnerG(case["alpha"])} if case["prior"] == "g-prior" else {"scale": case["alpha"] ** 0.5}
        model_prior = "uniform" if case["model_prior"] == "uniform()" else "beta-binomial"
        found = blr.search(reference / f"data/{case['data']}.csv", "y ~ .", model_prior=model_prior, **prior)
        np.testing.assert_allclose(found.terms.inclusion_probability, case["inclusion"][1:], atol=1e-6, rtol=0)
        np.testing.assert_allclose(found.weights()["mean"], case["post_mean"][1:], atol=1e-6, rtol=0)
        for (formula, ours), theirs in zip(found.models[:5].iterrows(), case["top5"], strict=True):
            assert formula == f"y ~ {' + '.join(theirs['predictors'])}"
            assert ours.probability == pytest.approx(theirs["post_prob"], abs=1e-6)
            assert ours.log_bayes_factor == pytest.approx(theirs["log_bf"], abs=1e-4)


def test_it_equals_bms(reference):
    for name, case in cases(reference, "r_bms").items():
        found = blr.search(reference / f"data/{name}.csv", "y ~ .", ZellnerG(), model_prior="uniform")
        ours = [found.terms.inclusion_probability, found.weights()["mean"], found.weights()["sd"]]
        np.testing.assert_allclose(ours, [case["inclusion"], case["post_mean"], case["post_sd"]], rtol=1e-9)


@pytest.mark.parametrize("keep", [(), ("z",)])
@pytest.mark.parametrize("model_prior", ["uniform", "beta-binomial"])
def test_it_equals_a_loop_over_single_fits(keep, model_prior):
    frame = rows(25).assign(
        y=lambda frame: frame.y + np.random.default_rng(5).normal(0, 3, 25), again=lambda frame: frame.z
    )
    terms = ["x", "z", "group", "poly(w, 2)", "again", "x:group"]
    free = [term for term in terms if term not in keep]
    subsets = [set(each) for size in range(len(free) + 1) for each in itertools.combinations(free, size)]
    subsets = [each for each in subsets if "x:group" not in each or {"x", "group"} <= each]
    formulas = ["y ~ " + " + ".join(["1", *keep, *sorted(each)]) for each in subsets]
    factors = np.exp([blr.compare(frame, [formula], family="normal").log_bayes_factor.iloc[0] for formula in formulas])
    prior = np.array([1 if model_prior == "uniform" else 1 / special.comb(len(free), len(each)) for each in subsets])
    found = blr.search(frame, "y ~ " + " + ".join(terms), family="normal", keep=keep, model_prior=model_prior)
    assert found.n_models == len(subsets)
    for term in free:
        has = np.array([term in each for each in subsets])
        odds = (factors * prior)[has].sum() / (factors * prior)[~has].sum()
        expected = (odds / (1 + odds), np.log(odds * prior[~has].sum() / prior[has].sum()))
        assert tuple(found.terms.loc[term][:2]) == pytest.approx(expected, rel=1e-8, abs=1e-9)


def test_with_one_model_the_averaged_interval_is_that_model_s():
    found = blr.search(rows(), "y ~ x + poly(z, 2)", ZellnerG(5), keep=["x", "poly(z, 2)"]).weights()
    np.testing.assert_allclose(
        found, blr.fit(rows(), "y ~ x + poly(z, 2)", ZellnerG(5)).summary().iloc[1:, :4], rtol=1e-4
    )


def wide(n, p):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(n, p))).add_prefix("v")
    return frame.assign(y=lambda frame: frame.v0 + np.random.default_rng(1).normal(0, 0.1, n))


def test_a_search_in_many_chunks_does_not_depend_on_the_order_of_terms():
    frame = wide(3000, 18)
    forward, backward = (blr.search(each, "y ~ .").terms for each in (frame, frame[frame.columns[::-1]]))
    np.testing.assert_allclose(forward, backward[::-1], rtol=1e-7)
    assert 709 < forward.log_bayes_factor["v0"] < np.inf


def test_subsets_with_too_few_rows_are_left_out_and_said():
    found = blr.search(wide(6, 7), "y ~ .")
    assert found.n_models == 1 + 7 + 21 + 35 + 35
    assert "29 models" in said(found)


def test_too_many_terms_are_refused_with_advice():
    with pytest.raises(blr.InputError, match=r"limit is 200\. Keep some"):
        blr.search(wide(50, 201), "y ~ .")
    assert blr.search(wide(50, 26), "y ~ .", keep=[f"v{i}" for i in range(22)]).n_models == 16
