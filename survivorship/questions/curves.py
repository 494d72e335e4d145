"""By each age, what share of runs has ended in each way?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..display import text
from ..errors import InputError, quoted
from ..estimation.incidence import CENSORED, Incidence
from ..result import Result, jsonable
from ..runs import OUTCOMES, Runs
from .cohort import Cohort

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ENDINGS = OUTCOMES[:CENSORED]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CumulativeIncidence(Result):
    """Aalen-Johansen curves with their standard errors, at every distinct duration."""

    _table: Incidence
    _scores: list[np.ndarray]
    _count: np.ndarray
    _cluster: np.ndarray | None

    formats = {"time": text.duration} | {
        f"{k}_{o}": text.percent for k in ("cif", "se") for o in ENDINGS
    }

    @cached_property
    def _curves(self) -> pd.DataFrame:
        curves = {
            name: self._table.curve(score)
            for name, score in zip(ENDINGS, self._scores, strict=True)
        }
        return pd.DataFrame({"time": self._table.time, **curves})

    @cached_property
    def _frame(self) -> pd.DataFrame:
        errors = self._table.standard_errors(self._scores, self._count, self._cluster)
        frame = self._curves.rename(columns={name: f"cif_{name}" for name in ENDINGS})
        return frame.assign(
            **{f"se_{name}": error for name, error in zip(ENDINGS, errors, strict=True)}
        )

    def to_frame(self) -> pd.DataFrame:
        """`time`, then `cif_<outcome>` and `se_<outcome>` for the four ways of ending."""
        return self._frame.copy()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"curves": jsonable(self._frame)}

    def sentences(self) -> list[str]:
        last = self._curves.iloc[-1]
        shares = ", ".join(
            f"{text.percent(last[name])} {name.replace('_', ' ')}" for name in ENDINGS
        )
        rest = text.percent(max(1 - last[list(ENDINGS)].sum(), 0))
        return [
            f"By {text.duration(last['time'])}, the oldest age seen: {shares}; {rest} had no verdict."
        ]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The outcomes stacked, over a row that counts the runs still at risk."""
        from ..display import curves

        at_risk = np.cumsum(
            np.bincount(self._table.slot, self._count)[: len(self._table.time)][::-1]
        )[::-1]
        return curves.stacked(self._curves.assign(at_risk=at_risk), ax)


def curves_of(cohort: Cohort) -> CumulativeIncidence:
    """The pooled curves of a cohort."""
    sample = cohort.sample
    if not len(sample.incidence.time):
        raise InputError(
            "No run has a duration, so there is no curve. Export the start and end times."
        )
    scores = [sample.score, *((sample.code == code) * 1.0 for code in range(1, CENSORED))]
    scores[1] += (sample.code == 0) * (1 - sample.score)  # the claims expected to fail verification
    return CumulativeIncidence(
        _table=sample.incidence,
        _scores=scores,
        _count=sample.count,
        _cluster=sample.cluster,
        **cohort.footer(),
    )


def cumulative_incidence(
    duration: Any,
    outcome: Any = None,
    weights: Any = None,
    clusters: Any = None,
    counts: Any = None,
) -> CumulativeIncidence:
    """The share of all runs that has ended in each outcome by each age (Aalen-Johansen).

    Ties and zero durations are exact, and standard errors are the infinitesimal jackknife's, as in R.
    It assumes that open runs will behave like the runs that have already passed their age.

    Args:
        duration: Each run's length, or its age if it is open. Or `Runs`, with no other argument.
        outcome: `succeeded`, `failed`, `timed_out`, `aborted`, or `open` (also `censored`).
        weights: Sampling weights.
        clusters: Labels of runs that may fail together.
        counts: How many identical runs each row holds.

    >>> curves = cumulative_incidence([1, 2, 2, 3], ["succeeded", "open", "failed", "succeeded"])
    >>> curves.to_frame()["cif_succeeded"].tolist()
    [0.25, 0.25, 0.75]
    """
    if isinstance(duration, Runs):
        return curves_of(Cohort.of(duration))
    if pd.api.types.is_timedelta64_dtype(pd.Series(duration)):
        duration = pd.Series(duration).dt.total_seconds()
    size = len(pd.Series(duration))
    if (
        not size
        or any(x is not None and len(x) != size for x in (outcome, weights, clusters, counts))
        or outcome is None
    ):
        raise InputError(
            "Give a duration and an outcome for each run, and as many weights, clusters or counts."
        )
    words, names = pd.factorize(pd.Series(outcome), use_na_sentinel=False)
    known = {name: code for code, name in enumerate(OUTCOMES)} | {"censored": CENSORED}
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"Unknown outcome {quoted(unknown[0])}. Use {', '.join(OUTCOMES)} or censored."
        )
    code = np.array([known[name] for name in names], np.int8)[words]
    count, time = _amounts(counts, size, "counts"), _amounts(duration, size, "durations")
    weight = count * _amounts(weights, size, "weights")
    if not weight.any():
        raise InputError("Every weight is zero, so there are no runs.")
    cluster = None if clusters is None else pd.factorize(pd.Series(clusters))[0]
    if cluster is not None and (cluster < 0).any():
        raise InputError("Some clusters are missing. Give each such run a label of its own.")
    keep = slice(None) if weight.all() else weight > 0
    return CumulativeIncidence(
        _table=Incidence(time[keep], code[keep], weight[keep]),
        _scores=[code[keep] == ending for ending in range(CENSORED)],
        _count=count[keep],
        _cluster=None if cluster is None else cluster[keep],
    )


def _amounts(values: Any, size: int, name: str) -> np.ndarray:
    amounts = (
        np.ones(size)
        if values is None
        else pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(float)
    )
    if not (np.isfinite(amounts) & (amounts >= 0)).all():
        raise InputError(
            f"The {name} must be numbers from 0 up, with none missing. read_runs() repairs exports."
        )
    return amounts
