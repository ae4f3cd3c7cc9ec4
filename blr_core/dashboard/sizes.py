"""How much memory results hold."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_OVERHEAD = 60
_LONG = 200


def size_of(root: Any, seen: set[int]) -> int:
    """In bytes, without what is already `seen`, to which it adds. It includes what an object has computed lazily."""
    total, pending = 0, [root]
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        total += _OVERHEAD
        if isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
            pending.append(value.base)
        elif isinstance(value, np.ndarray | pa.Array):
            total += value.nbytes
        elif isinstance(value, str | bytes):
            total += len(value)
        elif isinstance(value, dict | list | tuple):
            parts = list(value.values() if isinstance(value, dict) else value)
            if len(parts) > _LONG and isinstance(parts[0], str | int | float):
                total += _OVERHEAD * len(parts)
            else:
                pending += parts
        elif isinstance(value, pd.DataFrame):
            total += 16 * value.size
        elif type(value).__module__.startswith("blr_core") and hasattr(value, "__dict__"):
            pending += list(vars(value).values())
    return total
