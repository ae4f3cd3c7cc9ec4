"""Stating a prior. Each set of controls starts from the model's prior, or from values that suit the data's scale."""

from collections.abc import Callable
from typing import Any

import numpy as np
import streamlit as st

from blr_core.answers.weights import clearest_weights, starting_priors
from blr_core.dashboard.controls import number, view_widget
from blr_core.dashboard.session import Session
from blr_core.narrative.numbers import percent
from blr_core.notices import InputError, quote, quote_all
from blr_core.priors import Automatic, Beliefs, EvidenceTuned, Flat, KnownNoise, NormalInverseGamma, Prior, ZellnerG

_PURPOSES: dict[type[Prior], str] = {
    Automatic: "Let the data speak",
    Beliefs: "I know roughly how large some effects are",
    Flat: "Match classical least squares",
    EvidenceTuned: "Shrink many weak predictors",
    ZellnerG: "Shrink every slope alike",
    NormalInverseGamma: "Type the textbook parameters",
    KnownNoise: "I know the noise level",
}
_CONFIDENCES = (0.5, 0.8, 0.9, 0.95, 0.99)
_ENTRIES = "One number for all weights, or one for each in the order above, with spaces between."


def prior_controls(session: Session) -> Prior:
    """The prior that the controls state."""
    kinds = {f"{purpose} ({kind.title})": kind for kind, purpose in _PURPOSES.items()}
    now = list(_PURPOSES).index(type(session.study.choices.prior))
    kind = kinds[view_widget(st.selectbox, "What is the prior for?", list(kinds), now, width=520, filter_mode=None)]
    editors: dict[type[Prior], Callable[[Session], Prior]] = {
        Beliefs: _beliefs,
        ZellnerG: _zellner,
        NormalInverseGamma: _normal_inverse_gamma,
        KnownNoise: _known_noise,
    }
    return editors[kind](session) if kind in editors else kind()


def _beliefs(session: Session) -> Beliefs:
    model, prior = session.model, session.study.choices.prior
    earlier = prior if isinstance(prior, Beliefs) else Beliefs()
    stated = {name: belief for name, belief in earlier.stated.items() if name not in model.names}
    if stated:
        st.caption(f"Set aside until the formula has them again: your beliefs about {quote_all(stated)}.")
    numbers = [span[0] for term, span in model.design.spans.items() if term[0].column not in model.design.levels]
    usual = model.names[[*numbers, *clearest_weights(model, 1)][0]]
    start = [name for name in model.names if name in earlier.stated] or [usual]
    about = f"A weight is the change in {quote(model.design.formula.response.label)} for one unit of its predictor."
    names = view_widget(st.multiselect, "Weights", model.names, start, scope=model.names, help=about, wrap=True)
    for name in names:
        known, usual_confidence = _as_typed(earlier, name)
        size = 10 * model.weights.scale[model.names.index(name)]
        with st.container(horizontal=True, vertical_alignment="bottom"):
            low = number(f"{quote(name)} is from", known[0], size, width=260, placeholder="Blank stays automatic")
            high = number("to", known[1], size, scope=name, width=160)
            sure = view_widget(
                st.selectbox, "How sure?", _CONFIDENCES, usual_confidence, percent, scope=name, width=110
            )
        if low is not None and high is not None:
            stated |= Beliefs.between({name: (low, high)}, sure).stated
    return Beliefs(stated)


def _as_typed(beliefs: Beliefs, name: str) -> tuple[tuple[float | None, float | None], int]:
    """A belief keeps only its mean and spread. The range with the fewest digits is the one that was typed."""
    if name not in beliefs.stated:
        return (None, None), _CONFIDENCES.index(0.9)
    ranges = {place: beliefs.range_of(name, _CONFIDENCES[place]) for place in (2, 0, 1, 3, 4)}
    place = min(ranges, key=lambda place: min(len(repr(ranges[place])), 24))
    return ranges[place], place


def _zellner(session: Session) -> ZellnerG:
    about = "The prior counts for 1/g of the data. A larger g shrinks less."
    start = getattr(session.model.prior, "g", None)
    return ZellnerG(number("g", start, 100, placeholder="The number of rows", help=about, width=240))


def _start(session: Session, kind: type[Prior]) -> Any:
    model = session.model
    st.caption(f"The weights, in order: {quote_all(model.names, 30)}.")
    if isinstance(model.prior, kind):
        return model.prior
    return next(each for each in starting_priors(model) if isinstance(each, kind))


def _normal_inverse_gamma(session: Session) -> NormalInverseGamma:
    start, names = _start(session, NormalInverseGamma), session.model.names
    mean, precision = (
        _entries(start.mean, "mean", "Mean m₀", names),
        _entries(start.precision, "precision", "Precision Λ₀", names),
    )
    with st.container(horizontal=True):
        a = number("Noise shape a₀", start.a, 10, scope=names, width=200, help="σ² ~ InvGamma(a₀, b₀), worth 2a₀ rows.")
        b = number("Noise scale b₀", start.b, start.b, scope=names, width=200)
    return NormalInverseGamma(mean, precision, a, b).for_weights(names)


def _known_noise(session: Session) -> KnownNoise:
    start, names = _start(session, KnownNoise), session.model.names
    if view_widget(st.toggle, "Give precisions α and β instead"):
        with st.container(horizontal=True):
            loosest = float(f"{1 / np.max(start.covariance):.2g}")
            alpha = number("Weight precision α", loosest, loosest, scope=names, width=200, help="w ~ N(0, I/α)")
            sharpness = float(f"{start.noise_sd**-2:.3g}")
            beta = number("Noise precision β", sharpness, sharpness, scope=names, width=200, help="1/σ²")
        return KnownNoise(alpha=alpha, beta=beta).for_weights(names)
    mean, covariance = (
        _entries(start.mean, "mean", "Mean m₀", names),
        _entries(start.covariance, "covariance", "Covariance S₀", names),
    )
    noise_sd = number("Noise standard deviation σ", start.noise_sd, start.noise_sd, scope=names, width=240)
    return KnownNoise(noise_sd, mean, covariance).for_weights(names)


def _entries(start: Any, field: str, label: str, names: tuple[str, ...]) -> Any:
    """A number, a list, or a matrix with semicolons between its rows."""
    text = "; ".join("  ".join(f"{each:.15g}" for each in row) for row in np.atleast_2d(start))
    matrix = "" if field == "mean" else " For a full matrix, put a semicolon after each row."
    typed = view_widget(st.text_input, label, text, scope=names, help=_ENTRIES + matrix)
    rows = [row.replace(", ", " ").split() for row in typed.replace("−", "-").split(";") if row.strip()]
    try:
        return np.array(rows, float).squeeze()
    except ValueError:
        raise InputError(
            f"{quote(field)} must hold numbers, with a decimal point, spaces between them, and rows of equal length."
        ) from None
