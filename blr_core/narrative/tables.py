"""Result tables as text, rounded for reading. Downloads use the unrounded ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from blr_core.answers.textbook import PointEstimates
from blr_core.checks.line_names import LineNames
from blr_core.checks.loo import LeaveOneOut
from blr_core.data.cells import column_names, match_name
from blr_core.data.columns.dates import date_text
from blr_core.data.table import Table
from blr_core.design.formula import Formula, term_name
from blr_core.inference.distribution import Distribution
from blr_core.model.answering.prediction import COLUMNS
from blr_core.model.model import Model
from blr_core.narrative.about_events import level_text
from blr_core.narrative.phrases import band_names
from blr_core.notices import as_plain_text, listing
from blr_core.rounding import bracketed, chance, factor, percent, rounded, stated, with_interval


def weights_table(summary: pd.DataFrame, level: float, ratio: str = "") -> pd.DataFrame:
    """From `Model.summary`, or from a search's averaged weights. `ratio` is what a weight is the log of."""
    texts = [with_interval(*row) for row in summary[["mean", "lower", "upper"]].to_numpy().tolist()]
    columns = {
        "Weight": list(summary.index),
        "Mean": [centre for centre, _, _ in texts],
        "SD": ["does not exist" if np.isinf(sd) else rounded(sd, sd) for sd in summary["sd"]],
        f"{percent(level)} interval": [f"{low} to {high}" for _, low, high in texts],
    }
    if ratio:
        ratios = np.exp(np.clip(summary[["mean", "lower", "upper"]].to_numpy(), -200, 200)).tolist()
        pairs = zip(summary.index, ratios, strict=True)
        columns[ratio.capitalize()] = ["" if name == "Intercept" else bracketed(*row) for name, row in pairs]
    if "p_positive" in summary:
        columns["Chance above 0"] = [chance(each) for each in summary["p_positive"]]
    return pd.DataFrame(columns)


def _estimates(weights: Distribution, level: float, as_ratios: bool = False) -> list[str]:
    rows = np.transpose([weights.mean, *weights.interval(level)])
    return [bracketed(*row) for row in (np.exp(np.clip(rows, -200, 200)) if as_ratios else rows).tolist()]


def influence_table(model: Model, level: float) -> pd.DataFrame:
    """The data's own estimate is shown only beside a prior that could make the posterior differ from it."""
    prior, to_raw, as_ratios = model.solution.prior_picture, model.design.to_raw, bool(model.link.ratio)
    columns = {
        model.link.ratio.capitalize() or "Weight": model.names,
        f"Prior ({percent(level)})": _estimates(prior.combine(to_raw), level, as_ratios) if prior else "flat",
    }
    if not model.prior.is_neutral and (alone := model.data_alone):
        columns[f"Data alone ({percent(level)})"] = _estimates(alone.combine(to_raw), level, as_ratios)
    columns[f"Posterior ({percent(level)})"] = _estimates(model.weights, level, as_ratios)
    columns["From the prior"] = [chance(share) if share else "0%" for share in model.solution.prior_shares]
    is_baseline_first = as_ratios and model.design.formula.intercept and len(model.names) > 1
    return pd.DataFrame(columns)[int(is_baseline_first) :]  # An intercept is no ratio.


def movement_table(before: Model, after: Model, level: float) -> pd.DataFrame:
    """How far each weight moved, in its earlier standard errors."""
    old = dict(zip(before.names, _estimates(before.weights, level), strict=True))
    known = pd.DataFrame({"centre": before.weights.mean, "scale": before.weights.spread}, before.names)
    known = known.reindex(after.names)
    moves = (after.weights.mean - known["centre"]) / known["scale"]
    return pd.DataFrame(
        {
            "Weight": after.names,
            "Before": [old.get(name, "new") for name in after.names],
            "After": _estimates(after.weights, level),
            "Moved, in SDs": ["" if np.isnan(move) else rounded(move, 1, signed=True) for move in moves],
        }
    )


def estimates_table(model: Model, estimates: PointEstimates, level: float) -> pd.DataFrame:
    columns = {
        name[0].upper() + name[1:]: [
            *map(rounded, values, model.weights.spread / 10, strict=True),
            rounded(estimates.noise.get(name, np.nan)),
        ]
        for name, values in estimates.table.items()
    }
    columns["Ridge"][-1] = ""
    posterior = [*_estimates(model.weights, level), bracketed(*model.noise(level))]
    return pd.DataFrame({"Weight": [*model.names, "(noise SD)"], **columns, f"Posterior ({percent(level)})": posterior})


def unusual_rows(loo: LeaveOneOut, by_influence: bool, lines: LineNames, most: int = 8) -> pd.DataFrame:
    """The most surprising rows, or those that move the fit most."""
    sizes = loo.influence if by_influence else np.abs(loo.misses)
    if loo.model.family.time_column:
        sizes = sizes * loo.scored  # The first rows had nothing to be predicted from.
    rows = np.flatnonzero(np.diff(loo.rows.lines, prepend=-1))  # A line that stands for many cases comes once.
    rows = rows[np.argpartition(-sizes[rows], min(most, len(rows) - 1))[:most]]
    rows, units = rows[np.argsort(-sizes[rows])], loo.model.link.of_rows.inverse
    return pd.DataFrame(
        {
            "Line": loo.rows.lines[rows].astype(str),
            **({"Found at": [as_plain_text(lines.name(line)) for line in loo.rows.lines[rows]]} if lines.added else {}),
            "Observed": [rounded(each) for each in units(loo.observed[rows])],
            "Predicted": [rounded(each) for each in units(loo.expected[rows])],
            "Moves its fit by" if by_influence else "Misses by": [f"{rounded(each, 1)} SDs" for each in sizes[rows]],
        }
    )


def readable(answers: pd.DataFrame) -> pd.DataFrame:
    """Predictions or calibrations, with each row's estimates rounded to what its interval supports."""
    margins = ((answers["upper"] - answers["lower"]) / 4).tolist()

    def text(value: float, margin: float) -> str:
        return "" if np.isnan(value) else rounded(value, margin)

    names = [name for name in (*COLUMNS, "mean") if name in answers]
    return answers.assign(**{name: list(map(text, answers[name], margins, strict=True)) for name in names})


def _readable_events(answers: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Chances in percent, and counts whole."""
    margins = (answers["mean_upper"] - answers["mean_lower"]).tolist()

    def text(value: float, margin: float, is_count: bool) -> str:
        if np.isnan(value):
            return ""
        return f"{value:,.0f}" if is_count else level_text(model, value, margin)

    whole = () if model.link.is_chance else ("lower", "upper")
    return answers.assign(
        **{name: [text(*pair, name in whole) for pair in zip(answers[name], margins, strict=True)] for name in COLUMNS}
    )


def predictions_table(answers: pd.DataFrame, rows: pd.DataFrame, model: Model, level: float) -> pd.DataFrame:
    """The predictions first, then the values that they were made from. `rows` is indexed by line."""
    texts = readable(answers)
    if model.link.ratio:
        texts = _readable_events(answers, model)

    def interval(low: str, high: str) -> list[str]:
        return [a and f"{a} to {b}" for a, b in zip(texts[low], texts[high], strict=True)]

    notes = np.where(answers["extrapolated"], "extrapolated", answers["reason"].astype(str))
    used = [match_name(name, list(rows.columns)) for name in model.design.inputs(weighted=False)[:20]]
    used = [name for name in dict.fromkeys(used) if name]
    columns = [rows.index, texts["estimate"], interval("lower", "upper"), interval("mean_lower", "mean_upper"), notes]
    headings = ["Line", "Estimate", *band_names(model, level), "Note", *used]
    if model.predictor.has_one_band:
        del columns[2], headings[2]
    if "mean" in answers:
        columns.insert(4, texts["mean"])
        headings.insert(4, "Mean")
    values = map(list, [*columns, *(rows[name] for name in used)])
    return pd.DataFrame(dict(zip(column_names(headings)[0], values, strict=True)))


def columns_table(table: Table) -> pd.DataFrame:
    """How each column was read, and what it turned out to hold."""

    def content(name: str) -> str:
        how, values = table.reading.columns[name], table.columns[name]
        if how.question or table.is_blank(name).all():
            return "Ambiguous: see the reading options" if how.question else "Empty"
        if how.kind in ("number", "date"):
            text = date_text if how.kind == "date" else stated
            return (
                f"{text(np.nanmin(values))} to {text(np.nanmax(values))}{' (an identifier)' if how.identifier else ''}"
            )
        return listing([label[:40] for label in table.labelled(name)[1]], 5)

    rows = [(name, table.kind(name), int(table.is_blank(name).sum()), content(name)) for name in table.columns]
    return pd.DataFrame(rows, columns=["Column", "Read as", "Gaps", "Holds"])


def rival_names(models: Sequence[Model]) -> list[str]:
    """Each rival by how it differs from the first, where that is one term or is shorter than its formula."""
    current = models[0].design.formula

    def name(formula: Formula) -> str:
        if (formula.response, formula.intercept) != (current.response, current.intercept):
            return str(formula)
        mine, theirs = _term_names(formula), _term_names(current)
        added, dropped = [name for name in mine if name not in theirs], [name for name in theirs if name not in mine]
        if not mine or not (added or dropped):
            return "Intercept only" if dropped else str(formula)
        change = f"With {', '.join(added)}{' instead of ' if dropped else ''}" if added else "Without "
        change += ", ".join(dropped)
        return change if len(added + dropped) == 1 else min(change, str(formula), key=len)

    names = ["Current model", *(name(model.design.formula) for model in models[1:])]
    return [each if names.count(each) == 1 else model.formula for each, model in zip(names, models, strict=True)]


def _term_names(formula: Formula) -> list[str]:
    return [*map(term_name, formula.terms), *map(str, formula.groupings)]


def comparison_table(comparison: pd.DataFrame, reference: int | None = None) -> pd.DataFrame:
    """Bayes factors against the rival in row `reference`, or against the intercept alone."""
    factors = comparison["log_bayes_factor"]
    return pd.DataFrame(
        {
            "Model": list(comparison.index),
            "Bayes factor": [factor(each) for each in factors - (0 if reference is None else factors.iloc[reference])],
            "Prior": [chance(each) if each != 1 else "100%" for each in comparison["prior_probability"]],
            "Posterior": [chance(each) for each in comparison["probability"]],
            "R²": [_fixed(each, 3) for each in comparison["r_squared"]],
            "Leave-one-out": [_fixed(each, 3) for each in comparison["loo_score"]],
        }
    )


def inclusion_table(terms: pd.DataFrame) -> pd.DataFrame:
    is_kept = terms["prior_probability"] == 1
    shown = pd.DataFrame(
        {
            "Term": list(terms.index),
            "Prior": np.where(is_kept, "always in", [chance(each) for each in terms["prior_probability"]]),
            "Posterior": np.where(is_kept, "always in", [chance(each) for each in terms["inclusion_probability"]]),
            "Inclusion Bayes factor": [factor(each) for each in terms["log_bayes_factor"]],
        }
    )
    return _with_errors(shown, terms) if "error" in terms else shown


def _with_errors(shown: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """The inclusion table of a search that is not exact gains its errors, and says which factors are only bounds."""
    factors, errors = [], []
    for row in terms.to_dict("records"):
        text = factor(row["log_bayes_factor"])
        if row["is_bound"] and text:
            text = f"{'over' if row['log_bayes_factor'] > 0 else 'under'} {text}"
        elif row["is_bound"]:
            text = "not measured"
        elif row["log_error"] > 0.1:
            text = f"roughly {text}"
        factors.append(text)
        errors.append(f"± {max(row['error'], 0.001):.1%}" if row["prior_probability"] < 1 else "")
    shown = shown.assign(**{"Standard error": errors, "Inclusion Bayes factor": factors})
    return shown[["Term", "Prior", "Posterior", "Standard error", "Inclusion Bayes factor"]]


def _fixed(value: float, digits: int) -> str:
    return "" if np.isnan(value) else f"{round(value, digits) + 0:.{digits}f}".replace("-", "−")


def as_text(table: pd.DataFrame) -> str:
    """For a terminal: the first column to the left, the rest to the right."""
    rows = [list(table.columns), *table.astype(str).to_numpy().tolist()]
    rows = [["".join(each if each.isprintable() else " " for each in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]) for row in rows
    )
