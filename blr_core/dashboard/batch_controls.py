"""Choosing how a table is cut into batches."""

import math

import streamlit as st

from blr_core import limits
from blr_core.batches.replay import PERIODS, Batching, Replay
from blr_core.dashboard.controls import number, view_widget
from blr_core.dashboard.session import Session
from blr_core.data.table import Table
from blr_core.model.model import Model
from blr_core.notices import InputError

_USUAL_STEPS = 60


def half_life_input(label: str) -> float | None:
    about = "For relations that drift: a row this old counts for half. Leave it blank to remember everything."
    return number(label, None, 10, placeholder="Never forget", help=about, width=170)


def replay_controls(session: Session, model: Model, table: Table) -> Replay:
    columns = table.names("date", "category", "number")
    by = view_widget(st.selectbox, "Batch by", [None, *columns], 0, lambda name: name or "Row count", width=170)
    size, period = 1, None
    if by is None:
        size = view_widget(st.number_input, "Rows a batch", 1, value=math.ceil(model.n_rows / _USUAL_STEPS), width=140)
    elif table.kind(by) == "date":
        first, last = model.profile.periods.get(by, (0, 0))
        usual = next(
            (name for name, most in (("day", 120), ("week", 500), ("month", 3700)) if last - first <= most), "year"
        )
        period = view_widget(st.selectbox, "Period", list(PERIODS), list(PERIODS).index(usual), scope=by, width=120)
    orders = {"As in the file" if period is None else "By date": None, "Shuffled": None}
    sorts = {f"Sorted by {name}": name for name in (columns if by is None else [] if period else [by])}
    order = view_widget(st.selectbox, "Order", [*orders, *sorts], scope=by, width=170)
    batching = Batching(
        size, by, period, sorts.get(order), order == "Shuffled", half_life_input("Half-life, in batches")
    )
    replay = session.run(Replay, model, table, batching)
    if len(replay) > limits.REPLAY_STEPS_ON_PAGE + 1:
        raise InputError(
            f"That makes {len(replay) - 1:,} batches; the limit is {limits.REPLAY_STEPS_ON_PAGE:,}. Use larger ones."
        )
    return replay
