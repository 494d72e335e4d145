"""What token cap lets calls finish, and what does the present one cost?"""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arguments import check_fraction
from ..display import text
from ..display.text import counted, number, percent
from ..errors import InputError, quoted
from ..progress import progress
from ..reading.sheet import plain
from ..result import NO_LABEL, Grouped, Result, jsonable, ratio
from .calls import Calls
from .needed import MIN_FINISHERS, Needed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

QUANTILES = (0.5, 0.9, 0.95, 0.99)
_ABOUT_THE_BUDGET = ("budget", "reasoning", "length", "token", "truncat")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TokenBudget(Result):
    """The tokens that calls need, reasoning included."""

    #: The cap under which the share `target` of calls finish, its range, and whether it is past all evidence.
    cap: float
    low: float
    high: float
    extrapolated: bool
    target: float
    #: The most common cap in the log, and the share of calls that their cap did not stop.
    usual_cap: float
    completion_rate: float
    calls: int
    counts: dict[str, int]
    reasoning_share: float
    #: The output tokens of replies with no text and no tool call, and their share of all output.
    empty_tokens: float
    empty_share: float
    #: How many calls that reasoning exhausted the log filed under each other error label.
    misfiled: dict[str, int]
    #: The usual cap, one high cap, and double-and-retry up to it: completion rate, tokens and cost a call.
    strategies: pd.DataFrame
    _needed: Needed | None
    _logged: np.ndarray

    formats = {"quantile": lambda q: f"p{100 * q:g}", "completion_rate": percent}
    quantity = "Token cap needed"
    headline = dict.fromkeys(("cap", "low", "high"), number) | {
        "extrapolated": text.yes_no,
        "completion_rate": percent,
        "reasoning_share": percent,
        "calls": number,
    }

    def quantile(self, q: float) -> float:
        """The tokens within which the share `q` of calls finish. Past the highest cap it is extrapolated."""
        check_fraction(q, "q")
        return np.nan if self._needed is None else self._needed.quantile(q)

    def interval(self, q: float) -> tuple[float, float]:
        """The range of `quantile(q)`."""
        check_fraction(q, "q")
        return (np.nan, np.nan) if self._needed is None else self._needed.bounds(q)

    def to_frame(self) -> pd.DataFrame:
        """Quantiles of the tokens needed with their ranges, beside those of the tokens `logged`."""
        rows = [
            (
                q,
                self.quantile(q),
                *self.interval(q),
                self._needed.extrapolated(q),
                np.quantile(self._logged, q, method="inverted_cdf"),
            )
            for q in sorted({*QUANTILES, self.target})
            if self._needed is not None
        ]
        return pd.DataFrame(
            rows, columns=["quantile", "tokens", "low", "high", "extrapolated", "logged"]
        )

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"quantiles": jsonable(self.to_frame())}

    def sentences(self) -> list[str]:
        goal = f"{100 * self.target:g}% of calls"
        if np.isnan(self.cap):
            lines = [
                f"No cap for {goal} can be given: fewer than {MIN_FINISHERS} finished. Raise the cap and log more."
            ]
        else:
            basis = (
                "extrapolated past the highest cap seen; range"
                if self.extrapolated
                else "95% interval"
            )
            span = (
                f"{number(self.low)} to {number(self.high)}"
                if self.high >= 0
                else f"from {number(self.low)}"
            )
            lines = [f"A cap of {number(self.cap)} tokens lets {goal} finish ({basis} {span})."]
        lines.append(text.tallied(self.counts, "call") + ".")
        if self.completion_rate < 1:
            lines.append(f"The cap stopped {percent(1 - self.completion_rate)} of them.")
        if self.counts["budget_exhausted"]:
            lines[-1] += (
                f" In {counted(self.counts['budget_exhausted'], 'call')}, reasoning left no room for an answer."
            )
        if self.misfiled:
            labels = ", ".join(
                f"{n:,} as {text.label(label)}" for label, n in list(self.misfiled.items())[:5]
            )
            lines.append(
                f"The log filed {sum(self.misfiled.values()):,} of those as something else: {labels}."
            )
        if self.reasoning_share > 0:
            lines.append(
                f"Reasoning is {percent(self.reasoning_share)} of the output, where it is counted."
            )
        if self.empty_tokens:
            lines.append(
                f"Empty replies used {number(self.empty_tokens)} tokens, {percent(self.empty_share)} of all output."
            )
        if (
            len(self.strategies) == 3
            and (extra := self.strategies["tokens"][2] / self.strategies["tokens"][1] - 1) > 0
        ):
            lines.append(
                f"Double-and-retry finishes as many calls as one high cap, for {extra:.0%} more tokens."
            )
        return lines

    def in_full(self, groups: Result | None = None) -> str:
        """The sentences with every table, and that of some groups, as text."""
        tables = [
            self.cells(),
            text.formatted(self.strategies, self.formats),
            *([groups.cells(100)] if groups else []),
        ]
        blocks = [text.table(cells).split("\n") for cells in tables if len(cells)]
        return "\n\n".join(
            "\n".join(map(text.printable, lines))
            for lines in (self.sentences(), *blocks, self.footer())
            if lines
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """The share of calls that finish under each cap."""
        from ..display import curves

        needed, seen, beyond = self._needed, pd.Series(dtype=float), pd.DataFrame()
        if needed is not None:
            seen = pd.Series(1 - needed.survival, needed.tokens)
            if self.extrapolated and not np.isnan(self.cap):
                levels = 1 - np.geomspace(needed.beyond * 0.999, 1 - self.target, 30)
                rows = [(*needed.bounds(q), needed.quantile(q)) for q in levels]
                beyond = pd.DataFrame(rows, levels, ["low", "high", "point"])
        title = self.sentences()[0].split(" (")[0].split(":")[0] + ", by extrapolation" * bool(
            len(beyond)
        )
        return curves.tokens(seen, beyond, self.usual_cap, title, ax)


def _strategies(
    needed: Needed | None, usual: float, goal: float, price: float | None
) -> pd.DataFrame:
    """A retry is taken to need as many tokens as the attempt before it, and each failed rung is paid for."""
    rows = []
    if needed is not None and usual > 0:
        rows.append(("the usual cap", usual, 1 - needed.unfinished(usual), needed.spent(usual)))
        if goal > usual:
            rungs = usual * 2 ** np.arange(np.ceil(np.log2(goal / usual)))
            done, tokens = 1 - needed.unfinished(goal), needed.spent(goal)
            wasted = sum(rung * needed.unfinished(rung) for rung in rungs)
            rows += [
                ("one high cap", goal, done, tokens),
                ("double and retry", goal, done, tokens + wasted),
            ]
    frame = pd.DataFrame(rows, columns=["strategy", "cap", "completion_rate", "tokens"])
    frame["extrapolated"] = [
        needed is not None and needed.beyond > 0 and cap > needed.edge for cap in frame["cap"]
    ]
    return frame if price is None else frame.assign(cost=frame["tokens"] * price / 1e6)


def _budget(
    table: pd.DataFrame, notes: list[str], target: float, price: float | None
) -> TokenBudget:
    kind, capped, output = (
        table["kind"],
        table["capped"].to_numpy(bool),
        table["output_tokens"].to_numpy(),
    )
    weight = table["weight"].fillna(1.0).to_numpy() if "weight" in table else np.ones(len(table))
    tokens = np.where(np.isnan(output) & capped, table["max_tokens"], output)
    # A call that broke off, for any reason, needed at least what it had used.
    finished = ~capped & ~kind.isin(["error", "unfinished", "truncated"]).to_numpy()
    usable = ~np.isnan(tokens) & (finished | (tokens > 0)) & (weight > 0)
    needed = Needed(tokens[usable], finished[usable], weight[usable]) if usable.any() else None
    if uncounted := int(np.isnan(tokens).sum()):
        notes = [
            *notes,
            f"{uncounted:,} calls have no token count, and say nothing about the tokens needed.",
        ]
    if (weight != 1).any():
        notes = [
            *notes,
            f"Sampled: {len(table):,} recorded calls stand for {weight.sum():,.0f}. Shares are weighted to match.",
        ]

    spent, reasoning = np.nan_to_num(tokens) * weight, table["reasoning_tokens"].to_numpy()
    told = ~np.isnan(reasoning + output)
    empty = spent[kind.isin(["budget_exhausted", "empty"])].sum()
    caps = (
        table["max_tokens"][capped]
        if table["max_tokens"][capped].notna().any()
        else table["max_tokens"]
    )
    usual = float(caps.mode().max())
    cap = np.nan if needed is None else float(np.ceil(needed.quantile(target)))
    low, high = (np.nan, np.nan) if needed is None else needed.bounds(target)
    labels = (
        table["error"][kind == "budget_exhausted"].value_counts().items()
        if "error" in table
        else ()
    )
    return TokenBudget(
        cap=cap,
        low=low,
        high=high,
        extrapolated=needed is not None and needed.extrapolated(target),
        target=target,
        usual_cap=usual,
        completion_rate=1 - ratio(weight[capped].sum(), weight.sum()),
        calls=len(table),
        counts={name: int(n) for name, n in kind.value_counts(sort=False).items()},
        reasoning_share=ratio(
            (np.minimum(reasoning, output) * weight)[told].sum(), spent[told].sum()
        ),
        empty_tokens=float(empty),
        empty_share=ratio(empty, spent.sum()),
        misfiled={
            name: int(n)
            for name, n in labels
            if n and not any(word in plain(name) for word in _ABOUT_THE_BUDGET)
        },
        strategies=_strategies(needed, usual, cap, price),
        _needed=needed,
        _logged=tokens[usable],
        notes=notes,
    )


def token_budget(
    calls: Calls, by: str | None = None, *, target: float = 0.99, price: float | None = None
) -> TokenBudget | Grouped[TokenBudget]:
    """The distribution of tokens that calls need, and the cap that lets a `target` share of them finish.

    A call stopped by its cap needed more than it got, so it is right-censored. Caps may differ between
    calls, as long as they were not chosen by how hard each call looked.

    Args:
        by: A column such as `model`.
        price: The price of a million output tokens, to give each strategy's cost.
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
            return _budget(calls.table, calls.notes, target, price)
        if not isinstance(by, str) or by not in calls.table:
            raise InputError(
                f"There is no column {quoted(by)} to group by. These calls have: {', '.join(calls.table)}."
            )
        parts = calls.table.groupby(by, observed=True, dropna=False, sort=False)
        groups = {
            NO_LABEL if pd.isna(label) else label: _budget(part, calls.notes, target, price)
            for label, part in parts
        }
        return Grouped(by=by, groups=groups, notes=calls.notes)
