"""What a comparison costs, and whether it is quick enough to start unasked.

The figures are rough seconds on one core, from the sizes alone, so that every machine decides alike.
"""

from collections.abc import Sequence

from blr_core.comparison.bayes_factors import WIDTHS
from blr_core.comparison.rivals import holds_its_parts, usual_rivals
from blr_core.comparison.terms import kept_terms
from blr_core.model.model import Model

_UNASKED = 0.8
_ENUMERATED_UNASKED = 20


def _one_factor(model: Model) -> float:
    """Of a model that is already fitted."""
    design = model.design
    if model.is_conjugate:
        return 0.0005 + 1e-7 * design.n_columns**2
    settings = len(design.smooths) + sum((1 + len(each.slopes)) ** 2 for each in design.formula.groupings)
    members = 1 if holds_its_parts(model) else 20
    return (0.001 + 0.003 * settings * members) * (1 + (design.n_columns / 40) ** 2)


def one_rival(model: Model) -> float:
    """To fit a model of much the same size, and find its Bayes factor."""
    if holds_its_parts(model):
        return _one_factor(model)
    return 2 * _one_factor(model) + 0.01 + 1.2e-6 * model.n_rows * (2 + model.design.n_columns)


def rivals_are_quick(model: Model, added: Sequence[str]) -> bool:
    rivals = len(usual_rivals(model.design.formula)) + len(added)
    return rivals * (one_rival(model) + 3 * _one_factor(model)) < _UNASKED


def widths_are_quick(first: Model, second: Model) -> bool:
    return len(WIDTHS) * (_one_factor(first) + _one_factor(second)) < _UNASKED


def search_is_quick(model: Model, keep: Sequence[str], times: int = 1) -> bool:
    formula = model.design.formula
    models = times * 2 ** (len(formula.terms) - len(kept_terms(formula, keep)))
    if model.is_conjugate:
        return models <= 2**_ENUMERATED_UNASKED
    return 2 * models * one_rival(model) < _UNASKED


def families_are_quick(model: Model) -> bool:
    return model.n_rows * (1 + model.design.n_columns) < 10_000 and not model.design.is_penalised
