"""Groups in plain words."""

import pandas as pd

from blr_core.answers.effects import contrasts, steps_of
from blr_core.answers.groups import Ranking
from blr_core.checks.left_out_groups import LeftOutGroups
from blr_core.model.model import Model
from blr_core.narrative.about_fit import step_phrase
from blr_core.narrative.phrases import estimate_text, mean_phrase, response_of
from blr_core.notices import count, listing, quote, quote_all
from blr_core.rounding import bracketed, chance, percent, rounded

_MOST_IN_A_TABLE = 1000


def share_sentences(model: Model, level: float) -> list[str]:
    """For each grouping: how much of the variation lies between its groups, and how their slopes differ."""
    sentences, settings = [], model.solution.settings(level) if model.design.formula.groupings else {}
    what = "the variation that the predictors leave" if model.design.formula.terms else "the variation"
    scale = f" in log {'odds' if model.link.is_chance else 'units'}" if model.link.change_unit else ""
    for grouping in model.design.formula.groupings:
        groups, name = model.grouping(grouping.name), quote(grouping.name)
        share, low, high = (f"{each:.0%}" for each in groups.share(level))
        sentences.append(f"**{share}** of {what} ({low} to {high}) lies between one {name} and another.")
        for slope in groups.slopes:
            subject, size = _usual_change(model, slope)
            middle, lower, upper = (size * each for each in settings[f"{slope} | {grouping.name} sd"])
            spread = estimate_text(middle, lower, upper, level)
            sentences.append(
                f"The effect of {subject} differs by {name}, with a standard deviation of {spread}{scale}."
            )
    return sentences


def _usual_change(model: Model, weight: str) -> tuple[str, float]:
    """The change that a slope's own sentence tells of, and how many of the weight's units that is."""
    place = model.names.index(weight)
    (factor, *_) = next(term for term, span in model.design.spans.items() if place in span)
    steps = [step for step in steps_of(model, factor.column, {}) if step.kind in ("step", "percent")]
    if not steps:
        return quote(weight), 1.0
    return step_phrase(model, steps[0]), float(contrasts(model, steps[:1])[0, place])


def ranking_sentence(ranking: Ranking, level: float) -> str:
    above, below = ranking.clear(level)
    if not (above or below):
        return f"**No {quote(ranking.name)} is clearly above or below the average.** Chance could explain the gaps."
    sides = [
        f"**clearly {side}**: {quote_all(labels, 5)}" for side, labels in (("above", above), ("below", below)) if labels
    ]
    rest = len(ranking.labels) - len(above) - len(below)
    return f"Against the average {quote(ranking.name)}, {'; '.join(sides)}." + (
        f" For the other {rest:,}, chance could explain the gap." if rest else ""
    )


def ranking_caption(model: Model, ranking: Ranking, shown: int) -> str:
    text = "Each estimate is pulled from the group's own mean toward the average, the more so the fewer rows it has."
    if model.design.formula.terms:
        what = mean_phrase(model) if model.link.ratio else response_of(model)
        text += f" Both are {what} with the predictors held at typical values."
    if shown < len(ranking.labels):
        text += f" The highest and lowest {shown // 2} of {len(ranking.labels):,} are drawn."
    return text


def ranking_table(model: Model, ranking: Ranking, level: float) -> pd.DataFrame:
    """In the words of a change. The download has every group."""
    effects, change, unit = ranking.effects[:_MOST_IN_A_TABLE], model.link.change, model.link.change_unit
    centres, (lower, upper) = change(effects.median), map(change, effects.interval(level))
    in_unit = f", {unit}{' in the odds' if model.link.is_chance else ''}" if unit else ""
    columns = {
        "Group": ranking.labels[:_MOST_IN_A_TABLE],
        "Rows": ranking.counts[:_MOST_IN_A_TABLE],
        f"Own mean, from the average{in_unit}": list(
            map(rounded, change(ranking.raw), (upper - lower) / 2, strict=True)
        ),
        f"Estimate ({percent(level)}){in_unit}": list(map(bracketed, centres, lower, upper, strict=True)),
        "Chance above average": list(map(chance, effects.above(0))),
    }
    return pd.DataFrame(columns)


def left_out_sentence(found: LeftOutGroups, level: float) -> str:
    name = quote(found.name)
    how = f"each {name} left out whole"
    if found.folds < found.groups:
        how = f"the {found.groups:,} groups of {name} left out whole, in {found.folds} turns,"
    return (
        f"With {how} and predicted as new, **{found.coverage:.1%}** of rows fall inside their "
        f"{percent(level)} interval, with a log score of {rounded(found.log_score, 0.01)} a row."
    )


def exposure_sentence(model: Model) -> str:
    """Empty unless the model file would give away single rows."""
    series = "The model stores where each series last stood, which can be **close to its last row**."
    return " ".join(filter(None, [_exposed_groups(model), series if model.family.time_column else ""]))


def _exposed_groups(model: Model) -> str:
    groupings = () if model.is_read_only else model.design.formula.groupings
    exposed = {each.name: model.grouping(each.name).n_exposed for each in groupings}
    if not (parts := [f"{count(number, 'group')} of {quote(name)}" for name, number in exposed.items() if number]):
        return ""
    return (
        f"The model file stores sums for each group. For {listing(parts)}, there are so few rows that **those sums "
        "give the rows away**. A link leaves every group's label and sums out."
    )
