"""Controls for how a file is read."""

import codecs
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
import streamlit as st

from blr_core.dashboard import display
from blr_core.dashboard.controls.widgets import caught, choice_widget, upload, view_widget
from blr_core.dashboard.session import Session
from blr_core.data.cells import Origin
from blr_core.data.columns.labels import number_label
from blr_core.data.file import File
from blr_core.data.options import Kind, ReadingHabits, ReadOptions
from blr_core.data.row_notes import RowNotes
from blr_core.data.source import as_table
from blr_core.data.table import Table
from blr_core.export.spreadsheet import table_csv
from blr_core.narrative.tables import columns_table
from blr_core.notices import InputError, as_plain_text, count, quote, quote_all
from blr_core.study.choices import Batch

_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "separator": ("Separator", {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space"}),
    "decimal": ("Decimal mark", {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}),
    "date_order": ("Date order", {"day": "Day first", "month": "Month first", "year": "Year first"}),
    "na_is_gap": ("NA in a text column", {True: "Is a gap", False: "Is a category"}),
}
_AUTOMATIC = "Automatic"
_MOST_BUTTONS = 12
_MOST_LISTED = 1000


def _automatic(found: str | None) -> str:
    return f"{_AUTOMATIC}: {found}" if found else _AUTOMATIC


def reading_controls(options: ReadOptions, table: Table | None, apply: Callable[[ReadOptions], None]) -> None:
    def change(field: str, meaning: Callable[[Any], Any] = lambda value: value) -> Callable[[Any], None]:
        return lambda value: apply(replace(options, **{field: meaning(value)}))

    origin = table.reading.origin if table else Origin("")
    for column, (field, (label, names)) in zip(st.columns(4), _CHOICES.items(), strict=True):
        meanings = {name: value for value, name in names.items()}
        shown = names.get(getattr(options, field), _AUTOMATIC)
        choice_widget(column.selectbox, label, shown, change(field, meanings.get), options=[_AUTOMATIC, *meanings])
    codes, header, encoding, sheet = st.columns(4)
    choice_widget(
        codes.text_input,
        "Missing codes",
        "; ".join(options.missing),
        change("missing", lambda text: tuple(filter(str.strip, re.split(r";|,(?!\d)", text)))),
        placeholder="-999; unknown",
        help="Other values that mean a gap, with semicolons between.",
    )
    choice_widget(
        partial(header.number_input, value=None),
        "Header row",
        options.header_row,
        change("header_row"),
        min_value=0,
        placeholder=_AUTOMATIC,
        help="Its line in the file, or 0 if there is no header.",
    )
    choice_widget(
        encoding.text_input,
        "Encoding",
        options.encoding or "",
        change("encoding", lambda text: text.strip() or None),
        placeholder=_automatic(origin.encoding and codecs.lookup(origin.encoding).name),
        help="Such as cp1250 or shift_jis.",
    )
    if len(origin.sheets) > 1 or options.sheet:
        automatic = _automatic(None if options.sheet else origin.sheet)
        choice_widget(
            sheet.selectbox,
            "Sheet",
            options.sheet or automatic,
            change("sheet", lambda name: None if name == automatic else name),
            options=list(dict.fromkeys([automatic, *origin.sheets, options.sheet or automatic])),
            help="A workbook's sheets, tables that stand one below another, and kinds of period.",
        )
    with st.container(horizontal=True, gap="medium"):
        choice_widget(st.checkbox, "Tell categories apart by letter case", options.keep_case, change("keep_case"))
        choice_widget(st.checkbox, "Keep rows that look like totals", options.keep_totals, change("keep_totals"))
    if options.keep_codes:
        choice_widget(
            st.multiselect,
            "Columns in which values such as 999 are real",
            list(options.keep_codes),
            change("keep_codes", tuple),
            options=options.keep_codes,
        )


def question_buttons(options: ReadOptions, table: Table, apply: Callable[[ReadOptions], None]) -> None:
    """One click settles how ambiguous numbers or dates are read."""
    flags = {how.flag for how in table.reading.columns.values() if how.question}
    answers: dict[str, ReadOptions] = {}
    if "--decimal" in flags:
        answers["A comma marks thousands: 1,234.5"] = replace(options, decimal=".")
        answers["A comma marks decimals: 1.234,5"] = replace(options, decimal=",")
    if "--date-order" in flags:
        answers |= {label: replace(options, date_order=order) for order, label in _CHOICES["date_order"][1].items()}
    if answers:
        with st.container(horizontal=True):
            for label, answer in answers.items():
                st.button(label, on_click=caught, args=(apply, answer))


def code_buttons(options: ReadOptions, table: Table, apply: Callable[[ReadOptions], None]) -> None:
    """One click keeps a value that was taken for a code, or answers the question about one."""
    suspects = [(name, how) for name, how in table.reading.columns.items() if how.codes or how.doubt is not None]
    if not suspects:
        return
    with st.container(horizontal=True):
        for name, how in suspects[:_MOST_BUTTONS]:
            values = [number_label(value) for value in (sorted(how.codes) if how.doubt is None else [how.doubt])]
            kept = replace(options, keep_codes=(*options.keep_codes, name))
            st.button(f"Keep {quote_all(values)} in {quote(name)}", on_click=caught, args=(apply, kept))
            if how.doubt is not None:
                coded = replace(options, missing=(*options.missing, *values))
                label = f"Read {quote_all(values)} as a gap"
                st.button(label, key=f"{label} in {name}", on_click=caught, args=(apply, coded))


def left_out_rows(table: Table, more: RowNotes | None = None) -> None:
    """Every row that is left out, where a notice names only the first. `more` adds those of a fit."""
    row_notes = table.row_notes.joined(more or RowNotes())
    if not row_notes.n_left_out:
        return
    unit = table.reading.origin.unit
    with st.expander(f"{count(row_notes.n_left_out, 'row')} left out"):
        shown = row_notes.left_out(unit, _MOST_LISTED)
        display.table(shown.assign(reason=shown.reason.map(as_plain_text)).rename(columns=str.title))
        if row_notes.n_left_out > len(shown):
            st.caption(f"These are the first {len(shown):,}. The download has them all.")
        display.download("Download the list", "left_out.csv", lambda: table_csv(row_notes.left_out(unit)))


def column_controls(session: Session, table: Table) -> None:
    options = session.choices.options
    with st.container(horizontal=True):
        name = view_widget(st.selectbox, "Column", list(table.columns), width=260)

        def retype(kind: Kind) -> None:
            session.choose(options=replace(options, kinds={**options.kinds, name: kind}))

        choice_widget(st.selectbox, "Read it as", table.kind(name), retype, options=get_args(Kind), width=180)
    display.table(session.run(columns_table, table))


def side_file(session: Session, label: str, role: str, habits: ReadingHabits) -> tuple[Batch, Table] | None:
    """An upload beside the main one, read as the model's first file was, with reading options of its own."""

    def receive(file: File) -> None:
        session.files[role] = Batch(file)

    def reread(options: ReadOptions) -> None:
        session.files[role] = replace(session.files[role], options=options)

    def discard() -> None:
        session.files.pop(role, None)

    upload(label, receive)
    if (batch := session.files.get(role)) is None:
        return None
    table = None
    try:
        table = session.run(as_table, batch.file, batch.options, habits)
    except InputError as error:
        display.error(error)
    with st.container(horizontal=True):
        with st.expander(f"Reading options for {quote(batch.file.name)}"):
            reading_controls(batch.options, table, reread)
        st.button("Discard", on_click=discard)
    if table is not None:
        question_buttons(batch.options, table, reread)
        code_buttons(batch.options, table, reread)
    return None if table is None else (batch, table)


def preview(table: Table, most: int = 200) -> pd.DataFrame:
    """The first rows as read, under their lines in the file."""
    head = table.take(np.arange(min(len(table), most, 20_000 // len(table.columns) + 5)))
    frame = head.frame.set_axis(pd.Index(head.lines))
    days = [name for name in head.names("date") if not np.nansum(head.columns[name] % 1)]
    return frame.assign(**{name: frame[name].dt.date for name in days})
