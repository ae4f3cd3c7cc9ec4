import io
import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.cli import main, options
from tests.examples import FORMULA, ROOT, assert_same_fit, events, rows


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    rows().to_csv("data.csv", index=False)
    rows(20, 1).replace({"c": "d"}).to_csv("more.csv", index=False, sep=";", decimal=",")

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["blr", *arguments])
        try:
            main()
        except SystemExit as stop:
            assert stop.code == code
        else:
            assert code == 0
        return capfd.readouterr()

    return run


def test_fit_update_and_predict(command):
    printed = json.loads(command("fit", "data.csv", FORMULA, "--prior", "flat", "--json", "--save", "model.json").out)
    expected = blr.fit(rows(), FORMULA, blr.priors.Flat())
    assert (printed["n_rows"], printed["notices"]) == (60, [])
    np.testing.assert_allclose(pd.DataFrame(printed["weights"]).T, expected.summary())
    assert "New in `group`: `d`" in command("update", "model.json", "more.csv").err
    assert_same_fit(blr.load("model.json"), expected.update("more.csv"))
    assert "already learned" in command("update", "model.json", "more.csv", code=2).err
    found = pd.read_csv(io.StringIO(command("predict", "model.json", "more.csv", "--level", "0.5").out))
    np.testing.assert_allclose(found.upper, blr.load("model.json").predict("more.csv", 0.5).upper)
    total = pd.read_csv(io.StringIO(command("predict", "model.json", "more.csv", "--total").out))
    assert total.iloc[0].to_dict() == pytest.approx(blr.load("model.json").total("more.csv")._asdict())


def test_a_yes_or_no_with_its_event_and_a_ratio(command):
    events().to_csv("churn.csv", index=False)
    flags = "--event", "left", "--ratio", "x", "0.5", "2"
    printed = json.loads(command("fit", "churn.csv", "churn ~ x", *flags, "--json").out)
    belief, family = blr.priors.Beliefs.ratios({"x": (0.5, 2)}), blr.families.Binary(event="left")
    np.testing.assert_allclose(
        pd.DataFrame(printed["weights"]).T, blr.fit(events(), "churn ~ x", belief, family=family).summary()
    )
    assert "Odds ratio" in command("fit", "churn.csv", "orders ~ x", "--trials", "visitors").out
    assert (
        "`--ratio`"
        in command("fit", "churn.csv", "churn ~ x", "--family", "binary", "--belief", "x", "0", "1", code=2).err
    )


def test_a_spread_that_does_not_exist_is_null(command):
    rows(4).to_csv("few.csv", index=False)
    assert json.loads(command("fit", "few.csv", "y ~ x", "--json").out)["weights"]["x"]["sd"] is None
    assert "does not exist" in command("fit", "few.csv", "y ~ x").out


def test_reading_options_and_beliefs(command):
    with open("odd.txt", "w", encoding="cp1250") as out:
        out.write("1\t2\ny\tŁ\n1,500\t01/02/2024\n2,250\t01/03/2024\n-999\t01/04/2024\n4,000\t01/05/2024\n")
    options = [
        "--separator",
        "tab",
        "--decimal",
        ",",
        "--header-row",
        "2",
        "--encoding",
        "cp1250",
        "--date-order",
        "month",
        "--missing",
        "-999",
    ]
    result = command("fit", "odd.txt", "y ~ Ł", *options, "--belief", "Ł", "0.799", "0.801", "--json")
    assert json.loads(result.out)["weights"]["Ł"]["mean"] == pytest.approx(0.8, abs=1e-4)
    assert "`y` is blank: 1 row (line 5)" in result.err


def test_compare_and_report(command, tmp_path):
    printed = json.loads(command("compare", "data.csv", "y ~ x", FORMULA, "--json").out)
    assert printed["models"]["y ~ x"]["log_bayes_factor"] == pytest.approx(
        blr.compare(rows(), ["y ~ x"]).log_bayes_factor.iloc[0]
    )
    assert "JZS prior" in command("compare", "data.csv", "y ~ x").out
    command("report", "data.csv", FORMULA, "-o", "out.html")
    assert "<h2>All subsets</h2>" in (tmp_path / "out.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.csv", "y ~ x"], "Cannot open"),
        (["fit", "data.csv", "y ~ gruop"], "Did you mean `group`"),
        (["fit", "data.csv", "y ~ x", "--level", "95"], "between 0 and 1"),
        (["fit", "data.csv", "y ~ x", "--save", "data.csv"], "the data file itself"),
        (["fit", "data.csv", "y ~ x", "--save", "no/such/folder.json"], "Cannot write"),
        (["fit", "data.csv", "y ~ x", "--prior", "nice"], "--prior"),
        (["fit"], "Missing argument"),
        (["update", "data.csv", "data.csv"], "not a whole model file"),
        (["update", "absent.json", "data.csv"], "Cannot open"),
        (["compare", "data.csv", "y ~ x", "x ~ z"], "different responses"),
        (["report", "data.csv", "y ~ x + ns(x, 3)"], "do not support `ns`"),
    ],
)
def test_bad_input_exits_2_with_one_line(command, arguments, message):
    result = command(*arguments, code=2)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert message in result.err


def test_help_loads_no_heavy_library():
    program = "import sys, blr_core.cli; print({'numpy', 'pandas', 'streamlit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_the_dashboard_is_local_private_and_takes_large_files(command, monkeypatch):
    launched = []
    monkeypatch.setattr("streamlit.web.cli.main", lambda arguments, **_: launched.extend(arguments))
    command()
    assert {"--server.address=127.0.0.1", "--browser.gatherUsageStats=False", "--server.maxUploadSize=1000"} <= set(
        launched
    )


def test_an_update_can_add_just_the_new_rows_and_be_undone(command):
    rows(60)[:40].to_csv("part.csv", index=False)
    command("fit", "part.csv", FORMULA, "--save", "model.json", "--family", "normal")
    assert "--new-only" in command("update", "model.json", "data.csv", code=2).err
    command("update", "model.json", "data.csv", "--new-only")
    command("update", "model.json", "data.csv", "--new-only")
    assert_same_fit(blr.load("model.json"), blr.fit(rows(), FORMULA))
    assert "40 rows" in command("undo", "model.json").out
    assert (blr.load("model.json").n_rows, blr.load("model.json").family.name) == (40, "normal")
    assert "no update" in command("undo", "model.json", code=2).err


def test_only_its_own_output_is_replaced_without_force(command, tmp_path):
    fit, report = ("fit", "data.csv", FORMULA, "--save"), ("report", "data.csv", "y ~ x", "-o")
    for _ in range(2):
        command(*fit, "model.json")
        command(*report, "out.html")
    command("update", "model.json", "more.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for refused in (
        (*fit, "model.json"),
        (*fit, "more.csv"),
        (*report, "model.json"),
        ("report", "more.csv", "y ~ x", "-o", "out.html"),
    ):
        assert "--force" in command(*refused, code=2).err
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
    command(*fit, "model.json", "--force")
    assert blr.load("model.json").n_rows == 60


def test_drafts_left_by_a_process_that_died_are_cleared(command, tmp_path):
    command("fit", "data.csv", FORMULA, "--save", "model.json")
    (draft := tmp_path / f".model.json.{'a' * 32}.tmp").write_text("{")
    command("update", "model.json", "more.csv")
    assert not draft.exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no full device")
@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
@pytest.mark.parametrize("arguments", ["fit data.csv y~x", "predict model.json data.csv"])
def test_output_that_cannot_be_written_fails_in_one_line(command, arguments, redirection):
    command("fit", "data.csv", "y ~ x", "--save", "model.json")
    done = subprocess.run(
        f"{shlex.quote(sys.executable)} -m blr_core {arguments} {redirection}",
        shell=True,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    assert (done.returncode, done.stderr.count("\n"), "standard output" in done.stderr) == (1, 1, True)


def test_with_no_formula_it_says_what_it_guessed_and_show_prints_it_again(command):
    fitted = command("fit", "data.csv", "--save", "model.json")
    assert "a guess: `y ~ x + z + group + w`" in fitted.err
    assert command("show", "model.json").out == "y ~ x + z + group + w\n" + fitted.out


def test_search_prints_what_python_gives(command):
    printed = json.loads(command("search", "data.csv", "y ~ x + z + w", "--keep", "x", "--json").out)
    expected = blr.search(rows(), "y ~ x + z + w", keep=["x"]).terms.inclusion_probability
    assert [term["inclusion_probability"] for term in printed["terms"].values()] == pytest.approx(list(expected))
    assert "y ~ x + z\n" in command("search", "data.csv", "y ~ x + z + w").out


def test_json_tells_warnings_from_notes(command):
    frame = rows().assign(twice=rows().x * 2)
    frame.assign(z=frame.z.mask(frame.index == 3)).to_csv("data.csv", index=False)
    printed = json.loads(command("fit", "data.csv", "y ~ x + twice + z + group", "--json").out)
    assert set(printed["warnings"]) < set(printed["notices"]) and "cannot determine" in " ".join(printed["warnings"])


def test_the_commands_own_lists_are_the_librarys():
    assert (tuple(blr.priors.NAMED), blr.families.DEFAULT) == (options.PRIORS, options.DEFAULT_FAMILY)
