"""The subsets of a model that is not plain. Each keeps the family and the groups, and has its own integral."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.rivals import submodel
from blr_core.design.formula import Formula, Term
from blr_core.inference.moments import Moments
from blr_core.inference.selection.averaging import AveragedFits
from blr_core.inference.selection.screening import stand_in
from blr_core.inference.selection.weighing import Subsets, representatives
from blr_core.model.model import Model
from blr_core.notices import InputError, quote

_AVERAGED = 64


def formula_with(formula: Formula, free: Sequence[Term], members: np.ndarray) -> Formula:
    """Of the `free` terms, only the `members` stay."""
    dropped = set(compress(free, ~members))
    return replace(formula, terms=tuple(term for term in formula.terms if term not in dropped))


@dataclass(frozen=True, eq=False)
class Refits:
    model: Model
    free: Sequence[Term]
    scoring: Scoring

    def fitted(self, members: np.ndarray) -> Model:
        formula = formula_with(self.model.design.formula, self.free, members)
        if (part := submodel(self.model, formula)) is None:
            raise InputError(
                f"The search cannot take {quote(formula)} out of this model. Compare it as a rival, or write every "
                "interaction with its main effects."
            )
        return part

    def log_factor(self, members: np.ndarray, width: float = 1) -> float:
        return self.scoring.log_factor(self.fitted(members), width)

    def stand_in(self) -> Moments:
        """A plain regression whose slopes have the same posterior means and covariance as the fullest model's."""
        fullest = self.fitted(np.ones(len(self.free), bool))
        if fullest.rows_remembered < len(fullest.names) + 3:
            raise InputError("There are too few rows to screen so many terms in this model. Leave some terms out.")
        axes, combine = np.eye(*fullest.design.to_raw.shape)[1:], fullest.posterior.combine
        slopes = combine(axes)
        standard = axes / slopes.sd[:, None]
        correlations = np.array([combine(axis + standard).sd ** 2 / 2 - 1 for axis in standard])
        return stand_in(slopes.mean / slopes.sd, correlations, fullest.rows_remembered)

    def averaged(self, found: Subsets) -> AveragedFits:
        """Each model's weights are those of its own fit, under the Automatic prior."""
        picks, shares = representatives(found.probabilities, _AVERAGED)
        weights, places, names = [], [], self.model.names[1:]
        for members in found.members[picks]:
            part = self.fitted(members)
            weights.append(part.weights[1:])
            places.append(np.array([names.index(name) for name in part.names[1:]], int))
        return AveragedFits(shares * found.probabilities.sum(), weights, places, len(names))
