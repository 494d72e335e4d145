"""What every question does before and after its own work."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypedDict

import pandas as pd

from ..errors import InputError, quoted
from ..estimation.cohort import Cohort
from ..estimation.judging import judge
from ..progress import progress
from ..result import Grouped, R
from ..runs import Runs


class Footer(TypedDict):
    """The fields that every result has."""

    as_of: pd.Timestamp | None
    notes: list[str]


def answer(runs: Runs, by: str | None, ask: Callable[[Cohort], R]) -> R | Grouped[R]:
    """Ask one question of all the runs, or of each group."""
    with progress("Estimating"):
        cohort = cohort_of(runs)
        if by is None:
            return ask(cohort)
        return answer_each(cohort, by, groups_of(cohort, by), ask)


def answer_each(
    whole: Cohort, by: str, groups: dict[Hashable, Cohort], ask: Callable[[Cohort], R]
) -> Grouped[R]:
    """Ask one question of each group of a cohort."""
    answers = {label: ask(group) for label, group in groups.items()}
    return Grouped(by=by, groups=answers, **footer_of(whole))


def cohort_of(runs: Runs) -> Cohort:
    """The cohort of a user's argument."""
    if not isinstance(runs, Runs):
        raise InputError(
            f"Expected runs, not {type(runs).__name__}. Pass it through read_runs() first."
        )
    return judge(runs)


def groups_of(cohort: Cohort, by: str) -> dict[Hashable, Cohort]:
    """A cohort for each label of the column that a user named."""
    check_column(by, cohort.runs.table, "runs")
    return cohort.groups(cohort.column(by))


def check_column(by: str, table: pd.DataFrame, things: str) -> None:
    """Refuse a `by` that is not the name of one column of a table of `things`."""
    if not isinstance(by, str):
        raise InputError(f"by is the name of one column, as in by='model', not {quoted(by)}.")
    if by not in table:
        name = quoted(by)
        raise InputError(
            f"There is no column {name} to group by. These {things} have: {', '.join(table)}. "
            f"To keep another, read with columns={{{name}: {name}}}."
        )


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
