"""Exact Bayesian linear regression. docs/python.md is the reference.

Names load on first use, so that `blr --help` does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from blr_core.notices import DataWarning, InputError, Notice

if TYPE_CHECKING:
    from blr_core import families, priors
    from blr_core.answers.calibration import calibrate, calibrate_rows, detection_limit
    from blr_core.api import compare, fit, leave_one_out, replay, search, suggest
    from blr_core.data.options import ReadOptions
    from blr_core.data.samples import SAMPLES
    from blr_core.data.source import read_table
    from blr_core.data.table import Table
    from blr_core.export.showing import check, plot, report
    from blr_core.model.model import Model, load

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

_HOMES = {
    "Model": "model.model",
    "ReadOptions": "data.options",
    "SAMPLES": "data.samples",
    "Table": "data.table",
    "calibrate": "answers.calibration",
    "calibrate_rows": "answers.calibration",
    "check": "export.showing",
    "detection_limit": "answers.calibration",
    "load": "model.model",
    "plot": "export.showing",
    "report": "export.showing",
    "read_table": "data.source",
}


def __getattr__(name: str) -> Any:
    if name in ("families", "priors"):
        return import_module(f"blr_core.{name}")
    if name in __all__:
        return getattr(import_module(f"blr_core.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module 'blr_core' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
