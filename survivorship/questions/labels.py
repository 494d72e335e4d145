"""Which columns name a kind of run, and are known before it ends.

A column that says how a run ended would explain every loss, and would hide the labels that matter.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..estimation.cohort import Cohort
from ..estimation.life_table import FAILED, SUCCEEDED
from ..estimation.suspects import UNLABELLED
from .asking import coded_labels

#: The columns of ours that are labels. Of two that tell the same story, the first is named.
OUR_LABELS = ("workflow", "version", "model", "timeout")
#: Those that are not: ids, amounts, and what follows from how a run, or the one before it, ended.
NOT_LABELS = (
    *("run_id", "job_id", "count", "weight", "duration", "cost"),
    *("status", "outcome", "phase", "error", "verified", "evaluator", "attempt"),
)
#: A kept column with one of these words in its name is taken to say how a run ended.
ENDING_WORDS = re.compile(
    r"status|outcome|result|conclusion|verdict|error|exception|failure|success|succeeded"
    r"|returncode|exitcode|attempt|duration|elapsed|latency"
    r"|(?<![a-z])(state|reason|signal|exit|err|rc|fail(ed)?|resolved|abort(ed)?|cancell?ed"
    r"|retry|retries|score|reward|steps|turns|tokens)(?![a-z])"
)
#: What a column that says how runs ended calls a success.
ALL_WELL = re.compile(
    r"0(\.0)?|\(?none\)?|ok|pass(ed)?|succe(ss|eded)|done|completed?", re.IGNORECASE
)


class Coded(NamedTuple):
    """A column as a code for each row, and the label of each code."""

    codes: np.ndarray
    labels: list[Hashable]


def label_columns(cohort: Cohort) -> tuple[dict[str, Coded], list[str]]:
    """The columns that are labels, ours first, and the names of the kept ones that are not."""
    types = cohort.runs.table.dtypes
    is_time = pd.api.types.is_datetime64_any_dtype
    kept = [name for name in types.index if name not in OUR_LABELS + NOT_LABELS]
    kept = [name for name in kept if not is_time(types[name])]

    labels = coded_columns(cohort, [name for name in OUR_LABELS if name in types] + kept)
    left_out = [
        name for name in kept if name in labels and not _is_label(name, labels[name], cohort)
    ]
    return {name: labels[name] for name in labels if name not in left_out}, left_out


def coded_columns(cohort: Cohort, names: list[str]) -> dict[str, Coded]:
    """Those of some columns that divide the runs, and not just as an earlier one does."""
    columns: dict[str, Coded] = {}
    for name in names:
        column = Coded(*coded_labels(name, cohort.column(name)))
        is_repeat = any(np.array_equal(column.codes, other.codes) for other in columns.values())
        if np.ptp(column.codes) > 0 and not is_repeat:
            columns[name] = column
    return columns


def _is_label(name: str, column: Coded, cohort: Cohort) -> bool:
    """Whether a kept column is neither a flag, an id nor an amount, and says nothing of endings."""
    is_flag = pd.api.types.is_bool_dtype(cohort.runs.table.dtypes[name])
    is_id_or_amount = column.codes.max() > max(cohort.sample.total_count / 2, 2)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    if is_flag or is_id_or_amount or ENDING_WORDS.search(words):
        return False
    return not _tells_the_ending(column, cohort)


def _tells_the_ending(column: Coded, cohort: Cohort) -> bool:
    """Whether only successes have a label, or all share one, as with an exit code or a last stage.

    Two labels, of which one never succeeds, may well be a working host and a dead one.
    """
    of_successes = np.flatnonzero(np.bincount(column.codes[cohort.outcome == SUCCEEDED]))
    of_failures = np.flatnonzero(np.bincount(column.codes[cohort.outcome == FAILED]))
    if of_failures.tolist() == [UNLABELLED] and UNLABELLED not in of_successes:
        return True
    if len(of_successes) != 1:
        return False
    says_all_is_well = ALL_WELL.fullmatch(str(column.labels[of_successes[0]]))
    return bool(says_all_is_well) or column.codes.max() > 2
