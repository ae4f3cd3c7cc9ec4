"""Choosing which of a table's rows are used."""

from functools import partial

import numpy as np
import streamlit as st

from blr_core import limits
from blr_core.dashboard.controls import date_input, number, view_widget
from blr_core.dashboard.session import Session
from blr_core.data.columns.labels import in_order
from blr_core.data.filters import Filter
from blr_core.data.table import Table
from blr_core.narrative.about_fit import filter_sentence
from blr_core.notices import count


def filter_controls(session: Session, table: Table) -> None:
    filters = session.choices.filters
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = view_widget(st.selectbox, "Keep rows by", table.names("category", "number", "date"), width=220)
        if name and (rule := _rule(session, table, name)):
            st.button(
                "Apply", on_click=partial(session.choose, filters=(*(f for f in filters if f.column != name), rule))
            )
    for each in filters:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(filter_sentence(table, each), width="content")
            rest = tuple(other for other in filters if other is not each)
            st.button(
                "Remove", f"unfilter-{each.column}", on_click=partial(session.choose, filters=rest), type="tertiary"
            )
    if lines := session.choices.left_out:
        st.button(
            f"Bring back the {count(len(lines), 'row')} left out by line", on_click=partial(session.choose, left_out=())
        )


def _labels(table: Table, name: str) -> list[str]:
    return in_order(table.labelled(name)[1][: limits.LEVELS])


def _rule(session: Session, table: Table, name: str) -> Filter | None:
    if table.kind(name) == "category":
        among = view_widget(st.multiselect, "Among", session.run(_labels, table, name), scope=name, width=360)
        return Filter(name, tuple(among)) if among else None
    values = table.columns[name][np.isfinite(table.columns[name])]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    if table.kind(name) == "date":
        first, last = (date_input(label, end, scope=name, width=160) for label, end in (("From", low), ("To", high)))
        return Filter(name, low=first, high=last + 1 - 1e-7)
    first, last = (
        number(label, end, high - low, scope=name, width=160) for label, end in (("From", low), ("To", high))
    )
    return Filter(name, low=first, high=last)
