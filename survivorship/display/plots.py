"""Plots that set answers side by side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from . import style, text
from .style import ACCENT, COLOURS, INK, OTHER, OURS

MAX_ROWS = 20
_RATE_NAMES = {
    "naive": "naive\n(a dashboard's)",
    "best_case": "best case",
    "estimate": "estimate\n(95% interval)",
}


def _rows(ax: Axes | None, labels: Iterable[Any], title: str, xlabel: str, ylabel: str) -> Axes:
    """Axes with one labelled row for each thing, the first on top."""
    names = [
        "\n".join(style.literal(line, 26) for line in str(label).split("\n")[:2])
        for label in labels
    ]
    ax = style.axes(
        ax, title, xlabel, ylabel, 1.7 + 0.34 * max(len(names), 2), max(map(len, names), default=0)
    )
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return ax


def _bars(ax: Axes, values: Any, ends: Any, colours: Any, write: text.Format) -> None:
    ax.barh(range(len(values)), np.nan_to_num(values), color=colours, height=0.62)
    for row, (value, end) in enumerate(zip(values, ends, strict=True)):
        at = np.nan_to_num(np.fmax(value, end))
        ax.annotate(
            write(value), (at, row), (5, 0), textcoords="offset points", va="center", size=9
        )


def rates(
    values: Mapping[str, float], interval: tuple[float, float], title: str, ax: Axes | None
) -> Axes:
    """The counted rates in grey, and last the estimate with its interval."""
    ax = _rows(
        ax,
        (_RATE_NAMES.get(name, name) for name in values),
        title,
        "Share of runs that succeed",
        "Rate",
    )
    last = len(values) - 1
    _bars(
        ax,
        list(values.values()),
        [0] * last + [interval[1]],
        [COLOURS["open"]] * last + [OURS],
        text.percent,
    )
    ax.plot(interval, [last, last], "|-", color=INK, lw=1.4)
    ax.set(xlim=(0, 1.12), xticks=np.linspace(0, 1, 5))
    style.percent_axis(ax.xaxis)
    return ax


def groups(
    frame: pd.DataFrame,
    name: str,
    what: str,
    write: text.Format,
    ax: Axes | None,
    title: str | None = None,
) -> Axes:
    """One figure for each label in the first column, with `low` and `high` if it has them."""
    labels, by = frame.iloc[:, 0], str(frame.columns[0])
    frame = frame.iloc[:, 1:].astype({name: float})
    known = frame[name].dropna()
    if title is None and len(known):
        least, most = (
            f"{write(known[i])} for {text.label(labels[i], 24)}"
            for i in (known.idxmin(), known.idxmax())
        )
        title = f"{what}: from {least} to {most}"
    if len(frame) > MAX_ROWS:
        ranked = frame[name].sort_values(na_position="first").index
        frame, by = (
            frame.loc[[*ranked[: MAX_ROWS // 2], *ranked[-MAX_ROWS // 2 :]]],
            f"{by}: the extremes of {len(frame):,}",
        )
    ax = _rows(ax, labels[frame.index], title or f"{what}: none yet", what, by)
    _bars(ax, frame[name].to_numpy(), frame.get("high", frame[name]), OURS, write)
    if "high" in frame:
        ax.hlines(range(len(frame)), frame["low"], frame["high"], color=INK, lw=1.4)
    ax.margins(x=0.14)
    ax.set_xlim(left=0)
    if write is text.duration:
        style.duration_axis(ax.xaxis)
    elif write is text.percent:
        ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1, ax.get_xlim()[1])])
        style.percent_axis(ax.xaxis)
    return ax


def causes(frame: pd.DataFrame, title: str, ax: Axes | None) -> Axes:
    """`cause`, its usual `outcome`, and its `share` of all runs."""
    shown = frame.head(12)
    ax = _rows(
        ax,
        shown["cause"],
        title,
        "Share of all runs",
        "Cause" if len(shown) == len(frame) else "The largest causes",
    )
    _bars(
        ax,
        shown["share"].to_numpy(float),
        shown["share"],
        [COLOURS[name] for name in shown["outcome"]],
        text.percent,
    )
    for outcome in (name for name in COLOURS if name in set(shown["outcome"])):
        ax.plot([], [], "s", color=COLOURS[outcome], label=outcome.replace("_", " "))
    ax.margins(x=0.14)
    style.percent_axis(ax.xaxis)
    style.legend(ax, columns=4)
    return ax


def differences(frame: pd.DataFrame, baseline: Any, title: str, ax: Axes | None) -> Axes:
    """Each label's `difference` from the baseline, with `low` and `high`."""
    shown = frame.tail(MAX_ROWS)
    xlabel = f"Points of success against {text.label(baseline, 24)}, at equal age"
    ax = _rows(ax, shown.iloc[:, 0], title, xlabel, str(frame.columns[0]))
    colours = [
        INK if verdict in ("worse", "better") else COLOURS["open"] for verdict in shown["verdict"]
    ]
    ax.hlines(range(len(shown)), shown["low"], shown["high"], colors=colours, lw=2)
    ax.scatter(shown["difference"], range(len(shown)), c=colours, zorder=3)
    _zero_line(ax)
    return ax


def _zero_line(ax: Axes) -> None:
    ax.axvline(0, color=INK, lw=1, ls=":")
    ax.xaxis.set_major_formatter(
        FuncFormatter(lambda share, _: f"{round(100 * share, 4):+g}" if abs(share) > 1e-9 else "0")
    )


def misses(frame: pd.DataFrame, title: str, ax: Axes | None) -> Axes:
    """One column a method, holding its miss at each moment."""
    ax = _rows(
        ax,
        frame.columns.str.replace("_", " "),
        title,
        "Miss in points, one dot for each moment",
        "Method",
    )
    for row, (name, miss) in enumerate(frame.items()):
        ax.plot(
            miss,
            np.full(len(miss), row),
            "o",
            alpha=0.45,
            mew=0,
            color=OURS if name == "estimate" else OTHER,
        )
    _zero_line(ax)
    return ax


def chances(frame: pd.DataFrame, title: str, ax: Axes | None) -> Axes:
    """Open runs by `age` and `p_success`, with the `stuck` ones marked."""
    ax = style.axes(ax, title, "Age of the open run (logarithmic)", "Chance of success")
    started = frame[frame["age"].notna() & frame["p_success"].notna()].sort_values("age")
    for stuck, label, marker, colour in ((False, "open", "o", OTHER), (True, "stuck", "x", INK)):
        if len(runs := started[started["stuck"] == stuck]):
            runs = runs.iloc[style.thinned(len(runs), 250)]
            ax.plot(
                runs["age"].clip(lower=0.1),
                runs["p_success"],
                marker,
                color=colour,
                alpha=0.7,
                label=label,
            )
    if len(started):
        ax.set(
            xscale="log",
            xlim=(max(started["age"].min(), 0.1) / 2, max(started["age"].max(), 0.1) * 2),
        )
        style.duration_axis(ax.xaxis)
    ax.set_ylim(-0.04, 1.04)
    style.percent_axis(ax.yaxis)
    style.legend(ax)
    return ax


def forecast(frame: pd.DataFrame, in_the_end: float, title: str, ax: Axes | None) -> Axes:
    """`expected` successes, `low` and `high`, against the seconds `within` which they come."""
    ax = style.axes(ax, title, "Time after the export", "Open runs that have succeeded")
    ax.plot(frame["within"], frame["expected"], color=OURS, lw=2, label="expected")
    ax.fill_between(
        frame["within"],
        frame["low"],
        frame["high"],
        color=OURS,
        alpha=0.15,
        lw=0,
        label="95% prediction interval",
    )
    if not np.isnan(in_the_end):
        ax.axhline(in_the_end, color=INK, ls=":", lw=1, label="in the end")
    ax.set(xlim=(0, frame["within"].max()), ylim=(0, None))
    style.duration_axis(ax.xaxis)
    style.legend(ax)
    return ax


def trend(
    frame: pd.DataFrame,
    deploys: Mapping[str, pd.Timestamp],
    target: float,
    title: str,
    ax: Axes | None,
) -> Axes:
    """The `estimate` and `naive` rate in each `period`. Periods that are not `settled` are hollow."""
    ax = style.axes(ax, title, "When the runs started", "Share that succeeds")
    if frame.empty:
        return ax
    x, settled = frame["period"].dt.tz_convert(None).to_numpy(), frame["settled"].to_numpy()
    ax.fill_between(x, frame["low"], frame["high"], color=OURS, alpha=0.13, lw=0)
    ax.plot(x, frame["naive"], color=OTHER, ls="--", marker=".", label="naive (the gap is the tax)")
    ax.plot(x, frame["estimate"], color=OURS, lw=1.5)
    for rows, label, face in ((settled, "settled", OURS), (~settled, "estimated", "white")):
        if rows.any():
            ax.plot(x[rows], frame["estimate"][rows], "o", color=OURS, mfc=face, ms=5, label=label)
    if not np.isnan(target):
        ax.axhline(target, color=ACCENT, lw=1.2, label="target")
    for label, time in list(deploys.items())[-6:]:
        ax.axvline(time, color=INK, ls=":", lw=1)
        spot: dict[str, Any] = {
            "xycoords": ("data", "axes fraction"),
            "textcoords": "offset points",
            "xytext": (-2, 3),
        }
        ax.annotate(
            f"deploy {style.literal(label, 12)}", (time, 0), rotation=90, ha="right", size=8, **spot
        )
    if len(x) == 1:
        ax.set_xlim(x[0] - np.timedelta64(1, "h"), x[0] + np.timedelta64(1, "h"))
    style.date_axis(ax, frame["period"].dt.tz)
    style.percent_axis(ax.yaxis)
    style.legend(ax, columns=4)
    return ax


def limits(frame: pd.DataFrame, recommended: float, title: str, ax: Axes | None) -> Axes:
    """For each `limit`: `successes_lost` and `time_saved`, or above the present one the range gained."""
    ax = style.axes(ax, title, "Timeout", "Share")
    x = np.arange(len(frame))
    ax.plot(x, frame["successes_lost"], "o-", color=COLOURS["timed_out"], label="successes lost")
    ax.plot(x, frame["time_saved"], "s-", color=ACCENT, label="worker time saved")
    if "gain_low" in frame and frame["gain_low"].notna().any():
        ax.vlines(
            x,
            frame["gain_low"],
            frame["gain_high"],
            color=OURS,
            lw=9,
            alpha=0.5,
            label="successes gained (extrapolated)",
        )
    for chosen in x[frame["limit"] == recommended]:
        ax.axvline(chosen, color=INK, ls=":", lw=1, label="recommended")
    ax.set_xticks(x, [text.duration(limit) for limit in frame["limit"]], rotation=30 * (len(x) > 8))
    style.percent_axis(ax.yaxis)
    style.legend(ax, columns=2)
    return ax
