"""Choosing how the response scatters, and saying what Automatic chose."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from blr_core.dashboard.controls import events
from blr_core.dashboard.controls.widgets import caught, choice_widget
from blr_core.dashboard.session import Session
from blr_core.data.cells import match_name
from blr_core.data.table import Table
from blr_core.families import FAMILIES, Auto, Binary, Count, Drifting, Family, Normal, Uneven
from blr_core.families.noise.axis import MOST_LEVELS
from blr_core.families.noise.calendar import time_columns
from blr_core.families.noise.glance import PREDICTION
from blr_core.model.choosing import leaves_choice


def family_control(session: Session, table: Table) -> None:
    asked, fitted = session.choices.family, session.model.family

    def title(name: str) -> str:
        if name == Auto.name and isinstance(asked, Auto):
            return "Automatic: " + re.sub("^an amount (that|with) ", "", fitted.title.lower())
        return FAMILIES[name].title

    choice_widget(
        st.selectbox,
        "The response is",
        asked.name,
        lambda name: session.choose(family=_starting(session, table, name)),
        options=list(FAMILIES),
        format_func=title,
        key=f"The response is, {title(Auto.name)}",
        help="Automatic knows a yes or no and a count, and allows for drift over time and for uneven scatter where "
        "the rows show them. It never discounts outliers, since they may be real.",
    )
    if details := _DETAILS.get(type(fitted if isinstance(asked, Auto) and fitted.tally else asked)):
        is_current = isinstance(asked, Auto) or (type(fitted) is type(asked) and session.draft is session.study)
        details(session, table, fitted if is_current else asked)
    if isinstance(asked, Auto) and not leaves_choice(session.choices.prior):
        st.caption(f"Under the {session.choices.prior.title} prior, Automatic looks no further than this.")


def _starting(session: Session, table: Table, name: str) -> Family:
    """What Automatic found, if it is of this kind."""
    model = session.model
    if name == model.family.name:
        return model.family.request
    if name == Drifting.name and not time_columns(table, model.design.formula.response.column):
        return Drifting(next(iter(_measures(session, table)), None))
    if name == Binary.name:
        return events.starting_binary(session, table)
    return FAMILIES[name]()


def _measures(session: Session, table: Table) -> list[str]:
    response = match_name(session.model.design.formula.response.column, table.columns)
    return [name for name in table.names("date", "number") if name != response]


def _drift_controls(session: Session, table: Table, family: Drifting) -> None:
    times = _measures(session, table)
    labels = [*session.model.design.formula.group_columns, *table.names("category"), *times]
    choice_widget(
        st.selectbox,
        "Time is in",
        family.along,
        lambda name: session.choose(family=Drifting(name, None if name == family.by else family.by)),
        options=list(dict.fromkeys([*times, *filter(None, [family.along])])),
    )
    choice_widget(
        st.selectbox,
        "One series for each",
        family.by or "",
        lambda name: session.choose(family=Drifting(family.along, name or None)),
        options=list(dict.fromkeys(["", *(name for name in labels if name != family.along), family.by or ""])),
        format_func=lambda name: name or "Nothing: it is all one series",
    )


def _scatter_control(session: Session, table: Table, family: Uneven) -> None:
    design = session.model.design
    names = [name for name in design.formula.predictors if len(design.levels.get(name, ())) <= MOST_LEVELS]
    choice_widget(
        st.selectbox,
        "Scatter changes with",
        family.along,
        lambda name: session.choose(family=Uneven(name)),
        options=list(dict.fromkeys([*names, PREDICTION, *filter(None, [family.along])])),
    )


_DETAILS: dict[type[Family], Callable[[Session, Table, Any], None]] = {
    Drifting: _drift_controls,
    Uneven: _scatter_control,
    Binary: events.binary_controls,
    Count: events.count_controls,
}


def family_remark(session: Session, can_undo: bool) -> None:
    """What Automatic saw and what that did, with the way back."""
    for notice in session.model.notices:
        if notice.topic == "family":
            with st.container(horizontal=True, vertical_alignment="center", gap="small"):
                st.markdown(notice.text, width="content")
                if can_undo and not session.model.link.ratio:
                    undo = partial(caught, partial(session.choose, family=Normal()))
                    st.button("Ignore that", on_click=undo, icon=":material/undo:", type="tertiary")
