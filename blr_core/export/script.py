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
    lines, updates = ["import blr_core as blr", ""], list(_updates(study))
    if isinstance(study.source, Model):
        lines.append(f"model = blr.load({study.name if study.name.endswith('.json') else 'model.json'!r})")
        if updates:
            lines.append(f"if model.n_rows != {model.n_rows}:  # Otherwise this is the file as saved after the update.")
        lines += [f"    {line}" for line in updates]
        settled = study.source.prior == model.prior
    else:
        sample = sample_of(study.source)
        source = f"blr.SAMPLES[{sample.title!r}].file" if sample else repr(study.name)
        lines.append(f"table = {_call('blr.read_table', source, **_changed(choices.options))}")
        lines += _filtered(choices.filters)
        if choices.left_out:
            lines.append(f"table = table.without_lines({list(choices.left_out)})")
        stated = [f"prior={prior}"] if not choices.batches and model.prior != Automatic() else []
        call = _call("blr.fit", "table", repr(model.formula), *stated, _family(model), **weights)
        lines += [f"model = {call}", *updates]
        settled = bool(stated) or model.prior == Automatic()
    if not settled:
        lines.append(f"model = model.with_prior({prior})")
    lines.append(f"print(model.summary({level!r}).to_string(float_format='{{:.10g}}'.format))")
    lines += [
        f"print(model.groups({name!r}, {level!r}).to_string())"
        for name in model.design.groups
        if not model.is_read_only
    ]
    if fit.table is not None and not choices.batches:
        lines += _comparisons(study, model, weights)
    return "\n".join(lines) + "\n"


def _family(model: Model) -> str:
    family = model.family.request
    return f"family={family.name!r}" if family == type(family)() else f"family=blr.families.{family!r}"


def _updates(study: Study) -> Iterator[str]:
    """The model applies its own filters. Files that were uploaded under one name are given different ones."""
    names = {study.name: study.source}
    for place, batch in enumerate(study.choices.batches, 1):
        name = batch.file.name
        if names.setdefault(name, batch.file) != batch.file:
            name = f"added_{place}_{name}"
            yield f"# Added file {place} has the name of an earlier one. Save it under the name on the next line."
        yield f"batch = {_call('blr.read_table', repr(name), 'like=model.habits', **_changed(batch.options))}"
        if batch.new_only and batch.left_out:
            yield "batch = model.addition(batch).new_part()"
        if batch.left_out:
            yield f"batch = batch.without_lines({list(batch.left_out)})"
        extras: dict[str, object] = {name: True for name in ("force", "new_only") if getattr(batch, name)}
        if batch.forget < 1:
            extras["forget"] = batch.forget
        yield f"model = {_call('model.update', 'batch', **extras)}"


def _filtered(filters: tuple[Filter, ...]) -> Iterator[str]:
    for each in filters:
        ends = {end: value for end, value in (("low", each.low), ("high", each.high)) if math.isfinite(value)}
        rule = ends if each.among is None else {"among": list(each.among)}
        yield f"table = {_call('table.where', repr(each.column), **rule)}"


def _comparisons(study: Study, model: Model, weights: dict[str, str]) -> list[str]:
    """Only what the user has set up on the Compare page."""
    comparing, lines = study.choices.comparing, []
    scoring = scoring_of(model, comparing)
    prior = [f"prior=blr.priors.{scoring.prior!r}"] if scoring.prior else []
    prior.append(_family(model))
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
