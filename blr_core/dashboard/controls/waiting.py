"""Work of over a second waits for a button, and shows its progress."""

import inspect
from collections.abc import Callable
from typing import Any

import streamlit as st

from blr_core.dashboard.session import Session
from blr_core.study.study import Run


class _NotDoneYetError(Exception):
    pass


def when_asked[T](session: Session, is_quick: bool, label: str, work: Callable[[Run], T]) -> T | None:
    """The result of `work`, at once if it is quick or was done before. None while the button waits."""
    if is_quick:
        return work(session.run)

    def recall(function: Callable[..., Any], *arguments: Any) -> Any:
        if not session.run.has(function, *arguments):
            raise _NotDoneYetError
        return session.run(function, *arguments)

    try:
        return work(recall)
    except _NotDoneYetError:
        place = st.empty()
    if not place.button(label, type="primary"):
        return None
    bar = place.progress(0.0)

    def watched(function: Callable[..., Any], *arguments: Any) -> Any:
        if "progress" in inspect.signature(function).parameters:
            return session.run(function, *arguments, progress=bar.progress)
        return session.run(function, *arguments)

    try:
        return work(watched)
    finally:
        place.empty()


def with_progress[T](session: Session, text: str, function: Callable[..., T], *arguments: Any) -> T:
    """At once, with a bar that appears only if the work reports its progress."""
    place = st.empty()
    try:
        return session.run(function, *arguments, progress=lambda share: place.progress(share, text))
    finally:
        place.empty()
