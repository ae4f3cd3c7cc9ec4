import weakref

import numpy as np
import pytest

import blr_core as blr
from blr_core.dashboard.cache import Cache
from blr_core.dashboard.session import Session
from blr_core.data import source
from blr_core.data.source import file_chunks
from blr_core.priors import Automatic, Beliefs
from tests.examples import file, rows, stores
from tests.pages.app import App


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
    cache.settle()
    assert cache.size == pytest.approx(1e6, rel=0.01)
    for size in (125_001, 125_000, 125_002):
        cache(np.zeros, size)
    cache.settle()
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
    session.run.settle()
    session.choose(formula="y ~ x")
    assert session.model.names == ("Intercept", "x")


def test_what_a_result_computes_after_it_is_stored_counts_too():
    cache = Cache(10**9)
    model = cache(blr.fit, file(stores(2000, 3)), "y ~ x + (1 | store)")
    cache.settle()
    before = cache.size
    draws = model.posterior.setting_draws[0]
    cache(len, ())
    cache.settle()
    assert cache.size > before + draws.nbytes


def test_visitors_share_one_budget_and_a_refusal_spoils_nobodys_work(monkeypatch):
    monkeypatch.setattr("blr_core.dashboard.cache._CACHES", weakref.WeakSet())
    sessions, uploads = [Session(10**6) for _ in range(4)], [file(rows(10_000, seed).round(2)) for seed in range(4)]
    sessions[0].open_file(uploads[0])
    for session in sessions:
        session.run.shared_budget = 3.5 * sessions[0].run.pinned_size
    for session, upload in zip(sessions[1:3], uploads[1:], strict=False):
        session.open_file(upload)
    with pytest.raises(blr.InputError, match="server is busy"):
        sessions[3].open_file(uploads[3])
    assert [session.model.n_rows for session in sessions] == [10_000] * 3 + [333]
    sessions[3].open_file(file(rows()))
    sessions[1].choose(formula="y ~ x")
    del sessions[0]
    sessions[-1].open_file(uploads[3])
    assert [session.model.n_rows for session in sessions] == [10_000] * 3
    assert sum(session.run.size for session in sessions) <= sessions[0].run.shared_budget


def test_an_added_file_is_parsed_once(monkeypatch):
    app, opened = App().upload(rows()).go("replay", "Add a batch"), []
    monkeypatch.setattr(
        source, "file_chunks", lambda *each, **named: opened.append(each[0].name) or file_chunks(*each, **named)
    )
    assert app.upload(rows(20, 1), "more.csv").click("Add 20 rows").model.n_rows == 80
    assert opened == ["more.csv"]
