"""What only a browser shows: values that it sends again, or late."""

import datetime as dt

import pandas as pd
from playwright.sync_api import expect

from tests.examples import FORMULA, rows

B = "Model B, the reference"


def opened(visit, frame=None):
    frame = rows() if frame is None else frame
    return visit().upload(frame.to_csv(index=False)).type("Formula", FORMULA)


def test_a_removed_rival_stays_removed(visit):
    visitor = opened(visit).go("Compare")
    visitor.page.get_by_role("button", name="Add rivals").click()
    visitor.field("By formula").fill("y ~ x + w")
    visitor.do(visitor.page.locator("h1").click).sees("Remove 1 added rival")
    expect(visitor.field(B)).to_have_value("y ~ x + w")
    visitor.click("Remove 1 added rival").pick(B, "Without z")
    assert "added rival" not in visitor.text
    visitor.pick("Model A", "Without x")
    expect(visitor.field(B)).to_have_value("Without z")
    visitor.click("Make B the current model")
    expect(visitor.page.get_by_test_id("stSidebar").locator("code").last).to_have_text("y ~ x + group")


def test_a_quick_tap_on_apply_takes_what_was_just_typed(visit):
    frame = rows().assign(day=pd.date_range("2024-01-01", periods=60))
    visitor = visit(has_touch=True).upload(frame.to_csv(index=False)).tab("Filter").pick("Keep rows by", "x")
    apply = visitor.page.get_by_role("button", name="Apply")
    visitor.field("To").press_sequentially("3,5")
    visitor.do(apply.tap).sees("Only rows where x is up to 3.5 are used")
    visitor.sees(f"across {(frame.x <= 3.5).sum()} rows").pick("Keep rows by", "day")
    visitor.main.get_by_role("spinbutton").first.click()
    visitor.page.keyboard.type(f"{dt.date(2024, 1, 11):%Y%m%d}")
    visitor.do(apply.tap).sees("Only rows where day is from 2024-01-11 are used")


def test_a_belief_and_a_mistyped_formula_outlast_changes_of_page(visit):
    visitor = opened(visit).go("Prior")
    visitor.pick("What is the prior for?", "I know roughly how large some effects are (Beliefs)")
    visitor.field("x is from").fill("0,5")
    visitor.type("to", "0,6").sees("conflicts with the data about x")
    visitor.go("Data").type("Formula", "y ~ x * z").sees("Your belief about x no longer applies")
    expect(visitor.go("Prior").field("to")).to_have_value("")
    visitor.go("Data").type("Formula", "y ~ x + gruop").go("Weights").go("Data").sees("Did you mean group")
    expect(visitor.field("Formula")).to_have_value("y ~ x + gruop")
    visitor.type("Formula", FORMULA).go("Prior").sees("conflicts with the data about x")
    expect(visitor.field("x is from")).to_have_value("0.5")
    assert "conflicts" not in visitor.type("to", "").text


def test_a_view_keeps_what_was_typed_across_pages(visit):
    visitor = opened(visit).go("Predict").tab("One case").type("x", "99,5").sees("outside what the rows cover")
    visitor.go("Data").go("Predict").tab("One case").sees("outside what the rows cover")
    expect(visitor.field("x")).to_have_value("99,5")


def test_prior_odds_take_a_decimal_comma(visit):
    visitor = opened(visit).go("Compare")
    expect(visitor.main.locator("td").nth(3)).to_have_text("20%")
    visitor.main.get_by_test_id("stDataFrame").click(position={"x": 30, "y": 50})
    for key in ("ArrowRight", "ArrowRight"):
        visitor.page.keyboard.press(key, delay=100)
    visitor.page.keyboard.press("Enter")
    editor = visitor.page.locator("#portal textarea")
    editor.fill("0,5")
    visitor.do(lambda: editor.press("Enter"))
    expect(visitor.main.locator("td").nth(3)).to_have_text("11%")
