"""One HTML file that opens offline, with the pages' own sentences, tables and figures."""

import hashlib
import operator
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import jinja2
import pandas as pd
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from blr_core.answers.bands import default_view, points_of
from blr_core.answers.effects import by_clarity, effects_of
from blr_core.answers.fan import USUAL_STEPS, fan_of
from blr_core.answers.groups import ranking_of
from blr_core.answers.slopes import average_effects
from blr_core.checks.backtest import backtest
from blr_core.checks.left_out_groups import left_out_groups
from blr_core.checks.loo import leave_one_out, rows_to_score
from blr_core.comparison.bayes_factors import by_width, closest_rival
from blr_core.comparison.rivals import Rivals
from blr_core.comparison.search import Search
from blr_core.figures import bands, checks, events, evidence, groups, series, weights
from blr_core.figures.theme import CONFIG, Figure
from blr_core.narrative import about_cases, about_fit, about_groups, about_means, about_rivals, about_series, tables
from blr_core.narrative.methods import methods_paragraph
from blr_core.notices import InputError, Notice, pieces, quote
from blr_core.study.choices import Choices
from blr_core.study.study import Fit, Run, comparison_of, scoring_of, search_of

type Part = str | Notice | pd.DataFrame | Figure
_MOST_SERIES, _MOST_LISTED = 4, 50
_MOST_SENTENCES = 40
_MOST_CATEGORIES = 6


@dataclass(frozen=True)
class Report:
    """`run` lets the dashboard reuse what its pages have computed."""

    name: str
    fit: Fit
    level: float = 0.95
    choices: Choices = field(default_factory=Choices)
    run: Run = operator.call

    def html(self) -> str:
        sections = {
            "Data and model": self._data(),
            "Weights": self._weights(),
            **({"Group means": self._means()} if self.fit.model.design.levels else {}),
            **({"Groups": self._groups()} if self.fit.model.design.formula.groupings else {}),
            "Fitted curve": self._bands(),
            **({"Forecast": self._forecast()} if self.fit.model.family.time_column else {}),
            "Prior": self._prior(),
            "Checks": self._checks(),
            "Bayes factors": self._rivals(),
            "All subsets": self._subsets(),
            "Methods": iter([self.methods(with_comparisons=True)]),
        }
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters["prose"] = _prose
        template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
        filled = {
            title: [(type(part).__name__, part) for part in _explained(parts)] for title, parts in sections.items()
        }
        return template.render(
            name=self.name, mark=self.mark, sections=filled, config=CONFIG, plotly=Markup(get_plotlyjs())
        )

    @property
    def mark(self) -> str:
        """A line of the report by which a later run of the same analysis knows it for its own."""
        subject = repr((self.name, self.fit.model.formula)).encode(errors="replace")
        return Markup('<meta name="analysis" content="{}">').format(hashlib.sha256(subject).hexdigest()[:16])

    def methods(self, with_comparisons: bool) -> str:
        """It mentions only the analyses that can be carried out."""
        model, comparing, scoring, search = self.fit.model, self.choices.comparing, None, None
        rows = model.n_rows
        with suppress(InputError):
            if with_comparisons:
                table = self._comparison[1]
                if table["log_bayes_factor"].count() > 1:
                    rows, scoring = table.attrs["n_rows"], scoring_of(model, comparing)
                search = self._search if comparing.search else None
        return methods_paragraph(self.fit, self.level, scoring, rows, search)

    @cached_property
    def _comparison(self) -> tuple[Rivals, pd.DataFrame]:
        return comparison_of(self.fit, self.choices.comparing, self.run)

    @cached_property
    def _search(self) -> Search:
        return search_of(self.fit, self.choices.comparing, self.run)

    def _data(self) -> Iterator[Part]:
        model, choices = self.fit.model, self.choices
        yield f"{quote(model.formula)}. {about_fit.fit_sentence(model)}"
        yield from model.notices
        if model.filters:
            yield f"Only rows where {about_fit.filters_phrase(model)} are used."
        if choices.left_out:
            yield f"The lines left out by choice are {', '.join(map(str, choices.left_out))}."
        for batch in choices.batches:
            but = f", but for lines {', '.join(map(str, batch.left_out))}" if batch.left_out else ""
            yield f"The {'new rows' if batch.new_only else 'rows'} of {quote(batch.file.name)} were added{but}."

    def _weights(self) -> Iterator[Part]:
        model, level = self.fit.model, self.level
        effects = self.run(effects_of, model)
        if len(effects) > _MOST_SENTENCES:
            yield f"These are the {_MOST_SENTENCES} clearest of {len(effects):,} effects."
            effects = by_clarity(effects)[:_MOST_SENTENCES]
        yield from (about_means.average_sentence(model, each, level) for each in average_effects(model))
        yield from (about_fit.effect_sentence(model, effect, level) for effect in effects)
        yield about_fit.noise_sentence(model, level)
        yield weights.forest_figure(model, level, common_scale=False)
        yield tables.weights_table(model.summary(level), level, model.link.ratio)

    def _means(self) -> Iterator[Part]:
        model, level = self.fit.model, self.level
        for name in list(model.design.levels)[:_MOST_CATEGORIES]:
            means = self.run(model.level_means, name)
            yield f"{about_means.highest_sentence(model, means)} {about_means.means_caption(model, means)}"
            yield groups.means_figure(model, means, level)
            if 1 < len(means.labels) <= _MOST_CATEGORIES:
                yield about_means.differences_table(model, means, level)

    def _groups(self) -> Iterator[Part]:
        model, level = self.fit.model, self.level
        yield from about_groups.share_sentences(model, level)
        for grouping in model.design.formula.groupings:
            ranking = self.run(ranking_of, model, grouping.name)
            yield about_groups.ranking_sentence(ranking, level)
            yield groups.ranking_figure(model, ranking, level)
            yield about_groups.ranking_caption(model, ranking, groups.MOST_RANKED)

    def _bands(self) -> Iterator[Part]:
        model, table = self.fit.model, self.fit.table
        if view := default_view(model):
            points = None if table is None else points_of(model, table, view)
            yield bands.fit_figure(model, view, points, self.level)
            yield about_cases.view_caption(model, view, points)

    def _forecast(self) -> Iterator[Part]:
        model, level = self.fit.model, self.level
        labels = model.horizon.series
        if len(labels) > _MOST_SERIES:
            yield f"These are the first {_MOST_SERIES} of {len(labels):,} series."
        for place in range(min(len(labels), _MOST_SERIES) or 1):
            fan = fan_of(model, self.fit.table, USUAL_STEPS, place, {}, level)
            yield about_series.fan_sentence(model, fan, level)
            yield series.fan_figure(model, fan, level)
        yield from fan.notices

    def _prior(self) -> Iterator[Part]:
        model = self.fit.model
        yield f"**{model.prior.title}**: {model.solution.prior_phrase}."
        yield tables.influence_table(model, self.level)

    def _checks(self) -> Iterator[Part]:
        if self.fit.table is None or self.fit.checks is None:
            raise InputError("Checks need the rows, which a model file does not hold.")
        for verdict in self.fit.checks.verdicts:
            yield Notice(f"**{verdict.check}.** {verdict.text}", "check", verdict.failed)
        if untold := about_fit.untold_sentence(self.fit.checks.examination):
            yield untold
        model, table = self.fit.of_rows, self.fit.table
        loo = self.run(leave_one_out, model, self.run(rows_to_score, model, table))
        yield about_fit.check_sentence(loo, self.level)
        for grouping in model.design.formula.groupings if len(table) >= model.n_rows and not model.link.ratio else ():
            found = self.run(left_out_groups, model, table, grouping.name, self.level)
            yield about_groups.left_out_sentence(found, self.level)
        if model.family.discounts:
            yield about_series.discounted_sentence(loo)
        if len(loo.discounted):
            yield about_series.discounted_table(loo, self.fit.lines).head(_MOST_LISTED)
        yield checks.residual_figure(loo, self.level)
        yield events.banded_figure(loo, self.level) if model.link.ratio else checks.quantile_figure(loo)
        if model.family.time_column:
            scores = self.run(backtest, model, table, self.level)
            yield about_series.backtest_sentence(model, scores, self.level)
            yield about_series.backtest_table(model, scores)

    def _rivals(self) -> Iterator[Part]:
        rivals, table = self._comparison
        yield f"Under the {table.attrs['prior']}, against the intercept alone."
        yield from table.attrs["notices"]
        yield tables.comparison_table(table).assign(Model=tables.rival_names(rivals.models))
        if len(table) > 1:
            other, factors = closest_rival(table), table["log_bayes_factor"]
            yield f"A is the fitted model, and B its strongest rival, {quote(table.index[other])}."
            yield about_rivals.evidence_sentence("A", "B", factors.iloc[0] - factors.iloc[other])
            if factors.iloc[[0, other]].notna().all():
                scoring = scoring_of(self.fit.model, self.choices.comparing)
                yield evidence.width_figure(by_width(rivals.models[0], rivals.models[other], scoring))

    def _subsets(self) -> Iterator[Part]:
        if self.choices.comparing.search:
            search = self._search
            yield about_rivals.search_sentence(search)
            yield evidence.inclusion_figure(search)
            yield from search.own_notices
            yield tables.inclusion_table(search.terms)


def _explained(parts: Iterator[Part]) -> Iterator[Part]:
    """A section that cannot be finished says why, and the rest of the report stands."""
    try:
        yield from parts
    except InputError as error:
        yield error.text


def _prose(sentence: object) -> Markup:
    """A sentence's code spans and bold stretches as HTML, with all else escaped."""
    parts, is_bold = [], False
    for text, is_span in pieces(sentence.text if isinstance(sentence, Notice) else str(sentence)):
        for place, stretch in enumerate([text] if is_span else text.split("**")):
            if place > 0:
                is_bold = not is_bold
            piece = Markup("<code>{}</code>").format(stretch) if is_span else escape(stretch)
            parts.append(Markup("<b>{}</b>").format(piece) if is_bold else piece)
    return Markup().join(parts)
