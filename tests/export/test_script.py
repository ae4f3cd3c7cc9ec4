import subprocess
import sys

import numpy as np
import pytest

import blr_core as blr
from blr_core.comparison.bayes_factors import Scoring
from blr_core.data.file import File
from blr_core.data.filters import Filter
from blr_core.design.formula import name_text
from blr_core.export.script import script_of
from blr_core.study.choices import Batch, Choices, Comparing
from blr_core.study.study import Study, carry_out, comparison_of, search_of
from tests.examples import FORMULA, HOSTILE, PRIORS, ROOT, file, rows, title


def run(study):
    """What the script leaves behind, and the fit that it should equal."""
    fit, names = carry_out(study), {}
    exec(script_of(study, fit, 0.9), names)
    np.testing.assert_array_equal(names["model"].summary(), fit.model.summary())
    return fit


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows().to_csv("data.csv", index=False)
    rows(20, 1).replace({"c": "d"}).to_csv("more.csv", index=False, sep="|")
    return tmp_path


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("prior", PRIORS, ids=title)
def test_every_prior_with_and_without_added_batches(prior):
    prior = blr.fit(rows(), FORMULA, prior).prior
    batch = Batch(File.at("more.csv"), blr.ReadOptions(separator="|"), forget=0.9)
    assert run(Study("data.csv", File.at("data.csv"), Choices(FORMULA, prior=prior))).model.n_rows == 60
    assert (
        run(Study("data.csv", File.at("data.csv"), Choices(FORMULA, prior=prior, batches=(batch,)))).model.n_rows == 80
    )
    blr.fit(rows(), FORMULA).save("old.json")
    assert run(Study("old.json", blr.load("old.json"), Choices(prior=prior, batches=(batch,)))).model.n_rows == 80


def test_samples():
    for sample in blr.SAMPLES.values():
        assert run(Study(sample.file_name, sample.file, Choices(sample.formula))).model.formula == sample.formula


def test_run_as_a_program_it_prints_the_same_numbers_for_any_names(folder):
    frame = (
        rows()
        .round(3)
        .rename(columns={"x": HOSTILE[2], "group": HOSTILE[3]})
        .replace({"b": HOSTILE[0], "c": HOSTILE[4]})
    )
    frame.loc[5, "z"] = -999
    frame.to_csv(name := "it's.csv", sep=";", decimal=",", index=False)
    choices = Choices(
        f"y ~ {name_text(HOSTILE[2])} + z + {name_text(HOSTILE[3])}",
        blr.ReadOptions(decimal=",", missing=("-999",)),
        "1/w",
        left_out=(3, 9),
        filters=(Filter("z", high=4.5), Filter(HOSTILE[3], ("a", HOSTILE[0]))),
        comparing=Comparing(Scoring(scale=0.5), ("y ~ w",), {"y ~ w": 2.0}, True, ("z",)),
    )
    study = Study(name, File.at(name), choices)
    fit = carry_out(study)
    (folder / "analysis.py").write_text(script_of(study, fit, 0.9), "utf-8")
    printed = subprocess.run(
        [sys.executable, "-X", "utf8", "analysis.py"],
        capture_output=True,
        encoding="utf-8",
        env={"PYTHONPATH": str(ROOT)},
        check=True,
    ).stdout
    assert fit.model.summary(0.9).to_string(float_format="{:.10g}".format) in printed
    assert comparison_of(fit, choices.comparing)[1].to_string() in printed
    assert search_of(fit, choices.comparing).terms.to_string() in printed


@pytest.mark.usefixtures("folder")
def test_it_runs_beside_the_model_file_from_before_or_after_the_update():
    blr.fit(rows(), FORMULA).save("model.json")
    study = Study("model.json", blr.load("model.json"), Choices(batches=(Batch(File.at("more.csv")),)))
    run(study).model.save("model.json")
    assert run(study).model.n_rows == 80


def test_files_uploaded_under_one_name_are_told_apart(folder):
    batches = tuple(Batch(file(rows(20, seed))) for seed in (1, 2))
    for place, batch in enumerate(batches, 1):
        (folder / f"added_{place}_data.csv").write_bytes(batch.file.content)
    assert run(Study("data.csv", File.at("data.csv"), Choices(FORMULA, batches=batches))).model.n_rows == 100
