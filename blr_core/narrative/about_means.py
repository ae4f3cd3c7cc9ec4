"""Group means and average effects in plain words."""

import pandas as pd

from blr_core.answers.effects import Effect, partners
from blr_core.model.answering.means import LevelMeans
from blr_core.model.model import Model
from blr_core.narrative.about_fit import step_phrase
from blr_core.narrative.phrases import change_text, changed_of, mean_phrase, readable_scale, response_of
from blr_core.notices import quote, quote_all
from blr_core.rounding import bracketed, chance, percent

_CLEAR = 0.95


def average_sentence(model: Model, effect: Effect, level: float) -> str:
    others, change = partners(model, effect.step.column), change_text(model.link, effect.difference, level)
    start = f"Averaged over {quote_all(others)}" if others else "In all"
    return f"{start}, {step_phrase(model, effect.step)} is associated with {change} in {changed_of(model)}."


def highest_sentence(model: Model, means: LevelMeans) -> str:
    chances = means.chances_highest
    best, sure = quote(means.labels[chances.argmax()]), chance(float(chances.max()))
    what = (
        f"highest {mean_phrase(model).removeprefix('the ')}"
        if model.link.ratio
        else f"highest {model.link.middle} {response_of(model)}"
    )
    if chances.max() >= _CLEAR:
        word = "probability" if model.link.is_chance else "chance"
        return f"By {quote(means.column)}, {best} has the {what}, with a {word} of **{sure}**."
    return f"No {quote(means.column)} is clearly ahead. {best} is likeliest to have the {what}, at **{sure}**."


def means_caption(model: Model, means: LevelMeans) -> str:
    """Empty if there is nothing to average over."""
    others = [name for name in model.design.formula.predictors if name != means.column]
    parts = [f"averaged over {quote_all(others)} as they occur in the rows"] if others else []
    if others and model.link.ratio:
        parts = [f"taken at the rows' average of {quote_all(others)}"]
    parts += [f"for an average {quote(each.name)}" for each in model.design.formula.groupings]
    return f"Each is {', and '.join(parts)}." if parts else ""


def means_table(model: Model, means: LevelMeans, level: float) -> pd.DataFrame:
    table, scale = means.table(level), readable_scale(model)
    unit = ", %" if model.link.is_chance else f", per {scale:,.0f}"
    return pd.DataFrame(
        {
            "Level": means.labels,
            f"{model.link.middle.title()} ({percent(level)}){unit if scale > 1 else ''}": _bracketed(table * scale),
            "Chance of being highest": list(map(chance, table["p_highest"])),
        }
    )


def differences_table(model: Model, means: LevelMeans, level: float) -> pd.DataFrame:
    table, unit = means.differences(level), "points" if model.link.is_chance else model.link.change_unit
    sizes = table * 100 if model.link.is_chance else table
    return pd.DataFrame(
        {
            "Level": table.index.get_level_values(0),
            "Against": table.index.get_level_values(1),
            f"Difference ({percent(level)}){f', {unit}' if unit else ''}": _bracketed(sizes),
            "Chance of being higher": list(map(chance, table["p_positive"])),
        }
    )


def _bracketed(table: pd.DataFrame) -> list[str]:
    return list(map(bracketed, table["estimate"], table["lower"], table["upper"], strict=True))
