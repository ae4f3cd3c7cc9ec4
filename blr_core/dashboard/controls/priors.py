"""Stating a prior. The controls show what has been stated, and only an edit changes it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from blr_core.answers.textbook import starting_priors
from blr_core.answers.weights import clearest_weights
from blr_core.dashboard.controls.numbers import number_choice
from blr_core.dashboard.controls.widgets import choice_widget, view_widget
from blr_core.dashboard.session import Session
from blr_core.model.model import Model
from blr_core.notices import quote, quote_all
from blr_core.priors import (
    KINDS,
    Beliefs,
    KnownNoise,
    NormalInverseGamma,
    Prior,
    ZellnerG,
)
from blr_core.priors.prior import positive
from blr_core.rounding import percent
from blr_core.study.prior_meaning import meanings_of
from blr_core.study.statements import CONFIDENCES, Belief, Meanings
from blr_core.study.typed_numbers import entries_text, read_entries

_ENTRIES = "One number for all weights, or one for each in the order above, with spaces between."
_MATRIX = f"{_ENTRIES} For a full matrix, put a semicolon after each row."


def prior_controls(session: Session) -> None:
    meanings, prior = session.run(_meanings, session.model), session.choices.prior
    labels = {kind: f"{kind.purpose} ({kind.title})" for kind in KINDS.values() if _suits(session, kind)}

    def pick(label: str) -> None:
        session.revert()
        kind = next(kind for kind in labels if labels[kind] == label)
        session.choose(prior=session.choices.statements.recalled(kind, meanings) or _starting(session.model, kind))

    question, options = "What is the prior for?", list(labels.values())
    choice_widget(st.selectbox, question, labels[type(prior)], pick, options=options, width=520, filter_mode=None)
    editors: dict[type[Prior], Callable[[Session, Any], None]] = {
        Beliefs: _beliefs,
        ZellnerG: _zellner,
        NormalInverseGamma: _normal_inverse_gamma,
        KnownNoise: _known_noise,
    }
    if type(prior) in editors:
        editors[type(prior)](session, prior)
    for sentence in session.choices.statements.put_by(meanings):
        st.caption(sentence)


def _suits(session: Session, kind: type[Prior]) -> bool:
    return session.model.solution.accepts(kind) or kind is type(session.choices.prior)


def _meanings(model: Model) -> Meanings:
    return meanings_of(model.design)


def _starting(model: Model, kind: type[Prior]) -> Prior:
    """With values that suit the data's scale, if it needs any."""
    return next(each for each in starting_priors(model) if type(each) is kind) if kind.is_textbook else kind()


def _beliefs(session: Session, prior: Beliefs) -> None:
    model = session.model
    meanings = session.run(_meanings, model)
    beliefs = session.choices.statements.beliefs_about(meanings)
    if not beliefs:
        slopes = [span[0] for term, span in model.design.spans.items() if term[0].column not in model.design.levels]
        usual = model.names[[*slopes, *clearest_weights(model, 1)][0]]
        beliefs = {usual: Belief(usual, meanings[usual])}
    chosen = [name for name, belief in beliefs.items() if belief.is_chosen]

    def choose(names: list[str]) -> None:
        statements = session.choices.statements
        for name in dict.fromkeys([*chosen, *names]):
            statements = statements.with_belief(name, meanings, is_chosen=name in names)
        session.choose(statements=statements)

    def edit(name: str, field: str, value: float | None) -> None:
        session.choose(statements=session.choices.statements.with_belief(name, meanings, **{field: value}))

    about = f"A weight is the change in {quote(model.design.formula.response.label)} for one unit of its predictor."
    if ratio := model.link.ratio:
        about = f"Give each {ratio}, for one unit of its predictor. For the intercept, give the odds or rate itself."
        st.caption(f"State each {ratio}: 1 is no effect, and 0.5 to 2 is between half and double.")
    choice_widget(st.multiselect, "Weights", chosen, choose, options=model.names, help=about, wrap=True)
    for name in chosen:
        belief, blank = beliefs[name], "Blank stays automatic"
        with st.container(horizontal=True, vertical_alignment="bottom"):
            start = f"{quote(name)} {'multiplies by' if ratio else 'is from'}"
            number_choice(start, belief.low, partial(edit, name, "low"), width=260, placeholder=blank)
            number_choice("to", belief.high, partial(edit, name, "high"), key=f"to {name}", width=160)
            choice_widget(
                st.selectbox,
                "How sure?",
                belief.confidence,
                partial(edit, name, "confidence"),
                key=f"sure {name}",
                options=sorted(CONFIDENCES),
                format_func=percent,
                width=110,
            )


def _restate(session: Session, field: str, value: object) -> None:
    """One number of the prior. Its entries for weights that the model now lacks are kept."""
    prior: Any = session.choices.prior
    session.choose(prior=replace(prior, **{field: value}))


def _zellner(session: Session, prior: ZellnerG) -> None:
    about = "The prior counts for 1/g of the data. A larger g shrinks less."
    number_choice(
        "g", prior.g, partial(_restate, session, "g"), placeholder="The number of rows", help=about, width=240
    )


def _required(label: str, value: float, apply: Callable[[float], None], **settings: Any) -> None:
    number_choice(label, value, lambda typed: apply(positive(typed or 0, label)), **settings)


def _normal_inverse_gamma(session: Session, prior: NormalInverseGamma) -> None:
    _entries(session, "precision", "Precision Λ₀")
    with st.container(horizontal=True):
        about = "σ² ~ InvGamma(a₀, b₀), worth 2a₀ rows."
        _required("Noise shape a₀", prior.a, partial(_restate, session, "a"), width=200, help=about)
        _required("Noise scale b₀", prior.b, partial(_restate, session, "b"), width=200)


def _known_noise(session: Session, prior: KnownNoise) -> None:
    if not view_widget(st.toggle, "Give precisions α and β instead"):
        _entries(session, "covariance", "Covariance S₀")
        _required("Noise standard deviation σ", prior.noise_sd, partial(_restate, session, "noise_sd"), width=240)
        return

    def set_alpha(alpha: float | None) -> None:
        now: Any = session.choices.prior
        session.choose(prior=replace(now, mean=0.0, covariance=1 / positive(alpha or 0, "α")))

    is_spherical = np.ndim(prior.covariance) == 0 and not np.any(prior.mean)
    alpha = float(f"{1 / prior.covariance:.12g}") if is_spherical else None
    beta = float(f"{prior.noise_sd**-2:.12g}")
    with st.container(horizontal=True):
        about = "w ~ N(0, I/α). It replaces m₀ and S₀."
        number_choice("Weight precision α", alpha, set_alpha, placeholder="Uses m₀ and S₀", width=200, help=about)
        _required(
            "Noise precision β", beta, lambda typed: _restate(session, "noise_sd", typed**-0.5), width=200, help="1/σ²"
        )


def _entries(session: Session, spread: str, spread_label: str) -> None:
    """The mean and the `spread` of a textbook prior, for the weights that the model has now."""
    names = session.model.names

    def edit(field: str, text: str) -> None:
        now: Any = session.choices.prior.for_weights(names)
        entries = read_entries(text, field, session.model.habits.decimal)
        session.choose(prior=replace(now, **{field: entries}).for_weights(names))

    st.caption(f"The weights, in order: {quote_all(names, 30)}.")
    prior = session.choices.prior.for_weights(names)
    for field, label, about in (("mean", "Mean m₀", _ENTRIES), (spread, spread_label, _MATRIX)):
        choice_widget(st.text_input, label, entries_text(getattr(prior, field)), partial(edit, field), help=about)
