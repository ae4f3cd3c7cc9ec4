"""Putting results on a page."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from blr_core.answers.bands import Points, View, points_of
from blr_core.dashboard.session import Session
from blr_core.export.spreadsheet import table_csv
from blr_core.figures.bands import fit_figure
from blr_core.figures.theme import CONFIG, Figure
from blr_core.model.model import Model
from blr_core.narrative.about_cases import view_caption
from blr_core.notices import InputError, Notice

_MOST_NOTICES = 25
_ROWS_IN_VIEW = 12
# Streamlit wraps a cell only in a row of more than four times the font's size.
_LONGEST_LINE, _WRAPPED_WIDTH, _WRAPPED_HEIGHT = 60, 380, 66


class _Ready(go.Figure):
    """Streamlit validates a dictionary slowly but trusts a Figure, of which it asks only this."""

    def __init__(self, figure: Figure) -> None:
        object.__setattr__(self, "_figure", figure)

    def to_dict(self) -> Figure:
        return self._figure


def chart(figure: Figure, description: str) -> None:
    """`description` is read out by screen readers."""
    st.plotly_chart(_Ready(figure), config=CONFIG, alt=description, height=figure["layout"]["height"])


def table(frame: pd.DataFrame, **settings: Any) -> None:
    if long := [name for name in frame.select_dtypes(exclude="number") if _is_long(frame[name])]:
        wide = {name: st.column_config.TextColumn(width=_WRAPPED_WIDTH) for name in long}
        settings = {"row_height": _WRAPPED_HEIGHT, "column_config": wide} | settings
    height: Literal["content", "auto"] = "content" if len(frame) <= _ROWS_IN_VIEW else "auto"
    st.dataframe(frame, hide_index=True, placeholder="", height=height, **settings)


def _is_long(cells: pd.Series) -> bool:
    return any(isinstance(cell, str) and len(cell) > _LONGEST_LINE for cell in cells.tolist())


def download(label: str, name: str, content: Callable[[], bytes | str], **settings: Any) -> None:
    """`content` is made only when asked for, on another thread."""
    kinds = {"csv": "text/csv", "json": "application/json", "html": "text/html", "py": "text/x-python"}
    kind = kinds[name.rpartition(".")[2]]
    st.download_button(label, content, name, kind, on_click="ignore", icon=":material/download:", **settings)


def download_table(name: str, frame: pd.DataFrame, label: str = "Download CSV") -> None:
    download(label, name, partial(table_csv, frame))


def download_model(model: Model, label: str = "Download the model") -> None:
    download(label, "model.json", model.to_json)


def bullets(texts: list[str], most: int = _MOST_NOTICES) -> str:
    shown = [*texts[:most], f"And {len(texts) - most:,} more."] if len(texts) > most + 1 else texts
    return shown[0] if len(shown) == 1 else "\n".join(f"- {text}" for text in shown)


def notices(said: Iterable[Notice]) -> None:
    """Warnings in one box, and the rest in small print."""
    distinct = list(dict.fromkeys(said))
    if warnings := [notice.text for notice in distinct if notice.warning]:
        st.warning(bullets(warnings))
    if notes := [notice.text for notice in distinct if not notice.warning]:
        st.caption(bullets(notes))


def cautions(model: Model) -> None:
    """Whatever bears on trusting the intervals. It goes wherever they do."""
    notices(
        each for each in model.notices if each.topic == "prior" or (each.warning and each.topic in ("check", "design"))
    )


def error(problem: InputError) -> None:
    st.error(problem.text)


def failure(session: Session) -> None:
    """Why the last edit failed, or else what it changed besides."""
    if session.error:
        st.error(f"{session.error}\n\nThe last fit that worked is kept.")
        if session.draft is not session.study:
            st.button("Go back to that fit", on_click=session.revert, icon=":material/undo:", type="tertiary")
    elif session.remarks:
        st.info(" ".join(session.remarks))


@contextmanager
def guarded() -> Iterator[None]:
    """Bad input stops only this part of the page."""
    try:
        yield
    except InputError as problem:
        error(problem)


def needs_rows(what: str) -> None:
    st.info(f"{what} needs the rows, and a model file holds only their summary. Upload the data on the Data page.")


def show_tabs(session: Session, views: dict[str, Callable[[], None]], first: str | None = None) -> None:
    """Only the open tab is computed."""
    tabs = st.tabs(list(views), default=first, key=f"{session.page}-tab{first or ''}", on_change="rerun")
    for tab, view in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab, guarded(), st.spinner("Working…", show_time=True):
                view()


def points_for(session: Session, view: View, model: Model | None = None) -> Points | None:
    rows = session.fit.table
    return None if rows is None else session.run(points_of, model or session.model, rows, view)


def fitted_curve(session: Session, view: View, draws: int = 0) -> None:
    points = points_for(session, view)
    chart(session.run(fit_figure, session.model, view, points, session.level, draws), "The fitted curve and its bands")
    st.caption(view_caption(session.model, view, points))
