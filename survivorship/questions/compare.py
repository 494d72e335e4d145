"""Is one group worse than another, at equal age?"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..arguments import check_fraction
from ..errors import InputError, quoted
from ..estimation import recency
from ..estimation.arrays import outline
from ..estimation.cohort import Cohort
from ..estimation.equal_age import contrast, pooled_sides, sides_by_workflow
from ..estimation.grouping import NO_LABEL
from ..estimation.intervals import ALPHA
from ..progress import progress
from ..result import INTERNAL, Result
from ..runs import Runs
from .asking import cohort_of, footer_of, groups_of

MARGIN = 0.05
#: The false-alarm rate of a check that nobody asked for.
UNASKED_ALPHA = 0.01
#: A previous version with fewer rows than this is too small a baseline for the newest one.
SMALLEST_BASELINE = 100
#: What `by` is called when recent starts are compared with earlier ones.
BY_START = "cohort"


def compare(runs: Runs, by: str | None = None, *, margin: float = MARGIN) -> Comparison:
    """Whether the last label of a column is worse than the first, in order of first start.

    Groups are compared at equal age, so that a young one is not blamed for its open runs, and with
    the mix of workflows held constant. All the intervals share a 5% chance of a false alarm.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str, optional
        A column such as `version`. Without one, the latest starts are compared with earlier ones.
    margin : float
        The verdict `no_difference` needs the whole interval to be within this of zero.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import survivorship as sv
    >>> sv.compare(sv.read_runs(sv.example("fleet")), by="version").verdict
    'worse'
    """
    check_fraction(margin, "margin")
    with progress("Comparing"):
        cohort = cohort_of(runs)
        if by is not None:
            return comparison_of(cohort, by, groups_of(cohort, by), margin)
        groups = recency.earlier_and_recent(cohort, recency.recent_sizes(cohort)[0])
        if groups is None:
            raise InputError(
                f"Comparing recent runs with earlier ones needs {2 * recency.FEWEST_RECENT} "
                "start times. Or give by=."
            )
        return comparison_of(cohort, BY_START, groups, margin)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """The last label against the first, in the share that has succeeded by the same age.

    Attributes
    ----------
    verdict : str
        `worse`, `better`, `no_difference` or `too_early`.
    difference, low, high : float
        The label's share minus the baseline's, and its interval.
    moved : str or None
        The outcome that took up most of a real difference.
    label, baseline
        The last label and the first.
    age : float
        The age compared at, or the oldest such age over workflows. NaN if both groups have settled.
    by : str
        The column, or `"cohort"` for recent starts against earlier ones.
    margin : float
        As given to `compare`.
    groups : pandas.DataFrame
        Every label after the first, against the first. See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.compare(sv.read_runs(sv.example("fleet")), by="version")
    >>> found.label, found.baseline, found.moved
    ('v2', 'v1', 'open')
    """

    verdict: str
    difference: float
    low: float
    high: float
    moved: str | None
    label: Hashable
    baseline: Hashable
    age: float
    by: str
    margin: float
    groups: pd.DataFrame
    #: With two groups, the share of each that has succeeded by each age, and its number of runs.
    curves: dict[Hashable, pd.Series] = field(metadata=INTERNAL)
    sizes: dict[Hashable, float] = field(metadata=INTERNAL)

    def to_frame(self) -> pd.DataFrame:
        """One row for each label after the first.

        It has the label's `runs`, its `rate` beside the `baseline_rate`, the attributes from
        `difference` to `age`, and the share of its runs `matched` with a workflow of the baseline.
        """
        return self.groups.copy()


def comparison_of(
    whole: Cohort,
    by: str,
    groups: dict[Hashable, Cohort],
    margin: float = MARGIN,
    *,
    asked: bool = True,
) -> Comparison:
    """Each of `groups` after the first, against the first.

    A check that nobody `asked` for raises fewer false alarms, and never compares unlike workflows.
    """
    if len(groups) < 2:
        raise InputError(
            f"Comparing needs two or more labels in column {quoted(by)}. Export a longer window."
        )
    if len(groups) > 2:
        groups = {label: group for label, group in groups.items() if label != NO_LABEL}
    notes = [] if NO_LABEL in groups else _unlabelled_notes(whole, by)

    cohorts = list(groups.values())
    first, *others = (
        pooled_sides(cohorts) if by == "workflow" else sides_by_workflow(whole, cohorts)
    )
    if asked and not any(first.strata.keys() & other.strata.keys() for other in others):
        first, *others = pooled_sides(cohorts)
        notes.append("These groups share no workflow, so they differ in their work too.")

    alpha = ALPHA if asked else UNASKED_ALPHA
    bonferroni_alpha = alpha / len(others)
    contrasts = [contrast(first, other, bonferroni_alpha, margin) for other in others]
    baseline, *labels = groups
    table = pd.DataFrame(contrasts)
    table.insert(0, by, labels, allow_duplicates=True)

    last = contrasts[-1]
    drawn = groups if len(groups) == 2 else {}
    return Comparison(
        verdict=last.verdict,
        difference=last.difference,
        low=last.low,
        high=last.high,
        moved=last.moved,
        label=labels[-1],
        baseline=baseline,
        age=last.age,
        by=by,
        margin=margin,
        groups=table,
        curves={label: _success_curve(group) for label, group in drawn.items()},
        sizes={label: group.sample.total_count for label, group in drawn.items()},
        **footer_of(whole, *notes),
    )


def recent_against_earlier(cohort: Cohort) -> Comparison | None:
    """The unasked check of the latest starts: the first size to show a change, or the largest."""
    checks = []
    for size in recency.recent_sizes(cohort):
        groups = recency.earlier_and_recent(cohort, size)
        if groups is None:
            continue
        check = comparison_of(cohort, BY_START, groups, asked=False)
        if check.verdict in ("worse", "better"):
            return check
        checks.append(check)
    return checks[0] if checks else None


def newest_version(cohort: Cohort) -> Comparison | None:
    """The unasked check of the newest version: against the one before, or else all before it."""
    versions = recency.first_starts(cohort, cohort.sample.start).index.tolist()
    if len(versions) < 2:
        return None
    *_, previous, newest = versions
    version = cohort.column("version")
    newest_runs = recency.latest(cohort, version == newest)

    def against(label: Hashable, rows: np.ndarray) -> Comparison:
        groups = {label: recency.latest(cohort, rows), newest: newest_runs}
        return comparison_of(cohort, "version", groups, asked=False)

    check = against(previous, version == previous)
    says_little = (version == previous).sum() < SMALLEST_BASELINE or np.isnan(check.difference)
    if says_little and len(versions) > 2:
        return against("what came before", (version != newest) & ~version.isna())
    return check


def _unlabelled_notes(whole: Cohort, by: str) -> list[str]:
    if not whole.has(by):
        return []
    unlabelled = pd.isna(whole.column(by))
    if not unlabelled.any():
        return []
    runs = whole.sample.count[unlabelled].sum()
    still_open = whole.count_open(unlabelled[whole.open_rows])
    return [f"{runs:,.0f} runs with no {by}, {still_open:,} of them open, are in no group."]


def _success_curve(group: Cohort) -> pd.Series:
    incidence = group.sample.success_incidence
    points = outline(incidence)
    return pd.Series(incidence[points], index=group.sample.life_table.time[points])
