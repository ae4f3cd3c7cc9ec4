"""Which column a retyped name means. The command's help loads this, so it imports no heavy library."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def tidy(text: str) -> str:
    """With accents joined to their letters, and full-width letters and digits made plain."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_FULL_WIDTH)


def simplify(name: str) -> str:
    """A column name without the letter case, spacing and punctuation that retyping changes."""
    return re.sub(r"[\s_.\-]+", "", tidy(name).casefold())


def match_name(name: str, names: Sequence[str] | dict[str, Any]) -> str | None:
    """The column that `name` means: itself, or the only one that differs just in case and spacing."""
    if not names:
        return None
    if name in names:
        return name
    wanted = simplify(name)
    alike = [other for other in names if simplify(other) == wanted]
    return alike[0] if len(alike) == 1 else None
