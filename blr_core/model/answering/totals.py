"""The sum of what some new rows will show. They share the weights, their groups and any drift, so errors add up."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from blr_core import limits
from blr_core.data.cells import match_name
from blr_core.design.design import Design
from blr_core.design.rows import Rows
from blr_core.families.links import Link
from blr_core.inference.distribution import Estimate
from blr_core.inference.posterior import DesignRows, Posterior
from blr_core.notices import InputError, Notice, count, quote

_CELLS, _FEWEST_DRAWS, _MOST_DRAWS = 4_000_000, 500, 20_000


class Total(NamedTuple):
    """Its median and interval, and how many rows it sums."""

    estimate: float
    lower: float
    upper: float
    rows: int


def total_of(
    design: Design, link: Link, posterior: Posterior, rows: Rows, run: Callable[[slice], DesignRows], level: float
) -> Total:
    """By seeded simulation of all the rows together. `run` gives some of them as the posterior takes them."""
    sizes = _sizes(design, rows)
    if not len(rows):
        raise InputError("No row can be predicted, so there is no total. `predict` gives each row's reason.")
    if len(rows) * (design.n_columns + 1) > limits.TOTAL_CELLS:
        raise InputError(f"A total takes at most {limits.TOTAL_CELLS:,} rows times weights. Use fewer rows.")
    draws = int(np.clip(_CELLS // len(rows), _FEWEST_DRAWS, _MOST_DRAWS))
    with np.errstate(over="ignore", invalid="ignore"):
        block = replace(run(slice(0, len(rows))), trials=None if sizes is None else sizes[rows.at()])
        parts = posterior.simulate(block, draws, np.random.default_rng(0))
        sums = np.concatenate([link.of_rows.inverse(each).sum(axis=1) for each in parts])
    found = Estimate.of_draws(np.nan_to_num(sums, nan=np.inf, posinf=1e300), level)
    estimate, lower, upper = np.round(found).tolist() if link.ratio else found
    return Total(estimate, lower, upper, len(rows))


def left_out_of(total: Total, rows: int) -> list[Notice]:
    text = f"The total leaves out {count(rows - total.rows, 'row')} that cannot be predicted."
    return [Notice(text, "rows", warning=True)] if total.rows < rows else []


def _sizes(design: Design, rows: Rows) -> np.ndarray | None:
    """How many trials each row stands for. One that does not say is left out."""
    tally = design.tally
    if tally is None:
        return None
    if tally.frequency and match_name(tally.frequency, rows.table.columns):
        raise InputError(f"A total counts each row once. Give a row for each case, without {quote(tally.frequency)}.")
    if tally.trials and not match_name(tally.trials, rows.table.columns):
        raise InputError(f"A total needs to know each row's {quote(tally.trials)}. Add that column.")
    return rows.whole_numbers(tally.trials) if tally.trials else None
