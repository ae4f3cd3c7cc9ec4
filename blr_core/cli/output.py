"""What the command prints. Results go to standard output, and notices to standard error."""

import errno
import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from blr_core.notices import Notice
lazy from blr_core.model.model import Model
lazy from blr_core.narrative.tables import as_text, weights_table
lazy from blr_core.rounding import bracketed


def write(text: str | bytes, end_line: bool = True) -> None:
    try:
        if sys.stdout is None:
            raise OSError(errno.EBADF, "it is closed")
        click.echo(text, nl=end_line)
    except OSError as error:
        sys.stdout = None  # Or Python would try again as it exits, and print a traceback.
        raise OutputFailed(f"Cannot write to standard output: {(error.strerror or 'failed').lower()}.") from None


class OutputFailed(Exception):
    pass


def summary_text(model: Model, level: float, as_json: bool) -> str:
    summary = model.summary(level)
    settings = model.settings(level)
    if as_json:
        about = {"formula": model.formula, "family": model.family.name}
        return json_text(model.n_rows, model.notices, **about, weights=records(summary), settings=records(settings))
    spreads = "; ".join(f"{name.replace(' sd', ' SD')} {bracketed(*row)}" for name, row in settings.iterrows())
    fit = f"weights are logs of {model.link.ratio}s" if model.link.ratio else f"R² {model.r_squared:.3f}"
    heading = "; ".join(filter(None, [f"{model.n_rows:,} rows", f"{model.prior.title} prior", fit, spreads]))
    return f"{heading}\n\n{as_text(weights_table(summary, level, model.link.ratio))}"


def records(table: Any) -> dict[str, dict[str, float | None]]:
    return {
        name: {column: value if math.isfinite(value) else None for column, value in row.items()}
        for name, row in table.iterrows()
    }


def json_text(n_rows: int, notices: Sequence[Notice], **parts: Any) -> str:
    said = {"notices": list(map(str, notices)), "warnings": [str(notice) for notice in notices if notice.warning]}
    return json.dumps({"n_rows": n_rows, **parts, **said}, indent=2)


def tell(notices: Iterable[Notice]) -> None:
    for notice in notices:
        click.echo(f"{'Warning' if notice.warning else 'Note'}: {notice}", err=True)
