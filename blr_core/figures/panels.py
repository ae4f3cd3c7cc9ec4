"""Several charts in one figure, in two columns so that they still fit a phone."""

from typing import Any

from blr_core.figures.theme import Figure, Trace, axis, figure

_SPANS = {"left": (0.0, 0.43), "right": (0.57, 1.0), "both": (0.0, 1.0)}
_HEADING, _TICKS, _AXIS_TITLE = 28, 28, 30


class Panels:
    """Each panel goes under those before it. Heights are in pixels."""

    def __init__(self) -> None:
        self.traces: list[Trace] = []
        self._panels: list[tuple[str, tuple[float, float], int, int, dict[str, Any], dict[str, Any]]] = []
        self._depths = {"left": 0, "right": 0}

    def add(
        self,
        title: str,
        traces: list[Trace],
        height: int,
        x: dict[str, Any] | None = None,
        y: dict[str, Any] | None = None,
        wide: bool = False,
    ) -> list[int]:
        """In the shorter column, or across both. Returns the traces' places in the figure."""
        side = "both" if wide else min(self._depths, key=lambda each: self._depths[each])
        top = max(self._depths.values()) if wide else self._depths[side]
        bottom = top + _HEADING + height + _TICKS + _AXIS_TITLE * ("title" in (x or {}))
        self._depths |= dict.fromkeys(self._depths if wide else [side], bottom)
        self._panels.append((title, _SPANS[side], top + _HEADING, height, x or axis(), y or axis()))
        number = _suffix(len(self._panels))
        self.traces += [trace | {"xaxis": f"x{number}", "yaxis": f"y{number}"} for trace in traces]
        return list(range(len(self.traces) - len(traces), len(self.traces)))

    def figure(self, above: int = 40, **layout: Any) -> Figure:
        depth, titles = max(self._depths.values()), []
        for place, (title, span, top, height, x, y) in enumerate(self._panels, 1):
            number, upper = _suffix(place), 1 - top / depth
            layout[f"xaxis{number}"] = x | {"domain": span, "anchor": f"y{number}"}
            layout[f"yaxis{number}"] = y | {"domain": (upper - height / depth, upper), "anchor": f"x{number}"}
            spot = {"x": span[0], "y": upper, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
            titles.append({"text": title, "showarrow": False, "font": {"size": 13}, **spot})
        return figure(
            self.traces, depth + above, annotations=titles, margin={"l": 10, "r": 10, "t": above, "b": 0}, **layout
        )


def _suffix(place: int) -> str:
    return "" if place == 1 else str(place)
