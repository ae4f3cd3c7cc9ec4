import io
import re

import pandas as pd
from playwright.sync_api import expect

import blr_core as blr
from blr_core.answers.effects import effects_of
from blr_core.narrative.about_fit import headline
from blr_core.notices import as_plain_text
from tests.browser.visitor import serve
from tests.examples import FORMULA, HOSTILE, rows

PURPOSE = "What is the prior for?"


def weights(visitor):
    return pd.read_csv(io.BytesIO(visitor.download("Download CSV")), index_col=0)


def test_a_deep_link_on_a_cold_server_then_an_upload_and_a_change_of_page(visit):
    with serve() as (address, _):
        visitor = visit(f"{address}/replay").sees("predicted before it was learned")
        expect(visitor.page.get_by_test_id("stSidebarNav").get_by_role("link")).to_have_count(9)
        visitor.go("Data").upload(rows().to_csv(index=False)).sees("across 60 rows")
        pd.testing.assert_frame_equal(weights(visitor.go("Weights")), blr.fit(rows(), "y ~ .").summary())
        assert not visit(f"{address}/data").sees("Or try a sample").page.get_by_role("dialog").count()


def test_the_raw_penguins_are_fitted_with_no_typing(visit, reference):
    visitor = visit().upload((reference / "data/penguins_raw.csv").read_bytes()).sees("in Body Mass (g)")
    assert int(re.search(r"explains? (\d+)%", visitor.text)[1]) > 85


def test_prior_a_to_b_to_a_restores_everything_and_a_choice_survives_a_page_switch(visit):
    visitor, automatic, beliefs = (
        visit("/prior"),
        "Let the data speak (Automatic)",
        "I know roughly how large some effects are (Beliefs)",
    )
    cells, prose = visitor.main.locator("td"), visitor.main.get_by_test_id("stMarkdown")
    expect(cells).to_have_count(20)
    first = visitor.charts(), cells.all_text_contents(), prose.all_text_contents()
    visitor.pick(PURPOSE, beliefs).type("flipper_length_mm is from", 30).type("to", 34).sees("matters most")
    second = visitor.charts()
    assert second != first[0]
    visitor.go("Weights").sees("The prior drives").go("Prior")
    assert (visitor.field("to").input_value(), visitor.charts()) == ("34", second)
    visitor.pick(PURPOSE, automatic).sees("under 0.1%")
    expect(cells).to_have_text(first[1])
    expect(prose).to_have_text(first[2])
    assert visitor.charts() == first[0]
    assert visitor.pick(PURPOSE, beliefs).charts() == second


def test_the_replay_follows_the_drag_and_plays_with_no_rerun(visit):
    visitor = visit("/replay")
    visitor.charts()
    page, runs = visitor.page, visitor.page.evaluate("window.runs")
    band, label = page.locator(".subplot.xy .js-fill").first, page.locator(".slider-group > .slider-label")
    rail = page.locator(".slider-rail-touch-rect").bounding_box()
    page.mouse.move(rail["x"] + rail["width"] - 10, rail["y"] + rail["height"] / 2)
    page.mouse.down()
    for share in (0.5, 0.1, 0):
        before = band.get_attribute("d")
        page.mouse.move(rail["x"] + share * rail["width"], rail["y"] + rail["height"] / 2)
        expect(band).not_to_have_attribute("d", before)
    page.mouse.up()
    expect(label).to_contain_text("Step 0 · prior")
    page.locator(".updatemenu-button", has_text="Play").click()
    expect(label).to_contain_text(re.compile(r"Step [1-4]\d"))
    page.locator(".updatemenu-button", has_text="Pause").click()
    page.wait_for_timeout(300)
    paused = int(label.text_content().split()[1])
    page.locator(".updatemenu-button", has_text="Play").click()
    expect(label).not_to_contain_text(f"Step {paused} ")
    assert int(label.text_content().split()[1]) > paused
    assert page.evaluate("window.runs") == runs


def test_odd_names_appear_as_typed_in_pages_charts_and_the_offline_report(visit, tmp_path):
    names = dict(zip(["y", "x", "z", "group"], HOSTILE, strict=False))
    frame = rows().drop(columns="w").replace({"b": HOSTILE[4]}).rename(columns=names)
    visitor = visit().upload(frame.to_csv(index=False)).type("Formula", f"`{HOSTILE[0]}` ~ .")
    expect(visitor.page.locator(".ytitle")).to_have_text(HOSTILE[0])
    expect(visitor.page.locator(".xtitle")).to_have_text(HOSTILE[1])
    expect(visitor.page.locator(".legendtext", has_text=HOSTILE[4])).to_have_count(1)
    visitor.go("Weights")
    for name in HOSTILE:
        visitor.sees(name)
    assert not visitor.main.locator("img, a[href*='x.test'], .katex").count()
    (tmp_path / "report.html").write_bytes(visitor.go("Share").sees(HOSTILE[2]).download("Download the report"))

    page, requests, faults = visitor.context.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".figure .cartesianlayer .trace").first).to_be_attached()
    assert page.locator(".figure:has(.cartesianlayer .trace)").count() == page.locator(".figure").count() == 6
    assert all(name in page.locator("body").inner_text() for name in HOSTILE)
    expect(page.locator(".ytitle", has_text=HOSTILE[0])).to_have_count(1)
    assert (requests, faults, page.evaluate("window.pwned")) == ([page.url], [], None)


def test_a_link_opens_in_a_fresh_browser_with_the_same_weights(visit):
    sender = visit().upload(rows().to_csv(index=False)).type("Formula", FORMULA).go("Weights")
    sent = weights(sender)
    link = re.search(r"http\S+\?model=\S+", sender.go("Share").click("Make the link").sees("?model=").text)[0]
    colleague = visit(link, color_scheme="dark")
    pd.testing.assert_frame_equal(weights(colleague), sent)
    colleague.go("Predict").tab("One case").sees("One new case will have y")
    assert link.partition("?")[2] in colleague.page.url
    assert "model=" not in colleague.go("Data").pick("Or try a sample", "Palmer penguins").page.url


def test_four_visitors_at_once_each_see_only_their_own(visit):
    """Every file has the same name, columns and size, so that only its content tells it apart."""
    frames = [
        rows().round(2).assign(y=lambda frame, i=i: (frame.y + 10 * i * frame.z + 100).round(2)) for i in range(4)
    ]
    visitors = [visit() for _ in frames]
    for visitor, frame in zip(visitors, frames, strict=True):
        visitor.send(frame.to_csv(index=False, float_format="%.2f"))
    for visitor, frame in zip(visitors, frames, strict=True):
        model = blr.fit(frame, "y ~ .")
        visitor.sees(as_plain_text(headline(model, effects_of(model), 0.95)).replace("**", ""))
