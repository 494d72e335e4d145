"""Is one group worse than another, at equal age?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arguments import check_fraction
from ..display import text
from ..display.text import percent, points
from ..errors import InputError, quoted
from ..estimation.intervals import ALPHA
from ..estimation.sample import Sample
from ..progress import progress
from ..result import NO_LABEL, Result, jsonable
from ..runs import Runs
from .cohort import Cohort
from .equal_age import Side, contrast

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARGIN = 0.05
#: The false-alarm rate of a comparison that nobody asked for.
UNPROMPTED = 0.01
#: Such a comparison looks at no more than the latest runs of each side.
PLENTY = 200_000
#: The recent cohort is the latest tenth of the starts, within these bounds.
RECENT = 30, 1000
#: The largest workflows are held constant one by one, and the rest together.
MAX_STRATA = 30
_CHANGES = {
    "failed": "failures",
    "timed_out": "timeouts",
    "aborted": "aborts",
    "open": "runs with no verdict",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """The last label against the first, in the share that has succeeded by the same age."""

    #: `worse`, `better`, `no_difference` or `too_early`.
    verdict: str
    difference: float
    low: float
    high: float
    #: The outcome that took up most of a real difference.
    moved: str | None
    label: Any
    baseline: Any
    #: The age compared at, or the oldest such age over workflows. NaN if both groups have settled.
    age: float
    by: str
    margin: float
    _frame: pd.DataFrame
    _pair: tuple[Sample, Sample]

    formats = dict.fromkeys(("difference", "low", "high"), points) | {
        "rate": percent,
        "baseline_rate": percent,
        "matched": percent,
        "age": text.duration,
        "verdict": lambda verdict: verdict.replace("_", " "),
    }

    def sentences(self) -> list[str]:
        last, new, old = self._frame.iloc[-1], text.label(self.label), text.label(self.baseline)
        if self.by == "cohort":
            new, old = f"the {new} cohort", f"the {old} one"
        if np.isnan(self.difference):
            return [
                f"Too early to tell: {new} and {old} have no workflow with timed runs in common."
            ]
        verdict = {
            "worse": f"{new} is worse than {old}",
            "better": f"{new} is better than {old}",
            "no_difference": f"{new} is within {100 * self.margin:g} points of {old}",
            "too_early": f"Too early to tell whether {new} differs from {old}",
        }[self.verdict]
        if self.by == "cohort":
            verdict = verdict[0].upper() + verdict[1:]
        age = "" if np.isnan(self.age) else f" (up to {text.duration(self.age)})"
        lines = [
            f"{verdict}: at equal age{age} {percent(last['rate'])} against {percent(last['baseline_rate'])} have "
            f"succeeded ({points(self.difference)} points, interval {points(self.low)} to {points(self.high)})."
        ]
        if self.moved:
            slow = " They are hanging, or slower." * (
                self.moved == "open" and self.verdict == "worse"
            )
            lines.append(
                f"What moved most: {'more' if self.verdict == 'worse' else 'fewer'} {_CHANGES[self.moved]}.{slow}"
            )
        if last["matched"] < 0.9995:
            lines.append(
                f"This rests on the {percent(last['matched'])} of its runs whose workflow is in both groups."
            )
        if len(self._frame) > 1:
            worse, better = (
                int((self._frame["verdict"] == word).sum()) for word in ("worse", "better")
            )
            lines.append(
                f"Of {len(self._frame):,} groups, {worse:,} did worse than {old} and {better:,} better, "
                "allowing for so many tests."
            )
        return lines

    def to_frame(self) -> pd.DataFrame:
        """One row for each label after the first, against the first."""
        return self._frame.copy()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"groups": jsonable(self._frame)}

    def plot(self, ax: Axes | None = None) -> Axes:
        """The share succeeded by each age in the two groups, or every difference if there are more groups."""
        from ..display import curves, plots

        title = self.sentences()[0].split(": at equal age")[0]
        if len(self._frame) > 1 or not all(len(sample.incidence.time) for sample in self._pair):
            return plots.differences(self._frame, self.baseline, title, ax)
        lines = {
            f"{text.label(label, 20)} ({sample.count.sum():,.0f} runs)": pd.Series(
                sample.successes, sample.incidence.time
            )
            for label, sample in zip((self.baseline, self.label), self._pair, strict=True)
        }
        return curves.racing(lines, title, ax)


def comparison_of(
    cohort: Cohort,
    by: str,
    groups: dict[Any, Cohort],
    margin: float = MARGIN,
    *,
    asked: bool = True,
) -> Comparison:
    """Each of `groups` after the first, against the first.

    A check that nobody `asked` for has a lower false-alarm rate, and never compares different workflows.
    """
    if len(groups) < 2:
        raise InputError(
            f"Comparing needs two or more labels in column {quoted(by)}. Export a longer window."
        )
    stratum = np.zeros(len(cohort.outcome), int)
    if cohort.has("workflow") and by != "workflow":
        codes = cohort.column("workflow").codes + 1
        stratum = np.argsort(np.argsort(-np.bincount(codes), kind="stable")).clip(max=MAX_STRATA)[
            codes
        ]
    base, *others = (Side(group, stratum[group.rows]) for group in groups.values())
    notes = []
    unlabelled = (
        pd.isna(cohort.column(by))
        if cohort.has(by) and NO_LABEL not in groups
        else np.zeros(1, bool)
    )
    if unlabelled.any():
        runs, live = (
            cohort.sample.count[rows].sum()
            for rows in (unlabelled, cohort.open[unlabelled[cohort.open]])
        )
        notes.append(f"{runs:,.0f} runs with no {by}, {live:,.0f} of them open, are in no group.")
    if asked and not any(base.parts.keys() & other.parts.keys() for other in others):
        base, *others = (
            Side(group, np.zeros(len(group.outcome), int)) for group in groups.values()
        )
        notes.append("These groups share no workflow, so they differ in their work too.")
    baseline, *labels = groups
    alpha = ALPHA if asked else UNPROMPTED
    frame = pd.DataFrame([contrast(base, other, alpha / len(others), margin) for other in others])
    frame = frame[
        [
            "runs",
            "rate",
            "baseline_rate",
            "difference",
            "low",
            "high",
            "verdict",
            "moved",
            "age",
            "matched",
        ]
    ]
    last = frame.iloc[-1]
    frame.insert(0, by, labels, allow_duplicates=True)
    return Comparison(
        difference=float(last["difference"]),
        low=float(last["low"]),
        high=float(last["high"]),
        age=float(last["age"]),
        verdict=last["verdict"],
        moved=None if pd.isna(last["moved"]) else last["moved"],
        label=labels[-1],
        baseline=baseline,
        by=by,
        margin=margin,
        _frame=frame,
        _pair=(base.sample, others[-1].sample),
        **cohort.footer(*notes),
    )


def _latest(cohort: Cohort, among: np.ndarray) -> Cohort:
    rows = np.flatnonzero(among)
    if len(rows) > PLENTY:
        start = np.nan_to_num(cohort.sample.start[rows], nan=np.inf)
        rows = rows[start >= np.partition(start, -PLENTY)[-PLENTY]]
    return cohort.take(rows)


def _recent_sizes(cohort: Cohort) -> list[int]:
    """A tenth of the starts and, where the bounds leave it different, a thirtieth."""
    started = np.count_nonzero(~np.isnan(cohort.sample.start))
    return sorted({int(np.clip(started // part, *RECENT)) for part in (10, 30)}, reverse=True)


def _recent_and_earlier(cohort: Cohort, size: int) -> dict[Any, Cohort]:
    """The latest starts and all before them, or nothing if there are too few for two groups."""
    start = cohort.sample.start
    started = start[~np.isnan(start)]
    if len(started) < 2 * size:
        return {}
    cut = np.partition(started, -size)[-size]
    halves = {"earlier": start < cut, "recent": start >= cut}
    return {label: _latest(cohort, rows) for label, rows in halves.items() if rows.any()}


def recent_against_earlier(cohort: Cohort) -> Comparison | None:
    """The unprompted check of the latest tenth of the starts and, since that dilutes a fresh fault, thirtieth."""
    checks = []
    for size in _recent_sizes(cohort):
        if len(groups := _recent_and_earlier(cohort, size)) == 2:
            checks.append(comparison_of(cohort, "cohort", groups, asked=False))
            if checks[-1].verdict in ("worse", "better"):
                return checks[-1]
    return checks[0] if checks else None


def newest_version(cohort: Cohort) -> Comparison | None:
    """The unprompted check of the newest version: against the one before or, if that says little, all before."""
    if not cohort.has("version"):
        return None
    codes, labels = cohort.column("version").codes, cohort.column("version").categories
    first = pd.Series(cohort.sample.start).groupby(codes).min().drop(-1, errors="ignore").dropna()
    if len(first) < 2:
        return None
    previous, newest = first.sort_values(kind="stable").index[-2:]
    baselines = {
        labels[previous]: codes == previous,
        "what came before": (codes != newest) & (codes >= 0),
    }
    for label, rows in baselines.items():
        groups = {label: _latest(cohort, rows), labels[newest]: _latest(cohort, codes == newest)}
        found = comparison_of(cohort, "version", groups, asked=False)
        if len(first) == 2 or (rows.sum() >= 100 and not np.isnan(found.difference)):
            break
    return found


def labelled(groups: dict[Any, Cohort]) -> dict[Any, Cohort]:
    """The groups without that of unlabelled runs, as long as two remain."""
    return {
        label: group for label, group in groups.items() if label != NO_LABEL or len(groups) <= 2
    }


def compare(runs: Runs, by: str | None = None, *, margin: float = MARGIN) -> Comparison:
    """Whether the last label of a column is worse than the first, in order of first start.

    Groups are compared at equal age, so a young one is not blamed for its open runs, and with the mix of
    workflows held constant. The intervals share a 5% chance of a false alarm among all groups.

    Args:
        by: A column such as `version`. Without one, the latest starts are compared with the earlier ones.
        margin: `no_difference` needs the whole interval to be within this of zero.
    """
    check_fraction(margin, "margin")
    with progress("Comparing"):
        cohort = Cohort.of(runs)
        runs.need_rows("compare")
        if by is not None:
            return comparison_of(cohort, by, labelled(cohort.groups(by)), margin)
        if len(groups := _recent_and_earlier(cohort, _recent_sizes(cohort)[0])) < 2:
            raise InputError(
                f"Comparing recent runs with earlier ones needs {2 * RECENT[0]} start times. Or give by=."
            )
        return comparison_of(cohort, "cohort", groups, margin)
