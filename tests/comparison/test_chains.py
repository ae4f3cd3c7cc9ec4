import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.search import Search
from blr_core.inference.selection import chains
from blr_core.narrative import tables
from blr_core.priors import ZellnerG
from tests.examples import said


def numbers(n, p, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, p))).add_prefix("v")


def assert_chains_agree(monkeypatch, *arguments, **settings):
    exact = blr.search(*arguments, family="normal", **settings)
    monkeypatch.setattr("blr_core.limits.SEARCH_TERMS", 0)
    drawn = blr.search(*arguments, family="normal", **settings)
    assert exact.is_exact
    assert drawn.n_draws
    assert drawn.n_models == exact.n_models
    np.testing.assert_allclose(drawn.terms.prior_probability, exact.terms.prior_probability, rtol=1e-9)
    np.testing.assert_allclose(drawn.terms.inclusion_probability, exact.terms.inclusion_probability, atol=0.01)
    assert exact.models.probability[drawn.models.index[0]] == pytest.approx(exact.models.probability.iloc[0])
    assert drawn.models.probability.iloc[0] == pytest.approx(exact.models.probability.iloc[0], rel=0.1)
    assert drawn.models.log_bayes_factor.iloc[0] == pytest.approx(exact.models.log_bayes_factor.iloc[0], abs=1e-3)
    return exact, drawn


def test_they_agree_with_enumeration_at_20_terms(reference, monkeypatch):
    frame = pd.read_csv(reference / "data/datafls.csv").iloc[:, :21]
    exact, drawn = assert_chains_agree(monkeypatch, frame, "y ~ .")
    gaps = (drawn.terms.inclusion_probability - exact.terms.inclusion_probability)[~drawn.terms.is_bound]
    assert 0.4 < np.sqrt(((gaps / drawn.terms.error).dropna() ** 2).mean()) < 2
    assert ((drawn.weights()["mean"] - exact.weights()["mean"]).abs() < 0.05 * exact.weights()["sd"]).all()


def test_they_agree_with_a_long_run_on_41_terms(reference):
    found = blr.search(reference / "data/datafls.csv", "y ~ .", ZellnerG(), family="normal", model_prior="uniform")
    expected = pd.read_csv(reference / "answers/datafls_inclusion.csv", index_col="term").long_gibbs
    np.testing.assert_allclose(found.terms.inclusion_probability, expected[found.terms.index], atol=0.015)
    assert found.n_models == 2**41
    assert "No probability's standard error is above" in said(found)
    shown = tables.inclusion_table(found.terms).set_index("Term")
    assert shown["Inclusion Bayes factor"]["GDP60"] == "over 1,000"


def test_categories_interactions_empty_cells_and_kept_terms(reference, monkeypatch):
    formula = "body_mass_g ~ species*island + species*sex*year + flipper_length_mm*bill_depth_mm + bill_length_mm"
    exact, drawn = assert_chains_agree(monkeypatch, reference / "data/penguins.csv", formula, keep=["sex"])
    bounded = drawn.terms.log_bayes_factor[drawn.terms.is_bound].dropna()
    assert (exact.terms.log_bayes_factor[bounded.index] / bounded).min() > 1


def test_terms_that_repeat_each_other_share_their_support(monkeypatch):
    frame = numbers(3000, 8).assign(again=lambda frame: frame.v0, total=lambda frame: frame.v1 + frame.v2)
    assert_chains_agree(monkeypatch, frame.assign(y=frame.v0 + frame.total + numbers(3000, 1, 1).v0), "y ~ .")


def test_more_terms_than_rows(monkeypatch):
    frame = numbers(9, 12).assign(y=lambda frame: frame.v0 + numbers(9, 1, 1).v0 / 2)
    assert "as many weights as there are rows" in said(assert_chains_agree(monkeypatch, frame, "y ~ .")[1])


def test_chains_that_cannot_mix_say_so_and_the_answer_is_repeatable(monkeypatch):
    monkeypatch.setattr(chains._Chains, "_joint_terms", lambda self: [])
    monkeypatch.setattr(chains._Chains, "pair_up", lambda self: None)
    monkeypatch.setattr(chains, "_MOST_WORK", 1)
    frame = numbers(3000, 26).assign(again=lambda frame: frame.v0 + numbers(3000, 1, 2).v0 / 1e3)
    model, shares = blr.fit(frame.assign(y=10 * frame.v0 + numbers(3000, 1, 1).v0), "y ~ ."), []
    found = Search(model, Scoring(), progress=shares.append)
    assert "The chains disagree about" in said(found)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert Search(model, Scoring()).terms.equals(found.terms)


def test_a_response_computed_from_the_terms_is_refused():
    with pytest.raises(blr.InputError, match="computed from some of them"):
        blr.search(numbers(60, 30).assign(y=lambda frame: frame.v0 + frame.v1), "y ~ .")
