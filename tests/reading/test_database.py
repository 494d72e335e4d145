"""A database table gives the in-memory answer.

DuckDB always runs. `make test-databases` adds PostgreSQL and Spark.
"""

import itertools
import os

import ibis
import numpy as np
import pandas as pd
import pytest
from support.exports import FIXTURES, NOON, export
from support.scenarios import MIX

import survivorship as sv
from survivorship.teaching.fleet import simulate

NAMES = (f"runs_{number}" for number in itertools.count())


@pytest.fixture(
    scope="module", params=["duckdb", *os.environ.get("SURVIVORSHIP_ENGINES", "").split()]
)
def upload(request, tmp_path_factory):
    if request.param == "spark":
        from pyspark.sql import SparkSession

        settings = {
            "ui.enabled": "false",
            "driver.bindAddress": "127.0.0.1",
            "driver.host": "127.0.0.1",
        }
        settings |= {
            "sql.shuffle.partitions": "2",
            "sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
        }
        builder = SparkSession.builder.master("local[2]").config(
            map={f"spark.{k}": v for k, v in settings.items()}
        )
        engine = ibis.pyspark.connect(builder.getOrCreate())
    else:
        engine = ibis.duckdb.connect() if request.param == "duckdb" else ibis.connect(request.param)
    yield lambda frame: engine.create_table(next(NAMES), frame)
    engine.disconnect()


def agree(remote, local):
    assert (remote.counts, remote.as_of) == (local.counts, local.as_of)
    there, here = sv.success_rate(remote), sv.success_rate(local)
    for name in ("estimate", "low", "high", "naive", "started"):
        assert getattr(there, name) == pytest.approx(getattr(here, name), abs=0.002, nan_ok=True)


@pytest.mark.parametrize("as_of", [None, NOON - pd.Timedelta(hours=2)])
def test_the_rate_the_times_and_the_groups(upload, as_of):
    rows = simulate(20_000, 12, MIX, ramp=10, queue=60, deploy=3).export.assign(
        weight=np.arange(20_000) % 2 + 1
    )
    remote, local = sv.read_runs(upload(rows), as_of), sv.read_runs(rows, as_of)
    agree(remote, local)
    assert len(remote.table) < 0.4 * len(local.table)
    for q in (0.5, 0.9):
        assert sv.completion_times(remote).quantile(q) == pytest.approx(
            sv.completion_times(local).quantile(q), rel=0.006
        )
    groups = sv.success_rate(remote, by="workflow")
    for label, rate in sv.success_rate(local, by="workflow").items():
        assert groups[label].estimate == pytest.approx(rate.estimate, abs=0.002)


@pytest.mark.parametrize(
    "name",
    [
        "overlapping-pages",
        "ends-before-it-starts",
        "failed-without-a-start",
        "instant-ends",
        "epoch-zero-end",
        "counts-only",
    ],
)
def test_unclean_rows(upload, name):
    rows = pd.read_csv(FIXTURES / "awkward" / f"{name}.csv")
    for column in rows.columns.intersection(["started_at", "ended_at"]):
        rows[column] = pd.to_datetime(rows[column]).dt.as_unit("us")
    agree(sv.read_runs(upload(rows)), sv.read_runs(rows))


def test_verdicts_plans_and_blank_ids(upload):
    rows = export(
        *[("completed", 60 - i, 1 + i) for i in range(9)],
        ("running", 2, None),
        ("queued", -3000, None),
        ("scheduled", -900, None),
    )
    rows = rows.assign(result=["success", "failure", "failure"] * 3 + [""] * 3, run_id="", rows="x")
    rows = rows.astype(dict.fromkeys(["started_at", "ended_at"], "datetime64[us, UTC]"))
    agree(sv.read_runs(upload(rows), columns={"words": "rows"}), sv.read_runs(rows))


def test_exit_codes_units_withdrawn_runs_and_since(upload):
    rows = export(*[("done", 60 - i, 1 + i) for i in range(9)], ("cancelled", 20, 3))
    rows = rows.assign(exit_code=[0, 0, 1] * 3 + [0], run_id=list("aabcdefghi"), timeout=30)
    rows = rows.astype(dict.fromkeys(["started_at", "ended_at"], "datetime64[us, UTC]"))
    options = {"statuses": {"cancelled": "withdrawn"}, "units": {"timeout": "min"}}
    for since in (None, NOON - pd.Timedelta(56, unit="min")):
        remote = sv.read_runs(upload(rows), since=since, **options)
        agree(remote, sv.read_runs(rows, since=since, **options))
    assert set(remote.table.timeout) == {1800}


def test_status_words_stay_text(upload):
    word = "o'k\"; drop table runs --"
    table = upload(pd.DataFrame({"State": [word, "failed"], "duration_ms": [1000, 2000]}))
    with pytest.raises(sv.InputError, match="unknown status"):
        sv.read_runs(table)
    runs = sv.read_runs(table, statuses={word: "succeeded"})
    assert sv.success_rate(runs).estimate == 0.5
    assert sv.completion_times(runs).median == pytest.approx(1, rel=0.005)


def test_a_question_that_needs_rows_says_so(upload):
    runs = sv.read_runs(upload(simulate(200).export))
    for question in (
        sv.open_runs,
        sv.forecast,
        sv.compare,
        sv.trend,
        sv.timeouts,
        sv.backtest,
        sv.failures,
        sv.retries,
    ):
        with pytest.raises(sv.InputError, match="one row a run"):
            question(runs)
    assert list(sv.report(runs).answers) == ["success_rate", "completion_times"]
