from collections.abc import Callable
from functools import partial

import streamlit as st

from blr_core.answers.bands import default_view
from blr_core.answers.effects import effects_of
from blr_core.dashboard import display
from blr_core.dashboard.controls import choice_widget, upload
from blr_core.dashboard.controls.family import family_control, family_remark
from blr_core.dashboard.controls.filters import filter_controls
from blr_core.dashboard.controls.formula import model_controls
from blr_core.dashboard.navigation import start_page
from blr_core.dashboard.reading_controls import (
    code_buttons,
    column_controls,
    left_out_rows,
    preview,
    question_buttons,
    reading_controls,
)
from blr_core.data.file import File
from blr_core.data.samples import SAMPLES, sample_of
from blr_core.data.source import as_table
from blr_core.data.table import Table
from blr_core.narrative.about_fit import fit_sentence, headline
from blr_core.notices import InputError, count, quote
from blr_core.study.choices import chosen_rows
from blr_core.study.first_model.traps import traps_in
from blr_core.study.study import unusable_rows

session = start_page("Data")
draft, model = session.draft, session.model
sample = sample_of(draft.source)


def open_sample(title: str | None) -> None:
    if title:
        session.open_sample(SAMPLES[title])


left, right = st.columns([2, 1])
with left:
    upload("Upload a table (CSV, workbook, Parquet, Stata or SPSS) or a saved model", session.open_file)
with right:
    choice_widget(
        st.selectbox,
        "Or try a sample",
        sample and sample.title,
        open_sample,
        options=list(SAMPLES),
        index=None,
        placeholder="Choose a sample",
        help=sample and sample.credit,
    )

try:
    table = session.run(as_table, draft.source, draft.choices.options) if isinstance(draft.source, File) else None
except InputError:
    table = None
is_fitted = session.waiting is None
questions = [how.question for how in table.reading.columns.values() if how.question] if table else []

if not is_fitted:
    is_same_file = draft.source is session.study.source
    st.error(f"{'This sheet' if is_same_file else quote(draft.name)} is not fitted. {session.error}")
    if table:
        question_buttons(draft.choices.options, table, lambda options: session.choose(options=options))
    st.button(f"Go back to {'the last sheet' if is_same_file else quote(session.study.name)}", on_click=session.revert)
else:
    display.failure(session)
    if session.earlier:
        st.button(
            f"Go back to {quote(session.earlier.name)}",
            on_click=partial(session.open, session.earlier),
            icon=":material/undo:",
            type="tertiary",
        )
if is_fitted:
    st.markdown(f"{headline(model, session.run(effects_of, model), session.level)} {fit_sentence(model)}")
    family_remark(session, can_undo=table is not None)
    controls, picture = st.columns([1, 2], gap="medium") if table else (st.container(), st.container())
    with controls:
        if table:
            model_controls(session, table, model.design.formula)
            family_control(session, table)
        elif not isinstance(draft.source, File):
            st.caption("This is a saved model. It holds a summary of its rows, so its formula is fixed.")
    with picture:
        if view := session.run(default_view, model):
            display.fitted_curve(session, view)
if table:
    choice_widget(
        st.text_input,
        "Formula",
        draft.choices.formula or (model.formula if is_fitted else ""),
        lambda text: session.choose(formula=text.strip()),
        placeholder="y ~ x + group",
        help="As in R: `+ - : * .`, with `log`, `sqrt`, `smooth(x)`, `poly(x, 2)`, `fourier(date, year, 2)`, "
        "`C(x)`, `I(cost / units)`, `weekday(date)` and groups such as `(1 | store)`. "
        "Put backticks around a name with spaces.",
    )
warnings = [notice for notice in table.notices if notice.warning and notice.text != session.error] if table else []
if table and is_fitted:
    warnings += session.run(traps_in, table, model.design.formula)
display.notices([*warnings, *(notice for notice in model.notices if is_fitted and notice.topic != "family")])
if table and is_fitted:
    question_buttons(draft.choices.options, table, lambda options: session.choose(options=options))
if table:
    code_buttons(draft.choices.options, table, lambda options: session.choose(options=options))
if is_fitted and isinstance(draft.source, File):
    chosen = session.run(
        chosen_rows,
        session.run(as_table, draft.source, session.study.choices.options),
        session.study.choices.filters,
        session.study.choices.left_out,
    )
    left_out_rows(chosen, session.run(unusable_rows, model, chosen))


def show_rows(table: Table) -> None:
    st.caption(
        f"{count(len(table), 'row')} and {count(len(table.columns), 'column')}. The first rows, by line, as read:"
    )
    st.dataframe(session.run(preview, table), height=280, placeholder="")


def show_options() -> None:
    reading_controls(session.choices.options, table, lambda options: session.choose(options=options))


tabs: dict[str, Callable[[], None]] = {"Reading options": show_options}
if table:
    tabs = {
        "Rows": partial(show_rows, table),
        "Columns": partial(column_controls, session, table),
        **tabs,
        "Filter": partial(filter_controls, session, table),
    }
if isinstance(draft.source, File):
    display.show_tabs(session, tabs, "Reading options" if questions or not is_fitted else None)
