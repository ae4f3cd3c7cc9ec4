import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.export.link import link_to
from blr_core.rounding import bracketed, chance, factor
from blr_core.study.choices import Filter
from tests.examples import FORMULA, assert_same_fit, rows, to_json
from tests.pages.app import App

PURPOSE = "What is the prior for?"


@pytest.fixture
def app():
    return App().upload(rows()).set("Formula", FORMULA)


def choose_prior(app, title):
    return app.set(PURPOSE, next(each for each in app.widget(PURPOSE).options if f"({title})" in each))


def test_every_prior_starts_valid_and_going_back_restores_everything(app):
    before = app.go("prior").text, app.charts
    for option in app.widget(PURPOSE).options[::-1]:
        assert not app.set(PURPOSE, option).errors
        assert f"({app.model.prior.title})" in option
    assert (app.text, app.charts) == before


def test_beliefs_follow_their_weights_and_conflict_shows_on_every_page(app):
    choose_prior(app.go("prior"), "Beliefs").set("`x` is from", -3.0).set("to", -2.0)
    belief = blr.priors.Beliefs.between({"x": (-3, -2)})
    assert_same_fit(app.model, blr.fit(rows(), FORMULA, belief))
    for page in ("data", "weights", "predict", "replay", "compare", "check"):
        assert "conflicts with the data about `x`" in app.go(page).text
    assert "put by" in app.go("data").set("Formula", "y ~ z").go("prior").text
    assert app.go("data").set("Formula", "y ~ w + x").go("prior").model.prior == belief
    assert "lower end first" in app.set("to", -4.0).errors
    assert app.model.prior == belief


def test_textbook_parameters_as_typed(app):
    choose_prior(app.set("Formula", "y ~ x").go("prior"), "Normal-Inverse-Gamma")
    app.set("Mean m₀", "20, 1").set("Precision Λ₀", "2 0.5; 0.5 1").set("Noise shape a₀", 0.5)
    prior = blr.priors.NormalInverseGamma([20, 1], [[2, 0.5], [0.5, 1]], 0.5, app.widget("Noise scale b₀").value)
    assert "does not exist" in app.text
    for typed, message in (
        ("1 2; 0 1", "symmetric"),
        ("1 2 3", "length 3"),
        ("a", "must hold numbers"),
        ("", "`precision`"),
    ):
        assert message in app.set("Precision Λ₀", typed).errors
        assert_same_fit(app.model, blr.fit(rows(), "y ~ x", prior))


def test_a_question_about_two_levels(app):
    app.go("weights", "Ask about one").set("Effect of", "group").set("Level", "b").set("Against", "c").set(
        "Threshold", 2.0
    )
    expected = blr.fit(rows(), 'y ~ x + z + C(group, "c")').weights[4]
    assert f"above 2 is **{chance(expected.above(2))}**" in app.text
    assert (
        chance(expected.between(1, 2)) in app.set("Is it", "Too small to matter").set("From", 1.0).set("To", 2.0).text
    )


def test_the_credible_level_reaches_the_pages(app):
    assert "50% interval" in app.go("weights").set("Credible level", 0.5).tables[0]


def test_predicting_cases_and_rows(app):
    assert "outside what the rows cover" in app.go("predict", "One case").set("`x`", 99.0).text
    assert len(app.tab("Curve").set("Extend beyond the data", 0.5).charts[0]["layout"]["shapes"]) == 2
    app.tab("Many rows").upload(rows(5, 1).replace({"c": "new"}))
    assert "**4 rows** predicted. 1 could not be" in app.text
    assert "no column `z`" in app.upload(rows(5).drop(columns="z")).errors


def test_adding_a_batch_and_undoing_it():
    first, new = blr.fit(rows(), FORMULA), rows(21, 1).replace({"c": "d"})
    app = App().upload(to_json(first), "model.json").go("replay").upload(new)
    assert "of 14 rows** fell inside" in app.text
    assert app.model.n_rows == 60
    assert_same_fit(app.click("Add 21 rows").model, first.update(new))
    assert "already learned" in app.upload(new).text
    assert app.click("Add them again").model.n_rows == 102
    assert "no column `x`" in app.upload(new.drop(columns="x")).errors
    assert_same_fit(app.click("Discard").click("Undo").click("Undo").model, first)


def test_forgetting(app):
    app.go("replay").set("Rows a batch", 10).set("Half-life, in batches", 3.0)
    assert "remembering everything" in app.text
    assert "longer half-life" in app.set("Rows a batch", 1).set("Half-life, in batches", 0.5).errors


def test_rivals_can_be_added_refused_and_adopted(app):
    app.go("compare").set("By formula", "y ~ x + w").set("Polynomials in", "z").click("Add these degrees")
    assert len(app.tables[0]) == 7
    assert "different responses" in app.set("By formula", "z ~ x").errors
    app.set("Model B, the reference", "y ~ x + w")
    expected = blr.compare(rows(), [FORMULA, "y ~ x + w"]).log_bayes_factor
    assert f"**{factor(expected.iloc[0] - expected.iloc[1])} times** more likely under A" in app.text
    assert app.click("Make B").model.formula == "y ~ x + w"
    assert not app.go("data").set("Response", "z").go("compare").errors


def test_the_user_s_own_prior_can_score_the_rivals(app):
    choose_prior(app.go("prior"), "Known noise").go("compare").set("Prior for Bayes factors", "My own: Known noise")
    assert "under the stated Known noise prior" in app.text
    assert "under the JZS prior" in choose_prior(app.go("prior"), "Flat").go("compare").text


def test_a_remedy_is_one_click_and_rows_can_be_left_out_and_brought_back():
    app = App().upload(rows(200).assign(y=lambda frame: frame.y + frame.x**2)).set("Formula", FORMULA)
    assert "bends" in app.go("predict").text
    assert "bends" not in app.go("check").click("Use `smooth(x)`").text
    line = app.tab("Unusual rows").tables[0]["Line"][0]
    assert app.set("Leave out these lines", [line]).model.n_rows == 199
    assert app.set("Leave out these lines", []).model.n_rows == 200


def test_a_link_is_made_only_on_request_and_opens_elsewhere(app):
    assert "?model=" not in app.go("share").text
    assert link_to(app.model, "") in app.click("Make the link").text
    token = link_to(app.model, "").split("=")[1].partition("&")[0]
    np.testing.assert_array_equal(App("weights", model=token).model.summary(), app.model.summary())
    assert "damaged" in App("weights", model=token[:-9]).errors


def test_a_prior_is_put_by_while_its_weights_mean_something_else():
    app = App().upload(rows()).set("Formula", FORMULA)
    stated = blr.priors.Beliefs({"x": (1, 0.1), "group[c]": (2, 0.1)})
    app.test.session_state["session"].choose(prior=stated)
    assert "was about `y`" in app.run().set("Model its log", True).text
    assert app.go("prior").model.prior == blr.priors.Beliefs()
    assert app.go("data").set("Model its log", False).model.prior == stated
    assert "`group[c]` no longer applies" in app.set("Formula", 'y ~ x + C(group, "b")').text
    assert list(app.go("prior").model.prior.stated) == ["x"]


def test_a_filter_holds_for_an_added_file_and_its_rivals_see_its_rows():
    app = App().upload(rows()).set("Formula", "y ~ x").go("compare").set("By formula", "y ~ x + z")
    app.test.session_state["session"].choose(filters=(Filter("group", ("a",)),))
    app.go("replay", "Add a batch").upload(rows(30, 1)).click("Add 10 rows")
    assert_same_fit(app.model, blr.fit(pd.concat([rows(), rows(30, 1)]).query("group == 'a'"), "y ~ x"))
    both = pd.concat([rows(), rows(30, 1)]).query("group == 'a'")
    factor = np.exp(blr.compare(both, ["y ~ x", "y ~ x + z"]).log_bayes_factor.diff().iloc[1])
    assert f"**{float(f'{factor:.3g}'):,.0f} times**" in app.go("compare").text


def test_a_second_upload_keeps_the_model_where_it_fits_and_can_be_undone():
    app = App().upload(rows(), "first.csv").set("Formula", "y ~ z")
    assert (app.upload(rows(40, 1)).model.formula, app.model.n_rows) == ("y ~ z", 40)
    assert app.upload(rows(50).drop(columns="z"), "other.csv").model.n_rows == 50
    assert (app.click("Go back to `data.csv`").model.formula, app.model.n_rows) == ("y ~ z", 40)


def test_missing_codes_may_be_typed_with_commas():
    app = App().upload(rows()).tab("Reading options").set("Missing codes", "-999, -99,-9; 9,9")
    assert app.model.habits.missing == ("-999", "-99", "-9", "9,9")


def test_a_reopened_belief_shows_as_it_was_typed():
    model = blr.fit(rows(), FORMULA, blr.priors.Beliefs.between({"x": (-90, -60)}, 0.99))
    app = App().upload(to_json(model), "model.json").go("prior")
    assert [app.widget(label).value for label in ("`x` is from", "to", "How sure?")] == ["-90", "-60", 0.99]


def test_a_year_to_date_upload_adds_its_new_rows_and_they_join_the_replay_and_the_checks():
    frame = rows(90).round(3)
    app = App().upload(frame[:60]).set("Formula", FORMULA).go("replay", "Add a batch").upload(frame, "ytd.csv")
    assert "already learned 60 of the rows" in app.text
    assert_same_fit(app.click("Add 30 new rows").model, blr.fit(frame, FORMULA))
    assert app.tab("Watch it learn").charts[0]["layout"]["sliders"][0]["steps"][-1]["label"].endswith("90 rows")
    assert "This is for" not in app.go("check").text


def test_the_data_s_own_estimate_stands_beside_a_stated_prior(app):
    app.test.session_state["session"].choose(prior=blr.priors.Beliefs({"x": (0, 0.05)}))
    table = app.go("prior").tables[0].set_index("Weight")
    alone = blr.fit(rows(), app.model.formula).summary().loc["x"]
    assert table.loc["x", "Data alone (95%)"] == bracketed(alone["mean"], alone.lower, alone.upper)
