"""Each system's export, recorded or (for the others) synthetic, read with no options."""

import json

import pandas as pd
import pytest
from support.exports import FIXTURES, written

import survivorship as sv

RECORDED = FIXTURES / "recorded"
TRUTH = json.loads((RECORDED / "truth.json").read_text())


def read(folder, document):
    return sv.read_runs(written(folder, json.dumps(document), "export.json"))


def notes(runs):
    return " ".join(runs.notes)


def at(day, hour=9, minute=0):
    return f"2026-10-{day:02}T{hour:02}:{minute:02}:00Z"


@pytest.mark.parametrize("name", TRUTH)
def test_recorded_exports_agree_with_their_systems(name):
    runs = sv.read_runs(RECORDED / name)
    truth = pd.read_csv(
        RECORDED / f"{name.split('-')[0].split('.')[0]}-truth.csv", index_col="run_id"
    )
    ending = {
        "COMPLETED": "succeeded",
        "SUCCESS": "succeeded",
        "TIMED": "timed_out",
        "FAILED": "failed",
        "CRASHED": "failed",
    }
    ending |= {"CANCELED": "aborted", "CANCELLED": "aborted", "TERMINATED": "aborted"}
    said = truth.status_at_export[runs.table.run_id].str.upper()
    order = sorted(ending, key=lambda word: word != "TIMED")
    assert runs.table.outcome.tolist() == [
        next((ending[w] for w in order if w in text), "open") for text in said
    ]
    assert notes(runs).startswith(f"{TRUTH[name]['rows']} rows in = {len(runs)} runs + 0 repeats")
    assert runs.as_of <= pd.Timestamp(
        TRUTH[name]["exported_at"]
    )  # no schedule moves it into the future
    if name.startswith("prefect"):  # which shows the time of the export itself
        assert runs.as_of >= pd.Timestamp(TRUTH[name]["export_started"])


def test_the_killed_prefect_runs_are_found():
    truth = pd.read_csv(sv.example("prefect-truth"), index_col="run_id")
    found = sv.open_runs(sv.read_runs(sv.example("prefect"))).to_frame()
    never_ended = truth.final_status[found.run_id].str.startswith("RUNNING")
    assert never_ended.sum() == 3
    assert found.stuck.tolist() == never_ended.tolist()


def test_apify(tmp_path):
    words = ["SUCCEEDED", "TIMED-OUT", "TIMING-OUT", "READY"]
    items = [
        {"id": w, "actId": "a", "status": w, "startedAt": at(19), "finishedAt": at(19, 10)}
        for w in words
    ]
    runs = read(tmp_path, {"data": {"total": 90, "count": 4, "items": items}})
    assert runs.table.outcome.tolist() == ["succeeded", "timed_out", "open", "open"]
    assert "4 rows of 90" in notes(runs)
    assert sv.open_runs(runs).to_frame().set_index("run_id").p_success["TIMING-OUT"] == 0


def test_gh(tmp_path):
    def run(number, status, conclusion, **more):
        times = {"createdAt": at(18), "startedAt": at(19), "updatedAt": at(19, 9, 5)}
        return (
            {"databaseId": number, "workflowName": "CI", "status": status, "conclusion": conclusion}
            | times
            | more
        )

    rows = [
        run(1, "completed", "success", attempt=2),
        run(2, "completed", "failure"),
        run(3, "in_progress", ""),
    ]
    rows += [run(4, "completed", "skipped"), run(5, "queued", "", startedAt="0001-01-01T00:00:00Z")]
    runs = read(tmp_path, rows)
    assert runs.table.outcome.tolist() == ["succeeded", "failed", "open", "open"]
    assert runs.table.duration[0] == 300 and runs.table.phase[3] == "queued"
    assert sv.read_runs(pd.DataFrame(rows)).counts == runs.counts
    with pytest.raises(sv.InputError, match="completed"):
        read(tmp_path, [{"databaseId": 1, "status": "completed"}])


def test_airflow_tasks_are_not_runs(tmp_path):
    with pytest.raises(sv.InputError, match="tasks, not runs"):
        read(
            tmp_path,
            [
                {
                    "dag_id": "d",
                    "run_id": "r",
                    "task_id": "t",
                    "state": "success",
                    "start_date": at(19),
                }
            ],
        )


def workflow(name, status, start, close=None):
    ids = {"workflowId": name.split("/")[0], "runId": name}
    return {
        "execution": ids,
        "type": {"name": "W"},
        "status": status,
        "startTime": start,
        "closeTime": close,
    }


def test_temporal_joins_a_chain(tmp_path):
    rows = [
        workflow("a/2", "Completed", at(19, 10), at(19, 11)),
        workflow("a/1", "ContinuedAsNew", at(19), at(19, 10)),
    ]
    runs = read(
        tmp_path,
        {
            "executions": [*rows, workflow("a/3", "Failed", at(19, 12), at(19, 13))],
            "nextPageToken": "x",
        },
    )
    assert runs.table.duration.tolist() == [7200, 3600]
    assert "partial" in notes(runs)


def test_temporal_leaves_out_what_only_retention_spared(tmp_path):
    old = [workflow(f"old{day}", "Running", at(day)) for day in (1, 2, 3)]
    kept = [
        workflow(f"new{day}-{hour}", "Completed", at(day, hour), at(day, hour + 1))
        for day in (16, 17, 18)
        for hour in (10, 14, 20)
    ]
    runs = read(tmp_path, [*old, *kept, workflow("hung", "Running", at(18))])
    assert (runs.counts["succeeded"], runs.counts["open"]) == (8, 1)
    assert "3 of them are still open, such as 'old1'" in notes(runs)


def test_slurm(tmp_path):
    runs = sv.read_runs(
        written(
            tmp_path,
            """JobID|State|Submit|Start|End|ElapsedRaw|TimelimitRaw|JobName
1|NODE_FAIL|2026-10-19T08:00:00|2026-10-19T08:00:00|2026-10-19T08:10:00|600|60|a|b
1|COMPLETED|2026-10-19T08:10:00|2026-10-19T08:20:00|2026-10-19T08:30:00|600|60|a|b
1.batch|FAILED|2026-10-19T08:20:00|2026-10-19T08:20:00|2026-10-19T08:30:00|600||batch
2|CANCELLED by 7|2026-10-19T08:00:00|None|2026-10-19T08:40:00|0|UNLIMITED|"quoted
3|RUNNING|2026-10-19T08:00:00|2026-10-19T09:00:00|Unknown|3600|120|c
4_[5-9,12%2]|PENDING|2026-10-19T08:00:00|Unknown|Unknown|0|Partition_Limit|d
""",
        )
    )
    assert runs.counts == {"succeeded": 1, "failed": 1, "timed_out": 0, "aborted": 1, "open": 7}
    assert runs.as_of == pd.Timestamp(at(19, 10))
    assert (runs.table.timeout[0], runs.table.workflow[0]) == (3600, "a|b")


def job(name, day, *conditions, **more):
    status = {
        "startTime": at(day),
        "conditions": [{"lastTransitionTime": at(day, 10)} | c for c in conditions],
    }
    return {
        "metadata": {"uid": name, "creationTimestamp": at(day)} | more,
        "spec": {},
        "status": status,
    }


COMPLETE = {"type": "Complete", "status": "True"}


def test_kubernetes(tmp_path):
    resumed, late = (
        {"type": "Suspended", "status": "False"},
        {"type": "Failed", "status": "True", "reason": "DeadlineExceeded"},
    )
    owned = job(
        "a", 19, resumed, COMPLETE, ownerReferences=[{"kind": "CronJob", "name": "nightly"}]
    )
    runs = read(
        tmp_path, {"kind": "List", "items": [owned, job("b", 19, late), job("c", 19, resumed)]}
    )
    assert runs.table.outcome.tolist() == ["succeeded", "timed_out", "open"]
    assert runs.table.duration.tolist() == [3600] * 3
    assert "CronJob" in notes(runs)


def test_langsmith(tmp_path):
    def run(name, **more):
        return {
            "id": name,
            "run_type": "chain",
            "name": "agent",
            "start_time": "2026-10-19T09:00:00.5",
        } | more

    rows = [
        run("a", end_time=at(19, 10)),
        run("b", error="private", end_time=at(19, 10)),
        run("c"),
        run("d", parent_run_id="a"),
    ]
    runs = read(tmp_path, {"runs": rows, "cursors": {"next": None}})
    assert runs.table.outcome.tolist() == ["succeeded", "failed", "open"]
    assert "private" not in runs.table.to_csv() and "partial" not in notes(runs)


def test_temporal_keeps_a_history_that_begins_with_a_batch(tmp_path):
    batch = [
        workflow(
            f"w{i}",
            *(
                ("Running", at(18, 9, i))
                if i % 5 == 0
                else ("Completed", at(18, 9, i), at(18, 11, i))
            ),
        )
        for i in range(50)
    ]
    assert (
        len(read(tmp_path, [*batch, workflow("later", "Completed", at(19, 12), at(19, 14))])) == 51
    )


def test_two_slurm_snapshots_count_each_task_once(tmp_path):
    header = "JobID|State|Start|End|ElapsedRaw\n"
    before = written(tmp_path, header + "5_[1-4]|PENDING|Unknown|Unknown|0\n", "before")
    after = written(
        tmp_path,
        header + f"5_1|COMPLETED|{at(19)}|{at(19, 10)}|3600\n5_[2-4]|PENDING|Unknown|Unknown|0\n",
    )
    assert sv.read_runs([before, after]).counts == {
        "succeeded": 1,
        "failed": 0,
        "timed_out": 0,
        "aborted": 0,
        "open": 3,
    }


def test_a_flattened_export_is_recognised():
    assert sv.read_runs(
        pd.json_normalize([job("a", 19, COMPLETE), job("b", 19)])
    ).table.outcome.tolist() == [
        "succeeded",
        "open",
    ]


def test_a_table_that_only_resembles_a_system(tmp_path):
    runs = sv.read_runs(
        written(tmp_path, f"job_id,state,start,end\n1.1,failed,{at(19)},{at(19, 10)}\n")
    )
    assert len(runs) == 1 and "Slurm" not in notes(runs)


def test_github_jobs(tmp_path):
    def job(number, status, conclusion):
        ids = {"id": number, "run_id": 7, "name": "test", "steps": [{"status": "completed"}]}
        times = {"created_at": at(19), "started_at": at(19), "completed_at": at(19, 10)}
        return ids | times | {"status": status, "conclusion": conclusion}

    jobs = [job(1, "completed", "success"), job(2, "completed", "failure"), job(3, "queued", None)]
    table = read(tmp_path, {"total_count": 3, "jobs": jobs}).table
    assert table.outcome.tolist() == ["succeeded", "failed", "open"]
    assert (table.phase[2], set(table.job_id), set(table.workflow)) == ("queued", {"7"}, {"test"})


def test_gitlab_jobs(tmp_path):
    def job(number, status, **more):
        about = {"name": "test", "stage": "check", "pipeline": {"id": 5, "status": "success"}}
        times = {"created_at": at(19), "started_at": at(19), "finished_at": at(19, 10)}
        return {"id": number, "status": status} | about | times | more

    jobs = [
        job(1, "success"),
        job(2, "failed", failure_reason="script_failure"),
        job(3, "failed", failure_reason="job_execution_timeout"),
        job(4, "manual", started_at=None, finished_at=None),
    ]
    table = read(tmp_path, jobs).table
    assert table.outcome.tolist() == ["succeeded", "failed", "timed_out"]
    assert table.error[1] == "script_failure"


def test_a_list_of_gitlab_pipelines_is_timed_from_creation_to_the_last_change(tmp_path):
    about = {"iid": 1, "project_id": 1, "sha": "a", "created_at": at(19), "updated_at": at(19, 10)}
    runs = read(
        tmp_path, [about | {"id": 1, "status": "success"}, about | {"id": 2, "status": "running"}]
    )
    assert runs.table.duration.tolist() == [3600, 3600]
    assert "timed from their creation" in notes(runs)


def test_jenkins(tmp_path):
    def build(job, result, **more):
        times = {"timestamp": 1792400400000, "duration": 5000, "building": False}
        return {"number": 1, "fullDisplayName": f"{job} #1", "result": result} | times | more

    cause = {"_class": "org.jenkinsci.plugins.workflow.steps.TimeoutStepExecution$ExceededTimeout"}
    builds = [
        build("a", "UNSTABLE"),
        build("b", "SUCCESS", building=True, duration=0),
        build("c", "ABORTED", actions=[{}, {"causes": [cause]}]),
    ]
    table = read(tmp_path, {"jobs": [{"allBuilds": [each]} for each in builds]}).table
    assert table.outcome.tolist() == ["failed", "open", "timed_out"]
    assert (table.workflow.tolist(), table.duration[0]) == (["a", "b", "c"], 5)


def test_databricks_with_only_its_newer_status(tmp_path):
    def run(number, state, code=None, **more):
        status = {"state": state, "termination_details": code and {"code": code}}
        times = {"start_time": 1792400400000, "end_time": 1792400460000 if code else 0}
        ids = {
            "job_id": 1,
            "run_id": number,
            "original_attempt_run_id": number,
            "attempt_number": 0,
        }
        return ids | times | {"status": status} | more

    rows = [
        run(1, "TERMINATED", "DRIVER_ERROR"),
        run(2, "TERMINATED", "SUCCESS", original_attempt_run_id=1, attempt_number=1),
        run(3, "TERMINATED", "MAX_CONCURRENT_RUNS_EXCEEDED"),
        run(4, "RUNNING"),
    ]
    runs = read(tmp_path, {"runs": rows, "next_page_token": "x"})
    assert runs.table.outcome.tolist() == ["failed", "succeeded", "open"]
    assert sv.retries(runs).retried == 1
    assert "partial" in notes(runs)


def test_a_resized_slurm_job_lasts_from_its_first_row_to_its_last():
    assert set(sv.read_runs(FIXTURES / "field" / "slurm-resized.txt").table.duration) == {3600}


def test_a_slurm_job_that_a_later_snapshot_lacks_stops_ageing(tmp_path):
    header = "JobID|State|Start|End|ElapsedRaw\n"
    monday = written(tmp_path, header + f"1|RUNNING|{at(19)}|Unknown|600\n", "monday")
    friday = written(tmp_path, header + f"9|RUNNING|{at(23)}|Unknown|60\n", "friday")
    table = sv.read_runs([monday, friday]).table
    assert table[["phase", "duration"]].to_numpy().tolist() == [["unseen", 600], ["running", 60]]
