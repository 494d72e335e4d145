"""What share of runs will ever succeed?"""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..display import text
from ..display.text import counted, percent
from ..errors import InputError
from ..estimation.intervals import FEW_CLUSTERS
from ..estimation.sample import ABORTED, SUCCEEDED, TIMED_OUT
from ..result import Grouped, Result, ratio
from ..runs import OPEN, OUTCOMES, Runs
from .cohort import UNSEEN, UNVERIFIED, WITHDRAWN, Cohort, answer
from .compare import Comparison, recent_against_earlier

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The hand rule calls an open run lost once it is this many times older than the mean ended run.
GATE = 3
DRIFT = "The most recent runs do"
_RATES = {
    "naive": "succeeded / (succeeded + failed)",
    "terminal": "succeeded / all that ended",
    "started": "succeeded / all runs",
    "best_case": "(succeeded + open) / all runs",
    "age_gate": "succeeded / (ended + open past 3 times the mean)",
    "settled_window": "succeeded / runs older than the longest one",
    "estimate": "(succeeded + open runs' chances) / all runs",
}
_CAUSES = {
    "timed_out": "timeouts",
    "aborted": "aborts",
    "open": "open runs",
    "unrecorded": "runs with no row",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SuccessRate(Result):
    """The estimate with its 95% interval, beside the rates that counting alone gives."""

    estimate: float
    low: float
    high: float
    naive: float
    terminal: float
    started: float
    best_case: float
    #: Naive minus the estimate, and its parts: `timed_out`, `aborted`, `open` and `unrecorded`.
    tax: float
    tax_by_cause: dict[str, float]
    age_gate: float
    settled_window: float
    runs: int
    counts: dict[str, int]
    stuck: int
    #: The open runs that are no longer followed. They are among `counts["open"]`.
    withdrawn: int
    unseen: int
    #: The export's commonest word for an aborted run, if it means nothing else.
    aborted_status: str | None
    #: Runs that were launched and never wrote a row.
    unrecorded: int
    #: Whether open runs leave the answer undecided, and when they should have settled more of it.
    too_early: bool
    look_again: pd.Timestamp | None
    #: Whether the interval rests on few clusters.
    approximate: bool
    sampling_rate: float
    #: Where successes are verified: the shares of all runs that claimed success and that proved it,
    #: and the share of checked claims that were false.
    claimed: float
    verified: float
    false_claims: float
    _cohort: Cohort

    formats = {"rate": text.label, "value": percent}
    quantity = "Share of runs that succeed"
    headline = dict.fromkeys(
        ("estimate", "low", "high", "naive", "terminal", "started"), percent
    ) | {
        "runs": text.number,
        "too_early": text.yes_no,
    }

    @cached_property
    def recent(self) -> Comparison | None:
        """The check of the assumption: the latest starts against earlier ones, at equal age."""
        return recent_against_earlier(self._cohort) if self._cohort.rows is None else None

    def sentences(self) -> list[str]:
        unfollowed = {"withdrawn": self.withdrawn, "unseen": self.unseen}
        counts = self.counts | unfollowed
        counts["open"] -= self.withdrawn + self.unseen
        lines = [self._finding(), text.tallied(counts, "run") + "."]
        if self.withdrawn or self.unseen:
            kinds = " and ".join(name for name, runs in unfollowed.items() if runs)
            lines.append(
                f"The {kinds} runs count for the chance they had when last seen. "
                f"If no run without a verdict succeeds the rate is {percent(self.started)}; "
                f"if they all do, {percent(self.best_case)}."
            )
            if self.stuck:
                verb = "is" if self.stuck == 1 else "are"
                lines[-1] += f" {counted(self.stuck, 'open run')} {verb} stuck."
        elif self.counts["open"]:
            stuck = f" {self.stuck:,} of them {'is' if self.stuck == 1 else 'are'} stuck, with no verdict."
            lines.append(
                f"If the open runs never end the rate is {percent(self.started)}; "
                f"if they all succeed, {percent(self.best_case)}.{stuck * bool(self.stuck)}"
            )
        parts = [
            f"{text.points(v)} from {_CAUSES[k]}"
            for k, v in self.tax_by_cause.items()
            if abs(v) >= 5e-4
        ]
        if parts and not self.too_early:
            lines.append(
                f"The survivorship tax is {100 * self.tax:.1f} points: {', '.join(parts)}."
            )
            if self.aborted_status and self.tax_by_cause["aborted"] > self.tax / 2 > 0.005:
                word = self.aborted_status
                lines.append(
                    "If the aborted runs were cancelled because they were no longer needed, as CI "
                    "does with superseded runs, count them as withdrawn with "
                    f"statuses={{{word!r}: 'withdrawn'}} (--status {shlex.quote(word)}=withdrawn)."
                )
        if self.unrecorded:
            lines.append(
                f"{counted(self.unrecorded, 'launched run')} never wrote a row; they count as lost."
            )
        if not np.isnan(self.claimed):
            false = (
                ""
                if np.isnan(self.false_claims)
                else f"; {percent(self.false_claims)} of checked claims were false"
            )
            lines.append(
                f"{percent(self.claimed)} of runs claimed success and {percent(self.verified)} are verified{false}."
            )
        if self.recent is not None and self.recent.verdict in ("worse", "better"):
            lines.append(
                f"{DRIFT} {self.recent.verdict} than earlier ones at equal age "
                f"({text.points(self.recent.difference)} points), so this rate may not describe new runs."
            )
        if self.approximate:
            lines.append(
                f"The interval is approximate: the runs come from fewer than {FEW_CLUSTERS} jobs."
            )
        return lines

    def _finding(self) -> str:
        if self.too_early:
            again = (
                "" if self.look_again is None else f"; look again at {text.moment(self.look_again)}"
            )
            return f"Too early to tell: between {percent(self.low)} and {percent(self.high)} of runs will succeed{again}."
        if np.isnan(self.estimate):
            return (
                f"Between {percent(self.started)} and {percent(self.best_case)} of these runs will succeed; "
                "an estimate needs their start and end times."
            )
        sampled = "sampled; " * (self.sampling_rate != 1)
        interval = f"95% interval {percent(self.low)} to {percent(self.high)}"
        finding = f"About {percent(self.estimate)} of runs succeed ({sampled}{interval})"
        if not abs(self.tax) >= 5e-4:
            return finding + "."
        return f"{finding}, where counting only successes and failures shows {percent(self.naive)}."

    def to_frame(self) -> pd.DataFrame:
        """One row for each rate, with how it is counted."""
        rows = [(name, getattr(self, name), meaning) for name, meaning in _RATES.items()]
        return pd.DataFrame(rows, columns=["rate", "value", "definition"])

    def cells(self, rows: int = len(_RATES)) -> pd.DataFrame:
        cells = super().cells(rows)
        return cells.assign(rate=cells["rate"].str.replace("_", " "))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The rates side by side."""
        from ..display import plots

        rates = {
            name: getattr(self, name)
            for name in ("naive", "terminal", "best_case", "started", "estimate")
        }
        if self.too_early or np.isnan(self.estimate):
            title = self._finding().split(";")[0].rstrip(".")
        else:
            naive = (
                "" if np.isnan(self.naive) else f"; a dashboard would show {percent(self.naive)}"
            )
            title = f"{percent(self.estimate)} of runs succeed{naive}"
        return plots.rates(rates, (self.low, self.high), title, ax)


def gate(cohort: Cohort) -> float:
    """The age at which the hand rule gives up on an open run."""
    sample = cohort.sample
    timed = sample.weight * ((cohort.outcome != OPEN) & ~np.isnan(sample.duration))
    return GATE * ratio(np.nansum(sample.duration * timed), timed.sum())


def _by_hand(cohort: Cohort) -> tuple[float, float]:
    """The age gate and the settled window."""
    sample, weights, as_of = cohort.sample, cohort.weights, cohort.runs.as_of
    limit, age = gate(cohort), np.asarray(cohort.column("duration", cohort.open))
    if np.isnan(limit):
        return np.nan, np.nan
    gated = ratio(
        weights[SUCCEEDED],
        weights[:OPEN].sum() + sample.weight[cohort.open] @ ((age > limit) & cohort.followed),
    )
    longest = np.fmax.reduce(sample.duration, where=cohort.outcome != OPEN, initial=0.0)
    settled = sample.weight * (
        sample.start <= (np.nan if as_of is None else as_of.timestamp() - longest)
    )
    settled[cohort.open[~cohort.followed]] = 0.0
    return gated, ratio(settled[cohort.outcome == SUCCEEDED].sum(), settled.sum())


def _claims(cohort: Cohort) -> tuple[float, float]:
    """The weight of the runs that claimed success, and the share of checked claims that were false."""
    weight, passed = cohort.sample.weight, cohort.weights[SUCCEEDED]
    waiting = weight[cohort.open] @ (cohort.column("phase", cohort.open).codes == UNVERIFIED)
    if not cohort.has("verified"):
        return (passed + waiting if waiting else np.nan), np.nan
    false = weight @ (~cohort.column("verified")).to_numpy(bool, na_value=False)
    return passed + waiting + false, ratio(false, passed + false)


def _aborted_status(cohort: Cohort) -> str | None:
    """The commonest status of the aborted runs, unless runs with other outcomes have it too."""
    status = cohort.column("status")
    aborted = (cohort.outcome == ABORTED) & (status.codes >= 0)
    if not aborted.any():
        return None
    commonest = np.bincount(status.codes[aborted], cohort.sample.count[aborted]).argmax()
    if (status.codes[~aborted] == commonest).any():
        return None
    return str(status.categories[commonest])


def rate_of(cohort: Cohort, launched: int | None = None) -> SuccessRate:
    """The success rate of a cohort."""
    sample, weights, as_of = cohort.sample, cohort.weights, cohort.runs.as_of
    if launched is not None and not (
        isinstance(launched, Real) and round(sample.total) <= float(launched) < np.inf
    ):
        raise InputError(
            f"launched is {launched!r}, but the export holds {sample.total:,.0f} runs. Count the same window."
        )
    total = max(launched or 0, sample.total)
    recorded, (low, high) = float(cohort.successes[0]), cohort.interval
    # Runs with no row are one more way of not succeeding, and their share has its own sampling error.
    seen = sample.total / total
    estimate = recorded * seen
    if seen < 1:
        error = cohort.z * recorded * np.sqrt(seen * (1 - seen) / total)
        low, high = (
            float(np.clip(estimate + sign * np.hypot(seen * (end - recorded), error), 0, 1))
            for sign, end in ((-1, low), (1, high))
        )
    counting_only = np.isnan(recorded) and weights[OPEN] < sample.total
    naive, terminal = cohort.naive, cohort.terminal
    dropped = weights[TIMED_OUT] + weights[ABORTED]
    causes = {
        OUTCOMES[k]: (naive - terminal) * weights[k] / (dropped or 1) for k in (TIMED_OUT, ABORTED)
    }
    causes |= {"open": terminal - recorded, "unrecorded": recorded - estimate}
    counts = np.bincount(cohort.outcome, sample.count, len(OUTCOMES)).round().astype(int).tolist()
    too_early = cohort.too_early and not counting_only
    wait = (
        sample.tails[1].age if too_early and (cohort.live & cohort.followed).any() else 0.0
    )  # until the ages have doubled
    (age_gate, settled_window), (claimed, false_claims) = _by_hand(cohort), _claims(cohort)
    phase = cohort.column("phase", cohort.open).codes
    return SuccessRate(
        estimate=estimate,
        low=np.nan if counting_only else low,
        high=np.nan if counting_only else high,
        naive=naive,
        terminal=terminal,
        started=ratio(weights[SUCCEEDED], total),
        best_case=ratio(weights[SUCCEEDED] + weights[OPEN], total),
        tax=naive - estimate,
        tax_by_cause={name: float(part) for name, part in causes.items()},
        age_gate=age_gate,
        settled_window=settled_window,
        runs=sum(counts),
        counts=dict(zip(OUTCOMES, counts, strict=True)),
        stuck=round(sample.count[cohort.open] @ cohort.stuck),
        withdrawn=round(sample.count[cohort.open] @ (phase == WITHDRAWN)),
        unseen=round(sample.count[cohort.open] @ (phase == UNSEEN)),
        aborted_status=_aborted_status(cohort),
        unrecorded=round(total - sample.total),
        too_early=too_early,
        look_again=as_of + pd.Timedelta(np.ceil(wait), unit="s")
        if as_of is not None and wait
        else None,
        approximate=(sample.clusters or FEW_CLUSTERS) < FEW_CLUSTERS,
        sampling_rate=cohort.sampling_rate,
        claimed=float(claimed / total),
        verified=np.nan if np.isnan(claimed) else ratio(weights[SUCCEEDED], total),
        false_claims=false_claims,
        _cohort=cohort,
        **cohort.footer(),
    )


def success_rate(
    runs: Runs, by: str | None = None, *, launched: int | None = None
) -> SuccessRate | Grouped[SuccessRate]:
    """The share of all runs that will ever succeed, with a 95% interval.

    Each open run counts for the chance that its age earns it. That assumes young runs will behave as
    older ones did. The printed answer says so when recent runs differ.

    Args:
        by: A column. The answer is then a mapping from each label to its rate.
        launched: How many runs were launched, from an outside count. Those with no row count as lost.
    """
    if by is not None and launched is not None:
        raise InputError(
            "launched is one count for the whole export, so it cannot go with by=. Leave one out."
        )
    return answer(runs, by, lambda cohort: rate_of(cohort, launched))
