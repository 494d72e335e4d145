"""From a table of calls to the cap to set, and what that advice rests on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from .arrays import largest
from .grouping import cluster_codes
from .retried_calls import Entries, find_entries
from .token_curve import TokenSample
from .tokens import TokensNeeded, tokens_needed

#: A call that broke off, for any reason, needed at least what it had used.
_BROKE_OFF = ("error", "unfinished", "truncated", "other")
#: Calls that share one of these are alike. The first that the log repeats makes the clusters.
_CLUSTERS = ("prompt_id", "job_id")
#: Fewer prompts than this are the whole workload, and not a sample of one.
FEWEST_CLUSTERS = 5
#: A cap is judged by its own calls once it has this many. Some clients compute one for each call.
_FEWEST_AT_A_CAP = 5


class Evidence(NamedTuple):
    """The calls that say something about the tokens needed, and how they were chosen."""

    sample: TokenSample
    #: The cap of each call in the sample.
    cap: np.ndarray
    entries: Entries
    #: The column whose ids repeat, if there is one, and how many ids it has.
    clustered_by: str | None
    clusters: int


class Advice(NamedTuple):
    """The cap to set. See `TokenBudget` for each field."""

    basis: str
    cap: float = np.nan
    low: float = np.nan
    high: float = np.nan
    next_cap: float = np.nan
    highest_count: float = np.nan
    finished_share: float = np.nan
    failing_cap: float = np.nan


def gather_evidence(table: pd.DataFrame, weight: np.ndarray) -> Evidence:
    """The sample in a table of calls."""
    capped = table["capped"].to_numpy(bool)
    output = table["output_tokens"].to_numpy()
    cap = table["max_tokens"].to_numpy()
    finished = ~capped & ~table["kind"].isin(_BROKE_OFF).to_numpy()
    # A call that its cap stopped needed more than the cap, even if the log counted fewer tokens.
    tokens = np.where(capped, np.fmax(output, cap), output)

    entries = find_entries(table, tokens)
    clustered_by, cluster = _clusters(table)
    clusters = int(cluster.max()) + 1
    if clusters < FEWEST_CLUSTERS:
        cluster = np.arange(len(table))

    # A retry that ends within the cap before it was never at risk.
    is_at_risk = (tokens > entries.tokens) | (finished & (tokens == 0) & (entries.tokens == 0))
    usable = is_at_risk & (weight > 0)
    sample = TokenSample(tokens, finished, weight, entries.tokens, cluster).take(usable)
    return Evidence(sample, cap[usable], entries, clustered_by, clusters)


def advise(evidence: Evidence, needed: TokensNeeded | None, target: float) -> Advice:
    """The cap for the share `target` of calls. It is above every cap that is failing that target.

    Where caps differ, the calls under one of them may be longer than the rest. The advice is then
    for those calls.
    """
    if needed is None:
        return Advice("too_few_finished")
    advice = _advice_from(needed, target)
    if advice.basis == "too_few_finished" and evidence.sample.finished.all():
        return advice._replace(next_cap=np.nan)  # more calls would help, and another cap would not
    failing_cap = _highest_failing_cap(evidence, target)
    if not advice.cap <= failing_cap:
        return advice
    own_calls = (evidence.cap == failing_cap) & (evidence.sample.entry == 0)
    of_own_calls = tokens_needed(evidence.sample.take(own_calls))
    return _advice_from(of_own_calls, target)._replace(failing_cap=failing_cap)


def _advice_from(needed: TokensNeeded, target: float) -> Advice:
    estimate = float(np.ceil(needed.quantile(target)))
    low, high = needed.interval(target)
    highest = needed.highest_count
    finished_share = 1 - float(needed.survival[-1])
    known = Advice("observed", estimate, low, high, np.nan, highest, finished_share)

    if not needed.is_extrapolated(target):
        return known
    if np.isnan(needed.tail.scale):
        return known._replace(basis="too_few_finished", next_cap=2 * highest)
    if np.isnan(estimate):
        return known._replace(basis="out_of_reach", cap=2 * highest, next_cap=2 * highest)
    basis = "too_few_calls" if finished_share >= target else "extrapolated"
    return known._replace(basis=basis, next_cap=estimate)


def _clusters(table: pd.DataFrame) -> tuple[str | None, np.ndarray]:
    for name in _CLUSTERS:
        if name in table:
            cluster = cluster_codes(table[name])
            if cluster.max() + 1 < len(table):
                return name, cluster
    return None, np.arange(len(table))


def _highest_failing_cap(evidence: Evidence, target: float) -> float:
    """The highest cap under which less than `target` of its own first tries finished, or NaN."""
    sample = evidence.sample
    stopped = ~sample.finished & (sample.tokens >= evidence.cap)
    counts = (sample.entry == 0) & (sample.finished | stopped) & ~np.isnan(evidence.cap)
    cap, caps = pd.factorize(evidence.cap[counts])
    weight = sample.weight[counts]
    stopped_share = np.bincount(cap, weight * stopped[counts]) / np.bincount(cap, weight)
    is_failing = 1 - stopped_share < target
    return largest(caps, is_failing & (np.bincount(cap) >= _FEWEST_AT_A_CAP))
