"""Whether a comparison is quick enough to start unasked. The figures are rough seconds on one core."""

from collections.abc import Sequence

from blr_core.comparison.bayes_factors import WIDTHS
from blr_core.comparison.rivals import holds_its_parts, usual_rivals
from blr_core.comparison.terms import kept_terms
from blr_core.model.model import Model

_UNASKED = 0.8
_ENUMERATED_UNASKED = 20


def _one_factor(model: Model) -> float:
    design = model.design
    if model.is_conjugate:
        return 0.001 + 1e-6 * design.n_columns**2
    if not holds_its_parts(model):
        return (0.04 + 2e-6 * model.n_rows * (2 + design.n_columns)) * (8 if design.is_penalised else 1)
    settings = len(design.smooths) + sum((1 + len(each.slopes)) ** 2 for each in design.formula.groupings)
    return 0.005 * max(settings, 1) * (1 + (design.n_columns / 40) ** 2)


def rivals_are_quick(model: Model, added: Sequence[str]) -> bool:
    rivals = len(usual_rivals(model.design.formula)) + len(added)
    return (4 if holds_its_parts(model) else 1.5) * rivals * _one_factor(model) < _UNASKED


def widths_are_quick(first: Model, second: Model) -> bool:
    return len(WIDTHS) * (_one_factor(first) + _one_factor(second)) < _UNASKED


def search_is_quick(model: Model, keep: Sequence[str], times: int = 1) -> bool:
    formula = model.design.formula
    models = times * 2 ** (len(formula.terms) - len(kept_terms(formula, keep)))
    if model.is_conjugate:
        return models <= 2**_ENUMERATED_UNASKED
    return 2 * models * _one_factor(model) < _UNASKED


def families_are_quick(model: Model) -> bool:
    return model.n_rows * (1 + model.design.n_columns) < 10_000 and not model.design.is_penalised
