"""The controls for how a file is read."""

from streamlit.testing.v1 import AppTest

from tests.examples import file, read, rows
from tests.pages.app import App

STACKED = "Größe\nx,y\n1,2\n2,5\n3,5\n4,9\n\nCosts\nx,y\n1,7\n2,4\n3,3\n4,2\n5,0\n"


def test_the_encoding_and_the_table_in_use_are_shown_and_can_be_changed():
    app = App().upload(STACKED.encode("cp1252")).tab("Reading options")
    assert app.widget("Encoding").placeholder == "Automatic: cp1252"
    assert (app.widget("Sheet").value, app.model.n_rows) == ("Automatic: Größe", 4)
    assert app.set("Sheet", "Costs").model.n_rows == 5
    assert app.set("Sheet", "Automatic").model.n_rows == 4


def page_with_codes(source):
    import streamlit as st

    import blr_core as blr
    from blr_core.dashboard.reading_controls import code_buttons

    options = st.session_state.get("options", blr.ReadOptions())
    table = blr.read_table(source, options)
    code_buttons(options, table, lambda chosen: st.session_state.update(options=chosen))
    st.text(table.is_blank("z").sum())


def test_one_click_keeps_a_value_that_looks_like_a_code():
    frame = rows().round(2)
    frame.loc[5, "z"] = 999
    page = AppTest.from_function(page_with_codes, args=(file(frame),), default_timeout=60).run()
    assert (page.button[0].label, page.text[0].value) == ("Keep `999` in `z`", "1")
    page.button[0].click().run()
    assert (len(page.button), page.text[0].value) == (0, "0")


def page_with_list(table):
    from blr_core.dashboard.reading_controls import left_out_rows

    left_out_rows(table)


def test_every_row_left_out_is_listed():
    table = read(rows()).where("group", ["a"])
    page = AppTest.from_function(page_with_list, args=(table,), default_timeout=60).run()
    assert page.expander[0].label == "40 rows left out"
    assert list(page.dataframe[0].value.Line) == [i + 2 for i in range(60) if i % 3]
