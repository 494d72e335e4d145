"""The command line."""

import pytest
from support.exports import written

import survivorship as sv


def test_the_report_opens_with_the_answer(command):
    status, out, _ = command("report", sv.example("ledger"))
    assert (
        status == 0
        and out.startswith("About 72.0% of runs succeed")
        and "As of 2026-10-19 12:00:00 UTC" in out
    )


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
    ],
)
def test_bad_arguments_give_one_message(arguments, command):
    status, out, errors = command("report", *arguments)
    assert (status, out, errors.count("\n")) == (2, "", 1)
