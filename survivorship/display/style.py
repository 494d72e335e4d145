"""The one look of every plot. It is applied to each Axes, and leaves matplotlib's settings alone."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator
from matplotlib.transforms import offset_copy

from . import text

#: Okabe and Ito's colour-blind-safe palette. An outcome has the same colour in every figure.
COLOURS = {
    "succeeded": "#0072B2",
    "failed": "#D55E00",
    "timed_out": "#E69F00",
    "aborted": "#CC79A7",
    "open": "#BBBBBB",
}
OURS, OTHER, INK, ACCENT = COLOURS["succeeded"], "#8C8C8C", "#222222", "#009E73"
SIZE = (6.6, 4.0)
MAX_POINTS = 500
_MINUTES, _HOURS, _DAYS = (1, 2, 5, 10, 15, 30), (1, 2, 3, 6, 12), (1, 2, 5, 10, 30, 100, 365)
_STEPS = np.concatenate(
    [
        [0.001, 0.01, 0.1, 0.2, 0.5],
        _MINUTES,
        np.multiply(_MINUTES, 60),
        np.multiply(_HOURS, 3600),
        np.multiply(_DAYS, 86400),
    ]
)
_LOG_STEPS = (0.001, 0.01, 0.1, 1, 10, 60, 300, 1200, 3600, 4 * 3600, 86400, 7 * 86400, 30 * 86400)


def literal(value: object, width: int = 32) -> str:
    """A user's label, safe from being read as mathematics."""
    return text.label(value, width).replace("$", r"\$")


def axes(
    ax: Axes | None, title: str, xlabel: str, ylabel: str, height: float = SIZE[1], margin: int = 0
) -> Axes:
    """A new Axes, or `ax`, in the house style, with a title that states the finding.

    `margin` is the length of the longest row label, which takes room from the title.
    """
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(SIZE[0], height), layout="constrained")
    inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    title, room = text.printable(title), max(24, int(inches * 11 - 0.6 * max(margin - 6, 0)))
    fewest = len(textwrap.wrap(title, room))
    even = next(
        width
        for width in range(min(24, room), room + 1)
        if len(textwrap.wrap(title, width)) <= fewest
    )
    lines = textwrap.fill(title, even)  # lines of like length leave no word alone
    ax.set_title(lines.replace("$", r"\$"), loc="left", fontsize=11, fontweight="bold", color=INK)
    ax.set(xlabel=literal(xlabel, 90), ylabel=literal(ylabel, 60))
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(OTHER)
    ax.tick_params(color=OTHER, labelsize=9)
    ax.set_axisbelow(True)
    return ax


def legend(ax: Axes, columns: int = 3, below: float = 38) -> None:
    """A frameless legend some points under the Axes, where it covers nothing."""
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        under = offset_copy(ax.transAxes, ax.figure, y=-below, units="points")  # type: ignore[arg-type]
        place: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 0),
            "bbox_transform": under,
            "borderaxespad": 0,
        }
        ax.legend(
            handles, labels, frameon=False, fontsize=9, ncols=columns, columnspacing=1.2, **place
        )


def percent_axis(axis: Any) -> None:
    """Label an axis of shares in percent."""
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 4):g}%"))


def duration_axis(axis: Any) -> list[float]:
    """Put round lengths of time on an axis of seconds whose limits are set, and return them."""
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log":
        ticks = [float(tick) for tick in _LOG_STEPS if low <= tick <= high]
        ticks = ticks[:: 1 + len(ticks) // 9] if len(ticks) > 1 else [low, high]
        axis.set_minor_locator(NullLocator())
    else:
        step = next(iter(_STEPS[high / _STEPS <= 6]), high / 5)
        ticks = np.arange(0, high * 1.0001, step).tolist()
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_major_formatter(FuncFormatter(lambda seconds, _: text.duration(seconds)))
    return ticks


def thinned(size: int, most: int = MAX_POINTS) -> np.ndarray:
    """At most `most` evenly spread positions out of `size`, with the first and the last."""
    return np.unique(np.linspace(0, size - 1, min(size, most)).round().astype(int))


def date_axis(ax: Axes, zone: Any) -> None:
    """Put calendar times in `zone` on the x axis."""
    locator = AutoDateLocator(zone, minticks=3, maxticks=8)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, zone))
