"""Controls for how a file is read."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
import streamlit as st

from blr_core.dashboard import display
from blr_core.dashboard.controls import choice_widget, upload, view_widget
from blr_core.dashboard.session import Session
from blr_core.data.file import File
from blr_core.data.options import Kind, ReadingHabits, ReadOptions
from blr_core.data.source import as_table
from blr_core.data.table import Table
from blr_core.narrative.tables import columns_table
from blr_core.notices import InputError, quote
from blr_core.study.choices import Batch

_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "separator": ("Separator", {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space"}),
    "decimal": ("Decimal mark", {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}),
    "date_order": ("Date order", {"day": "Day first", "month": "Month first", "year": "Year first"}),
    "na_is_gap": ("NA in a text column", {True: "Is a gap", False: "Is a category"}),
}
_AUTOMATIC = "Automatic"


def reading_controls(options: ReadOptions, table: Table | None, apply: Callable[[ReadOptions], None]) -> None:
    def change(field: str, meaning: Callable[[Any], Any] = lambda value: value) -> Callable[[Any], None]:
        return lambda value: apply(replace(options, **{field: meaning(value)}))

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
        placeholder=_AUTOMATIC,
        help="Such as cp1250 or shift_jis.",
    )
    sheets = table.reading.origin.sheets if table else ()
    if len(sheets) > 1 or options.sheet:
        named = [None, *(sheets or [options.sheet])]
        choice_widget(
            sheet.selectbox,
            "Sheet",
            options.sheet,
            change("sheet"),
            options=named,
            format_func=lambda each: each or _AUTOMATIC,
        )
    with st.container(horizontal=True, gap="medium"):
        choice_widget(st.checkbox, "Tell categories apart by letter case", options.keep_case, change("keep_case"))
        choice_widget(st.checkbox, "Keep rows that look like totals", options.keep_totals, change("keep_totals"))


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
    return None if table is None else (batch, table)


def preview(table: Table, most: int = 200) -> pd.DataFrame:
    """The first rows as read, under their lines in the file."""
    head = table.take(np.arange(min(len(table), most, 20_000 // len(table.columns) + 5)))
    frame = head.frame.set_axis(pd.Index(head.lines))
    days = [name for name in head.names("date") if not np.nansum(head.columns[name] % 1)]
    return frame.assign(**{name: frame[name].dt.date for name in days})
