"""Caps that were not logged, from where calls pile up."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..reading.tally import Tally

#: A reply whose reasoning count is within this of its output count had no room for text.
NO_TEXT = 2


def _piles(output: pd.Series) -> list[float]:
    """Counts at which far more calls stop than just below: the largest count, and round ones."""
    tokens, calls = np.unique(output, return_counts=True)
    below = np.cumsum(calls) - calls
    usual = (below - below[np.searchsorted(tokens, 0.9 * tokens)]) / (0.1 * tokens)
    plausible = (tokens == tokens[-1]) | (
        (tokens >= 256) & ((tokens % 100 == 0) | (tokens % 128 == 0))
    )
    tall = calls >= np.maximum(max(3, 0.005 * len(output)), 10 * usual)
    # Where every count is round, roundness says nothing.
    plausible &= (plausible.mean() < 0.5) | (tokens == tokens[-1])
    return tokens[plausible & tall & (calls < len(output))].tolist()


def find_caps(table: pd.DataFrame, tally: Tally) -> None:
    """Fill in `max_tokens` for each model, and where no finish reason says so, which calls it stopped."""
    silent = table["finish_reason"].isna() & table["kind"].isin(
        ["answer", "empty", "truncated", "budget_exhausted"]
    )
    if silent.any():
        tally.notes.append(
            f"{int(silent.sum()):,} calls have no finish reason, and count as finished unless at their cap."
        )
    unknown = table[table["max_tokens"].isna() & (table["output_tokens"] > 0)]
    inferred: set[float] = set()
    for _, calls in unknown.groupby(
        unknown.get("model", np.zeros(len(unknown))), observed=True, dropna=False
    ):
        output = calls["output_tokens"]
        piled = silent[calls.index] & output.isin(_piles(output))
        if piled.any():
            thought = (output - calls["reasoning_tokens"])[piled] <= NO_TEXT
            table.loc[thought.index, "kind"] = np.where(thought, "budget_exhausted", "truncated")
            table.loc[thought.index, "capped"] = True
        stops = output[calls["capped"] | piled].sort_values(ascending=False)
        caps = stops.groupby((stops < 0.98 * stops.shift()).cumsum()).transform("max")
        caps = caps[caps.duplicated(keep=False)]  # one call is no pile
        table.loc[caps.index, "max_tokens"] = caps
        if caps.nunique() == 1 and output.max() <= caps.max():
            table.loc[calls.index, "max_tokens"] = caps.max()
        inferred |= set(caps)
    if inferred:
        listed = ", ".join(f"{cap:,.0f}" for cap in sorted(inferred)[-5:])
        tally.notes.append(
            f"The cap was not logged. It was inferred from where calls pile up: {listed} tokens."
        )
