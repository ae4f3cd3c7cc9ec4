"""What uneven scatter follows: a category, or one number that is worked out from a row's predictors."""

from dataclasses import dataclass, replace

import numpy as np

from blr_core.design.design import Design, EncodedCases
from blr_core.design.formula import Factor, Formula
from blr_core.notices import InputError, quote
from blr_core.rounding import outward

MOST_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Axis:
    """The number is `constant + weights·columns` under its own `design`, which the first fit freezes.

    With `is_log`, it is the log of that. `z` is its distance from `middle` in `spread`s, and lay within `ends`.
    A category has no weights, and its `z` is its level.
    """

    design: Design
    weights: tuple[float, ...] = ()
    constant: float = 0.0
    is_log: bool = False
    middle: float = 0.0
    spread: float = 1.0
    ends: tuple[float, float] = (0.0, 0.0)

    @staticmethod
    def of_column(design: Design, name: str) -> Axis:
        formula = Formula(design.formula.response, ((Factor(name),),))
        levels = {name: design.levels[name]} if name in design.levels else {}
        clocks = {name: design.clocks[name]} if name in design.clocks else {}
        return Axis(Design(formula, None, levels, clocks, keep_case=design.keep_case), () if levels else (1.0,))

    @staticmethod
    def of_prediction(design: Design, weights: np.ndarray, constant: float) -> Axis:
        own = replace(design, formula=replace(design.formula, groupings=()), groups={})
        return Axis(own, tuple(weights.tolist()), constant)

    @property
    def levels(self) -> tuple[str, ...]:
        """Empty for a number."""
        return () if self.weights else next(iter(self.design.levels.values()))

    def with_levels_of(self, design: Design) -> Axis:
        """A category's new levels come last, so that the others keep their places."""
        name = self.design.formula.predictors[0] if self.levels else ""
        labels = design.levels.get(name, ())
        if not labels or min(codes := self.design.level_codes(name, labels)) >= 0:
            return self
        levels = (*self.levels, *(label for label, code in zip(labels, codes, strict=True) if code < 0))
        if len(levels) > 2 * MOST_LEVELS:
            raise InputError(
                f"{quote(name)} would have too many levels for each to have its own scatter. Fit all the rows afresh."
            )
        return replace(self, design=replace(self.design, levels={name: levels}))

    def recoded(self, design: Design, cases: EncodedCases) -> dict[str, np.ndarray] | None:
        """Cases coded for another design, with −1 for a level that is new to this one. None if they lack a column."""
        own = {}
        for name in self.design.formula.predictors:
            if name not in cases or (name in design.levels) != (name in self.design.levels):
                return None
            own[name] = cases[name]
            if name in design.levels:
                own[name] = np.array(self.design.level_codes(name, design.levels[name]))[cases[name]]
        return own

    def _number(self, cases: EncodedCases) -> np.ndarray:
        values = np.full(1, self.constant)
        with np.errstate(all="ignore"):
            for weight, column in zip(self.weights, self.design.columns(cases), strict=True):
                values = values + weight * column
            return np.log(np.maximum(values, 1e-300)) if self.is_log else values

    def z(self, cases: EncodedCases) -> np.ndarray:
        if self.levels:
            return cases[self.design.formula.predictors[0]]
        return np.nan_to_num((self._number(cases) - self.middle) / self.spread)

    def forms(self, cases: EncodedCases) -> list[Axis]:
        """Standardised over these rows: its log if it has one, and then itself. Empty if it does not vary."""
        if self.levels:
            return [self]
        values = self._number(cases)
        if np.ptp(values) <= 1e-9 * np.abs(values).max():
            return []
        forms = [self]
        if values.min() >= 0 and not self.design.clocks and (values > values.min()).any():
            # A blank standard has no log, so it is taken to scatter much as the smallest real one does.
            shift = 0.0 if values.min() > 0 else float(f"{values[values > 0].min():.1g}")
            forms.insert(0, replace(self, is_log=True, constant=self.constant + shift))
        return [form._standardised(cases) for form in forms]

    def _standardised(self, cases: EncodedCases) -> Axis:
        values = self._number(cases)
        middle, spread = float(values.mean()), float(values.std())
        ends = outward(float(values.min() - middle) / spread, float(values.max() - middle) / spread)
        return replace(self, middle=middle, spread=spread, ends=ends)
