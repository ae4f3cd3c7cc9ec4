import subprocess
import sys

import pytest

import blr_core as blr
from tests.examples import FORMULA, assert_same_fit, rows

DIES_AT = """
import os, sys
from blr_core.cli import main
calls, last = 0, int(sys.argv.pop())
def count(event, arguments):
    global calls
    if event in ("open", "os.rename", "os.chmod", "os.remove") and ".model.json." in str(arguments[0]):
        calls += 1
        if calls == last:
            os._exit(9)
sys.addaudithook(count)
main()
"""


@pytest.fixture
def saved(tmp_path):
    blr.fit(rows(), FORMULA).save(tmp_path / "model.json")
    for seed in (1, 2, 3):
        rows(20, seed).to_csv(tmp_path / f"{seed}.csv", index=False)
    return tmp_path / "model.json"


def test_an_update_killed_at_any_file_operation_leaves_a_whole_model(saved):
    original, outcomes = saved.read_bytes(), []
    for moment in range(1, 20):
        saved.write_bytes(original)
        code = subprocess.run(
            [sys.executable, "-c", DIES_AT, "update", saved, saved.with_name("1.csv"), str(moment)], capture_output=True
        ).returncode
        outcomes.append((code, blr.load(saved).n_rows))
        if code == 0:
            break
    assert set(outcomes) == {(9, 60), (9, 80), (0, 80)}


def test_updates_at_once_lose_no_batch(saved):
    commands = [
        [sys.executable, "-m", "blr_core", "update", saved, saved.with_name(f"{seed}.csv")] for seed in (1, 2, 3)
    ]
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [each.wait() for each in running] == [0, 0, 0]
    assert_same_fit(
        blr.load(saved), blr.fit(rows(), FORMULA).update(rows(20, 1)).update(rows(20, 2)).update(rows(20, 3))
    )


def test_a_failed_write_leaves_the_old_model_and_no_litter(saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = sorted(saved.parent.iterdir())
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(blr.InputError, match="no space left"):
        blr.fit(rows(30), FORMULA).save(saved)
    assert (blr.load(saved).n_rows, sorted(saved.parent.iterdir())) == (60, before)
