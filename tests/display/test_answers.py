"""Every result prints, tabulates and plots, on any export."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from support.exports import runs_of

import survivorship as sv

QUESTIONS = [
    "success_rate",
    "completion_times",
    "open_runs",
    "forecast",
    "trend",
    "hotspots",
    "timeouts",
    "backtest",
    "failures",
    "retries",
]
EXPORTS = {
    "ledger": lambda: sv.read_runs(sv.example("ledger")),
    "agents": lambda: sv.read_runs(pd.read_csv(sv.example("agents")).tail(300)),
    "statuses only": lambda: sv.read_runs(pd.DataFrame({"status": ["ok", "failed", "running"]})),
    "one run": lambda: runs_of(("failed", 5, 0)),
    "nothing has ended": lambda: runs_of(
        ("running", 5, None), ("queued", np.nan, None), timeout=600
    ),
    "all overdue": lambda: runs_of(("running", 50, None), timeout=60),
    "no durations": lambda: runs_of(*[("ok", 9, 0)] * 40),
    "successes untimed": lambda: runs_of(
        ("ok", 900, None), ("running", 800, None), ("ok", 9, None)
    ),
    "no finished run": lambda: runs_of(("timeout", 9, 1), ("running", 0.5, None), job_id="a"),
}


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("by", [None, "status"])
def test_every_result_shows_itself(name, by):
    runs = EXPORTS[name]()
    results = [getattr(sv, question)(runs, by=by) for question in QUESTIONS]
    results.append(sv.trend(runs, by, target=0.9))
    report = sv.report(runs, by)
    for result in [*results, report]:
        assert not re.search(r"\b(nan|inf|None)\b", str(result) + result._repr_html_())
        assert "n/a" not in " ".join(result.sentences())
        json.dumps(result.to_dict(), allow_nan=False)
        ax = result.plot()
        assert ax.get_title("left") and ax.get_xlabel() and ax.get_ylabel()
        assert "n/a" not in ax.get_title("left")
    assert "What was assumed" in report.to_html()


def test_no_share_is_stated_while_it_is_too_early():
    rows = [("failed", 10, 0.1)] * 10 + [("running", 9.5, None)] * 90
    runs = runs_of(*rows, job_id=np.arange(100) % 90, attempt=1 + np.arange(100) // 90)
    report = sv.report(runs, target=0.9)
    assert report.rate.too_early
    for name in ("success_rate", "failures", "trend", "retries"):
        assert "too early to tell" in report.answers[name].sentences()[0].casefold()
    assert "error budget" not in str(report)


def test_without_times_the_share_lost_is_not_stated():
    runs = sv.read_runs(pd.DataFrame({"status": ["ok", "failed", "running"]}))
    assert "%" not in sv.failures(runs).sentences()[0]


def test_braces_in_a_label_are_not_a_template():
    runs = runs_of(
        *[("ok", 90, 1)] * 50, *[("failed", 9, 1)] * 50, version=["{a"] * 50 + ["{b}"] * 50
    )
    assert str(sv.compare(runs, by="version")).startswith("{b} is worse than {a:")
