"""The one look of every plot. It styles each Axes, and leaves matplotlib's settings alone."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Iterable, Sequence
from datetime import tzinfo

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator
from matplotlib.transforms import ScaledTranslation

from . import text

#: Okabe and Ito's colour-blind-safe palette. An outcome has the same colour in every figure.
COLOURS = {
    "succeeded": "#0072B2",
    "failed": "#D55E00",
    "timed_out": "#E69F00",
    "aborted": "#CC79A7",
    "open": "#BBBBBB",
}
#: For our estimate, for what it is set against, for text and marks, and for a target or a gain.
OURS = COLOURS["succeeded"]
OTHER = "#8C8C8C"
INK = "#222222"
ACCENT = "#009E73"
#: A new figure, in inches.
WIDTH = 6.6
HEIGHT = 4.0
MAX_POINTS = 500

#: A longer title would leave no room for the figure.
_LONGEST_TITLE = 260
_SHORTEST_TITLE_LINE = 12
#: The inches that the usual tick labels take, which a new Axes already leaves free.
_USUAL_MARGIN = 0.7
_LABEL_FONT = FontProperties(size=9)
_TITLE_FONT = FontProperties(size=11, weight="bold")
_UP_TO_SIXTY = np.array([1, 2, 5, 10, 15, 30])
#: Round distances between ticks, in seconds, and round ticks for a logarithmic axis.
_STEPS = np.concatenate(
    [
        [0.001, 0.01, 0.1, 0.2, 0.5],
        _UP_TO_SIXTY,
        _UP_TO_SIXTY * 60,
        np.array([1, 2, 3, 6, 12]) * 3600,
        np.array([1, 2, 5, 10, 30, 100, 365]) * 86400,
    ]
)
_LOG_TICKS = (0.001, 0.01, 0.1, 1, 10, 60, 300, 1200, 3600, 4 * 3600, 86400, 7 * 86400, 30 * 86400)


def literal(value: object, width: int = 32) -> str:
    """A user's label, safe from being read as mathematics."""
    return text.label(value, width).replace("$", r"\$")


def literals(values: Iterable[object], width: int = 32) -> list[str]:
    """Users' labels that are shown together, each a `literal`, and no two shortened alike."""
    return [name.replace("$", r"\$") for name in text.labels(values, width)]


def fitted(values: Sequence[object], room: float) -> list[str]:
    """`literals`, shortened until each fits in `room` inches."""
    width = text.LONGEST_LABEL
    names = literals(values, width)
    while max(map(inches, names), default=0) > room:
        width = int(0.9 * min(width, max(map(text.columns, names))))
        names = literals(values, width)
    return names


def inches(words: str, font: FontProperties = _LABEL_FONT) -> float:
    """How wide a line of text is drawn."""
    words = text.label(words)
    with warnings.catch_warnings(action="ignore"):  # of characters that the font lacks
        points, _, _ = text_to_path.get_text_width_height_descent(words, font, ismath=False)

    # A browser draws those characters in a font of its own, at half an em for each column.
    return max(points, text.columns(words) * font.get_size() / 2) / 72


def axes(
    ax: Axes | None, title: str, xlabel: str, ylabel: str, height: float = HEIGHT, margin: float = 0
) -> Axes:
    """A new Axes, or `ax`, in the house style, with a title that states the finding.

    `margin` is the width in inches of the longest row label, which takes room from the title.
    """
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(WIDTH, height), layout="constrained")
    width = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    room = width - max(margin - _USUAL_MARGIN, 0)
    lines = _wrapped_evenly(text.label(title, _LONGEST_TITLE), room).replace("$", r"\$")

    # The room is only an estimate. With `wrap`, what would leave the figure goes on a new line.
    ax.set_title(lines, loc="left", fontsize=11, fontweight="bold", color=INK, wrap=True)
    ax.set_xlabel(literal(xlabel, 90), wrap=True)
    ax.set_ylabel(literal(ylabel, 60), wrap=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(OTHER)
    ax.tick_params(color=OTHER, labelsize=9)
    ax.set_axisbelow(True)
    return ax


def _wrapped_evenly(title: str, room: float) -> str:
    """A title on as few lines as fit `room` inches, and of like length, so no word is alone."""
    whole = inches(title, _TITLE_FONT)
    if whole <= room:
        return title
    longest = max(int(len(title) * room / whole), _SHORTEST_TITLE_LINE)
    fewest_lines = len(textwrap.wrap(title, longest))
    longest_word = max(map(len, title.split()), default=1)
    for width in range(longest_word, longest):
        if len(textwrap.wrap(title, width)) <= fewest_lines:
            return textwrap.fill(title, width)
    return textwrap.fill(title, longest)


def legend(ax: Axes, columns: int = 3, below: float = 38) -> None:
    """A frameless legend some points under the Axes, where it covers nothing."""
    handles, labels = ax.get_legend_handles_labels()
    if not handles:
        return
    down = ScaledTranslation(0, -below / 72, ax.figure.dpi_scale_trans)
    ax.legend(
        handles,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + down,
        borderaxespad=0,
        frameon=False,
        fontsize=9,
        ncols=columns,
        columnspacing=1.2,
    )


def percent_axis(axis: Axis) -> None:
    """Label an axis of shares in percent."""
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 4):g}%"))


def duration_axis(axis: Axis) -> list[float]:
    """Put round lengths of time on an axis of seconds whose limits are set, and return them."""
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log":
        ticks = _logarithmic_ticks(low, high)
        axis.set_minor_locator(NullLocator())
    else:
        long_enough = _STEPS[high / _STEPS <= 6]
        step = long_enough[0] if len(long_enough) else high / 5
        ticks = np.arange(0, high * 1.0001, step).tolist()
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_major_formatter(FuncFormatter(lambda seconds, _: text.duration(seconds)))
    return ticks


def _logarithmic_ticks(low: float, high: float) -> list[float]:
    ticks = [float(tick) for tick in _LOG_TICKS if low <= tick <= high]
    if len(ticks) < 2:
        return [low, high]
    return ticks if len(ticks) < 7 else ticks[::2]


def thinned(size: int, most: int = MAX_POINTS) -> np.ndarray:
    """At most `most` evenly spread positions out of `size`, with the first and the last."""
    return np.unique(np.linspace(0, size - 1, min(size, most)).round().astype(int))


def date_axis(ax: Axes, zone: tzinfo | None) -> None:
    """Put calendar times in `zone` on the x axis."""
    locator = AutoDateLocator(zone, minticks=3, maxticks=8)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, zone))
