"""Choices change only when the visitor changes them, and come back when the change is undone."""

import datetime as dt
import io
import math

import pandas as pd
import pytest

import blr_core as blr
from blr_core.data.filters import Filter
from blr_core.export.link import link_to
from blr_core.priors import Beliefs
from tests.examples import FORMULA, assert_same_fit, rows
from tests.pages.app import App

PURPOSE = "What is the prior for?"
BELIEFS = "I know roughly how large some effects are (Beliefs)"
B = "Model B, the reference"


@pytest.fixture
def app():
    return App().upload(rows()).set("Formula", FORMULA)


def choices(app):
    return app.test.session_state["session"].study.choices


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return content.getvalue()


def open_sheet(app, name):
    return app.go("data", "Reading options").set("Sheet", name)


def test_a_belief_outlasts_a_change_of_predictors_and_a_visit_to_prior(app):
    app.go("prior").go("data").set("Predictors", ["x", "z"]).go("prior").set(PURPOSE, BELIEFS)
    app.go("data").set("Predictors", ["x", "z", "group"]).go("prior")
    app.go("data").set("Predictors", ["x", "z"]).go("prior").set("Weights", ["z"]).set("`z` is from", 1).set("to", 2)
    app.go("data").set("Predictors", ["x", "z", "group"]).go("prior")
    assert_same_fit(app.model, blr.fit(rows(), FORMULA, Beliefs.between({"z": (1, 2)})))


def test_textbook_values_are_neither_reverted_nor_rounded(app):
    app.go("prior").set(PURPOSE, "I know the noise level (Known noise)").set("Mean m₀", "20 1,5 -0,7 2 0,25")
    app.go("data").set("Predictors", ["x", "z"]).go("prior").set("Noise standard deviation σ", 1.23456789)
    app.go("data").set("Predictors", ["x", "z", "group"]).go("prior").set("Give precisions α and β instead", True)
    assert (app.model.prior.noise_sd, app.model.prior.mean) == (1.23456789, (20, 1.5, -0.7, 2, 0.25))
    assert app.set("Noise precision β", 4).set("Weight precision α", "0,5").model.prior == blr.priors.KnownNoise(
        alpha=0.5, beta=4, names=app.model.names
    )


@pytest.mark.parametrize("formula", ["y ~ poly(x, 2) + z + group", "y ~ x * group + z"])
def test_a_slope_s_belief_is_put_by_while_its_term_has_a_curve_or_an_interaction(app, formula):
    stated = app.go("prior").set(PURPOSE, BELIEFS).set("`x` is from", 0).set("to", 0.1).model
    assert "Your belief about `x` no longer applies" in app.go("data").set("Formula", formula).text
    assert_same_fit(app.go("prior").model, blr.fit(rows(), formula))
    assert "back in use" in app.go("data").set("Formula", FORMULA).text
    assert_same_fit(app.model, stated)


def test_a_range_takes_a_decimal_comma_refuses_a_word_and_can_be_blanked(app):
    app.go("prior").set(PURPOSE, BELIEFS).fill("`x` is from", "0,5").set("to", "1,5")
    assert app.model.prior == Beliefs.between({"x": (0.5, 1.5)})
    assert "`two` is not a number" in app.set("to", "two").errors
    assert (app.widget("to").value, app.model.prior) == ("two", Beliefs.between({"x": (0.5, 1.5)}))
    assert (app.set("to", "").model.prior, app.errors) == (Beliefs(), "")
    assert app.go("data").go("prior").widget("`x` is from").value == "0.5"


def test_a_backward_range_does_not_bar_the_way_back_to_beliefs(app):
    app.go("prior").set(PURPOSE, BELIEFS).set("`x` is from", 5).set("to", 1)
    app.set(PURPOSE, "Match classical least squares (Flat)").set(PURPOSE, BELIEFS)
    assert app.set("to", 6).model.prior == Beliefs.between({"x": (5, 6)})


def test_a_view_s_numbers_take_a_decimal_comma_and_fall_back_when_blank(app):
    usual = app.go("predict", "One case").text
    assert app.set("`x`", "0,5").text == app.set("`x`", "0.5").text != usual
    assert app.set("`x`", "").text == usual
    assert "whole number" in app.tab("Inverse").set("Replicates", "0,5").errors


def test_a_view_that_was_only_opened_follows_the_data(app):
    def narrowed(app):
        app.test.session_state["session"].choose(filters=(Filter("x", low=3),))
        return app.go("predict", "One case").text

    assert narrowed(app.go("predict", "One case")) == narrowed(App().upload(rows()).set("Formula", FORMULA))


def test_the_search_is_in_the_report_only_when_asked_for(app):
    before = app.go("share").text
    assert app.go("compare", "All subsets").go("share").text == before
    assert "blr.search" in app.go("compare", "All subsets").set("Include this in the report", True).go("share").text


def test_a_new_rival_becomes_b_and_b_stays_put(app):
    app.go("compare").set(B, "Without z")
    assert app.set("By formula", "y ~ x + w").widget(B).value == "y ~ x + w"
    assert app.click("Remove 1 added rival").widget(B).value == "Without z"
    assert app.click("Make B").model.formula == "y ~ x + group"
    assert app.widget(B).value == "With z"


def test_a_change_of_response_and_back_loses_no_terms_or_rivals(app):
    formula = "y ~ x + poly(z, 2) + group + x:group"
    app.set("Formula", formula).go("compare").set("By formula", "y ~ w").go("data")
    assert app.set("Response", "x").model.formula == "x ~ poly(z, 2) + group"
    assert app.set("Response", "z").model.formula == "z ~ x + group + x:group"
    assert app.set("Response", "y").model.formula == formula
    assert choices(app).comparing.added == ("y ~ w",)


def test_a_mistyped_formula_waits_through_other_pages_and_choices(app):
    app.set("Formula", "y ~ x + gruop").go("prior")
    assert not app.set(PURPOSE, "Match classical least squares (Flat)").errors
    assert app.go("data").widget("Formula").value == "y ~ x + gruop"
    assert "Did you mean `group`" in app.errors
    assert app.click("Go back to that fit").widget("Formula").value == FORMULA
    assert_same_fit(app.model, blr.fit(rows(), FORMULA, blr.priors.Flat()))


def test_an_upload_that_awaits_an_answer_waits_through_other_pages():
    app = App().upload("x\ty\n1,200\t2,400\n2,300\t4,100\n3,100\t6,900\n4,800\t9,100\n")
    assert "not fitted yet" in app.go("weights").text
    assert app.go("data").set("Decimal mark", "Comma: 1.234,5").model.n_rows == 4


def test_each_sheet_keeps_its_own_choices():
    lab = rows(30, 2).set_axis(["yield", "temp", "ph", "batch", "stir"], axis=1)
    app = App().upload(workbook(One=rows(), Two=rows(40, 1), Lab=lab), "book.xlsx")
    open_sheet(app, "One").set("Formula", "y ~ z").tab("Columns").set("Column", "group").set("Read it as", "text")
    first = app.go("check", "Unusual rows").set("Leave out these lines", ["5"]).model
    assert_same_fit(open_sheet(app, "Two").model, blr.fit(rows(40, 1), "y ~ z"))
    assert (open_sheet(app, "Lab").errors, app.model.formula) == ("", "yield ~ temp + ph + batch + stir")
    assert open_sheet(app, "One").model.n_rows == 59
    assert_same_fit(app.model, first)


def test_a_sheet_that_cannot_be_fitted_is_no_dead_end():
    app = App().upload(workbook(One=rows(), Notes=pd.DataFrame({"Note": ["Read", "me"]})), "book.xlsx")
    assert "This sheet is not fitted" in open_sheet(open_sheet(app, "One").set("Formula", "y ~ z"), "Notes").errors
    assert (app.go("data").set("Sheet", "One").errors, app.model.formula) == ("", "y ~ z")


def test_the_sheet_that_the_reader_picked_is_the_same_one_by_name():
    app = App().upload(workbook(One=rows(), Two=rows(40, 1)), "book.xlsx")
    app.go("check", "Unusual rows").set("Leave out these lines", ["5"])
    assert [open_sheet(app, name).model.n_rows for name in ("Two", "One", None)] == [40, 59, 59]
    assert app.upload(workbook(New=rows(20), One=rows(61)), "book.xlsx").model.n_rows == 61


def test_a_later_copy_of_a_workbook_opens_at_the_same_sheet():
    app = open_sheet(App().upload(workbook(One=rows(), Two=rows(40, 1)), "book.xlsx"), "Two")
    assert app.upload(workbook(One=rows(), Two=rows(45, 1)), "book.xlsx").model.n_rows == 45
    assert app.upload(workbook(Other=rows(50)), "book.xlsx").model.n_rows == 50


def test_a_filter_s_untouched_end_is_open_and_it_still_applies_to_a_category():
    frame = rows().assign(z=lambda frame: frame.z.round().astype(int))
    app = App().upload(frame).set("Formula", "y ~ x + z").tab("Filter").set("Keep rows by", "z")
    assert choices(app.fill("To", "3,5").click("Apply")).filters == (Filter("z", high=3.5),)
    assert "lower end first" in app.fill("From", 4).click("Apply").errors
    app.tab("Columns").set("Column", "z").set("Read it as", "category")
    assert_same_fit(app.model, blr.fit(frame.query("z < 3.5"), "y ~ x + C(z)"))


def test_a_date_filter_holds_the_whole_of_its_last_day_and_is_open_before():
    app = App().upload(rows().assign(day=pd.date_range("2024-01-01", periods=60, freq="6h"))).set("Formula", "y ~ x")
    app.tab("Filter").set("Keep rows by", "day").fill("To", dt.date(2024, 1, 5)).click("Apply")
    assert (app.model.n_rows, choices(app).filters[0].low) == (20, -math.inf)
    assert app.widget("To").value == dt.date(2024, 1, 5)


def test_a_batch_is_added_with_the_half_life_just_typed(app):
    app.go("replay", "Add a batch").upload(rows(30, 1)).fill("Half-life, in files", "0,5").click("Add 30 rows")
    assert_same_fit(app.model, blr.fit(rows(), FORMULA).update(rows(30, 1), forget=0.25))


@pytest.mark.parametrize(
    ("query", "level"),
    [({}, 95), ({"level": "0.9"}, 90), ({"level": "0.93"}, 93), ({"level": "90"}, 95), ({"level": "nan"}, 95)],
)
def test_a_link_sets_the_credible_level_and_the_address_keeps_it(query, level):
    token = link_to(blr.fit(rows(), FORMULA), "").split("=")[1].split("&")[0]
    app = App("weights", model=token, **query)
    assert f"{level}% interval" in app.tables[0]
    assert ("link's credible level" in app.text) == (bool(query) and level == 95)
    assert app.set("Credible level", 0.8).test.query_params["level"] in ("0.8", ["0.8"])
    assert "level" not in app.go("data").set("Or try a sample", "Palmer penguins").test.query_params
