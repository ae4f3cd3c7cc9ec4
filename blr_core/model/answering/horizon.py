"""The rows of the periods to come, so that a forecast needs no file."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from blr_core import limits
from blr_core.data.cells import match_name
from blr_core.data.columns.dates import days_of, stamps_of
from blr_core.design.averaging import value_at
from blr_core.design.derived.expressions import sources_of
from blr_core.design.design import Design
from blr_core.design.profile import Profile
from blr_core.families import Drifting, Family
from blr_core.families.noise.calendar import PERIOD_LENGTHS
from blr_core.inference.noise.drift import Drift
from blr_core.inference.noise.posterior import NoisePosterior
from blr_core.inference.posterior import Posterior
from blr_core.notices import InputError, Notice, quote, quote_all, unknown

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MOST_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Horizon:
    """`recent` has, for each series, the design's columns averaged over its latest rows. `last` is the latest time.

    `lags` are the steps by which each series' own latest time comes before that.
    """

    design: Design
    profile: Profile
    family: Drifting
    recent: np.ndarray
    last: float
    lags: np.ndarray

    def __post_init__(self) -> None:
        homes = dict(self.family.homes)
        sizes = {len(self.lags), max(len(self.series), 1), *map(len, homes.values())}
        if len(sizes) > 1 or not homes.keys() >= set(self.family.nest):
            raise ValueError

    @staticmethod
    def of(design: Design, profile: Profile, family: Family, posterior: Posterior) -> Horizon:
        if not (isinstance(family, Drifting) and isinstance(posterior, NoisePosterior)):
            raise InputError(
                'A forecast needs a model that follows time. Fit it with `family="drifting"`, or give `predict` the '
                "future rows."
            )
        drift = posterior.noise
        assert isinstance(drift, Drift)
        if np.isnan(drift.times).all():
            raise InputError("This link leaves out where each series stands. Ask for the model file to forecast.")
        levels = drift.levels[posterior.members.nodes.weights.argmax()]
        recent = levels[:, 1:-1] / np.where(levels[:, :1] > 0, levels[:, :1], np.nan)
        last = np.nanmax(drift.times)
        lags = np.nan_to_num(last - drift.times)
        return Horizon(design, profile, family, recent, float(f"{last * family.step:.13g}"), lags)

    @property
    def series(self) -> tuple[str, ...]:
        """Empty if there is just one."""
        return self.family.series

    @property
    def period(self) -> str:
        return self.family.period

    @property
    def along(self) -> str:
        return str(self.family.along)

    @property
    def others(self) -> list[str]:
        """The predictors that must be given or held."""
        own, predictors = self.family.columns, self.design.formula.predictors
        return [name for name in predictors if not all(match_name(each, own) for each in sources_of([name]))]

    def steps(self, periods: int | str) -> int:
        """`periods` is a number of the series' own, or a span such as `12 months`."""
        span = re.fullmatch(r"\s*(\d{1,6})\s*([a-z]+?)s?\s*", periods.lower()) if isinstance(periods, str) else None
        if span and span[2] == self.period:
            periods = int(span[1])
        elif span and span[2] in PERIOD_LENGTHS and (self.family.is_date or self.period in PERIOD_LENGTHS):
            step = PERIOD_LENGTHS.get(self.period, self.family.step)
            periods = math.ceil(int(span[1]) * PERIOD_LENGTHS[span[2]] / step - 0.3)
        if not (isinstance(periods, int | np.integer) and 1 <= periods <= limits.FORECAST_STEPS):
            raise InputError(
                f"Give the horizon as a number of {self.period}s from 1 to {limits.FORECAST_STEPS:,}, or for dates as "
                "a span such as `12 months`."
            )
        return int(periods)

    def times(self, steps: int) -> np.ndarray:
        """A row for each series, in days or in the time column's units. One that reports on Fridays keeps to them."""
        ahead, step = np.arange(1, steps + 1), self.family.step
        if not self.family.is_date or self.period not in _MONTHS:
            behind = np.where(np.abs(self.lags - np.round(self.lags)) < 1e-4, 0, self.lags % 1)
            return np.round(self.last + (ahead - behind[:, None]) * step, 9)
        last, months = pd.Timestamp(stamps_of(self.last)), _MONTHS[self.period]
        behind = np.round(self.lags * step / PERIOD_LENGTHS["month"]).astype(int) % months
        offset = pd.offsets.MonthEnd if last.is_month_end else lambda count: pd.DateOffset(months=count)
        counts, places = np.unique(months * ahead - behind[:, None], return_inverse=True)
        return days_of(np.array([(last + offset(count)).to_datetime64() for count in counts.tolist()]))[places]

    def held(self, name: str, series: int) -> float | str:
        """A lasting predictor with a plain term stays where it has lately been in this series. Others are typical."""
        own = None if name in self.family.passing else value_at(self.design, self.profile, self.recent[series], name)
        return self.profile.typical(name) if own is None else own

    def rows(self, periods: int | str, given: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Each series at each time to come. A predictor is `given` as one value, or as one for each time."""
        steps, count = self.steps(periods), max(len(self.series), 1)
        if steps * count > _MOST_ROWS:
            raise InputError(f"That makes over {_MOST_ROWS:,} rows to forecast. Use a shorter horizon.")
        times = self.times(steps).ravel()
        frame = pd.DataFrame({self.along: stamps_of(times) if self.family.is_date else times})
        if self.family.part:
            frame[self.along], frame[self.family.part] = self.family.year_and_part(times)
        labels = dict(self.family.homes) | {self.family.by_name: self.series}
        for name in reversed(self.family.by_columns):
            if name not in frame:
                frame.insert(0, name, np.repeat(labels[name], steps))
        stated = self._stated(given)
        for name in self.others:
            if name not in stated:
                values = np.repeat([self.held(name, series) for series in range(count)], steps)
                frame[name] = stamps_of(values) if name in self.design.clocks else values
            elif np.shape(stated[name]) in ((), (steps,)):
                frame[name] = np.tile(np.broadcast_to(stated[name], steps), count)
            else:
                raise InputError(
                    f"Give {quote(name)} as one value, or as a list of {steps}, one for each {self.period}."
                )
        for name, _ in self.family.homes:
            if not match_name(name, list(frame)):
                frame[name] = np.repeat(labels[name], steps)
        return frame

    def _stated(self, given: Mapping[str, Any] | None) -> dict[str, Any]:
        if not isinstance(given, Mapping | None):
            raise InputError('Give the predictors by name, as in `given={"price": 4.5}`.')
        stated = {match_name(str(name), self.others) or name: value for name, value in (given or {}).items()}
        if strangers := [name for name in stated if name not in self.others]:
            if not self.others:
                raise InputError("The model has no predictor to give besides the time. Leave `given` out.")
            raise unknown("predictor to give called", str(strangers[0]), self.others)
        return stated

    def notices(self, given: Mapping[str, Any] | None) -> tuple[Notice, ...]:
        if not (held := [name for name in self.others if name not in self._stated(given)]):
            return ()
        text = f"Held at a recent or typical value: {quote_all(held)}. The intervals do not allow for a change there."
        return (Notice(text, "design"),)


def with_forecasts(rows: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    return rows.rename(columns={name: f"{name} (given)" for name in answers}).join(answers)
