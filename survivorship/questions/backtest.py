"""Which way of counting would have been right, on this export's own history?"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..errors import InputError
from ..estimation import counting
from ..estimation.cohort import Cohort
from ..estimation.rewinding import FEWEST_TO_REWIND, Rewound, rewound_exports
from ..progress import progress
from ..result import INTERNAL, Grouped, Result
from ..runs import OPEN, Runs
from .asking import By, answer_each, cohort_of, footer_of, groups_of

MOMENTS = 20
HISTORY = 2000
#: Many groups share this many moments between them, so that the back-test takes seconds.
MOMENTS_IN_ALL = 1000

_METHODS = {
    "naive": counting.naive,
    "terminal": counting.terminal,
    "started": counting.started,
    "age_gate": counting.age_gate,
    "settled_window": counting.settled_window,
    "estimate": lambda cohort: cohort.estimate.guess,
}


def backtest(
    runs: Runs, by: By | None = None, *, moments: int | None = None, history: int = HISTORY
) -> Backtest | Grouped[Backtest]:
    """Rewind the export to many moments, and score every method against what then happened.

    Each moment is the creation of some run. The methods see only what an export would then have
    held. In what then happened, a withdrawn or unseen run counts for its chance.

    Parameters
    ----------
    runs : Runs
        From `read_runs`.
    by : str or list of str, optional
        A column, to answer for each of its labels.
    moments : int, optional
        How many moments to try. By default 20, or with over 50 groups 1,000 between them.
    history : int
        How many of the latest runs each rewound export holds.

    Returns
    -------
    Backtest, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> len(sv.backtest(sv.read_runs(sv.example("fleet")), moments=5).moments)
    5
    """
    bad_moments = moments is not None and not _is_whole_from(moments, 1)
    if bad_moments or not _is_whole_from(history, FEWEST_TO_REWIND):
        raise InputError(
            f"moments must be a whole number from 1 up, and history from {FEWEST_TO_REWIND} up."
        )
    with progress("Back-testing"):
        whole = cohort_of(runs)
        if by is None:
            return backtest_of(whole, moments or MOMENTS, history)
        groups = groups_of(whole, by)
        each = moments or int(np.clip(MOMENTS_IN_ALL // len(groups), 2, MOMENTS))
        return answer_each(whole, by, groups, lambda group: backtest_of(group, each, history))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Backtest(Result):
    """Each method's error against the share of the same runs that went on to succeed.

    Attributes
    ----------
    best : str or None
        The method with the smallest mean absolute error. None if there is too little history.
    error : float
        The mean absolute error of the estimate.
    moments : pandas.DataFrame
        One row a moment: every method's answer, and the `truth`.
    methods : pandas.DataFrame
        See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> found = sv.backtest(sv.read_runs(sv.example("fleet")), moments=5)
    >>> found.error < 0.01
    True
    """

    best: str | None
    error: float
    moments: pd.DataFrame
    methods: pd.DataFrame
    #: One column a method, holding its answer minus the truth at each moment.
    misses: pd.DataFrame = field(metadata=INTERNAL)

    _summary = ("error", "best")

    def to_frame(self) -> pd.DataFrame:
        """For each `method`: its mean absolute `error`, `bias`, `worst` miss, and `moments`."""
        return self.methods.copy()


def backtest_of(cohort: Cohort, moments: int = MOMENTS, history: int = HISTORY) -> Backtest:
    """The back-test of a cohort."""
    cohort.runs.need_rows("backtest")
    table = pd.DataFrame(
        [_row(rewound) for rewound in rewound_exports(cohort, moments, history)],
        columns=["moment", "runs", "open", *_METHODS, "truth"],
    )
    misses = table[list(_METHODS)].sub(table["truth"], axis=0).astype(float)
    errors = misses.abs().mean()
    scores = {
        "error": errors,
        "bias": misses.mean(),
        "worst": misses.abs().max(),
        "moments": misses.count(),
    }
    return Backtest(
        best=_best(errors),
        error=float(errors["estimate"]),
        moments=table,
        methods=pd.DataFrame(scores).rename_axis("method").reset_index(),
        misses=misses,
        **footer_of(cohort),
    )


def _row(rewound: Rewound) -> tuple[object, ...]:
    then = rewound.cohort
    runs = round(then.sample.total_count)
    still_open = round(then.sample.count[then.outcome == OPEN].sum())
    answers = [method(then) for method in _METHODS.values()]
    return (rewound.moment, runs, still_open, *answers, rewound.truth)


def _best(errors: pd.Series) -> str | None:
    """With no open runs several methods agree, and the estimate wins such a tie."""
    if np.isnan(errors["estimate"]):
        return None
    if errors["estimate"] <= errors.min() + 1e-12:
        return "estimate"
    return str(errors.idxmin())


def _is_whole_from(value: object, least: int) -> bool:
    return isinstance(value, int) and value >= least
