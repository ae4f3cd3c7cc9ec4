"""An amount whose noise is a level that wanders over time, plus scatter."""

from dataclasses import dataclass, field, replace

import numpy as np

from blr_core.data.cells import match_name
from blr_core.data.columns.dates import date_text
from blr_core.data.columns.numbers import as_numbers
from blr_core.data.table import Table
from blr_core.design.design import Design, EncodedCases
from blr_core.design.formula import Grouping
from blr_core.design.groups import GroupLevels
from blr_core.design.profile import Profile
from blr_core.design.rows import Rows
from blr_core.families.family import Solution
from blr_core.families.noise.calendar import (
    PARTS,
    PERIOD_LENGTHS,
    is_passing,
    nest_of,
    part_of,
    series_names,
    step_of,
    successive,
    time_columns,
)
from blr_core.families.noise.family import Batch, NoiseFamily
from blr_core.inference.noise.drift import Drift, Timeline, drifting_ensemble, parameters
from blr_core.inference.noise.ensemble import Ensemble
from blr_core.inference.noise.posterior import NoisePosterior
from blr_core.notices import InputError, Notice, quote
from blr_core.rounding import stated

# Among a case's values. No column's name starts with a space.
TIME, SERIES = " time", " series"
_FEWEST_TIMES, _FEW_SERIES = 5, 3
_CELLS_FOR_FINE_GRID = 50_000


@dataclass(frozen=True)
class Drifting(NoiseFamily):
    """`along` is the time column, and `by` gives each of its labels a level of its own. Both are sought if `along`
    is not given. The first fit fixes the `step`, in days if it `is_date`, and `series` lists the labels seen.
    Beside a column of years, it takes any that numbers their months or quarters as `part` of the time.
    `passing` names the predictors whose latest value says little about their next, such as a promotion.
    `homes` pairs each other column of a group term with every series' label in it. Where the labels of `by`
    repeat from one outer group to the next, `nest` holds the columns of the group term that tells them apart."""

    along: str | None = None
    by: str | None = None
    step: float = field(default=0.0, repr=False)
    is_date: bool = field(default=False, repr=False)
    part: str | None = field(default=None, repr=False)
    series: tuple[str, ...] = field(default=(), repr=False)
    passing: tuple[str, ...] = field(default=(), repr=False)
    nest: tuple[str, ...] = field(default=(), repr=False)
    homes: tuple[tuple[str, tuple[str, ...]], ...] = field(default=(), repr=False)

    name = "drifting"
    title = "An amount that drifts over time"
    noise_words = "a standard deviation, drift included,"
    method = (
        "The drift's memory and its share of the noise were integrated out on a grid, without sampling. Given those, "
        "the posterior is exact."
    )

    def __post_init__(self) -> None:
        if not all(isinstance(each, str | None) for each in (self.along, self.by)):
            raise InputError('`along` and `by` each name one column, as in `Drifting(along="date", by="store")`.')
        for name in ("series", "passing", "nest"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        object.__setattr__(self, "homes", tuple((name, tuple(labels)) for name, labels in self.homes))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name in (self.along, self.part, *self.by_columns) if name))

    @property
    def by_columns(self) -> tuple[str, ...]:
        return self.nest or ((self.by,) if self.by else ())

    @property
    def by_name(self) -> str:
        """What a series is one of, such as `region:store`. Empty if there is just one."""
        return ":".join(self.by_columns)

    @property
    def time_column(self) -> str | None:
        return self.along

    @property
    def request(self) -> Drifting:
        return Drifting(self.along, self.by)

    @property
    def anonymous(self) -> Drifting:
        return replace(self, series=(), homes=())

    @property
    def period(self) -> str:
        """What a step is called."""
        if self.part:
            return self.part.lower() if self.step * PARTS[self.part.lower()] < 1.5 else "step"
        if self.is_date:
            return next((name for name, days in PERIOD_LENGTHS.items() if abs(self.step / days - 1) < 0.1), "step")
        name = str(self.along).lower().removesuffix("s")
        return name if name in PERIOD_LENGTHS and self.step == 1 else "step"

    def description(self, design: Design) -> str:
        own = f", with a level for each {quote(self.by_name)}" if self.by else ""
        return (
            f"Errors were modelled as a level that drifts along {quote(self.along)} (a Gaussian process with an "
            f"exponential kernel{own}), plus independent normal scatter."
        )

    def screened(self, rows: Rows) -> Rows:
        table, rows = rows.table, replace(rows, problems=list(rows.problems))
        if self.along:
            rows.refuse(self.along, "is blank", ~np.isfinite(self.times(table)))
        for name in self.by_columns:
            rows.refuse(name, "is blank", table.labelled(table.find(name))[0] < 0)
        return rows

    def times(self, table: Table) -> np.ndarray:
        """In days, or in the time column's units."""
        name = table.find(str(self.along))
        if table.kind(name) not in ("number", "date"):
            raise InputError(f"{quote(name)} must hold dates or numbers to be the time. Choose another column.")
        if self.step and self.is_date != (table.kind(name) == "date") and not table.is_blank(name).all():
            was = "dates" if self.is_date else "numbers"
            raise InputError(f"{quote(name)} holds {was} in the model, but not here. Correct that column.")
        times = table.columns[name].astype(float, copy=False)
        if self.part is None:
            return times
        if table.kind(part := table.find(self.part)) != "number":
            raise InputError(f"{quote(part)} holds numbers in the model, but not here. Correct that column.")
        return times + (table.columns[part] - 1) / PARTS[self.part.lower()]

    def time_text(self, time: float) -> str:
        if self.part:
            year, place = self.year_and_part(np.array(time))
            return f"{self.part.lower()} {place} of {year}"
        return date_text(time) if self.is_date else stated(time)

    def year_and_part(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = PARTS[str(self.part).lower()]
        year, place = np.divmod(np.round(times * parts).astype(int), parts)
        return year, place + 1

    def located(self, rows: Rows) -> Drifting:
        table, along, by = rows.table, self.along, self.by
        if along is None:
            if not (found := time_columns(table, rows.formula.response.column)):
                raise InputError(
                    "Drift needs a time column, and none was found: no dates, and no number named like `year` or "
                    '`week`. Name one (`Drifting(along="...")` in Python), or choose another family.'
                )
            along = found[0]
        timed = replace(self, along=along, part=self.part if self.step else part_of(table, along))
        if self.along is None:
            by = by or next(series_names(rows, along, timed.times(table)), None)
        if by is None and rows.formula.groupings and not self.step:
            by = max(rows.formula.groupings, key=lambda each: len(rows.labels[each.key])).columns[-1]
        if table.find(along) == table.find(rows.formula.response.column):
            raise InputError(f"{quote(along)} is the response, so it cannot be the time too. Choose another column.")
        return replace(timed, by=by, nest=self.nest if self.step or by is None else nest_of(rows, by))

    def settled(self, design: Design, rows: Rows) -> Drifting:
        table, result = rows.table, self
        if self.by:
            codes, labels = table.labelled_together(self.by_columns)
            seen = (labels[code] for code in np.unique(codes[rows.at()]).tolist())
            result = replace(self, series=GroupLevels(self.series, design.keep_case).extended(self.by, seen).labels)
            series = result._series_codes(design, labels)[codes[rows.at()]]
            result = replace(result, homes=result._homes(design, rows, series))
        if self.step:
            return result
        cases = result.with_inputs(design, rows).block()
        pairs = successive(cases[TIME], cases[SERIES])
        step = step_of(cases[TIME], pairs)
        if np.isnan(step) or len(np.unique(cases[TIME])) < _FEWEST_TIMES:
            within = f", and more than one for some {quote(self.by)}" if self.by else ""
            raise InputError(
                f"Drift needs at least {_FEWEST_TIMES} different values of {quote(self.along)}{within}. "
                "Choose another time column, or another family."
            )
        passing = [name for name in design.formula.predictors if is_passing(cases[name], pairs, name in design.levels)]
        is_date = table.kind(table.find(str(self.along))) == "date"
        return replace(result, step=step, is_date=is_date, passing=tuple(passing))

    def _homes(self, design: Design, rows: Rows, series: np.ndarray) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """With what these rows add. `series` holds each one's code."""
        table, homes = rows.table, dict(self.homes)
        for name in dict.fromkeys([*self.nest, *design.formula.group_columns]):
            if not match_name(name, [self.by_name]):
                codes, labels = table.labelled(table.find(name))
                own, earlier = np.full(len(self.series), "", object), homes.get(name, ())
                own[: len(earlier)] = earlier
                own[series] = np.array(labels, object)[codes[rows.at()]]
                homes[name] = tuple(own)
        return tuple(homes.items())

    def with_inputs(self, design: Design, rows: Rows) -> Rows:
        """A row to predict need not have a time or a series."""
        table, values = rows.table, dict(rows.values)
        if all(match_name(name, table.columns) for name in (self.along, self.part) if name):
            values[TIME] = self.times(table)
        if self.by is None:
            values[SERIES] = np.zeros(len(table), np.int32)
        elif all(match_name(name, table.columns) for name in self.by_columns):
            codes, labels = table.labelled_together(self.by_columns)
            values[SERIES] = self._series_codes(design, labels)[codes]
        return replace(rows, values=values)

    def _series_codes(self, design: Design, labels: list[str] | tuple[str, ...]) -> np.ndarray:
        """Negative for a new one, with one more at the end for a blank."""
        return np.append(GroupLevels(self.series, design.keep_case).codes(labels), np.int32(-1))

    def situation(self, design: Design, cases: EncodedCases) -> tuple[np.ndarray, ...]:
        """The time, in steps, and the series. Where a table did not give them, a case's predictors and group may."""
        times, series = np.full(1, np.nan), np.full(1, -1 if self.by else 0)
        if (along := match_name(str(self.along), design.formula.predictors)) and along not in design.levels:
            times = cases[along] + self._within_year(design, cases)
        if self.by and SERIES not in cases:
            if name := match_name(self.by_name, design.levels):
                series = self._series_codes(design, design.levels[name])[cases[name]]
            for grouping in design.formula.groupings:
                if grouping.key in cases and (labels := self._series_of(design, grouping)) is not None:
                    series = self._series_codes(design, labels)[np.maximum(cases[grouping.key], -1)]
        return cases.get(TIME, times) / self.step, cases.get(SERIES, series)

    def _series_of(self, design: Design, grouping: Grouping) -> list[str] | None:
        """The series that each level of a grouping is, or None if its levels are not series."""
        labels = design.groups[grouping.name].labels
        if match_name(self.by_name, [grouping.name]):
            return list(labels)
        if (by := match_name(self.by_name, grouping.columns)) is None:
            return None
        homes = dict(self.homes) | {by: self.series}
        if not homes.keys() >= set(grouping.columns):
            return None
        joined = map(":".join, zip(*(homes[name] for name in grouping.columns), strict=True))
        series = dict(zip(joined, self.series, strict=True))
        return [series.get(label, "") for label in labels]

    def _within_year(self, design: Design, cases: EncodedCases) -> np.ndarray | float:
        if self.part is None:
            return 0.0
        if (name := match_name(self.part, design.formula.predictors)) is None:
            return np.nan
        places = as_numbers(list(design.levels[name]))[cases[name]] if name in design.levels else cases[name]
        return (places - 1) / PARTS[self.part.lower()]

    def notices(self, design: Design, profile: Profile, solution: Solution) -> tuple[Notice, ...]:
        span = profile.ranges.get(match_name(str(self.along), design.formula.predictors) or "")
        # A few long series can still tell a shared trend from their own drifts.
        if span is None or len(self.series) > _FEW_SERIES:
            return ()
        if solution.settings(0.8)["memory"].upper < (span.high - span.low) / 4:
            return ()
        text = (
            f"The level may drift for as long as the series lasts, so a trend in {quote(self.along)} cannot be told "
            "from drift. Trust its interval less than the others."
        )
        return (Notice(text, "design", warning=True),)

    def _line(self, batch: Batch) -> Timeline:
        """Groups are eliminated one at a time, which needs their noise to be independent."""
        line = Timeline.of(*batch.situation)
        for grouping, codes in zip(batch.plain.design.formula.groupings, batch.block.codes, strict=True):
            if (codes[line.order] != np.repeat(codes[line.order[line.starts]], line.ends - line.starts + 1)).any():
                raise InputError(
                    f"With drift, each series must lie within one {quote(grouping.name)}. Give each "
                    f"{quote(grouping.name)} its own series, or write it as a category in place of a group term."
                )
        return line

    def _first(self, batch: Batch) -> Ensemble:
        weighing, series, width = batch.plain.weighing(), max(len(self.series), 1), len(batch.block.columns)
        cells = width * (len(batch.block) + 20 * (width + series))
        is_costly = weighing.is_penalised or cells > _CELLS_FOR_FINE_GRID
        return drifting_ensemble(batch.block, self._line(batch), series, weighing, is_costly)

    def _later(self, earlier: Ensemble, batch: Batch) -> Ensemble:
        drift, line = earlier.noise, self._line(batch)
        assert isinstance(drift, Drift)
        last = drift.last_times(line.series)
        if (is_early := line.times[line.starts] < last).any():
            end = float(f"{last[is_early][0] * self.step:.13g}")
            raise InputError(
                f"This model follows a level through time, so added rows cannot come before its last "
                f"{quote(self.along)}, {self.time_text(end)}. Add only later rows, or "
                "fit all the rows afresh as one table."
            )
        return earlier.with_rows(*drift.after(batch.block.take(line.order), line, max(len(self.series), 1), batch.keep))

    def _settings(self, posterior: NoisePosterior) -> dict[str, np.ndarray]:
        """The memory is the time in which half of the level is lost, in days or in the time column's units."""
        noise, (log_memory, level, scatter) = posterior.setting_draws[0], parameters(posterior.noise_draws)
        return {
            "drift sd": noise * np.sqrt(level),
            "scatter sd": noise * np.sqrt(scatter),
            "memory": self.step * np.log(0.5) / log_memory,
        }
