"""An amount, with independent normal noise."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from blr_core.design.design import Design
from blr_core.design.rows import Rows
from blr_core.families.conjugate import ConjugateSolution
from blr_core.families.family import Family, Solution
from blr_core.families.links import Link, Log, ShiftedLog
from blr_core.families.penalised import PenalisedSolution
from blr_core.inference.memory import Memory
from blr_core.inference.mixed.group_sums import group_sums_of
from blr_core.inference.moments import Moments, moments_of
from blr_core.notices import quote
from blr_core.priors.prior import Prior, PriorContext


@dataclass(frozen=True)
class Normal(Family):
    name = "normal"
    title = "An amount with plain scatter"
    reads_back = True
    checks: ClassVar[tuple[str, ...]] = ("Tails", "Curvature", "Even spread", "Groups", "Independence", "Collinearity")

    def link(self, design: Design) -> Link:
        response = design.formula.response
        if response.shift:
            return ShiftedLog(response.shift)
        return Log() if response.transform == "log" else Link()

    def description(self, design: Design) -> str:
        variance = "equal variance"
        if design.precision:
            variance = f"variance inversely proportional to {quote(design.precision)}"
        given = ", given the groups' effects" if design.formula.groupings else ""
        return f"Errors were modelled as independent and normal with {variance}{given}."

    def reduce(
        self, design: Design, rows: Rows, places: np.ndarray | None = None, shares: np.ndarray | None = None
    ) -> Moments:
        def read(start: int, stop: int) -> tuple[list[np.ndarray], np.ndarray | None]:
            place = slice(start, stop) if places is None else places[start:stop]
            cases, weights = rows.block(place), rows.precisions_at(place)
            if shares is not None:
                weights = np.maximum(shares[start:stop], 1e-150) * (1 if weights is None else weights)
            return [*design.columns(cases), design.response(cases)], weights

        is_stored = design.is_plain and rows.kept is None and places is None
        moments = moments_of(len(rows) if places is None else len(places), design.n_columns + 1, read, is_stored)
        if (groupings := design.formula.groupings) and moments.count:
            codes = [rows.values[each.key][rows.at(slice(None) if places is None else places)] for each in groupings]
            sizes = [len(design.groups[each.name]) for each in groupings]
            slopes = [
                tuple(place - design.formula.intercept for place in design.slope_places(each)) for each in groupings
            ]
            moments = replace(moments, detail=group_sums_of(read, moments.means, codes, sizes, slopes))
        if shares is None:
            return moments
        weights = rows.precisions_at(slice(None) if places is None else places)
        return replace(moments, count=shares.sum(), log_weights=0.0 if weights is None else shares @ np.log(weights))

    def solve(self, design: Design, memory: Memory, prior: Prior, context: PriorContext) -> Solution:
        if design.is_penalised:
            return PenalisedSolution(design, memory, prior, context)
        return ConjugateSolution(memory, prior, context)
