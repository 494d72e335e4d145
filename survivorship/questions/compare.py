"""Is one group worse than another, at equal age?"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..arguments import check_fraction
from ..errors import InputError, quoted
from ..estimation import comparison, recency
from ..estimation.cohort import Cohort
from ..estimation.contrast import Contrast
from ..estimation.grouping import NO_LABEL
from ..estimation.intervals import ALPHA
from ..progress import progress
from ..result import INTERNAL, Labels, Result
from ..runs import Runs
from .asking import By, cohort_of, footer_of, name_of, rows_of_groups

MARGIN = 0.05
#: A report may be run every hour, so its checks are strict. Each hour brings a fresh set of recent
#: starts and a fresh chance of a false alarm, while a version's runs are mostly the same ones.
VERSION_ALPHA = 0.01
RECENT_ALPHA = 0.0002
#: What `by` is called when recent starts are compared with earlier ones.
BY_START = "cohort"
#: The baseline of a label that is set against all the others.
THE_REST = "the rest"


class Groups(dict[Hashable, np.ndarray]):
    """Each label's rows. Its curve is built when it is first needed, and only once."""

    def __init__(self, whole: Cohort, rows: Mapping[Hashable, np.ndarray]) -> None:
        super().__init__(rows)
        self._sample = whole.sample
        self._curves: dict[Hashable, comparison.Curve] = {}

    def curve(self, label: Hashable) -> comparison.Curve:
        """The success curve of one label."""
        if label not in self._curves:
            self._curves[label] = comparison.curve_of(self._sample.take(self[label]))
        return self._curves[label]


def compare(
    runs: Runs, by: By | None = None, *, baseline: Hashable | None = None, margin: float = MARGIN
) -> Comparison:
    """Whether one label of a column does worse than another.

    Labels that follow one another in time, as versions do, are each set against the one before,
    and the answer is about the newest. Labels that run side by side are each set against the rest,
    and the answer is about the worst.

    Groups are compared at equal age, so that a young one is not blamed for its open runs, and with
    the workflow and the model held constant. The intervals allow for how the export's history
    swings by itself, and they share a 5% chance of a false alarm.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        A column such as `version`. Without one, the latest starts are compared with earlier ones.
    baseline : optional
        A label to set every other against.
    margin : float
        The verdict `no_difference` needs the whole interval to be within this of zero. A
        difference under a fifth of the margin is then never `worse` or `better`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import survivorship as sv
    >>> fleet = sv.read_runs(sv.example("fleet"))
    >>> sv.compare(fleet, by="version").verdict
    'worse'
    >>> sv.compare(fleet, by="version", baseline="v2").label
    'v1'
    """
    check_fraction(margin, "margin")
    with progress("Comparing"):
        cohort = cohort_of(runs)
        if by is not None:
            return comparison_of(cohort, by, baseline, margin)
        if baseline is not None:
            raise InputError("baseline is a label of a column, so it needs by=.")
        found = recent_against_earlier(cohort, ALPHA, margin)
        if found is None:
            raise InputError(
                f"Comparing recent runs with earlier ones needs {2 * recency.FEWEST_RECENT} "
                "start times. Or give by=."
            )
        return found


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """One label against its baseline, in the share that has succeeded by the same age.

    Attributes
    ----------
    verdict : str
        `worse`, `better`, `no_difference` or `too_early`.
    doubt : str or None
        Why it is too early: `few_runs`, many `open_runs`, a difference within the usual `swings`,
        or a label that is ahead and `may_be_faster`.
    difference, low, high : float
        The label's share minus the baseline's, and its interval.
    moved : str or None
        The outcome that took up most of a real difference.
    label, baseline
        The label that the answer is about, and the one it is set against, or `"the rest"`.
    runs_at_stake : float
        How many more of the label's runs would have succeeded at the baseline's rate.
    age : float
        The age compared at. NaN if both groups have settled.
    by : str or tuple of str
        The column, or `"cohort"` for recent starts against earlier ones.
    margin : float
        As given to `compare`.
    groups : pandas.DataFrame
        Every label against its baseline. See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.compare(sv.read_runs(sv.example("fleet")), by="version")
    >>> found.label, found.baseline, found.moved
    ('v2', 'v1', 'open')
    """

    verdict: str
    doubt: str | None
    difference: float
    low: float
    high: float
    moved: str | None
    label: Hashable
    baseline: Hashable
    runs_at_stake: float
    age: float
    by: str | Labels
    margin: float
    groups: pd.DataFrame
    #: The share of the label and of its baseline that has succeeded by each age, and their runs.
    curves: dict[Hashable, pd.Series] = field(metadata=INTERNAL)
    sizes: dict[Hashable, float] = field(metadata=INTERNAL)

    def to_frame(self) -> pd.DataFrame:
        """One row for each label that has a `baseline`.

        It has the label's `runs`, its `rate` beside the `baseline_rate`, its verdict as in the
        attributes, and the share of its runs `matched` with a workflow of the baseline.
        """
        return self.groups.copy()


def comparison_of(
    whole: Cohort, by: By, baseline: Hashable | None = None, margin: float = MARGIN
) -> Comparison:
    """The labels of some columns against `baseline`, or against whatever suits their order."""
    groups = _groups(whole, by)
    if len(groups) < 2:
        raise InputError(
            f"Comparing needs two or more labels in column {quoted(by)}. Export a longer window."
        )
    order = recency.order_in_time(whole.sample, groups)
    if baseline is not None:
        baseline = _label_named(baseline, groups, by)
        baselines = {label: baseline for label in order.labels if label != baseline}
    elif order.is_in_time or len(groups) == 2:
        baselines = _baselines_in_time(whole, groups, order.labels)
    else:
        baselines = dict.fromkeys(order.labels, THE_REST)

    notes = _unlabelled_notes(whole, by, groups)
    constant = _held_constant(whole, by)
    contrasts = _contrasts(whole, groups, baselines, constant, ALPHA, margin)
    if "workflow" in constant and not any(found.matched for found in contrasts.values()):
        contrasts = _contrasts(whole, groups, baselines, [], ALPHA, margin)
        if any(found.matched for found in contrasts.values()):
            notes.append("These groups share no workflow, so they differ in their work too.")

    choose = comparison.newest_that_says_something if order.is_in_time else comparison.worst
    return _result(whole, by, groups, baselines, contrasts, choose(contrasts), margin, notes)


def recent_against_earlier(
    whole: Cohort, alpha: float = RECENT_ALPHA, margin: float = MARGIN
) -> Comparison | None:
    """The latest starts against those before: the first size to show a change, or the largest."""
    sizes = recency.recent_sizes(whole.sample)
    splits = [Groups(whole, rows) for rows in recency.earlier_and_recent(whole.sample, sizes)]
    baselines: dict[Hashable, Hashable] = {"recent": "earlier"}
    constant = _held_constant(whole, BY_START)
    notes = []
    if whole.sample.start_order.runs > recency.RECENT_HISTORY:
        notes.append(f"Only the latest {recency.RECENT_HISTORY:,} starts are compared.")
    checks = []
    for groups in splits:
        contrasts = _contrasts(whole, groups, baselines, constant, alpha / len(splits), margin)
        if contrasts["recent"].verdict in ("worse", "better"):
            return _result(whole, BY_START, groups, baselines, contrasts, "recent", margin, notes)
        checks.append(contrasts)
    if not checks:
        return None
    return _result(whole, BY_START, splits[0], baselines, checks[0], "recent", margin, notes)


def newest_version(whole: Cohort) -> Comparison | None:
    """The report's check of the newest version that has enough runs, and of any since."""
    if not whole.has("version"):
        return None
    groups = _groups(whole, "version")
    groups.pop(NO_LABEL, None)
    if len(groups) < 2 or np.isnan(whole.sample.start).all():
        return None
    labels = recency.order_in_time(whole.sample, groups).labels
    baselines = _baselines_in_time(whole, groups, labels)

    # The newest may have too few runs to say anything. Its baseline is then checked too.
    newest = labels[-1]
    checked = [newest]
    if whole.sample.count[groups[newest]].sum() < comparison.SMALLEST_BASELINE:
        checked.insert(0, baselines[newest])
    baselines = {label: baselines[label] for label in checked if label in baselines}

    needed = {*baselines, *baselines.values()}
    notes = []
    if any(whole.sample.count[groups[label]].sum() > recency.PLENTY for label in needed):
        notes.append(f"Only the latest {recency.PLENTY:,} runs of each version are compared.")
    latest = {
        label: recency.latest(whole.sample, groups[label], recency.PLENTY) for label in needed
    }
    groups = Groups(whole, latest)
    constant = _held_constant(whole, "version")
    contrasts = _contrasts(whole, groups, baselines, constant, VERSION_ALPHA, MARGIN)
    label = comparison.newest_that_says_something(contrasts)
    return _result(whole, "version", groups, baselines, contrasts, label, MARGIN, notes)


def _groups(whole: Cohort, by: By) -> Groups:
    """Each label's rows, in order of first start. Unlabelled rows are a group only beside one."""
    members = rows_of_groups(whole, by)
    if len(members) > 2:
        members.pop(NO_LABEL, None)
    return Groups(whole, members)


def _label_named(baseline: Hashable, groups: Groups, by: By) -> Hashable:
    for label in groups:
        if label == baseline or str(label) == str(baseline):
            return label
    some = ", ".join(quoted(str(label)) for label in list(groups)[:10])
    raise InputError(f"No run has {quoted(baseline)} in {quoted(by)}. Its labels include {some}.")


def _baselines_in_time(
    whole: Cohort, groups: Groups, labels: list[Hashable]
) -> dict[Hashable, Hashable]:
    count = whole.sample.count
    return comparison.baselines_in_time({label: count[groups[label]].sum() for label in labels})


def _held_constant(whole: Cohort, by: By) -> list[str]:
    compared = [by] if isinstance(by, str) else list(by)
    return [name for name in ("workflow", "model") if whole.has(name) and name not in compared]


def _contrasts(
    whole: Cohort,
    groups: Groups,
    baselines: Mapping[Hashable, Hashable],
    constant: list[str],
    alpha: float,
    margin: float,
) -> dict[Hashable, Contrast]:
    """Each label against its baseline. They share `alpha`, by Bonferroni's correction."""
    alpha /= len(baselines)
    is_against_the_rest = len(baselines) == len(groups)
    together = None
    if is_against_the_rest:
        together = comparison.contrasts_of(whole, [groups[label] for label in baselines], constant)

    contrasts = {}
    for number, (label, baseline) in enumerate(baselines.items()):
        if not is_against_the_rest:
            # Two groups are read at the age that both have reached.
            age = min(groups.curve(label).follow_up, groups.curve(baseline).follow_up)
            pair = [groups[label], groups[baseline]]
            together = comparison.contrasts_of(whole, pair, constant, age)
        if together is None:
            contrasts[label] = Contrast(runs=round(whole.sample.count[groups[label]].sum()))
        else:
            group = number if is_against_the_rest else 0
            contrasts[label] = together.against_the_rest(group, alpha, margin)
    return contrasts


def _result(
    whole: Cohort,
    by: By,
    groups: Groups,
    baselines: Mapping[Hashable, Hashable],
    contrasts: Mapping[Hashable, Contrast],
    label: Hashable,
    margin: float,
    notes: list[str],
) -> Comparison:
    table = pd.DataFrame(contrasts.values())
    table.insert(0, "baseline", pd.Series(list(baselines.values()), dtype=object))
    labels = pd.Series(list(contrasts), dtype=object)
    table.insert(0, str(name_of(by)), labels, allow_duplicates=True)

    found = contrasts[label]
    baseline = baselines[label]
    drawn = {}
    if len(contrasts) == 1:
        drawn = {name: groups.curve(name) for name in (baseline, label)}
    return Comparison(
        verdict=found.verdict,
        doubt=found.doubt,
        difference=found.difference,
        low=found.low,
        high=found.high,
        moved=found.moved,
        label=label,
        baseline=baseline,
        runs_at_stake=-found.difference * whole.sample.weight[groups[label]].sum(),
        age=found.age,
        by=name_of(by),
        margin=margin,
        groups=table,
        curves={name: pd.Series(curve.succeeded, curve.age) for name, curve in drawn.items()},
        sizes={name: curve.runs for name, curve in drawn.items()},
        **footer_of(whole, *notes),
    )


def _unlabelled_notes(whole: Cohort, by: By, groups: Groups) -> list[str]:
    unlabelled = np.ones(len(whole.sample), bool)
    for rows in groups.values():
        unlabelled[rows] = False
    if not unlabelled.any():
        return []
    runs = whole.sample.count[unlabelled].sum()
    still_open = whole.count_open(unlabelled[whole.open_rows])
    return [
        f"{runs:,.0f} runs with no {name_of(by)}, {still_open:,} of them open, are in no group."
    ]
