"""Choosing a yes/no response or a count on the pages, and what follows it."""

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.export.link import link_to, model_in
from blr_core.export.report import Report
from blr_core.export.script import script_of
from blr_core.families import Binary
from blr_core.priors import Automatic, Beliefs
from tests.examples import events
from tests.pages.app import App


def test_a_belief_is_a_ratio_and_is_put_by_while_the_link_differs():
    app = App().upload(events().assign(churn=lambda each: 1 * (each.churn == "left"))).set("Formula", "churn ~ x")
    app.go("prior").set("What is the prior for?", "I know roughly how large some effects are (Beliefs)")
    app.set("`x` multiplies by", "0.5").set("to", "2")
    stated = app.model.prior
    assert stated == Beliefs.ratios({"x": (0.5, 2)})
    app.go("data").set("The response is", "normal")
    assert app.model.prior in (Beliefs(), Automatic())
    assert "it was stated as a ratio of the odds of `1`" in app.text
    assert app.set("The response is", "auto").model.prior == stated


def test_the_event_can_be_chosen_and_another_response_starts_afresh():
    app = App().upload(events()).set("Formula", "churn ~ x")
    before = app.model.summary()["mean"]
    assert app.set("Give the chance of", "stayed").model.summary()["mean"].to_numpy() == pytest.approx(
        -before, abs=1e-6
    )
    assert "the chance that `churn` is `stayed`" in app.text
    assert app.set("Response", "years").model.link.ratio == ""
    assert not app.errors


def test_an_exposure_or_a_log_that_cannot_apply_gives_way():
    app = App().upload(events()).set("Formula", "claims ~ x").set("Per unit of", "years")
    assert app.model.formula == "claims ~ x + offset(log(years))"
    assert app.set("The response is", "normal").model.formula == "claims ~ x"
    assert "The exposure is taken out" in app.text
    app.set("The response is", "auto").set("Formula", "log(visitors) ~ x").set("Response", "churn")
    assert (app.model.formula, app.errors) == ("churn ~ x", "")


def test_the_script_link_and_report_repeat_the_answer(tmp_path, monkeypatch):
    app = App().upload(events()).set("Formula", "orders ~ x").set("Out of", "visitors")
    session = app.test.session_state["session"]
    assert session.model.family == Binary(trials="visitors")
    monkeypatch.chdir(tmp_path)
    events().to_csv("data.csv", index=False)
    exec(script_of(session.study, session.fit, 0.95), found := {})
    linked = model_in(link_to(session.model, "").partition("model=")[2].partition("&")[0])
    for model in (found["model"], linked):
        assert np.allclose(model.summary(), session.model.summary(), atol=2e-3)
    assert "odds ratio" in Report("data.csv", session.fit).html()


def test_a_saved_straight_line_of_a_yes_or_no_stays_one():
    frame = events().assign(churn=lambda each: each.churn == "left")
    line = blr.Model.from_json(blr.fit(frame[:120], "churn ~ x", family="normal").to_json()).update(frame[120:])
    assert line.family.name == "normal"
    assert line.summary()["mean"].to_numpy() == pytest.approx(np.polyfit(frame.x, frame.churn, 1)[::-1], abs=2e-3)


def test_a_line_that_stands_for_many_cases_is_listed_once():
    frame = pd.DataFrame({"arm": list("AABBCC"), "y": [1, 0] * 3, "Freq": [20, 80, 40, 60, 30, 60]})
    tables = App().upload(frame).set("Formula", "y ~ arm").go("check", "Unusual rows").tables
    assert [sorted(each["Line"]) for each in tables] == [list("234567")] * 2
