"""The `blr` command. Its modules import the library lazily, so that `--help` answers at once."""

import sys
from pathlib import Path

import click

import blr_core as blr
from blr_core import limits
from blr_core.cli import fitting, saved, weighing
from blr_core.cli.output import OutputFailed
from blr_core.notices import InputError
lazy from blr_core.dashboard.launch import launch

_SUBCOMMANDS = [
    fitting.fit,
    fitting.report,
    saved.show,
    saved.update,
    saved.undo,
    saved.predict,
    weighing.compare,
    weighing.search,
]


@click.group(
    commands=_SUBCOMMANDS, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address that the dashboard listens on.")
@click.option("--port", type=click.IntRange(1, 65535), help="By default, 8501 or the next free one.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.version_option(blr.__version__)
@click.pass_context
def command(context: click.Context, host: str, port: int | None, no_browser: bool) -> None:
    """Exact Bayesian linear regression. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        package = Path(blr.__file__).parent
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
        launch(app, flags)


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
    except OutputFailed as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(1)
    except click.Abort:
        sys.exit(130)
