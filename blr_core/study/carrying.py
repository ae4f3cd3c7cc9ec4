"""Which choices follow the user to another sheet, or to a later copy of the file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from blr_core.data.cells import match_name
from blr_core.data.options import ReadOptions
from blr_core.data.source import as_table
from blr_core.data.table import Table
from blr_core.notices import InputError, quote_all
from blr_core.priors import Automatic
from blr_core.study.choices import Choices, PutBy
from blr_core.study.first_model.suggestion import suggestion_for
from blr_core.study.study import Run, Study

# Choices to try, and what to tell the user if they fit.
Offer = tuple[Choices, list[str]]


def for_another_sheet(before: Study, sheet: str | None, run: Run) -> Iterator[Offer]:
    """A sheet keeps its own choices. One not yet seen starts from those of the last, if they fit it."""
    old = before.choices
    layout = replace(old.options, header_row=None, kinds={})
    options = replace(layout, sheet=sheet)
    sheets = dict(old.put_by.sheets)
    sheets[_sheet_in_use(before, layout, run)] = replace(old, put_by=replace(old.put_by, sheets={}))
    if own := sheets.pop(_sheet_in_use(before, options, run), None):
        yield replace(own, options=replace(own.options, sheet=sheet), put_by=replace(own.put_by, sheets=sheets)), []
        return
    for choices, remarks in _carried(before, before, options, "sheet", run):
        yield replace(choices, put_by=replace(choices.put_by, sheets=sheets)), remarks
    yield Choices(options=options, put_by=PutBy(sheets=sheets)), []


def for_another_file(before: Study, new: Study, run: Run) -> Iterator[Offer]:
    """The same sheet and model, if they fit. The layout is found afresh, since a stale one would misread the file."""
    old, sheet = before.choices.options, None
    with suppress(InputError):
        in_use = old.sheet or _sheet_in_use(before, old, run)
        options = ReadOptions(missing=old.missing, keep_codes=old.keep_codes)
        if in_use and in_use != _sheet_in_use(new, options, run):
            _read(new, replace(options, sheet=in_use), run)
            sheet = in_use
    yield from _carried(
        before, new, ReadOptions(missing=old.missing, keep_codes=old.keep_codes, sheet=sheet), "file", run
    )
    yield Choices(options=ReadOptions(sheet=sheet)), []
    if sheet:
        yield Choices(), []


def _carried(before: Study, new: Study, options: ReadOptions, what: str, run: Run) -> Iterator[Offer]:
    """Left-out lines and added files belong to the old rows, so they stay behind."""
    old = before.choices
    try:
        columns = _read(new, options, run).columns
        formula = old.formula
        if not formula and (old.filters or old.row_weights or old.prior != Automatic()):
            formula = str(run(suggestion_for, _read(before, old.options, run), None).formula)
    except InputError:
        return
    kinds = {name: kind for name, kind in old.options.kinds.items() if match_name(name, columns)}
    filters = tuple(each for each in old.filters if match_name(each.column, columns))
    remarks = []
    if formula or kinds or options.missing:
        remarks.append(f"The formula, prior, filters, types and missing codes are kept from the last {what}.")
    if dropped := [each.column for each in old.filters if each not in filters]:
        remarks.append(f"The filter on {quote_all(dropped)} is not, since this {what} has no such column.")
    if old.left_out:
        remarks.append(f"The lines left out of the last {what} are not left out of this one.")
    kept = replace(old, formula=formula, options=replace(options, kinds=kinds), filters=filters)
    yield replace(kept, left_out=(), batches=(), put_by=replace(old.put_by, sheets={})), remarks


def _read(study: Study, options: ReadOptions, run: Run) -> Table:
    return run(as_table, study.source, options)


def _sheet_in_use(study: Study, options: ReadOptions, run: Run) -> str | None:
    """By its name, even where the reader was left to pick it."""
    if options.sheet is not None:
        return options.sheet
    try:
        return _read(study, options, run).reading.origin.sheet
    except InputError:
        return None
