"""Which labels lose more runs than they should?"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..estimation.cohort import Cohort
from ..estimation.hotspots import UNLABELLED, Hotspot, find_hotspots
from ..estimation.life_table import FAILED, SUCCEEDED
from ..estimation.periods import calendar_times
from ..result import Grouped, Result
from ..runs import OPEN, OUTCOMES, Runs
from .asking import By, answer, checked_columns, coded_labels, cohort_of, footer_of

#: How many runs of a finding are named.
EXAMPLES = 3
#: The columns of ours that are labels. Of two that tell the same story, the first is named.
OUR_LABELS = ("workflow", "version", "model", "timeout")
#: Those that are not: ids, amounts, and what follows from how a run, or the one before it, ended.
NOT_LABELS = (
    *("run_id", "job_id", "count", "weight", "duration", "cost"),
    *("status", "outcome", "phase", "error", "verified", "evaluator", "attempt"),
)
#: A kept column with one of these words in its name is taken to say how a run ended.
ENDING_WORDS = re.compile(
    r"status|outcome|result|conclusion|verdict|error|exception|fail|success|succeed|resolved|exit"
    r"|returncode|finish|abort|cancel|retry|retries|attempt|duration|elapsed|latency"
    r"|(?<![a-z])(state|reason|signal|err|rc|score|reward|steps|turns|tokens)(?![a-z])"
)
#: A column does the same if it tells this share of ended runs apart, as an exit code does.
TELLTALE = 0.99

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
    chosen = None
    if columns is not None:
        table = cohort_of(runs).runs.table
        chosen = checked_columns(columns, table, "runs", argument="columns")
    return answer(runs, by, lambda cohort: hotspots_of(cohort, chosen))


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
        the column's other runs do, with the other columns held equal. `excess` is the difference
        in runs. Findings in different columns may count the same runs. `outcome` is the way of
        ending that they have most in excess, and `examples` the ids of the latest to end so.
        """
        return self.findings.copy()


def hotspots_of(cohort: Cohort, columns: list[str] | None = None) -> Hotspots:
    """The hotspots of a cohort, among some columns or among all that are labels."""
    names = _candidates(cohort.runs.table) if columns is None else columns
    coded = {name: coded_labels(name, cohort.column(name)) for name in names}
    left_out = []
    if columns is None:
        left_out = [name for name in names if not _is_label(name, coded[name][0], cohort)]
    codes = {name: its_codes for name, (its_codes, _) in coded.items() if name not in left_out}
    codes = {name: its_codes for name, its_codes in codes.items() if np.ptp(its_codes) > 0}

    too_early = cohort.too_early or bool(np.isnan(cohort.estimate.guess))
    time = calendar_times(cohort)
    found = [] if too_early else find_hotspots(cohort, time, codes)
    rows = [_row(spot, coded[spot.column][1], cohort, time) for spot in found]
    rows.sort(key=lambda row: -row["excess"])

    findings = pd.DataFrame(rows, columns=_COLUMNS)
    findings["label"] = pd.Series([row["label"] for row in rows], dtype=object)
    return Hotspots(
        findings=findings,
        excess=rows[0]["excess"] if rows else 0.0,
        columns=list(codes),
        labels=sum(int(its_codes.max()) for its_codes in codes.values()),
        left_out=left_out,
        too_early=too_early,
        **footer_of(cohort),
    )


def _candidates(table: pd.DataFrame) -> list[str]:
    """Our label columns, and then the user's own, apart from times."""
    kept = table.select_dtypes(exclude=["datetime", "datetimetz"]).columns
    ours = [name for name in OUR_LABELS if name in table]
    return ours + [name for name in kept if name not in OUR_LABELS + NOT_LABELS]


def _is_label(name: str, codes: np.ndarray, cohort: Cohort) -> bool:
    """Whether a column seems to name a kind of run, and to be known before a run ends."""
    if name in OUR_LABELS:
        return True
    is_flag = pd.api.types.is_bool_dtype(cohort.runs.table[name])
    is_id_or_amount = codes.max() > max(cohort.sample.total_count / 2, 2)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    if is_flag or is_id_or_amount or ENDING_WORDS.search(words):
        return False
    return not _tells_the_ending(codes, cohort)


def _tells_the_ending(codes: np.ndarray, cohort: Cohort) -> bool:
    """Whether successes have one label or none, and runs that failed have some other."""
    succeeded = np.bincount(codes, cohort.sample.count * (cohort.outcome == SUCCEEDED))
    failed = np.bincount(codes, cohort.sample.count * (cohort.outcome == FAILED))
    usual = succeeded.argmax()
    if not succeeded.any() or succeeded[usual] < TELLTALE * succeeded.sum():
        return False
    return usual == UNLABELLED or failed[usual] < (1 - TELLTALE) * failed.sum()


def _row(spot: Hotspot, labels: list[Any], cohort: Cohort, time: np.ndarray) -> dict[str, Any]:
    sample = cohort.sample
    weight = sample.weight[spot.rows].sum()
    outcome = _outcome_in_excess(spot.rows, cohort)
    return {
        "column": spot.column,
        "label": labels[spot.code],
        "runs": round(sample.count[spot.rows].sum()),
        "rate": float(spot.rate),
        "expected": float(spot.expected),
        "excess": float(weight * (spot.expected - spot.rate)),
        "outcome": OUTCOMES[outcome],
        "examples": _examples(spot.rows, outcome, cohort, time),
    }


def _outcome_in_excess(rows: np.ndarray, cohort: Cohort) -> int:
    """The way of being lost whose share among some rows most exceeds its share among all."""
    lost = cohort.sample.weight * (1 - cohort.values())
    own = np.bincount(cohort.outcome[rows], lost[rows], len(OUTCOMES))
    overall = np.bincount(cohort.outcome, lost, len(OUTCOMES))
    excess = own / cohort.sample.weight[rows].sum() - overall / cohort.sample.total_weight
    return int(np.where(own > 0, excess, -np.inf).argmax())


def _examples(rows: np.ndarray, outcome: int, cohort: Cohort, time: np.ndarray) -> list[str]:
    """The ids of the latest rows with an outcome, or of the oldest that are open."""
    if cohort.runs.summarised:
        return []
    rows = rows[cohort.outcome[rows] == outcome]
    order = np.argsort(time[rows] if outcome == OPEN else -time[rows], kind="stable")
    return cohort.ids(rows[order[:EXAMPLES]])
