"""Reading numbers off a page and out of its downloads."""

import io
import re

import pandas as pd


def table(content, **options):
    return pd.read_csv(io.BytesIO(content), **options)


def numbers(pattern, text):
    """Each `#` in the pattern stands for one."""
    found = re.search(pattern.replace("#", r"([−+]?[\d,]+(?:\.\d+)?)"), text)
    assert found, f"no {pattern!r} in {text}"
    return [float(each.replace(",", "").replace("−", "-")) for each in found.groups()]


def number(pattern, text):
    return numbers(pattern, text)[0]


def estimate(before, text, unit=""):
    """The one that follows some words, with its interval."""
    return numbers(rf"{before} #{unit} \(95% interval # to #\)", text)
