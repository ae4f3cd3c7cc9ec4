"""Choosing which of a table's rows are used."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import streamlit as st

from blr_core import limits
from blr_core.dashboard import display
from blr_core.dashboard.controls.numbers import DAYS, date_at, days_at, typed_number
from blr_core.dashboard.controls.widgets import view_widget
from blr_core.dashboard.session import Session
from blr_core.data.columns.labels import in_order
from blr_core.data.filters import Filter
from blr_core.data.table import Table
from blr_core.narrative.about_fit import filter_sentence
from blr_core.notices import InputError, count, quote
from blr_core.study.requests import with_filter
from blr_core.study.typed_numbers import number_text

_END_OF_DAY = 1 - 1e-7
# Reads a rule from its boxes, once their form has been sent.
RuleReader = Callable[[], Filter]


def filter_controls(session: Session, table: Table) -> None:
    def remove(column: str) -> None:
        session.ask(with_filter(session.choices, Filter(column)))

    filters = {each.column: each for each in session.choices.filters}
    with st.container(horizontal=True):
        name = view_widget(st.selectbox, "Keep rows by", table.names("category", "number", "date"), width=220)
        if name:
            rule = filters.get(name, Filter(name))
            boxes = {"category": _among, "number": _between_numbers, "date": _between_dates}[table.kind(name)]
            # A form sends its boxes with its button, so a quick tap cannot arrive before what was typed.
            with st.form("filter", border=False, width=460), st.container(horizontal=True, vertical_alignment="bottom"):
                read = boxes(session, table, rule, session.key("filter", rule, table.kind(name)))
                is_applied = st.form_submit_button("Apply")
    if name and is_applied:
        with display.guarded():
            session.ask(with_filter(session.choices, read()))
            st.rerun()
    for column, rule in filters.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            if column in table.columns:
                st.markdown(filter_sentence(table, rule), width="content")
            else:
                st.markdown(f"There is a filter on {quote(column)}, which this table lacks.", width="content")
            st.button("Remove", f"unfilter-{column}", on_click=partial(remove, column), type="tertiary")
    if lines := session.choices.left_out:
        st.button(
            f"Bring back the {count(len(lines), 'row')} left out by line", on_click=partial(session.choose, left_out=())
        )


def _labels(table: Table, name: str) -> list[str]:
    return in_order(table.labelled(name)[1][: limits.LEVELS])


def _among(session: Session, table: Table, rule: Filter, key: str) -> RuleReader:
    chosen = rule.among or ()
    labels = list(dict.fromkeys([*session.run(_labels, table, rule.column), *chosen]))
    st.multiselect("Among", labels, chosen, key=key, placeholder="Any", width=340)
    return lambda: Filter(rule.column, tuple(st.session_state[key]) or None)


def _between_numbers(session: Session, table: Table, rule: Filter, key: str) -> RuleReader:
    values = table.columns[rule.column]
    values = values[np.isfinite(values)]
    for label, end, word, extreme in (("From", rule.low, "lowest", np.min), ("To", rule.high, "highest", np.max)):
        about = f"The {word} in this file is {number_text(extreme(values))}." if len(values) else None
        shown = number_text(end) if math.isfinite(end) else ""
        st.text_input(label, shown, key=key + label, placeholder="No limit", help=about, autocomplete="off", width=160)
    return lambda: _range(rule.column, *(typed_number(st.session_state[key + label]) for label in ("From", "To")))


def _between_dates(session: Session, table: Table, rule: Filter, key: str) -> RuleReader:
    for label, end in (("From", rule.low), ("To", rule.high)):
        shown = date_at(end) if math.isfinite(end) else None
        about = "Leave it blank for no limit."
        st.date_input(label, shown, *DAYS, key=key + label, format="YYYY-MM-DD", help=about, width=160)

    def read() -> Filter:
        first, last = st.session_state[key + "From"], st.session_state[key + "To"]
        return _range(rule.column, days_at(first) if first else None, days_at(last) + _END_OF_DAY if last else None)

    return read


def _range(column: str, low: float | None, high: float | None) -> Filter:
    """A blank end is open, so that it does not hold back a later file."""
    rule = Filter(column, low=-math.inf if low is None else low, high=math.inf if high is None else high)
    if rule.low > rule.high:
        raise InputError(f"The filter on {quote(column)} ends before it starts. Put the lower end first.")
    return rule
