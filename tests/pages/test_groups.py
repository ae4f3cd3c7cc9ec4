import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from tests.examples import assert_same_fit, events, panel, stores
from tests.pages.app import App

GROUPED = "y ~ x + treated + (1 | store)"


def test_one_control_groups_the_rows_and_undoing_it_restores_the_category():
    app = App().upload(stores()).set("Formula", "y ~ x + store + treated")
    assert app.set("Rows belong together by", "store").model.formula == GROUPED
    assert app.set("Effects that may differ by it", ["x"]).model.formula == "y ~ x + treated + (x | store)"
    assert app.set("Predictors", ["treated"]).model.formula == "y ~ treated + (1 | store)"
    app.set("Predictors", ["treated", "x"])
    assert app.set("Rows belong together by", "").model.formula == "y ~ x + store + treated"


def test_from_a_failed_check_to_the_ranking_a_known_store_and_a_batch_with_a_new_one():
    frame = stores(12, 20, 2)
    app = App().upload(frame).set("Formula", "y ~ x + treated").go("check").click("Group the rows by `store`")
    expected = blr.fit(frame, GROUPED)
    assert_same_fit(app.model, expected, 1e-6)
    assert "With the 12 groups of `store` left out whole, in 10 turns," in app.text
    assert f"**clearly above**: `{expected.groups('store')['mean'].idxmax()}`" in app.go("weights", "Groups").text
    case = pd.DataFrame({"x": [4], "treated": 1, "store": "S03"})
    app.go("predict", "One case").set("`x`", 4).set("`treated`", 1).set("`store`", "S03")
    assert f"and **{expected.predict(case).upper[0]:.1f}**" in app.text
    later = stores(2, 10, seed=1).replace({"S00": "S77"})
    app.go("replay", "Add a batch").upload(later).click("Add 20 rows")
    assert_same_fit(app.model, blr.fit(pd.concat([frame, later]), GROUPED, family="normal"), 1e-5)
    assert "13 groups" in app.go("check").text


@pytest.mark.parametrize(
    ("formula", "grouping", "label"),
    [
        ("y ~ x + date + kind + (1 | store)", "store", "S3"),
        ("y ~ x + date + size + (1 | store)", "store", "S3"),
        ("y ~ x + date + scale(size) + (1 | store)", "store", "S3"),
        ("y ~ x + date + spline(size, 2) + (1 | store)", "store", "S3"),
        ("y ~ x + date + (1 | kind/store)", "kind:store", "b:S3"),
        ("y ~ x + date + (1 | kind) + (1 | store)", "store", "S3"),
    ],
)
def test_a_known_store_brings_its_own_region_and_size(formula, grouping, label):
    frame = panel(24).assign(size=lambda rows: rows.store.str[1].astype(int) ** 2)
    frame["y"] += 30 * (frame.kind == "b") + frame["size"]
    app = App().upload(frame).set("Formula", formula).go("predict", "One case")
    case = frame[frame.store == "S3"][:1].assign(x=1, date=pd.Timestamp("2003-01-01"))
    app.set("`x`", 1).set("`date`", case.date.iloc[0].date()).set(f"`{grouping}`", label)
    assert f"and **{app.model.predict(case).upper.iloc[0]:.1f}**" in app.text


def test_under_a_link_too_a_known_store_brings_what_never_varies_within_it():
    frame = events().assign(zone=lambda rows: np.where(rows.store.isin(["s1", "s2", "s3"]), "south", "north"))
    app = App().upload(frame).set("Formula", "claims ~ x + zone + (1 | store) + offset(log(years))")
    assert app.go("predict", "One case").set("`store`", "s2").widget("`zone`").value == "south"


def test_a_slope_s_spread_is_for_the_same_change_as_the_slope():
    weeks, slopes = np.arange(30), np.linspace(0, 0.6, 20)
    noise = np.random.default_rng(0).normal(size=(20, 30))
    frame = pd.DataFrame({"store": np.repeat(list("abcdefghijklmnopqrst"), 30), "date": np.tile(7 * weeks, 20)})
    frame["y"] = (np.outer(slopes, 7 * weeks) + noise).ravel()
    frame["date"] = pd.to_datetime(frame.date, unit="D", origin="2021-01-04")
    text = App().upload(frame).set("Formula", "y ~ date + (date | store)").go("weights").text
    said = text.partition("each further month in `date` differs by `store`, with a standard deviation of **")[2]
    assert float(said.partition("**")[0]) == pytest.approx(30.44 * slopes.std(ddof=1), rel=0.15)
