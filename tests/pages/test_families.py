import re
import runpy

import blr_core as blr
from blr_core.export.report import Report
from blr_core.export.script import script_of
from blr_core.families import Drifting, Uneven
from tests.examples import fan, panel, rows, series
from tests.pages.app import App


def test_the_choice_is_told_undone_in_one_click_and_offered_again_by_the_check():
    app = App().upload(series()).set("Formula", "y ~ x + date")
    chosen = app.model.summary()
    assert "Neighbouring months in `date` move together, so the interval for `date` is" in app.text
    assert app.click("Ignore that").model.family.name == "normal"
    assert app.go("check").click("Allow for drift").model.summary().equals(chosen)
    assert app.go("data").widget("Time is in").value == "date"


def test_a_store_s_forecast_the_report_and_the_script(tmp_path, monkeypatch):
    app = App().upload(panel()).set("Formula", "y ~ x")
    app.go("predict").set("Months ahead", 3).set("`store`", "S4")
    expected = app.model.forecast(3).query("store == 'S4'").estimate.iloc[-1]
    assert re.search(r"In 3 months \(2003-09-01\), if `x` is \S+ throughout, `y` for `S4`", app.text)
    assert abs(float(app.tables[0]["Forecast"].iloc[-1]) - expected) < 0.1
    session = app.test.session_state["session"]
    assert "Months ahead" in Report("data.csv", session.fit).html()
    monkeypatch.chdir(tmp_path)
    panel().to_csv("data.csv", index=False)
    (tmp_path / "analysis.py").write_text(script := script_of(session.study, session.fit, 0.95))
    assert f"blr.families.{Drifting('date', 'store')!r}" in script
    assert runpy.run_path("analysis.py")["model"].summary().equals(app.model.summary())


def test_outliers_are_discounted_by_a_button_and_listed():
    frame = rows()
    frame.loc[7, "y"] += 60
    app = App().upload(frame).set("Formula", "y ~ x + z + group").go("check").click("Discount outliers")
    assert app.tables[0]["Row"].iloc[0] == "line 9"
    assert "Crosses mark" in app.go("data").text


def test_the_scatter_s_predictor_can_be_chosen_and_then_removed():
    app = App().upload(fan()).set("Formula", "y ~ x + arm").set("The response is", "uneven")
    assert app.set("Scatter changes with", "arm").model.family.request == Uneven("arm")
    assert "back on Automatic" in app.set("Formula", "y ~ x").text
    assert app.model.summary().equals(
        blr.fit(blr.read_table(app.test.session_state["session"].study.source), "y ~ x").summary()
    )


def test_a_predictor_is_given_to_every_store_only_once_its_value_is_changed():
    app = App().upload(panel()).set("Formula", "y ~ x + kind").go("predict").set("Set these", ["kind"])
    assert "typical value: `x` and `kind`" in app.set("`store`", "S1").text
    assert "typical value: `x`." in app.set("`kind`", "a").text
