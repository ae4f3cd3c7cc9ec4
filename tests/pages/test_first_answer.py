"""The first model, and changing it by clicking."""

import numpy as np
import pandas as pd

from tests.examples import rows, stores
from tests.pages.app import App

PAGES = ["data", "prior", "weights", "predict", "replay", "compare", "check", "share"]


def test_the_guess_is_called_one_and_another_response_starts_afresh():
    app = App().upload(rows().assign(id=range(60)))
    assert "This is a guess" in app.text and "`id` (only labels the rows)" in app.text
    app.set("Response", "w")
    assert app.model.formula == "w ~ y + x + z + group"
    assert "This is a guess" not in app.text and "Left out" in app.text


def test_a_number_becomes_a_category_and_back_in_one_click():
    app = App().upload(stores().rename(columns={"day": "level"}))
    before = app.model.formula
    assert "C(level)" in app.set("Treat as categories", ["level"]).model.formula
    assert app.set("Treat as categories", []).model.formula == before


def test_made_columns_work_on_every_page():
    frame = rows(90).assign(date=pd.date_range("2024-01-01", periods=90, freq="D"))
    app = App().upload(frame).set("Formula", "y ~ x + z + w").expand("derived")
    assert app.set("First column", "z").set("Second column", "w").click("Add as a").model.formula == "y ~ x + I(z / w)"
    app.set("Kind of column", "Before or after").click("Add as a")
    app.set("Kind of column", "Part of a date").set("Part", "weekday").click("Add as a")
    assert app.model.formula == 'y ~ x + I(z / w) + I(date >= "2024-02-14") + weekday(date)'
    app.set("Kind of column", "Ratio, sum or difference").set("First column", "y").set("Second column", "w")
    assert app.click("Use as the").model.formula == 'I(y / w) ~ x + I(date >= "2024-02-14") + weekday(date)'
    assert [(place, app.errors) for place in app.everywhere(PAGES) if app.errors] == []


def test_a_shifted_log_works_on_every_page():
    app = App().upload(rows().assign(y=lambda each: np.floor(each.y - each.y.min())))
    assert app.set("Formula", "log(y + 1) ~ scale(x) + log10(z) + group").model.n_rows == 60
    assert [(place, app.errors) for place in app.everywhere(PAGES) if app.errors] == []


def test_an_experiment_is_read_by_its_means():
    app = App().upload(rows()).set("Formula", "y ~ x * group + z").go("weights", "Group means")
    assert "By `group`, `b` has the highest mean `y`" in app.text
    assert "Averaged over `group`, each +1 in `x`" in app.text
    assert [len(table) for table in app.tables] == [3, 3]


def test_an_ambiguous_column_is_asked_about_before_a_response_is_guessed():
    app = App().upload("promo;units\n" + "".join(f"{'yes' if i % 3 else 'no'};{2000 + 37 * i:,}\n" for i in range(20)))
    assert "`units`, numbers such as" in app.errors
    assert app.click("A comma marks thousands").model.profile.ranges["units"].low == 2000
    assert app.model.formula == "units ~ promo"
