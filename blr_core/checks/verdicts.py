"""Whether the model's assumptions hold. A check fails only if the fault is both clear and large."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from blr_core import limits
from blr_core.checks.loo import LeaveOneOut, leave_one_out
from blr_core.data.table import Table
from blr_core.design.formula import Factor, Formula, Precision
from blr_core.model.fitting import fit_model
from blr_core.model.model import Model
from blr_core.notices import InputError, Notice, quote, quote_all
from blr_core.priors import Automatic

_ALPHA = 0.005
_FEWEST_ROWS = 10
_CELLS = 2_000_000


@dataclass(frozen=True)
class Remedy:
    label: str
    formula: Formula | None = None
    row_weights: Precision | None = None


@dataclass(frozen=True)
class Verdict:
    check: str
    failed: bool
    text: str
    remedies: tuple[Remedy, ...] = ()


def verdicts_of(model: Model, sample: Table) -> list[Verdict]:
    """With too few rows to judge residuals, only collinearity is checked.

    Columns that the data cannot tell apart, and a response of two values, have warnings of their own.
    """
    collinearity = [] if model.setting.aliased or model.setting.spectrum.dof < 2 else [_collinearity(model)]
    try:
        loo = leave_one_out(model, sample)
    except InputError:
        return collinearity
    is_perfect = model.setting.spectrum.rss < 1e4 * model.moments.rounding
    if is_perfect or loo.scored.sum() < _FEWEST_ROWS or model.setting.spectrum.dof < 5:
        return collinearity
    is_binary = model.profile.ranges[model.design.formula.response.column].is_binary
    return [_curvature(loo), *([] if is_binary else [_spread(loo), _tails(loo)]), _order(loo), *collinearity]


class PendingChecks:
    """A model's `review`. Checking costs more than fitting, so it waits to be asked, and then lets the rows go.

    Residuals are taken under the Automatic prior, so that a poor prior is not blamed on the formula.
    """

    def __init__(self, model: Model, sample: Table) -> None:
        self._waiting: tuple[Model, Table] | None = replace(model, prior=Automatic()), sample
        self._verdicts: list[Verdict] = []

    @property
    def verdicts(self) -> list[Verdict]:
        if waiting := self._waiting:
            self._verdicts, self._waiting = verdicts_of(*waiting), None
        return self._verdicts

    def __call__(self) -> tuple[Notice, ...]:
        return tuple(Notice(verdict.text, "check", warning=True) for verdict in self.verdicts if verdict.failed)


def _curvature(loo: LeaveOneOut) -> Verdict:
    """An F test of two more bends along each number, given all that is already in the model."""
    model, design = loo.model, loo.model.design
    places = np.flatnonzero(loo.scored)
    places = places[:: 1 + len(places) // max(_CELLS // len(model.names), 5 * len(model.names))]
    cases, weights = loo.rows.block(places), loo.rows.precisions_at(places)
    roots = np.ones(len(places)) if weights is None else np.sqrt(weights)
    white = model.posterior.inverse.T @ model.predictor.centred(cases, len(places)) * roots
    values, vectors = np.linalg.eigh(white @ white.T)
    kept = values > 1e-10 * values[-1]
    basis = (vectors[:, kept] / np.sqrt(values[kept])).T @ white
    residual = (loo.observed - loo.predicted.centre)[places] * (1 - loo.leverage[places]) * roots
    residual -= basis @ residual @ basis
    spare = len(places) - len(basis) - 2
    numbers = [f for f in design.formula.factors if f.column not in design.levels and f.basis != "fourier"]
    worst, largest = None, 0.02
    for factor in numbers if spare >= 3 else ():
        x = design.measure(factor, cases[factor.column].astype(float))
        scaled = 2 * (x - x.min()) / (np.ptp(x) or 1) - 1
        bends = chebyshev.chebvander(scaled, factor.size + 2).T[-2:] * roots
        along = bends @ basis.T
        gram, toward = bends @ bends.T - along @ along.T, bends @ residual
        sizes, directions = np.linalg.eigh(gram)
        new = sizes > 1e-9 * (roots @ roots)
        share = np.sum((toward @ directions)[new] ** 2 / sizes[new]) / max(residual @ residual, 1e-300)
        if share > largest and special.betainc(spare / 2, new.sum() / 2, max(1 - share, 0)) < _ALPHA / len(numbers):
            worst, largest = factor, share
    if worst is None:
        return Verdict("Curvature", False, "No bend is left in the residuals.")
    if worst.basis is None:
        curves = [replace(worst, basis="poly", size=2), replace(worst, basis="spline", size=4)]
    else:
        curves = [replace(worst, basis="spline", size=min(2 * worst.size + 2, limits.CURVE_SIZE))]
    distinct = len(np.unique(cases[worst.column]))
    remedies = tuple(
        Remedy(f"Use {quote(curve.text())}", design.formula.swapped(worst, curve))
        for curve in curves
        if curve.size < distinct and curve != worst
    )
    return Verdict("Curvature", True, (
        f"The relation with {quote(worst.column)} bends in a way that the model misses, which accounts for "
        f"{largest:.0%} of the scatter. Try a {'more flexible ' * bool(worst.basis)}curve."
    ), remedies)  # fmt: skip


def _may_take_log(model: Model) -> bool:
    return not model.design.is_logged and model.profile.ranges[model.design.formula.response.column].low > 0


def _spread(loo: LeaveOneOut) -> Verdict:
    """The size of the residuals against the rank of the fit and of each number, and across each category."""
    model, design = loo.model, loo.model.design
    places = np.flatnonzero(loo.scored)
    places = places[:: 1 + len(places) * (len(design.formula.predictors) + 1) // (_CELLS // 8)]
    cases, sizes = loo.rows.block(places), np.abs(loo.residuals[places])
    # Its own residual moves a row's leave-one-out prediction, so the in-sample fit is the fair yardstick.
    fitted = (loo.predicted.centre + loo.leverage * (loo.observed - loo.predicted.centre))[places]
    axes = {None: fitted} | {name: cases[name] for name in design.formula.predictors} if design.formula.terms else {}
    tame = np.sqrt(sizes) - np.sqrt(sizes).mean()
    worst, largest, is_rising = None, 1.0, True
    for name, x in axes.items():
        if name in design.levels:
            counts = np.bincount(x)
            groups = np.flatnonzero(counts >= 5)
            explained, freedom = (
                np.sum(np.bincount(x, tame) ** 2 / np.maximum(counts, 1)),
                int(np.count_nonzero(counts)) - 1,
            )
            spreads = np.sort(np.bincount(x, sizes)[groups] / counts[groups])
            ratio = spreads[-1] / max(spreads[0], 1e-300) if len(groups) > 1 else 1
        else:
            _, inverse, counts = np.unique(x, return_inverse=True, return_counts=True)
            ranks = ((np.cumsum(counts) - counts / 2) / len(x) - 0.5)[inverse]
            explained, freedom = (ranks @ tame) ** 2 / max(ranks @ ranks, 1e-300), 1
            low, high = np.quantile(ranks, [1 / 3, 2 / 3])
            ratio = sizes[ranks >= high].mean() / max(sizes[ranks <= low].mean(), 1e-300)
        size, spare = max(ratio, 1 / max(ratio, 1e-300)), len(x) - freedom - 1
        if size > max(largest, 1.5) and freedom and spare > 0:
            chance = special.betainc(spare / 2, freedom / 2, np.clip(1 - explained / max(tame @ tame, 1e-300), 0, 1))
            if chance < 2 * _ALPHA / len(axes):
                worst, largest, is_rising = name, size, ratio > 1
    if largest == 1:
        return Verdict("Even spread", False, "The scatter is about the same everywhere.")
    response, remedies = design.formula.response, []
    if is_rising and _may_take_log(model) and not design.precision:
        logged = replace(design.formula, response=Factor(response.column, "log"))
        with suppress(InputError):
            rival = fit_model(loo.rows.table, str(logged))[0]
            if leave_one_out(rival, loo.rows.table).score > loo.score:
                remedies.append(Remedy(f"Model {quote(logged.response.text())}", logged))
    advice = "a log of the response, or " * bool(remedies) + (
        "other row weights" if design.precision else "row weights"
    )
    lone = design.formula.predictors[0] if len(design.formula.predictors) == 1 else None
    column = worst or lone
    if is_rising and column and column not in design.levels | design.clocks and model.profile.ranges[column].low >= 0:
        offers = {Precision(column, -1), Precision(column, -2)} - {design.precision}
        zeros = np.mean(cases[column] == 0)
        cost = ", leaving out those at 0" if zeros else ""
        if zeros <= 0.25:
            remedies += [Remedy(f"Weight rows by {quote(each)}{cost}", None, each) for each in sorted(offers, key=str)]
    where = "the fitted value" if worst is None else quote(worst)
    how = "differs across" if worst in design.levels else "grows with" if is_rising else "shrinks with"
    return Verdict("Even spread", True, (
        f"The scatter {how} {where}, by a factor of about {largest:.2g}, so intervals are too wide in some "
        f"places and too narrow in others. Try {advice}."
    ), tuple(remedies))  # fmt: skip


def _tails(loo: LeaveOneOut) -> Verdict:
    """Geary's ratio of mean absolute to root mean square residual, which is 0.80 for normal noise."""
    residuals = ((loo.observed - loo.predicted.centre) * np.sqrt(1 - loo.leverage))[loo.scored]
    weights = loo.rows.precisions_at()
    residuals = residuals * (1 if weights is None else np.sqrt(weights[loo.scored]))
    rows, squares = len(residuals), residuals @ residuals
    ratio = np.abs(residuals).sum() / np.sqrt(rows * squares)
    is_heavy = ratio < 0.765 and (np.sqrt(2 / np.pi) - ratio) * np.sqrt(rows) / 0.2123 > -special.ndtri(_ALPHA)
    is_wild = 2 * rows * special.stdtr(loo.predicted.dof, -np.abs(loo.residuals[loo.scored]).max()) < _ALPHA
    # Wild rows outside a sample show as a noise level that the sample's own residuals cannot account for.
    is_hidden = rows < loo.model.n_rows / 1.01 and squares / rows < 0.7 * loo.model.posterior.noise**2
    if not (is_heavy or is_hidden or (is_wild and np.max(residuals**2) > 0.05 * squares)):
        return Verdict("Tails", False, "Large misses are about as rare as the intervals assume.")
    return Verdict("Tails", True, (
        "The residuals have heavy tails: a few rows miss by far more than the intervals allow for. "
        f"Look at the most surprising rows for errors{', or try a log of the response' * _may_take_log(loo.model)}."
    ))  # fmt: skip


def _order(loo: LeaveOneOut) -> Verdict:
    """The correlation of each residual with the one before, in the order of the file and of its dates."""
    table, residuals = loo.rows.table, np.clip(loo.residuals[loo.scored], -4, 4)
    residuals = residuals - residuals.mean()
    orders = {"the file's order": residuals}
    for name in table.names("date")[:2]:
        orders[f"the order of {quote(name)}"] = residuals[
            np.argsort(table.columns[name][loo.rows.at()][loo.scored], kind="stable")
        ]
    links = {order: each[1:] @ each[:-1] / max(each @ each, 1e-300) for order, each in reversed(orders.items())}
    order = max(links, key=lambda order: links[order])
    if links[order] < max(0.2, -special.ndtri(_ALPHA) / np.sqrt(len(residuals))):
        return Verdict("Independence", False, "Neighbouring rows' residuals are unrelated.")
    link = min(links[order], 0.99)
    return Verdict("Independence", True, (
        f"Residuals follow each other in {order} (correlation {link:.2f}), so the weights' intervals are too narrow, "
        f"perhaps {np.sqrt((1 + link) / (1 - link)):.1f} times. Add a trend, a season or the missing group, "
        "or average the rows over longer periods."
    ))  # fmt: skip


def _collinearity(model: Model) -> Verdict:
    """Variance inflation of each number's main effect. A curve's own columns do not count against it."""
    design, moments, first = model.design, model.setting.moments, int(model.design.formula.intercept)
    columns, terms = list[int](), dict[int, str]()
    for term, span in design.spans.items():
        if len(term) == 1 and term[0].column in design.levels:
            columns += span[len(span) == len(design.levels[term[0].column]) :]
        elif len(term) == 1 and term[0].basis in (None, "poly") and term[0].column not in terms.values():
            terms[len(columns)] = term[0].column
            columns.append(span[0])
    inflation = {}
    if terms:
        factor = moments.select([column - first for column in columns]).factor[:-1, :-1]
        if factor.diagonal().all():
            inflations = (np.linalg.inv(factor / np.linalg.norm(factor, axis=0)) ** 2).sum(axis=1)
            adjusted = inflations * (moments.count - len(columns)) / (moments.count - 1)
            inflation = {name: adjusted[place] for place, name in terms.items() if adjusted[place] > 10}
    if not inflation:
        return Verdict("Collinearity", False, "No number among the predictors is nearly a combination of the others.")
    worst, formula = max(inflation, key=lambda name: inflation[name]), design.formula
    fewer = replace(formula, terms=tuple(term for term in formula.terms if all(f.column != worst for f in term)))
    return Verdict("Collinearity", True, (
        f"The other predictors nearly determine {quote_all(inflation)}. This collinearity makes single weights' "
        f"intervals up to {np.sqrt(inflation[worst]):.2g} times wider. Predictions are not harmed. "
        "Drop one to read the rest."
    ), (Remedy(f"Drop {quote(worst)}", fewer),))  # fmt: skip
