"""Each kind of chart, from a DataFrame's summary to a plotly figure."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, TypeAlias

import pandas

from rayrdd.errors import PySparkTypeError, PySparkValueError
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.plot import summaries
from rayrdd_dataframe.extras import optional
from rayrdd_dataframe.types import NumericType

Figure: TypeAlias = Any
Names = str | list[str]

MAX_STEPS = 100_000
_DENSITY_POINTS = 1000
_OUTLIERS = "suspectedoutliers"


def _of_rows(
    choose: Callable[[DataFrame], Any], kind: str, frame: DataFrame, **options: Any
) -> Figure:
    return optional("plotly", "plot").plot(choose(frame), kind, **options)


def _pie(
    frame: DataFrame,
    x: str | None = None,
    y: Names | None = None,
    subplots: bool = False,
    **options: Any,
) -> Figure:
    express = optional("plotly.express", "plot")
    if y is None and not subplots:
        raise PySparkValueError("A pie needs y, or subplots=True.", "UNSUPPORTED_PIE_PLOT_PARAM")
    names, rows = _numeric(frame, y), summaries.first_rows(frame)
    pies = [express.pie(rows, names=x, values=name, **options) for name in names]
    if not subplots:
        return pies[0]
    cells = [[{"type": "domain"} for _ in pies]]
    figure = optional("plotly.subplots", "plot").make_subplots(1, len(pies), specs=cells)
    for place, pie in enumerate(pies, 1):
        figure.add_trace(pie.data[0], 1, place)
    return figure


def _box(
    frame: DataFrame,
    column: Names | None = None,
    whis: float = 1.5,
    precision: float = 0.01,  # The quartiles are exact, which meets any precision.
    boxpoints: str | bool = _OUTLIERS,
    notched: bool = False,
    **options: Any,
) -> Figure:
    shapes = optional("plotly.graph_objects", "plot")
    if notched or boxpoints not in (_OUTLIERS, False):
        raise PySparkValueError(
            f"A box cannot be notched, and boxpoints is {_OUTLIERS!r} or False.",
            "UNSUPPORTED_PLOT_BACKEND_PARAM",
        )
    figure = shapes.Figure(layout={"yaxis_title": "value"})
    for place, name in enumerate(_numeric(frame, column)):
        box, outliers = summaries.box(frame, name, whis)
        measures = {key: [value] for key, value in box._asdict().items()}
        points = {"y": [outliers] if outliers else None, "boxpoints": boxpoints}
        figure.add_box(x=[place], name=name, notched=False, **measures, **points, **options)
    return figure


def _histogram(
    frame: DataFrame, column: Names | None = None, bins: int = 10, **options: Any
) -> Figure:
    shapes = optional("plotly.graph_objects", "plot")
    names, bins = _numeric(frame, column), _steps("bins", bins)
    low, high = summaries.extent(frame, names)
    if low == high:
        margin = max(0.5, math.ulp(low) * bins)
        low, high = low - margin, high + margin
    width = (high - low) / bins
    edges = list(pairwise(low + width * at for at in range(bins + 1)))
    labels = [f"[{round(start, 9)}, {round(end, 9)})" for start, end in edges]
    labels[-1] = labels[-1].replace(")", "]")
    # As in PySpark, a histogram takes the layout's options and no others.
    layout = {key: value for key, value in options.items() if key in shapes.Layout()}
    figure = shapes.Figure(layout=layout)
    for name, counts in zip(names, summaries.bin_counts(frame, names, low, width, bins)):
        figure.add_bar(
            name=name,
            x=[(start + end) / 2 for start, end in edges],
            y=pandas.Series(counts),
            text=labels,
            hovertemplate=f"variable={name}<br>value=%{{text}}<br>count=%{{y}}",
        )
    return figure.update_layout(barmode="stack", xaxis_title="value", yaxis_title="count")


def _density(
    frame: DataFrame,
    bw_method: float | None = None,
    column: Names | None = None,
    ind: Sequence[float] | int | None = None,
    color: str = "names",
    **options: Any,
) -> Figure:
    express = optional("plotly.express", "plot")
    if not (isinstance(bw_method, Real) and bw_method > 0):
        raise PySparkValueError(f"bw_method must be a positive number, not {bw_method!r}.")
    names = _numeric(frame, column)
    points = _points(frame, names, _DENSITY_POINTS if ind is None else ind)
    curves = summaries.densities(frame, names, points, float(bw_method))
    table = pandas.concat(
        pandas.DataFrame({"names": name, "index": points, "Density": curve})
        for name, curve in zip(names, curves)
    )
    figure = express.line(table, x="index", y="Density", color=color, **options)
    figure.layout.xaxis.title = None
    return figure


def _points(frame: DataFrame, names: list[str], wanted: Any) -> list[float]:
    """The points that are given, or so many over twice the range of the values."""
    if not isinstance(wanted, Integral):
        _steps("The length of ind", len(wanted))
        return list(map(float, wanted))
    count = _steps("ind", wanted)
    low, high = summaries.extent(frame, names)
    start, end = low - (high - low) / 2, high + (high - low) / 2
    step = (end - start) / max(count - 1, 1)
    return [start + step * at for at in range(count)]


def _steps(what: str, count: object) -> int:
    if not (isinstance(count, Integral) and 1 <= int(count) <= MAX_STEPS):
        raise PySparkValueError(f"{what} must be from 1 to {MAX_STEPS:,}, not {count!r}.")
    return int(count)


def _numeric(frame: DataFrame, wanted: Names | None) -> list[str]:
    numeric = [one.name for one in frame.schema if isinstance(one.dataType, NumericType)]
    names = numeric if wanted is None else [wanted] if isinstance(wanted, str) else list(wanted)
    if not names or not set(names) <= set(numeric):
        raise PySparkTypeError(
            f"This chart takes some of the numeric columns {numeric}, and not {names}.",
            "PLOT_INVALID_TYPE_COLUMN",
        )
    return names


KINDS: dict[str, Callable[..., Figure]] = {
    **{
        kind: partial(_of_rows, summaries.sampled_rows, kind)
        for kind in ("area", "line", "scatter")
    },
    **{kind: partial(_of_rows, summaries.first_rows, kind) for kind in ("bar", "barh")},
    "box": _box,
    "density": _density,
    "hist": _histogram,
    "kde": _density,
    "pie": _pie,
}
