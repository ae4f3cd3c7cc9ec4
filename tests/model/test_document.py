import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blr_core as blr
from blr_core.export.link import model_in
from blr_core.model.file.document import _checksum
from tests.examples import FORMULA, assert_same_fit, file, from_json, rows, said, to_json

RICH = 'log(y) ~ poly(x, 2) + C(group, "b") * z + spline(day, 3) + fourier(day, week, 1) + gaussian(w, 2)'


def dated(n, seed):
    return rows(n, seed).assign(day=pd.date_range(f"202{seed}-01-01", periods=n))


def rich():
    return blr.fit(dated(60, 0), RICH, blr.priors.Beliefs({"z": (0, 0.1)}), "1/z").update(dated(20, 1), forget=0.8)


def resealed(content):
    content.pop("checksum", None)
    return json.dumps(content | {"checksum": _checksum(content)})


@pytest.mark.parametrize(
    "open_it",
    [
        lambda folder: blr.load(folder / "version_1.json"),
        lambda folder: model_in((folder / "version_1.link").read_text().strip()),
    ],
    ids=["file", "link"],
)
def test_version_1_opens_whole(open_it):
    """These two files are never regenerated: they stand for what users have stored."""
    stored, fresh = open_it(Path(__file__).parent), rich()
    assert_same_fit(stored, fresh)
    assert_same_fit(stored.update(dated(9, 2)), fresh.update(dated(9, 2)))
    pd.testing.assert_frame_equal(stored.predict(dated(5, 2)), fresh.predict(dated(5, 2)))
    assert "beyond the knots" in said(stored)
    with pytest.raises(blr.InputError, match="already learned"):
        stored.update(dated(20, 1))


def test_saving_loses_nothing_and_keeps_no_rows(tmp_path):
    model = rich()
    model.save(tmp_path / "model.json")
    loaded = blr.load(tmp_path / "model.json")
    assert to_json(loaded) == to_json(model)
    assert loaded.notices == model.notices
    assert len(to_json(blr.fit(rows(50_000), FORMULA))) < 2500


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "cut short"),
        (lambda text: text.replace('"n_rows":60', '"n_rows":61'), "edited or damaged"),
        (lambda text: text.replace('"version":2', '"version":3'), "newer"),
        (lambda text: "[1, 2]", "not a model file"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: b"\x80\x04\x95", "not JSON"),
    ],
)
def test_a_damaged_file_says_so(damage, message):
    with pytest.raises(blr.InputError, match=message):
        from_json(damage(to_json(blr.fit(rows(), FORMULA))))


def places(part, path=()):
    yield path
    for key in part if isinstance(part, dict) else range(min(len(part), 2)) if isinstance(part, list) else ():
        yield from places(part[key], (*path, key))


TEXT = to_json(rich())
PLACES = list(places(json.loads(TEXT)))[1:]


@settings(max_examples=500)
@given(st.sampled_from(PLACES), st.sampled_from([None, 0, -1, 1e300, "", "x", [], {}, [1], True, ...]))
def test_a_forged_file_opens_usable_or_raises_input_error(path, value):
    part = content = json.loads(TEXT)
    for key in path[:-1]:
        part = part[key]
    if value is ...:
        del part[path[-1]]
    else:
        part[path[-1]] = value
    try:
        model = from_json(resealed(content))
        found = model.predict(dated(3, 2))
    except blr.InputError:
        return
    assert len(found) == 3
    assert not np.isnan(model.summary()["mean"]).any()


def test_a_forged_notice_cannot_carry_markdown():
    content = json.loads(to_json(blr.fit(rows(), FORMULA)))
    content["notices"] = [{"text": "![x](http://evil.test/a.png) see www.evil.test", "topic": "rows"}]
    assert said(from_json(resealed(content))) == "`![x](http://evil.test/a.png)` see `www.evil.test`"


def test_no_cell_of_a_row_is_stored():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "name": [f"Person {i}" for i in range(30)],
            "born": pd.Timestamp("1960-03-10") + pd.to_timedelta(random.integers(0, 12_000, 30), "D"),
            "dept": ["Ops", "Sales"] * 15,
            "years": random.uniform(1, 30, 30).round(3),
            "salary": random.integers(40_000, 99_000, 30),
        }
    )
    cells = frame.astype({"salary": object, "years": object})
    cells.loc[3, "salary"], cells.loc[4, "years"] = "on sick leave", "ask payroll"
    content = "Confidential review\n" + cells.to_csv(index=False)
    model = blr.fit(file(content), "salary ~ poly(years, 2) + dept").update(file(content), force=True)
    assert "on sick leave" in said(model)
    text = to_json(model)
    assert not re.search("sick|payroll|Person|Confidential|19[6-9]\\d-", text)
    stored = {float(each) for each in re.findall(r"-?\d+\.?\d*", text)}
    days = (frame.born - pd.Timestamp("1970-01-01")).dt.days
    assert not stored & {*frame.salary, *frame.years, *days}
    centre, scale = json.loads(text)["design"]["anchors"]["poly(years, 2)"]
    assert not np.isclose([[centre - scale], [centre + scale]], frame.years).any()


def test_an_old_file_that_quoted_cells_is_saved_again_without_them():
    content = json.loads((Path(__file__).parent / "version_1.json").read_text())
    text = "Read as gaps, since `y` is a number column: 1 row (line 29 `on sick leave`)."
    content["notices"].append({"text": text, "topic": "reading", "warning": True, "column": "y"})
    old = from_json(resealed(content))
    assert ("sick" in said(old), "sick" in to_json(old)) == (True, False)
    assert_same_fit(from_json(to_json(old)), rich())
