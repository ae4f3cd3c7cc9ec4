"""The two kinds of widget, one for a choice and one for a view, and the upload box."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from blr_core.dashboard.session import current_session
from blr_core.data.file import File
from blr_core.notices import InputError


def caught(action: Callable[..., None], *arguments: Any, widget: str | None = None) -> None:
    """For callbacks, which run before the page and so outside its net. `widget` is the key of the one edited."""
    session = current_session()
    session.forget_refusal()
    try:
        action(*arguments)
    except InputError as error:
        session.refuse(error, widget)


def choice_widget(
    widget: Callable[..., Any], label: str, value: Any, apply: Callable[[Any], None], **settings: Any
) -> None:
    """A widget that shows `value`, a part of the choices, and hands an edit to `apply`.

    An edit that is refused stays in view beside its error, to be mended.
    """
    session = current_session()
    name = settings.pop("key", label)
    key = f"{name}#{session.renewals[name]}"
    if key in st.session_state and st.session_state[key] != value and key != session.refused_widget:
        # A browser may send the old value again later, which would pass for an edit. A new widget has no old value.
        session.renewals[name] += 1
        key = f"{name}#{session.renewals[name]}"
    if key not in st.session_state:
        st.session_state[key] = value
    widget(label, key=key, on_change=lambda: caught(apply, st.session_state[key], widget=key), **settings)


def view_widget(widget: Callable[..., Any], label: str, *arguments: Any, scope: object = (), **settings: Any) -> Any:
    """A widget that only steers a view. It follows its default until it is edited, so opening a page fixes nothing.

    An edit is kept across pages, for the same source and `scope`.
    """
    session = current_session()
    name = session.key(session.page, label, scope)
    start = repr([each for each in (*arguments, *settings.values()) if not callable(each)])
    key = session.edited_views.get(name) or session.key(name, start)

    def keep() -> None:
        session.edited_views[name] = key

    return widget(label, *arguments, key=key, on_change=keep, persist_state="session", **settings)


def upload(label: str, receive: Callable[[File], None], **settings: Any) -> None:
    """The file goes to the session, and the box is emptied for the next one."""
    session = current_session()
    key = f"{label}#{session.renewals[label]}"

    def take() -> None:
        if uploaded := st.session_state[key]:
            session.renewals[label] += 1
            # Streamlit would otherwise hold every upload until the visitor leaves.
            if (context := get_script_run_ctx()) and hasattr(context.uploaded_file_mgr, "remove_file"):
                context.uploaded_file_mgr.remove_file(context.session_id, uploaded.file_id)
            with st.spinner("Reading the file…", show_time=True):
                caught(receive, File(uploaded.name, uploaded.getvalue(), session.most_bytes))

    st.file_uploader(label, key=key, on_change=take, **settings)
