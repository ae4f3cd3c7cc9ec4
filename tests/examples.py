"""Seeded tables and priors that many tests share."""

from pathlib import Path

import numpy as np
import pandas as pd

import blr_core as blr
from blr_core.data.file import File
from blr_core.priors import Automatic, Beliefs, EvidenceTuned, Flat, KnownNoise, NormalInverseGamma, ZellnerG

ROOT = Path(__file__).parents[1]
FORMULA = "y ~ x + z + group"
HOSTILE = [
    "<b>bold</b> & <img src=x onerror=alert(1)>",
    "**star** [link](http://x.test) $a$",
    "</script><script>window.pwned=1</script>",
    'it\'s "quoted" `tick` \\n',
    ":red[größe] :smile:",
]


def rows(n=60, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.normal(3, 2, n), random.uniform(1, 5, n)
    group = np.array(["a", "b", "c"])[np.arange(n) % 3]
    y = 20 + 1.5 * x - 0.7 * z + 2 * (group == "b") + random.normal(0, 1, n)
    return pd.DataFrame({"y": y, "x": x, "z": z, "group": group, "w": random.uniform(0.3, 3, n)})


def events(size=240, seed=0):
    """A yes/no `churn`, `orders` out of `visitors`, and `claims` over `years`, all along `x` and by `store`."""
    random = np.random.default_rng(seed)
    x, plan, store = random.normal(5, 2, size), random.choice(["a", "b", "c"], size), np.arange(size) % 12
    eta = 0.5 * (x - 5) + 0.6 * (plan == "b") + np.random.default_rng(9).normal(0, 0.5, 12)[store] - 0.5
    visitors, years = random.integers(50, 150, size), random.uniform(0.5, 3, size)
    columns = {
        "churn": np.where(random.logistic(eta) > 0, "left", "stayed"),
        "orders": random.binomial(visitors, 1 / (1 + np.exp(2 - eta + random.normal(0, 0.3, size)))),
        "claims": random.poisson(years * np.exp(eta) * random.gamma(4, 0.25, size)),
    }
    inputs = {"x": x, "plan": plan, "store": [f"s{each}" for each in store], "visitors": visitors, "years": years}
    return pd.DataFrame(inputs | columns)


def stores(groups=12, size=10, spread=1.0, seed=0, slope_spread=0.0):
    """Half of the stores are treated, which adds 1. The noise has an sd of 1."""
    random = np.random.default_rng(seed)
    store = random.permutation(np.repeat(np.arange(groups), size))
    x, effects, slopes = random.normal(3, 2, len(store)), *random.normal(size=(2, groups))
    y = 20 + store % 2 + (1.5 + slope_spread * slopes[store]) * x + spread * effects[store] + random.normal(size=len(x))
    day = random.integers(0, 7, len(x))
    columns = {"y": y, "x": x, "treated": store % 2, "store": [f"S{each:02}" for each in store], "day": day}
    return pd.DataFrame(columns | {"w": random.uniform(0.3, 3, len(x))})


def matrix(frame):
    """The design of FORMULA, built by hand."""
    return np.column_stack([np.ones(len(frame)), frame.x, frame.z, frame.group == "b", frame.group == "c"]).astype(
        float
    )


def dense(size=5, seed=1):
    """A mean that is not zero and a matrix that is not diagonal, so that no special case hides a mistake."""
    random = np.random.default_rng(seed)
    root = random.normal(size=(size, size))
    return random.normal(size=size), root @ root.T + 0.5 * np.eye(size)


MEAN, MATRIX = dense()
FIXED = [NormalInverseGamma(MEAN, MATRIX, 2.5, 1.7), KnownNoise(1.3, MEAN, MATRIX)]
PRIORS = [Automatic(), Flat(), Beliefs({"x": (1.0, 0.3)}), ZellnerG(), EvidenceTuned(), *FIXED]


to_json, from_json = blr.Model.to_json, blr.Model.from_json


def title(prior):
    return prior.title


def file(content, name="data.csv"):
    content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    return File(name, content.encode() if isinstance(content, str) else content)


def read(content, **options):
    return blr.read_table(file(content), **options)


def said(thing):
    return " ".join(notice.text for notice in thing.notices)


def assert_same_fit(first, second, tolerance=1e-9):
    assert first.names == second.names
    assert first.n_rows == second.n_rows
    np.testing.assert_allclose(first.summary(), second.summary(), rtol=tolerance, atol=tolerance * 1e-2)


def series(size=120, seed=0, memory=0.85, scatter=0.5):
    """Monthly rows whose noise is a level that wanders, plus scatter."""
    random, level = np.random.default_rng(seed), [0.0]
    for shock in random.normal(size=size + 30):
        level.append(memory * level[-1] + shock)
    x = random.normal(size=size)
    y = 50 + 0.05 * np.arange(size) + 2 * x + np.array(level[-size:]) + random.normal(0, scatter, size)
    return pd.DataFrame({"date": pd.date_range("2001-01-01", periods=size, freq="MS"), "x": x, "y": y})


def panel(size=30, seed=0):
    """Such a series for each of six stores, in order of date."""
    parts = [series(size, 10 * seed + place).assign(store=f"S{place}") for place in range(6)]
    frame = pd.concat(part.assign(y=part.y + 3 * place, kind="ab"[place % 2]) for place, part in enumerate(parts))
    return frame.sort_values("date", kind="stable", ignore_index=True)


def fan(size=150, seed=0):
    """Scatter in proportion to `x`."""
    random = np.random.default_rng(seed)
    x, arm = random.lognormal(1, 0.7, size), random.choice(list("abc"), size)
    return pd.DataFrame({"x": x, "arm": arm, "y": 5 + x + (arm == "b") + 0.2 * x * random.normal(size=size)})
