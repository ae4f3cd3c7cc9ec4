"""The cycles that a dated series is long enough, and fine enough, to show."""

import numpy as np

from blr_core.design.formula import Factor
from blr_core.design.shapes.cycle import PERIOD_DAYS, Cycle
from blr_core.families.noise.calendar import is_regular, successive

_MOST_HARMONICS = {"year": 4, "week": 3, "day": 3}
# A wave that keeps less than this of its swing on the series' own times is a blur of the others.
_LEAST_SWING = 0.2


def seasons_of(name: str, days: np.ndarray, series: np.ndarray) -> list[Factor]:
    """Each takes at most a sixth of the distinct times' freedom. `series` says which of the first rows go together."""
    times = np.unique(days[np.isfinite(days)])
    if not is_regular(times):
        return []
    before, after = successive(days[: len(series)], series)
    step, gaps, seasons = float(np.median(np.diff(times))), days[after] - days[before], []
    for period, most in _MOST_HARMONICS.items():
        length = PERIOD_DAYS[period]
        if np.ptp(times) + step < 1.98 * length or step > length / 3:
            continue
        # Stores that each keep to their own weekday show how they differ, and nothing of the week.
        if len(gaps) and np.mean(gaps % length == 0) > 0.9:
            continue
        if period == "year" and step > 80:
            seasons.append(Factor(f"quarter({Factor(name).text()})"))
            continue
        cycles = (Cycle(size, period) for size in range(min(most, len(times) // 12), 0, -1))
        seasons += [Factor(name, shape=cycle) for cycle in cycles if _is_seen(cycle, times[-5000:])][:1]
    return seasons


def _is_seen(cycle: Cycle, times: np.ndarray) -> bool:
    waves = np.array(cycle.columns(times, (), "day"))
    return bool(np.linalg.eigvalsh(np.cov(waves))[0] > 0.5 * _LEAST_SWING**2)
