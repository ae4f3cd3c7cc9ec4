"""Stata and SPSS files, with their value labels."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from blr_core.data.cells import Cells, check_width
from blr_core.data.columns.labels import number_label
from blr_core.data.file import File
from blr_core.data.formats.frames import frame_cells
from blr_core.notices import InputError, quote

_SIGNATURES = {"Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "SPSS": rb"\$FL[23]"}


def package_of(file: File) -> str | None:
    return next((package for package, start in _SIGNATURES.items() if re.match(start, file.start(16))), None)


def read_statistical(file: File, package: str) -> Iterator[Cells]:
    import pyreadstat

    read: Any = pyreadstat.read_dta if package == "Stata" else pyreadstat.read_sav
    file.check_unpacked(file.size)
    content = file.raw().read()
    try:
        _, about = read(io.BytesIO(content), metadataonly=True)
        check_width(about.number_columns)
        file.check_cells((about.number_rows or 0) * about.number_columns)
        frame, about = read(io.BytesIO(content))
    except InputError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError):
        raise InputError(
            f"{quote(file.name)} is a damaged {package} file. Save it again, or export it as CSV."
        ) from None
    for name, labels in about.variable_value_labels.items():
        frame[name] = _labelled(frame[name], labels)
    cells = frame_cells(frame)
    yield replace(cells, origin=replace(cells.origin, name=file.name, is_file=True))


def _labelled(values: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """A category if every value has a label. A scale with labels only at its ends stays a number."""
    used = values.dropna().unique().tolist()
    if not all(value in labels for value in used):
        return values
    names = [labels[value] for value in used]
    distinct = {
        value: f"{name} ({value if isinstance(value, str) else number_label(value)})" if names.count(name) > 1 else name
        for value, name in zip(used, names, strict=True)
    }
    return values.map(distinct).astype("category")
