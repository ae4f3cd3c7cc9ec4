import formulaic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blr_core as blr
from blr_core.design.formula import Factor, Formula
from blr_core.design.parser import parse_formula
from blr_core.design.shapes import Category, Polynomial
from tests.examples import rows

SUMS = st.recursive(
    st.sampled_from("abcd"),
    lambda part: st.builds("({} {} {})".format, part, st.sampled_from("+*:"), part),
    max_leaves=7,
)


@given(SUMS, st.sampled_from(["", " - a", " - a:b", " + e - 1", " + e + 0"]))
def test_terms_agree_with_formulaic(sums, ending):
    text = f"y ~ {sums}{ending}"
    ours = parse_formula(text)
    theirs = {frozenset(map(str, term.factors)) for term in formulaic.Formula(text).rhs}
    assert {frozenset(each.column for each in term) for term in ours.terms} == theirs - {frozenset("1")}
    assert ours.intercept == (frozenset("1") in theirs)


@given(st.text(min_size=1), st.text())
def test_any_name_and_baseline_survive_being_written(name, baseline):
    formula = Formula(
        Factor("y"), ((Factor(name, None, Category(baseline)),), (Factor(name + "2", "log", Polynomial(3)),))
    )
    assert parse_formula(str(formula)) == formula


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ __import__('os')", "do not support `__import__`"),
        ("y ~ (x + z)**7", "do not support `\\*\\*`"),
        ("y ~ x^2", "poly"),
        ("y x", "needs `~`"),
        ("~ x", "Name the response"),
        ("y ~ x +", "ends too early"),
        ("y ~ body mass", "backticks"),
        ("y ~ poly(x, 99)", "from 1 to 15"),
        ("y ~ " + "(" * 500 + "x" + ")" * 500, "nested"),
        ("y ~ " + "*".join(f"v{i}" for i in range(40)), "expands to over"),
        ("y ~ " + "x+" * 40_000 + "x", "characters"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_formulas_name_the_remedy(text, message):
    with pytest.raises(blr.InputError, match=message):
        parse_formula(text)


TOKENS = [
    *"xzyw~+-:*().,01239`\"' ",
    "group",
    "log(",
    "poly(",
    "spline(",
    "C(",
    "fourier(",
    "gaussian(",
    "sqrt(",
    "1e999",
    "year",
]
GOOD = ["y ~ x * group + poly(z, 2)", "log(y) ~ . - w", 'y ~ C(group, "b"):spline(z, 3) + fourier(x, 2, 1) - 1']


@settings(max_examples=500)
@given(
    st.sampled_from(GOOD),
    st.lists(st.tuples(st.integers(0, 50), st.integers(0, 6), st.sampled_from(TOKENS)), max_size=3),
)
def test_mutated_formulas_fit_or_raise_input_error(text, edits):
    for at, cut, token in edits:
        text = text[:at] + token + text[at + cut :]
    try:
        model = blr.fit(rows(), text)
    except blr.InputError:
        return
    assert model.summary()["mean"].notna().all()


@pytest.mark.parametrize("arguments", ["k=2, period=12", "period=12, 2", "12, K=2", "harmonics=2, 12"])
def test_named_arguments_go_by_their_names(arguments):
    assert str(parse_formula(f"y ~ fourier(x, {arguments})")) == "y ~ fourier(x, 12, 2)"


@pytest.mark.parametrize("call", ["fourier(x, n_terms=2, 12)", "fourier(x, k=2, k=3)", "poly(x, period=2)"])
def test_an_unknown_or_repeated_name_is_refused(call):
    with pytest.raises(blr.InputError, match="like this"):
        parse_formula(f"y ~ {call}")


def test_a_name_after_a_minus_matches_as_any_other_does():
    assert blr.fit(rows(), "y ~ . - GROUP - W").formula == "y ~ x + z"
    assert blr.fit(rows(), "y ~ x + z - w").formula == "y ~ x + z"
    for formula in ("y ~ . - gruop", "y ~ x + group - gruop", "y ~ x * group - x:gruop"):
        with pytest.raises(blr.InputError, match="Did you mean `group`"):
            blr.fit(rows(), formula)
