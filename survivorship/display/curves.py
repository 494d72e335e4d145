"""Figures along the age of a run, or the tokens of a call."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from . import style, text
from .style import COLOURS, INK, OTHER, OURS

if TYPE_CHECKING:
    from ..questions.budget import TokenBudget
    from ..questions.compare import Comparison
    from ..questions.completion import CompletionTimes
    from ..questions.curves import CumulativeIncidence

#: The most runs that are drawn as lines, and the most whose ids fit beside them.
MAX_LINES = 60
MAX_NAMED_LINES = 15
#: Okabe and Ito's palette, with grey in place of its yellow. There is a colour for each curve.
_LINE_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK, OTHER)
#: A smaller group is highest or lowest by luck.
_FEWEST_RUNS_IN_A_TITLE = 30
#: A curve that is half way up by this part of the axis is squashed against its edge.
_SQUASHED = 30
_AGE = "Time since the run started"


def stacked(incidence: CumulativeIncidence, ax: Axes | None) -> Axes:
    """The outcomes stacked, over a row that counts the runs still at risk."""
    if incidence.curves.empty:
        return style.axes(ax, "No run has a duration", _AGE, "Share of all runs")
    time = incidence.curves["time"].to_numpy()
    shares = incidence.curves.filter(like="cif_")
    outcomes = [name.removeprefix("cif_") for name in shares]
    end = _end_of_rise(time, shares.sum(axis=1).to_numpy())
    x, y = _steps(time, shares.to_numpy(), end)
    layers = dict(zip(outcomes, y.T, strict=True))
    layers["open"] = (1 - y.sum(axis=1)).clip(0)

    succeeded = text.percent(layers["succeeded"][-1])
    title = f"By {text.duration(end)}, {succeeded} of runs have succeeded"
    ax = style.axes(ax, title, "", "Share of all runs")
    end *= 1.04  # so that the last step has some width
    x[-1] = end
    drawn = {outcome: layer for outcome, layer in layers.items() if layer.any()}
    labels = [text.spaced(outcome) for outcome in drawn]
    colours = [COLOURS[outcome] for outcome in drawn]
    ax.stackplot(x, *drawn.values(), labels=labels, colors=colours, step="post")

    at_risk = np.append(incidence.at_risk, 0)
    for tick in _share_against_age(ax, end):
        ax.annotate(
            f"{at_risk[np.searchsorted(time, tick)]:,.0f}",
            xy=(tick, 0),
            xycoords=("data", "axes fraction"),
            xytext=(0, -21),
            textcoords="offset points",
            ha="center",
            va="top",
            size=9,
            color=OTHER,
        )
    ax.set_xlabel(f"{_AGE}; in grey, the runs still at risk", labelpad=19)
    style.legend(ax, columns=5, below=52)
    return ax


def completion(times: CompletionTimes, title: str, ax: Axes | None) -> Axes:
    """The share of eventual successes done by each age, beside that of finished runs alone."""
    ax = style.axes(ax, title, _AGE, "Share of successes done")
    estimated = times.distributions["run"]["succeeded"]
    finished = times.finished_only
    if not len(estimated.time):
        return ax
    drawn: list[tuple[Any, dict[str, Any]]] = [
        (estimated, {"label": "counting open runs", "color": OURS, "lw": 2.2}),
        (finished, {"label": "finished runs alone", "color": INK, "ls": "--", "lw": 1}),
    ]
    if times.queue_p95 != 0 and not np.isnan(times.end_to_end_median):
        whole = times.distributions["end_to_end"]["succeeded"]
        drawn.append((whole, {"label": "with the queue", "color": style.ACCENT, "lw": 1.6}))
        ax.set_xlabel(f"{_AGE}, or was created")
    end = max(_end_of_rise(durations.time, durations.cumulative) for durations, _ in drawn)
    for durations, look in drawn:
        steps = _steps(durations.time, durations.cumulative / durations.total, end)
        ax.step(*steps, where="post", **look)
    _share_against_age(ax, end, typical=times.median)
    style.legend(ax)
    return ax


class Line(NamedTuple):
    """One group's share of all runs that has succeeded by each time."""

    label: Hashable
    runs: int
    time: np.ndarray
    succeeded: np.ndarray
    #: The age up to which the curve is known.
    until: float

    @property
    def height(self) -> float:
        """Where the curve ends."""
        return float(self.succeeded[-1]) if len(self.time) else 0.0

    @property
    def median(self) -> float:
        """When the curve is half way up."""
        return float(self.time[np.searchsorted(self.succeeded, self.height / 2)])


def overlaid(lines: list[Line], from_creation: bool, ax: Axes | None) -> Axes:
    """The curves of the largest groups on one pair of axes, named from the highest down."""
    shown = sorted(lines, key=lambda line: -line.runs)[: len(_LINE_COLOURS)]
    shown.sort(key=lambda line: -line.height)
    rising = [_end_of_rise(line.time, line.succeeded) for line in shown if len(line.time)]
    end = 1.04 * max(rising, default=1.0)

    xlabel = "Time since the run was created" if from_creation else _AGE
    if len(shown) < len(lines):
        xlabel += f", in the {len(shown)} largest of {len(lines):,} groups"
    height = style.HEIGHT + 0.2 * len(shown)
    ax = style.axes(ax, _race_title(shown, end), xlabel, "Share of runs succeeded", height)
    names = style.literals([line.label for line in shown], 60)
    for line, name, colour in zip(shown, names, _LINE_COLOURS, strict=False):
        stop = min(end, line.until)
        steps = _steps(np.append(line.time, np.inf), np.append(line.succeeded, line.height), stop)
        # Without the space, matplotlib would hide a label that starts with an underscore.
        label = f" {name} ({text.counted(line.runs, 'run')})"
        ax.step(*steps, where="post", color=colour, lw=1.8, label=label)
    medians = [line.median for line in shown if line.height]
    _share_against_age(ax, end, typical=min(medians, default=np.nan))
    style.legend(ax, columns=1 if max(map(len, names)) > 22 else 2)
    return ax


def _race_title(lines: list[Line], end: float) -> str:
    """The highest and the lowest curve, at an age to which all that are large enough are known."""
    large = [line for line in lines if line.runs >= _FEWEST_RUNS_IN_A_TITLE and line.until > 0]
    if len(large) < 2 or not any(line.height for line in large):
        return "Success against time, for each group"
    age = min(end, *(line.until for line in large))
    shares = [line.succeeded[line.time <= age].max(initial=0.0) for line in large]
    most, least = (
        f"{text.percent(shares[place])} for {text.label(large[place].label, 40)}"
        for place in (np.argmax(shares), np.argmin(shares))
    )
    return f"Succeeded within {text.duration(age)}: from {least} to {most}"


def racing(comparison: Comparison, title: str, ax: Axes | None) -> Axes:
    """The share succeeded by each age, for the baseline and for the other group."""
    ax = style.axes(ax, title, _AGE, "Share of runs that have succeeded")
    curves = comparison.curves
    end = max(_end_of_rise(curve.index.to_numpy(), curve.to_numpy()) for curve in curves.values())
    groups = [comparison.baseline, comparison.label]
    for group, name, colour in zip(groups, style.literals(groups, 24), (OTHER, OURS), strict=True):
        steps = _steps(curves[group].index.to_numpy(), curves[group].to_numpy(), end)
        # Without the space, matplotlib would hide a label that starts with an underscore.
        label = f" {name} ({comparison.sizes[group]:,.0f} runs)"
        ax.step(*steps, where="post", color=colour, lw=2, label=label)
    _share_against_age(ax, end)
    style.legend(ax, columns=2)
    return ax


def lifelines(
    table: pd.DataFrame, as_of: pd.Timestamp | None, from_start: bool, ax: Axes | None
) -> Axes:
    """One line a run, ending in a dot if it has ended and in an arrow if it is open."""
    shown = _runs_to_draw(table, from_start)
    still_open = text.counted(int((table["outcome"] == "open").sum()), "run")
    if from_start:
        title = f"{still_open} with no verdict: we know only how old, not how long"
    else:
        title = f"{still_open} still open when the export was taken"
    xlabel = _AGE if from_start else "Calendar time"
    ylabel = "Runs" if len(shown) == len(table) else f"{len(shown)} of {len(table):,} runs"
    ax = style.axes(ax, title, xlabel, ylabel, height=2.8 + len(shown) / 28)

    if from_start or as_of is None:
        left, right = _from_a_common_start(ax, shown["duration"].to_numpy())
    else:
        left, right = _on_a_calendar(ax, shown, as_of)
    for outcome, colour in COLOURS.items():
        rows = np.flatnonzero(shown["outcome"] == outcome)
        if len(rows):
            marker = ">" if outcome == "open" else "o"
            size = 7 if outcome == "open" else 4
            ax.hlines(rows, left[rows], right[rows], color=colour, lw=1.8)
            ax.plot(right[rows], rows, marker, color=colour, ms=size, label=text.spaced(outcome))

    ax.set(ylim=(len(shown), -1), yticks=[])
    if len(shown) <= MAX_NAMED_LINES and shown["run_id"].notna().all():
        ax.set_yticks(range(len(shown)), [style.literal(name, 16) for name in shown["run_id"]])
    if from_start:
        style.duration_axis(ax.xaxis)
    style.legend(ax, columns=6)
    return ax


def _runs_to_draw(table: pd.DataFrame, from_start: bool) -> pd.DataFrame:
    """An even selection of the timed runs, in order of duration or of start."""
    timed = np.flatnonzero(table["duration"].notna() & (from_start | table["started_at"].notna()))
    key = table["duration"] if from_start else table["started_at"].dt.tz_convert(None)
    order = timed[np.argsort(key.to_numpy()[timed], kind="stable")]
    return table.take(order[style.thinned(len(order), MAX_LINES)])


def _from_a_common_start(ax: Axes, duration: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the lines, on a logarithmic axis if the longest would dwarf the rest."""
    left = np.zeros(len(duration))
    if len(duration) and duration.max() > 100 * np.median(duration) > 0:
        left += duration[duration > 0].min() / 2
        ax.set(xscale="log", xlabel=f"{_AGE} (logarithmic)")
    return left, np.maximum(left, duration)


def _on_a_calendar(
    ax: Axes, runs: pd.DataFrame, as_of: pd.Timestamp
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the lines, on an axis of dates that marks the export."""
    ax.axvline(as_of, color=INK, ls=":", lw=1, label="export")
    style.date_axis(ax, as_of.tz)
    start = runs["started_at"].dt.tz_convert(None).to_numpy()
    length = (runs["duration"].to_numpy() * 1e6).astype("timedelta64[us]")
    return start, start + length


def tokens(budget: TokenBudget, title: str, ax: Axes | None) -> Axes:
    """The share of calls that finish under each cap, dashed past the highest count seen."""
    ax = style.axes(ax, title, "Output tokens allowed", "Share of calls that finish")
    needed = budget.needed
    if needed is not None:
        steps = _steps(needed.tokens, 1 - needed.survival, needed.highest_count)
        ax.step(*steps, where="post", color=OURS, lw=2, label="observed")
        if needed.is_extrapolated(budget.target) and not np.isnan(needed.quantile(budget.target)):
            shares = 1 - np.geomspace(needed.unresolved * 0.999, 1 - budget.target, 30)
            caps = [budget.quantile(share) for share in shares]
            right = 1.15 * np.nanmax([*caps, budget.usual_cap, budget.cap])
            low, high = np.transpose([budget.interval(share) for share in shares])
            ax.plot(caps, shares, color=OURS, ls="--", label="extrapolated, with its range")
            ax.fill_betweenx(shares, low, high.clip(max=right), color=OURS, alpha=0.15, lw=0)
            ax.set_xlim(right=right)
    if not np.isnan(budget.next_cap):
        ax.axvline(budget.next_cap, color=style.ACCENT, lw=1, label="cap to try")
    if not np.isnan(budget.usual_cap):
        ax.axvline(budget.usual_cap, color=INK, ls=":", lw=1, label="usual cap")
    ax.set_xlim(left=0)
    ax.set_ylim(0, 1.005)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.locator_params("x", nbins=6)
    style.percent_axis(ax.yaxis)
    style.legend(ax, columns=4)
    return ax


def _steps(time: np.ndarray, values: np.ndarray, end: float) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a step curve from zero up to `end`, thinned by rank, time and log time."""
    points = style.MAX_POINTS // 3
    by_rank = style.thinned(int(np.searchsorted(time, end, side="right")), points)
    moments = np.append(np.linspace(0, end, points), end * np.geomspace(1e-6, 1, points))
    by_time = np.searchsorted(time, moments, side="right") - 1
    kept = np.union1d(by_rank, by_time[by_time >= 0]).astype(int)

    x = np.concatenate([[0.0], time[kept], [min(end, time[-1])]])
    y = np.concatenate([np.zeros_like(values[:1]), values[kept]])
    return x, np.concatenate([y, y[-1:]])


def _end_of_rise(time: np.ndarray, rising: np.ndarray) -> float:
    """A little past nearly all of a curve's rise, so that a few old runs do not squash the rest."""
    end = time[-1]
    if rising[-1] > 0:
        nearly_all = time[np.searchsorted(rising, 0.995 * rising[-1])]
        end = min(end, 1.25 * nearly_all)
    return float(end or time[-1] or 1.0)


def _share_against_age(ax: Axes, end: float, typical: float = np.nan) -> list[float]:
    """Label the axes in percent and in lengths of time, and return the ages that are marked.

    Where a `typical` age would be lost beside the end, time is logarithmic.
    """
    ax.set(xlim=(0, end), ylim=(0, 1.005))
    if 0 < typical < end / _SQUASHED:
        ax.set_xlim(typical / _SQUASHED, end)
        ax.set(xscale="log", xlabel=f"{ax.get_xlabel()} (logarithmic)")
    style.percent_axis(ax.yaxis)
    return style.duration_axis(ax.xaxis)
