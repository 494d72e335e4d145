"""Kubernetes Jobs, and the resources that follow their conventions, such as Pods and Argo's."""

from __future__ import annotations

import pandas as pd

from ..sheet import Record
from ..system import Computed, System
from ..tally import Tally
from .common import column, is_true, items

#: The conditions that decide a Job's status, the most final first.
_DECISIVE = ("Complete", "Succeeded", "Failed", "SuccessCriteriaMet", "FailureTarget", "Suspended")
#: What a Job's own conditions may be, when none of them decides yet.
_OF_A_JOB = (*_DECISIVE, "Created", "Running", "Restarting")


def _decisive(conditions: object) -> Record:
    """Tekton has the one condition Succeeded, and says "False" of a run that failed."""
    found = {str(each.get("type")): each for each in items(conditions)}
    true = {kind: each for kind, each in found.items() if is_true(each.get("status"))}
    if found.get("Succeeded", {}).get("status") == "False":
        true["Failed"] = found["Succeeded"] | {"type": "Failed"}
    return next((true[kind] for kind in _DECISIVE if kind in true), {})


def _status(conditions: object, phase: str | None, reason: str | None) -> str | None:
    """Another kind of resource may keep its status elsewhere. It is then blank, and not open."""
    condition = _decisive(conditions)
    cause = str(condition.get("reason") or reason)
    is_a_job = all(each.get("type") in _OF_A_JOB for each in items(conditions))
    words = [
        ("DeadlineExceeded", cause.endswith(("DeadlineExceeded", "Timeout"))),
        ("Cancelled", cause.endswith("Cancelled")),
        (phase, phase),
        (condition.get("type"), condition),
        ("Pending", is_a_job),
    ]
    return next((word for word, applies in words if applies), None)


def _end(conditions: object, completed: object, last_change: object) -> object:
    """A Job has a completion time only if it succeeded."""
    return completed or _decisive(conditions).get("lasttransitiontime") or last_change


def _cron_job(owners: object) -> object:
    return next((each.get("name") for each in items(owners) if each.get("kind") == "CronJob"), None)


def _prepare(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    tally.note(
        column(table, "_cron_job").notna().any(),
        "A CronJob keeps only its last 3 successful and 1 failed Jobs by default, so these rates "
        "show the history limits more than the truth. Raise both limits, or export often and "
        "pass all the files.",
    )
    return table


_CRON_JOB = Computed("metadata.ownerReferences", _cron_job)
KUBERNETES = System(
    "Kubernetes",
    signs=(
        "metadata.creationTimestamp kind|apiVersion|spec[a-z]+|status[a-z]+",
        "metadata.uid status[a-z]+",
    ),
    fields={
        "run_id": "metadata.uid metadata.name",
        "status": Computed(
            """status.conditions status.(phase|state.phase|state|applicationState.state|jobStatus)
            status.reason""",
            _status,
        ),
        "created_at": "metadata.creationTimestamp",
        "started_at": "status.startTime status.startedAt",
        "ended_at": Computed(
            """status.conditions status.(completionTime|finishedAt|endTime|terminationTime)
            status.state.lastTransitionTime""",
            _end,
        ),
        "timeout": "spec.activeDeadlineSeconds",
        "workflow": _CRON_JOB,
        "_cron_job": _CRON_JOB,
    },
    statuses={"SuccessCriteriaMet": "succeeded", "FailureTarget": "failed", "Suspended": "queued"},
    prepare=_prepare,
)
