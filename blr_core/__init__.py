"""Exact Bayesian linear regression. docs/python.md is the reference.

Names load on first use, so that `blr --help` does not wait for NumPy.
"""

from blr_core.notices import DataWarning, InputError, Notice
lazy from blr_core import families, priors
lazy from blr_core.answers.calibration import calibrate, calibrate_rows, detection_limit
lazy from blr_core.api import compare, fit, leave_one_out, replay, search, suggest
lazy from blr_core.data.options import ReadOptions
lazy from blr_core.data.samples import SAMPLES
lazy from blr_core.data.source import read_table
lazy from blr_core.data.table import Table
lazy from blr_core.export.showing import check, plot, report
lazy from blr_core.model.model import Model, load

__version__ = "0.1.0"
__all__ = [
    "SAMPLES",
    "DataWarning",
    "InputError",
    "Model",
    "Notice",
    "ReadOptions",
    "Table",
    "calibrate",
    "calibrate_rows",
    "check",
    "compare",
    "detection_limit",
    "families",
    "fit",
    "leave_one_out",
    "load",
    "plot",
    "priors",
    "read_table",
    "replay",
    "report",
    "search",
    "suggest",
]
