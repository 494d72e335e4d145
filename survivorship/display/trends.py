"""Figures of rates over calendar time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..estimation.series import ALL_RUNS
from . import style
from .style import ACCENT, COLOURS, INK, OTHER, OURS

if TYPE_CHECKING:
    from ..questions.trend import Trend

MAX_DEPLOYS = 6
#: Okabe and Ito's colours, each with a marker of its own for print.
_LINES = (
    ("#D55E00", "o"),
    ("#0072B2", "s"),
    ("#009E73", "^"),
    ("#CC79A7", "D"),
    ("#E69F00", "v"),
    ("#56B4E9", "P"),
)


def one(found: Trend, title: str, ax: Axes | None) -> Axes:
    """The estimate and the naive rate in each period. Periods that are not settled are hollow."""
    ax = style.axes(ax, title, "When the runs started", "Share that succeeds")
    periods = found.periods
    if periods.empty:
        return ax
    x = _middles(periods)
    estimate = _decided(found)
    settled = periods["settled"].to_numpy()
    ax.fill_between(x, periods["low"], periods["high"], color=OURS, alpha=0.13, lw=0)
    ax.plot(x, periods["naive"], color=OTHER, ls="--", marker=".", label="naive (a dashboard's)")
    ax.plot(x, estimate, color=OURS, lw=1.5)
    for which, label, face in ((settled, "settled", OURS), (~settled, "estimated", "white")):
        if which.any():
            ax.plot(x[which], estimate[which], "o", color=OURS, mfc=face, ms=5, label=label)

    if not np.isnan(found.target):
        ax.axhline(found.target, color=ACCENT, lw=1.2, label="target")
    for version, time in list(found.deploys.items())[-MAX_DEPLOYS:]:
        _mark_deploy(ax, version, time)
    if not found.too_early:
        _draw_changes(ax, found)
    _finish(ax, periods)
    style.legend(ax, columns=3)
    return ax


def several(trends: Mapping[str, Trend], title: str, ax: Axes | None) -> Axes:
    """A line of estimates for each name. Periods that are not settled are hollow."""
    ax = style.axes(ax, title, "When the runs started", "Share that succeeds", style.HEIGHT + 0.6)
    timed = {name: found for name, found in trends.items() if not found.periods.empty}
    if not timed:
        return ax
    names = style.fitted(list(timed), room=2.5)
    for name, found, (colour, marker) in zip(names, timed.values(), _LINES, strict=False):
        x = _middles(found.periods)
        estimate = _decided(found)
        unsettled = ~found.periods["settled"].to_numpy()
        # A legend leaves out a label that starts with an underscore.
        ax.plot(x, estimate, color=colour, marker=marker, ms=4, lw=1.4, label=f" {name}")
        ax.plot(x[unsettled], estimate[unsettled], marker, color=colour, mfc="white", ms=4)
    target = next(iter(timed.values())).target
    if not np.isnan(target):
        ax.axhline(target, color=INK, ls=":", lw=1.2, label="target")
    _finish(ax, pd.concat([found.periods for found in timed.values()]))
    style.legend(ax, columns=2)
    return ax


def _middles(periods: pd.DataFrame) -> np.ndarray:
    """The middle of each period, so that a point lies on the right side of a change or a deploy."""
    middles = periods["period"] + (periods["until"] - periods["period"]) / 2
    return middles.dt.tz_convert(None).to_numpy()


def _decided(found: Trend) -> np.ndarray:
    """Each period's estimate, or NaN where it is too early to tell."""
    return found.periods["estimate"].mask(found.periods["too_early"]).to_numpy()


def _draw_changes(ax: Axes, found: Trend) -> None:
    """A step for each change, from the change before it to the one after."""
    edges = [found.periods["period"].iloc[0], *found.changes["at"], found.periods["until"].iloc[-1]]
    named = set()
    for position, change in enumerate(found.changes.itertuples()):
        label = "lasting change" if change.among == ALL_RUNS else "lasting change, without aborts"
        ax.step(
            [time.tz_convert(None) for time in edges[position : position + 3]],
            [change.before, change.after, change.after],
            where="post",
            color=COLOURS["failed"],
            lw=2,
            label=None if label in named else label,
        )
        named.add(label)


def _mark_deploy(ax: Axes, version: object, time: pd.Timestamp) -> None:
    ax.axvline(time, color=INK, ls=":", lw=1)
    ax.annotate(
        f"deploy {style.literal(version, 12)}",
        xy=(time, 0),
        xycoords=("data", "axes fraction"),
        xytext=(-2, 3),
        textcoords="offset points",
        rotation=90,
        ha="right",
        size=8,
    )


def _finish(ax: Axes, periods: pd.DataFrame) -> None:
    """Axes of dates and percents, which span the periods."""
    first = periods["period"].min()
    last = max(periods["until"].max(), first + pd.Timedelta(seconds=10))
    margin = (last - first) / 50
    ax.set_xlim((first - margin).tz_convert(None), (last + margin).tz_convert(None))
    style.date_axis(ax, first.tz)
    style.percent_axis(ax.yaxis)
