"""A few lines of Python that repeat an analysis. Whatever came from the user is written as a literal, by `repr`."""

import math
from collections.abc import Iterator
from dataclasses import asdict

from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.rivals import usual_rivals
from blr_core.data.filters import Filter
from blr_core.data.options import ReadOptions
from blr_core.data.samples import sample_of
from blr_core.model.model import Model
from blr_core.priors import Automatic
from blr_core.study.study import Fit, Study, kept_in, scoring_of


def script_of(study: Study, fit: Fit, level: float) -> str:
    choices, model = study.choices, fit.model
    prior = f"blr.priors.{model.prior!r}"
    weights = {"row_weights": choices.row_weights} if choices.row_weights else {}
    lines = ["import blr_core as blr", ""]
    if isinstance(study.source, Model):
        lines.append(f"model = blr.load({study.name if study.name.endswith('.json') else 'model.json'!r})")
        settled = study.source.prior == model.prior
    else:
        sample = sample_of(study.source)
        source = f"blr.SAMPLES[{sample.title!r}].file" if sample else repr(study.name)
        lines.append(f"table = {_call('blr.read_table', source, **_changed(choices.options))}")
        lines += _filtered("table", choices.filters)
        if choices.left_out:
            lines.append(f"table = table.without_lines({list(choices.left_out)})")
        stated = [f"prior={prior}"] if not choices.batches and model.prior != Automatic() else []
        lines.append(f"model = {_call('blr.fit', 'table', repr(model.formula), *stated, **weights)}")
        settled = bool(stated) or model.prior == Automatic()
    for batch in choices.batches:
        read = _call("blr.read_table", repr(batch.file.name), "like=model.habits", **_changed(batch.options))
        lines += [f"batch = {read}", *_filtered("batch", choices.filters)]
        extras = ({"forget": batch.forget} if batch.forget < 1 else {}) | ({"force": True} if batch.force else {})
        lines.append(f"model = {_call('model.update', 'batch', **extras)}")
    if not settled:
        lines.append(f"model = model.with_prior({prior})")
    lines.append(f"print(model.summary({level!r}).to_string(float_format='{{:.10g}}'.format))")
    if fit.table is not None and not choices.batches:
        lines += _comparisons(study, model, weights)
    return "\n".join(lines) + "\n"


def _filtered(table: str, filters: tuple[Filter, ...]) -> Iterator[str]:
    for each in filters:
        ends = {end: value for end, value in (("low", each.low), ("high", each.high)) if math.isfinite(value)}
        rule = ends if each.among is None else {"among": list(each.among)}
        yield f"{table} = {_call(f'{table}.where', repr(each.column), **rule)}"


def _comparisons(study: Study, model: Model, weights: dict[str, str]) -> list[str]:
    """Only what the user has set up on the Compare page."""
    comparing, lines = study.choices.comparing, []
    scoring = scoring_of(model, comparing)
    prior = [f"prior=blr.priors.{scoring.prior!r}"] if scoring.prior else []
    shared: dict[str, object] = {**weights, **({"scale": scoring.scale} if scoring.scale != Scoring().scale else {})}
    if comparing.added or comparing.odds or scoring != Scoring():
        formulas = list(dict.fromkeys([*map(str, usual_rivals(model.design.formula)), *comparing.added]))
        odds = {"prior_odds": [comparing.odds.get(each, 1.0) for each in formulas]} if comparing.odds else {}
        lines.append(f"rivals = {formulas!r}")
        lines.append(f"print({_call('blr.compare', 'table', 'rivals', *prior, **shared, **odds)}.to_string())")
    if comparing.search and scoring.own is None:
        rules = {"keep": list(kept_in(model, comparing)), "model_prior": comparing.model_prior}
        lines.append(
            f"print({_call('blr.search', 'table', 'model.formula', *prior, **shared, **rules)}.terms.to_string())"
        )
    return lines


def _changed(options: ReadOptions) -> dict[str, object]:
    defaults = asdict(ReadOptions())
    return {name: value for name, value in asdict(options).items() if value != defaults[name]}


def _call(function: str, *code: str, **values: object) -> str:
    return f"{function}({', '.join([*code, *(f'{name}={value!r}' for name, value in values.items())])})"
