"""Which of a formula's terms a search may drop, and which of them need each other."""

from collections.abc import Sequence

from blr_core import limits
from blr_core.design.design import Design
from blr_core.design.formula import Factor, Formula, Term, term_name
from blr_core.inference.selection.weighing import Block
from blr_core.notices import InputError, quote, unknown


def _in_interactions(term: Term) -> frozenset[Factor]:
    """A shape that cannot interact leaves that to its straight line."""
    return frozenset(factor if factor.shape.can_interact else factor.line for factor in term)


def sloped_terms(formula: Formula) -> list[Term]:
    """Those whose slope differs between groups. Dropping one would change the group term too."""
    terms = (formula.term_of(slope) for grouping in formula.groupings for slope in grouping.slopes)
    return list(dict.fromkeys(filter(None, terms)))


def kept_terms(formula: Formula, keep: Sequence[str]) -> set[Term]:
    """The terms in every model: those named or sloped, and the main effects that they need. Refuses too many others."""
    named = {name: term for term in formula.terms for name in (term_name(term), ":".join(f.text() for f in term))}
    keep = [keep] if isinstance(keep, str) else keep
    for name in keep:
        if name not in named:
            raise unknown("term called", name, list(named))
    kept = {*(named[name] for name in keep), *sloped_terms(formula)}
    kept |= {term for term in formula.terms if any(_in_interactions(term) < set(other) for other in kept)}
    if (free := len(formula.terms) - len(kept)) > limits.SAMPLED_TERMS:
        raise InputError(
            f"{free} terms are too many to search; the limit is {limits.SAMPLED_TERMS}. "
            "Keep some in every model, or leave some out of the formula."
        )
    if not formula.intercept:
        raise InputError("The search needs an intercept in every model. Remove `- 1` or `0 +`.")
    return kept


def searched_terms(design: Design, keep: Sequence[str]) -> tuple[list[Term], list[Block]]:
    """The free terms, and a block for every term, the kept ones first."""
    kept = kept_terms(design.formula, keep)
    _check_coding(design)
    # Wide terms go first, while the subsets that carry their columns along are still few.
    order = sorted(design.spans, key=lambda term: (term not in kept, len(term), -len(design.spans[term])))
    free = [term for term in order if term not in kept]
    parts = list(map(_in_interactions, free))
    blocks = [
        Block(
            [column - 1 for column in design.spans[term]],
            tuple(place for place, part in enumerate(parts) if len(term) > 1 and part < set(term)),
            term in kept,
        )
        for term in order
    ]
    return free, blocks


def _check_coding(design: Design) -> None:
    """A category's baseline column may be missing from a term only thanks to a term that every subset has with it."""
    present = set(map(_in_interactions, [(), *design.formula.terms]))
    for term, in_full in zip(design.formula.terms, design.in_full, strict=True):
        for factor, is_full in zip(term, in_full, strict=True):
            rest = tuple(other for other in term if other != factor)
            if factor.column in design.levels and not is_full and frozenset(rest) not in present:
                raise InputError(
                    f"To weigh {quote(term_name(term))}, the formula needs {quote(term_name(rest))} too. Add that term."
                )
