"""What becomes of a stated prior when a new formula changes what its weights mean."""

from blr_core.design.design import Design
from blr_core.notices import quote, quote_all
from blr_core.priors import Automatic, Beliefs, KnownNoise, NormalInverseGamma, Prior


def still_meant(prior: Prior, before: Design, after: Design) -> tuple[Prior, str | None]:
    """The part of the prior that still says what the user meant, and why the rest was dropped."""
    if not (prior.stated if isinstance(prior, Beliefs) else isinstance(prior, NormalInverseGamma | KnownNoise)):
        return prior, None
    if (response := before.formula.response) != after.formula.response:
        return Automatic(), f"Your prior was about {quote(response.label)}, so the Automatic one is used instead."
    rebased = {name for name, levels in before.levels.items() if after.levels.get(name, levels)[0] != levels[0]}
    if not rebased:
        return prior, None
    reason = f"The new baseline of {quote_all(sorted(rebased))} changes what some weights mean"
    if not isinstance(prior, Beliefs):
        return Automatic(), f"{reason}, so the Automatic prior is used instead of yours."
    # A term is measured at the baseline of whatever it interacts with, and the intercept at that of all.
    moved = [{factor.column for factor in term} for term in before.formula.terms]
    moved = [columns for columns in moved if columns & rebased]
    changed = {"Intercept"} | {
        before.names[place]
        for term, span in before.spans.items()
        for place in span
        if any({factor.column for factor in term} <= columns for columns in moved)
    }
    if not (dropped := [name for name in prior.stated if name in changed]):
        return prior, None
    kept = {name: belief for name, belief in prior.stated.items() if name not in changed}
    return Beliefs(kept), f"{reason}, so your belief about {quote_all(dropped)} no longer applies."
