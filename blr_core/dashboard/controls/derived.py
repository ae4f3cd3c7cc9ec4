"""Making a column from others by clicking."""

from datetime import date
from functools import partial

import numpy as np
import streamlit as st

from blr_core.dashboard.controls.numbers import number
from blr_core.dashboard.controls.widgets import caught, view_widget
from blr_core.dashboard.session import Session
from blr_core.data.columns.dates import stamps_of
from blr_core.data.table import Table
from blr_core.design.derived.expressions import OF_DATES, Expression
from blr_core.design.formula import Formula
from blr_core.notices import quote
from blr_core.study.requests import with_derived_column

_OPERATORS = {"/": "divided by", "-": "minus", "*": "times", "+": "plus"}


def derived_controls(session: Session, table: Table, formula: Formula) -> None:
    makers = {"Before or after": _threshold}
    if len(table.names("number")) > 1:
        makers = {"Ratio, sum or difference": _arithmetic, **makers}
    if table.names("date"):
        makers["Part of a date"] = _part_of_date
    if not table.names("number", "date"):
        return
    expression = makers[view_widget(st.selectbox, "Kind of column", list(makers))](table)
    st.caption(f"It will be called {quote(expression.name)}.")

    def use(as_response: bool) -> None:
        session.ask(with_derived_column(session.choices, formula, expression, as_response))

    with st.container(horizontal=True):
        st.button("Add as a predictor", on_click=partial(caught, use, False))
        if not expression.gives_labels:
            st.button("Use as the response", on_click=partial(caught, use, True))


def _column(label: str, names: list[str]) -> Expression:
    return Expression("column", view_widget(st.selectbox, label, names, scope=tuple(names)))


def _arithmetic(table: Table) -> Expression:
    first = _column("First column", table.names("number"))
    operator = view_widget(st.selectbox, "Operation", list(_OPERATORS), format_func=_OPERATORS.get)
    second = _column("Second column", [name for name in table.names("number") if name != first.value])
    return Expression("operator", operator, (first, second))


def _part_of_date(table: Table) -> Expression:
    column = _column("Date column", table.names("date"))
    return Expression("function", view_widget(st.selectbox, "Part", OF_DATES, format_func=str.title), (column,))


def _threshold(table: Table) -> Expression:
    column = _column("Column to split", [*table.names("date"), *table.names("number")])
    values = np.asarray(table.sample(2000).columns[column.value], float)
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    if table.kind(column.value) == "date":
        middle = stamps_of(float(np.median(values))).item().date()
        day = view_widget(st.date_input, "On or after", middle, date.min, date.max, scope=column.value) or middle
        return Expression("operator", ">=", (column, Expression("text", day.isoformat())))
    bound = number("At least", float(f"{np.median(values):.3g}"), float(np.ptp(values)), scope=column.value)
    return Expression("operator", ">=", (column, Expression.of_number(bound)))
