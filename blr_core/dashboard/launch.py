"""Starting the dashboard on the user's own machine."""

from pathlib import Path

from streamlit.web import cli


def launch(app: Path, flags: list[str]) -> None:
    cli.main(["run", str(app), *flags], prog_name="blr")
