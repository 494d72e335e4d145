"""The figures that only the course needs, in the house style."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..display import plots, style, text
from ..display.style import ACCENT, COLOURS, INK, OTHER, OURS

_LOOKS = {
    "estimate": (OURS, "-"),
    "truth": (ACCENT, ":"),
    "naive": (INK, "--"),
    "terminal": (OTHER, "-."),
    "started": (OTHER, "-"),
}


def squares(counts: Mapping[str, int], title: str) -> Axes:
    """One square a run, with a frame around those that the naive rate counts."""
    ax = style.axes(None, title, "", "", 2.7)
    first = 0
    for outcome, colour in COLOURS.items():
        x, y = np.divmod(np.arange(first, first := first + counts[outcome]), 5)
        ax.bar(
            x, 0.84, 0.84, y, color=colour, label=f"{counts[outcome]} {outcome.replace('_', ' ')}"
        )
    columns, rest = divmod(counts["succeeded"] + counts["failed"], 5)
    frame = np.array([0, 0, columns, columns, columns + bool(rest), columns + bool(rest), 0]) - 0.5
    ax.plot(frame, np.array([0, 5, 5, rest, rest, 0, 0]) - 0.08, color=INK, lw=2)
    ax.text(-0.5, -0.3, "What the dashboard counts", size=10)
    ax.set(xlim=(-0.7, 15), ylim=(5.2, -1), aspect="equal")
    ax.set_axis_off()
    style.legend(ax, columns=5, below=2)
    return ax


def bars(
    values: Mapping[str, float],
    title: str,
    xlabel: str = "Share of runs that succeed",
    ylabel: str = "Way of counting",
    *,
    truth: float | None = None,
    write: text.Format = text.percent,
) -> Axes:
    """Answers side by side, with a line at the `truth`. Any label with "estimate" in it is in colour."""
    ax = plots.groups(
        pd.DataFrame({ylabel: list(values), "x": list(values.values())}),
        "x",
        xlabel,
        write,
        None,
        title,
    )
    for bar, label in zip(ax.patches, values, strict=True):
        bar.set_color(OURS if "estimate" in label else COLOURS["open"])
    if truth is not None:
        ax.axvline(truth, color=ACCENT, ls=":", lw=2, label=f"truth: {write(truth)}")
        for number in ax.texts:
            number.set_bbox({"color": "white", "pad": 1})
        style.legend(ax)
    return ax


def lines(
    shares: pd.DataFrame, title: str, xlabel: str, ylabel: str = "Share of runs that succeed"
) -> Axes:
    """A line for each column, across the labels of the rows."""
    ax = style.axes(None, title, xlabel, ylabel, 3.6)
    for name, column in shares.items():
        colour, dashes = _LOOKS.get(name, (OURS, "-"))
        ax.plot(
            list(shares.index),
            column.to_numpy(),
            dashes,
            color=colour,
            marker="o",
            ms=4,
            label=name,
        )
    style.percent_axis(ax.yaxis)
    if len(shares.columns) > 1:
        style.legend(ax, columns=5)
    return ax


def changes(trials: pd.DataFrame, title: str, truth: float) -> Axes:
    """One column a method and one row a simulated deploy, holding the change in the rate that it reports."""
    ax = plots.misses(trials, title, None)
    ax.axvline(truth, color=ACCENT, ls=":", lw=2, label="the true change")
    ax.set(xlabel="Reported change in points, one dot for each deploy", xlim=(-0.4, 0.1))
    style.legend(ax)
    return ax


def pile_up(needed: pd.Series, cap: int) -> Axes:
    """The tokens that a log would show under `cap`, against those that the calls need."""
    stopped = needed > cap
    title = f"{stopped.mean():.0%} of calls pile up at a cap of {cap:,}"
    ax = style.axes(None, title, "Output tokens", "Calls", 3.6)
    edges = np.arange(0, 16_385, 256).tolist()
    logged = [needed[~stopped], np.full(stopped.sum(), cap - 1)]
    colours = [COLOURS["succeeded"], COLOURS["open"]]
    ax.hist(logged, edges, stacked=True, color=colours, label=["finished", "stopped by the cap"])
    ax.hist(needed, edges, histtype="step", color=ACCENT, lw=1.5, label="truth: tokens needed")
    ax.set_xlim(0, edges[-1])
    ax.xaxis.set_major_formatter("{x:,.0f}")
    style.legend(ax)
    return ax
