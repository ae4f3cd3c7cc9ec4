"""Starting the dashboard on the user's own machine."""

from importlib import import_module
from pathlib import Path
from threading import Thread

from streamlit.web import cli


def launch(app: Path, flags: list[str]) -> None:
    # The libraries load while the server and the browser start, and not after.
    Thread(target=import_module, args=["blr_core.dashboard.display"], daemon=True).start()
    cli.main(["run", str(app), *flags], prog_name="blr")
