"""Both intervals for 1,000,000 × 20. Ours also flags extrapolation."""

import statsmodels.api as sm
import statsmodels.formula.api as smf

import blr_core as blr
from benchmarks.timing import numbers, race, show


def main():
    frame, new = numbers(1_000_000, 20), numbers(1_000_000, 20, seed=1)
    names, few = list(frame.columns[:-1]), frame[:5000]
    model, ready = blr.fit(frame, "y ~ ."), sm.add_constant(new[names].to_numpy())
    by_formula = smf.ols("y ~ " + " + ".join(names), few).fit()
    by_array = sm.OLS(few.y.to_numpy(), sm.add_constant(few[names].to_numpy())).fit()
    contenders = {
        "blr": lambda: model.predict(new),
        "statsmodels, formula": lambda: by_formula.get_prediction(new).summary_frame(),
        "statsmodels, ready array": lambda: by_array.get_prediction(ready).summary_frame(),
        "blr's leave-one-out": lambda: blr.leave_one_out(model, frame).score,
    }
    show("Prediction", race(contenders, 5))
