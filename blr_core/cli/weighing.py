"""The subcommands that weigh models against each other."""

import click

import blr_core as blr
from blr_core.cli import options as shared
from blr_core.cli.output import json_text, records, tell, write
from blr_core.data.options import ReadOptions
lazy from blr_core.families import Family
lazy from blr_core.narrative.tables import as_text, comparison_table, inclusion_table
lazy from blr_core.priors import Prior
lazy from blr_core.rounding import chance

_BEST_SHOWN = 5


@click.command()
@click.argument("file")
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)
@shared.scoring
@shared.row_weights
@shared.family
@shared.as_json
@shared.reading
def compare(
    file: str,
    formulas: tuple[str, ...],
    prior: Prior | None,
    scale: float,
    row_weights: str | None,
    family: str | Family,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Bayes factors for each FORMULA against the intercept alone."""
    table = blr.compare(blr.read_table(file, options), formulas, prior, row_weights, family=family, scale=scale)
    about = table.attrs
    tell(about["notices"])
    if as_json:
        write(json_text(about["n_rows"], about["notices"], prior=about["prior"], models=records(table)))
    else:
        write(f"{about['n_rows']:,} rows; {about['prior']}\n\n{as_text(comparison_table(table))}")


@click.command()
@click.argument("file")
@click.argument("formula")
@click.option("--keep", multiple=True, metavar="TERM", help="A term that is in every model. Repeatable.")
@shared.scoring
@shared.row_weights
@shared.family
@shared.as_json
@shared.reading
def search(
    file: str,
    formula: str,
    keep: tuple[str, ...],
    prior: Prior | None,
    scale: float,
    row_weights: str | None,
    family: str | Family,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Weigh every subset of FORMULA's terms."""
    found = blr.search(
        blr.read_table(file, options), formula, prior, row_weights, family=family, scale=scale, keep=keep
    )
    terms, best, rows = found.terms, found.models[:_BEST_SHOWN], found.model.n_rows
    tell(found.notices)
    if as_json:
        write(json_text(rows, found.notices, terms=records(terms), models=records(best)))
    else:
        models = "\n".join(f"{chance(share):>10}  {text}" for text, share in best["probability"].items())
        write(f"{rows:,} rows; {found.n_models:,} models\n\n{as_text(inclusion_table(terms))}\n\n{models}")
