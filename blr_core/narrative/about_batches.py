"""Replays and new batches in plain words."""

import numpy as np
import pandas as pd

from blr_core.answers.bands import View, held_values
from blr_core.batches.forecast import BatchForecast
from blr_core.batches.replay import Replay
from blr_core.batches.settling import Settled
from blr_core.model.model import Model
from blr_core.narrative import about_events
from blr_core.narrative.about_fit import step_phrase
from blr_core.narrative.phrases import case_text, response_of
from blr_core.notices import count, quote
from blr_core.rounding import percent, rounded


def score_sentence(scores: pd.DataFrame, level: float, is_yes_or_no: bool = False) -> str:
    scored = scores.dropna()
    if scored.empty:
        return "No batch could be predicted before it was learned. That takes more rows, or smaller batches."
    coverage = np.average(scored["coverage"], weights=scored["rows"])
    surprises, noun = int(scored["surprised"].sum()), "batch" if len(scored) == 1 else "batches"
    if is_yes_or_no:
        return (
            f"Each batch was predicted before it was learned, and **{surprises or 'none'} of {len(scored):,} {noun}** "
            "had far more or fewer events than the model expected."
        )
    return (
        f"Each batch was predicted before it was learned: **{coverage:.1%}** of those rows fell inside their "
        f"{percent(level)} interval, and {surprises or 'none'} of {len(scored):,} {noun} surprised the model."
    )


def settled_sentence(replay: Replay, settled: list[Settled], level: float) -> str:
    parts = []
    for effect, is_positive, since in settled:
        where = f" where {case_text(replay.model, effect.given)}" if effect.given else ""
        parts.append(
            f"for {step_phrase(replay.model, effect)}{where} has been {'above' if is_positive else 'below'} zero since "
            f"**step {since}** ({quote(replay.batches.label(since))})"
        )
    return (
        f"The {percent(level)} interval {', and that '.join(parts)}. That is hindsight: stopping at the first clear "
        "step tends to overstate an effect."
    )


def forgetting_sentence(gain: float, error: float, faithful_error: float) -> str:
    verdict = "about as well as" if abs(gain) < 0.005 else "better than" if gain > 0 else "worse than"
    return (
        f"Forgetting predicts **{verdict}** remembering everything: a typical error of {rounded(error)} against "
        f"{rounded(faithful_error)}, and {rounded(gain, 0.01, signed=True)} in log score a row."
    )


def batch_sentence(model: Model, batch: BatchForecast, level: float) -> str:
    if not len(batch.lines):
        return "None of these rows could be forecast."
    if model.link.ratio:
        return about_events.batch_sentence(model, batch)
    inside, shift = int(batch.inside(level).sum()), float(np.mean(batch.observed - batch.forecast.median))
    change = abs(model.link.change(shift))
    size = rounded(change, change) + model.link.change_unit
    return (
        f"**{inside:,} of {count(len(batch.lines), 'row')}** fell inside the {percent(level)} forecast. "
        f"On average {response_of(model)} came in {size} {'above' if shift >= 0 else 'below'} it."
    )


def replay_caption(replay: Replay, view: View, most_points: int) -> str:
    parts = ["Drag the slider, or press Play. The small panels follow each weight's interval by step."]
    if replay.track.first_step:
        parts.append(f"The slider starts at step {replay.track.first_step}, since this prior has no answer before it.")
    if replay.track.noise_assumed.any():
        parts.append("Steps marked *noise assumed* have too few rows to estimate it, and borrow the whole table's.")
    if held := held_values(replay.model, view):
        parts.append(f"Drawn where {case_text(replay.model, held)}; the points are adjusted to match.")
    if replay.model.n_rows > most_points:
        parts.append("The points are a sample.")
    return " ".join(parts)
