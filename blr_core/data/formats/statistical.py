"""Stata and SPSS files, with their value labels.

A damaged file can crash the C library that reads them, and with it every visitor's session. So a process of its own,
which runs this module, turns the file into Parquet.
"""

import io
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
lazy import pyreadstat

from blr_core.data.cells import Cells, check_width
from blr_core.data.columns.labels import number_label
from blr_core.data.file import File
from blr_core.data.formats.frames import read_parquet
from blr_core.notices import InputError, quote

_REFUSED = 3
_SIGNATURES = {"Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "SPSS": rb"\$FL[23]"}


def package_of(file: File) -> str | None:
    return next((package for package, start in _SIGNATURES.items() if re.match(start, file.start(16))), None)


def read_statistical(file: File) -> Iterator[Cells]:
    file.check_unpacked(file.size)
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, file.name.replace("\0", " "), str(int(file.most_bytes))],
        input=file.start(file.size),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if done.returncode == _REFUSED:
        raise InputError(done.stdout.decode(errors="replace"))
    if done.returncode:
        raise InputError(
            f"{quote(file.name)} is a damaged {package_of(file)} file. Save it again, or export it as CSV."
        )
    return read_parquet(replace(file, content=done.stdout), whole=True)


def _as_parquet(file: File) -> bytes:
    read: Any = pyreadstat.read_dta if package_of(file) == "Stata" else pyreadstat.read_sav
    content = file.start(file.size)
    _, about = read(io.BytesIO(content), metadataonly=True)
    check_width(about.number_columns)
    file.check_cells((about.number_rows or 0) * about.number_columns)
    frame, about = read(io.BytesIO(content))
    for name, labels in about.variable_value_labels.items():
        frame[name] = _labelled(frame[name], labels)
    return frame.to_parquet(index=False)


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


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_as_parquet(File(sys.argv[1], sys.stdin.buffer.read(), int(sys.argv[2]))))
    except InputError as error:
        sys.stdout.buffer.write(error.text.encode(errors="replace"))
        sys.exit(_REFUSED)
