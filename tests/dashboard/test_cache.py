import numpy as np
import pytest

import blr_core as blr
from blr_core.dashboard.cache import Cache
from blr_core.dashboard.session import Session
from blr_core.priors import Automatic, Beliefs
from tests.examples import file, rows


def test_equal_content_is_computed_once_and_errors_too():
    calls = []

    def work(prior):
        calls.append(prior)
        if not prior.stated:
            raise blr.InputError("empty", "--force")
        return object()

    cache = Cache(10**6)
    assert (
        cache(work, Beliefs({"x": (1, 2)}))
        is cache(work, Beliefs({"x": (1, 2)}))
        is not cache(work, Beliefs({"x": (1, 3)}))
    )
    for _ in range(2):
        with pytest.raises(blr.InputError, match="empty") as caught:
            cache(work, Beliefs())
        assert (caught.value.text, caught.value.flag) == ("empty", "--force")
    assert len(calls) == 3


def test_the_least_recently_used_goes_first_and_shared_memory_counts_once():
    cache = Cache(2_500_000)
    first = cache(np.zeros, 125_000)
    for start in range(5):
        cache(lambda start: first[start:], start)
    assert cache.size == pytest.approx(1e6, rel=0.01)
    for size in (125_001, 125_000, 125_002):
        cache(np.zeros, size)
    assert [cache.has(np.zeros, size) for size in (125_000, 125_001, 125_002)] == [True, False, True]
    assert cache.size <= cache.budget


def test_a_change_of_prior_reads_no_rows_and_going_back_restores_the_same_model(monkeypatch):
    session = Session(10**7)
    session.open_file(file(rows()))
    before = session.model
    assert before.notices == ()
    monkeypatch.setattr("blr_core.design.rows.Rows.block", None)
    session.choose(prior=Beliefs({"x": (0, 0.01)}))
    assert session.model.notices
    session.choose(prior=Automatic())
    assert session.model is before


def test_a_table_larger_than_the_cache_is_still_not_read_again(monkeypatch):
    session = Session(10**7)
    session.run.budget = 1
    session.open_file(file(rows()))
    monkeypatch.setattr("blr_core.data.source.file_chunks", None)
    session.run(np.zeros, 10_000)
    session.choose(formula="y ~ x")
    assert session.model.names == ("Intercept", "x")
