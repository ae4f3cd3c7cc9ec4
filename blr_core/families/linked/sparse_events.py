"""Where the rows say only that a chance is very low or very high, so that the prior sets how low or high."""

from collections.abc import Iterator

import numpy as np

from blr_core.design.design import Design
from blr_core.inference.links.held import Events
from blr_core.inference.links.posterior import LinkPosterior
from blr_core.inference.moments import Moments
from blr_core.notices import Notice, quote, quote_all

_LEANS_ON_PRIOR = 0.1


def sparse_event_notices(
    design: Design, whole: Moments, posterior: LinkPosterior, prior_shares: np.ndarray
) -> Iterator[Notice]:
    notices = list(_about_levels(design, whole, posterior.kind.has_ceiling))
    yield from notices
    if not notices and posterior.kind.has_ceiling and _is_separated(design, whole, posterior, prior_shares):
        text = (
            f"The predictors separate the two values of {quote(design.formula.response.column)}, perfectly or nearly. "
            "The rows show the direction of the effects, but their size is kept finite only by the prior."
        )
        yield Notice(text, "design", warning=True)


def _about_levels(design: Design, whole: Moments, has_ceiling: bool) -> Iterator[Notice]:
    """A level's trials and events are its column's sum, and that column's cross-product with the response."""
    first, means = int(design.formula.intercept), whole.means
    with_response = whole.factor[:, :-1].T @ whole.factor[:, -1] / whole.weight + means[:-1] * means[-1]
    for term, span in design.spans.items():
        if len(term) > 1 or not (levels := design.levels.get(term[0].column)):
            continue
        places = [place - first for place in span]
        sizes, events = means[places], with_response[places]
        if len(places) < len(levels):
            sizes, events = np.append(1 - sizes.sum(), sizes), np.append(means[-1] - events.sum(), events)
        labels, tiny = np.array(levels, object), 1e-11 * means[-1]
        for is_bare, what, word in (
            (events < tiny, "no event", "rare"),
            (has_ceiling & (sizes - events < 1e-11), "nothing but events", "common"),
        ):
            if len(bare := labels[is_bare & (sizes > 1e-11)]):
                text = (
                    f"Where {quote(term[0].column)} is {quote_all(bare)}, {quote(design.formula.response.column)} has "
                    f"{what}. The rows show that it is {word} there, but not how {word}: the far end of that interval "
                    "comes from the prior."
                )
                yield Notice(text, "design", warning=True)


def _is_separated(design: Design, whole: Moments, posterior: LinkPosterior, prior_shares: np.ndarray) -> bool:
    """Only then can the predictors all but decide the response while the prior still holds a slope back."""
    first = int(design.formula.intercept)
    slopes = posterior.mean_weights[first:]
    spread = np.linalg.norm(whole.factor[:, :-1] @ slopes) / np.sqrt(whole.weight)
    held = whole.detail.held if isinstance(whole.detail, Events) and not whole.detail.settled else None
    if held is None or spread < 1:
        return bool(spread > 3 and prior_shares[first:].max(initial=0) > _LEANS_ON_PRIOR)
    eta = slopes @ held.columns
    return bool(eta[held.events < held.trials].max() <= eta[held.events > 0].min())
