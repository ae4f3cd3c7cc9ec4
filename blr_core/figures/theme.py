"""The colours, layout and trace shapes that every figure shares.

A figure is Plotly's plain dictionary form: building `graph_objects` would cost more than the statistics do.
"""

import base64
import html
from collections.abc import Sequence
from typing import Any

import numpy as np

from blr_core.data.columns.dates import stamps_of

Figure = dict[str, Any]
Trace = dict[str, Any]

# After Okabe and Ito, at a lightness that shows on white and on near black.
POSTERIOR, PRIOR, DATA, MARKED = "#2288cc", "#e69f00", "#858b94", "#d2509b"
GROUPS = (POSTERIOR, "#d55e00", "#009e73", MARKED, "#8877dd", "#a89000", "#56b4e9", "#996655")
CLEAR = "rgba(0,0,0,0)"
CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "responsive": True,
    "toImageButtonOptions": {"format": "svg", "filename": "figure"},
    "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
}


def plain(text: object, most: int = 60) -> str:
    """The user's text as Plotly will show it literally, cut short if it would crowd the chart."""
    whole = str(text)
    return html.escape(whole if len(whole) <= most else f"{whole[: most // 2]}…{whole[1 - most // 2 :]}", quote=False)


def faint(colour: str, opacity: float) -> str:
    return f"rgba({int(colour[1:3], 16)},{int(colour[3:5], 16)},{int(colour[5:], 16)},{opacity})"


def dates(days: Any) -> list[str]:
    """As text, since Plotly would shift numbers by the viewer's time zone."""
    stamps = stamps_of(np.asarray(days, float))
    return np.datetime_as_string(stamps, "D" if (np.asarray(days) % 1 == 0).all() else "s").tolist()


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    named = {"title": {"text": title, "standoff": 14}} if title else {}
    return {"automargin": True, "zeroline": False, "exponentformat": "power", "minexponent": 6, **named, **settings}


def named_axis(labels: Sequence[str], title: str = "", most: int = 30, **settings: Any) -> dict[str, Any]:
    """Positions 0, 1, 2… with the user's labels, which as data Plotly might take for numbers or dates."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": [plain(label, most) for label in labels]}
    return axis(title, **ticks, showgrid=False, **settings)


def rows_axis(labels: Sequence[str]) -> dict[str, Any]:
    return named_axis(labels, range=[len(labels) - 0.5, -0.7], fixedrange=True)


def figure(traces: Sequence[Trace], height: int = 400, **layout: Any) -> Figure:
    base = {
        "template": {"layout": {}},
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "showlegend": any(trace.get("showlegend") for trace in traces),
        "hovermode": "closest",
    }
    return {"data": packed(list(traces)), "layout": base | layout}


def packed(part: Any) -> Any:
    """With arrays in Plotly's binary form, in single precision wherever no eye could tell."""
    if isinstance(part, dict):
        return {key: packed(value) for key, value in part.items()}
    if isinstance(part, list) and part and isinstance(part[0], dict):
        return [packed(each) for each in part]
    if not isinstance(part, np.ndarray):
        return part
    finite = part[np.isfinite(part)].astype(float)
    size = np.abs(finite).max(initial=0)
    is_coarse = size == 0 or (1e-30 < size < 1e7 and np.ptp(finite) > 1e-3 * size)
    values = np.where(np.isfinite(part), part, np.nan).astype("<f4" if is_coarse else "<f8")
    shape = {"shape": ", ".join(map(str, part.shape))} if part.ndim > 1 else {}
    return {"dtype": values.dtype.str[1:], "bdata": base64.b64encode(values.tobytes()).decode(), **shape}


def _trace(x: Any, y: Any, name: str | None, settings: dict[str, Any]) -> Trace:
    return {"type": "scatter", "x": x, "y": y, "name": name or "", "showlegend": bool(name), **settings}


def line(
    x: Any, y: Any, colour: str, name: str | None = None, width: float = 2, dash: str = "solid", **more: Any
) -> Trace:
    style = {"color": colour, "width": width, "dash": dash}
    return _trace(x, y, name, {"mode": "lines", "line": style, "hoverinfo": "x+y", **more})


def dots(x: Any, y: Any, colour: str, name: str | None = None, size: float = 0, **more: Any) -> Trace:
    """Without a `size`, the more there are, the smaller and fainter they get."""
    crowd = 0 if size else int(np.searchsorted([60, 600], len(y)))
    marker = {"color": faint(colour, 1 if size else (0.85, 0.6, 0.4)[crowd]), "size": size or (7, 5, 3.5)[crowd]}
    return _trace(x, y, name, {"mode": "markers", "marker": marker, "hoverinfo": "x+y", **more})


def row_dots(x: Any, y: Any, lines: np.ndarray, colour: str = DATA) -> Trace:
    """Rows of the file, each showing its line when pointed at."""
    return dots(x, y, colour, customdata=lines, hovertemplate="%{x}, %{y}<extra>line %{customdata:d}</extra>")


def area(x: Any, y: Any, colour: str, opacity: float, name: str | None = None, **more: Any) -> Trace:
    look = {"mode": "lines", "line": {"width": 0}, "fill": "toself", "fillcolor": faint(colour, opacity)}
    return _trace(x, y, name, {**look, "hoverinfo": "skip", **more})


def there_and_back(out: Any, back: Any) -> Any:
    return [*out, *back[::-1]] if isinstance(out, list) else np.append(out, back[::-1])


def ribbon(x: Any, edges: Sequence[Any], colour: str, opacity: float, name: str | None = None, **more: Any) -> Trace:
    return area(there_and_back(x, x), there_and_back(*edges), colour, opacity, name, **more)


def strung(rows: Any) -> np.ndarray:
    """Several lines as one, with a gap after each."""
    return np.column_stack([np.asarray(rows, float), np.full(len(rows), np.nan)]).ravel()


def strands(x: Any, curves: np.ndarray, colour: str, name: str | None = None, **more: Any) -> Trace:
    repeated = [*x, None] * len(curves) if isinstance(x, list) else np.tile(np.append(x, np.nan), len(curves))
    return line(repeated, strung(curves), faint(colour, 0.5), name, 1, hoverinfo="skip", **more)


def whiskers(
    at: Any, edges: Sequence[Any], colour: str, width: float, name: str | None = None, flat: bool = False
) -> Trace:
    """An interval at each position: upright, or lying `flat`."""
    along, across = strung(np.column_stack([at, at])), strung(np.column_stack(edges))
    x, y = (across, along) if flat else (along, across)
    return line(x, y, colour, name, width, hoverinfo="x" if flat else "y")


def rule(x: Any = None, y: Any = None, colour: str = DATA) -> dict[str, Any]:
    """A dotted line across the chart, at one `x` or one `y`."""
    ends = {"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "y domain"}
    if x is None:
        ends = {"y0": y, "y1": y, "x0": 0, "x1": 1, "xref": "x domain"}
    return {"type": "line", "line": {"color": colour, "width": 1, "dash": "dot"}, **ends}


def padded(*values: Any, share: float = 0.06) -> list[float]:
    """An axis range that holds every finite value."""
    flat = np.concatenate([np.ravel(each) for each in values]).astype(float)
    low, high = (float(end(flat[np.isfinite(flat)])) if np.isfinite(flat).any() else 0.0 for end in (np.min, np.max))
    margin = (high - low) * share or abs(high) * share or 1
    return [low - margin, high + margin]
