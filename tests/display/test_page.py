"""The HTML page, and users' labels wherever they are shown."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from support.exports import export, runs_of, written

import survivorship as sv

HOSTILE = ["<script>alert(1)</script>", r"$\x{$", "[/b]", "گزارش روزانه", "\x1b[31mred", "_hidden"]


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
    drawn = {words for figure in figures for words in figure.itertext()}
    assert {f"{label} (50 runs)" for label in HOSTILE[:4]} <= drawn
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
    assert "still open" not in sv.report(runs_of(("ok", 9, 1))).to_html(tmp_path / "page.html")


def test_the_page_follows_the_outline_and_hides_nothing_from_paper():
    page = sv.report(sv.read_runs(sv.example("fleet"))).to_html()
    assert re.findall(r"<h2[^>]*>(.*)</h2>", page) == [
        "What to do first",
        "Over time",
        "Where runs are lost",
        "How long runs take",
        "Runs that are still open",
        "What was assumed",
        "Appendix",
    ]
    report, appendix = page.split("Appendix")
    for words in ("settled window", "3 times the mean", "Rewound to"):
        assert words in appendix and words not in report
    assert "<details" not in page


def test_a_notebook_shows_the_page_as_one_line(tmp_path):
    page = sv.report(runs_of(("ok", 9, 1))).to_html(tmp_path / "page.html")
    assert page == (tmp_path / "page.html").read_text(encoding="utf-8")
    assert len(repr(page)) < 80


def test_long_labels_are_whole():
    names = [f"{'a' * 42} {middle} {'z' * 41}" for middle in "xy"]
    runs = runs_of(*[("ok", 90, 1), ("failed", 90, 1)] * 40, workflow=np.repeat(names, 40))
    report = sv.report(runs, by="workflow")
    for written_out in (str(report), report.to_markdown(), report.to_html()):
        assert all(name in written_out for name in names)


def test_the_page_never_replaces_another_file(tmp_path, command):
    path = written(tmp_path, "status\nok\n")
    status, _, errors = command("report", path, "--html", path)
    assert (status, path.read_text()) == (2, "status\nok\n") and "left alone" in errors
