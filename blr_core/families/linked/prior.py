"""The priors that a link can take, as rows on its scale."""

import itertools

import numpy as np

from blr_core.design.design import Design
from blr_core.inference.moments import Moments, triangle
from blr_core.notices import InputError
from blr_core.priors import Automatic, Beliefs, Prior
from blr_core.priors.automatic import centred_on_zero
from blr_core.priors.prior import PriorContext

SLOPE_SD, LEVEL_SD, INTERCEPT_SD = 2.5, 5.0, 10.0
AUTOMATIC_PHRASE = (
    f"a weakly informative normal prior on the link's scale, centred on no effect: a g-prior with spread {SLOPE_SD} on "
    f"the standardised slopes, SD {LEVEL_SD:g} on the difference between any two levels of a category, and SD "
    f"{INTERCEPT_SD:g} on the linear predictor at the predictors' means"
)


def suits_link(kind: type[Prior]) -> bool:
    return kind in (Automatic, Beliefs)


def prior_rows(design: Design, prior: Prior, context: PriorContext, centre: float) -> np.ndarray:
    """`[P, P·m₀]` on the working weights. `centre` is the linear predictor to expect at the columns' means."""
    if not suits_link(type(prior)):
        raise InputError(
            f"The {prior.title} prior is for an amount, since it speaks of the noise. With a yes/no response or a "
            "count, use Automatic or Beliefs."
        )
    rows = [slope_rows(context) / SLOPE_SD, *_level_rows(design, context)]
    parts = [centred_on_zero(np.vstack(rows)), intercept_row(context, centre)]
    if isinstance(prior, Beliefs):
        combinations, means, spreads = prior.statements(context)
        parts.append(np.column_stack([context.coordinates.translate(combinations)[0], means]) / spreads[:, None])
    return triangle(*parts)[:-1]


def slope_rows(context: PriorContext) -> np.ndarray:
    """With the cross-products of the columns, averaged over the rows, and nothing on the intercept."""
    root, first = context.spectrum.root * context.spectrum.scales, int(context.intercept)
    rows = np.zeros((len(root) - first, len(root)))
    if len(rows):
        rows[:, first:] = triangle(root[:, first:])
    return rows


def intercept_row(context: PriorContext, centre: float) -> np.ndarray:
    row = np.zeros((int(context.intercept), len(context.names) + 1))
    row[:, 0], row[:, -1] = 1 / INTERCEPT_SD, centre / INTERCEPT_SD
    return row


def indicators(moments: Moments, intercept: bool) -> np.ndarray:
    """Which weights' columns take the values 0 and 1: only those have the variance `m(1 − m)`."""
    means, variances = moments.means[:-1], moments.spreads[:-1] ** 2
    found = (variances > 0) & (np.abs(variances - means * (1 - means)) < 1e-9 * variances)
    return np.append(np.zeros(int(intercept), bool), found)


def _level_rows(design: Design, context: PriorContext) -> list[np.ndarray]:
    """So that any two cells of crossed categories differ by `LEVEL_SD`, whichever is the baseline.

    A category that interacts with a number is left alone: its weights are at that number's zero, wherever that is.
    """
    size, is_lone, rows = len(design.names), np.array(design.lone_levels), []
    terms = {frozenset(each.column for each in term) for term, span in design.spans.items() if is_lone[span].all()}
    for columns in (sorted(each) for each in terms if each <= design.levels.keys()):
        if not any(set(columns) < other for other in terms):
            cells = np.array(list(itertools.product(*(range(len(design.levels[name])) for name in columns))))
            cases = {
                name: np.zeros(1, int) if name in design.levels else np.ones(1) for name in design.formula.predictors
            }
            with np.errstate(all="ignore"):
                matrix = design.matrix(cases | dict(zip(columns, cells.T, strict=True)), len(cells))
            matrix = np.where(is_lone, matrix[:, :size], 0)
            rows.append(np.sqrt(2) / LEVEL_SD * (matrix - matrix.mean(axis=0)))
    is_indicator = indicators(context.moments, context.intercept)
    for term, span in design.spans.items():
        column = term[0].column
        is_alone = sum(any(each.column == column for each in other) for other in design.spans) == 1
        if len(term) == len(span) == 1 and is_alone and column not in design.levels and is_indicator[span[0]]:
            rows.append(np.eye(1, size, span[0]) / LEVEL_SD)
    return rows
