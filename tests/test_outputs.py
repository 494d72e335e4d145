"""Every result prints, tabulates and plots on any export; the command line; and the page."""

import base64
import io
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support.exports import export, runs_of, written

import survivorship as sv
from survivorship.display import text

QUESTIONS = [
    "success_rate",
    "completion_times",
    "open_runs",
    "forecast",
    "trend",
    "timeouts",
    "backtest",
    "failures",
    "retries",
]
HOSTILE = ["<script>alert(1)</script>", r"$\x{$", "[/b]", "گزارش روزانه", "\x1b[31mred", "_hidden"]
EXPORTS = {
    "ledger": lambda: sv.read_runs(sv.example("ledger")),
    "agents": lambda: sv.read_runs(pd.read_csv(sv.example("agents")).tail(300)),
    "statuses only": lambda: sv.read_runs(pd.DataFrame({"status": ["ok", "failed", "running"]})),
    "one run": lambda: runs_of(("failed", 5, 0)),
    "nothing has ended": lambda: runs_of(
        ("running", 5, None), ("queued", np.nan, None), timeout=600
    ),
    "all overdue": lambda: runs_of(("running", 50, None), timeout=60),
}


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("by", [None, "status"])
def test_every_result_shows_itself(name, by):
    runs = EXPORTS[name]()
    for result in [getattr(sv, question)(runs, by=by) for question in QUESTIONS] + [
        sv.report(runs, by)
    ]:
        assert not re.search(r"\b(nan|inf|None)\b", str(result) + result._repr_html_())
        json.dumps(result.to_dict(), allow_nan=False)
        ax = result.plot()
        assert ax.get_title("left") and ax.get_xlabel() and ax.get_ylabel()
    assert "What was assumed" in result.to_html()


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:Matplotlib currently does not support")
def test_labels_stay_text(tmp_path, command):
    rows = [
        (status, 900 - i, 1 + i % 7)
        for i, status in enumerate(["ok", "ok", "failed", "ok", "running"] * 60)
    ]
    table = export(*rows, workflow=HOSTILE * 50, version=np.repeat(HOSTILE, 50), error=HOSTILE * 50)
    table["run_id"] = table.workflow + table.run_id
    path = written(tmp_path, table.to_csv(index=False))
    status, out, _ = command("report", path, "--by", "workflow", "--html", tmp_path / "page.html")
    assert status == 0 and "\x1b" not in out and all(label in out for label in HOSTILE[:4])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and HOSTILE[3] in page
    figures = [
        ElementTree.fromstring(base64.b64decode(data))
        for data in re.findall(r'base64,([^"]+)', page)
    ]
    assert set(HOSTILE[:4]) <= {words for figure in figures for words in figure.itertext()}
    runs = sv.read_runs(path)
    for result in (
        sv.success_rate(runs, by="workflow"),
        sv.compare(runs, by="version"),
        sv.trend(runs),
        sv.failures(runs),
    ):
        assert "<script" not in result._repr_html_()
        result.plot().figure.savefig(io.BytesIO())


def test_the_page_is_small_and_self_contained(tmp_path):
    page = sv.report(sv.read_runs(sv.example("fleet")), by="workflow").to_html(
        tmp_path / "page.html"
    )
    assert len(page.encode()) < 1e6
    assert all(
        address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    order = [
        "What is stuck",
        "What got worse",
        "Why runs fail",
        "How long runs take",
        "What was assumed",
    ]
    assert [title for title in re.findall(r"<h2[^>]*>(.*)</h2>", page) if title in order] == order
    assert "What is stuck" not in sv.report(runs_of(("ok", 9, 1))).to_html(tmp_path / "page.html")


def test_the_page_never_replaces_another_file(tmp_path, command):
    path = written(tmp_path, "status\nok\n")
    status, _, errors = command("report", path, "--html", path)
    assert (status, path.read_text()) == (2, "status\nok\n") and "left alone" in errors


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
    ] == [
        0,
        1,
        2,
    ]
    for undecided in ("status\nok\nrunning\n", "status,duration\nok,1\n" + "running,9\n" * 9):
        assert command("report", written(tmp_path, undecided), "--fail-under", "0.01")[0] == 1


def test_the_command_line_can_say_all_that_read_runs_can(tmp_path, command):
    path = written(
        tmp_path,
        "how,t0,end,team\nYAY,03/04/2026 10:00,03/04/2026 10:05,a\nfailed,03/04/2026 10:00,03/04/2026 10:01,b\n",
    )
    options = "--column status=how --column started_at=t0 --status YAY=succeeded --day-first --timezone Asia/Tokyo"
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


def test_imports_stay_light():
    script = """import sys, survivorship as sv, survivorship.cli
sv.diagnose_response({"done": True}); assert "pandas" not in sys.modules
rate = sv.success_rate(sv.read_runs(sv.example("ledger")))
print(rate.estimate, {"matplotlib", "lifelines", "scipy.stats"} & set(sys.modules))"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
        == "0.72 set()\n"
    )


def test_human_units():
    assert [text.duration(s) for s in (0, 0.25, 90, 150, 7200, 3e5)] == [
        "0 s",
        "250 ms",
        "90 s",
        "2.5 min",
        "2 h",
        "3.5 d",
    ]
    assert [text.percent(p) for p in (0, 0.72, 0.99996, 1)] == [
        "0.0%",
        "72.0%",
        "99.996%",
        "100.0%",
    ]
