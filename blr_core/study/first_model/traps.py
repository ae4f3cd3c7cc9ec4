"""Predictors that make a fit mean something other than it seems to."""

import numpy as np

from blr_core.data.cells import match_name
from blr_core.data.table import Table
from blr_core.design.formula import Formula
from blr_core.notices import Notice, quote, quote_all
from blr_core.study.first_model.roles import is_time

_FEWEST_ROWS = 30
_MOST_COLUMNS = 40


def traps_in(table: Table, formula: Formula) -> tuple[Notice, ...]:
    response, *others = (match_name(name, table.columns) for name in formula.columns[: _MOST_COLUMNS + 1])
    if response is None:
        return ()
    names, texts = [name for name in others if name], []
    predictors = [name for name in names if not match_name(name, formula.group_columns)]
    sample = table.sample(2_000)
    for name in predictors:
        if _is_recoded(sample, response, name):
            texts.append(
                f"{quote(name)} may be {quote(response)} recoded: the one follows from the other in every row. "
                "If so, take it out of the predictors."
            )
    answered, labels = ~table.is_blank(response), [name for name in names if table.kind(name) in ("category", "text")]
    labels += [name for name in names if name not in predictors and name not in labels]
    for name in predictors:
        if (gaps := table.is_blank(name) & answered).any():
            for label in (label for label in labels if label != name):
                if lost := _lost_levels(table, label, answered, gaps):
                    texts.append(
                        f"The gaps in {quote(name)} remove every row where {quote(label)} is {quote_all(lost, 4)}. "
                        "Take it out of the predictors to keep those rows."
                    )
                    break
    return tuple(Notice(text, "design", warning=True) for text in texts)


def _is_recoded(sample: Table, response: str, name: str) -> bool:
    """Whether, with the rows in the response's order, the column never goes back on itself."""
    both = ~sample.is_blank(response) & ~sample.is_blank(name)
    if both.sum() < _FEWEST_ROWS or sample.kind(name) == "date" or is_time(name):
        return False
    y, x = (
        np.asarray(sample.columns[each] if sample.kind(each) == "number" else sample.labelled(each)[0], float)[both]
        for each in (response, name)
    )
    order = np.argsort(y)
    rises, steps = np.diff(y[order]), np.diff(x[order])
    if not steps.any() or steps[rises == 0].any():
        return False
    if sample.kind(name) == "number":
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) == len(np.unique(x)) - 1 < len(x) / 4)


def _lost_levels(table: Table, name: str, answered: np.ndarray, gaps: np.ndarray) -> list[str]:
    """Those with three rows or more: a smaller one is lost by chance."""
    codes, labels = table.labelled(name)
    before, lost = (np.bincount(codes[rows] + 1, minlength=len(labels) + 1)[1:] for rows in (answered, gaps))
    return [labels[place] for place in np.flatnonzero((before == lost) & (before >= 3))]
