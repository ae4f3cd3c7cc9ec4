"""Widgets that several pages share."""

import datetime as dt
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from blr_core.answers.bands import MOST_GROUPS, View, default_view
from blr_core.answers.cases import Case, average_row_weight, needs_row_weight
from blr_core.answers.weights import clearest_weights
from blr_core.dashboard.session import Session, current_session
from blr_core.data.columns.dates import days_of, stamps_of
from blr_core.data.file import File
from blr_core.model.model import Model
from blr_core.notices import InputError, quote

_MOST_INPUTS = 12
_DAYS = (dt.date(1000, 1, 1), dt.date(2999, 12, 31))


def caught(action: Callable[..., None], *arguments: Any) -> None:
    """For callbacks, which run before the page and so outside its net."""
    session = current_session()
    session.error = session.error if session.draft is not session.study else None
    try:
        action(*arguments)
    except InputError as error:
        session.error = str(error)


def choice_widget(
    widget: Callable[..., Any], label: str, value: Any, apply: Callable[[Any], None], **settings: Any
) -> None:
    """A widget that always shows `value`, a part of the choices, and hands an edit to `apply`."""
    key = settings.pop("key", label)
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    widget(label, key=key, on_change=lambda: caught(apply, st.session_state[key]), **settings)


def view_widget(widget: Callable[..., Any], label: str, *arguments: Any, scope: object = (), **settings: Any) -> Any:
    """A widget that only steers a view. It keeps its value across pages, until the source or `scope` changes."""
    session = current_session()
    return widget(label, *arguments, key=session.key(session.page, label, scope), persist_state="session", **settings)


def number(label: str, value: float | None, size: float = 1, **settings: Any) -> Any:
    """For a quantity of any magnitude. `size` is a large change in it."""
    step = 10.0 ** math.floor(math.log10(size) - 1) if 1e-100 < size < math.inf else 1.0
    start = None if value is None else float(value)
    return view_widget(st.number_input, label, value=start, step=step, format="%g", **settings)


def upload(label: str, receive: Callable[[File], None], **settings: Any) -> None:
    """The file goes to the session, and the box is emptied for the next one."""
    session = current_session()
    key = f"{label}-{session.uploads}"

    def take() -> None:
        if uploaded := st.session_state[key]:
            session.uploads += 1
            # Streamlit would otherwise hold every upload until the visitor leaves.
            if (context := get_script_run_ctx()) and hasattr(context.uploaded_file_mgr, "remove_file"):
                context.uploaded_file_mgr.remove_file(context.session_id, uploaded.file_id)
            with st.spinner("Reading the file…", show_time=True):
                caught(receive, File(uploaded.name, uploaded.getvalue(), session.most_bytes))

    st.file_uploader(label, key=key, on_change=take, **settings)


def date_input(label: str, days: float, with_time: bool = False, **settings: Any) -> float:
    start = stamps_of(days).astype("datetime64[m]" if with_time else "datetime64[D]").item()
    widget = st.datetime_input if with_time else st.date_input
    picked = view_widget(widget, label, start, *_DAYS, format="YYYY-MM-DD", **settings)
    return float(days_of(np.array(np.datetime64(picked or start))))


def value_input(model: Model, name: str, scope: object, label: str | None = None, start: Any = None) -> float | str:
    """A value of one predictor, starting from its typical one."""
    design, label = model.design, label or quote(name)
    start = model.profile.typical(name) if start is None else start
    if levels := design.levels.get(name):
        return view_widget(st.selectbox, label, levels, levels.index(start), scope=(scope, "level"))
    if clock := design.clocks.get(name):
        return date_input(label, start, clock.unit == "hour", scope=(scope, "date"))
    span = model.profile.ranges[name]
    return number(label, start, span.high - span.low, scope=scope)


def case_inputs(model: Model, names: Sequence[str], scope: str, across: int = 4) -> Case:
    if len(names) > _MOST_INPUTS:
        names = view_widget(
            st.multiselect, "Set these; the rest stay typical", names, names[:across], scope=(scope, *names)
        )
    case = {}
    for start in range(0, len(names), across):
        for column, name in zip(st.columns(across), names[start : start + across], strict=False):
            with column:
                case[name] = value_input(model, name, scope)
    return case


def row_weight_input(model: Model) -> float | None:
    if not needs_row_weight(model):
        return None
    typical = float(f"{average_row_weight(model):.3g}")
    about = f"The new row's precision, on the scale of {quote(model.design.precision)}. It starts at the average."
    return number("Row weight", typical, typical, scope=model.design.precision, help=about, width=220)


def along_input(session: Session, model: Model) -> View | None:
    """The predictor to draw along, with the clearest one first on show."""
    if (start := session.run(default_view, model)) is None:
        return None
    names = model.design.formula.predictors
    first = names.index(start.along)
    return View(
        view_widget(st.selectbox, "Along", names, first, scope=tuple(names), width=240) if len(names) > 1 else names[0]
    )


def split_input(session: Session, model: Model, along: str) -> str | None:
    groups = [name for name, levels in model.design.levels.items() if name != along and len(levels) <= MOST_GROUPS]
    if not groups:
        return None
    usual, options = getattr(session.run(default_view, model), "by", None), [None, *groups]
    first = options.index(usual) if usual in groups else 0
    return view_widget(
        st.selectbox, "Split by", options, first, lambda each: each or "(nothing)", scope=tuple(groups), width=200
    )


def weight_pair(model: Model) -> tuple[str, str]:
    """Two weights to draw against each other, starting from the clearest."""
    names = model.names
    start = [*clearest_weights(model, 2), 0]
    with st.container(horizontal=True):
        first = view_widget(st.selectbox, "One weight", names, start[0], scope=names, width=240)
        others = [name for name in names if name != first] or [first]
        usual = others.index(names[start[1]]) if names[start[1]] in others else 0
        return first, view_widget(st.selectbox, "Against", others, usual, scope=names, width=240)


def changed_case(model: Model, first: Case, usual: str) -> Case:
    """A second case, stated by how it differs from the first."""
    names, second = model.design.formula.predictors, dict(first)
    for name in view_widget(
        st.multiselect, "**Case B** differs in", names, [usual], scope=tuple(names), wrap=True, width=520
    ):
        start = first.get(name, model.profile.typical(name))
        with st.container(horizontal=True):
            if levels := model.design.levels.get(name):
                start = levels[(levels.index(str(start)) + 1) % len(levels)]
            elif name in model.design.clocks:
                start = model.profile.ranges[name].high
            else:
                ways = ["By a percentage", "To a value"]
                if (
                    view_widget(
                        st.selectbox,
                        f"{quote(name)} changes",
                        ways,
                        int(model.profile.ranges[name].low <= 0),
                        width=260,
                    )
                    == ways[0]
                ):
                    second[name] = float(start) * (1 + number("Percent", 5, 10, scope=name, width=160) / 100)
                    continue
                start = model.profile.ranges[name].high
            with st.container(width=260):
                second[name] = value_input(model, name, "second", f"{quote(name)} in B", start)
    return second
