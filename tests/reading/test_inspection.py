"""`survivorship inspect`, settings files, and the options for reading."""

import os
import subprocess
import sys

import pytest
from support.exports import FIXTURES, written

import survivorship as sv

UNKNOWN = FIXTURES / "field" / "unknown-columns.csv"


def settings_in(output):
    return output[output.index("# Save from") :]


def test_inspect_shows_the_reading(command):
    status, out, _ = command("inspect", FIXTURES / "field" / "jenkins-builds.json")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 0
    assert lines[0] == "jenkins-builds.json: read as Jenkins, from builds."
    assert "duration duration a field of Jenkins; unit as in Jenkins ms" in lines
    assert "SUCCESS succeeded 5" in lines
    assert "Not used: _class, estimatedDuration, id" in lines
    assert "settings.toml" not in out


def test_a_refused_file_gets_a_settings_file_that_works_once_filled_in(command, tmp_path):
    status, out, _ = command("inspect", UNKNOWN)
    assert status == 0
    assert "T-2" not in out
    assert 'status = ""  # Could be "Verdict Code"' in out
    filled = settings_in(out)
    for ours, theirs in (
        ("status", "Verdict Code"),
        ("started_at", "Kickoff"),
        ("ended_at", "Wrapup"),
    ):
        filled = filled.replace(f'{ours} = ""', f'{ours} = "{theirs}"')

    out = command("inspect", UNKNOWN, "--settings", written(tmp_path, filled, "s.toml"))[1]
    filled = settings_in(out).replace('GREEN = ""', 'GREEN = "succeeded"').replace('""', '"failed"')
    report = command("report", UNKNOWN, "--settings", written(tmp_path, filled, "s.toml"), "--json")
    assert report[1]["success_rate"]["runs"] == 200
    assert "completion_times" in report[1]


def test_a_file_whose_times_were_not_found_gets_a_settings_file_too(command, tmp_path):
    out = command("inspect", written(tmp_path, "status,total_s\nok,5\n"))[1]
    assert 'duration = ""  # Could be "total_s"' in settings_in(out)


def test_options_add_to_a_settings_file(command, tmp_path):
    path = written(
        tmp_path,
        '{"a": [{"status": "YAY", "start": "2026-10-19T09:00Z", "took": 2, "team": "x"},'
        '{"status": "NAY", "start": "2026-10-01T09:00Z", "took": 2, "team": "y"}],'
        '"b": [{"status": "ok"}]}',
    )
    settings = written(tmp_path, 'since = 2026-10-10\n[statuses]\nYAY = "succeeded"\n', "s.toml")
    options = "--rows a --status NAY=failed --unit duration=min --keep team --by team --json"
    found = command("report", path, "--settings", settings, *options.split())[1]
    assert (found["as_of"], list(found["by"])) == ("2026-10-19T09:02:00+00:00", ["x"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("timezon = 'UTC'", "Did you mean 'timezone'"),
        ("columns = 3", "columns must be"),
        ("[statuses]\nGREEN = ''", "Map it to"),
        ("= nonsense", "TOML"),
    ],
)
def test_a_bad_settings_file_is_refused(content, cause, command, tmp_path):
    status, _, errors = command("report", "--settings", written(tmp_path, content, "s.toml"))
    assert status == 2
    assert cause in errors


@pytest.mark.skipif(os.name == "nt", reason="Windows has no broken-pipe error of this kind")
@pytest.mark.parametrize(("floor", "expected"), [("0.5", 0), ("0.9", 1)])
def test_a_closed_pipe_leaves_the_exit_status_to_the_gate(floor, expected):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["-m", "survivorship", "report", sv.example("ledger"), "--fail-under", floor]
    done = subprocess.run([sys.executable, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == expected
    assert b"Broken" not in done.stderr
