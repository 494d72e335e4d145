"""GitHub Actions, GitLab CI and Jenkins."""

from __future__ import annotations

import re

import pandas as pd

from ..system import Computed, System
from ..tally import Tally, amounts
from ..times import times_in
from .common import DAY, is_true, items, link_attempts

#: GitHub stops any run after this long.
_LONGEST_GITHUB_RUN = 35 * DAY
_GITHUB_STATUS = Computed("conclusion status", lambda conclusion, status: conclusion or status)
_GITHUB_WORDS: dict[str, str | None] = {
    "completed": None,
    "stale": "timed_out",
    "neutral": "skipped",
}


def _note_cancelled(table: pd.DataFrame, tally: Tally) -> None:
    tally.note(
        (table["meaning"] == "aborted").any(),
        "GitHub records most timeouts as cancelled, so they count as aborted here.",
    )


def _github_runs(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    _note_cancelled(table, tally)
    created = times_in(table, "created_at")
    # The end is the record's last change, which may come long after the run.
    length = table["ended_at"] - table["started_at"].fillna(created)
    table["ended_at"] = table["ended_at"].mask(length > _LONGEST_GITHUB_RUN)
    # A re-run keeps the id and the creation time of its first attempt.
    table["created_at"] = created.mask(amounts(table, "attempt") > 1)
    link_attempts(table)
    return table


def _github_jobs(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    _note_cancelled(table, tally)
    # A job has a start time while it still waits for a runner.
    table["started_at"] = table["started_at"].mask(table["meaning"] == "queued")
    return table


GITHUB_JOBS = System(
    "GitHub Actions (jobs)",
    signs=("id run_id conclusion completed_at", "databaseId conclusion completedAt steps"),
    fields={
        "run_id": "databaseId id",
        "status": _GITHUB_STATUS,
        "created_at": "created_at",
        "started_at": "started_at",
        "ended_at": "completed_at",
        "workflow": "name",
        "version": "head_sha",
        "job_id": "run_id",
    },
    statuses=_GITHUB_WORDS,
    prepare=_github_jobs,
)
GITHUB = System(
    "GitHub Actions",
    signs=("conclusion updated_at", "databaseId status", "conclusion head_sha"),
    fields={
        "run_id": "databaseId id",
        "status": _GITHUB_STATUS,
        "created_at": "created_at",
        "started_at": "run_started_at startedAt created_at",
        "ended_at": "completed_at finished_at ended_at updated_at",
        "workflow": "workflowName name",
        "version": "head_sha",
        "attempt": "run_attempt attempt",
    },
    statuses=_GITHUB_WORDS,
    page_sizes=(20, 30, 100, 1000),
    prepare=_github_runs,
)


def _gitlab_job_status(status: str | None, reason: str | None) -> str | None:
    """A job that met a time limit is `failed`, and only its reason says so."""
    is_timeout = re.search("timeout|^stuck_pending|^no_updates", str(reason))
    return "timed_out" if status == "failed" and is_timeout else status


def _gitlab_pipelines(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    tally.notes.append("GitLab records a pipeline whose job timed out as failed.")
    # A pipeline that has begun and waits for a person or a delay is a run in flight.
    is_waiting = table["status"].isin(["manual", "scheduled"]) & table["started_at"].notna()
    table["meaning"] = table["meaning"].mask(is_waiting, "running")
    return table


GITLAB_JOBS = System(
    "GitLab CI (jobs)",
    signs=(
        "status stage allow_failure",
        "status stage pipeline.id",
        "status stage queued_duration",
    ),
    fields={
        "run_id": "id",
        "status": Computed("status failure_reason", _gitlab_job_status),
        "created_at": "created_at",
        "started_at": "started_at",
        "ended_at": "finished_at",
        "workflow": "name",
        "version": "commit.id pipeline.sha",
        "job_id": "pipeline.id",
        "error": "failure_reason",
    },
    page_sizes=(20, 100),
)
GITLAB_PIPELINES = System(
    "GitLab CI (pipelines)",
    signs=("status ref sha web_url", "status iid project_id sha"),
    fields={
        "run_id": "id",
        "status": "status",
        "created_at": "created_at",
        "started_at": "started_at",
        "ended_at": "finished_at updated_at",
        "workflow": "source",
        "version": "sha",
    },
    page_sizes=(20, 100),
    prepare=_gitlab_pipelines,
)


def _jenkins_status(building: object, result: str | None, actions: object) -> str | None:
    """A build that is still going may have a result already, which can only get worse."""
    if is_true(building) or not result:
        return "running"
    causes = [cause for action in items(actions) for cause in items(action.get("causes"))]
    if any(str(cause.get("class")).endswith("ExceededTimeout") for cause in causes):
        return "timed_out"
    return result


def _jenkins_job(display_name: str | None, url: str | None) -> str | None:
    """The job's name, from `folder » app #12` or from `.../job/folder/job/app/12/`."""
    folders = re.findall(r"/job/([^/]+)", str(url))
    return "/".join(folders) or re.sub(r" #\d+.*", "", str(display_name or "")) or None


JENKINS = System(
    "Jenkins",
    signs=("result timestamp duration building|number|_class",),
    fields={
        "run_id": "number id",
        "status": Computed("building result actions", _jenkins_status),
        "started_at": "timestamp",
        "duration": "duration",
        "workflow": Computed("fullDisplayName url", _jenkins_job),
    },
    statuses={"UNSTABLE": "failed"},
    units={"duration": "ms"},
    page_sizes=(100,),
)
JENKINS_PIPELINES = System(
    "Jenkins (pipeline runs)",
    signs=("status startTimeMillis durationMillis",),
    fields={
        "run_id": "id",
        "status": "status",
        "started_at": "startTimeMillis",
        "duration": "durationMillis",
    },
    statuses={"UNSTABLE": "failed", "PAUSED_PENDING_INPUT": "running"},
    page_sizes=(10,),
)
