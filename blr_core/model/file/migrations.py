"""From each released format to the next. A migration changes the plain JSON, before it is validated."""

import re
from typing import Any

_QUOTED_CELLS = re.compile(r"(, since .* column: [\d,]+ rows?) \((?:line|row)s? .*\)\.$")


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 told its three sets of moments apart by their counts, and kept fingerprints in place of a ledger."""
    learned, whole, recent, n_rows = (content.pop(key) for key in ("moments", "basis", "recent", "n_rows"))
    if recent is None and learned["count"] < n_rows:
        recent = learned
    is_partial = whole is not None and n_rows < whole["count"]
    fingerprints = content.pop("fingerprints")
    notices = [{**notice, "without_cells": _without_cells(notice)} for notice in content["notices"]]
    return content | {
        "version": 2,
        "n_rows": n_rows,
        "design": content["design"] | {"groups": {}},
        "family": {"name": "normal"},
        "memory": {"learned": learned, "whole": whole, "recent": recent, "is_partial": is_partial},
        "filters": [],
        "ledger": {"keys": [], "entries": [], "fingerprints": fingerprints, "end": None},
        "reading": content["reading"] | {"percent_as_fraction": True},
        "notices": notices,
    }


def _without_cells(notice: dict[str, Any]) -> str | None:
    """What to store of an old notice when the model is saved again."""
    if "overlap the model's" in notice["text"]:
        return re.sub(r", from [-\d: ]+ to [-\d: ]+\.", ".", notice["text"])
    return _QUOTED_CELLS.sub(r"\1.", notice["text"]) if notice.get("topic") == "reading" else None


MIGRATIONS = {1: _from_version_1}
