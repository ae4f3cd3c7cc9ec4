from dataclasses import replace

import pytest

import blr_core as blr
from blr_core.design.parser import parse_formula
from blr_core.priors import Automatic, Beliefs, Flat, KnownNoise
from blr_core.study import requests
from blr_core.study.choices import Choices, Comparing
from blr_core.study.revising import Unfitted, revise
from blr_core.study.study import Study, carry_out, with_rivals
from tests.examples import FORMULA, assert_same_fit, events, file, rows

STATED = Beliefs({"Intercept": (20, 1), "x": (1, 0.1), "z": (0, 0.1), "group[c]": (2, 0.1)})


def start(prior, formula=FORMULA):
    return revise(None, Study("data.csv", file(rows()), Choices(formula, prior=prior)))


def change(revision, **changes):
    study = revision.study
    return revise(study, replace(study, choices=replace(study.choices, **changes)))


@pytest.mark.parametrize(
    ("formula", "put_by"),
    [
        ("y ~ group + z + x + w", set()),
        ("y ~ x + z", {"group[c]"}),
        ("y ~ poly(x, 2) + z + group", {"x"}),
        ("y ~ x + z + log(z) + group", {"z", "Intercept"}),
        ("y ~ x * z + group", {"x", "z"}),
        ("y ~ x * group + z", {"x", "group[c]"}),
        ('y ~ x + z + C(group, "a")', set()),
        ('y ~ x + z + C(group, "b")', {"Intercept", "group[c]"}),
        ("y ~ x + z + group - 1", {"Intercept", "group[c]"}),
        ("log(y) ~ x + z + group", set(STATED.stated)),
    ],
)
def test_only_beliefs_that_lose_their_meaning_are_put_by_and_they_come_back(formula, put_by):
    changed = change(start(STATED), formula=formula)
    kept = Beliefs({name: belief for name, belief in STATED.stated.items() if name not in put_by})
    assert_same_fit(changed.fit.model, blr.fit(rows(), formula, kept))
    assert {name for name in STATED.stated if f"`{name}`" in " ".join(changed.remarks)} == put_by
    assert change(changed, formula=FORMULA).fit.model.prior == STATED


def test_each_meaning_of_a_weight_keeps_its_own_belief():
    logged = Beliefs({"x": (0.05, 0.01)})
    there = change(change(start(STATED), formula="log(y) ~ x"), prior=logged)
    back = change(there, formula=FORMULA)
    assert (back.fit.model.prior, change(back, formula="log(y) ~ x").fit.model.prior) == (STATED, logged)


def test_a_textbook_prior_is_put_by_whole():
    first = start(KnownNoise(1.3, (20, 1, 0, 2, 0), 4.0))
    changed = change(first, formula="y ~ x * z + group")
    assert (changed.fit.model.prior, "Known noise prior no longer applies" in changed.remarks[0]) == (Automatic(), True)
    assert change(changed, formula=FORMULA).fit.model.prior == first.fit.model.prior


def test_a_prior_that_fails_is_still_wanted_once_the_formula_suits_it():
    aliased = revise(None, Study("data.csv", file(rows().assign(w=1)), Choices("y ~ x + w")))
    with pytest.raises(Unfitted, match="cannot determine `w`") as failure:
        change(aliased, prior=Flat())
    assert change(failure.value, formula="y ~ x").fit.model.prior == Flat()


@pytest.mark.parametrize(
    "text", ["y ~ poly(x, 2) + z + poly(x, 2):z", "y ~ x - 1", "y ~ x + x:z", "y ~ z + log(x) + w"]
)
def test_a_predictor_comes_back_as_it_was(text):
    formula = parse_formula(text)
    others = [name for name in formula.predictors if name != "x"]
    without = requests.with_predictors(Choices(), formula, others)
    assert "x" not in without.formula
    assert requests.with_predictors(without, parse_formula(without.formula), [*others, "x"]).formula == text


def test_a_predictor_comes_back_beside_what_was_chosen_meanwhile():
    away = requests.with_response(Choices(), parse_formula("y ~ log(x) * z + log(x) * group"), "x")
    back = requests.with_response(away, parse_formula("x ~ z + w"), "y")
    assert back.formula == "y ~ log(x) + z + w + log(x):z"


def test_an_exposure_that_gives_way_leaves_the_predictors_that_the_dot_stands_for():
    source = file(events()[["claims", "x", "plan", "years"]])
    counted = revise(None, Study("data.csv", source, Choices("claims ~ . - years + offset(log(years))")))
    assert counted.fit.model.formula == "claims ~ x + plan + offset(log(years))"
    assert change(counted, family=blr.families.Normal()).fit.model.formula == "claims ~ x + plan"


def test_the_dot_in_a_rival_means_what_it_does_in_the_model():
    fit = change(start(Automatic(), "y ~ x"), row_weights="w").fit
    assert with_rivals(fit, Comparing(), ["y ~ ."]) == (blr.fit(rows(), "y ~ .", row_weights="w").formula,)
    with pytest.raises(blr.InputError, match="there is no table"):
        with_rivals(carry_out(Study("model.json", fit.model, Choices())), Comparing(), ["y ~ ."])
