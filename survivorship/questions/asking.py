"""What every question does before and after its own work."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError, quoted
from ..estimation.cohort import Cohort
from ..estimation.grouping import NO_LABEL, crossed, first_rows, rows_by_code
from ..estimation.judging import judge
from ..progress import progress
from ..result import Grouped, Labels, Limit, R
from ..runs import Runs

#: The name of a column, or the names of several.
By = str | Sequence[str]


class Footer(TypedDict):
    """The fields that every result has."""

    as_of: pd.Timestamp | None
    notes: list[str]


def answer(runs: Runs, by: By | None, ask: Callable[[Cohort], R]) -> R | Grouped[R]:
    """Ask one question of all the runs, or of each group."""
    with progress("Estimating"):
        cohort = cohort_of(runs)
        if by is None:
            return ask(cohort)
        return answer_each(cohort, by, groups_of(cohort, by), ask)


def answer_each(
    whole: Cohort, by: By, groups: dict[Hashable, Cohort], ask: Callable[[Cohort], R]
) -> Grouped[R]:
    """Ask one question of each group of a cohort."""
    answers = {label: ask(group) for label, group in groups.items()}
    sizes = {label: round(group.sample.total_count) for label, group in groups.items()}
    return Grouped(by=name_of(by), groups=answers, sizes=sizes, **footer_of(whole))


def cohort_of(runs: Runs) -> Cohort:
    """The cohort of a user's argument."""
    if not isinstance(runs, Runs):
        raise InputError(
            f"Expected runs, not {type(runs).__name__}. Pass it through read_runs() first."
        )
    return judge(runs)


def groups_of(cohort: Cohort, by: By, rows: np.ndarray | None = None) -> dict[Hashable, Cohort]:
    """A cohort for each of `rows_of_groups`."""
    groups = rows_of_groups(cohort, by, rows)
    return {label: cohort.take(members) for label, members in groups.items()}


def rows_of_groups(
    cohort: Cohort, by: By, rows: np.ndarray | None = None
) -> dict[Hashable, np.ndarray]:
    """The positions of each label of the columns that a user named, in order of first start.

    With `rows`, each row takes the labels of the row at that position.
    """
    names = checked_columns(by, cohort.runs.table, "runs")
    members = rows_by_labels({name: cohort.column(name, rows) for name in names})

    def first_start(label: Hashable) -> float:
        return float(np.fmin.reduce(cohort.sample.start[members[label]], initial=np.inf))

    return {label: members[label] for label in sorted(members, key=first_start)}


def rows_by_labels(columns: Mapping[str, ArrayLike]) -> dict[Hashable, np.ndarray]:
    """The positions of each label of one column, or of each combination that several have.

    >>> rows_by_labels({"os": ["mac", "mac", None], "timeout": [600.0, 600.0, 60.0]})
    {('mac', 600.0): array([0, 1]), ('(none)', 60.0): array([2])}
    """
    coded = [coded_labels(name, column) for name, column in columns.items()]
    combination = crossed(*(codes for codes, _ in coded))
    first = first_rows(combination)
    parts = [[labels[code] for code in codes[first]] for codes, labels in coded]
    names = parts[0] if len(parts) == 1 else map(Labels, zip(*parts, strict=True))
    return dict(zip(names, rows_by_code(combination), strict=True))


def coded_labels(name: str, column: ArrayLike) -> tuple[np.ndarray, list[Hashable]]:
    """A code for each row, and each code's label. Rows with no label have the code 0."""
    codes, found = pd.Series(column).factorize()
    labels = found.tolist()
    if name == "timeout":
        labels = list(map(Limit, labels))
    codes += 1
    if NO_LABEL in labels:
        codes[codes == labels.index(NO_LABEL) + 1] = 0
    return codes, [NO_LABEL, *labels]


def name_of(by: By) -> str | Labels:
    """What an answer calls its grouping: the one column's name, or all their names."""
    names = [by] if isinstance(by, str) else list(dict.fromkeys(by))
    return names[0] if len(names) == 1 else Labels(names)


def checked_columns(by: By, table: pd.DataFrame, things: str, argument: str = "by") -> list[str]:
    """The names in `by`, once it is sure that each is a column of a table of `things`."""
    names = list(by) if isinstance(by, list | tuple | pd.Index) else [by]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(
            f"{argument} is the name of a column or a list of them, as in {argument}='model' or "
            f"{argument}=['workflow', 'model'], not {quoted(by)}."
        )
    for name in names:
        if name not in table:
            raise InputError(
                f"There is no column {quoted(name)} to group by. "
                f"These {things} have: {', '.join(table)}. "
                f"To keep another, read with columns={{{quoted(name)}: {quoted(name)}}}."
            )
    return list(dict.fromkeys(map(str, names)))


def footer_of(cohort: Cohort, *own_notes: str) -> Footer:
    """The `as_of` and `notes` of an answer about a cohort, with that answer's own notes last."""
    sample = cohort.sample
    sampling = sampling_notes(sample.total_count, sample.total_weight, "runs", "Rates and times")
    return Footer(as_of=cohort.runs.as_of, notes=[*cohort.runs.notes, *sampling, *own_notes])


def sampling_notes(recorded: float, stood_for: float, things: str, weighted: str) -> list[str]:
    """The note that some `things` were sampled and what is `weighted`, or none if they were not."""
    if recorded == stood_for:
        return []
    return [
        f"Sampled: {recorded:,.0f} recorded {things} stand for {stood_for:,.0f}, an effective "
        f"sampling rate of {recorded / stood_for:.1%}. {weighted} are weighted to match."
    ]
