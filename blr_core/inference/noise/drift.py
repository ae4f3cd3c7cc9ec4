"""A level that wanders, plus independent scatter: a Gaussian process with an exponential kernel.

The scatter has variance `1 − q`, and the level `q/(1 − ρ²)`. A gap of `Δ` steps keeps `ρ^Δ` of the level. The settings
are `logit u` and `logit v`, where `ρ = sin(πu/2)` and `q = sin²(πv/2)`, and `u` and `v` are uniform.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special
lazy from scipy.linalg import lapack

from blr_core.inference.mixed.loadings import clusters_of
from blr_core.inference.moments import Moments
from blr_core.inference.noise.block import Block
from blr_core.inference.noise.cells import refined_cells
from blr_core.inference.noise.ensemble import Ensemble
from blr_core.inference.noise.noise import Noise, Outlook
from blr_core.inference.posterior import DesignRows, Sampler

_FINE = [np.linspace(-3, 6.5, 20), np.linspace(-4.5, 3.75, 12)]
_COARSE = [np.linspace(-2.5, 6.5, 7), np.linspace(-5.25, 3.75, 5)]
# Half of this changes the memory by about 5%.
_FINEST = 0.06


def parameters(settings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`log ρ`, the level's variance and the scatter's."""
    rest_u, rest_v = (np.pi / 2 * special.expit(-settings)).T
    return np.log1p(-2 * np.sin(rest_u / 2) ** 2), (np.cos(rest_v) / np.sin(rest_u)) ** 2, np.sin(rest_v) ** 2


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows in `order` of series and then of time. Each of `series` has the rows from its start to its end."""

    order: np.ndarray
    times: np.ndarray
    series: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @staticmethod
    def of(times: np.ndarray, series: np.ndarray) -> Timeline:
        order = np.lexsort((times, series))
        starts = np.flatnonzero(np.diff(series[order], prepend=-2))
        return Timeline(order, times[order], series[order][starts], starts, np.append(starts[1:], len(order)) - 1)

    def gaps(self, before: np.ndarray | float = -np.inf) -> np.ndarray:
        """Since each row's forerunner. Each series' first has it at `before`."""
        gaps = np.diff(self.times, prepend=0.0)
        gaps[self.starts] = self.times[self.starts] - before
        return gaps


@dataclass(frozen=True, eq=False)
class Drift(Noise):
    """Where each series stood at its last time, in steps; NaN if it has had no row.

    The filter is linear, so it is run on each of `[1 X y]`: given weights `w`, the level is `levels·[−w, 1]`, with
    its variance in `variances`. Both have a member on the first axis and a series on the second.
    """

    levels: np.ndarray
    variances: np.ndarray
    times: np.ndarray

    kind = "drift"
    is_ordered = True

    def __post_init__(self) -> None:
        if not self.levels.shape[:2] == self.variances.shape == (len(self.settings), len(self.times)):
            raise ValueError

    @staticmethod
    def unstarted(settings: np.ndarray, series: int, width: int) -> Drift:
        shape = len(settings), series
        return Drift(settings, np.zeros(2), np.zeros((*shape, width)), np.zeros(shape), np.full(series, np.nan))

    def take(self, members: np.ndarray) -> Drift:
        return Drift(self.settings[members], self.blur, self.levels[members], self.variances[members], self.times)

    def select(self, predictors: Sequence[int]) -> Drift:
        return replace(self, levels=self.levels[:, :, [0, *(1 + each for each in predictors), -1]])

    def widened(self, places: Sequence[int], predictors: int) -> Drift:
        levels = np.zeros((*self.variances.shape, predictors + 2))
        levels[:, :, [0, *(1 + each for each in places), -1]] = self.levels
        return replace(self, levels=levels)

    def anonymous(self) -> Drift:
        return replace(Drift.unstarted(self.settings, 1, self.levels.shape[2]), blur=self.blur)

    def sizes(self, settings: np.ndarray) -> np.ndarray:
        _, level, scatter = parameters(settings)
        return np.sqrt(level + scatter)

    def last_times(self, series: np.ndarray) -> np.ndarray:
        is_known = (series >= 0) & (series < len(self.times))
        return np.where(is_known, self.times[np.where(is_known, series, 0)], np.nan)

    def ahead(self, rows: DesignRows) -> Outlook:
        """A row that does not come after its series' last is predicted from the weights alone."""
        log_memory, level, scatter = parameters(self.settings)
        times, codes = rows.situation if rows.situation else (np.full(1, np.nan), np.zeros(1, int))
        gaps = np.broadcast_to(times - self.last_times(codes), rows.size)
        if not (is_later := gaps > 0).any():
            return Outlook(scatter, unplaced=level)
        series = np.where(is_later, codes, 0)
        kept = np.exp(np.where(is_later, gaps, np.inf)[:, None] * log_memory)
        variances = kept**2 * self.variances.T[series] + level * (1 - kept**2)
        shared = variances * is_later[:, None]
        return Outlook(scatter, shared, variances - shared, lambda k: self.levels[k, series].T * kept[:, k])

    def samplers(self, rows: DesignRows, members: list[int]) -> Iterator[Sampler]:
        """Rows after their series' last wander on from it. Any others follow a path of their own."""
        times, codes = (np.broadcast_to(each, rows.size) for each in rows.situation)
        last = self.last_times(codes)
        is_later = times > last
        paths = clusters_of(np.where(np.isnan(times), -1, codes)) * 2 + is_later
        line = Timeline.of(np.nan_to_num(times), paths)
        firsts, back = line.order[line.starts], np.argsort(line.order)
        gaps = line.gaps(np.where(is_later, last, -np.inf)[firsts])
        log_memory, level, _ = parameters(self.settings)
        for k, scatter in zip(members, super().samplers(rows, members), strict=True):
            kept = np.exp(gaps * log_memory[k])
            fresh = level[k] * (1 - kept**2)
            fresh[line.starts] += kept[line.starts] ** 2 * self.variances[k, np.where(is_later, codes, 0)[firsts]]
            kept[line.starts] = 0
            yield partial(_wandering, kept, np.sqrt(fresh), back, scatter)

    def behind(self, rows: DesignRows, columns: np.ndarray) -> Outlook:
        """Each row's level comes from the earlier rows of its series."""
        assert rows.situation
        line = Timeline.of(*(np.broadcast_to(each, rows.size) for each in rows.situation))
        back, ordered, gaps = np.argsort(line.order), columns[:, line.order], line.gaps()
        each = list(zip(*parameters(self.settings), strict=True))
        own = np.transpose([_innovations(ordered[:1], line.starts, gaps, *member)[1][back] for member in each])
        return Outlook(own, carried=lambda k: columns - _innovations(ordered, line.starts, gaps, *each[k])[0][:, back])

    def after(self, block: Block, line: Timeline, series: int, keep: float = 1.0) -> tuple[Drift, list[Moments]]:
        """With more rows, already in the `line`'s order, and each member's moments of them.

        Earlier rows count for `keep`. As far as a row's forerunner is forgotten, the row starts its series afresh.
        Nothing would otherwise say where the level wanders about, and the evidence would favour endless wandering.
        """
        block, afresh = _restarted(block, line, keep)
        grown = Drift.unstarted(self.settings, series, len(block.columns))
        levels, variances, times, known = grown.levels, grown.variances, grown.times, len(self.times)
        levels[:, :known], variances[:, :known], times[:known] = self.levels, self.variances, self.times
        gaps, shift = line.gaps(np.nan_to_num(times[line.series], nan=-np.inf)), np.append(0, block.centre)
        last, members = block.columns[:, line.ends], []
        for k, (log_memory, level, scatter) in enumerate(zip(*parameters(self.settings), strict=True)):
            before = levels[k, line.series]
            start = (before - before[:, :1] * shift).T, variances[k, line.series]
            errors, sizes = _innovations(block.columns, line.starts, gaps, log_memory, level, scatter, start)
            doubt = scatter / sizes[line.ends]
            now = (last - doubt * errors[:, line.ends]).T
            levels[k, line.series], variances[k, line.series] = now + now[:, :1] * shift, scatter * (1 - doubt)
            errors *= 1 / np.sqrt(sizes)
            member = block.moments(errors, -block.total(np.log(sizes)))
            members.append(member + afresh.reweighted(-np.log(level + scatter)) if afresh else member)
        times[line.series] = line.times[line.ends]
        return replace(grown, blur=self.blur), members


def _restarted(block: Block, line: Timeline, keep: float) -> tuple[Block, Moments | None]:
    """The rows, each counting for no more than its forerunner; and the plain moments of what that leaves of them."""
    if block.shares is None and keep == 1:
        return block, None
    shares = np.ones(len(block)) if block.shares is None else block.shares
    before = np.roll(shares, 1)
    before[line.starts] = keep * shares[line.starts]
    if not len(places := np.flatnonzero(shares > before)):
        return block, None
    rest = replace(block.take(places), shares=(shares - before)[places])
    return replace(block, shares=np.minimum(shares, before)), rest.moments(rest.columns, 0.0)


def _wandering(
    kept: np.ndarray, fresh: np.ndarray, back: np.ndarray, scatter: Sampler, draws: int, random: np.random.Generator
) -> np.ndarray:
    """Each level is `kept` times the one before, plus a `fresh` step. `back` undoes the order in time."""
    bands = np.zeros((2, len(kept)), order="F")
    bands[1, :-1] = -kept[1:]
    steps = random.standard_normal((draws, len(kept))) * fresh
    levels = lapack.dtbtrs(bands, steps.T, uplo="L", diag="U", overwrite_b=True)[0].T
    return levels[:, back] + scatter(draws, random)


def _innovations(
    columns: np.ndarray,
    starts: np.ndarray,
    gaps: np.ndarray,
    log_memory: float,
    level: float,
    scatter: float,
    start: tuple[np.ndarray | float, np.ndarray | float] = (0.0, 0.0),
) -> tuple[np.ndarray, np.ndarray]:
    """Each column less what its earlier values predict, and that error's variance: the Kalman filter, with no loop.

    The differences `uᵢ − ρ^Δ·uᵢ₋₁` have a tridiagonal covariance `LDLᵀ`. The errors are `L⁻¹` times them, and `D` holds
    their variances. `start` gives each series' level and its variance before these rows.
    """
    kept = np.exp(gaps * log_memory)
    differences = np.empty_like(columns)
    np.multiply(columns[:, :-1], kept[1:], out=differences[:, 1:])
    differences[:, starts] = kept[starts] * start[0]
    np.subtract(columns, differences, out=differences)
    sizes, beside = level + scatter + (scatter - level) * kept * kept, -scatter * kept
    sizes[starts] += (start[1] - scatter) * kept[starts] ** 2
    beside[starts] = 0
    if len(gaps) == 1:
        return differences, sizes
    bands = np.zeros((2, len(gaps)), order="F")
    sizes, bands[1, :-1], _ = lapack.dpttrf(sizes, beside[1:], overwrite_d=True, overwrite_e=True)
    return lapack.dtbtrs(bands, differences.T, uplo="L", diag="U", overwrite_b=True)[0].T, sizes


def drifting_ensemble(
    block: Block, line: Timeline, series: int, weigh: Callable[[Sequence[Moments]], np.ndarray], is_costly: bool
) -> Ensemble:
    """`weigh` gives members' log evidences. Where each is costly, the grid starts coarser and is cut more often."""
    block, drifts, members = block.take(line.order), list[Drift](), list[Moments]()

    def log_likelihood(settings: np.ndarray) -> np.ndarray:
        drift, fresh = Drift.unstarted(settings, series, len(block.columns)).after(block, line, series)
        drifts.append(drift)
        members.extend(fresh)
        return weigh(fresh)

    cells = refined_cells(log_likelihood, special.expit, _COARSE if is_costly else _FINE, _FINEST)
    levels, variances = np.vstack([each.levels for each in drifts]), np.vstack([each.variances for each in drifts])
    return Ensemble(
        Drift(cells.centres, cells.blur, levels, variances, drifts[0].times), cells.log_priors, tuple(members)
    )
