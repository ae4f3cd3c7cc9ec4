"""Every subset of a model's terms, weighed exactly."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from blr_core import limits
from blr_core.comparison.bayes_factors import Scoring
from blr_core.design.design import Design
from blr_core.design.formula import Formula, Term, term_name
from blr_core.inference.selection.averaging import Averaged, average
from blr_core.inference.selection.subsets import Block, enumerate_subsets
from blr_core.model.model import Model
from blr_core.notices import InputError, Notice, count, quote, quote_all, unknown

MODEL_PRIORS = ("beta-binomial", "uniform")
_LISTED = 200


def kept_terms(formula: Formula, keep: Sequence[str]) -> set[Term]:
    """The terms in every model: those named, and the main effects that they need. Refuses too many others."""
    named = {name: term for term in formula.terms for name in (term_name(term), ":".join(f.text() for f in term))}
    keep = [keep] if isinstance(keep, str) else keep
    for name in keep:
        if name not in named:
            raise unknown("term called", name, list(named))
    kept = {term for term in formula.terms if any(set(term) <= set(named[name]) for name in keep)}
    if (free := len(formula.terms) - len(kept)) > limits.SEARCH_TERMS:
        raise InputError(
            f"{free} terms are too many to search; the limit is {limits.SEARCH_TERMS}. "
            "Keep some in every model, or leave some out of the formula."
        )
    if not formula.intercept:
        raise InputError("The search needs an intercept in every model. Remove `- 1` or `0 +`.")
    return kept


def _check_coding(design: Design) -> None:
    """A category's baseline column may be missing from a term only thanks to a term that every subset has with it."""
    present = {frozenset(term) for term in [(), *design.formula.terms]}
    for term, in_full in zip(design.formula.terms, design.in_full, strict=True):
        for factor, is_full in zip(term, in_full, strict=True):
            rest = tuple(other for other in term if other != factor)
            if factor.column in design.levels and not is_full and frozenset(rest) not in present:
                raise InputError(
                    f"To weigh {quote(term_name(term))}, the formula needs {quote(term_name(rest))} too. Add that term."
                )


class Search:
    """`terms`, `models` and `weights()` are its tables. A term enters whole, and only with its main effects."""

    def __init__(
        self,
        model: Model,
        scoring: Scoring,
        keep: Sequence[str] = (),
        model_prior: str = "beta-binomial",
        most_averaged: int = 1 << 15,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        if model_prior not in MODEL_PRIORS:
            raise InputError(f"The model prior must be one of {quote_all(MODEL_PRIORS)}, not {quote(model_prior)}.")
        if scoring.own is not None:
            raise InputError("The search over all subsets runs under the JZS prior or `ZellnerG`. Choose one of those.")
        design, plain = model.design, model.conjugate("The search over all subsets")
        self._moments = plain.moments
        kept = kept_terms(design.formula, keep)
        _check_coding(design)
        plain.context.require_variation()
        if plain.moments.count - sum(len(design.spans[term]) for term in kept) < 3:
            raise InputError("There are too few rows to weigh any term. Add rows, or keep fewer terms in every model.")
        # Wide terms go first, while the subsets that carry their columns along are still few.
        order = sorted(design.spans, key=lambda term: (term not in kept, len(term), -len(design.spans[term])))
        self.model, self.scoring, self.model_prior = model, scoring, model_prior
        self._free = [term for term in order if term not in kept]
        self._blocks = [
            Block(
                [column - 1 for column in design.spans[term]],
                sum(1 << bit for bit, other in enumerate(self._free) if set(other) < set(term)),
                term in kept,
            )
            for term in order
        ]
        self._mixture = scoring.mixture(plain.moments.count)
        best = max(_LISTED, min(most_averaged, most_averaged * 10_000 // len(design.names) ** 3))
        self._found = enumerate_subsets(
            plain.moments, self._blocks, self._mixture, model_prior == "uniform", best, progress
        )
        self.n_models = self._found.models

    @cached_property
    def terms(self) -> pd.DataFrame:
        """A term that is kept in every model has probability 1 and no Bayes factor."""
        terms, found = self.model.design.formula.terms, self._found
        odds = np.full((2, len(terms)), np.inf)
        odds[:, [terms.index(term) for term in self._free]] = found.log_odds, found.prior_log_odds
        with np.errstate(invalid="ignore"):
            columns = {
                "inclusion_probability": special.expit(odds[0]),
                "log_bayes_factor": odds[0] - odds[1],
                "prior_probability": special.expit(odds[1]),
            }
        return pd.DataFrame(columns, pd.Index(map(term_name, terms), name="term"))

    @cached_property
    def members(self) -> np.ndarray:
        """Which terms each of the best models holds, shape (model, term)."""
        masks, terms = self._found.masks[:_LISTED], self.model.design.formula.terms
        members = np.ones((len(masks), len(terms)), bool)
        members[:, [terms.index(term) for term in self._free]] = masks[:, None] >> np.arange(len(self._free)) & 1
        return members

    @cached_property
    def models(self) -> pd.DataFrame:
        """The best models, best first. The Bayes factor is against the intercept alone."""
        formula, found = self.model.design.formula, self._found
        texts = [
            str(Formula(formula.response, tuple(term for term, held in zip(formula.terms, row, strict=True) if held)))
            for row in self.members
        ]
        columns = {
            "probability": found.probabilities[:_LISTED],
            "log_bayes_factor": found.log_factors[:_LISTED],
            "r_squared": 1 - found.unexplained[:_LISTED],
        }
        return pd.DataFrame(columns, pd.Index(texts, name="formula"))

    @cached_property
    def _averaged(self) -> Averaged:
        return average(self._moments, self._blocks, self._found, self._mixture, self.model.design.to_raw[1:, 1:])

    def weights(self, level: float = 0.95) -> pd.DataFrame:
        """The slopes averaged over the best models. `attrs["probability"]` is the share that those hold."""
        averaged = self._averaged
        lower, upper = averaged.interval(level)
        columns = {"mean": averaged.mean, "sd": averaged.sd, "lower": lower, "upper": upper}
        table = pd.DataFrame(columns, pd.Index(self.model.names[1:], name="weight"))
        table.attrs["probability"] = min(float(averaged.probabilities.sum()), 1.0)
        return table

    @property
    def notices(self) -> tuple[Notice, ...]:
        notices = list(self.model.lasting_notices)
        if self._found.skipped:
            text = f"Left out for having as many weights as there are rows: {count(self._found.skipped, 'model')}."
            notices.append(Notice(text, "rows", warning=True))
        elif aliased := self.model.columns.aliased:
            text = f"{quote_all(aliased)} repeat one another or are constant, so they share their support."
            notices.append(Notice(text, "design", warning=True))
        return tuple(notices)
