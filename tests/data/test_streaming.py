import gzip
import sys

import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import blr_core as blr
from tests.examples import FORMULA, assert_same_fit, file, rows

pytestmark = pytest.mark.usefixtures("small_chunks")


def late(column, value):
    frame = rows(6000).round(3).assign(code=lambda frame: frame.index % 4).astype({column: object})
    frame.loc[5990, column] = value
    return file(frame)


@pytest.mark.parametrize(
    ("source", "formula"),
    [
        (late("x", 1), "y ~ ."),
        (late("group", "_first"), "y ~ group * x"),
        (late("group", "B"), FORMULA),
        (late("x", "<0.5"), FORMULA),
        (late("x", "NA"), FORMULA),
        (late("x", 40), "y ~ spline(x, 5) + poly(z, 3)"),
        (late("code", "other"), "y ~ C(code)"),
        (late("group", "é"), FORMULA),
    ],
    ids=["plain", "baseline", "case", "text", "gap", "knots", "code", "accent"],
)
def test_what_first_appears_in_the_last_chunk_reads_as_in_the_whole(source, formula):
    table = blr.read_table(source, kinds={"code": "category"} if "C(" in formula else {})
    streamed, whole = blr.fit(source, formula), blr.fit(table, formula)
    assert_same_fit(streamed, whole)
    assert streamed.notices == whole.notices
    pd.testing.assert_frame_equal(
        whole.predict(source), whole.predict(table), check_categorical=False, check_dtype=False
    )


def test_a_decimal_mark_that_only_the_last_chunk_settles():
    lines = [f"{i % 7};{1 + i % 9},{100 + i % 800}" for i in range(20_000)]
    source = file("\n".join(["y;x", *lines, "3;0,5"]))
    assert blr.fit(source, "y ~ x").profile.ranges["x"].high < 10


def test_update_streams_a_packed_file():
    frame = rows(6000, 1)
    packed = file(gzip.compress(frame.to_csv(index=False).encode()))
    assert_same_fit(blr.fit(rows(), FORMULA).update(packed), blr.fit(pd.concat([rows(), frame]), FORMULA))


def test_progress_shows_only_on_a_terminal(capsys, monkeypatch):
    blr.fit(late("x", 1), FORMULA)
    assert not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    blr.fit(late("x", 1), FORMULA)
    assert "Reading `data.csv`" in capsys.readouterr().err


def test_dask_partitions_on_a_cluster_of_two_processes():
    frame, formula = rows(5000).sort_values("group", ignore_index=True), "y ~ spline(x, 3) + group * z"
    frame.loc[4000, "x"] = None
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        model = blr.fit(dd.from_pandas(frame, npartitions=7), formula, row_weights="w")
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    expected = blr.fit(frame, formula, row_weights="w")
    assert_same_fit(model, expected)
    assert model.notices == expected.notices
