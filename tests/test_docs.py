import doctest
import re
import shlex
import subprocess
import sys

import pytest

from blr_core import cli, limits
from tests.examples import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = {page.name: page.read_text("utf-8") for page in PAGES}


@pytest.mark.parametrize("name", [name for name, text in TEXT.items() if ">>> " in text])
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(TEXT[name], {}, name, name, 0)
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed
    for line in re.findall(r"^blr (\w.*)", TEXT[name], re.M):
        done = subprocess.run([sys.executable, "-m", "blr_core", *shlex.split(line)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXT[page.name]):
        assert (path := page.parent / (target or page.name)).is_file()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in path.read_text("utf-8").lower()


def test_every_option_of_the_command_is_documented():
    for command in [cli.command, *cli.command.commands.values()]:
        for flag in {each.opts[0] for each in command.params if each.opts[0][0] == "-"} - {"--version"}:
            assert f"`{flag}" in TEXT["python.md"] + TEXT["files.md"] + TEXT["events.md"]


LIMIT_ROWS = {
    "LOCAL_UPLOAD_MB": "Upload",
    "COLUMNS": "Columns",
    "LINE_BYTES": "A line",
    "LISTED_ROWS": "Rows listed",
    "LEVELS": "Levels of a category",
    "GROUP_LEVELS": "Levels of the largest",
    "SMALLER_GROUP_EFFECTS": "Effects of the other",
    "GROUPINGS GROUP_SLOPES": "Group terms",
    "WEIGHTS LINK_WEIGHTS": "Weights |",
    "FORMULA_CHARACTERS": "Characters",
    "POLYNOMIAL_DEGREE CURVE_SIZE": "Degree",
    "SAMPLED_TERMS SEARCH_TERMS": "Terms searched",
    "NOISE_COLUMNS": "Weights under",
    "CELLS_HELD": "Cells that",
    "TOTAL_CELLS": "Rows times weights",
    "FORECAST_STEPS": "Periods",
    "RIVALS": "Rivals",
    "REPLAY_WEIGHTS REPLAY_STEPS_ON_PAGE": "Weights in a replay",
    "REPLAY_STEPS_SOLVED": "Batches that a replay",
    "CALIBRATION_ROWS": "Unknowns",
    "BYTES_PER_CELL UNPACKED_BYTES": "A table held whole",
    "MODEL_FILE_BYTES": "Model file",
    "LINK_CHARACTERS": "Share link",
    "LARGEST_NUMBER": "Size of a number",
}


def test_every_limit_is_stated_in_its_own_row_and_place():
    table = TEXT["files.md"].partition("## Limits")[2].splitlines()
    assert set(" ".join(LIMIT_ROWS).split()) == {name for name in vars(limits) if name.isupper()}
    for names, start in LIMIT_ROWS.items():
        (row,) = [line for line in table if line.startswith(f"| {start}")]
        values = [getattr(limits, name) for name in names.split()]
        expected = ["1e100" if value == 1e100 else f"{value // 10**6 or value:,}" for value in values]
        assert re.findall(r"\d[\d,e]*\d|\d", row)[: len(expected)] == expected, names
