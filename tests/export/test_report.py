import html
from dataclasses import replace

import pandas as pd
import pytest

import blr_core as blr
from blr_core.data.filters import Filter
from blr_core.export.report import Report
from blr_core.study.choices import Batch, Choices, Comparing
from blr_core.study.study import Study, carry_out
from tests.examples import FORMULA, HOSTILE, assert_same_fit, file, rows, said


def report(source, choices):
    page = Report(HOSTILE[2], carry_out(Study("data.csv", source, choices)), 0.9, choices).html()
    return page[: page.index("<script>")]


def test_it_holds_every_section_and_lists_what_was_left_out():
    page = report(
        file(rows()),
        Choices(
            FORMULA, left_out=tuple(range(2, 14)), filters=(Filter("z", high=4.5),), comparing=Comparing(search=True)
        ),
    )
    for part in ("Weights", "Fitted curve", "Prior", "Checks", "Bayes factors", "All subsets", "Methods"):
        assert f"<h2>{part}</h2>" in page
    assert "2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13." in page
    assert "<code>z</code> is up to 4.5" in page
    assert page.count('class="figure"') == 7


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(name):
    page = report(file(rows().drop(columns="w").rename(columns={"x": name}).replace({"b": name})), Choices("y ~ ."))
    assert f"<code>{name}</code>" in html.unescape(page)
    assert "<img" not in page
    assert page.count("</script>") == page.count('<script type="application/json">')


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ x - 1", "log(y) ~ group"])
def test_a_section_that_cannot_be_made_says_why_and_the_rest_stands(formula):
    page = report(blr.fit(rows(), formula), Choices(comparing=Comparing(search=True)))
    assert "Checks need the rows" in page
    assert "We fitted the Bayesian linear regression" in page


def test_added_rows_are_checked_and_the_methods_claim_only_what_was_done():
    later = rows(30, 1)
    later.loc[3, ["y", "z"]] = 250, 2
    choices = Choices(FORMULA, filters=(Filter("z", high=4.5),), batches=(Batch(file(later, "feb.csv")),))
    fit = carry_out(Study("data.csv", file(rows()), choices))
    assert "line 5 of `feb.csv`" in said(fit.model)
    methods = Report("data.csv", fit, choices=choices).methods(with_comparisons=False)
    assert ("concerns about tails" in methods, "`z` is up to 4.5" in methods, "Bayes factor" in methods) == (
        True,
        True,
        False,
    )
    mended = replace(choices, **fit.leaving_out(choices, fit.checks.remedies("Tails")[0].left_out))
    after = carry_out(Study("data.csv", file(rows()), mended))
    assert_same_fit(after.model, blr.fit(pd.concat([rows(), later.drop(3)]).query("z <= 4.5"), FORMULA))
    assert (len(after.table), "no concern" in Report("", after).methods(False)) == (after.model.n_rows, True)
