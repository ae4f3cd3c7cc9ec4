"""Naming a row of several files that have been set end to end."""

from dataclasses import dataclass

from blr_core.notices import quote


@dataclass(frozen=True)
class LineNames:
    """`added` has each added file's name, and the number that its lines are counted on from."""

    unit: str = "line"
    added: tuple[tuple[str, int], ...] = ()

    def locate(self, line: int) -> tuple[int, int]:
        """The file, counting the first as 0, and the line within it."""
        starts = [0, *(start for _, start in self.added if start < line)]
        return len(starts) - 1, line - starts[-1]

    def name(self, line: int) -> str:
        file, own = self.locate(line)
        return f"{self.unit} {own} of {quote(self.added[file - 1][0])}" if file else f"{self.unit} {own}"
