"""Temporal."""

from __future__ import annotations

import pandas as pd

from ...errors import InputError
from ..statuses import is_over
from ..system import System
from ..tally import Tally
from .common import DAY, column, within_retention

#: In the order of their numbers, from 1.
_STATES = {
    "RUNNING": "running",
    "COMPLETED": "succeeded",
    "FAILED": "failed",
    "CANCELED": "aborted",
    "TERMINATED": "aborted",
    "CONTINUED_AS_NEW": "running",
    "TIMED_OUT": "timed_out",
    "PAUSED": "running",
}
#: A namespace keeps closed runs for a day at the least.
_SHORTEST_RETENTION = 0.9 * DAY


def _prepare(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    if "created_at" not in table:
        raise InputError("This Temporal export has no start times. Export it again.")
    table["started_at"] = table["started_at"].fillna(table["created_at"])
    return table


def _finish(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    return _without_expired(_joined_chains(table, tally), tally)


def _joined_chains(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """A continue-as-new chain is one run: its first start, and its last status and end."""
    table = table.assign(_chain=column(table, "_chain"))
    table = table.sort_values(["_chain", "created_at"], ignore_index=True)
    handed_over = table["status"].astype(str).str.upper().str.contains("CONTINUED|^6$")
    continued = handed_over & (table["_chain"] == table["_chain"].shift(-1))
    chain = (~continued.shift(fill_value=False)).cumsum()
    for name in table.columns.intersection(["created_at", "started_at", "due_at"]):
        table[name] = table[name].groupby(chain).transform("first")
    # Where the successor is missing, the chain was last seen going as it handed over.
    last_seen = table["ended_at"].fillna(table["last_seen_at"])
    table["last_seen_at"] = table["last_seen_at"].mask(handed_over, last_seen)
    return tally.leave_out(table, continued, "continued as new")


def _without_expired(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """Had nothing expired, runs from well before the first close would mostly have closed too."""
    created = table["created_at"]
    closed = table["ended_at"].where(is_over(table))
    first_close = closed.min()
    usual = (closed - created).quantile(0.9)
    is_old_enough = max(created.max(), closed.max()) - first_close >= _SHORTEST_RETENTION
    if not is_old_enough:
        return table
    is_survivor = ~is_over(table) & (created < first_close - 2 * usual - DAY / 24)
    first_length = first_close - created[closed.idxmin()]
    opens = first_close - max(usual, min(first_length, 2 * usual))
    return within_retention(table, tally, (created < opens) & is_survivor.any(), "Temporal")


TEMPORAL = System(
    "Temporal",
    signs=("execution.workflowId startTime",),
    fields={
        "run_id": "execution.runId",
        "status": "status",
        "created_at": "startTime",
        "started_at": "executionTime startTime",
        "due_at": "executionTime startTime",
        "ended_at": "closeTime",
        "timeout": "executionConfig.workflowRunTimeout",
        "workflow": "type.name",
        "version": "versioningInfo.deploymentVersion.buildId",
        "_chain": "execution.workflowId",
    },
    statuses=_STATES | {str(number): state for number, state in enumerate(_STATES.values(), 1)},
    prepare=_prepare,
    finish=_finish,
)
