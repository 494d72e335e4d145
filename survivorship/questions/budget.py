"""What token cap lets calls finish, and what does the present one cost?"""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd

from ..arguments import check_fraction
from ..errors import InputError, quoted
from ..estimation.arrays import ratio
from ..estimation.grouping import rows_by_label
from ..estimation.tokens import TokensNeeded, tokens_needed
from ..progress import progress
from ..result import INTERNAL, Grouped, Result
from ..tokens.calls import Calls
from .asking import check_column, sampling_notes

QUANTILES = (0.5, 0.9, 0.95, 0.99)
#: An error label with one of these in it already blames the budget.
_ABOUT_THE_BUDGET = ("budget", "reasoning", "length", "token", "truncat")
#: A call that broke off, for any reason, needed at least what it had used.
_BROKE_OFF = ("error", "unfinished", "truncated")
_EMPTY = ("budget_exhausted", "empty")


def token_budget(
    calls: Calls, by: str | None = None, *, target: float = 0.99, price: float | None = None
) -> TokenBudget | Grouped[TokenBudget]:
    """The distribution of the tokens that calls need, and the cap that lets most of them finish.

    A call stopped by its cap needed more than it got, so it is right-censored. Caps may differ
    between calls, as long as they were not chosen by how hard each call looked.

    Parameters
    ----------
    calls : Calls
        From `read_calls`.
    by : str, optional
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
        check_column(by, calls.table, "calls")
        groups = {
            label: _budget_of(calls.table.take(rows), calls.notes, target, price)
            for label, rows in rows_by_label(calls.table[by]).items()
        }
        return Grouped(by=by, groups=groups, notes=calls.notes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TokenBudget(Result):
    """The tokens that calls need, reasoning included.

    Attributes
    ----------
    cap, low, high : float
        The cap under which the share `target` of calls finish, and its range.
    extrapolated : bool
        Whether that cap is past the highest count seen.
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
        The share of output that is reasoning, where it is counted.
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
    extrapolated: bool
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
            Past the highest count seen, it is extrapolated.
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
    finished = ~capped & ~table["kind"].isin(_BROKE_OFF).to_numpy()

    usable = ~np.isnan(tokens) & (finished | (tokens > 0)) & (weight > 0)
    needed = None
    cap = low = high = np.nan
    if usable.any():
        needed = tokens_needed(tokens[usable], finished[usable], weight[usable])
        cap = float(np.ceil(needed.quantile(target)))
        low, high = needed.interval(target)

    spent = np.nan_to_num(tokens) * weight
    empty_tokens = float(spent[table["kind"].isin(_EMPTY)].sum())
    reasoning = np.minimum(table["reasoning_tokens"].to_numpy(), output) * weight
    usual_cap = _usual_cap(table)
    return TokenBudget(
        cap=cap,
        low=low,
        high=high,
        extrapolated=needed is not None and needed.is_extrapolated(target),
        target=target,
        usual_cap=usual_cap,
        completion_rate=1 - ratio(weight[capped].sum(), weight.sum()),
        calls=len(table),
        counts={kind: int(calls) for kind, calls in table["kind"].value_counts(sort=False).items()},
        reasoning_share=ratio(np.nansum(reasoning), spent[~np.isnan(reasoning)].sum()),
        empty_tokens=empty_tokens,
        empty_share=ratio(empty_tokens, spent.sum()),
        misfiled=_misfiled(table),
        strategies=_strategies(needed, usual_cap, cap, price),
        quantiles=_quantiles(needed, tokens[usable], target),
        needed=needed,
        notes=[*notes, *_own_notes(tokens, weight)],
    )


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
    for q in sorted({*QUANTILES, target}):
        as_logged = np.quantile(logged, q, method="inverted_cdf")
        low, high = needed.interval(q)
        rows.append((q, needed.quantile(q), low, high, needed.is_extrapolated(q), as_logged))
    return pd.DataFrame(rows, columns=columns)


def _strategies(
    needed: TokensNeeded | None, usual_cap: float, high_cap: float, price: float | None
) -> pd.DataFrame:
    rows = []
    if needed is not None and usual_cap > 0:
        rows.append(_strategy("the usual cap", needed, usual_cap))
        if high_cap > usual_cap:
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
