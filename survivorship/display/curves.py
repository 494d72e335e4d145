"""Plots along the age of a run."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from . import style, text
from .style import COLOURS, OTHER, OURS

MAX_LINES = 60
_AGE = "Time since the run started"


def _steps(time: np.ndarray, values: np.ndarray, end: float) -> tuple[np.ndarray, np.ndarray]:
    """A step curve from zero up to `end`, thinned evenly both in rank and in time."""
    shown = int(np.searchsorted(time, end, side="right"))
    by_time = np.searchsorted(time, np.linspace(0, end, style.MAX_POINTS // 2), side="right") - 1
    keep = np.union1d(style.thinned(shown, style.MAX_POINTS // 2), by_time[by_time >= 0]).astype(
        int
    )
    y = np.concatenate([np.zeros_like(values[:1]), values[keep]])
    return np.concatenate([[0.0], time[keep], [min(end, time[-1])]]), np.concatenate([y, y[-1:]])


def _end(time: np.ndarray, rising: np.ndarray) -> float:
    """An age a little past nearly all of a curve's rise, so that a few old runs do not squash the rest."""
    most = time[np.searchsorted(rising, 0.995 * rising[-1])] if rising[-1] > 0 else time[-1]
    return float(min(time[-1], 1.25 * most) or time[-1] or 1.0)


def _finish(ax: Axes, end: float) -> list[float]:
    ax.set(xlim=(0, end), ylim=(0, 1.005))
    style.percent_axis(ax.yaxis)
    return style.duration_axis(ax.xaxis)


def stacked(curves: pd.DataFrame, ax: Axes | None) -> Axes:
    """`time`, a column for each way of ending, and `at_risk`."""
    time, shares = curves["time"].to_numpy(), curves.drop(columns=["time", "at_risk"])
    end = _end(time, shares.sum(axis=1).to_numpy())
    x, y = _steps(time, shares.to_numpy(), end)
    title = f"By {text.duration(end)}, {text.percent(y[-1, 0])} of runs have succeeded"
    x[-1] = end = end * 1.04  # so that the last step has some width
    ax = style.axes(ax, title, "", "Share of all runs")
    layers = dict(zip(shares, y.T, strict=True)) | {"open": (1 - y.sum(axis=1)).clip(0)}
    layers = {name: layer for name, layer in layers.items() if layer.any()}
    names = [name.replace("_", " ") for name in layers]
    ax.stackplot(
        x, *layers.values(), labels=names, colors=[COLOURS[name] for name in layers], step="post"
    )
    at_risk = np.append(curves["at_risk"], 0)
    for tick in _finish(ax, end):
        runs = f"{at_risk[np.searchsorted(time, tick)]:,.0f}"
        ax.annotate(
            runs,
            (tick, 0),
            (0, -21),
            ("data", "axes fraction"),
            "offset points",
            ha="center",
            va="top",
            size=9,
            color=OTHER,
        )
    ax.set_xlabel(f"{_AGE}; in grey, the runs still at risk", labelpad=19)
    style.legend(ax, columns=5, below=52)
    return ax


def completion(curves: pd.DataFrame, title: str, ax: Axes | None) -> Axes:
    """`time`, and the share of successes done by then: `estimate` and `finished_only`."""
    ax = style.axes(ax, title, _AGE, "Share of successes done")
    if len(curves):
        time = curves["time"].to_numpy()
        end = _end(time, curves["estimate"].to_numpy())
        ours, alone = (
            _steps(time, curves[name].to_numpy(), end) for name in ("estimate", "finished_only")
        )
        ax.step(*ours, where="post", label="counting open runs", color=OURS, lw=2.2)
        ax.step(*alone, where="post", label="finished runs alone", color=style.INK, ls="--", lw=1)
        _finish(ax, end)
        style.legend(ax)
    return ax


def racing(curves: Mapping[str, pd.Series], title: str, ax: Axes | None) -> Axes:
    """The share succeeded by each age, for a baseline and for a challenger."""
    ax = style.axes(ax, title, _AGE, "Share of runs that have succeeded")
    end = max(_end(curve.index.to_numpy(), curve.to_numpy()) for curve in curves.values())
    for (label, curve), colour in zip(curves.items(), (OTHER, OURS), strict=False):
        steps = _steps(curve.index.to_numpy(), curve.to_numpy(), end)
        ax.step(*steps, where="post", color=colour, lw=2, label=" " + style.literal(label, 60))
    _finish(ax, end)
    style.legend(ax, columns=2)
    return ax


def lifelines(
    table: pd.DataFrame, as_of: pd.Timestamp | None, from_start: bool, ax: Axes | None
) -> Axes:
    """One line a run, ending in a dot if it has ended and in an arrow if it is open."""
    timed = np.flatnonzero(table["duration"].notna() & (from_start | table["started_at"].notna()))
    key = table["duration"] if from_start else table["started_at"].dt.tz_convert(None)
    order = timed[np.argsort(key.to_numpy()[timed], kind="stable")]
    shown = table.take(order[style.thinned(len(order), MAX_LINES)])
    live = text.counted(int((table["outcome"] == "open").sum()), "run")
    title = (
        f"{live} with no verdict: we know only how old, not how long"
        if from_start
        else f"{live} still open when the export was taken"
    )
    ylabel = "Runs" if len(shown) == len(table) else f"{len(shown)} of {len(table):,} runs"
    ax = style.axes(
        ax, title, _AGE if from_start else "Calendar time", ylabel, 2.8 + len(shown) / 28
    )
    length = shown["duration"].to_numpy()
    if from_start or as_of is None:
        left, right = np.zeros(len(shown)), length
        if len(shown) and length.max() > 100 * np.median(length) > 0:
            left += length[length > 0].min() / 2
            right = np.maximum(left, right)
            ax.set(xscale="log", xlabel=f"{_AGE} (logarithmic)")
    else:
        left = shown["started_at"].dt.tz_convert(None).to_numpy()
        right = left + (length * 1e6).astype("timedelta64[us]")
        ax.axvline(as_of, color=style.INK, ls=":", lw=1, label="export")
        style.date_axis(ax, as_of.tz)
    for outcome, colour in COLOURS.items():
        if (mine := (shown["outcome"] == outcome).to_numpy()).any():
            rows, marker = np.flatnonzero(mine), ">" if outcome == "open" else "o"
            ax.hlines(rows, left[mine], right[mine], color=colour, lw=1.8)
            ax.plot(
                right[mine],
                rows,
                marker,
                color=colour,
                ms=7 if marker == ">" else 4,
                label=outcome.replace("_", " "),
            )
    ax.set(ylim=(len(shown), -1), yticks=[])
    if len(shown) <= 15 and shown["run_id"].notna().all():
        ax.set_yticks(range(len(shown)), [style.literal(name, 16) for name in shown["run_id"]])
    if from_start:
        style.duration_axis(ax.xaxis)
    style.legend(ax, columns=6)
    return ax


def tokens(seen: pd.Series, beyond: pd.DataFrame, cap: float, title: str, ax: Axes | None) -> Axes:
    """The share of calls finished by each token count, and past the highest cap `low`, `point` and `high`."""
    ax = style.axes(ax, title, "Output tokens allowed", "Share of calls that finish")
    if len(seen):
        tokens = seen.index.to_numpy()
        ax.step(
            *_steps(tokens, seen.to_numpy(), tokens[-1]),
            where="post",
            color=OURS,
            lw=2,
            label="observed",
        )
    if len(beyond):
        ax.plot(
            beyond["point"], beyond.index, color=OURS, ls="--", label="extrapolated, with its range"
        )
        ax.fill_betweenx(beyond.index, beyond["low"], beyond["high"], color=OURS, alpha=0.15, lw=0)
        ax.set_xlim(right=1.15 * beyond["point"].max())
    if not np.isnan(cap):
        ax.axvline(cap, color=style.INK, ls=":", lw=1, label="usual cap")
    ax.set_xlim(left=0)
    ax.set_ylim(0, 1.005)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.locator_params("x", nbins=6)
    style.percent_axis(ax.yaxis)
    style.legend(ax)
    return ax
