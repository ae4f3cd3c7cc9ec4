"""Boxes for numbers and dates. Numbers are typed as text, since Streamlit's number box takes `0,5` for 5."""

import datetime as dt
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import streamlit as st

from blr_core.dashboard.controls.widgets import choice_widget, view_widget
from blr_core.dashboard.session import current_session
from blr_core.data.columns.dates import days_of, stamps_of
from blr_core.notices import InputError
from blr_core.study.typed_numbers import number_text, read_number

DAYS = (dt.date(1000, 1, 1), dt.date(2999, 12, 31))


def typed_number(text: str) -> float | None:
    return read_number(text, current_session().model.habits.decimal)


def number_choice(label: str, value: float | None, apply: Callable[[float | None], None], **settings: Any) -> None:
    """A number among the choices. A blank is None."""
    choice_widget(
        st.text_input, label, number_text(value), lambda text: apply(typed_number(text)), autocomplete="off", **settings
    )


def number(label: str, start: float, size: float = 1, **settings: Any) -> float:
    """A number that steers a view. A blank stands for `start`, which is shown finely enough beside `size`."""
    digits = 6
    if 0 < size < abs(start) < math.inf:
        digits = min(max(digits, 4 + math.ceil(math.log10(abs(start)) - math.log10(size))), 17)
    shown = number_text(float(f"{start:.{digits}g}"))
    text = view_widget(st.text_input, label, shown, placeholder=shown, autocomplete="off", **settings)
    typed = None if text == shown else typed_number(text)
    return float(start) if typed is None else typed


def whole_number(label: str, start: int, least: int, most: int, **settings: Any) -> int:
    value = number(label, start, **settings)
    if not (value.is_integer() and least <= value <= most):
        raise InputError(f"{label} must be a whole number from {least:,} to {most:,}.")
    return int(value)


def days_at(moment: dt.date) -> float:
    return float(days_of(np.array(np.datetime64(moment))))


def date_at(days: float) -> dt.date:
    return stamps_of(math.floor(days)).astype("datetime64[D]").item()


def date_input(label: str, days: float, with_time: bool = False, **settings: Any) -> float:
    start = stamps_of(days).astype("datetime64[m]" if with_time else "datetime64[D]").item()
    widget = st.datetime_input if with_time else st.date_input
    return days_at(view_widget(widget, label, start, *DAYS, format="YYYY-MM-DD", **settings) or start)
