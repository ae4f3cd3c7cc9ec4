"""The subsets of a model that is not plain. Each keeps the family and the groups, and has its own integral."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.effort import one_rival
from blr_core.comparison.rivals import holds_its_parts, submodel
from blr_core.data.table import Table
from blr_core.design.formula import Formula, Term
from blr_core.inference.moments import Moments
from blr_core.inference.posterior import Posterior
from blr_core.inference.selection.averaging import AveragedFits
from blr_core.inference.selection.screening import stand_in
from blr_core.inference.selection.weighing import Block, Subsets, representatives
from blr_core.model.fitting import fit_model
from blr_core.model.model import Model
from blr_core.notices import InputError, quote


def formula_with(formula: Formula, free: Sequence[Term], members: np.ndarray) -> Formula:
    """Of the `free` terms, only the `members` stay."""
    dropped = set(compress(free, ~members))
    return replace(formula, terms=tuple(term for term in formula.terms if term not in dropped))


def rows_for_refits(model: Model, table: Table | None) -> Table | None:
    """The rows that each subset is fitted to, or None if the model's moments will do."""
    if holds_its_parts(model):
        return None
    if table is not None and (kept := model.rows_of(table).kept) is not None:
        table = table.take(kept)
    if table is None or len(table) < model.n_rows or model.has_forgotten:
        raise InputError(
            f"Under the {model.family.name} family each subset is fitted afresh, which needs all the rows, with none "
            "forgotten. Start from the data, or choose the normal family."
        )
    return table


@dataclass(frozen=True, eq=False)
class Refits:
    model: Model
    table: Table | None
    free: Sequence[Term]
    scoring: Scoring

    @property
    def most(self) -> int:
        """How many models can be fitted in about half a minute."""
        return int(np.clip(30 / one_rival(self.model), 64, 1024))

    def fitted(self, members: np.ndarray) -> Model:
        formula = formula_with(self.model.design.formula, self.free, members)
        if self.table is not None:
            return fit_model(self.table, replace(self.model.specification, formula=str(formula)))[0]
        if (part := submodel(self.model, formula)) is None:
            raise InputError(
                f"The search cannot take {quote(formula)} out of this model. Compare it as a rival, or write every "
                "interaction with its main effects."
            )
        return part

    def log_factor(self, members: np.ndarray, width: float = 1) -> float:
        part = self.fitted(members)
        try:
            return self.scoring.log_factor(part, width)
        except InputError as error:
            raise InputError(f"The search cannot weigh {quote(part.formula)}. {error.text}") from None

    def stand_in(self, blocks: Sequence[Block]) -> tuple[Moments, list[Block]]:
        """A plain regression whose slopes have the same posterior means and covariance as the fullest model's.

        A smooth term's block gains one column: the direction in which its bends differ most surely from none.
        """
        fullest = self.fitted(np.ones(len(self.free), bool))
        design, posterior = fullest.design, fullest.posterior
        if fullest.rows_remembered < len(design.names) + len(design.smooths) + 3:
            raise InputError("There are too few rows to screen so many terms in this model. Leave some terms out.")
        axes, start = np.eye(design.to_raw.shape[1]), len(design.names)
        directions, bend_column = list(axes[1:start]), {}
        for smooth, size in design.smooths.items():
            bends, start = axes[start : start + size], start + size
            means, correlations, standard = _standardised(posterior, bends)
            bend_column[design.spans[smooth,].start - 1] = len(directions)
            directions.append(np.linalg.lstsq(correlations, means)[0] @ standard)
        widened = [
            replace(block, columns=[*block.columns, *(bend_column[at] for at in block.columns if at in bend_column)])
            for block in blocks
        ]
        means, correlations, _ = _standardised(posterior, np.array(directions))
        return stand_in(means, correlations, fullest.rows_remembered), widened

    def averaged(self, found: Subsets) -> AveragedFits:
        """Each model's weights are those of its own fit, under the Automatic prior."""
        picks, shares = representatives(found.probabilities, self.most // 4)
        weights, places, names = [], [], self.model.names[1:]
        for members in found.members[picks]:
            part = self.fitted(members)
            weights.append(part.weights[1:])
            places.append(np.array([names.index(name) for name in part.names[1:]], int))
        return AveragedFits(shares * found.probabilities.sum(), weights, places, len(names))


def _standardised(posterior: Posterior, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For combinations of the weights: their means in sds, their correlations, and the rows scaled to an sd of 1."""
    standard = rows / posterior.combine(rows).sd[:, None]
    correlations = np.array([posterior.combine(row + standard).sd ** 2 / 2 - 1 for row in standard])
    return posterior.combine(standard).mean, correlations, standard
