import pytest

import blr_core as blr
from tests.examples import assert_same_fit, rows
from tests.pages.app import App


@pytest.fixture
def app():
    return App().upload(rows())


def test_a_model_built_by_clicking(app):
    assert app.model.formula == "y ~ x + z + group + w"
    app.set("Predictors", ["x", "group"]).set("Model its log", True).expand("shapes").expand("interactions")
    app.set("Interactions", ["x × group"]).set("Shape of `x`", "Quadratic").set("Baseline of `group`", "c").set(
        "Row weights", "1/z^2"
    )
    formula = 'log(y) ~ poly(x, 2) + C(group, "c") + poly(x, 2):C(group, "c")'
    assert app.widget("Formula").value == formula
    assert_same_fit(app.model, blr.fit(rows(), formula, row_weights="1/z^2"))


def test_a_typed_formula_moves_the_controls_and_a_bad_one_loses_nothing(app):
    app.set("Formula", "z ~ log(w)")
    assert (app.widget("Response").value, app.widget("Predictors").value) == ("z", ["w"])
    app.set("Formula", "z ~ gruop")
    assert "Did you mean `group`" in app.errors
    assert (app.widget("Formula").value, app.model.formula, len(app.charts)) == ("z ~ gruop", "z ~ log(w)", 1)
    assert not app.set("Predictors", ["x"]).errors


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (bytes(range(256)), "not a table"),
        ("x,y\n", "no rows"),
        ("a,b\nx,y\nu,v\n", "No column holds numbers"),
        ('{"format": 1', "cut short"),
    ],
)
def test_a_bad_upload_is_explained_and_the_work_survives(app, content, message):
    before = app.set("Formula", "y ~ x").model
    assert message in app.upload(content, "bad.csv").errors
    assert app.go("weights").model is before
    assert not app.errors


def test_an_ambiguous_file_opens_the_option_that_settles_it():
    app = App().upload("x\ty\n1,200\t2,400\n2,300\t4,100\n3,100\t6,900\n4,800\t9,100\n")
    assert "decimal mark or a thousands separator" in app.errors
    assert not app.set("Decimal mark", "Comma: 1.234,5").errors
    assert app.model.profile.ranges["x"].high == 4.8


def test_reading_options_column_types_and_filters():
    frame = rows().assign(z=lambda frame: frame.z.round().astype(int))
    frame.loc[0, "x"] = -999
    app = App().upload(frame).set("Formula", "y ~ x + z").tab("Reading options").set("Missing codes", "-999")
    app.tab("Columns").set("Column", "z").set("Read it as", "category")
    app.tab("Filter").set("Keep rows by", "group").fill("Among", ["a", "b"]).click("Apply")
    assert_same_fit(app.model, blr.fit(frame[1:].query("group != 'c'"), "y ~ x + C(z)"))
    assert "Left out by the filter on `group`: 20 rows" in app.text
    assert app.click("Remove").model.n_rows == 59


def test_a_bad_reading_option_is_explained(app):
    assert "not a text encoding" in app.tab("Reading options").set("Encoding", "klingon").errors
    assert "no header on line 900" in app.set("Header row", 900).errors
    assert not app.set("Header row", None).errors
