"""The prior in words, and a methods paragraph fit for a paper."""

from collections.abc import Sequence

import numpy as np

from blr_core import __version__
from blr_core.checks.verdicts import Verdict
from blr_core.comparison.bayes_factors import Scoring
from blr_core.comparison.search import Search
from blr_core.model.model import Model
from blr_core.narrative.numbers import percent, rounded, stated
from blr_core.notices import count, listing, quote, quote_all
from blr_core.priors import Beliefs, EvidenceTuned, Flat, KnownNoise, NormalInverseGamma, Prior, ZellnerG

_AUTOMATIC = (
    "a weakly informative conjugate prior, centred on no effect and scaled to the data (a g-prior whose spread on the "
    "standardised scale is 2.5), with the reference prior on the noise variance"
)


def prior_phrase(prior: Prior) -> str:
    if isinstance(prior, Beliefs) and prior.stated:
        beliefs = [
            f"{quote(name)} (mean {rounded(mean)}, SD {rounded(sd)})" for name, (mean, sd) in prior.stated.items()
        ]
        return f"informative conjugate priors on {listing(beliefs, 20)}, added to {_AUTOMATIC}"
    if isinstance(prior, Flat):
        return "the reference prior p(w, σ²) ∝ 1/σ², under which credible intervals equal confidence intervals"
    if isinstance(prior, ZellnerG):
        return f"Zellner's g-prior on the slopes, with g = {stated(prior.g) if prior.g else 'n'} and a flat intercept"
    if isinstance(prior, EvidenceTuned):
        return "a normal prior on the standardised slopes, its width and the noise set by maximising the evidence"
    if isinstance(prior, NormalInverseGamma):
        return (
            f"a Normal-Inverse-Gamma prior with mean {_entries(prior.mean)}, precision {_entries(prior.precision)}, "
            f"a = {stated(prior.a)} and b = {stated(prior.b)}"
        )
    if isinstance(prior, KnownNoise):
        return (
            f"a normal prior with mean {_entries(prior.mean)} and covariance {_entries(prior.covariance)}, "
            f"and a known noise standard deviation of {stated(prior.noise_sd)}"
        )
    return _AUTOMATIC


def _entries(value: float | tuple) -> str:
    return f"({'; '.join(map(_entries, value))})" if isinstance(value, tuple) else stated(value)


def methods_paragraph(
    model: Model,
    level: float,
    verdicts: Sequence[Verdict],
    scoring: Scoring | None,
    compared_rows: int,
    search: Search | None,
) -> str:
    design = model.design
    parts = [
        f"We fitted the Bayesian linear regression {quote(model.formula)} to {count(model.n_rows, 'observation')}."
    ]
    if model.habits.missing:
        parts.append(f"Values coded {quote_all(model.habits.missing)} were treated as missing.")
    if any(notice.topic == "rows" for notice in model.remarks):
        parts.append("Rows that were incomplete or excluded were left out, not imputed.")
    if design.levels:
        baselines = [f"{quote(levels[0])} for {quote(name)}" for name, levels in design.levels.items()]
        parts.append(f"Categories were dummy-coded, with the baseline {listing(baselines, 20)}.")
    parts += [f"{quote(name)} was measured in {clock.unit}s." for name, clock in design.clocks.items()]
    variance = f"variance inversely proportional to {quote(design.precision)}" if design.precision else "equal variance"
    parts.append(
        f"Errors were modelled as independent and normal with {variance}. We used {prior_phrase(model.prior)}."
    )
    if model.has_forgotten:
        parts.append(f"Older observations were discounted, leaving the worth of {rounded(model.moments.count)}.")
    family = "normal" if np.isinf(model.posterior.dof) else "Student-t"
    parts.append(
        f"The posterior was computed exactly, without sampling; we report posterior means and central {percent(level)} "
        f"credible intervals from the {family} marginals."
    )
    if scoring is not None:
        source = "" if scoring.own else " (Liang, Paulo, Molina, Clyde and Berger, 2008)"
        shared = f", on the {compared_rows:,} observations that all rivals share" * (compared_rows < model.n_rows)
        parts.append(f"Bayes factors were computed under the {scoring}{source}{shared}.")
    if search is not None:
        kept = list(search.terms.index[search.terms["prior_probability"] == 1])
        always = f", with {quote_all(kept, 25)} in every model" if kept else ""
        prior = "uniform" if search.model_prior == "uniform" else "beta-binomial(1, 1)"
        parts.append(
            f"Inclusion Bayes factors come from enumerating all {count(search.n_models, 'model')} under a {prior} "
            f"model prior{always}."
        )
    if len(verdicts) > 1:
        failed = [verdict.check.lower() for verdict in verdicts if verdict.failed]
        outcome = f"which raised concerns about {listing(failed)}" if failed else "which raised no concern"
        parts.append(f"Assumptions were checked on exact leave-one-out residuals, {outcome}.")
    parts.append(f"The analysis used Bayesian Regression Dashboard {__version__}.")
    return " ".join(parts)
