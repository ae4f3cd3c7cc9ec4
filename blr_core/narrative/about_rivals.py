"""Bayes factors in plain words."""

import numpy as np
import pandas as pd

from blr_core.comparison.search import Search
from blr_core.notices import count, quote_all
from blr_core.rounding import factor


def evidence_sentence(first: str, second: str, log_factor: float) -> str:
    """`first` and `second` are already safe to show."""
    if np.isnan(log_factor):
        return f"There is no Bayes factor between {first} and {second}; compare their leave-one-out scores."
    if log_factor < 0:
        first, second = second, first
    grades = ("too little to choose between them", "moderate evidence", "strong evidence", "very strong evidence")
    grade = grades[int(np.searchsorted(np.log([3, 10, 30]), abs(log_factor)))]
    return f"The data are **{factor(abs(log_factor))} times** more likely under {first} than under {second}: {grade}."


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
    return f"Across all {count(search.n_models, 'model')}, the data {'; they '.join(found)}."


def averaging_caption(averaged: pd.DataFrame) -> str:
    share = averaged.attrs["probability"]
    models = "all the models" if share > 0.9999 else f"the best models, which hold {share:.2%} of the probability"
    return f"Averaged over {models}. A weight counts as 0 in a model that lacks its term."
