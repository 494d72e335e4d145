"""The systems that are recognised from their fields. docs/exports.md says what each one hides."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .sheet import dig
from .system import System
from .tally import Tally, over

_DAY = pd.Timedelta(1, unit="D")
_MOST_TASKS = 4_000_001  # Slurm's own limit on an array


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    return table[name].astype(object) if name in table else pd.Series(None, table.index, object)


def _within_retention(
    table: pd.DataFrame, tally: Tally, expired: pd.Series, system: str
) -> pd.DataFrame:
    """Leave out the runs from a time whose finished runs the system has already deleted."""
    spared = table["run_id"][expired & ~over(table)]
    if spared.empty or expired.all():
        return table
    tally.notes.append(
        f"{system} deletes finished runs and spares open ones, so the oldest {int(expired.sum()):,} runs are "
        f"survivors and are left out. {len(spared):,} of them are still open, such as {spared.iloc[0]}."
    )
    return tally.leave_out(table, expired, "from before the retention window")


def _github(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    if (table["meaning"] == "aborted").any():
        tally.notes.append(
            "GitHub records most timeouts as cancelled, so they count as aborted here."
        )
    if (
        "attempt" in table and "created_at" in table
    ):  # a re-run keeps the first attempt's creation time
        table["created_at"] = table["created_at"].mask(table["attempt"] > 1)
    if "attempt" in table and "job_id" not in table and (table["attempt"] > 1).any():
        table["job_id"] = table["run_id"]  # and its id, so a row is the latest attempt of a job
    # The end is the record's last change, which is no end at all past GitHub's limit on a run.
    start = table["started_at"].fillna(table.get("created_at", table["started_at"]))
    table["ended_at"] = table["ended_at"].mask(table["ended_at"] - start > 35 * _DAY)
    return table


def _airflow(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    if "_task" in table:
        raise InputError(
            "This Airflow export holds tasks, not runs. Export the DAG runs (docs/exports.md)."
        )
    tally.notes.append(
        "Airflow records timeouts as failed, and clearing a run erases its earlier failure."
    )
    return table


def _prefect_status(run: dict[str, Any]) -> Any:
    name, kind = (
        run.get(f"state_{part}") or dig(run, f"state.{part}") for part in ("name", "type")
    )
    return name if name == "TimedOut" else kind


def _prefect(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    if "attempt" in table:
        never_ran = table["attempt"] == 0
        table["started_at"] = table["started_at"].mask(never_ran)
        table["duration"] = np.where(never_ran & over(table), 0.0, np.nan)
        live = (
            (table["meaning"] == "running")
            & (table["status"] == "RUNNING")
            & (table["attempt"] == 1)
        )
        so_far = pd.to_numeric(_column(table, "_so_far"), errors="coerce").where(live)
        table["seen_at"] = table["started_at"] + pd.to_timedelta(
            so_far.clip(0, 1e9), unit="s"
        ).dt.as_unit("us")
        table["attempt"] = table["attempt"].clip(lower=1)
        if "job_id" not in table and (table["attempt"] > 1).any():
            table["job_id"] = table["run_id"]
    return tally.without_repeats(table, ["run_id"])  # a retry overwrites its row


def _temporal(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    if not {"_chain", "created_at"} <= set(table):
        raise InputError(
            "This Temporal export has no workflow ids or start times. Export it again."
        )
    table["started_at"] = table["started_at"].fillna(table["created_at"])
    table = tally.without_repeats(table, ["run_id"]).sort_values(
        ["_chain", "created_at"], ignore_index=True
    )
    handed_over = table["status"].astype(str).str.upper().str.contains("CONTINUED|^6$")
    continued = handed_over & (table["_chain"] == table["_chain"].shift(-1))
    chain = (~continued.shift(fill_value=False)).cumsum()
    for name in ("created_at", "started_at", "due_at"):
        table[name] = table[name].groupby(chain).transform("first")
    table["started_at"] = table["started_at"].mask(
        handed_over
    )  # its successor is missing: open, age unknown
    table = tally.leave_out(table, continued, "continued as new")

    # Had nothing expired, runs created well before the first close would mostly have closed before it too.
    first_close, usual = (
        table["ended_at"].min(),
        (table["ended_at"] - table["created_at"]).quantile(0.9),
    )
    old = (
        table[["created_at", "ended_at"]].max().max() - first_close >= 0.9 * _DAY
    )  # the shortest retention
    if old and (~over(table) & (table["created_at"] < first_close - 2 * usual - _DAY / 24)).any():
        cut = first_close - max(
            usual, min(first_close - table["created_at"][table["ended_at"].idxmin()], 2 * usual)
        )
        table = _within_retention(table, tally, table["created_at"] < cut, "Temporal")
    return table


def _slurm(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    table = tally.leave_out(
        table, table["run_id"].str.contains(r"^[\d_+]+\.").fillna(False), "job steps"
    )
    if "duration" in table:
        so_far = table["duration"].where(table["status"] == "RUNNING").clip(0, 1e9)
        table["seen_at"] = table["started_at"] + pd.to_timedelta(so_far, unit="s").dt.as_unit("us")
        table["duration"] = table["duration"].where(over(table))
    arrays = table["run_id"].str.extract(r"^(\d+)_\[([\d,:-]+)").dropna()
    if len(
        arrays
    ):  # one row stands for the waiting tasks of an array, less any that another row has
        table["count"], seen = 1.0, set(table["run_id"].dropna())
        for row, array, tasks in arrays.drop_duplicates().itertuples():
            waiting = {f"{array}_{task}" for task in _tasks(tasks)} - seen
            table.loc[table["run_id"] == table["run_id"][row], "count"] = len(waiting)
            seen |= waiting
    if (
        "created_at" in table and table["run_id"].duplicated().any()
    ):  # sacct -D lists earlier attempts
        submits = table.groupby("run_id")["created_at"]
        table["attempt"] = submits.rank(method="dense")
        requeued = ~over(table) & (table["created_at"] < submits.transform("max"))
        table["meaning"] = table["meaning"].mask(requeued, "aborted")
    if (early := int((table["started_at"] < table["ended_at"][over(table)].min()).sum())) > 1:
        tally.notes.append(
            f"{early:,} jobs began before the first recorded end. sacct -S keeps only the long jobs from "
            "before its window, so choose a window much longer than a job."
        )
    return table


def _tasks(ranges: str) -> Iterator[int]:
    """The task numbers in `1-9:2,12`."""
    for part in ranges.split(","):
        numbers = [min(int(n[:9]), _MOST_TASKS) for n in re.findall(r"\d+", part)]
        yield from range(numbers[0], numbers[:2][-1] + 1, max([1, *numbers[2:]])) if numbers else ()


def _job_condition(job: dict[str, Any]) -> dict[str, Any]:
    true = {
        c.get("type"): c
        for c in dig(job, "status.conditions") or ()
        if str(c.get("status")) == "True"
    }
    order = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget", "Suspended")
    return next((true[kind] for kind in order if kind in true), {})


def _job_status(job: dict[str, Any]) -> str:
    condition = _job_condition(job)
    if condition.get("reason") == "DeadlineExceeded":
        return "DeadlineExceeded"
    return dig(job, "status.phase") or condition.get(
        "type", "Pending"
    )  # Pods and Argo's workflows have a phase


def _kubernetes(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    if _column(table, "workflow").notna().any():
        tally.notes.append(
            "A CronJob keeps only its last 3 successful and 1 failed Jobs by default, so these rates show the "
            "history limits more than the truth. Raise both limits, or export often and pass all the files."
        )
    table["meaning"] = table["meaning"].mask(table["status"] == "Suspended", "queued")
    ttl = pd.to_timedelta(
        pd.to_numeric(_column(table, "_ttl"), errors="coerce").clip(0, 1e9), unit="s"
    )
    if ttl.notna().any() and "created_at" in table:
        latest = table[["created_at", "started_at", "ended_at"]].max().max()
        # A finished Job past its time to live shows that the files reach further back than one export.
        if not (over(table) & (latest - table["ended_at"] > 2 * ttl)).any():
            table = _within_retention(
                table, tally, latest - table["created_at"] > ttl, "ttlSecondsAfterFinished"
            )
    return table


def _langsmith_status(run: dict[str, Any]) -> Any:
    if (
        run.get("parent_run_id")
        or run.get("parent_run_ids") not in (None, "", [], "[]")
        or str(run.get("is_root")).lower() == "false"
    ):
        return "child"
    return run.get("status") or (
        "error" if run.get("error") else "success" if run.get("end_time") else "pending"
    )


def _langsmith(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    table = tally.leave_out(table, table["status"] == "child", "child runs")
    if (old := int((table["started_at"].max() - table["started_at"] > 14 * _DAY).sum())) > 0:
        tally.notes.append(
            f"{old:,} runs are over 14 days old, where LangSmith may keep only chosen traces."
        )
    if paused := int((table["status"].astype(str).str.lower() == "interrupted").sum()):
        tally.notes.append(
            f"{paused:,} interrupted runs count as aborted. Change that with statuses=."
        )
    return table


def _temporal_field(path: str) -> str:
    return f"{path} workflowExecutionInfo.{path}"


_TEMPORAL_STATES = {
    "RUNNING": "running",
    "COMPLETED": "succeeded",
    "FAILED": "failed",
    "CANCELED": "aborted",
    "TERMINATED": "aborted",
    "CONTINUED_AS_NEW": "running",
    "TIMED_OUT": "timed_out",
    "PAUSED": "running",
}
_GITHUB_STATES: dict[str, str | None] = {
    "completed": None,
    "stale": "timed_out",
    "action_required": "skipped",
    "neutral": "skipped",
}
_SLURM_LIVE = "COMPLETING CONFIGURING STAGE_OUT SIGNALING STOPPED EXPEDITING RESIZING"
_SLURM_WAITING = "REQUEUED REQUEUE_FED REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT"

SYSTEMS = (
    System(
        "Apify",
        signs=("actId startedAt", "buildNumber defaultDatasetId startedAt"),
        fields={
            "run_id": "id",
            "status": "status",
            "started_at": "startedAt",
            "ended_at": "finishedAt",
            "duration": "stats.runTimeSecs",
            "timeout": "options.timeoutSecs",
            "workflow": "actId",
            "version": "buildNumber",
            "cost": "usageTotalUsd",
        },
        statuses={"READY": "running"},  # its clock has started
    ),
    System(
        "GitHub Actions",
        signs=(
            "conclusion updated_at",
            "conclusion updatedAt",
            "databaseId status",
            "conclusion head_sha",
        ),
        fields={
            "run_id": "databaseId id",
            "status": lambda run: run.get("conclusion") or run.get("status"),
            "created_at": "created_at",
            "started_at": "run_started_at startedAt created_at",
            "ended_at": "completed_at updated_at",
            "workflow": "workflowName name",
            "version": "head_sha",
            "attempt": "run_attempt attempt",
        },
        statuses=_GITHUB_STATES,
        reads="status conclusion",
        page_sizes=(20, 30, 100, 1000),
        adjust=_github,
    ),
    System(
        "Airflow",
        signs=("dag_id state start_date",),
        fields={
            "run_id": "dag_run_id run_id",
            "status": "state",
            "created_at": "queued_at",
            "started_at": "start_date",
            "ended_at": "end_date",
            "due_at": "run_after",
            "workflow": "dag_id",
            "version": lambda run: dig((run.get("dag_versions") or [None])[-1], "version_number"),
            "_task": "task_id",
        },
        statuses=dict.fromkeys(
            ("up_for_retry", "up_for_reschedule", "deferred", "restarting"), "running"
        ),
        adjust=_airflow,
    ),
    System(
        "Prefect",
        signs=("flow_id state_type", "flow_id state.type"),
        fields={
            "run_id": "id",
            "status": _prefect_status,
            "created_at": "created",
            "started_at": "start_time",
            "ended_at": "end_time",
            "due_at": "expected_start_time",
            "workflow": "flow_name flow_id",
            "version": "flow_version",
            "attempt": "run_count",
            "_so_far": "estimated_run_time",
        },
        statuses={"SCHEDULED": "queued"},
        reads="state_name",
        page_sizes=(15, 200),
        adjust=_prefect,
    ),
    System(
        "Temporal",
        signs=("execution.workflowId startTime", "workflowExecutionInfo.startTime"),
        fields={
            "run_id": _temporal_field("execution.runId"),
            "status": _temporal_field("status"),
            "created_at": _temporal_field("startTime"),
            "started_at": _temporal_field("executionTime"),
            "due_at": _temporal_field("executionTime") + " " + _temporal_field("startTime"),
            "ended_at": _temporal_field("closeTime"),
            "timeout": "executionConfig.workflowRunTimeout",
            "workflow": _temporal_field("type.name"),
            "version": _temporal_field("versioningInfo.deploymentVersion.buildId"),
            "_chain": _temporal_field("execution.workflowId"),
        },
        statuses={
            word: meaning
            for number, (state, meaning) in enumerate(_TEMPORAL_STATES.items(), 1)
            for word in (state, f"WORKFLOW_EXECUTION_STATUS_{state}", str(number))
        },
        adjust=_temporal,
    ),
    System(
        "Slurm",
        signs=tuple(
            f"JobID State {other}"
            for other in ("Submit", "ElapsedRaw", "Elapsed", "ExitCode", "Start End")
        ),
        fields={
            "run_id": "JobID",
            "status": "State",
            "created_at": "Submit",
            "started_at": "Start",
            "ended_at": "End",
            "duration": "ElapsedRaw Elapsed",
            "timeout": "TimelimitRaw Timelimit",
            "workflow": "JobName Partition",
        },
        statuses={"REVOKED": "skipped"}
        | dict.fromkeys(_SLURM_LIVE.split(), "running")
        | dict.fromkeys(_SLURM_WAITING.split(), "queued"),
        adjust=_slurm,
    ),
    System(
        "Kubernetes",
        signs=("metadata.creationTimestamp spec", "metadata.uid status"),
        fields={
            "run_id": "metadata.uid metadata.name",
            "status": _job_status,
            "created_at": "metadata.creationTimestamp",
            "started_at": "status.startTime status.startedAt",
            "ended_at": lambda job: (
                dig(job, "status.completionTime")
                or dig(job, "status.finishedAt")
                or _job_condition(job).get("lastTransitionTime")
            ),
            "timeout": "spec.activeDeadlineSeconds",
            "workflow": lambda job: next(
                (
                    o.get("name")
                    for o in dig(job, "metadata.ownerReferences") or ()
                    if o.get("kind") == "CronJob"
                ),
                None,
            ),
            "_ttl": "spec.ttlSecondsAfterFinished",
        },
        statuses={"SuccessCriteriaMet": "succeeded", "FailureTarget": "failed"},
        adjust=_kubernetes,
    ),
    System(
        "LangSmith",
        signs=("id run_type start_time", "dotted_order"),
        fields={
            "run_id": "id run_id",
            "status": _langsmith_status,
            "started_at": "start_time",
            "ended_at": "end_time",
            "workflow": "name",
            "version": "extra.metadata.revision_id",
            "cost": "total_cost",
        },
        statuses={"child": "skipped", "interrupted": "aborted", "pending": "running"},
        reads="status error parent_run_id parent_run_ids is_root",
        utc=True,
        adjust=_langsmith,
    ),
)
