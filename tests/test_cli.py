"""The command line."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support.exports import NOON, export, written

import survivorship as sv


def test_the_report_opens_with_what_was_read_and_the_rate(command):
    status, out, errors = command("report", sv.example("ledger"))
    title, tally, dates, _, rate, dashboard, *_ = out.splitlines()
    assert (status, errors) == (0, "")
    assert title.startswith("Success report")
    assert tally == "50 runs: 36 succeeded, 4 failed, 5 timed out, 3 aborted, 2 open."
    assert "As of 2026-10-19 12:00:00 UTC" in dates
    assert rate.startswith("About 72.0% of runs succeed")
    assert dashboard.startswith("A dashboard would show 90.0%")


def test_version(command):
    assert command("--version") == (0, f"survivorship {sv.__version__}\n", "")


def test_markdown_is_the_librarys(command):
    report = sv.report(sv.read_runs(sv.example("fleet")), "workflow")
    options = [sv.example("fleet"), "--by", "workflow"]
    assert command("report", *options, "--markdown")[1] == report.to_markdown() + "\n"
    assert command("report", *options)[1] == f"{report}\n"


def test_markdown_is_utf8_whatever_the_locale(tmp_path):
    path = written(tmp_path, "status,workflow\nok,夜間\n")
    arguments = ["-m", "survivorship", "report", path, "--by", "workflow", "--markdown"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "夜間" in subprocess.check_output([sys.executable, *arguments], env=environment).decode()


def test_json_keeps_its_documented_keys(command):
    found = command("report", "--json", "--by", "version")[1]
    assert set(found) >= {"as_of", "notes", "counts", "alarms", "actions", "success_rate", "by"}
    assert set(found) >= {"compare", "open_runs", "forecast", "trend", "timeouts", "backtest"}


@pytest.mark.parametrize("name", ["report", "tokens"])
def test_with_no_file_bundled_data_is_used(name, command):
    assert "bundled synthetic" in command(name)[1]
    assert "bundled synthetic" in command(name, "--json")[1]["notes"][0]


def test_fail_under(tmp_path, command):
    assert [
        command("report", sv.example("ledger"), "--fail-under", rate)[0]
        for rate in ("0.72", "73%", "73")
    ] == [0, 1, 2]
    for undecided in ("status\nok\nrunning\n", "status,duration\nok,1\n" + "running,9\n" * 9):
        assert command("report", written(tmp_path, undecided), "--fail-under", "0.01")[0] == 1


def test_a_gate_says_why_without_rounding_across_the_floor(tmp_path, command):
    path = written(tmp_path, "status\n" + "ok\n" * 2299 + "failed\n" * 201)
    status, _, errors = command("report", path, "--fail-under", "0.92")
    assert status == 1
    assert errors.startswith("--fail-under failed: the estimate of 91.96% is below 92%")
    assert command("report", path, "--fail-under", "0.9")[2].startswith("--fail-under passed")


def test_since_gates_that_week_alone(tmp_path, command):
    days = 24 * 60
    good_weeks = [("ok", ago, 1) for ago in np.linspace(8 * days, 60 * days, 900)]
    bad_week = [(status, (1 + i / 20) * days, 1) for i, status in enumerate(["ok", "failed"] * 50)]
    path = written(tmp_path, export(*good_weeks, *bad_week).to_csv(index=False))
    gate = ["report", path, "--as-of", NOON, "--fail-under", "0.92"]
    assert command(*gate)[0] == 0
    status, _, errors = command(*gate, "--since", "7d")
    assert status == 1
    assert "50.0% is below 92%, for the 100 runs that started from 2026-10-13" in errors


def test_fail_on_regression(command):
    status, found, errors = command("report", "--json", "--fail-on-regression", "--fail-under", "0")
    assert status == 1
    assert found["alarms"][0] in errors and "--fail-under passed" in errors

    status, _, errors = command("report", "--as-of", "2026-10-18", "--fail-on-regression")
    assert status == 0 and errors.startswith("--fail-on-regression passed: No drop")


def test_a_gate_that_could_not_look_says_so(tmp_path, command):
    path = written(tmp_path, "status\nok\nfailed\n")
    status, _, errors = command("report", path, "--fail-on-regression")
    assert status == 0 and "too few runs with start times" in errors


def test_the_command_line_can_say_all_that_read_runs_can(tmp_path, command):
    path = written(
        tmp_path,
        "how,t0,end,team\n"
        "YAY,03/04/2026 10:00,03/04/2026 10:05,a\n"
        "failed,03/04/2026 10:00,03/04/2026 10:01,b\n",
    )
    options = "--column status=how --column started_at=t0 --status YAY=succeeded"
    options += " --day-first --timezone Asia/Tokyo"
    options += " --keep-rate succeeded=25% --as-of 2026-04-03T11:00 --by team --json"
    found = command("report", path, *options.split())[1]
    assert (found["as_of"], found["success_rate"]["estimate"]) == ("2026-04-03T11:00:00+09:00", 0.8)
    assert list(found["by"]) == ["a", "b"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.csv"],
        ["."],
        ["--by", "nothing"],
        ["--status", "x"],
        ["--timezone", "Mars"],
        ["--within", "soon"],
        ["--json", "--markdown"],
    ],
)
def test_bad_arguments_give_one_message(arguments, command):
    status, out, errors = command("report", *arguments)
    assert (status, out, errors.count("\n")) == (2, "", 1)


def test_by_may_be_given_several_times(command):
    options = ["report", sv.example("agents"), "--by", "workflow", "--by", "locale"]
    assert "== By workflow / locale ==" in command(*options)[1]
    groups = command(*options, "--json")[1]["by"]
    assert sum(group["runs"] for group in groups.values()) == 2170
    assert '["refund", "ja"]' in groups
