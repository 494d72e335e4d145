"""Rows that are not clean, the options of `read_runs`, and rewinding."""

import json
import uuid

import numpy as np
import pandas as pd
import pytest
from support.exports import FIXTURES, NOON, export, runs_of, written

import survivorship as sv
from survivorship.teaching.fleet import simulate

AWKWARD = json.loads((FIXTURES / "awkward" / "expected.json").read_text())


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_exports(name, command):
    expected = AWKWARD[name]
    status, found, errors = command("report", FIXTURES / "awkward" / name, "--json")
    if "refused" in expected:
        assert status == 2 and expected["refused"] in errors and errors.count("\n") == 1
        return
    assert status == 0
    assert found["counts"] == found["success_rate"]["counts"]
    if "counts" in expected:
        assert found["counts"] == expected["counts"]
    else:  # a sampled export counts its rows
        assert sum(found["counts"].values()) == len(pd.read_csv(FIXTURES / "awkward" / name))
    for rate in expected.keys() - {"what", "counts"}:
        value = found["success_rate"][rate]
        if expected[rate] is None:
            assert value is None
        else:
            assert expected[rate][0] <= value <= expected[rate][1]


def test_each_refusal_is_settled_by_the_argument_that_it_names():
    folder = FIXTURES / "awkward"
    assert (
        sv.read_runs(folder / "unknown-status.csv", statuses={"parked": "aborted"}).counts[
            "aborted"
        ]
        == 2
    )
    assert sv.read_runs(folder / "day-or-month.csv", day_first=True).table.duration[0] == 20 * 60
    zoned = sv.read_runs(folder / "half-the-times-zoned.csv", timezone="Europe/Berlin")
    assert set(zoned.table.duration) == {180}
    assert str(zoned.as_of) == "2026-10-19 12:33:00+02:00"


def test_a_clean_export_has_no_notes():
    assert sv.read_runs(sv.example("ledger")).notes == []


def test_rows_are_accounted_for():
    rows = export(
        ("ok", 9, 1), ("running", 9, None), ("skipped", 8, 0), ("failed", 7, 1), ("failed", 6, 1)
    )
    runs = sv.read_runs(rows.assign(run_id=["a", "a", "b", None, None]))
    assert runs.notes[0].startswith("5 rows in = 3 runs + 1 repeats + 1 left out (1 skipped).")


def test_attempts_and_workflows_keep_rows_apart():
    rows = [("failed", 9, 1), ("ok", 5, 1)]
    assert (
        len(runs_of(*rows, run_id="a", attempt=[1, 2]))
        == len(runs_of(*rows, run_id="1", workflow=["x", "y"]))
        == 2
    )
    assert runs_of(*rows, run_id="a").counts["succeeded"] == 1


def test_ids_that_differ_only_in_the_middle_are_not_repeats():
    ids = [f"same-beginning-{n}-and-the-same-ending" for n in (1, 2, 1)]
    assert len(runs_of(*[("ok", 9, 1)] * 3, run_id=ids)) == 2


def test_untimed_runs_are_spread_not_placed_at_zero():
    # Failures take 1 minute and successes 10. An open run aged 5 has outlived every failure.
    timed = [("failed", 60, 1)] * 2 + [("ok", 60, 10)] * 4 + [("running", 5, None)]
    assert sv.success_rate(runs_of(*timed, *[("ok", 60, None)] * 3)).estimate == pytest.approx(
        8 / 10
    )
    # With failures at 10 minutes too, its chance is the share of ended runs that succeeded: 7 of 9.
    late = [("failed", 60, 10)] * 2 + timed[2:]
    assert sv.success_rate(runs_of(*late, *[("ok", 60, None)] * 3)).estimate == pytest.approx(7 / 9)


def test_a_run_cancelled_in_the_queue_ends_at_zero():
    rows = export(("ok", 9, 1), ("cancelled", 8, 1))
    rows.loc[1, "started_at"] = pd.NaT
    assert sv.read_runs(rows).table.duration.tolist() == [60, 0]


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("duration", "90"),
        ("duration_ms", "90000"),
        ("Runtime (min)", "1.5"),
        ("Elapsed", "00:01:30"),
    ]
    + [
        ("duration", spelled)
        for spelled in ("90s", "1m30s", "PT1M30S", "90 seconds", "1.5 mins", '"90,0"')
    ],
)
def test_a_duration_in_place_of_an_end(header, value, tmp_path):
    runs = sv.read_runs(
        written(tmp_path, f"status,start,{header}\nok,2026-10-19T11:58:30Z,{value}\n")
    )
    assert (runs.table.duration[0], runs.as_of) == (90, NOON)


@pytest.mark.parametrize("count", ["1200", '"1,200"', "1.200", "1 200", "1200.0"])
def test_counts_as_people_write_them(count, tmp_path):
    assert len(sv.read_runs(written(tmp_path, f"status,count\nok,{count}\nfailed,34\n"))) == 1234


def test_the_decimal_mark_is_learned_from_the_whole_file(tmp_path):
    for saved in ("status;timeout;cost\nok;1.800;0,25\n", 'status,timeout,cost\nok,"1,800",0.25\n'):
        assert sv.read_runs(written(tmp_path, saved)).table[["timeout", "cost"]].iloc[
            0
        ].tolist() == [1800, 0.25]


def test_a_label_in_another_case_is_the_same_label():
    runs = runs_of(*[("ok", 9, 1)] * 4, workflow=["Crawl", "crawl", "crawl", "CRAWL."])
    assert list(sv.success_rate(runs, by="workflow")) == ["crawl"]


def test_a_verdict_column_overrules_completed():
    runs = runs_of(
        ("completed", 9, 1),
        ("completed", 8, 1),
        ("running", 1, None),
        conclusion=["success", "failure", None],
    )
    assert runs.table.outcome.tolist() == ["succeeded", "failed", "open"]


def test_only_known_and_named_columns_are_kept():
    rows = export(("ok", 9, 1), prompt="private", region="eu").rename(columns={"started_at": "t0"})
    table = sv.read_runs(rows, columns={"started_at": "t0", "region": "region"}).table
    assert ("prompt" in table, table.region[0], table.duration[0]) == (False, "eu", 60)
    with pytest.raises(sv.InputError, match="no column 'nowhere'"):
        sv.read_runs(rows, columns={"workflow": "nowhere"})


def test_a_clock_change_is_not_part_of_a_duration(tmp_path):
    path = written(tmp_path, "status,start,end\nok,2026-10-25 01:30,2026-10-25 03:30\n")
    assert sv.read_runs(path, timezone="Europe/Berlin").table.duration[0] == 3 * 3600
    assert "no zone" in sv.read_runs(path).notes[0]


def test_the_table_reads_back_as_itself():
    runs = simulate(300, 2, queue=200).runs
    assert (
        sv.success_rate(sv.read_runs(runs.table, as_of=runs.as_of)).estimate
        == sv.success_rate(runs).estimate
    )


def test_rewinding_leaks_nothing_from_the_future():
    rows = (
        simulate(400, 4, queue=120, seed=1)
        .export.drop(columns="exported_at")
        .assign(cost=1.0, error="x", flag=True)
    )
    moment = NOON - pd.Timedelta(hours=2)
    later = ~(rows.ended_at <= moment)
    other = rows.copy()
    other.loc[later, ["status", "cost", "error", "flag"]] = ["failed", 9.0, "y", False]
    other.loc[later, "ended_at"] = NOON + pd.Timedelta(days=1)
    other.loc[other.started_at > moment, "started_at"] = NOON
    one, two = (sv.read_runs(table, columns={"flag": "flag"}).at(moment) for table in (rows, other))
    pd.testing.assert_frame_equal(one.table, two.table, check_categorical=False)
    assert len(one) == (rows.created_at <= moment).sum()
    assert one.counts["open"] == (later & (rows.created_at <= moment)).sum()
    assert np.nanmax(one.table.duration) <= 2 * 3600


@pytest.mark.parametrize("moment", ["yesterday", "03/04/2026", 5, "2001-01-01"])
def test_a_bad_moment_is_refused(moment):
    with pytest.raises(sv.InputError):
        sv.read_runs(sv.example("ledger"), as_of=moment)


@pytest.mark.parametrize(
    "verdicts", [["SUCCESS", "FAILURE", "UNSTABLE"], ["success", "failure", None]]
)
def test_an_unknown_verdict_is_never_a_success(verdicts):
    with pytest.raises(sv.InputError, match="unknown"):
        sv.read_runs(pd.DataFrame({"status": "completed", "result": verdicts}))


def test_a_true_or_false_verdict():
    assert (
        sv.read_runs(pd.DataFrame({"status": "done", "result": [True, False, False]})).counts[
            "failed"
        ]
        == 2
    )


def test_a_row_with_no_status_is_not_an_empty_row(tmp_path):
    text = "name,status,blocked\na,ok,0\nb,,0\n,,\nc,blocked,1\n"
    for source in (written(tmp_path, text), pd.read_csv(written(tmp_path, text))):
        with pytest.raises(sv.InputError, match=r"\(blank\), 'blocked'"):
            sv.read_runs(source)
        assert len(sv.read_runs(source, statuses={"": "open", "blocked": "open"})) == 3


def test_a_planned_start_does_not_move_as_of():
    runs = sv.read_runs(export(("ok", 9, 9), ("running", 1, None), ("pending", -3000, None)))
    assert (runs.as_of, runs.table.phase[2]) == (NOON, "queued")


def test_a_duration_beats_dates_with_no_time():
    days = {"start_date": "2026-10-19", "end_date": "2026-10-19"}
    assert set(
        sv.read_runs(pd.DataFrame({"status": ["ok"] * 3, "runtime": 300} | days)).table.duration
    ) == {300}


def test_a_job_id_alone_identifies_repeats():
    rows = export(*[("ok", 9 + i, 1) for i in range(5)]).rename(
        columns={"run_id": "job_id", "status": "state"}
    )
    assert len(sv.read_runs([rows, rows[:2]])) == 5
    assert len(sv.read_runs(rows.assign(job_id="etl.1", started_at=NOON))) == 5


def test_a_timeout_in_the_wrong_unit_makes_no_run_stuck():
    runs = runs_of(*[("ok", 60, 10)] * 9, ("running", 5, None), timeout=30)
    assert sv.success_rate(runs).estimate == 1 and "timeout is ignored" in " ".join(runs.notes)


def test_ids_of_any_type(tmp_path):
    rows = export(("ok", 9, 1), ("ok", 8, 1)).assign(run_id=[uuid.UUID(int=1), uuid.UUID(int=2)])
    assert sv.read_runs(rows).table.run_id[1] == str(uuid.UUID(int=2))


def test_a_stray_time_does_not_overrule_the_stated_one():
    runs = sv.read_runs(export(("ok", 9, 1), ("failed", 9, 500), exported_at=NOON))
    assert runs.as_of == NOON and "do not move as_of" in runs.notes[0]


def test_a_duration_in_another_unit_is_not_trusted():
    runs = sv.read_runs(export(("ok", 9, 1), ("ok", 1, 1), ("failed", 5, None), duration=3_000))
    assert runs.as_of == NOON and "disagrees" in runs.notes[0]


def test_a_start_record_and_an_end_record_make_one_run():
    rows = export(
        ("running", 9, None),
        ("ok", np.nan, None),
        run_id="a",
        workflow=["w", None],
        version=["v", None],
    )
    rows.loc[1, "ended_at"] = NOON
    assert sv.read_runs(rows).table[
        ["outcome", "workflow", "version", "duration"]
    ].to_numpy().tolist() == [["succeeded", "w", "v", 540]]


def test_dates_and_clock_times_in_separate_columns(tmp_path):
    path = written(
        tmp_path,
        "status,Start Date,Start Time,End Date,End Time\nok,19/10/2026,23:59,20/10/2026,00:01\n",
    )
    assert sv.read_runs(path).table.duration[0] == 120


def test_database_intervals_and_binned_labels():
    rows = pd.DataFrame(
        {"status": "ok", "duration": [pd.DateOffset(seconds=90)], "size": pd.cut([1], [0, 2])}
    )
    table = sv.read_runs(rows, columns={"size": "size"}).table
    assert (table.duration[0], table["size"][0]) == (90, "(0, 2]")
