"""The subsets of a model's terms, weighed exactly where they are few enough, and otherwise with a stated error."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import special

from blr_core import limits
from blr_core.comparison.bayes_factors import WIDTHS, Scoring
from blr_core.comparison.refits import Refits, formula_with, rows_for_refits
from blr_core.comparison.terms import searched_terms, sloped_terms
from blr_core.data.table import Table
from blr_core.design.formula import term_name
from blr_core.inference.moments import Moments
from blr_core.inference.selection.averaging import Averaged, AveragedFits, average
from blr_core.inference.selection.chains import sample_subsets
from blr_core.inference.selection.model_prior import Allowed
from blr_core.inference.selection.screening import Screen, refit_all
from blr_core.inference.selection.subsets import enumerate_subsets
from blr_core.inference.selection.weighing import (
    LISTED,
    Progress,
    Weighing,
    columns_of,
    least_squares,
    part_of,
    unwatched,
)
from blr_core.model.fitting import fit_model
from blr_core.model.model import Model
from blr_core.model.printing import Printed
from blr_core.notices import InputError, Notice, count, quote, quote_all

MODEL_PRIORS = ("beta-binomial", "uniform")
# Chains and screens see too few models on the other side of such odds to measure them.
_RESOLVED_ODDS = np.log(1000)
_LARGE_ERROR = 0.01
_MOST_AVERAGED = 1 << 15
_LEAST_DRAWS_AVERAGED = 1000


class Search(Printed):
    """`terms`, `models` and `weights()` are its tables. A term enters whole, and only with its main effects.

    Every model has the same family and group terms. `table` holds the rows, for a family that must fit each afresh.
    """

    def __init__(
        self,
        model: Model,
        scoring: Scoring,
        keep: Sequence[str] = (),
        model_prior: str = "beta-binomial",
        table: Table | None = None,
        progress: Progress = unwatched,
    ) -> None:
        if model_prior not in MODEL_PRIORS:
            raise InputError(f"The model prior must be one of {quote_all(MODEL_PRIORS)}, not {quote(model_prior)}.")
        if scoring.own is not None:
            raise InputError("The search over all subsets runs under the JZS prior or `ZellnerG`. Choose one of those.")
        self.model, self.scoring, self.model_prior = model, scoring, model_prior
        if (rows := rows_for_refits(model, table)) is not None:
            model = fit_model(rows, model.specification)[0]  # After an update, its columns may be coded otherwise.
        self._free, self._blocks = searched_terms(model.design, keep)
        self._refits = Refits(model, rows, self._free, scoring)
        if model.rows_remembered - sum(len(block.columns) for block in self._blocks if block.always) < 3:
            raise InputError("There are too few rows to weigh any term. Add rows, or keep fewer terms in every model.")
        self._most_averaged = max(LISTED, min(_MOST_AVERAGED, _MOST_AVERAGED * 10_000 // len(model.names) ** 3))
        self._found = self._weigh(1, progress)
        self.n_models, self.n_draws, self.n_refitted = self._found.models, self._found.draws, self._found.refitted

    @cached_property
    def _moments(self) -> Moments:
        plain = self.model.conjugate("The search")
        plain.context.require_variation()
        return plain.moments

    def _weigh(self, width: float, progress: Progress) -> Weighing:
        """With the prior's spread multiplied by `width`."""
        blocks, uniform = self._blocks, self.model_prior == "uniform"
        mixture = self.scoring.mixture(self.model.rows_remembered, width)
        if not self.model.is_conjugate:
            refit = partial(self._refits.log_factor, width=width)
            most = self._refits.most
            if Allowed(blocks).counts.sum() <= most:
                return refit_all(blocks, refit, uniform, progress)
            return Screen(*self._refits.stand_in(blocks), mixture, uniform, refit).weigh(most, progress)
        if len(self._free) <= limits.SEARCH_TERMS:
            return enumerate_subsets(self._moments, blocks, mixture, uniform, self._most_averaged, progress)
        draws = max(self._most_averaged, _LEAST_DRAWS_AVERAGED)
        return sample_subsets(self._moments, blocks, mixture, uniform, draws, progress)

    @property
    def is_exact(self) -> bool:
        return not (self.n_draws or self.n_refitted)

    @cached_property
    def terms(self) -> pd.DataFrame:
        """A term that is kept in every model has probability 1 and no Bayes factor.

        Unless the search `is_exact`, `error` and `log_error` are the standard errors of the probability and of the
        log Bayes factor, and `is_bound` marks a factor that is known only to lie further from 1 than it says.
        """
        return self._terms_of(self._found)

    def _terms_of(self, found: Weighing) -> pd.DataFrame:
        odds, prior_odds = found.log_odds, found.prior_log_odds
        is_bound = np.zeros(len(odds), bool)
        if not self.is_exact:
            is_vague = np.isinf(odds) | (found.errors > 0.3)
            is_bound = (odds > _RESOLVED_ODDS) | ((odds < -_RESOLVED_ODDS) & is_vague)
        with np.errstate(invalid="ignore"):
            factors = np.where(is_bound, np.sign(odds) * _RESOLVED_ODDS, odds) - prior_odds
        factors[is_bound & (factors * np.sign(odds) < np.log(3))] = np.nan  # Such a bound says nothing.
        columns = {
            "inclusion_probability": special.expit(odds),
            "log_bayes_factor": factors,
            "prior_probability": special.expit(prior_odds),
        }
        kept = {"inclusion_probability": 1.0, "log_bayes_factor": np.nan, "prior_probability": 1.0}
        if not self.is_exact:
            columns["error"] = found.errors * special.expit(odds) * special.expit(-odds)
            columns |= {"log_error": np.where(is_bound, np.nan, found.errors), "is_bound": is_bound}
            kept |= {"error": 0.0, "log_error": np.nan, "is_bound": False}
        terms = self.model.design.formula.terms
        table = {name: np.full(len(terms), value) for name, value in kept.items()}
        for name, values in columns.items():
            table[name][self._places] = values
        return pd.DataFrame(table, pd.Index(map(term_name, terms), name="term"))

    @cached_property
    def _places(self) -> list[int]:
        return list(map(self.model.design.formula.terms.index, self._free))

    def robustness(self, progress: Progress = unwatched) -> pd.DataFrame:
        """Each free term's `log_bayes_factor`, as in `terms`, in a column for each multiple of the prior's width."""
        is_quick = self.model.is_conjugate and self.is_exact and self.n_models <= 1 << 12
        widths = WIDTHS[:: 2 if is_quick else 5]
        columns = {}
        for done, width in enumerate(widths):
            watch = part_of(progress, done / len(widths), 1 / len(widths))
            found = self._found if np.isclose(width, 1) else self._weigh(width, watch)
            columns[float(f"{width:.3g}")] = self._terms_of(found)["log_bayes_factor"]
        return pd.DataFrame(columns).iloc[sorted(self._places)]

    @cached_property
    def members(self) -> np.ndarray:
        """Which terms each of the best models holds, shape (model, term)."""
        best = self._found.best.members
        members = np.ones((len(best), len(self.model.design.formula.terms)), bool)
        members[:, self._places] = best
        return members

    @property
    def probabilities(self) -> np.ndarray:
        """Of the best models. NaN where the probability is spread too thinly for chains to measure."""
        return self._found.best.probabilities

    @cached_property
    def models(self) -> pd.DataFrame:
        """The best models found, best first. The Bayes factor is against the intercept alone."""
        formula, best = self.model.design.formula, self._found.best
        if self.model.is_conjugate:
            explained = 1 - least_squares(self._moments, columns_of(self._blocks, best.members))[1]
        else:
            explained = np.array([self._refits.fitted(row).r_squared for row in best.members])
        texts = [str(formula_with(formula, self._free, row)) for row in best.members]
        factors = best.log_factors - self.scoring.log_baseline(self.model, self._refits.table, {})
        columns = {"probability": best.probabilities, "log_bayes_factor": factors, "r_squared": explained}
        return pd.DataFrame(columns, pd.Index(texts, name="formula"))

    @cached_property
    def _averaged(self) -> Averaged | AveragedFits:
        typical = self._found.typical
        typical = typical[: int(np.searchsorted(np.cumsum(typical.probabilities), 1 - 1e-13)) + 1]
        if not self.model.is_conjugate:
            return self._refits.averaged(typical)
        mixture = self.scoring.mixture(self.model.rows_remembered)
        return average(self._moments, self._blocks, typical, mixture, self.model.design.to_raw[1:, 1:])

    def weights(self, level: float = 0.95) -> pd.DataFrame:
        """The slopes averaged over the models. `attrs["probability"]` is the share that those used stand for."""
        averaged = self._averaged
        lower, upper = averaged.interval(level)
        columns = {"mean": averaged.mean, "sd": averaged.sd, "lower": lower, "upper": upper}
        table = pd.DataFrame(columns, pd.Index(self._refits.model.names[1:], name="weight"))
        table.attrs["probability"] = min(float(averaged.probabilities.sum()), 1.0)
        return table

    def _printed(self) -> tuple[str, pd.DataFrame, tuple[Notice, ...]]:
        return f"The subsets of {self.model.formula}: {self.model.n_rows:,} rows", self.terms, self.notices

    @property
    def notices(self) -> tuple[Notice, ...]:
        return (*self.model.lasting_notices, *self.own_notices)

    @property
    def own_notices(self) -> tuple[Notice, ...]:
        notices = []
        if skipped := self._found.skipped:
            models = "the largest models" if self.n_draws else count(skipped, "model")
            text = f"Left out for having as many weights as there are rows: {models}."
            notices.append(Notice(text, "rows", warning=True))
        elif aliased := self.model.columns.aliased:
            text = f"{quote_all(aliased)} repeat one another or are constant, so they share their support."
            notices.append(Notice(text, "design", warning=True))
        if sloped := sloped_terms(self.model.design.formula):
            text = f"Kept in every model, since the slope differs between groups: {quote_all(map(term_name, sloped))}."
            notices.append(Notice(text, "design"))
        if not self.is_exact:
            notices.append(self._accuracy())
        return tuple(notices)

    def _accuracy(self) -> Notice:
        errors = self.terms["error"]
        how = f"Estimated from {self.n_draws:,} models drawn by seeded chains."
        trouble = "The chains disagree about"
        if self.n_refitted:
            how = f"There are too many models to fit each, so they were screened, and {self.n_refitted:,} refitted."
            trouble = "The screen is a poor guide to"
        if errors.max() <= _LARGE_ERROR:
            return Notice(f"{how} No probability's standard error is above {max(errors.max(), 0.001):.1%}.", "prior")
        unsure = errors[errors > _LARGE_ERROR].sort_values(ascending=False).index
        text = (
            f"{how} {trouble} {quote_all(unsure)}, so a probability may be off by {min(2 * errors.max(), 1):.0%} or "
            "more. Leave out terms that nearly repeat others, or keep the ones you are sure of in every model."
        )
        return Notice(text, "prior", warning=True)
