"""Figures that set numbers side by side."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from . import style, text
from .style import ACCENT, COLOURS, INK, OTHER, OURS

if TYPE_CHECKING:
    from ..questions.compare import Comparison
    from ..questions.forecast import Forecast
    from ..questions.open_runs import OpenRuns
    from ..questions.rate import SuccessRate
    from ..questions.timeouts import Timeouts

# The most of each thing that a figure has room for.
MAX_ROWS = 20
MAX_DOTS = 250
#: A row's label stands beside it up to the first of these widths, in inches, and else above it.
_WIDEST_BESIDE = 1.6
_WIDEST_ABOVE = 4.7
#: The part of a row that its bar fills, without and with a label above it.
_BAR = 0.62
_BAR_UNDER_LABEL = 0.36
#: A logarithmic axis has no zero, so younger runs are drawn at this age.
_YOUNGEST = 0.1


def rates(rate: SuccessRate, title: str, ax: Axes | None) -> Axes:
    """The counted rates in grey, and last the estimate with its interval."""
    counted = {
        "naive\n(a dashboard's)": rate.naive,
        "terminal": rate.terminal,
        "best case": rate.best_case,
        "started": rate.started,
    }
    labels = [*counted, "estimate\n(95% interval)"]
    ax = rows(ax, labels, title, "Share of runs that succeed", "Rate")
    values = [*counted.values(), rate.estimate]
    ends = [*counted.values(), rate.high]
    colours = [COLOURS["open"]] * len(counted) + [OURS]
    bars(ax, values, ends, colours, text.percent)

    last_row = len(counted)
    ax.plot([rate.low, rate.high], [last_row, last_row], "|-", color=INK, lw=1.4)
    ax.set(xlim=(0, 1.12), xticks=np.linspace(0, 1, 5))
    style.percent_axis(ax.xaxis)
    return ax


def groups(
    table: pd.DataFrame,
    column: str,
    quantity: str,
    write: text.Format,
    ax: Axes | None,
    title: str,
) -> Axes:
    """A bar of `column` for each label in the table's first column, with any `low` and `high`."""
    labels = table.iloc[:, 0]
    ylabel = str(table.columns[0])
    shown = table.iloc[:, 1:].astype({column: float})
    if "high" in shown:  # a range with no upper end runs as far as any other
        finite = shown[[column, "high"]].replace(np.inf, np.nan)
        shown["high"] = shown["high"].replace(np.inf, finite.max(axis=None))

    ax = rows(ax, labels, title, quantity, ylabel)
    bars(ax, shown[column].tolist(), shown.get("high", shown[column]).tolist(), OURS, write)
    if "high" in shown:
        ax.hlines(range(len(shown)), shown["low"], shown["high"], color=INK, lw=1.4)
    ax.margins(x=0.14)
    ax.set_xlim(left=0)
    if write is text.duration:
        style.duration_axis(ax.xaxis)
    elif write is text.percent:
        _, right = ax.get_xlim()
        ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1, right)])
        style.percent_axis(ax.xaxis)
    return ax


def differences(comparison: Comparison, title: str, ax: Axes | None) -> Axes:
    """Each label's difference from the baseline with its interval, dark where it is real."""
    table = comparison.groups.iloc[:, 1:]
    ylabel = str(comparison.by)
    if table["baseline"].nunique() > 1:
        baseline = "the one before"
        shown = table.tail(MAX_ROWS)
        which = "latest"
    else:
        baseline = text.label(comparison.baseline, 24)
        # The label that the title is about comes first, above any tiny group with a lower bound.
        is_another = comparison.groups.iloc[:, 0] != comparison.label
        shown = table.assign(is_another=is_another).sort_values(["is_another", "high"])
        shown = shown.head(MAX_ROWS)
        which = "most clearly lowest"
    if len(shown) < len(table):
        ylabel += f": the {len(shown)} {which} of {len(table):,}"

    labels = comparison.groups.iloc[:, 0][shown.index]
    ax = rows(ax, labels, title, f"Points of success against {baseline}, at equal age", ylabel)
    colours = np.where(shown["verdict"].isin(["worse", "better"]), INK, COLOURS["open"]).tolist()
    ax.hlines(range(len(shown)), shown["low"], shown["high"], colors=colours, lw=2)
    ax.scatter(shown["difference"], range(len(shown)), c=colours, zorder=3)
    _points_axis(ax)
    return ax


def misses(table: pd.DataFrame, title: str, ax: Axes | None) -> Axes:
    """A dot for each miss. The table has one column a method, and one row a moment."""
    methods = map(text.spaced, table.columns)
    ax = rows(ax, methods, title, "Miss in points, one dot for each moment", "Method")
    for row, (method, miss) in enumerate(table.items()):
        colour = OURS if method == "estimate" else OTHER
        ax.plot(miss, np.full(len(miss), row), "o", alpha=0.45, mew=0, color=colour)
    _points_axis(ax)
    return ax


def chances(open_runs: OpenRuns, title: str, ax: Axes | None) -> Axes:
    """Each open run's chance against its age, with the stuck ones marked."""
    ax = style.axes(ax, title, "Age of the open run (logarithmic)", "Chance of success")
    started = open_runs.runs.dropna(subset=["age", "p_success"]).sort_values("age")
    started["age"] = started["age"].clip(lower=_YOUNGEST)
    for runs, label, marker, colour in (
        (started[~started["stuck"]], "open", "o", OTHER),
        (started[started["stuck"]], "stuck", "x", INK),
    ):
        if len(runs):
            shown = runs.iloc[style.thinned(len(runs), MAX_DOTS)]
            ax.plot(shown["age"], shown["p_success"], marker, color=colour, alpha=0.7, label=label)
    if len(started):
        ax.set(xscale="log", xlim=(started["age"].min() / 2, started["age"].max() * 2))
        style.duration_axis(ax.xaxis)
    ax.set_ylim(-0.04, 1.04)
    style.percent_axis(ax.yaxis)
    style.legend(ax)
    return ax


def forecast(found: Forecast, title: str, ax: Axes | None) -> Axes:
    """The successes expected as time goes on, with their prediction interval."""
    ax = style.axes(ax, title, "Time after the export", "Open runs that have succeeded")
    soon = found.timeline.iloc[:-1]
    in_the_end = found.timeline["expected"].iloc[-1]
    ax.plot(soon["within"], soon["expected"], color=OURS, lw=2, label="expected")
    label = "95% prediction interval"
    ax.fill_between(
        soon["within"], soon["low"], soon["high"], color=OURS, alpha=0.15, lw=0, label=label
    )
    if not np.isnan(in_the_end):
        ax.axhline(in_the_end, color=INK, ls=":", lw=1, label="in the end")
    ax.set(xlim=(0, soon["within"].max()), ylim=(0, None))
    style.duration_axis(ax.xaxis)
    style.legend(ax)
    return ax


def limits(advice: Timeouts, title: str, ax: Axes | None) -> Axes:
    """Successes lost and worker time saved at each limit, or above the present one the gain."""
    ax = style.axes(ax, title, "Timeout", "Share")
    table = advice.to_frame()
    x = np.arange(len(table))
    ax.plot(x, table["successes_lost"], "o-", color=COLOURS["timed_out"], label="successes lost")
    ax.plot(x, table["time_saved"], "s-", color=ACCENT, label="worker time saved")
    if "gain_low" in table and table["gain_low"].notna().any():
        label = "successes gained (extrapolated)"
        ax.vlines(
            x, table["gain_low"], table["gain_high"], color=OURS, lw=9, alpha=0.5, label=label
        )
    for chosen in x[table["limit"] == advice.recommended]:
        ax.axvline(chosen, color=INK, ls=":", lw=1, label="recommended")
    rotation = 30 if len(table) > 8 else 0
    ax.set_xticks(x, [text.duration(limit) for limit in table["limit"]], rotation=rotation)
    style.percent_axis(ax.yaxis)
    style.legend(ax, columns=2)
    return ax


def rows(ax: Axes | None, labels: Iterable[object], title: str, xlabel: str, ylabel: str) -> Axes:
    """Axes with one labelled row for each thing, at y = 0, 1, 2 and so on from the top.

    Long labels go above their rows, where they take no width from the figure.
    """
    wholes = [str(label) for label in labels]
    lines = [line for name in wholes for line in name.split("\n")]
    widest = max(map(style.inches, lines), default=0)
    positions = np.arange(len(wholes))
    count = max(len(wholes), 2)
    if widest <= _WIDEST_BESIDE and all(name.count("\n") <= 1 for name in wholes):
        ax = style.axes(ax, title, xlabel, ylabel, height=1.7 + 0.34 * count, margin=widest)
        names = ["\n".join(style.literals(name.split("\n"), text.LONGEST_LABEL)) for name in wholes]
        ax.set_yticks(positions, names)
        ax.tick_params(axis="y", length=0)
    else:
        ax = style.axes(ax, title, xlabel, ylabel, height=1.7 + 0.42 * count)
        names = style.fitted([name.replace("\n", " ") for name in wholes], _WIDEST_ABOVE)
        ax.set_yticks(positions - 0.42, names, ha="left", va="center")
        ax.tick_params(axis="y", length=0, pad=-4)
    ax.set_ylim(max(len(wholes), 1) - 0.4, -0.7)
    return ax


def bars(
    ax: Axes,
    values: Sequence[float],
    ends: Sequence[float],
    colours: str | Sequence[str],
    write: text.Format,
) -> None:
    """Bars, each with its value written past the bar and past any interval that `ends` later."""
    labels_are_above = any(tick < 0 for tick in ax.get_yticks())
    height = _BAR_UNDER_LABEL if labels_are_above else _BAR
    ax.barh(range(len(values)), np.nan_to_num(values), color=colours, height=height)
    for row, (value, end) in enumerate(zip(values, ends, strict=True)):
        x = np.nan_to_num(np.fmax(value, end))
        ax.annotate(write(value), (x, row), (5, 0), textcoords="offset points", va="center", size=9)


def _points_axis(ax: Axes) -> None:
    """An x axis of differences in percentage points, with a line at zero."""

    def write(share: float, _position: int) -> str:
        return f"{round(100 * share, 4):+g}" if abs(share) > 1e-9 else "0"

    ax.axvline(0, color=INK, lw=1, ls=":")
    ax.xaxis.set_major_formatter(FuncFormatter(write))
