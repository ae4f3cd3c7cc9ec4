import pandas as pd

import blr_core as blr
from tests.examples import assert_same_fit, stores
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
    assert "With a tenth of the 12 groups of `store` at a time left out" in app.text
    assert f"**clearly above**: `{expected.groups('store')['mean'].idxmax()}`" in app.go("weights", "Groups").text
    case = pd.DataFrame({"x": [4], "treated": 1, "store": "S03"})
    app.go("predict", "One case").set("`x`", 4).set("`treated`", 1).set("`store`", "S03")
    assert f"and **{expected.predict(case).upper[0]:.1f}**" in app.text
    later = stores(2, 10, seed=1).replace({"S00": "S77"})
    app.go("replay", "Add a batch").upload(later).click("Add 20 rows")
    assert_same_fit(app.model, blr.fit(pd.concat([frame, later]), GROUPED, family="normal"), 1e-5)
    assert "13 groups" in app.go("check").text
