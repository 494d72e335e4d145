"""What piles of calls show: caps that were not logged, and calls that a cap stopped unlabelled.

The tokens that calls need are spread out, so many calls with one count were stopped there.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..reading.tally import Tally
from .counts import model_codes
from .diagnosis import WHOLE_CAP

#: A pile is this many times as tall as the counts just below it.
_TALLER = 10
#: "Just below" reaches down to this share of a count.
_JUST_BELOW = 0.9
#: Two calls with one count can be chance, unless that count is known to be their cap.
_FEWEST_AT_A_LOGGED_CAP = 2
_FEWEST_ELSEWHERE = 3
#: In a large log, so small a share of calls can have one count by chance.
_SMALLEST_SHARE = 0.005
#: Servers may stop this many tokens short of the cap.
_SLACK = 2
#: Below this, a round count is as likely to be a stock answer as a cap.
_SMALLEST_ROUND_CAP = 256
#: So many distinct counts show whether round ones are rare.
_FEWEST_COUNTS = 10


def in_a_pile(table: pd.DataFrame, is_candidate: np.ndarray, is_suspect: np.ndarray) -> np.ndarray:
    """Which of the candidates, the calls not labelled as capped, lie in a pile at a cap.

    A suspect is a call with no finish reason or no content, and it takes less evidence.
    """
    output = table["output_tokens"].to_numpy()
    cap = table["max_tokens"].to_numpy()
    piled = _piled_at_logged_caps(output, cap, is_candidate)
    for rows in _rows_with_no_cap(table):
        caps = _piles_on_top(output[rows], is_suspect[rows])
        piled[rows] = np.isin(output[rows], caps) & is_suspect[rows]
        candidates = rows[is_candidate[rows]]
        piled[candidates] |= np.isin(output[candidates], _round_piles(output[candidates]))
    return piled & is_candidate


def reached_the_cap(table: pd.DataFrame, is_candidate: np.ndarray) -> np.ndarray:
    """Which of the candidates, the calls with no label at all, were stopped by their logged cap.

    Some servers stop a little short of it. Some calls also end there by themselves, and they are
    believed if they are about as dense there as just below.
    """
    output = table["output_tokens"].to_numpy()
    cap = table["max_tokens"].to_numpy()
    reached = is_candidate & (output >= WHOLE_CAP * cap)

    rows = np.flatnonzero(is_candidate & (output >= _JUST_BELOW * cap) & (output < cap - _SLACK))
    which = pd.factorize(cap[rows])[0]
    density = np.bincount(which, reached[rows]) / (1 - WHOLE_CAP)
    usual = np.bincount(which, ~reached[rows]) / (WHOLE_CAP - _JUST_BELOW)
    reached[rows] &= (density > 2 * usual)[which]
    return reached


def fill_in_caps(table: pd.DataFrame, tally: Tally) -> None:
    """Set `max_tokens` where it was not logged, from where each model's capped calls stopped."""
    output = table["output_tokens"].to_numpy()
    capped = table["capped"].to_numpy()
    max_tokens = table["max_tokens"].to_numpy(copy=True)
    inferred: set[float] = set()
    for rows in _rows_with_no_cap(table):
        stopped = rows[capped[rows]]
        stops = pd.Series(output[stopped], stopped).sort_values(ascending=False)
        begins_a_pile = stops < WHOLE_CAP * stops.shift()
        caps = stops.groupby(begins_a_pile.cumsum()).transform("max")
        caps = caps[caps.duplicated(keep=False)]  # one call is no pile
        max_tokens[caps.index] = caps
        if caps.nunique() == 1 and output[rows].max() <= caps.max():
            max_tokens[rows] = caps.max()
        inferred.update(caps.unique())

    table["max_tokens"] = max_tokens
    highest = ", ".join(f"{cap:,.0f}" for cap in sorted(inferred)[-5:])
    tally.note(
        len(inferred),
        f"The cap was not logged. It was inferred from where calls pile up: {highest} tokens.",
    )


def _rows_with_no_cap(table: pd.DataFrame) -> list[np.ndarray]:
    """The positions of the calls that have tokens and no logged cap, model by model."""
    rows = np.flatnonzero(table["max_tokens"].isna() & (table["output_tokens"] > 0))
    of_model = pd.Series(rows).groupby(model_codes(table)[rows]).indices
    return [rows[positions] for positions in of_model.values()]


def _piled_at_logged_caps(
    output: np.ndarray, cap: np.ndarray, is_candidate: np.ndarray
) -> np.ndarray:
    rows = np.flatnonzero(is_candidate & (output >= _JUST_BELOW * cap) & (output <= cap))
    caps, which = np.unique(cap[rows], return_inverse=True)
    is_at_cap = output[rows] >= np.maximum(cap[rows] - _SLACK, WHOLE_CAP * cap[rows])
    at_cap = np.bincount(which, is_at_cap)
    usual = np.bincount(which, ~is_at_cap) / np.maximum((1 - _JUST_BELOW) * caps, 1)

    is_pile = at_cap >= np.maximum(_FEWEST_AT_A_LOGGED_CAP, _TALLER * usual)
    piled = np.zeros(len(output), bool)
    piled[rows] = is_at_cap & is_pile[which]
    return piled


def _piles(output: np.ndarray) -> pd.DataFrame:
    """For each distinct count: its `calls`, and whether it `stands_out` and `is_round`."""
    tokens, calls = np.unique(output, return_counts=True)
    calls_below = np.cumsum(calls) - calls
    just_below = calls_below - calls_below[np.searchsorted(tokens, _JUST_BELOW * tokens)]
    usual = just_below / ((1 - _JUST_BELOW) * tokens)
    is_tall = calls >= np.maximum(_SMALLEST_SHARE * len(output), _TALLER * usual)
    is_round = (tokens >= _SMALLEST_ROUND_CAP) & ((tokens % 100 == 0) | (tokens % 128 == 0))
    columns = {"calls": calls, "stands_out": is_tall & (calls < len(output)), "is_round": is_round}
    return pd.DataFrame(columns, tokens)


def _piles_on_top(output: np.ndarray, is_suspect: np.ndarray) -> list[float]:
    """The highest count, if it is enough of a pile to convict the suspects in it."""
    top = _piles(output).iloc[-1]
    suspects = np.sum(is_suspect & (output == output.max()))
    is_round_pair = top["is_round"] and suspects >= _FEWEST_AT_A_LOGGED_CAP
    is_pile = top["stands_out"] and (top["calls"] >= _FEWEST_ELSEWHERE or is_round_pair)
    return [output.max()] if is_pile else []


def _round_piles(output: np.ndarray) -> list[float]:
    """The round counts with a pile. Where counts are few or mostly round, that says nothing."""
    piles = _piles(output)
    if len(piles) < _FEWEST_COUNTS or piles["is_round"].mean() >= 0.5:
        return []
    is_pile = piles["stands_out"] & piles["is_round"] & (piles["calls"] >= _FEWEST_ELSEWHERE)
    return piles.index[is_pile].tolist()
