"""The list of pages, and the frame around each: the sidebar, share links, and the net that catches bad input."""

from contextvars import ContextVar

import streamlit as st

from blr_core.dashboard import display
from blr_core.dashboard.session import Session, current_session
from blr_core.narrative.numbers import percent
from blr_core.notices import InputError, count, quote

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
_LONGEST_FORMULA = 240
_LOGO = """<svg xmlns="http://www.w3.org/2000/svg" width="220" height="32" viewBox="0 0 220 32" fill="#2288cc">
<path d="M2 20Q16 14 28 2V14Q16 18 2 30Z" opacity=".3"/><path d="M2 25L28 8" stroke="#2288cc" stroke-width="2.5"/>
<text x="36" y="22" font-family="sans-serif" font-size="17" textLength="165">Bayesian Regression</text></svg>"""
# Users' names are always code spans, so those must sit well in a sentence, and wrap on a phone.
_STYLE = """<style>
:is(p, li) > code { font-size: .9em; padding: 0 .1em; white-space: pre-wrap; overflow-wrap: anywhere; }
</style>"""
_is_navigating = ContextVar("is_navigating", default=False)


def navigate() -> None:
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
    if page.title != session.page:
        session.page = page.title
        session.revert()
    summary = st.sidebar.container(gap="xsmall")
    session.level = st.sidebar.select_slider(
        "Credible level", _LEVELS, 0.95, percent, key="level", help="The probability that each interval holds."
    )
    token = _is_navigating.set(True)
    try:
        _open_link(session)
        page.run()
    except InputError as error:
        display.error(error)
    finally:
        _is_navigating.reset(token)
    with summary:
        _summarise(session)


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
        from blr_core.export.link import model_in

        session.open_model("Shared model", model_in(token))
        session.link, session.linked = token, session.study.source
    # The address keeps the model from page to page, so that a reload or a bookmark still opens it.
    if session.study.source is not session.linked:
        st.query_params.pop("model", None)
    elif token != session.link:
        st.query_params["model"] = session.link


def _summarise(session: Session) -> None:
    model, added = session.model, len(session.study.choices.batches)
    formula = model.formula if len(model.formula) <= _LONGEST_FORMULA else f"{model.formula[:_LONGEST_FORMULA]}…"
    st.markdown(quote(session.study.name) + (f" and {count(added, 'added file')}" if added else ""))
    st.code(formula, language=None, wrap_lines=True)
    weights = f" · weighted by {quote(model.design.precision)}" if model.design.precision else ""
    st.caption(f"{count(model.n_rows, 'row')} · {model.prior.title} prior{weights}")
