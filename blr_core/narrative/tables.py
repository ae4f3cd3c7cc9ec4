"""Result tables as text, rounded for reading. Downloads use the unrounded ones."""

import numpy as np
import pandas as pd

from blr_core.narrative.numbers import chance, factor, percent, rounded, with_interval


def weights_table(summary: pd.DataFrame, level: float) -> pd.DataFrame:
    """From `Model.summary`, or from a search's averaged weights."""
    texts = [with_interval(*row) for row in summary[["mean", "lower", "upper"]].to_numpy().tolist()]
    columns = {
        "Weight": list(summary.index),
        "Mean": [centre for centre, _, _ in texts],
        "SD": ["does not exist" if np.isinf(sd) else rounded(sd, sd) for sd in summary["sd"]],
        f"{percent(level)} interval": [f"{low} to {high}" for _, low, high in texts],
    }
    if "p_positive" in summary:
        columns["Chance above 0"] = [chance(each) for each in summary["p_positive"]]
    return pd.DataFrame(columns)


def comparison_table(comparison: pd.DataFrame, reference: int | None = None) -> pd.DataFrame:
    """Bayes factors against the rival in row `reference`, or against the intercept alone."""
    factors = comparison["log_bayes_factor"]
    return pd.DataFrame({
        "Model": list(comparison.index),
        "Bayes factor": [factor(each) for each in factors - (0 if reference is None else factors.iloc[reference])],
        "Prior": [chance(each) if each != 1 else "100%" for each in comparison["prior_probability"]],
        "Posterior": [chance(each) for each in comparison["probability"]],
        "R²": [_fixed(each, 3) for each in comparison["r_squared"]],
        "Leave-one-out": [_fixed(each, 3) for each in comparison["loo_score"]],
    })  # fmt: skip


def inclusion_table(terms: pd.DataFrame) -> pd.DataFrame:
    is_kept = terms["prior_probability"] == 1
    return pd.DataFrame({
        "Term": list(terms.index),
        "Prior": np.where(is_kept, "always in", [chance(each) for each in terms["prior_probability"]]),
        "Posterior": np.where(is_kept, "always in", [chance(each) for each in terms["inclusion_probability"]]),
        "Inclusion Bayes factor": [factor(each) for each in terms["log_bayes_factor"]],
    })  # fmt: skip


def _fixed(value: float, digits: int) -> str:
    return "" if np.isnan(value) else f"{round(value, digits) + 0:.{digits}f}".replace("-", "−")


def as_text(table: pd.DataFrame) -> str:
    """For a terminal: the first column to the left, the rest to the right."""
    rows = [list(table.columns), *table.astype(str).to_numpy().tolist()]
    rows = [["".join(each if each.isprintable() else " " for each in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
