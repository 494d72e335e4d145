"""The figures that only the course needs, in the house style."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..display import plots, style, text
from ..display.style import ACCENT, COLOURS, INK, OTHER, OURS


class _Look(NamedTuple):
    colour: str
    dashes: str


_LOOKS = {
    "estimate": _Look(OURS, "-"),
    "truth": _Look(ACCENT, ":"),
    "naive": _Look(INK, "--"),
    "terminal": _Look(OTHER, "-."),
    "started": _Look(OTHER, "-"),
}
_WORKFLOW_MARKS = (("o", OURS), ("s", COLOURS["timed_out"]), ("^", ACCENT))
_SQUARES_PER_COLUMN = 5
#: A square's side, in a grid of cells whose side is 1.
_SIDE = 0.84
#: Four times the chapter's cap, in bins of 256 tokens.
_TOKEN_BINS = list(range(0, 16_384 + 1, 256))


def squares(counts: Mapping[str, int], title: str) -> Axes:
    """Draw one square a run, with a frame around those that the naive rate counts.

    Parameters
    ----------
    counts : mapping of str to int
        The number of runs of each outcome, as in `Runs.counts`. There is room for 75.
    title : str
        The finding.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> counts = {"succeeded": 36, "failed": 4, "timed_out": 5, "aborted": 3, "open": 2}
    >>> len(squares(counts, "The dashboard skips 10 runs").patches)
    50
    """
    ax = style.axes(None, title, "", "", height=2.7)
    drawn = 0
    for outcome, colour in COLOURS.items():
        places = drawn + np.arange(counts[outcome])
        column, row = np.divmod(places, _SQUARES_PER_COLUMN)
        label = f"{counts[outcome]} {outcome.replace('_', ' ')}"
        ax.bar(column, height=_SIDE, width=_SIDE, bottom=row, color=colour, label=label)
        drawn += counts[outcome]

    _frame_squares(ax, counts["succeeded"] + counts["failed"])
    ax.text(-0.5, -0.3, "What the dashboard counts", size=10)
    ax.set(xlim=(-0.7, 15), ylim=(5.2, -1), aspect="equal")
    ax.set_axis_off()
    style.legend(ax, columns=5, below=2)
    return ax


def _frame_squares(ax: Axes, count: int) -> None:
    """Outline the first `count` squares: some full columns, and the top of the next."""
    full_columns, rest = divmod(count, _SQUARES_PER_COLUMN)
    all_columns = full_columns + 1 if rest else full_columns
    corners = np.array(
        [
            (0, 0),
            (0, _SQUARES_PER_COLUMN),
            (full_columns, _SQUARES_PER_COLUMN),
            (full_columns, rest),
            (all_columns, rest),
            (all_columns, 0),
            (0, 0),
        ]
    )
    # A square is centred on its column and starts at its row. The frame runs in the gaps.
    half_gap = (1 - _SIDE) / 2
    ax.plot(corners[:, 0] - 0.5, corners[:, 1] - half_gap, color=INK, lw=2)


def bars(
    values: Mapping[str, float],
    title: str,
    xlabel: str = "Share of runs that succeed",
    ylabel: str = "Way of counting",
    *,
    truth: float | None = None,
    write: text.Format = text.percent,
) -> Axes:
    """Draw several answers to one question, side by side.

    Parameters
    ----------
    values : mapping of str to float
        Each answer, by its label. A label with "estimate" in it is drawn in colour.
    title, xlabel, ylabel : str
        The finding, what the values measure, and what the labels name.
    truth : float, optional
        The right answer, drawn as a line.
    write : callable
        Turns a value into text. By default, a percentage.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = bars({"naive": 0.9, "estimate": 0.72}, "The dashboard is too high", truth=0.72)
    """
    table = pd.DataFrame({ylabel: list(values), "x": list(values.values())})
    ax = plots.groups(table, "x", xlabel, write, None, title)
    for bar, label in zip(ax.patches, values, strict=True):
        bar.set_color(OURS if "estimate" in label else COLOURS["open"])
    if truth is not None:
        ax.axvline(truth, color=ACCENT, ls=":", lw=2, label=f"truth: {write(truth)}")
        # The line must not strike through the numbers.
        for number in ax.texts:
            number.set_bbox({"color": "white", "pad": 1})
        style.legend(ax)
    return ax


def lines(
    shares: pd.DataFrame, title: str, xlabel: str, ylabel: str = "Share of runs that succeed"
) -> Axes:
    """Draw a line for each column, across the labels of the rows.

    Parameters
    ----------
    shares : pandas.DataFrame
        Fractions, which are shown as percentages.
    title, xlabel, ylabel : str
        The finding, what the rows' labels are, and what the shares are.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> shares = pd.DataFrame({"naive": [0.9, 0.9], "started": [0.72, 0.6]}, index=[0, 10])
    >>> ax = lines(shares, "The naive rate ignores hangs", "Further runs that hang")
    """
    ax = style.axes(None, title, xlabel, ylabel, height=3.6)
    x = list(shares.index)
    for name, column in shares.items():
        look = _LOOKS.get(name, _LOOKS["estimate"])
        ax.plot(x, column.to_numpy(), look.dashes, color=look.colour, marker="o", ms=4, label=name)
    style.percent_axis(ax.yaxis)
    if len(shares.columns) > 1:
        style.legend(ax, columns=5)
    return ax


def changes(trials: pd.DataFrame, title: str, truth: float) -> Axes:
    """Draw the change in the success rate that each method reports, over many deploys.

    Parameters
    ----------
    trials : pandas.DataFrame
        A column for each method and a row for each simulated deploy. A drop of 14 points is -0.14.
    title : str
        The finding.
    truth : float
        The true change, drawn as a line.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> trials = pd.DataFrame({"naive": [0.01, -0.01], "estimate": [-0.15, -0.13]})
    >>> ax = changes(trials, "The naive rate sees nothing", truth=-0.14)
    """
    ax = plots.misses(trials, title, None)
    ax.axvline(truth, color=ACCENT, ls=":", lw=2, label="the true change")
    ax.set(xlabel="Reported change in points, one dot for each deploy", xlim=(-0.4, 0.1))
    style.legend(ax)
    return ax


def pile_up(needed: pd.Series, cap: int) -> Axes:
    """Draw the tokens that a log would show under a cap, against those that the calls need.

    Parameters
    ----------
    needed : pandas.Series
        The tokens that each call would take with no cap.
    cap : int
        The cap.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> pile_up(pd.Series([1000, 2000, 3000, 9000]), cap=4096).get_title("left")
    '25% of calls pile up at a cap of 4,096'
    """
    stopped = needed > cap
    title = f"{stopped.mean():.0%} of calls pile up at a cap of {cap:,}"
    ax = style.axes(None, title, "Output tokens", "Calls", height=3.6)

    # A bin leaves out its upper edge, so the cap itself would fall in the bin above.
    at_cap = np.full(stopped.sum(), cap - 1)
    ax.hist(
        [needed[~stopped], at_cap],
        _TOKEN_BINS,
        stacked=True,
        color=[COLOURS["succeeded"], COLOURS["open"]],
        label=["finished", "stopped by the cap"],
    )
    ax.hist(
        needed, _TOKEN_BINS, histtype="step", color=ACCENT, lw=1.5, label="truth: tokens needed"
    )
    ax.set_xlim(0, _TOKEN_BINS[-1])
    ax.xaxis.set_major_formatter("{x:,.0f}")
    style.legend(ax)
    return ax


def strips(days: Mapping[str, Sequence[bool]], title: str) -> Axes:
    """Draw each sequence of runs as a strip, with one stripe a run, in order of start.

    Parameters
    ----------
    days : mapping of str to sequence of bool
        For each strip, whether each of its runs succeeded.
    title : str
        The finding.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> len(strips({"Monday": [True, False, True]}, "One run failed").patches)
    3
    """
    ax = style.axes(None, title, "Runs, in order of start", "", height=2.5)
    for row, succeeded in enumerate(days.values()):
        colours = [COLOURS["succeeded" if success else "failed"] for success in succeeded]
        ax.barh(row, 0.8, height=0.7, left=np.arange(len(colours)) + 0.1, color=colours)
    for outcome in ("succeeded", "failed"):
        ax.plot([], [], "s", color=COLOURS[outcome], label=outcome)
    ax.set_yticks(range(len(days)), list(days))
    ax.invert_yaxis()
    ax.margins(x=0)
    style.legend(ax)
    return ax


def intervals(ranges: pd.DataFrame, title: str, truth: float) -> Axes:
    """Draw one interval for each simulated month, and mark those that miss the truth.

    Parameters
    ----------
    ranges : pandas.DataFrame
        A row for each month, with its `rate` and how much to `give_or_take`.
    title : str
        The finding.
    truth : float
        The long-run rate, drawn as a line.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ranges = pd.DataFrame({"rate": [0.79, 0.85], "give_or_take": [0.02, 0.02]})
    >>> ax = intervals(ranges, "One interval misses", truth=0.8)
    """
    ax = style.axes(None, title, "Simulated month", "Share of runs that succeed", height=3.4)
    month = np.arange(1, len(ranges) + 1)
    holds = ((ranges["rate"] - truth).abs() <= ranges["give_or_take"]).to_numpy()
    kinds = [(holds, "holds the truth", OURS, "o"), (~holds, "misses it", COLOURS["failed"], "x")]
    for chosen, label, colour, marker in kinds:
        rate = ranges["rate"].to_numpy()[chosen]
        reach = ranges["give_or_take"].to_numpy()[chosen]
        ax.vlines(month[chosen], rate - reach, rate + reach, color=colour, lw=1.4)
        ax.plot(month[chosen], rate, marker, color=colour, ms=4, label=label)
    ax.axhline(truth, color=ACCENT, ls=":", lw=2, label=f"truth: {text.percent(truth)}")
    ax.set_ylim(truth - 0.2, truth + 0.2)
    style.percent_axis(ax.yaxis)
    style.legend(ax)
    return ax


def over_time(
    values: pd.Series,
    title: str,
    ylabel: str,
    *,
    band: tuple[float, float] | None = None,
    percent: bool = False,
) -> Axes:
    """Draw a line against the calendar.

    Parameters
    ----------
    values : pandas.Series
        Indexed by times in UTC.
    title, ylabel : str
        The finding, and what the values measure.
    band : tuple of float, optional
        The range that the textbook allows for luck, to be shaded.
    percent : bool
        Whether the values are shares.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> values = pd.Series([0.9, 0.8], pd.date_range("2026-10-01", periods=2, tz="UTC"))
    >>> ax = over_time(values, "The rate fell", "Share of runs that succeed", percent=True)
    """
    ax = style.axes(None, title, "When the runs started (UTC)", ylabel, height=3.4)
    ax.plot(values.index, values.to_numpy(), color=OURS)
    style.date_axis(ax, values.index.tz)
    if percent:
        style.percent_axis(ax.yaxis)
    if band is not None:
        ax.axhspan(*band, color=COLOURS["open"], alpha=0.5, lw=0, label="luck, by the textbook")
        style.legend(ax)
    return ax


def chances(waiting: pd.DataFrame, title: str) -> Axes:
    """Draw each open run's chance against its age, with a marker for each workflow.

    Parameters
    ----------
    waiting : pandas.DataFrame
        The `age`, `p_success` and `workflow` of each open run, for up to three workflows.
    title : str
        The finding.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> waiting = pd.DataFrame({"age": [60, 900], "p_success": [0.9, 0.1], "workflow": "index"})
    >>> ax = chances(waiting, "Old runs have little chance")
    """
    ax = style.axes(None, title, "Age of the open run (logarithmic)", "Chance of success")
    workflows = waiting.groupby("workflow", observed=True)
    for (name, runs), (marker, colour) in zip(workflows, _WORKFLOW_MARKS, strict=False):
        ax.plot(runs["age"], runs["p_success"], marker, color=colour, alpha=0.7, mew=0, label=name)
    ax.set(xscale="log", ylim=(-0.04, 1.04))
    style.duration_axis(ax.xaxis)
    style.percent_axis(ax.yaxis)
    style.legend(ax)
    return ax
