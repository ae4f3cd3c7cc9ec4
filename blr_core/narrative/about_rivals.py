"""Bayes factors in plain words."""

import math

import numpy as np
import pandas as pd

from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.questions import Answer
from blr_core.comparison.rivals import Rivals
from blr_core.comparison.search import Search
from blr_core.notices import count, quote, quote_all
from blr_core.rounding import factor

_QUESTIONS = {
    "grouping": "Do the {} groups differ at all?",
    "slopes": "Do the slopes differ between the {} groups?",
    "curve": "Is the trend in {} curved?",
}


def evidence_sentence(first: str, second: str, log_factor: float) -> str:
    """`first` and `second` are already safe to show."""
    if np.isnan(log_factor):
        return f"There is no Bayes factor between {first} and {second}; compare their leave-one-out scores."
    if log_factor < 0:
        first, second = second, first
    grades = ("too little to choose between them", "moderate evidence", "strong evidence", "very strong evidence")
    grade = grades[int(np.searchsorted(np.log([3, 10, 30]), abs(log_factor)))]
    return f"The data are **{factor(abs(log_factor))} times** more likely under {first} than under {second}: {grade}."


def answer_sentence(answer: Answer) -> str:
    question, size = _QUESTIONS[answer.about.kind].format(quote(answer.about.name)), abs(answer.log_factor)
    side = "for" if answer.log_factor > 0 else "against"
    if size <= np.log(3):
        verdict = "The data leave it open"
    elif size <= np.log(10):
        verdict = "Probably" if answer.log_factor > 0 else "Probably not"
    else:
        verdict = "Yes" if answer.log_factor > 0 else "No"
    return f"{question} **{verdict}**: the evidence is {factor(size)} to 1 {side}."


def jasp_caption(rivals: Rivals, scoring: Scoring) -> str:
    """Whether JASP and R's BayesFactor would give the same factors."""
    if scoring.prior is not None:
        return ""
    if not rivals.are_plain or rivals.models[0].design.precision:
        return (
            "JASP's and R's regression have no such model, and their ANOVA uses other priors, so factors will differ."
        )
    if any(model.design.levels for model in rivals.models):
        return (
            "With categories these factors differ from those of ANOVA in JASP and R's BayesFactor, which gives each "
            "effect a prior width of its own. Here all the weights share one, as in their regression."
        )
    return "Each model's factor is that of JZS regression in JASP and R's BayesFactor, at the same scale."


def families_sentence(families: pd.DataFrame) -> str:
    if (others := families["log_bayes_factor"].iloc[1:].dropna()).empty:
        return "No other kind of noise can be fitted to these rows."
    current, best = f"the current {families.index[0]} noise", f"{others.idxmax()} noise"
    return evidence_sentence(best, current, others.max())


def families_table(families: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "The response is": list(families["title"]),
        "Noise": list(families.index),
        "Bayes factor vs current": [factor(each) for each in families["log_bayes_factor"]],
    }
    return pd.DataFrame(columns)


def search_sentence(search: Search) -> str:
    factors = search.terms["log_bayes_factor"].dropna()
    groups = {
        "support": factors > np.log(3),
        "speak against": factors < -np.log(3),
        "leave open": factors.abs() <= np.log(3),
    }
    found = [f"**{verb}** {quote_all(factors.index[held], 8)}" for verb, held in groups.items() if held.any()]
    if not found:
        return "Every term is kept in every model, so there is nothing to weigh."
    return f"Across all {_models(search)}, the data {'; they '.join(found)}."


def _models(search: Search) -> str:
    return count(search.n_models, "model") if search.n_models < 1e9 else f"{factor(math.log(search.n_models))} models"


def search_method(search: Search) -> str:
    """Where the inclusion Bayes factors come from, as part of a sentence."""
    if search.is_exact:
        return f"enumerating all {_models(search)}"
    how = f"{search.n_draws:,} Markov chain draws among {_models(search)}"
    if search.n_refitted:
        how = f"screening {_models(search)} with a linear approximation and refitting {search.n_refitted:,} of them"
    return f"{how} (standard errors of inclusion probabilities at most {max(search.terms['error'].max(), 0.001):.3f})"


def robustness_caption(search: Search, curves: pd.DataFrame, shown: int) -> str:
    sides = np.sign(curves) * (curves.abs() > np.log(3))
    changing = curves.index[sides.max(axis=1) > sides.min(axis=1)]
    text = "No term's verdict changes between a prior ten times narrower and one ten times wider."
    if len(changing):
        text = f"The verdict on {quote_all(changing)} depends on the prior's width: the factor crosses 3 or 1/3."
    if shown < len(curves):
        text += f" Of the {len(curves)} terms, the chart shows the {shown} whose factors are nearest to 3."
    if not search.is_exact:
        text += " A line stops rising or falling where the odds pass 1,000 to 1, which is as far as is measured."
    return text


def averaging_caption(search: Search, averaged: pd.DataFrame) -> str:
    share = averaged.attrs["probability"]
    models = "all the models" if share > 0.9999 else f"the best models, which hold {share:.2%} of the probability"
    if not search.is_exact:
        models = "a sample of the models, drawn by their probability"
    prior = "" if search.model.is_conjugate else ", each fitted under the Automatic prior"
    return f"Averaged over {models}{prior}. A weight counts as 0 in a model that lacks its term."
