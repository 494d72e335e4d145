"""How finely a table's ended runs are counted, and which of them stay rows.

The queries here only steer the counting. If the table changes meanwhile, no run is lost or doubled.
Times are microseconds since the epoch.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import ibis
import numpy as np
import pandas as pd
from ibis.expr.types import Table, Value

from .layout import Description
from .rows import NOTHING, label_name, labels_of, literal, with_timing

#: So many of the latest runs stay rows. They give `as_of`, the check of recent starts, and the
#: neighbours of the open runs.
LATEST_RUNS = 20_000
#: So many of the earliest ends stay rows, to show left truncation, and so many of the longest
#: runs, to show the tail.
EXTREME_RUNS = 100

_HOUR = 3600
_DAY = 24 * _HOUR
#: The lengths of calendar periods, in seconds. Each divides the next, as it does those of `trend`.
_CALENDAR_PERIODS = (1, 10, 60, 300, 900, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY, 7 * _DAY)
#: A year's table can still be counted by the day.
MOST_CALENDAR_PERIODS = 400
#: Periods are counted from 5 January 1970, so that weeks begin on a Monday.
_A_MONDAY = 4 * _DAY
#: A calendar period that holds more than this share of the runs is divided.
LARGEST_SHARE = 0.01
#: A period also begins with each of this many of the latest versions.
_LATEST_DEPLOYS = 50
#: The starts are placed to within this share of their age.
_AGE_STEP = 0.001

_BINNED = ("length", "wait")
#: The widths that a bin of duration may have, as logarithms: from 1% up to 38%.
_BIN_WIDTHS = 0.01 * 2.0 ** np.arange(6)
#: Bins are as narrow as gives one cell for this many runs, within these bounds on the cells.
_RUNS_IN_A_CELL = 4
CELLS = (250_000, 2_000_000)
#: The bins that hold runs span about this many standard deviations.
_SPREAD = 6
#: Each period's bins are shifted by this share of a bin from the last one's. As the golden ratio
#: spreads the shifts evenly, all periods together show durations far more finely than one does.
_STAGGER = 0.618034


@dataclass(frozen=True)
class Resolution:
    """A time is NaN where the table has none."""

    #: The length of a calendar period in seconds, and a time at which one begins.
    period: float
    origin: float
    #: The further times at which a period ends, in order.
    edges: np.ndarray
    #: A run stays a row if it began after `recent_start` or its last event is after `recent_event`.
    recent_start: float
    recent_event: float
    #: It also does if it ended or began between these two, or if its length is above `long`.
    earliest_ends: tuple[float, float]
    long: float
    #: The time that the table is rewound to, and the length of the longest run until then.
    as_of: float
    longest: float
    #: The logarithm of the ratio between the edges of a bin of duration.
    bin_width: float

    def periods(self, rows: Table) -> dict[str, Value]:
        """Two numbers that together name the period of each row, and that rise with time."""
        calendar = ((rows.began - self.origin) / (self.period * 1e6)).floor()
        return {"calendar": calendar, "part": _place_among(rows.began, self.edges)}

    def bins(self, rows: Table, period: Value) -> dict[str, Value]:
        """The bin of each row's length, and that of its wait in the queue."""
        shift = period.fill_null(0) * _STAGGER
        return {
            f"{name}_bin": (_logarithm(rows[name]) / self.bin_width + shift).floor()
            for name in _BINNED
        }

    def stays_a_row(self, rows: Table) -> Value:
        """Whether an ended run is among the latest, the earliest or the longest."""
        first_end, later_end = map(literal, self.earliest_ends)
        had_begun = (rows.began <= literal(self.as_of)).fill_null(True)
        return ibis.or_(
            had_begun & (rows.began > literal(self.recent_start)),
            self._is_reopened(rows),
            rows.last > literal(self.recent_event),
            (rows.ended < later_end) & (rows.ended >= rows.began),
            (rows.began >= first_end) & (rows.began < later_end),
            rows.length > literal(self.long),
        ).fill_null(False)

    def _is_reopened(self, rows: Table) -> Value:
        """Whether a run may have been open at `as_of`."""
        born = rows.began - rows.wait.fill_null(0).clip(lower=0)
        # A run whose end went unrecorded may have lasted as long as any did. Twice that leaves
        # room for a longer run among the contested rows, which are merged afterwards.
        latest_end = rows.ended.fill_null(rows.began + literal(2 * self.longest))
        as_of = literal(self.as_of)
        return (born <= as_of) & ((rows.last > as_of) | (latest_end > as_of))


def choose(
    rows: Table,
    description: Description,
    as_of: pd.Timestamp | None,
    since: pd.Timestamp | None,
    timezone: str | None,
) -> Resolution:
    """The finest resolution at which the cells are few enough."""
    ended = with_timing(rows.filter(rows.is_over), description)
    is_outside = (ended.last > literal(_micros(as_of))) | (ended.began < literal(_micros(since)))
    in_window = ended.filter(~is_outside.fill_null(False))
    recent_start = _smallest(_top(in_window, in_window.began, LATEST_RUNS + 1))
    # Only these can have the latest events. Ranking no others takes a third of the time.
    lately = ended.filter((ended.last >= literal(recent_start)).fill_null(True))
    longest = _top(in_window, in_window.length, EXTREME_RUNS + 1)
    earliest_ends = _earliest_ends(ended)
    starts = _starts(in_window, recent_start)
    period, origin = _calendar(starts, as_of, timezone)
    # A run that began at `as_of` existed then, so the period ends just after it.
    moments = [_micros(since), _micros(as_of) + 1, *earliest_ends, *_deploys(rows, description)]
    edges = np.append(_dividing_edges(starts, period, origin), moments)

    finest = Resolution(
        period=period,
        origin=origin,
        edges=np.unique(edges[~np.isnan(edges)]),
        recent_start=recent_start,
        recent_event=_smallest(_top(lately, lately.last, LATEST_RUNS + 1)),
        earliest_ends=earliest_ends,
        long=_smallest(longest),
        as_of=_micros(as_of),
        longest=_largest(longest),
        bin_width=float(_BIN_WIDTHS[0]),
    )
    return replace(finest, bin_width=_bin_width(in_window, finest))


def _micros(time: pd.Timestamp | None) -> float:
    return np.nan if time is None else float(time.value // 1000)


def _logarithm(length: Value) -> Value:
    return (length > 0).ifelse(length, NOTHING).ln()


def _place_among(time: Value, edges: np.ndarray, first: int = 0) -> Value:
    """How many of `edges` are at or before a time, by binary search. It is 0 for no time."""
    if not len(edges):
        return ibis.literal(first, "int32")
    middle = len(edges) // 2
    later = _place_among(time, edges[middle + 1 :], first + middle + 1)
    earlier = _place_among(time, edges[:middle], first)
    return ibis.cases((time >= float(edges[middle]), later), else_=earlier)


def _top(rows: Table, value: Value, n: int) -> np.ndarray:
    """The `n` largest values, largest first."""
    values = rows.select(value=value).drop_null()
    return values.order_by(values.value.desc()).limit(n).to_pyarrow()["value"].to_numpy()


def _smallest(values: np.ndarray) -> float:
    return float(min(values, default=np.nan))


def _largest(values: np.ndarray) -> float:
    return float(max(values, default=np.nan))


def _earliest_ends(ended: Table) -> tuple[float, float]:
    in_order = ended.filter(ended.ended >= ended.began)
    ends = -_top(in_order, -in_order.ended, EXTREME_RUNS + 1)
    return _smallest(ends), _largest(ends)


def _deploys(rows: Table, description: Description) -> np.ndarray:
    """When each of the latest versions first started, so that a change can be set against it."""
    name = description.source("version")
    if name is None:
        return np.empty(0)
    timed = with_timing(rows, description)
    versions = timed.group_by(label_name(description, name)).aggregate(first=timed.began.min())
    return _top(versions, versions["first"], _LATEST_DEPLOYS)


def _starts(rows: Table, recent_start: float) -> pd.DataFrame:
    """A fine histogram of the starts: the `first`, the `latest` and the `runs` of each slot."""
    dated = rows.filter(rows.began.notnull())
    age = (literal(recent_start) - dated.began).clip(lower=0)
    slots = dated.group_by(slot=((age + 1).ln() / _AGE_STEP).floor())
    found = slots.aggregate(first=dated.began.min(), latest=dated.began.max(), runs=dated.count())
    return found.to_pandas().astype(float).sort_values("first")


def _calendar(
    starts: pd.DataFrame, as_of: pd.Timestamp | None, timezone: str | None
) -> tuple[float, float]:
    """The length of a calendar period, and a Monday's midnight in the export's zone."""
    if starts.empty:
        return 1.0, 0.0
    latest = starts["latest"].max()
    span = (latest - starts["first"].min()) / 1e6
    fitting = (length for length in _CALENDAR_PERIODS if span / length <= MOST_CALENDAR_PERIODS)
    now = as_of or pd.Timestamp(int(latest), unit="us", tz=timezone or "UTC")
    origin = (_A_MONDAY - now.utcoffset().total_seconds()) * 1e6
    return float(next(fitting, _CALENDAR_PERIODS[-1])), origin


def _dividing_edges(starts: pd.DataFrame, period: float, origin: float) -> np.ndarray:
    """Times that divide each crowded calendar period, and ever more finely the latest runs."""
    time = starts["first"].to_numpy()[::-1]
    runs = starts["runs"].to_numpy()[::-1]
    runs_since = np.cumsum(runs)
    step = max(LARGEST_SHARE * runs.sum(), 1)

    even = np.searchsorted(runs_since, np.arange(step, runs.sum() - step / 2, step))
    calendar = pd.Series(runs).groupby((time - origin) // (period * 1e6))
    is_crowded = calendar.transform("sum").to_numpy() > step
    doubling = LATEST_RUNS * 2.0 ** np.arange(np.log2(max(step / LATEST_RUNS, 1)))
    return time[np.append(even[is_crowded[even]], np.searchsorted(runs_since, doubling))]


def _bin_width(rows: Table, finest: Resolution) -> float:
    """The narrowest bins that give few enough cells, going by the spread of each set of labels."""
    placed = rows.mutate(period=sum(finest.periods(rows).values()))
    groups = placed.group_by(labels_of(rows)).aggregate(
        runs=placed.count(),
        periods=(placed.period.max() - placed.period.min() + 1).fill_null(1),
        **{name: _logarithm(placed[name]).std().fill_null(0) for name in _BINNED},
    )

    def cells(width: float) -> Value:
        lengths, waits = (1 + groups[name] * (_SPREAD / width) for name in _BINNED)
        return ibis.least(groups.runs.cast("float64"), groups.periods * lengths * waits).sum()

    by_width = {f"cells_{place}": cells(width) for place, width in enumerate(_BIN_WIDTHS.tolist())}
    totals = groups.aggregate(runs=groups.runs.sum(), **by_width).to_pandas().astype(float).iloc[0]
    fits = totals[list(by_width)] <= np.clip(totals["runs"] / _RUNS_IN_A_CELL, *CELLS)
    return float(min(_BIN_WIDTHS[fits], default=_BIN_WIDTHS[-1]))
