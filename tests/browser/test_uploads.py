import sys

import pytest

from tests.browser.visitor import serve
from tests.examples import rows

# Runs a module, and notes each file that it opens in its temporary folder, even one that never gets a name.
WATCHED = """
import runpy, sys, tempfile
_, tempfile.tempdir, log, *sys.argv = sys.argv
log = open(log, "w", buffering=1)
sys.addaudithook(lambda event, about: event == "open" and tempfile.tempdir in str(about[0]) and print(about, file=log))
runpy.run_module(sys.argv[0], run_name="__main__")
"""
COMMANDS = {
    "blr": ["blr_core", "--no-browser", "--port"],
    "streamlit": [
        "streamlit",
        "run",
        "app.py",
        "--server.headless=true",
        "--server.address=127.0.0.1",
        "--server.port",
    ],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_large_upload_is_not_written_to_disk(visit, tmp_path, command):
    folder, log = tmp_path / "temporary", tmp_path / "opened.txt"
    folder.mkdir()
    with serve([sys.executable, "-c", WATCHED, str(folder), str(log), *COMMANDS[command]]) as (address, _):
        visitor, at_start = visit(f"{address}/data").sees("Or try a sample"), log.read_text()
        visitor.upload(rows(40_000).to_csv(index=False)).sees("across 40,000 rows")
        assert log.read_text() == at_start
