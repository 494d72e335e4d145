"""What token cap lets calls finish, and what does the present one cost?"""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd

from ..arguments import check_fraction
from ..errors import InputError, quoted
from ..estimation.arrays import ratio
from ..estimation.token_advice import FEWEST_CLUSTERS, Evidence, advise, gather_evidence
from ..estimation.tokens import TokensNeeded, tokens_needed
from ..progress import progress
from ..result import INTERNAL, Grouped, Result
from ..tokens.calls import Calls
from ..tokens.kinds import doubts
from .asking import By, checked_columns, name_of, rows_by_labels, sampling_notes

QUANTILES = (0.5, 0.9, 0.95, 0.99)
#: An error label with one of these in it already blames the budget.
_ABOUT_THE_BUDGET = ("budget", "reasoning", "length", "token", "truncat")
_EMPTY = ("budget_exhausted", "empty")
_RETRIES_SHOWN_BY = {
    "request_id": "by their request ids",
    "attempt": "by their attempt numbers",
    "caps": "since each higher cap has about as many calls as the one below it stopped",
}


def token_budget(
    calls: Calls, by: By | None = None, *, target: float = 0.99, price: float | None = None
) -> TokenBudget | Grouped[TokenBudget]:
    """The distribution of the tokens that calls need, and the cap that lets most of them finish.

    A call stopped by its cap needed more than it got, so it is right-censored. Caps may differ
    between calls, as long as they were not chosen by how hard each call looked. A retry of a
    capped call is a further step of one request, and calls that share a prompt or a job are not
    taken to be independent.

    Parameters
    ----------
    calls : Calls
        From `read_calls`.
    by : str or list of str, optional
        A column such as `model`, to answer for each of its labels.
    target : float
        The share of calls that should finish.
    price : float, optional
        The price of a million output tokens, to give each strategy's cost.

    Returns
    -------
    TokenBudget, or with `by` a Grouped of them

    Examples
    --------
    >>> import survivorship as sv
    >>> budget = sv.token_budget(sv.read_calls(sv.example("calls")))
    >>> budget.usual_cap, budget.cap > budget.usual_cap
    (4096.0, True)
    """
    if not isinstance(calls, Calls):
        raise InputError(
            f"Expected calls, not {type(calls).__name__}. Pass it through read_calls() first."
        )
    if price is not None and not (isinstance(price, Real) and 0 <= float(price) < np.inf):
        raise InputError(f"price must be a number from 0 up, not {quoted(price)}.")
    check_fraction(target, "target")
    with progress("Estimating"):
        if by is None:
            return _budget_of(calls.table, calls.notes, target, price)
        names = checked_columns(by, calls.table, "calls")
        groups = {}
        for label, rows in rows_by_labels({name: calls.table[name] for name in names}).items():
            table = calls.table.take(rows)
            groups[label] = _budget_of(table, doubts(table), target, price)
        sizes = {label: budget.calls for label, budget in groups.items()}
        return Grouped(by=name_of(by), groups=groups, sizes=sizes, notes=calls.notes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TokenBudget(Result):
    """The tokens that calls need, reasoning included.

    Attributes
    ----------
    cap : float
        The cap to set so that the share `target` of calls finish. It is above any cap that is
        already failing that target, and NaN if too few calls finished.
    low, high : float
        The range of the cap that is needed. `high` is infinite where the log sets no bound.
    basis : str
        What `cap` rests on:

        - `observed`: the log shows it.
        - `extrapolated`: a cap stopped too many calls, so it comes from a fitted tail.
        - `too_few_calls`: the log is too short to show it, so it comes from a fitted tail.
        - `out_of_reach`: calls near the cap finish too seldom for any estimate. Some may never
          finish, and `cap` is only twice the highest count.
        - `too_few_finished`: there is nothing to fit.
    extrapolated : bool
        Whether the log falls short of showing that cap, so that `basis` is not `observed`.
    next_cap : float
        The cap to try, so that the next log shows more. NaN if no other cap would help.
    highest_count, finished_share : float
        The most tokens that a call reached, and the share of calls that finish within them.
    failing_cap : float
        NaN, unless the calls under one cap need more than the log as a whole would suggest. It is
        then that cap, and the attributes above are for those calls.
    target : float
        As given to `token_budget`.
    usual_cap : float
        The commonest cap in the log.
    completion_rate : float
        The share of calls that their cap did not stop.
    calls : int
        The number of calls.
    counts : dict
        The number of each kind.
    reasoning_share : float
        The share of output that is reasoning, where it is counted. NaN if the counts put it
        over 100%.
    empty_tokens, empty_share : float
        The output tokens of replies with no text and no tool call, and their share of all output.
    misfiled : dict
        How many calls that reasoning exhausted the log filed under each other error label.
    strategies : pandas.DataFrame
        The usual cap, one high cap, and double-and-retry up to it: for each, the
        `completion_rate`, and the `tokens` and `cost` of a call.
    quantiles : pandas.DataFrame
        See `to_frame`.

    Examples
    --------
    >>> import survivorship as sv
    >>> budget = sv.token_budget(sv.read_calls(sv.example("calls")))
    >>> budget.strategies["strategy"].tolist()
    ['the usual cap', 'one high cap', 'double and retry']
    """

    cap: float
    low: float
    high: float
    basis: str
    extrapolated: bool
    next_cap: float
    highest_count: float
    finished_share: float
    failing_cap: float
    target: float
    usual_cap: float
    completion_rate: float
    calls: int
    counts: dict[str, int]
    reasoning_share: float
    empty_tokens: float
    empty_share: float
    misfiled: dict[str, int]
    strategies: pd.DataFrame
    quantiles: pd.DataFrame
    #: None if no call has a token count.
    needed: TokensNeeded | None = field(metadata=INTERNAL)

    _summary = ("cap", "low", "high", "extrapolated", "completion_rate", "reasoning_share", "calls")

    def quantile(self, q: float) -> float:
        """The tokens within which a share of calls finish.

        Parameters
        ----------
        q : float
            The share, such as 0.95.

        Returns
        -------
        float
            Past the highest count seen, it is extrapolated. Far past it, it is NaN.
        """
        check_fraction(q, "q")
        return np.nan if self.needed is None else self.needed.quantile(q)

    def interval(self, q: float) -> tuple[float, float]:
        """The range of `quantile(q)`.

        Parameters
        ----------
        q : float
            The share, such as 0.95.

        Returns
        -------
        low, high : float
            A 95% interval, which past the highest count also spans shapes of the tail.
        """
        check_fraction(q, "q")
        if self.needed is None:
            return np.nan, np.nan
        low, high = self.needed.interval(q)
        return low, high

    def to_frame(self) -> pd.DataFrame:
        """For each `quantile`: the `tokens` needed, `low` and `high`, beside those `logged`."""
        return self.quantiles.copy()


def _budget_of(
    table: pd.DataFrame, notes: list[str], target: float, price: float | None
) -> TokenBudget:
    capped = table["capped"].to_numpy(bool)
    output = table["output_tokens"].to_numpy()
    weight = table["weight"].fillna(1.0).to_numpy() if "weight" in table else np.ones(len(table))
    tokens = np.where(np.isnan(output) & capped, table["max_tokens"], output)

    evidence = gather_evidence(table, weight)
    needed = tokens_needed(evidence.sample) if len(evidence.cap) else None
    advice = advise(evidence, needed, target)
    high_cap = np.nan if advice.basis == "out_of_reach" else advice.cap

    spent = np.nan_to_num(tokens) * weight
    empty_tokens = float(spent[table["kind"].isin(_EMPTY)].sum())
    usual_cap = _usual_cap(table)
    return TokenBudget(
        **advice._asdict(),
        extrapolated=needed is not None and advice.basis != "observed",
        target=target,
        usual_cap=usual_cap,
        completion_rate=1 - ratio(weight[capped].sum(), weight.sum()),
        calls=len(table),
        counts={kind: int(calls) for kind, calls in table["kind"].value_counts(sort=False).items()},
        reasoning_share=_reasoning_share(table, weight),
        empty_tokens=empty_tokens,
        empty_share=ratio(empty_tokens, spent.sum()),
        misfiled=_misfiled(table),
        strategies=_strategies(needed, usual_cap, high_cap, price),
        quantiles=_quantiles(needed, tokens[~np.isnan(tokens)], target),
        needed=needed,
        notes=[*notes, *_own_notes(tokens, weight), *_method_notes(evidence)],
    )


def _reasoning_share(table: pd.DataFrame, weight: np.ndarray) -> float:
    """NaN if the counts of reasoning add up to more than the output, and so are no part of it."""
    reasoning = table["reasoning_tokens"].to_numpy() * weight
    output = table["output_tokens"].to_numpy() * weight
    has_both = ~np.isnan(reasoning) & ~np.isnan(output)
    share = ratio(reasoning[has_both].sum(), output[has_both].sum())
    return share if share <= 1 else np.nan


def _usual_cap(table: pd.DataFrame) -> float:
    """The commonest cap among the calls that hit one, or else among all."""
    caps = table["max_tokens"][table["capped"].to_numpy(bool)]
    if caps.isna().all():
        caps = table["max_tokens"]
    return float(caps.mode().max())


def _misfiled(table: pd.DataFrame) -> dict[str, int]:
    if "error" not in table:
        return {}
    labels = table["error"][table["kind"] == "budget_exhausted"].value_counts()
    return {
        label: int(calls)
        for label, calls in labels[labels > 0].items()
        if not any(word in label.casefold() for word in _ABOUT_THE_BUDGET)
    }


def _quantiles(needed: TokensNeeded | None, logged: np.ndarray, target: float) -> pd.DataFrame:
    columns = ["quantile", "tokens", "low", "high", "extrapolated", "logged"]
    if needed is None:
        return pd.DataFrame([], columns=columns)
    rows = []
    levels = sorted({*QUANTILES, target})
    logged_quantiles = np.quantile(logged, levels, method="inverted_cdf")
    for q, as_logged in zip(levels, logged_quantiles, strict=True):
        low, high = needed.interval(q)
        rows.append((q, needed.quantile(q), low, high, needed.is_extrapolated(q), as_logged))
    return pd.DataFrame(rows, columns=columns)


def _strategies(
    needed: TokensNeeded | None, usual_cap: float, high_cap: float, price: float | None
) -> pd.DataFrame:
    rows = []
    if needed is not None and usual_cap > 0:
        # What the usual cap does is in the log, even where no call came near it.
        reached = min(usual_cap, needed.highest_count)
        completion_rate = 1 - needed.share_unfinished(reached)
        rows.append(
            ("the usual cap", usual_cap, completion_rate, needed.mean_spent(reached), False)
        )
        if high_cap > usual_cap and completion_rate < 1:
            wasted = needed.mean_wasted_by_doubling(usual_cap, high_cap)
            rows.append(_strategy("one high cap", needed, high_cap))
            rows.append(_strategy("double and retry", needed, high_cap, wasted))
    columns = ["strategy", "cap", "completion_rate", "tokens", "extrapolated"]
    table = pd.DataFrame(rows, columns=columns)
    if price is not None:
        table["cost"] = table["tokens"] * price / 1e6
    return table


def _strategy(
    name: str, needed: TokensNeeded, cap: float, wasted: float = 0.0
) -> tuple[str, float, float, float, bool]:
    completion_rate = 1 - needed.share_unfinished(cap)
    return name, cap, completion_rate, needed.mean_spent(cap) + wasted, needed.is_past_the_data(cap)


def _own_notes(tokens: np.ndarray, weight: np.ndarray) -> list[str]:
    notes = []
    uncounted = int(np.isnan(tokens).sum())
    if uncounted:
        notes.append(
            f"{uncounted:,} calls have no token count, and say nothing about the tokens needed."
        )
    if weight.any():
        notes += sampling_notes(len(weight), float(weight.sum()), "calls", "Shares")
    return notes


def _method_notes(evidence: Evidence) -> list[str]:
    notes = []
    if evidence.entries.shown_by:
        retries = np.count_nonzero(evidence.entries.tokens)
        reason = _RETRIES_SHOWN_BY[evidence.entries.shown_by]
        notes.append(
            f"{retries:,} calls are taken for retries, {reason}. "
            "Each counts only past the cap that stopped the try before it."
        )
    if evidence.clustered_by and evidence.clusters > 1:
        things = evidence.clustered_by.removesuffix("_id") + "s"
        if evidence.clusters < FEWEST_CLUSTERS:
            meaning = f"The ranges hold for these {things}, and not for new ones."
        else:
            meaning = "Calls that share one are alike, and the ranges allow for that."
        notes.append(f"The calls come from {evidence.clusters:,} {things}. {meaning}")
    return notes
