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
            assert f"`{flag}" in TEXT["python.md"] + TEXT["files.md"]


def test_every_limit_is_stated():
    stated = TEXT["files.md"].partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.isupper():
            shown = "1e100" if name == "LARGEST_NUMBER" else f"{value // 10**6 or value:,}"
            assert re.search(rf" {shown}\b", stated), name
