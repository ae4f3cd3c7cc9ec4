"""The subcommands that fit a file."""

from pathlib import Path

import click

import blr_core as blr
from blr_core.cli import options as shared
from blr_core.cli.output import summary_text, tell, write
from blr_core.data.options import ReadOptions
from blr_core.notices import Notice, quote
lazy from blr_core.checks.checked import CheckedModel, fit_checked
lazy from blr_core.export import overwriting
lazy from blr_core.export.showing import report_on
lazy from blr_core.families import Family, as_family
lazy from blr_core.model.file.storage import write_whole
lazy from blr_core.model.specification import Specification
lazy from blr_core.priors import Prior
lazy from blr_core.study.first_model.suggestion import suggestion_for
lazy from blr_core.study.first_model.traps import traps_in


@click.command()
@click.argument("file")
@click.argument("formula", required=False)
@shared.priors
@shared.row_weights
@shared.family
@shared.level
@click.option("--save", metavar="MODEL", help="Write the model file.")
@shared.replace
@shared.as_json
@shared.reading
def fit(
    file: str,
    formula: str | None,
    prior: Prior,
    row_weights: str | None,
    family: str | Family,
    level: float,
    save: str | None,
    force: bool,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Fit FORMULA, such as 'y ~ x + group', to FILE. With none, fit the dashboard's first model."""
    if save:
        overwriting.refuse_data_file(file, save)
    model = _fitted(file, formula, prior, row_weights, family, options)
    text = summary_text(model, level, as_json)
    if save:
        if not force:
            overwriting.refuse_other_model(save, model)
        model.save(save)
        overwriting.forget_previous(save)
    tell(model.notices)
    write(text)


@click.command()
@click.argument("file")
@click.argument("formula", required=False)
@click.option("-o", "--output", default="report.html", show_default=True)
@shared.priors
@shared.row_weights
@shared.family
@shared.level
@shared.replace
@shared.reading
def report(
    file: str,
    formula: str | None,
    output: str,
    prior: Prior,
    row_weights: str | None,
    family: str | Family,
    level: float,
    force: bool,
    options: ReadOptions,
) -> None:
    """Write one HTML file that opens offline."""
    overwriting.refuse_data_file(file, output)
    model = _fitted(file, formula, prior, row_weights, family, options)
    document = report_on(model, Path(file).name, level)
    if not force:
        overwriting.refuse_other_report(output, document.mark)
    write_whole(output, document.html())
    tell(model.notices)


def _fitted(
    file: str,
    formula: str | None,
    prior: Prior,
    row_weights: str | None,
    family: str | Family,
    options: ReadOptions,
) -> CheckedModel:
    if formula is not None:
        return fit_checked(file, Specification(formula, row_weights, as_family(family)), prior, options).solved()
    table = blr.read_table(file, options)
    first = suggestion_for(table)
    guess = f"No formula was given, so this is a guess: {quote(first.formula)}. {first.left_out_sentence}"
    tell([Notice(guess.strip(), "design"), *traps_in(table, first.formula)])
    return fit_checked(table, Specification(str(first.formula), row_weights, as_family(family)), prior).solved()
