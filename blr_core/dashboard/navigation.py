"""The list of pages, and the frame around each: the sidebar, share links, and the net that catches bad input."""

import gc
import math
from contextvars import ContextVar
from functools import cache

import streamlit as st
from starlette.formparsers import MultiPartParser

from blr_core.dashboard import display
from blr_core.dashboard.controls import choice_widget
from blr_core.dashboard.session import HOME, Session, current_session
from blr_core.narrative.about_fit import filters_phrase
from blr_core.notices import InputError, count, quote
from blr_core.rounding import percent
lazy from blr_core.export.link import model_in

PAGES = {
    "Data": ("table", "Was my file read right, and what am I modelling?"),
    "Prior": ("tune", "What do I believe before the data, and does it matter?"),
    "Weights": ("align_horizontal_center", "How large is each effect, and how sure can I be?"),
    "Predict": ("trending_up", "What will a new case be?"),
    "Replay": ("play_circle", "How did the answer change as rows arrived? What does a new batch change?"),
    "Compare": ("balance", "Which model, and which terms, do the data support?"),
    "Check": ("fact_check", "Can I trust these intervals?"),
    "Share": ("ios_share", "How do I keep this or hand it on?"),
    "Learn": ("school", "How does it work?"),
}
_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
_HIGHEST_LINKED_LEVEL = 0.999
_LONGEST_FORMULA = 240
_LOGO = """<svg xmlns="http://www.w3.org/2000/svg" width="220" height="32" viewBox="0 0 220 32" fill="#2288cc">
<path d="M2 20Q16 14 28 2V14Q16 18 2 30Z" opacity=".3"/><path d="M2 25L28 8" stroke="#2288cc" stroke-width="2.5"/>
<text x="36" y="22" font-family="sans-serif" font-size="17" textLength="165">Bayesian Regression</text></svg>"""
# Users' names are always code spans, so those must sit well in a sentence, and wrap on a phone.
# Streamlit's captions and alerts are too faint to read, and on a phone a chart's toolbar would cover its legend.
_STYLE = """<style>
:is(p, li) > code { font-size: .9em; padding: 0 .1em; white-space: pre-wrap; overflow-wrap: anywhere; }
[data-testid="stCaptionContainer"] { opacity: .82; font-size: .93rem; }
[data-testid="stCaptionContainer"] code { font-size: .95em; }
[data-testid="stAlertContainer"] { color: inherit; }
@media (max-width: 640px) { .js-plotly-plot .modebar { top: -7px !important; } }
</style>"""
_is_navigating = ContextVar("is_navigating", default=False)


@cache
def _prepare_process() -> None:
    # Starlette moves an upload to a temporary file once it passes this size. Zero means never.
    MultiPartParser.spool_max_size = 0
    # Streamlit collects garbage after every run, and would each time go through all that the libraries hold.
    gc.freeze()


def navigate() -> None:
    _prepare_process()
    st.set_page_config("Bayesian Regression Dashboard", "📈", layout="wide")
    home = st.Page("pages/data.py", title="Data", icon=":material/table:", url_path="home", default=True)
    others = [
        st.Page(f"pages/{title.lower()}.py", title=title, icon=f":material/{icon}:")
        for title, (icon, _) in list(PAGES.items())[1:]
    ]
    # The default page is served only at the root, so its own name needs a page that leads there.
    alias = st.Page(lambda: st.switch_page(home), title="Data", url_path="data", visibility="hidden")
    page = st.navigation([home, *others, alias], expanded=True)
    st.logo(_LOGO, size="large")
    st.html(_STYLE)
    session = current_session()
    session.turn_to(page.title)
    summary = st.sidebar.container(gap="xsmall")
    token = _is_navigating.set(True)
    try:
        _open_link(session)
        _level_control(session)
        page.run()
    except InputError as error:
        display.error(error)
    finally:
        _is_navigating.reset(token)
    with summary:
        _summarise(session)
    session.run.settle()


def start_page(title: str) -> Session:
    """Every page starts here. Until the navigation has run once, a deep link reaches a page without `app.py`."""
    if not _is_navigating.get():
        navigate()
        st.stop()
    st.title(title, anchor=False)
    st.caption(PAGES[title][1])
    return current_session()


def _open_link(session: Session) -> None:
    token = st.query_params.get("model")
    if token and token != session.link:
        session.open_model("Shared model", model_in(token))
        session.link, session.linked = token, session.study.source
        _take_level(session, st.query_params.get("level"))
    # The address keeps the model from page to page, so that a reload or a bookmark still opens it.
    if session.study.source is session.linked:
        address = {"model": session.link, "level": repr(session.level)}
        if any(st.query_params.get(name) != value for name, value in address.items()):
            st.query_params.update(address)
    else:
        st.query_params.pop("model", None)
        st.query_params.pop("level", None)


def _take_level(session: Session, text: str | None) -> None:
    if text is None:
        return
    try:
        level = float(text)
    except ValueError:
        level = math.nan
    if _LEVELS[0] <= level <= _HIGHEST_LINKED_LEVEL:
        session.level = level
    else:
        st.warning(
            f"The link's credible level, {quote(text[:20])}, is not from {_LEVELS[0]} to {_HIGHEST_LINKED_LEVEL}, "
            f"so {percent(session.level)} is used. Set another in the sidebar."
        )


def _level_control(session: Session) -> None:
    def set_level(level: float) -> None:
        session.level = level

    choice_widget(
        st.sidebar.select_slider,
        "Credible level",
        session.level,
        set_level,
        options=sorted({*_LEVELS, session.level}),
        format_func=percent,
        help="The probability that each interval holds.",
    )


def _summarise(session: Session) -> None:
    model, added = session.model, len(session.study.choices.batches)
    formula = model.formula if len(model.formula) <= _LONGEST_FORMULA else f"{model.formula[:_LONGEST_FORMULA]}…"
    st.markdown(quote(session.study.name) + (f" and {count(added, 'added file')}" if added else ""))
    if model.filters:
        st.caption(f"Only rows where {filters_phrase(model)}")
    st.markdown(quote(formula))  # `st.code` would hold up the first chart, by loading a highlighter.
    weights = f" · weighted by {quote(model.design.precision)}" if model.design.precision else ""
    st.caption(f"{count(model.n_rows, 'row')} · {model.prior.title} prior{weights}")
    st.caption(model.family.title)
    if session.waiting and session.page != HOME:
        st.caption(f"What you last opened in {quote(session.waiting.name)} is not fitted yet. See the Data page.")
