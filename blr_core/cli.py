"""The `blr` command. Each subcommand imports what it needs when it runs, so that `--help` answers at once."""

import errno
import functools
import json
import math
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
Ranges = tuple[tuple[str, float, float], ...]
# Those that need no parameters, with their kinds in `priors.KINDS`.
_PRIORS = {"automatic": "automatic", "flat": "flat", "g": "zellner_g", "evidence-tuned": "evidence_tuned"}
_SEARCHED_IN_REPORT = range(2, 16)

_level = click.option("--level", default=0.95, show_default=True, help="The credible level.")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, at full precision.")
_family_name = click.option("--family", default="normal", show_default=True, help="How the response scatters.")
_replace = click.option("--force", is_flag=True, help="Write over a file that holds something else.")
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
    @click.option("--keep-codes", multiple=True, metavar="COLUMN", help="A value such as 999 is real here. Repeatable.")
    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        chosen = {name: arguments.pop(name) for name in vars(ReadOptions()) if name in arguments}
        chosen["separator"] = "\t" if chosen["separator"] in ("tab", r"\t") else chosen["separator"]
        chosen["kinds"] = dict.fromkeys(arguments.pop("category"), "category")
        command(options=ReadOptions(**chosen), **arguments)

    return with_options


def _family(command: Command) -> Command:
    """Adds the family's options, which reach the command as one `family`."""

    @_family_name
    @click.option("--event", metavar="VALUE", help="For a yes/no response: the value to give the chance of.")
    @click.option("--trials", metavar="COLUMN", help="What the response's successes are out of.")
    @click.option("--frequency", metavar="COLUMN", help="How many cases each yes/no row or count stands for.")
    @functools.wraps(command)
    def with_family(
        family: str, event: str | None, trials: str | None, frequency: str | None, **arguments: Any
    ) -> None:
        chosen: Any = family
        if family == "count" and event is trials is None:
            chosen = blr.families.Count(frequency=frequency)
        elif (event, trials, frequency) != (None, None, None):
            if family not in ("auto", "binary"):
                raise InputError(f"That option is not for the {quote(family)} family. Leave one of them out.")
            chosen = blr.families.Binary(event=event, trials=trials, frequency=frequency)
        command(family=chosen, **arguments)

    return with_family


def _priors(command: Command) -> Command:
    @click.option(
        "--prior", type=click.Choice(list(_PRIORS), case_sensitive=False), default="automatic", show_default=True
    )
    @click.option(
        "--belief",
        "beliefs",
        type=(str, float, float),
        multiple=True,
        metavar="WEIGHT LOW HIGH",
        help="A range that you are 90% sure of. Repeatable.",
    )
    @click.option(
        "--ratio",
        "ratios",
        type=(str, float, float),
        multiple=True,
        metavar="WEIGHT LOW HIGH",
        help="The same, for an odds ratio or a rate ratio, with `--family binary` or `count`.",
    )
    @functools.wraps(command)
    def with_prior(prior: str, beliefs: Ranges, ratios: Ranges, **arguments: Any) -> None:
        has_link = arguments["family"] in ("binary", "count") or any(
            arguments[name] is not None for name in ("event", "trials", "frequency")
        )
        if (ratios and not has_link) or (beliefs and has_link):
            raise InputError("State `--belief` for an amount, and `--ratio` with `--family binary` or `count`.")
        stating = blr.priors.Beliefs.ratios if ratios else blr.priors.Beliefs.between
        if (beliefs or ratios) and prior != "automatic":
            raise InputError("Beliefs add to the automatic prior. Leave out `--prior` or `--belief`.")
        ranges = {name: (low, high) for name, low, high in beliefs + ratios}
        command(prior=stating(ranges) if ranges else blr.priors.KINDS[_PRIORS[prior]](), **arguments)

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
@_family
@_level
@click.option("--save", metavar="MODEL", help="Write the model file.")
@_replace
@_as_json
@_reading
def fit(
    file: str,
    formula: str,
    prior: "Prior",
    row_weights: str | None,
    family: str,
    level: float,
    save: str | None,
    force: bool,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Fit FORMULA, such as 'y ~ x + group', to FILE."""
    from blr_core.export import overwriting

    if save:
        overwriting.refuse_data_file(file, save)
    model = blr.fit(file, formula, prior, row_weights, family=family, options=options)
    text = _summary(model, level, as_json)
    if save:
        if not force:
            overwriting.refuse_other_model(save, model)
        model.save(save)
        overwriting.forget_previous(save)
    _tell(model.notices)
    _print(text)


@command.command()
@click.argument("model_file", metavar="MODEL")
@click.argument("file")
@click.option("--forget", default=1.0, help="The share of the past to keep, such as 0.9.")
@click.option("--new-only", is_flag=True, help="Pass over rows that the model has already learned.")
@click.option("--force", is_flag=True, help="Add rows that the model has already learned.")
@click.option("--drop-filters", is_flag=True, help="Stop applying the first table's filters.")
@_level
@_as_json
@_reading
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
    from blr_core.export.overwriting import replace_model
    from blr_core.model.file.storage import exclusively

    with exclusively(model_file):
        before = blr.load(model_file)
        start = before.without_filters() if drop_filters else before
        after = start.updated(file, forget, force, new_only, options)
        text = _summary(after, level, as_json)
        if after.n_rows > before.n_rows or drop_filters:
            replace_model(model_file, after)
    _tell(after.news_since(before))
    _print(text)


@command.command()
@click.argument("model_file", metavar="MODEL")
def undo(model_file: str) -> None:
    """Put MODEL back as it was before its last update."""
    from blr_core.export.overwriting import undo_update
    from blr_core.model.file.storage import exclusively

    with exclusively(model_file):
        model = undo_update(model_file)
    _print(f"The last update is undone. The model has {model.n_rows:,} rows.")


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
        _print(text, end_line=False)
    _tell(notices)


@command.command()
@click.argument("file")
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)
@click.option("--prior", type=click.Choice(["jzs", "g"], case_sensitive=False), default="jzs", show_default=True)
@click.option("--scale", default=math.sqrt(2) / 4, help="The JZS prior's scale.  [default: 0.354]")
@_row_weights
@_family
@_as_json
@_reading
def compare(
    file: str,
    formulas: tuple[str, ...],
    prior: str,
    scale: float,
    row_weights: str | None,
    family: str,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Bayes factors for each FORMULA against the intercept alone."""
    from blr_core.narrative.tables import as_text, comparison_table

    stated = blr.priors.ZellnerG() if prior == "g" else None
    table = blr.compare(blr.read_table(file, options), formulas, stated, row_weights, family=family, scale=scale)
    about = table.attrs
    _tell(about["notices"])
    if as_json:
        _print(_json(about["n_rows"], about["notices"], prior=about["prior"], models=_records(table)))
    else:
        _print(f"{about['n_rows']:,} rows; {about['prior']}\n\n{as_text(comparison_table(table))}")


@command.command()
@click.argument("file")
@click.argument("formula")
@click.option("-o", "--output", default="report.html", show_default=True)
@_priors
@_row_weights
@_family
@_level
@_replace
@_reading
def report(
    file: str,
    formula: str,
    output: str,
    prior: "Prior",
    row_weights: str | None,
    family: str,
    level: float,
    force: bool,
    options: ReadOptions,
) -> None:
    """Write one HTML file that opens offline."""
    from blr_core.checks.checked import fit_checked
    from blr_core.export import overwriting
    from blr_core.export.report import Report
    from blr_core.families import as_family
    from blr_core.model.file.storage import write_whole
    from blr_core.model.specification import Specification
    from blr_core.study.choices import Choices, Comparing
    from blr_core.study.study import Fit

    overwriting.refuse_data_file(file, output)
    model = fit_checked(file, Specification(formula, row_weights, as_family(family)), prior, options)
    model.summary(level)
    comparing = Comparing(search=model.is_conjugate and len(model.design.formula.terms) in _SEARCHED_IN_REPORT)
    document = Report(
        Path(file).name, Fit(model, model.checks.sample, model.checks), level, Choices(comparing=comparing)
    )
    if not force:
        overwriting.refuse_other_report(output, document.mark)
    write_whole(output, document.html())
    _tell(model.notices)


def _print(text: str | bytes, end_line: bool = True) -> None:
    try:
        if sys.stdout is None:
            raise OSError(errno.EBADF, "it is closed")
        click.echo(text, nl=end_line)
    except OSError as error:
        sys.stdout = None  # Or Python would try again as it exits, and print a traceback.
        raise _OutputFailed(f"Cannot write to standard output: {(error.strerror or 'failed').lower()}.") from None


class _OutputFailed(Exception):
    pass


def _summary(model: "Model", level: float, as_json: bool) -> str:
    from blr_core.narrative.tables import as_text, weights_table
    from blr_core.rounding import bracketed

    summary = model.summary(level)
    settings = model.settings(level)
    if as_json:
        return _json(model.n_rows, model.notices, weights=_records(summary), settings=_records(settings))
    spreads = "; ".join(f"{name.replace(' sd', ' SD')} {bracketed(*row)}" for name, row in settings.iterrows())
    fit = f"weights are logs of {model.link.ratio}s" if model.link.ratio else f"R² {model.r_squared:.3f}"
    heading = "; ".join(filter(None, [f"{model.n_rows:,} rows", f"{model.prior.title} prior", fit, spreads]))
    return f"{heading}\n\n{as_text(weights_table(summary, level, model.link.ratio))}"


def _records(table: Any) -> dict[str, dict[str, float | None]]:
    return {
        name: {column: value if math.isfinite(value) else None for column, value in row.items()}
        for name, row in table.iterrows()
    }


def _json(n_rows: int, notices: Iterable[Notice], **parts: Any) -> str:
    return json.dumps({"n_rows": n_rows, **parts, "notices": [str(notice) for notice in notices]}, indent=2)


def _tell(notices: Iterable[Notice]) -> None:
    for notice in notices:
        click.echo(f"{'Warning' if notice.warning else 'Note'}: {notice}", err=True)


def main() -> None:
    """On failure, say why in one line. Exit 2 on bad input, and 1 if the output cannot be written."""
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    try:
        command(standalone_mode=False, prog_name="blr", windows_expand_args=False)
    except (InputError, click.ClickException) as error:
        message = (
            error.format_message() + " See `blr --help`." if isinstance(error, click.ClickException) else str(error)
        )
        click.echo(f"Error: {' '.join(message.split(chr(10)))}", err=True)
        sys.exit(2)
    except _OutputFailed as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(1)
    except click.Abort:
        sys.exit(130)
