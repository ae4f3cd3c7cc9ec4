"""The `blr` command. Each subcommand imports what it needs when it runs, so that `--help` answers at once."""

import functools
import json
import math
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import blr_core as blr
from blr_core import limits
from blr_core.data.options import ReadOptions
from blr_core.notices import InputError, Notice, quote

if TYPE_CHECKING:
    from blr_core.model.model import Model
    from blr_core.priors import Prior

Command = Callable[..., None]
_PRIORS = {"automatic": "Automatic", "flat": "Flat", "g": "ZellnerG", "evidence-tuned": "EvidenceTuned"}
_SEARCHED_IN_REPORT = range(2, 16)

_level = click.option("--level", default=0.95, show_default=True, help="The credible level.")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, at full precision.")
_row_weights = click.option("--row-weights", metavar="COLUMN", help="Each row's precision: w, 1/x or 1/x^2.")


def _reading(command: Command) -> Command:
    """Adds the reading options, which reach the command as one `options`."""

    @click.option("--separator", metavar="CHARACTER", help="Between cells; 'tab' for a tab.")
    @click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
    @click.option("--header-row", type=int, help="The header's line; 0 for none.")
    @click.option("--encoding", help="Such as cp1250.")
    @click.option("--sheet", help="A workbook's sheet.")
    @click.option("--date-order", type=click.Choice(["day", "month", "year"]), help="The part that comes first.")
    @click.option("--missing", multiple=True, metavar="CODE", help="Another code for a gap, such as -999. Repeatable.")
    @click.option("--na-is-gap/--na-is-label", default=None, help="What NA means in a text column.")
    @click.option("--category", multiple=True, metavar="COLUMN", help="Read this column as labels. Repeatable.")
    @click.option("--keep-case", is_flag=True, help="Tell categories apart by letter case.")
    @click.option("--keep-totals", is_flag=True, help="Fit rows that look like totals.")
    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        chosen = {name: arguments.pop(name) for name in vars(ReadOptions()) if name in arguments}
        chosen["separator"] = "\t" if chosen["separator"] in ("tab", r"\t") else chosen["separator"]
        chosen["kinds"] = dict.fromkeys(arguments.pop("category"), "category")
        command(options=ReadOptions(**chosen), **arguments)

    return with_options


def _priors(command: Command) -> Command:
    @click.option(
        "--prior", type=click.Choice(list(_PRIORS), case_sensitive=False), default="automatic", show_default=True
    )
    @click.option("--belief", "beliefs", type=(str, float, float), multiple=True, metavar="WEIGHT LOW HIGH",
                  help="A range that you are 90% sure of. Repeatable.")  # fmt: skip
    @functools.wraps(command)
    def with_prior(prior: str, beliefs: tuple[tuple[str, float, float], ...], **arguments: Any) -> None:
        if beliefs and prior != "automatic":
            raise InputError("Beliefs add to the automatic prior. Leave out `--prior` or `--belief`.")
        ranges = {name: (low, high) for name, low, high in beliefs}
        command(
            prior=blr.priors.Beliefs.between(ranges) if ranges else getattr(blr.priors, _PRIORS[prior])(), **arguments
        )

    return with_prior


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--host", default="127.0.0.1", show_default=True, help="The address that the dashboard listens on.")
@click.option("--port", type=click.IntRange(1, 65535), help="By default, 8501 or the next free one.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.version_option(blr.__version__)
@click.pass_context
def command(context: click.Context, host: str, port: int | None, no_browser: bool) -> None:
    """Exact Bayesian linear regression. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        package = Path(__file__).parent
        app = (package / "_app" if (package / "_app").is_dir() else package.parent) / "app.py"
        settings = {
            "server.address": host,
            "server.headless": no_browser,
            # This also keeps Streamlit's pop-up tips for developers from covering the page.
            "logger.hideWelcomeMessage": not no_browser,
            "server.maxUploadSize": limits.LOCAL_UPLOAD_MB,
            "browser.gatherUsageStats": False,
            **({"server.port": port} if port else {}),
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        from blr_core.dashboard.launch import launch

        launch(app, flags)


@command.command()
@click.argument("file")
@click.argument("formula")
@_priors
@_row_weights
@_level
@click.option("--save", metavar="MODEL", help="Write the model file.")
@_as_json
@_reading
def fit(
    file: str, formula: str, prior: "Prior", row_weights: str | None, level: float, save: str | None, as_json: bool,
    options: ReadOptions,
) -> None:  # fmt: skip
    """Fit FORMULA, such as 'y ~ x + group', to FILE."""
    _refuse_overwriting(file, save)
    model = blr.fit(file, formula, prior, row_weights, options=options)
    text = _summary(model, level, as_json)
    if save:
        model.save(save)
    _tell(model.notices)
    click.echo(text)


@command.command()
@click.argument("model_file", metavar="MODEL")
@click.argument("file")
@click.option("--forget", default=1.0, help="The share of the past to keep, such as 0.9.")
@click.option("--force", is_flag=True, help="Add rows that the model has already learned.")
@_level
@_as_json
@_reading
def update(
    model_file: str, file: str, forget: float, force: bool, level: float, as_json: bool, options: ReadOptions
) -> None:
    """Add FILE's rows to MODEL, which is rewritten atomically."""
    from blr_core.model.storage import exclusively

    with exclusively(model_file):
        before = blr.load(model_file)
        after = before.update(file, forget, force=force, options=options)
        text = _summary(after, level, as_json)
        after.save(model_file)
    _tell(after.news_since(before))
    click.echo(text)


@command.command()
@click.argument("model_file", metavar="MODEL")
@click.argument("file")
@_level
@click.option("--row-weight", type=float, help="One weight for every row, for a weighted model.")
@_reading
def predict(model_file: str, file: str, level: float, row_weight: float | None, options: ReadOptions) -> None:
    """Print FILE's rows as CSV, with MODEL's predictions added."""
    from blr_core.data.file import File
    from blr_core.export.spreadsheet import predictions_csv

    model = blr.load(model_file)
    notices = [notice for notice in model.notices if notice.warning and notice.topic in ("check", "prior", "design")]
    for text in predictions_csv(model, File.at(file), options, level, row_weight, notices=notices):
        click.echo(text, nl=False)
    _tell(notices)


@command.command()
@click.argument("file")
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)
@click.option("--prior", type=click.Choice(["jzs", "g"], case_sensitive=False), default="jzs", show_default=True)
@click.option("--scale", default=math.sqrt(2) / 4, help="The JZS prior's scale.  [default: 0.354]")
@_row_weights
@_as_json
@_reading
def compare(
    file: str, formulas: tuple[str, ...], prior: str, scale: float, row_weights: str | None, as_json: bool,
    options: ReadOptions,
) -> None:  # fmt: skip
    """Bayes factors for each FORMULA against the intercept alone."""
    from blr_core.narrative.tables import as_text, comparison_table

    stated = blr.priors.ZellnerG() if prior == "g" else None
    table = blr.compare(blr.read_table(file, options), formulas, stated, row_weights, scale=scale)
    about = table.attrs
    _tell(about["notices"])
    if as_json:
        click.echo(_json(about["n_rows"], about["notices"], prior=about["prior"], models=_records(table)))
    else:
        click.echo(f"{about['n_rows']:,} rows; {about['prior']}\n\n{as_text(comparison_table(table))}")


@command.command()
@click.argument("file")
@click.argument("formula")
@click.option("-o", "--output", default="report.html", show_default=True)
@_priors
@_row_weights
@_level
@_reading
def report(
    file: str, formula: str, output: str, prior: "Prior", row_weights: str | None, level: float, options: ReadOptions
) -> None:
    """Write one HTML file that opens offline."""
    from blr_core.export.report import Report
    from blr_core.model.storage import write_whole
    from blr_core.study.choices import Choices, Comparing
    from blr_core.study.study import fit_checked

    _refuse_overwriting(file, output)
    fitted = fit_checked(file, formula, prior, row_weights, options)
    fitted.model.summary(level)
    comparing = Comparing(search=len(fitted.model.design.formula.terms) in _SEARCHED_IN_REPORT)
    write_whole(output, Report(Path(file).name, fitted, level, Choices(comparing=comparing)).html())
    _tell(fitted.model.notices)


def _refuse_overwriting(file: str, output: str | None) -> None:
    if output and os.path.exists(output) and os.path.exists(file) and os.path.samefile(file, output):
        raise InputError(f"{quote(output)} is the data file itself. Choose another name to write to.")


def _summary(model: "Model", level: float, as_json: bool) -> str:
    from blr_core.narrative.numbers import bracketed
    from blr_core.narrative.tables import as_text, weights_table

    summary = model.summary(level)
    if as_json:
        return _json(model.n_rows, model.notices, weights=_records(summary))
    return (
        f"{model.n_rows:,} rows; {model.prior.title} prior; R² {model.r_squared:.3f}; "
        f"noise SD {bracketed(*model.noise(level))}\n\n{as_text(weights_table(summary, level))}"
    )


def _records(table: Any) -> dict[str, dict[str, float | None]]:
    return {
        name: {column: value if math.isfinite(value) else None for column, value in row.items()}
        for name, row in table.iterrows()
    }


def _json(n_rows: int, notices: Iterable[Notice], **parts: Any) -> str:
    return json.dumps({"n_rows": n_rows, **parts, "notices": [notice.text for notice in notices]}, indent=2)


def _tell(notices: Iterable[Notice]) -> None:
    for notice in notices:
        click.echo(f"{'Warning' if notice.warning else 'Note'}: {notice}", err=True)


def main() -> None:
    """Exit 0 on success, and 2 with one line on bad input."""
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    try:
        command(standalone_mode=False, prog_name="blr")
    except (InputError, click.ClickException) as error:
        message = (
            error.format_message() + " See `blr --help`." if isinstance(error, click.ClickException) else str(error)
        )
        click.echo(f"Error: {' '.join(message.split(chr(10)))}", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
