"""When drift or uneven scatter is chosen without being asked for, and how that is told.

Each needs evidence of 3 to 1, and a test on ranks, which keeps a few wild rows from passing for it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from blr_core.design.rows import Rows
from blr_core.families.family import Family
from blr_core.families.noise.calendar import is_regular, nest_of, part_of, series_names, time_columns
from blr_core.families.noise.drifting import Drifting
from blr_core.families.noise.glance import Glance
from blr_core.families.noise.robust import Robust
from blr_core.families.noise.solution import NoiseSolution
from blr_core.families.noise.uneven import Uneven
from blr_core.inference.posterior import DesignRows
from blr_core.notices import InputError, quote

_ODDS = np.log(3)
_MOST_CLOCKS = 3
_FEW_ROWS, _MOST_ROWS = 60, 2000
# A lesser change in the scatter moves no interval by a tenth.
_LEAST_SIZE = 0.045


@dataclass(frozen=True, eq=False)
class Trial:
    """A family as fitted to all the `rows`."""

    family: Family
    solution: NoiseSolution
    rows: Rows


@dataclass(frozen=True)
class Reason:
    """`suspects` lists the families that a glance suggests. `finding` is what a trial shows, or None if nothing."""

    suspects: Callable[[Glance], Iterator[Family]]
    finding: Callable[[Glance, Trial], str | None]


def _ranks(values: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[inverse] - len(values) / 2


def _spearman(first: np.ndarray, second: np.ndarray) -> float:
    """The chance of a rank correlation this far above zero, if there is none."""
    if len(first) < 5:
        return 1.0
    a, b, freedom = _ranks(first), _ranks(second), len(first) - 2
    link = a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-300)
    return float(special.stdtr(freedom, -link * np.sqrt(freedom / max(1 - link**2, 1e-12))))


def _neighbours_agree(times: np.ndarray, series: np.ndarray, residuals: np.ndarray) -> bool:
    """Rows of one time count as one. A sample has few true neighbours, so the closest pairs are also tried alone."""
    order = np.lexsort((times, series))
    times, series = times[order], series[order]
    starts = np.flatnonzero(np.append(True, (np.diff(times) > 0) | (np.diff(series) != 0)))
    means = np.add.reduceat(residuals[order], starts) / np.diff(starts, append=len(times))
    pairs = np.flatnonzero(np.diff(series[starts]) == 0)
    gaps = np.diff(times[starts])[pairs]
    closest = pairs[gaps <= 1.5 * np.quantile(gaps, 0.03)] if len(pairs) else pairs
    return any(_spearman(means[each], means[each + 1]) < 0.05 for each in (pairs, closest))


def _drift_suspects(glance: Glance) -> Iterator[Drifting]:
    rows, table = glance.rows, glance.rows.table
    groups = [table.find(name) for name in rows.formula.group_columns]
    for along in time_columns(table, rows.formula.response.column)[:_MOST_CLOCKS]:
        every = Drifting(along, part=part_of(table, along)).times(table)
        times = every[rows.at()]
        known = np.isfinite(times)
        if known.mean() < 0.9 or len(pd.unique(times[known])) < 12:
            continue
        own = next(series_names(rows, along, every, may_take_turns=True), None)
        for by in dict.fromkeys([own, *groups] if groups else [None, own]):
            if by is not None or not groups:
                series = np.zeros(len(times), int)
                if by:
                    series = table.labelled_together(nest_of(rows, by) or [by])[0][rows.at()]
                if _neighbours_agree(times[known], series[known], glance.residuals[known]):
                    yield Drifting(along, by)


def _drift_finding(glance: Glance, trial: Trial) -> str | None:
    family, design = trial.family, glance.design
    assert isinstance(family, Drifting)
    times = family.situation(design, family.with_inputs(design, trial.rows).block())[0]
    if not is_regular(times) or (log_odds := trial.solution.log_odds) < _ODDS:
        return None
    # A run of wrong values is alike from one time to the next too, but outliers then explain it better.
    if (robust := _with_outliers(glance, trial)) and robust.log_odds > log_odds:
        return None
    within = f" within each {quote(family.by_name)}" if family.by else ""
    if family.period == "step":
        return f"Rows that are close in {quote(family.along)} move together{within}"
    return f"Neighbouring {family.period}s in {quote(family.along)} move together{within}"


def _with_outliers(glance: Glance, trial: Trial) -> NoiseSolution | None:
    """The robust fit, where it is worth weighing. In few rows, outliers can hide by dragging the plain fit."""
    design, residuals = glance.design, glance.residuals
    is_heavy = len(residuals) < _FEW_ROWS or np.abs(residuals).mean() < 0.77 * residuals.std()
    if is_heavy and len(trial.rows) <= _MOST_ROWS and not design.is_penalised:
        with suppress(InputError):
            return Robust().solved_alone(design, Robust().reduce(design, trial.rows))
    return None


def _is_disputed(glance: Glance, trial: Trial) -> bool:
    """Whether outliers explain the rows about as well and give another answer, which is for the user to settle."""
    if (robust := _with_outliers(glance, trial)) is None or robust.log_odds < trial.solution.log_odds - _ODDS * 3:
        return False
    first, second = (each.posterior.combine(glance.design.to_raw) for each in (trial.solution, robust))
    return bool((np.abs(first.median - second.median) > 2.5 * np.hypot(first.spread, second.spread)).any())


def _uneven_suspects(glance: Glance) -> Iterator[Uneven]:
    """In few rows the loud ones drag the plain fit, which blurs the sign."""
    needed = (0.8 if len(glance.rows) < _FEW_ROWS else 1.7) + 0.3 * np.log(max(len(glance.unevenness), 1))
    if any(sign.size > _LEAST_SIZE and sign.clarity > needed for sign in glance.unevenness.values()):
        yield Uneven()


def _uneven_finding(glance: Glance, trial: Trial) -> str | None:
    """The evidence is shared out among all that the scatter could have followed."""
    family, posterior = trial.family, trial.solution.posterior
    assert isinstance(family, Uneven) and family.axis
    if trial.solution.log_odds < _ODDS + np.log(len(glance.unevenness)):
        return None
    design, cases, size = glance.design, glance.cases, len(glance.rows)
    (z,) = family.situation(design, cases)
    own = posterior.noise.ahead(DesignRows([], size, situation=(z,))).own
    log_sds = np.log(own) @ posterior.members.nodes.weights / 2
    sizes = np.abs(_steadied(design.matrix(cases, size), Glance(design, glance.rows, posterior).residuals, log_sds))
    if _rests_on_wild_rows(sizes, log_sds):
        return None
    if family.axis.levels:
        ranks, counts = _ranks(sizes), np.bincount(z)
        between = (np.bincount(z, ranks) ** 2 / np.maximum(counts, 1)).sum() / max(ranks.var(), 1e-300)
        chance, how = special.chdtrc(np.count_nonzero(counts) - 1, between), "differs between the levels of"
    else:
        chance, how = _spearman(log_sds, sizes), "grows with" if log_sds @ (z - z.mean()) > 0 else "shrinks with"
    if not chance < (0.05 if family.axis.levels else 0.025) or _is_disputed(glance, trial):
        return None
    ratio = float(f"{np.exp(np.ptp(log_sds)):.2g}")
    return f"The scatter {how} {family.subject}, by a factor of {ratio:,g}"


def _rests_on_wild_rows(sizes: np.ndarray, log_sds: np.ndarray) -> bool:
    """Whether a typical row, where the scatter is said to be largest, misses by far less than that."""
    is_loud = log_sds >= min((log_sds.min() + log_sds.max()) / 2, np.sort(log_sds)[-8])
    scaled = sizes * np.exp(-log_sds)
    return bool(not is_loud.all() and np.median(scaled[is_loud]) < np.median(scaled[~is_loud]) / 4)


def _steadied(matrix: np.ndarray, residuals: np.ndarray, log_sds: np.ndarray) -> np.ndarray:
    """The residuals after a refit with Student-t noise of these sizes, so that wild rows do not shift the rest."""
    matrix = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
    for _ in range(8):
        scaled = residuals * np.exp(-log_sds)
        weights = np.exp(-2 * log_sds) / (3 + (scaled / max(1.3 * np.median(np.abs(scaled)), 1e-300)) ** 2)
        weighted = matrix.T * weights
        residuals = residuals - matrix @ np.linalg.lstsq(weighted @ matrix, weighted @ residuals, rcond=1e-13)[0]
    return residuals


REASONS = (Reason(_drift_suspects, _drift_finding), Reason(_uneven_suspects, _uneven_finding))
