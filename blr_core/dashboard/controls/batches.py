"""Choosing how a table is cut into batches."""

import math

import streamlit as st

from blr_core import limits
from blr_core.batches.batching import PERIODS, Batching
from blr_core.batches.replay import Replay
from blr_core.dashboard.controls.numbers import typed_number, whole_number
from blr_core.dashboard.controls.widgets import view_widget
from blr_core.dashboard.session import Session
from blr_core.data.table import Table
from blr_core.model.model import Model
from blr_core.notices import InputError

_USUAL_STEPS, _STEPS_WHEN_SOLVED, _STEPS_WHEN_SLOW = 60, 20, 10
_MANY_WEIGHTS = 50
_LARGEST_BATCH = 1_000_000_000


def half_life_input(session: Session, label: str) -> float | None:
    """It can go in a form, since it needs no callback."""
    text = st.text_input(
        label,
        key=session.key(label),
        persist_state="session",
        placeholder="Never forget",
        help="For relations that drift: a row this old counts for half. Leave it blank to remember everything.",
        autocomplete="off",
        width=170,
    )
    return typed_number(text)


def _usual_steps(model: Model) -> int:
    if model.is_conjugate and len(model.names) <= _MANY_WEIGHTS:
        return _USUAL_STEPS
    is_refitted = not model.family.is_additive or (model.link.ratio and model.design.is_penalised)
    return _STEPS_WHEN_SLOW if is_refitted else _STEPS_WHEN_SOLVED


def replay_controls(session: Session, model: Model, table: Table) -> Replay:
    columns = table.names("date", "category", "number")
    by = view_widget(st.selectbox, "Batch by", [None, *columns], 0, lambda name: name or "Row count", width=170)
    size, period, steps = 1, None, _usual_steps(model)
    if by is None:
        size = whole_number("Rows a batch", math.ceil(model.n_rows / steps), 1, _LARGEST_BATCH, width=140)
    elif table.kind(by) == "date":
        first, last = model.profile.periods.get(by, (0, 0))
        usual = next(
            (name for name, most in (("day", 120), ("week", 500), ("month", 3700)) if last - first <= most), "year"
        )
        period = view_widget(st.selectbox, "Period", list(PERIODS), list(PERIODS).index(usual), scope=by, width=120)
    orders = {"As in the file" if period is None else "By date": None, "Shuffled": None}
    sorts = {f"Sorted by {name}": name for name in columns if period is None and by in (None, name)}
    order = view_widget(st.selectbox, "Order", [*orders, *sorts], scope=by, width=170)
    batching = Batching(
        size, by, period, sorts.get(order), order == "Shuffled", half_life_input(session, "Half-life, in batches")
    )
    replay = session.run(Replay, model, table, batching)
    if len(replay) > limits.REPLAY_STEPS_ON_PAGE + 1:
        raise InputError(
            f"That makes {len(replay) - 1:,} batches; the limit is {limits.REPLAY_STEPS_ON_PAGE:,}. Use larger ones."
        )
    return replay
