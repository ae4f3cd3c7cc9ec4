"""Running the checks in an order that keeps one fault from passing for another."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from blr_core.checks import events, faults, likeness
from blr_core.checks.loo import LeaveOneOut, leave_one_out
from blr_core.data.table import Table
from blr_core.design.learning import rows_for
from blr_core.families import Robust
from blr_core.model.fitting import fit_model
from blr_core.model.model import Model
from blr_core.model.specification import Specification
from blr_core.notices import InputError

type Fault = (
    faults.Bend
    | faults.UnevenScatter
    | faults.HeavyTails
    | faults.Following
    | faults.Collinear
    | events.Miscalibrated
    | events.ExcessZeros
    | likeness.Likeness
    | likeness.DifferingSlope
    | likeness.Confounding
)

_OF_RESIDUALS = {
    "Tails": faults.heavy_tails,
    "Chances": events.miscalibration,
    "Zeros": events.excess_zeros,
    "Curvature": faults.bend,
    "Even spread": faults.uneven_scatter,
    "Groups": likeness.grouping_fault,
    "Independence": faults.following,
}
_FEWEST_TO_TEST, _FEWEST_TO_CLEAR = 10, 20
_MOST_NAMED = 5
_MOST_TO_UNMASK = 2000
# In the total log score.
_CLEAR_GAIN = 7
# In standard errors.
_PLAIN_ERROR, _REMOTE_ERROR = 10, 4


@dataclass(frozen=True, eq=False)
class Examination:
    """`findings` has the fault, or None, for each check that could tell. `untold` names those that could not.

    `loo` is what the residuals were taken from: a fit without any rows that are plainly wrong.
    """

    findings: dict[str, Fault | None]
    untold: tuple[str, ...] = ()
    loo: LeaveOneOut | None = None

    @property
    def failed(self) -> set[str]:
        return {check for check, fault in self.findings.items() if fault}


def examine(model: Model, sample: Table) -> Examination:
    """Columns that the data cannot tell apart, and a response of two values, have warnings of their own."""
    columns, findings = model.columns, dict[str, Fault | None]()
    if not columns.aliased and columns.spare_rows >= 2 and "Collinearity" in model.family.checks:
        findings["Collinearity"] = faults.collinearity(model)
    checks = [check for check in model.family.checks if check in _OF_RESIDUALS]
    if model.profile.ranges[model.design.formula.response.column].is_binary:
        checks = [check for check in checks if check not in ("Tails", "Even spread")]
    if model.design.tally and model.design.tally.frequency:  # A row's copies would seem to follow each other.
        checks = [check for check in checks if check not in ("Independence", "Groups")]
    try:
        loo = leave_one_out(model, sample)
    except InputError:
        return Examination(findings, tuple(checks))
    spare = columns.spare_rows + len(loo.observed) - min(len(sample), len(loo.observed))
    if columns.fit_is_perfect or len(loo.observed) < _FEWEST_TO_TEST or spare < 5:
        return Examination(findings, tuple(checks))
    loo, of_residuals = _residual_findings(loo, checks)
    bend, alike = of_residuals.get("Curvature"), of_residuals.get("Groups")
    if isinstance(bend, faults.Bend) and isinstance(alike, likeness.Likeness) and bend.factor.column == alike.column:
        del of_residuals["Groups"]  # Rows at one point of a missed curve miss it alike.
    if _is_echo(of_residuals):
        del of_residuals["Independence"]
    if min(loo.scored.sum(), spare + 5) < _FEWEST_TO_CLEAR:
        failed = {check: fault for check, fault in of_residuals.items() if fault}
        return Examination(failed | findings, tuple(check for check in checks if check not in failed), loo)
    return Examination(of_residuals | findings, (), loo)


def _is_echo(findings: dict[str, Fault | None]) -> bool:
    """Residuals follow each other along a missed curve, and down a file that is sorted by its groups."""
    following, bend = findings.get("Independence"), findings.get("Curvature")
    if not isinstance(following, faults.Following):
        return False
    if following.time is None:
        return bool(findings.get("Groups") or bend)
    return isinstance(bend, faults.Bend) and bend.factor.column == following.time


def _residual_findings(loo: LeaveOneOut, checks: list[str]) -> tuple[LeaveOneOut, dict[str, Fault | None]]:
    """Wrong rows come first, since one mistyped value looks like a curve, and a curve would then hide it.

    But a model of the wrong shape has wild rows too. So rows are blamed only if all is well without them, or if they
    miss by more than any shape would explain.
    """
    searches = (_without_remote_rows, without_wild_rows) if "Tails" in checks else ()
    for search in searches:
        rest, lines = search(loo)
        if lines:
            findings: dict[str, Fault | None] = {check: _OF_RESIDUALS[check](rest) for check in checks}
            is_misshapen = any(findings.get(check) for check in ("Tails", "Curvature", "Even spread"))
            is_plain_error = search is without_wild_rows and np.abs(loo.residuals).max() > _PLAIN_ERROR
            if is_plain_error or not is_misshapen:
                return rest, findings | {"Tails": faults.HeavyTails(tuple(sorted(lines)))}
    findings = {check: _OF_RESIDUALS[check](loo) for check in checks}
    if searches and any(findings.get(check) for check in ("Curvature", "Even spread", "Independence")):
        rest, lines = _without_masked_rows(loo)
        if lines and not _OF_RESIDUALS["Curvature"](rest) and not _OF_RESIDUALS["Even spread"](rest):
            own: dict[str, Fault | None] = {check: _OF_RESIDUALS[check](rest) for check in checks}
            return rest, own | {"Tails": faults.HeavyTails(tuple(sorted(lines)))}
    return loo, findings


def _without_masked_rows(loo: LeaveOneOut) -> tuple[LeaveOneOut, list[int]]:
    """Several wrong rows hide one another, and pass for a curve. Only a fit that discounts them shows them up."""
    model, table = loo.model, loo.rows.table
    if not model.is_conjugate or len(loo.observed) > _MOST_TO_UNMASK:
        return loo, []
    with suppress(InputError):
        robust = leave_one_out(*refit(replace(model.specification, family=Robust()), table))
        lines = robust.rows.lines[robust.discounted].tolist()
        # Rows that miss on both sides drag nothing, and are more likely just the loud end of uneven scatter.
        is_one_sided = abs(np.sign(robust.residuals[robust.discounted]).sum()) > 0.7 * len(lines)
        if is_one_sided and (robust.score - loo.score) * len(loo.observed) > _CLEAR_GAIN:
            return leave_one_out(*refit(model.specification, table.without_lines(lines))), lines
    return loo, []


def _without_remote_rows(loo: LeaveOneOut) -> tuple[LeaveOneOut, list[int]]:
    """A mistyped predictor drags the fit and the prior's scale to itself, so only a fit without it can show it up."""
    places, table = faults.remote_rows(loo), loo.rows.table
    if not 0 < len(places) <= _MOST_NAMED:
        return loo, []
    with suppress(InputError):
        others = refit(loo.model.specification, table.without_lines(loo.rows.lines[places].tolist()))[0]
        remote = rows_for(others.design, table.take(np.flatnonzero(np.isin(table.lines, loo.rows.lines[places]))))
        misses = others.predictor.as_new(remote).residuals(others.design.response(remote.block()))
        if lines := remote.lines[np.abs(misses) > _REMOTE_ERROR].tolist():
            rest, more = without_wild_rows(leave_one_out(*refit(loo.model.specification, table.without_lines(lines))))
            return rest, lines + more
    return loo, []


def without_wild_rows(loo: LeaveOneOut) -> tuple[LeaveOneOut, list[int]]:
    lines: list[int] = []
    with suppress(InputError):
        while len(lines) < _MOST_NAMED and (row := faults.wildest_row(loo)) is not None:
            line = int(loo.rows.lines[row])
            loo = leave_one_out(*refit(loo.model.specification, loo.rows.table.without_lines([line])))
            lines.append(line)
            if loo.model.columns.fit_is_perfect:
                break
    return loo, lines


def refit(specification: Specification, table: Table) -> tuple[Model, Table]:
    return fit_model(table, specification)[0], table
