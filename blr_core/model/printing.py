"""How a result shows itself at a prompt and in a notebook."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence

import pandas as pd

from blr_core.notices import Notice

_NUMBER = "{:.4g}".format


class Printed(ABC):
    @abstractmethod
    def _printed(self) -> tuple[str, pd.DataFrame, Sequence[Notice]]:
        """A heading, a table, and what to say below it."""

    def __str__(self) -> str:
        heading, table, notices = self._printed()
        return "\n".join([heading, table.to_string(float_format=_NUMBER), *map(str, notices)])

    def _repr_html_(self) -> str:
        heading, table, notices = self._printed()
        first, *rest = (f"<p>{html.escape(str(each))}</p>" for each in (heading, *notices))
        return "".join([first, table.to_html(float_format=_NUMBER, escape=True), *rest])
