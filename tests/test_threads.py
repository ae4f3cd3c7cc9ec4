import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from blr_core.threads import at_once, in_runs, shared_out


@pytest.fixture(autouse=True)
def two_workers(monkeypatch):
    monkeypatch.setattr("blr_core.threads.WORKERS", 2)


def shares_meet():
    """Each share waits for the other, so this returns only if they run side by side."""
    both = threading.Barrier(2, timeout=20)
    assert sorted(shared_out(lambda _: both.wait(), [1, 2], worth_it=True)) == [0, 1]


def test_a_caller_does_not_wait_for_threads_that_others_hold():
    release = threading.Event()
    with ThreadPoolExecutor(4) as others:
        held = [others.submit(shared_out, lambda _: release.wait(20), [1, 2], True) for _ in range(4)]
        assert shared_out(abs, range(-9, 0), worth_it=True) == list(range(9, 0, -1))
        assert not any(each.done() for each in held)
        release.set()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_threads_of_its_own():
    shares_meet()
    child = multiprocessing.get_context("fork").Process(target=shares_meet)
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.parametrize(("rows", "cells_a_row"), [(0, 1), (1, 1), (2049, 100), (100_001, 1), (300_007, 3)])
def test_runs_cover_every_row_once_and_in_order(rows, cells_a_row):
    runs = in_runs(lambda run: range(run.start, run.stop), rows, cells_a_row)
    assert runs and [row for run in runs for row in run] == list(range(rows))


def test_a_failure_on_another_thread_reaches_the_caller():
    both = threading.Barrier(2, timeout=20)

    def fail():
        both.wait()
        raise KeyError("far")

    with pytest.raises(KeyError, match="far"):
        at_once(both.wait, fail)


def test_a_job_on_another_thread_can_share_out_work_of_its_own():
    both = threading.Barrier(2, timeout=20)

    def nested():
        both.wait()
        return shared_out(abs, [-1, -2, -3], worth_it=True)

    assert at_once(both.wait, nested)[1] == [1, 2, 3]
