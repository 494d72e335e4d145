"""By each age, what share of runs has ended in each way?"""

from __future__ import annotations

from collections.abc import Sized
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError, quoted
from ..estimation.arrays import constant, sum_from_here_on
from ..estimation.life_table import CENSORED, ENDINGS, SUCCEEDED
from ..estimation.sample import Sample
from ..estimation.standard_errors import standard_errors
from ..progress import progress
from ..result import INTERNAL, Grouped, Result
from ..runs import OUTCOMES, Runs
from .asking import By, Footer, answer, footer_of

_EVENTS = {name: event for event, name in enumerate(OUTCOMES)} | {"censored": CENSORED}


def cumulative_incidence(
    duration: ArrayLike | Runs,
    outcome: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    *,
    by: By | None = None,
) -> CumulativeIncidence | Grouped[CumulativeIncidence]:
    """The share of all runs that has ended in each outcome by each age (Aalen-Johansen).

    Ties and zero durations are exact, and standard errors are the infinitesimal jackknife's, as in
    R. It assumes that open runs will behave like the runs that have already passed their age.

    Parameters
    ----------
    duration : array-like or Runs
        Each run's length, or its age if it is open. Or `Runs`, with no other argument but `by`.
    outcome : array-like of str
        `succeeded`, `failed`, `timed_out`, `aborted`, or `open` (also `censored`).
    weights : array-like, optional
        Sampling weights.
    clusters : array-like, optional
        Labels shared by runs that may fail together.
    counts : array-like, optional
        How many identical runs each row holds.
    by : str or list of str, optional
        With `Runs`: a column, or several, to answer for each label.

    Returns
    -------
    CumulativeIncidence, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> curves = sv.cumulative_incidence([1, 2, 2, 3], ["succeeded", "open", "failed", "succeeded"])
    >>> curves.to_frame()["cif_succeeded"].tolist()
    [0.25, 0.25, 0.75]
    """
    if isinstance(duration, Runs):
        if any(values is not None for values in (outcome, weights, clusters, counts)):
            raise InputError("Runs hold their own outcomes and weights. To group them, use by=.")
        if duration.table["duration"].isna().all():
            raise InputError(
                "No run has a duration, so there is no curve. Export the start and end times."
            )
        return answer(duration, by, lambda cohort: _curves_of(cohort.sample, footer_of(cohort)))

    if by is not None:
        raise InputError("by names a column, so it needs runs from read_runs(), not arrays.")
    with progress("Estimating"):
        sample = _sample_of(duration, outcome, weights, clusters, counts)
        return _curves_of(sample, Footer(as_of=None, notes=[]))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CumulativeIncidence(Result):
    """Aalen-Johansen curves with their standard errors, at every distinct duration.

    Attributes
    ----------
    succeeded, oldest : float
        The share of all runs that has succeeded by the oldest age seen, and that age.
    curves : pandas.DataFrame
        See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> sv.cumulative_incidence([1, 2], ["succeeded", "failed"]).curves["cif_failed"].tolist()
    [0.0, 0.5]
    """

    succeeded: float
    oldest: float
    curves: pd.DataFrame
    #: The oldest age, or infinity if no run is still going then.
    known_until: float = field(metadata=INTERNAL)
    #: The number of runs at risk at each time.
    at_risk: np.ndarray = field(metadata=INTERNAL)

    _summary = ("succeeded", "oldest")

    def to_frame(self) -> pd.DataFrame:
        """`time`, then `cif_<outcome>` and `se_<outcome>` for the four ways of ending."""
        return self.curves.copy()


def _curves_of(sample: Sample, footer: Footer) -> CumulativeIncidence:
    table = sample.life_table
    if not len(table.time):
        return _no_curves(footer)
    indicators = {name: sample.event == _EVENTS[name] for name in ENDINGS}
    # A claim that awaits verification fails as far as it is unlikely to pass.
    indicators["failed"] = indicators["failed"] + indicators["succeeded"] * (1 - sample.success)
    indicators["succeeded"] = sample.success
    errors = standard_errors(table, list(indicators.values()), sample.count, sample.cluster)

    columns = {"time": table.time}
    columns |= {f"cif_{name}": table.incidence(indicators[name]) for name in ENDINGS}
    columns |= {f"se_{name}": error for name, error in zip(ENDINGS, errors, strict=True)}
    at_risk = sum_from_here_on(table.sum_by_slot(sample.count))
    return CumulativeIncidence(
        succeeded=float(columns["cif_succeeded"][-1]),
        oldest=float(table.time[-1]),
        curves=pd.DataFrame(columns),
        known_until=float(table.time[-1]) if table.survival[-1] else np.inf,
        at_risk=at_risk,
        **footer,
    )


def _no_curves(footer: Footer) -> CumulativeIncidence:
    """The answer for a group in which no run has a duration."""
    columns = ["time", *(f"{kind}_{name}" for kind in ("cif", "se") for name in ENDINGS)]
    return CumulativeIncidence(
        succeeded=np.nan,
        oldest=np.nan,
        curves=pd.DataFrame(columns=columns, dtype=float),
        known_until=0.0,
        at_risk=np.empty(0),
        **footer,
    )


def _sample_of(
    duration: ArrayLike,
    outcome: ArrayLike | None,
    weights: ArrayLike | None,
    clusters: ArrayLike | None,
    counts: ArrayLike | None,
) -> Sample:
    """A user's arrays, checked, without the rows that weigh nothing."""
    lengths = pd.Series(duration)
    if pd.api.types.is_timedelta64_dtype(lengths):
        lengths = lengths.dt.total_seconds()
    size = len(lengths)
    given = [values for values in (outcome, weights, clusters, counts) if values is not None]
    if not size or outcome is None or not all(_has_length(values, size) for values in given):
        raise InputError(
            "Give a duration and an outcome for each run, and as many weights, clusters or counts."
        )

    event = _events(outcome)
    count = _amounts(counts, size, "counts")
    weight = count * _amounts(weights, size, "weights")
    if not weight.any():
        raise InputError("Every weight is zero, so there are no runs.")
    sample = Sample(
        duration=_amounts(lengths, size, "durations"),
        event=event,
        success=(event == SUCCEEDED).view(np.int8),
        count=count,
        weight=weight,
        start=constant(np.nan, size),
        cluster=None if clusters is None else _clusters(clusters),
    )
    return sample if weight.all() else sample.take(np.flatnonzero(weight))


def _has_length(values: ArrayLike, size: int) -> bool:
    return isinstance(values, Sized) and not isinstance(values, str) and len(values) == size


def _events(outcome: ArrayLike) -> np.ndarray:
    codes, words = pd.factorize(pd.Series(outcome), use_na_sentinel=False)
    for word in words:
        if word not in _EVENTS:
            raise InputError(
                f"Unknown outcome {quoted(word)}. Use {', '.join(OUTCOMES)} or censored."
            )
    return np.array([_EVENTS[word] for word in words], np.int8)[codes]


def _clusters(labels: ArrayLike) -> np.ndarray:
    codes = pd.factorize(pd.Series(labels))[0]
    if (codes < 0).any():
        raise InputError("Some clusters are missing. Give each such run a label of its own.")
    return codes


def _amounts(values: ArrayLike | None, size: int, name: str) -> np.ndarray:
    if values is None:
        return np.ones(size)
    amounts = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(float)
    if not (np.isfinite(amounts) & (amounts >= 0)).all():
        raise InputError(
            f"The {name} must be numbers from 0 up, with none missing. read_runs() repairs exports."
        )
    return amounts
