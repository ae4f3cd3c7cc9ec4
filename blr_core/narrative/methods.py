"""A methods paragraph fit for a paper."""

from blr_core import __version__
from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.search import Search
from blr_core.narrative.about_fit import filters_phrase
from blr_core.narrative.about_rivals import search_method
from blr_core.notices import count, listing, quote, quote_all
from blr_core.rounding import percent, rounded
from blr_core.study.study import Fit


def methods_paragraph(
    fit: Fit, level: float, scoring: Scoring | None, compared_rows: int, search: Search | None
) -> str:
    """`scoring` and `search` are None unless those analyses are to be mentioned."""
    model, design = fit.model, fit.model.design
    kind = "generalised linear model" if model.link.ratio else "linear regression"
    parts = [f"We fitted the Bayesian {kind} {quote(model.formula)} to {count(model.n_rows, 'observation')}."]
    if model.filters:
        parts.append(f"Only rows where {filters_phrase(model)} were used.")
    if model.habits.missing:
        parts.append(f"Values coded {quote_all(model.habits.missing)} were treated as missing.")
    if any(notice.topic == "rows" for notice in model.remarks):
        parts.append("Rows that were incomplete or excluded were left out, not imputed.")
    if design.levels:
        baselines = [f"{quote(levels[0])} for {quote(name)}" for name, levels in design.levels.items()]
        parts.append(f"Categories were dummy-coded, with the baseline {listing(baselines, 20)}.")
    parts += [f"{quote(name)} was measured in {clock.unit}s." for name, clock in design.clocks.items()]
    for name, known in design.groups.items():
        if len(known):
            parts.append(f"There were {count(len(known), 'group')} by {quote(name)}.")
    parts += [model.family.description(design), f"We used {model.solution.prior_phrase}."]
    if any(notice.topic == "family" for notice in model.remarks) and not model.link.ratio:
        parts.insert(-1, "That model of the errors was chosen from the data, by its evidence over independent errors.")
    if model.has_forgotten:
        parts.append(f"Older observations were discounted, leaving the worth of {rounded(model.rows_remembered)}.")
    parts.append(model.solution.method(f"central {percent(level)} credible intervals"))
    if scoring is not None:
        source = "" if scoring.own else " (Liang, Paulo, Molina, Clyde and Berger, 2008)"
        shared = (
            f", on the {compared_rows:,} observations that all rivals share" if compared_rows < model.n_rows else ""
        )
        parts.append(f"Bayes factors were computed under the {scoring}{source}{shared}.")
    if search is not None:
        kept = list(search.terms.index[search.terms["prior_probability"] == 1])
        always = f", with {quote_all(kept, 25)} in every model" if kept else ""
        prior = "uniform" if search.model_prior == "uniform" else "beta-binomial(1, 1)"
        parts.append(f"Inclusion Bayes factors come from {search_method(search)} under a {prior} model prior{always}.")
    parts += [_about_checks(fit), f"The analysis used Bayesian Regression Dashboard {__version__}."]
    return " ".join(filter(None, parts))


def _about_checks(fit: Fit) -> str:
    if fit.checks is None:
        concerns = any(notice.topic == "check" for notice in fit.model.notices)
        return "Checks made when the rows were added raised concerns." if concerns else ""
    examination = fit.checks.examination
    rows = len(fit.checks.sample)
    sample = f" of a sample of {count(rows, 'row')}" if rows < fit.model.n_rows else ""
    if failed := [check.lower() for check in examination.findings if check in examination.failed]:
        outcome = f"which raised concerns about {listing(failed)}"
    elif examination.untold:
        return "There were too few observations, or too little scatter, to check the assumptions."
    else:
        outcome = "which raised no concern"
    residuals = "one-step-ahead" if fit.model.family.time_column else "leave-one-out"
    return f"Assumptions were checked on the {residuals} residuals{sample}, {outcome}."
