"""The one place where choices change: from the study as it was, and as the user asks for it, to the study as it is."""

import operator
from contextlib import suppress
from dataclasses import dataclass, replace

from blr_core.data.file import File
from blr_core.data.samples import sample_of
from blr_core.data.source import as_table
from blr_core.design.design import Design
from blr_core.families import Auto, Uneven
from blr_core.model.specification import Specification
from blr_core.notices import InputError
from blr_core.priors import Automatic
from blr_core.study.carrying import Offer, for_another_file, for_another_sheet
from blr_core.study.choices import Choices
from blr_core.study.prior_meaning import meanings_of
from blr_core.study.study import Fit, Run, Study, carry_out, same_response


@dataclass(frozen=True)
class Revision:
    """`remarks` tell of whatever changed besides what was asked for."""

    study: Study
    fit: Fit
    remarks: tuple[str, ...] = ()


class Unfitted(InputError):
    """The revised `study` cannot be fitted. It is the one to show, so that the user can mend it."""

    def __init__(self, cause: InputError, study: Study) -> None:
        super().__init__(cause.text, cause.flag)
        self.study = study


def revise(before: Study | None, wanted: Study, run: Run = operator.call) -> Revision:
    """Whatever the change displaces is put by within the choices, and comes back when the change is undone."""
    offers: list[Offer] = [(wanted.choices, [])]
    is_prior_new = False
    if before and before.source is wanted.source:
        if before.choices.options.sheet != wanted.choices.options.sheet:
            offers = list(for_another_sheet(before, wanted.choices.options.sheet, run))
        else:
            is_prior_new = wanted.choices.prior != before.choices.prior
            offers += _without_stale_family(before.choices, wanted.choices)
            offers += _without_stale_offset(before, offers, run)
    elif before and _is_own_file(before) and _is_own_file(wanted) and wanted.choices == Choices():
        offers = list(for_another_file(before, wanted, run))

    failures = []
    for choices, remarks in offers:
        try:
            revision = _settled(replace(wanted, choices=choices), is_prior_new, run)
        except Unfitted as failure:
            failures.append(failure)
            continue
        return replace(revision, remarks=(*remarks, *_about_prior(before, choices, revision, is_prior_new)))
    raise failures[-1]


def _without_stale_family(before: Choices, wanted: Choices) -> list[Offer]:
    """A new formula may lack the predictor that the scatter was to follow, or have a response of another kind."""
    if wanted.family.tally and wanted.formula.partition("~")[0].strip() != before.formula.partition("~")[0].strip():
        remark = f"The response can no longer be {wanted.family.title.lower()}, so the choice is back on Automatic."
        return [(replace(wanted, family=Auto()), [remark])]
    if wanted.formula == before.formula or not isinstance(wanted.family, Uneven) or not wanted.family.along:
        return []
    remark = f"The scatter can no longer follow {wanted.family.subject}, so the choice is back on Automatic."
    return [(replace(wanted, family=Auto()), [remark])]


def _without_stale_offset(before: Study, offers: list[Offer], run: Run) -> list[Offer]:
    """An exposure that suited the last response or family may not suit the next. One that was just typed stays."""
    further = []
    with suppress(InputError):
        old, _ = Specification(before.choices.formula).unread
        for choices, remarks in offers if old.offset else ():
            reading = run(as_table, before.source, choices.options).reading
            new, _, _ = Specification(choices.formula, choices.row_weights, choices.family).interpret(reading)
            if new.offset == old.offset and (new.response, choices.family) != (old.response, before.choices.family):
                remark = "The exposure is taken out of the formula, since it no longer applies."
                further.append((replace(choices, formula=str(replace(new, offset=None))), [*remarks, remark]))
    return further


def _is_own_file(study: Study) -> bool:
    return isinstance(study.source, File) and not sample_of(study.source)


def _settled(study: Study, is_prior_new: bool, run: Run) -> Revision:
    """With the prior and the rivals that apply to the model."""
    choices = study.choices
    try:
        meanings = meanings_of(_design_of(study, run))
        if is_prior_new or not choices.statements.priors:
            choices = replace(choices, statements=choices.statements.with_prior(choices.prior, meanings))
        choices = replace(choices, prior=choices.statements.in_force(meanings))
        fit = carry_out(replace(study, choices=choices), run)
    except InputError as error:
        raise Unfitted(error, replace(study, choices=choices)) from None
    rivals = (*choices.put_by.rivals, *choices.comparing.added)
    added = same_response(fit.model, rivals)
    choices = replace(
        choices,
        comparing=replace(choices.comparing, added=added),
        put_by=replace(choices.put_by, rivals=tuple(each for each in rivals if each not in added)),
    )
    return Revision(replace(study, choices=choices), fit)


def _design_of(study: Study, run: Run) -> Design:
    """The prior may be about to be put by, so a failure that is due to it does not count yet."""
    try:
        return carry_out(study, run).model.design
    except InputError:
        return carry_out(replace(study, choices=replace(study.choices, prior=Automatic())), run).model.design


def _about_prior(before: Study | None, asked: Choices, revision: Revision, is_prior_new: bool) -> list[str]:
    """Only where the prior in force has changed without the user stating another."""
    settled = revision.study.choices
    is_restated = is_prior_new or (before is not None and asked.statements != before.choices.statements)
    if is_restated or settled.prior == asked.prior:
        return []
    put_by = settled.statements.put_by(meanings_of(revision.fit.model.design))
    return put_by or ["The prior that you stated for this model is back in use."]
