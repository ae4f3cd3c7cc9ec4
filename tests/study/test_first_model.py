"""The model that a table starts with."""

import numpy as np
import pandas as pd
import pytest

import blr_core as blr
from blr_core.design.parser import parse_formula
from blr_core.study.first_model.suggestion import suggestion_for
from blr_core.study.first_model.traps import traps_in
from tests.examples import events, file, read, rows, stores


def trial(seed):
    return stores(seed=seed).drop(columns=["day", "w"])


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("sleepstudy", "Reaction ~ Days + (Days | Subject)"),
        ("Orthodont", "distance ~ age + Sex + (1 | Subject)"),
    ],
)
def test_repeated_measurements_are_grouped(reference, name, formula):
    assert blr.suggest(reference / f"data/{name}.csv") == formula


def test_a_treatment_given_to_half_of_the_stores_is_covered_as_often_as_it_should_be():
    covered = 0
    for seed in range(150):
        frame = trial(seed)
        effect = blr.fit(frame, blr.suggest(frame)).summary().loc["treated"]
        covered += effect.lower < 1 < effect.upper
    assert covered >= 0.92 * 150


@pytest.mark.parametrize(
    ("name", "relabel"),
    [
        ("store", lambda label: 100 + int(label[1:])),
        ("StoreID", str),
        ("shop no", lambda label: int(label[1:])),
        ("Filiale", str),
    ],
)
def test_a_unit_is_known_by_its_name_or_by_what_is_constant_within_it(name, relabel):
    frame = trial(0).assign(store=lambda each: each.store.map(relabel)).rename(columns={"store": name})
    formula = parse_formula(blr.suggest(file(frame)))
    assert (formula.response.column, formula.predictors, formula.group_columns) == ("y", ["x", "treated"], [name])


def test_many_small_groups_are_seen_in_a_long_shuffled_file():
    assert blr.suggest(stores(20_000, 2).drop(columns=["day", "w"])) == "y ~ x + treated + (1 | store)"


def test_what_describes_a_unit_is_not_the_response():
    frame = trial(0).rename(columns={"y": "level", "x": "time"})
    frame["weight"] = frame.store.str[1:].astype(int) ** 1.5
    assert blr.suggest(frame).startswith("level ~ ")


def test_a_count_of_units_is_not_a_unit():
    frame = rows().assign(customers=np.arange(60) % 9, **{"visits per store": np.arange(60) % 7})
    assert "|" not in blr.suggest(frame)


def test_a_slope_differs_by_unit_only_when_it_clearly_does():
    formulas = [blr.suggest(stores(slope_spread=spread).rename(columns={"x": "time"})) for spread in (0, 1)]
    assert [formula.rpartition("+ ")[2] for formula in formulas] == ["(1 | store)", "(time | store)"]


def test_codes_are_categories_when_both_name_and_values_say_so():
    codes = np.arange(60) % 4 + 1
    frame = rows()[["y"]].assign(Diet=codes, children=np.arange(60) % 5, area=np.arange(60) % 7 * 25)
    assert blr.suggest(frame) == "y ~ C(Diet) + children + area"


def test_the_predictors_do_not_depend_on_the_responses_values():
    frame = rows(24).assign(**{f"extra{each}": rows(24, each).x for each in range(1, 9)})
    assert blr.suggest(frame) == blr.suggest(frame.assign(y=frame.extra8 + frame.w / 9)) != blr.suggest(frame, "x")


def test_a_last_column_of_yes_and_no_is_the_response():
    frame = rows().drop(columns="y").assign(ill=np.where(rows().y > 24, "Yes", "No"))
    assert blr.suggest(frame) == "ill ~ x + z + group + w"


@pytest.mark.parametrize(
    ("step", "periods", "seasons"),
    [
        ("MS", 23, ""),
        ("MS", 24, " + fourier(date, year, 2)"),
        ("QS", 20, " + quarter(date)"),
        ("D", 90, " + fourier(date, week, 3)"),
        ("B", 90, " + fourier(date, week, 2)"),
        ("D", 800, " + fourier(date, year, 4) + fourier(date, week, 3)"),
        ("h", 100, " + fourier(date, day, 3)"),
        ("YS", 40, ""),
    ],
)
def test_a_series_gets_the_seasons_that_it_can_show(step, periods, seasons):
    frame = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=periods, freq=step), "y": rows(periods).y})
    assert blr.suggest(frame) == "y ~ date" + seasons
    assert not blr.fit(frame, blr.suggest(frame)).columns.aliased


def test_scattered_dates_get_no_season():
    days = pd.to_timedelta(np.random.default_rng(0).integers(0, 15_000, 60), "D")
    assert "fourier" not in blr.suggest(rows().assign(born=pd.Timestamp("1960-01-01") + days))


def test_each_column_left_out_has_its_reason():
    frame = rows().assign(id=range(60), same=1, inches=rows().x / 2.54, rare=[1.5, 2.5, *[None] * 58])
    assert suggestion_for(read(frame)).left_out_sentence == (
        "Left out: `id` (only labels the rows); `same` (never varies); `inches` (nearly repeats other columns); "
        "`rare` (too many gaps)."
    )


def traps(frame, formula):
    return " ".join(notice.text for notice in traps_in(read(frame), parse_formula(formula)))


def test_a_predictor_that_is_the_response_recoded_is_pointed_out():
    frame = rows().assign(band=pd.cut(rows().y, 3, labels=["low", "fair", "high"]), logged=np.log(rows().y))
    assert [f"`{name}` may be `y` recoded" in traps(frame, f"y ~ x + {name}") for name in ("band", "logged")] == [
        True
    ] * 2
    assert not traps(frame, "y ~ x + z + group")


def test_gaps_that_remove_a_whole_group_are_pointed_out():
    frame = rows()
    assert "every row where `group` is `c`" in traps(frame.assign(z=frame.z.mask(frame.group == "c")), "y ~ z + group")
    assert not traps(frame.assign(z=frame.z.mask(frame.x > 5)), "y ~ z + group")


@pytest.mark.parametrize(
    ("columns", "formula", "family"),
    [
        (["plan", "orders", "visitors"], "orders ~ plan", "Binary(trials='visitors')"),
        (["claims", "x", "years"], "claims ~ x + offset(log(years))", "Count()"),
        (["churn", "plan", "x"], "churn ~ plan + x", "Binary(event='left', other='stayed')"),
    ],
)
def test_trials_and_exposures_are_no_predictors(columns, formula, family):
    frame = events()[columns]
    first = suggestion_for(read(frame))
    assert (str(first.formula), first.left_out) == (formula, {})
    assert repr(blr.fit(frame, formula).family) == family


def test_a_cross_table_is_about_its_event_if_it_has_one():
    table = events().assign(died=lambda each: each.x > 5).groupby(["plan", "died"]).size().reset_index(name="Freq")
    assert blr.suggest(table) == "died ~ plan"
    assert blr.fit(table, "died ~ plan").family.frequency == "Freq"


def test_a_treatment_spelt_a_second_way_is_no_group():
    frame = trial(0)
    frame = frame.assign(
        arm=frame.treated.map({0: "none", 1: "a"}).mask((frame.treated == 1) & (frame.store < "S06"), "b")
    )
    assert parse_formula(blr.suggest(frame.assign(treated=frame.treated.map({0: "no", 1: "yes"})))).group_columns == [
        "store"
    ]


def test_the_names_of_standards_are_no_groups():
    conc = np.repeat([0.5, 1, 2, 5, 10, 20, 50], 3)
    frame = pd.DataFrame({"sample": [f"Std {each}" for each in conc], "conc": conc, "signal": conc + rows(21).x})
    assert blr.suggest(frame) == "signal ~ conc"


@pytest.mark.parametrize("keeps_its_day", [True, False])
def test_a_weekly_cycle_is_suggested_only_if_a_store_is_seen_on_several_weekdays(keeps_its_day):
    random, store, week = np.random.default_rng(0), np.repeat(np.arange(12), 40), np.tile(np.arange(40), 12)
    days = 7 * week + 2 * ((store if keeps_its_day else store + week) % 3)
    frame = pd.DataFrame(
        {"date": pd.to_datetime(days, unit="D", origin="2021-01-04"), "store": [f"S{k}" for k in store]}
    )
    formula = blr.suggest(frame.assign(sales=50 + 3 * store + random.normal(size=len(store))))
    assert "| store)" in formula
    assert ("week" in formula) != keeps_its_day
