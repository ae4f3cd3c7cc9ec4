"""How much memory results hold."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_OVERHEAD = 60
_LONG = 200
_KINDS: dict[Any, str] = {
    np.ndarray: "array",
    pa.Array: "arrow",
    str | bytes: "text",
    dict: "dict",
    list | tuple: "list",
    pd.DataFrame: "frame",
}


def size_of(root: Any, seen: set[int]) -> int:
    """In bytes, without what is already `seen`, to which it adds. It includes what an object has computed lazily."""
    total, pending = 0, [root]
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        total += _OVERHEAD
        kind = _kind(value.__class__)
        if kind == "array" and isinstance(value.base, np.ndarray):
            pending.append(value.base)
        elif kind in ("array", "arrow"):
            total += value.nbytes
        elif kind == "ours":
            pending += getattr(value, "__dict__", {}).values()
        elif kind in ("dict", "list"):
            parts = list(value.values()) if kind == "dict" else value
            if len(parts) > _LONG and isinstance(parts[0], str | int | float):
                total += _OVERHEAD * len(parts)
            else:
                pending += parts
        elif kind == "text":
            total += len(value)
        elif kind == "frame":
            total += 16 * value.size
    return total


@cache
def _kind(of: type) -> str:
    """Once a class, since this runs on every object that a visitor holds, after each new result."""
    named = (name for base, name in _KINDS.items() if issubclass(of, base))
    return next(named, "ours" if of.__module__.startswith("blr_core") else "other")
