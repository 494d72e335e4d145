"""Which labels lose more runs than they should?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..estimation.cohort import Cohort
from ..estimation.estimate import TOLERABLE_GAP
from ..estimation.hotspots import find_hotspots
from ..estimation.periods import calendar_times
from ..result import Grouped, Result
from ..runs import OPEN, OUTCOMES, Runs
from .asking import By, answer, checked_columns, footer_of
from .labels import Coded, coded_columns, label_columns
from .tables import table_of

#: How many runs of a finding are named.
EXAMPLES = 3

_COLUMNS = ("column", "label", "runs", "rate", "expected", "excess", "outcome", "examples")


def hotspots(
    runs: Runs, by: By | None = None, *, columns: By | None = None
) -> Hotspots | Grouped[Hotspots]:
    """The labels that lose more runs than they should, with the other columns held equal.

    It looks at the workflow, version, model and timeout, and at the columns that were kept when
    the runs were read. It allows for the number of labels, for jobs whose runs fail together, and
    for outages. A finding says that a label goes with losses, and not that it causes them.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        Columns, to answer for each of their labels.
    columns : list of str, optional
        The columns to look at. By default all that seem to be known before a run ends, which
        leaves out ids, amounts, yes/no columns, and those that say how a run ended.

    Returns
    -------
    Hotspots, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> agents = sv.read_runs(sv.example("agents"), keep=["locale"])
    >>> sv.hotspots(agents).to_frame()[["column", "label"]]
       column label
    0  locale    ja
    """

    def ask(cohort: Cohort) -> Hotspots:
        if columns is None:
            return hotspots_of(cohort)
        return hotspots_of(cohort, checked_columns(columns, runs.table, "runs", "columns"))

    return answer(runs, by, ask)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Hotspots(Result):
    """The labels that lose more runs than they should, worst first.

    Attributes
    ----------
    findings : pandas.DataFrame
        See `to_frame`.
    excess : float
        The extra runs that the worst finding loses, or 0 if there is none.
    columns : list of str
        The columns that were looked at.
    labels : int
        How many labels they have.
    left_out : list of str
        Kept columns that were not, as they seem to be ids or amounts or to say how runs ended.
    too_early : bool
        Whether open runs leave the overall estimate undecided. Nothing is looked for until then.

    Examples
    --------
    >>> import survivorship as sv
    >>> sv.hotspots(sv.read_runs(sv.example("agents"), keep=["locale"])).columns
    ['workflow', 'locale']
    """

    findings: pd.DataFrame
    excess: float
    columns: list[str]
    labels: int
    left_out: list[str]
    too_early: bool

    _summary = ("excess", "labels")

    def to_frame(self) -> pd.DataFrame:
        """One row a finding: the `column` and `label`, and its number of `runs`.

        `rate` is the share of them that succeed. `expected` is the share that would if they did as
        the column's other labels do, apart from the far worse, with the other columns held equal.
        `excess` is the difference in runs. Findings in different columns may count the same runs.
        `outcome` is the way of ending that they have most in excess, and `examples` the ids of the
        latest to end so.
        """
        return self.findings.copy()


def hotspots_of(cohort: Cohort, columns: list[str] | None = None) -> Hotspots:
    """The hotspots of a cohort, among some columns or among all that are labels."""
    if columns is None:
        coded, left_out = label_columns(cohort)
    else:
        coded, left_out = coded_columns(cohort, columns), []

    # With no times, nothing says what will become of an open run.
    is_unknown = np.isnan(cohort.values())
    unknown_runs = cohort.sample.count[is_unknown].sum()
    too_early = cohort.too_early
    notes = []
    if unknown_runs:
        too_early = cohort.estimate.gap > TOLERABLE_GAP
        notes.append(f"Open runs that cannot be judged are in no hotspot: {unknown_runs:,.0f}.")

    rows = [] if too_early else _rows(cohort, coded, ~is_unknown)
    findings = table_of(rows, _COLUMNS)
    if rows:
        findings["label"] = pd.Series([row["label"] for row in rows], dtype=object)
    return Hotspots(
        findings=findings,
        excess=rows[0]["excess"] if rows else 0.0,
        columns=list(coded),
        labels=sum(int(column.codes.max()) for column in coded.values()),
        left_out=left_out,
        too_early=too_early,
        **footer_of(cohort, *notes),
    )


def _rows(whole: Cohort, coded: dict[str, Coded], is_known: np.ndarray) -> list[dict[str, Any]]:
    """A row for each finding among the rows of a cohort that have a value, worst first."""
    cohort = whole
    codes = {name: column.codes for name, column in coded.items()}
    if not is_known.all():
        cohort = whole.take(np.flatnonzero(is_known))
        codes = {name: column.codes[is_known] for name, column in coded.items()}
    time = calendar_times(cohort)
    found = find_hotspots(cohort, time, codes)
    if not found:
        return []

    sample = cohort.sample
    lost = sample.weight * (1 - cohort.values())
    usual_losses = np.bincount(cohort.outcome, lost, len(OUTCOMES)) / sample.total_weight
    unknown_weight = whole.sample.weight * ~is_known
    unknown_by_label = {name: np.bincount(coded[name].codes, unknown_weight) for name in coded}

    rows = []
    for spot in found:
        weight = sample.weight[spot.rows].sum()
        unknown = unknown_by_label[spot.column][spot.code]
        if unknown / (weight + unknown) > (spot.expected - spot.rate) / 2:
            continue  # its losses may only be the runs that were first to end
        losses = np.bincount(cohort.outcome[spot.rows], lost[spot.rows], len(OUTCOMES)) / weight
        outcome = int(np.where(losses > 0, losses - usual_losses, -np.inf).argmax())
        rows.append(
            {
                "column": spot.column,
                "label": coded[spot.column].labels[spot.code],
                "runs": round(sample.count[spot.rows].sum()),
                "rate": float(spot.rate),
                "expected": float(spot.expected),
                "excess": float(weight * (spot.expected - spot.rate)),
                "outcome": OUTCOMES[outcome],
                "examples": _examples(spot.rows, outcome, cohort, time),
            }
        )
    return sorted(rows, key=lambda row: -row["excess"])


def _examples(rows: np.ndarray, outcome: int, cohort: Cohort, time: np.ndarray) -> list[str]:
    """The ids of the latest rows with an outcome, or of the oldest that are open."""
    rows = rows[cohort.outcome[rows] == outcome]
    if cohort.runs.summarised:  # only the rows that the database did not count have ids
        rows = rows[~pd.isna(cohort.column("run_id", rows))]
    order = np.argsort(time[rows] if outcome == OPEN else -time[rows], kind="stable")
    return cohort.ids(rows[order[:EXAMPLES]])
