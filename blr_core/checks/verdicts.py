"""The outcome of each check, in words."""

import math
from dataclasses import dataclass

from blr_core.checks import events, faults, likeness
from blr_core.checks.examination import Examination, Fault
from blr_core.checks.line_names import LineNames
from blr_core.checks.remedies import may_take_log
from blr_core.model.model import Model
from blr_core.notices import listing, quote, quote_all

_PASSED = {
    "Tails": "Large misses are about as rare as the intervals assume.",
    "Chances": "The event happens about as often as predicted, at low chances and at high ones.",
    "Zeros": "Zeros are no more common than the model allows.",
    "Curvature": "No bend is left in the residuals.",
    "Even spread": "The scatter is everywhere about as wide as the intervals assume.",
    "Groups": "Rows that share a value in some column are no more alike than the model allows.",
    "Independence": "Neighbouring rows' residuals are unrelated.",
    "Collinearity": "No number among the predictors is nearly a combination of the others.",
}


@dataclass(frozen=True)
class Verdict:
    check: str
    failed: bool
    text: str


def verdicts_of(model: Model, examination: Examination, lines: LineNames) -> list[Verdict]:
    return [
        Verdict(check, fault is not None, _described(model, fault, lines) if fault else _PASSED[check])
        for check, fault in examination.findings.items()
    ]


def _described(model: Model, fault: Fault, lines: LineNames) -> str:
    match fault:
        case faults.HeavyTails(named) if named:
            rows = "One row is" if len(named) == 1 else "A few rows are"
            return (
                f"{rows} far from what the others predict, which distorts the fit: "
                f"{listing([lines.name(line) for line in named])}. Look there for a mistyped value."
            )
        case faults.HeavyTails():
            log = ", or try a log of the response" if may_take_log(model) else ""
            return (
                "The residuals have heavy tails: a few rows miss by far more than the intervals allow for. "
                f"Look at the most surprising rows for errors{log}."
            )
        case events.Miscalibrated(predicted, observed):
            return (
                f"Among rows given a chance of about {predicted:.1%}, the event happens {observed:.1%} of the time. "
                "Look for a missing curve or interaction."
            )
        case events.ExcessZeros(predicted, observed):
            return (
                f"{observed:.0%} of the rows are zero, where the model expects {predicted:.0%}. Some may have had no "
                "chance of an event. Add a column that tells those apart, or filter them out."
            )
        case faults.Bend(factor, _) if model.link.ratio:
            return f"The relation with {quote(factor.column)} bends in a way that the model misses. Try another shape."
        case faults.Bend(factor, share):
            return (
                f"The relation with {quote(factor.column)} bends in a way that the model misses, which accounts for "
                f"{share:.0%} of the scatter. Try another shape for it."
            )
        case faults.UnevenScatter(column, ratio, is_rising):
            how = "grows with" if is_rising else "shrinks with"
            if column in model.design.levels:
                how = "differs across"
            advice = "other row weights" if model.design.precision else "the uneven family"
            if is_rising and may_take_log(model) and not model.design.precision:
                advice = "a log of the response, or the uneven family"
            return (
                f"The scatter {how} {'the fitted value' if column is None else quote(column)}, by a factor of about "
                f"{ratio:.2g}, so intervals are too wide in some places and too narrow in others. Try {advice}."
            )
        case faults.Following(None, link):
            return (
                f"Neighbouring rows in the file have like residuals (correlation {link:.2f}). If its order is that of "
                "time or place, the intervals are too narrow. If it is merely sorted, they stand."
            )
        case faults.Following(time, link) if not fault.suggests_drift(model):
            return (
                f"Even allowing for drift, residuals follow each other along {quote(time)} (correlation {link:.2f}), "
                "so some intervals may be too narrow. Add a season, or a predictor for what the rows have in common."
            )
        case faults.Following(time, link, by):
            within = f" within each {quote(by)}" if by else ""
            return (
                f"Residuals follow each other along {quote(time)}{within} (correlation {link:.2f}), so the weights' "
                f"intervals are too narrow, perhaps {math.sqrt((1 + link) / (1 - link)):.1f} times. Allow for drift, "
                "or add a trend or a season."
            )
        case likeness.Likeness(column, share, widening):
            harm = "predictions for them could be sharper"
            if widening > 1.1:
                harm = f"some intervals should be about {widening:.1f} times wider"
            elif widening < 0.9:
                harm = "comparing them with each other would sharpen the answer"
            return (
                f"Rows with the same {quote(column)} are alike: {share:.0%} of the scatter lies between its values. "
                f"The model counts them as independent, so {harm}. Add it as a group."
            )
        case likeness.DifferingSlope(grouping, slope):
            return (
                f"The effect of {quote(slope.label)} differs from one {quote(grouping.name)} to another, so its "
                "interval is too narrow. Let it differ by group."
            )
        case likeness.Confounding(column, others):
            return (
                f"As a category, {quote(column)} leaves nothing to learn {quote_all(others)} from, since that is the "
                "same within each of its levels. Make it a group instead."
            )
        case faults.Collinear(inflations):
            return (
                f"The other predictors nearly determine {quote_all(inflations)}. This collinearity makes single "
                f"weights' intervals up to {math.sqrt(max(inflations.values())):.2g} times wider. Predictions are not "
                "harmed. Drop one to read the rest."
            )
