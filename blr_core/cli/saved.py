"""The subcommands that use a model file."""

import click

import blr_core as blr
from blr_core.cli import options as shared
from blr_core.cli.output import summary_text, tell, write
from blr_core.data.options import ReadOptions
lazy from blr_core.data.file import File
lazy from blr_core.data.source import as_table
lazy from blr_core.export.overwriting import replace_model, undo_update
lazy from blr_core.export.spreadsheet import predictions_csv
lazy from blr_core.model.answering.totals import left_out_of
lazy from blr_core.model.file.storage import exclusively


@click.command()
@click.argument("model_file", metavar="MODEL")
@shared.level
@shared.as_json
def show(model_file: str, level: float, as_json: bool) -> None:
    """Print MODEL's formula, weights and notices."""
    model = blr.load(model_file)
    text = summary_text(model, level, as_json)
    tell(model.notices)
    write(text if as_json else f"{model.formula}\n{text}")


@click.command()
@click.argument("model_file", metavar="MODEL")
@click.argument("file")
@click.option("--forget", default=1.0, help="The share of the past to keep, such as 0.9.")
@click.option("--new-only", is_flag=True, help="Pass over rows that the model has already learned.")
@click.option("--force", is_flag=True, help="Add rows that the model has already learned.")
@click.option("--drop-filters", is_flag=True, help="Stop applying the first table's filters.")
@shared.level
@shared.as_json
@shared.reading
def update(
    model_file: str,
    file: str,
    forget: float,
    new_only: bool,
    force: bool,
    drop_filters: bool,
    level: float,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Add FILE's rows to MODEL, which is rewritten atomically. `blr undo` takes them out again."""
    with exclusively(model_file):
        before = blr.load(model_file)
        start = before.without_filters() if drop_filters else before
        after = start.updated(file, forget, force, new_only, options)
        text = summary_text(after, level, as_json)
        if after.n_rows > before.n_rows or drop_filters:
            replace_model(model_file, after)
    tell(after.news_since(before))
    write(text)


@click.command()
@click.argument("model_file", metavar="MODEL")
def undo(model_file: str) -> None:
    """Put MODEL back as it was before its last update."""
    with exclusively(model_file):
        model = undo_update(model_file)
    write(f"The last update is undone. The model has {model.n_rows:,} rows.")


@click.command()
@click.argument("model_file", metavar="MODEL")
@click.argument("file")
@shared.level
@click.option("--row-weight", type=float, help="One weight for every row, for a weighted model.")
@click.option("--total", is_flag=True, help="Print only what the rows will add up to, with its interval.")
@shared.reading
def predict(
    model_file: str, file: str, level: float, row_weight: float | None, total: bool, options: ReadOptions
) -> None:
    """Print FILE's rows as CSV, with MODEL's predictions added."""
    model = blr.load(model_file)
    notices = [notice for notice in model.notices if notice.warning and notice.topic in ("check", "prior", "design")]
    if total:
        table = as_table(file, options, model.habits.for_new_cases)
        found = model.predictor.total(table, level, row_weight)
        tell([*notices, *table.notices, *left_out_of(found, len(table))])
        return write(f"{','.join(found._fields)}\n{','.join(map(str, found))}")
    for text in predictions_csv(model, File.at(file), options, level, row_weight, notices=notices):
        write(text, end_line=False)
    tell(notices)
