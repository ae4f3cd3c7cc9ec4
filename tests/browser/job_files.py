"""Seeded tables for the harder jobs, each with the untidy file that a user would bring."""

import numpy as np
import pandas as pd
from scipy import special


def store_trial():
    random = np.random.default_rng(11)
    days, names = pd.date_range("2026-03-02", periods=42), [f"Store {each}" for each in range(1, 21)]
    frame = pd.DataFrame([(day, name) for day in days for name in names], columns=["date", "store"])
    place = np.tile(np.arange(20), 42)
    frame["new"] = place % 2
    level = 5000 + 450 * frame.new + random.normal(0, 400, 20)[place] + 600 * (frame.date.dt.day_of_week == 5)
    frame["sales"] = (level + random.normal(0, 350, len(frame))).round(2)
    untidy = pd.DataFrame(
        {
            "Date": frame.date.dt.strftime("%d/%m/%Y"),
            "Store": frame.store.mask(frame.index % 97 == 50, frame.store.str.upper()),
            "Layout": frame.new.map({0: "Classic", 1: "New"}),
            "Sales": frame.sales.map("£{:,.2f}".format),
        }
    )
    return frame, f'Layout trial, spring\n\n{untidy.to_csv(index=False)}Total,,,"£{frame.sales.sum():,.2f}"\n'


def monthly_sales():
    """Four years and five months, less one month. The files hold the four years, and the last ten months."""
    random, level = np.random.default_rng(12), [0.0]
    for shock in random.normal(0, 30, 52):
        level.append(0.8 * level[-1] + shock)
    frame = pd.DataFrame(
        {"month": pd.date_range("2022-08-01", periods=53, freq="MS"), "promo": random.random(53) < 0.3}
    )
    season = 150 * np.cos(2 * np.pi * (frame.month.dt.month - 12) / 12)
    frame["units"] = (2000 + 6 * frame.index + season + 180 * frame.promo + level + random.normal(0, 8, 53)).round()
    frame = frame.drop(index=20)
    untidy = pd.DataFrame(
        {
            "Month": frame.month.dt.strftime("%b %Y"),
            "Promotion": np.where(frame.promo, "Yes", "No"),
            "Units sold": frame.units.map("{:,.0f}".format),
        }
    )
    return frame, untidy[:-5].to_csv(index=False, sep=";"), untidy[-12:][::-1].to_csv(index=False)


def conversion_test():
    random = np.random.default_rng(13)
    frame = pd.DataFrame(
        [(day, arm) for day in pd.date_range("2026-05-04", periods=28) for arm in "ABC"], columns=["day", "arm"]
    )
    frame["visitors"] = random.integers(900, 1400, 84)
    frame["orders"] = random.binomial(frame.visitors, frame.arm.map({"A": 0.04, "B": 0.048, "C": 0.041}))
    untidy = pd.DataFrame(
        {
            "Day": frame.day.dt.strftime("%b %d, %Y"),
            "Variant": frame.arm,
            "Visitors": frame.visitors.map("{:,}".format),
            "Orders": frame.orders,
            "Conversion rate": (frame.orders / frame.visitors).map("{:.2%}".format),
        }
    )
    return frame, "# Checkout test\n# All traffic\n\n" + untidy.to_csv(index=False)


def customers(size=50_000, seed=14):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "customer_id": [f"C{each:06}" for each in range(seed * size, (seed + 1) * size)],
            "tenure": random.integers(1, 73, size),
            "plan": random.choice(["Basic", "Plus", "Premium"], size),
            "monthly_charge": random.uniform(20, 110, size).round(2),
            "support_calls": random.poisson(1.2, size),
        }
    )
    odds = -2.6 + 2 * np.exp(-frame.tenure / 10) + 0.3 * frame.support_calls + 0.006 * frame.monthly_charge
    frame["chance"] = special.expit(odds - 0.5 * (frame.plan == "Premium"))
    frame["churned"] = random.random(size) < frame.chance
    spelt = np.where(frame.churned, "Yes", np.where(frame.index % 9, "No", "no"))
    return frame, frame.drop(columns="chance").assign(churned=spelt).to_csv(index=False)


def incidents():
    random = np.random.default_rng(15)
    months, sites = pd.date_range("2024-07-01", periods=24, freq="MS"), [f"Site {each}" for each in "ABCDEFGHIJKL"]
    frame = pd.DataFrame([(site, month) for site in sites for month in months], columns=["site", "month"])
    frame["hours"] = (np.repeat(random.uniform(8_000, 60_000, 12), 24) * random.uniform(0.8, 1.2, 288)).round()
    frame["trained"] = frame.month >= "2025-07-01"
    rates = 1.5e-4 * np.repeat(random.lognormal(0, 0.35, 12), 24) * np.where(frame.trained, 0.7, 1)
    frame["incidents"] = random.poisson(rates * frame.hours)
    untidy = pd.DataFrame(
        {
            "Site": frame.site,
            "Month": frame.month.dt.strftime("%Y-%m"),
            "Incidents": frame.incidents,
            "Hours worked": frame.hours.map("{:,.0f}".format),
        }
    )
    return frame, untidy.to_csv(index=False, sep="\t") + "\nSource: safety register\n"


def growth():
    """Line 88 has lost its decimal point."""
    random = np.random.default_rng(16)
    frame = pd.DataFrame([(rat, week) for rat in range(1, 33) for week in range(8)], columns=["rat", "week"])
    frame["diet"] = (frame.rat - 1) // 8 + 1
    starts, slopes = random.normal(80, 6, 32)[frame.rat - 1], random.normal(0, 1.2, 32)[frame.rat - 1]
    gains = frame.diet.map({1: 12, 2: 14, 3: 17, 4: 12.5}) + slopes
    frame["weight"] = (starts + gains * frame.week + random.normal(0, 3, 256)).round(1)
    untidy = frame.assign(weight=frame.weight.mask(frame.index == 86, frame.weight * 10))
    untidy.columns = ["Rat", "Week", "Diet", "Weight (g)"]
    return frame.drop(index=86), untidy.to_csv(index=False, sep=";", decimal=",", float_format="%.1f")
