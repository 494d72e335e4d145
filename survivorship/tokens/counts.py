"""Output tokens, corrected to include reasoning wherever other counts show that it was left out."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..reading.names import listed
from ..reading.tally import Tally
from .diagnosis import WHOLE_CAP

_EVIDENCE = ["input_tokens", "cache_read_tokens", "cache_write_tokens", "total_tokens"]


def with_reasoning_included(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """The table with all that was generated in `output_tokens`, and no counts of input."""
    if table["total_tokens"].notna().any():
        _add_hidden_reasoning(table, tally)
    if (table["reasoning_tokens"] > table["output_tokens"]).any():
        _add_reasoning_counted_apart(table, tally)
    return table.drop(columns=_EVIDENCE)


def model_codes(table: pd.DataFrame) -> np.ndarray:
    """A number for each call's model. Calls that name none share one."""
    if "model" not in table:
        return np.zeros(len(table), int)
    return table["model"].cat.codes.to_numpy()


def _add_hidden_reasoning(table: pd.DataFrame, tally: Tally) -> None:
    """Total - prompt is what was generated, whatever the count of output says."""
    prompt = table["input_tokens"]
    output = table["output_tokens"]
    total = table["total_tokens"]

    # Some logs count cached input in the total, but not in the prompt.
    cached = table["cache_read_tokens"].fillna(0) + table["cache_write_tokens"].fillna(0)
    is_apart = (cached > prompt) | (prompt + cached + output == total)
    generated = total - prompt - cached.where(is_apart, 0)

    # Every call has a prompt, and none goes past its cap. Such a total holds something else.
    is_credible = (prompt > 0) & ~(WHOLE_CAP * generated > table["max_tokens"])
    hidden = (generated - output).where(is_credible & (generated > output))
    fills_a_blank = is_credible & output.isna() & (generated >= 0)
    table["output_tokens"] = output.mask(hidden.notna() | fills_a_blank, generated)
    table["reasoning_tokens"] = np.fmax(table["reasoning_tokens"], hidden)
    tally.note(
        hidden.count(),
        "In {} calls, the total less the prompt is more than the output. "
        "The difference counts as reasoning.",
    )


def _add_reasoning_counted_apart(table: pd.DataFrame, tally: Tally) -> None:
    """A part cannot exceed the whole. Where a model's reasoning does, it was counted apart."""
    reasoning = table["reasoning_tokens"]
    output = table["output_tokens"]
    has_reasoning = reasoning > 0
    model = model_codes(table)

    excess = (reasoning - output).where(has_reasoning).groupby(model)
    is_apart = has_reasoning & ((excess.transform("sum") > 0) | (excess.transform("median") > 0))

    # An output that fills the cap has left nothing out.
    cap = table["max_tokens"]
    is_apart &= ~(output >= WHOLE_CAP * cap)

    # Where the cap covers reasoning, a sum that passes it shows that the counts overlap after all.
    overshoots = (is_apart & (WHOLE_CAP * (output + reasoning) > cap)).groupby(model)
    is_uncovered = (is_apart & (WHOLE_CAP * reasoning > cap)).groupby(model)
    is_apart &= ~overshoots.transform("any") | is_uncovered.transform("any")
    table["output_tokens"] = output.mask(is_apart, output.fillna(0) + reasoning)

    models = table["model"][is_apart].dropna().unique() if "model" in table else []
    whose = f" of {listed(models, 5)}" if len(models) else ""
    tally.note(
        is_apart.sum(),
        f"In {{}} calls{whose}, reasoning is added to the output. "
        "It exceeds the output on the whole, so the provider counts it apart.",
    )
