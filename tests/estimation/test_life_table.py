"""The estimator against R, lifelines and its own definition."""

import numpy as np
import pandas as pd
import pytest
from support.exports import FIXTURES, HISTORY, runs_of

import survivorship as sv
from survivorship.estimation.life_table import CENSORED, FAILED, SUCCEEDED, LifeTable

ORACLE = FIXTURES / "oracle"
OUTCOMES = ["succeeded", "failed", "timed_out", "aborted", "open"]


@pytest.mark.parametrize("case", sorted(path.name for path in ORACLE.iterdir() if path.is_dir()))
def test_agrees_with_r(case):
    given, expected = (
        pd.read_csv(ORACLE / case / f"{name}.csv").assign(all=1) for name in ("input", "expected")
    )
    key = "group" if "group" in given else "all"
    for label, rows in given.groupby(key):
        found = sv.cumulative_incidence(
            rows.duration, rows.outcome, rows.get("weight"), rows.get("cluster")
        ).to_frame()
        wanted = expected[expected[key] == label].drop(columns=["group", "all"], errors="ignore")
        assert list(found) == list(wanted)
        np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-9)


def test_agrees_with_lifelines_without_ties():
    from lifelines import AalenJohansenFitter

    rng = np.random.default_rng(0)
    duration, code = rng.exponential(10, 200), rng.integers(0, 5, 200)
    theirs = AalenJohansenFitter(calculate_variance=False).fit(
        duration, (code + 1) % 5, event_of_interest=1
    )
    ours = sv.cumulative_incidence(duration, np.array(OUTCOMES)[code]).to_frame()
    np.testing.assert_allclose(
        ours.cif_succeeded, theirs.cumulative_density_.iloc[1:, 0], atol=1e-12
    )


@pytest.mark.parametrize("clustered", [False, True])
def test_counts_equal_repeated_rows(clustered):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(
        {"t": rng.integers(0, 9, 40), "o": rng.choice(OUTCOMES, 40), "w": rng.uniform(1, 5, 40)}
    )
    rows["n"], rows["c"] = rng.integers(0, 5, 40), rng.integers(0, 6, 40)
    long = rows.loc[rows.index.repeat(rows.n)]
    short = sv.cumulative_incidence(
        rows.t, rows.o, rows.w, rows.c if clustered else None, counts=rows.n
    )
    repeated = sv.cumulative_incidence(long.t, long.o, long.w, long.c if clustered else None)
    np.testing.assert_allclose(short.to_frame(), repeated.to_frame(), atol=1e-10)


def test_influence_is_the_derivative():
    rng = np.random.default_rng(2)
    duration = rng.integers(0, 12, 30).astype(float)
    code = rng.integers(0, 5, 30)
    weight = rng.uniform(1, 3, 30)

    def at_seven(weight):
        table = LifeTable(duration, code, weight)
        return float(table.read(table.incidence(code == 0), 7))

    nudged = [
        (at_seven(weight * (1 + 1e-7 * (np.arange(30) == i))) - at_seven(weight)) / 1e-7
        for i in range(30)
    ]
    found = LifeTable(duration, code, weight).influence(code == 0, at_seven(weight), 7)
    np.testing.assert_allclose(found, nudged, atol=1e-7)


@pytest.mark.parametrize(
    "arguments",
    [
        ([], []),
        ([1], ["won"]),
        ([-1], ["failed"]),
        ([np.nan], ["failed"]),
        ([1, 2], ["failed"]),
        ([1], ["failed"], [-1]),
        ([1], ["failed"], 2),
    ],
)
def test_bad_arrays_are_refused(arguments):
    with pytest.raises(sv.InputError):
        sv.cumulative_incidence(*arguments)


def test_runs_with_no_duration_count_in_the_curves():
    runs = runs_of(*HISTORY, *[("ok", 600, None)] * 50, ("queued", np.nan, None))
    last = sv.cumulative_incidence(runs).to_frame().iloc[-1]
    assert last.cif_succeeded == pytest.approx(0.8)
    assert last.se_succeeded == pytest.approx(np.sqrt(0.8 * 0.2 / 100), rel=0.15)


def test_a_large_table_rounds_durations_and_keeps_zeros_and_blanks():
    rng = np.random.default_rng(0)
    duration = np.append([0, np.nan, 1800], rng.lognormal(5, 2, 60_000))
    event = rng.choice([SUCCEEDED, FAILED, CENSORED], len(duration))
    exact = LifeTable(duration, event, np.ones(len(duration)))
    rounded = LifeTable(duration, event, np.ones(len(duration)), exact=False)
    assert len(rounded.time) < len(exact.time)
    slot_times = rounded.for_each_row(rounded.time)
    assert slot_times[[0, 2]].tolist() == [0, 1800] and rounded.slot[1] == len(rounded.time)
    assert slot_times[3:] == pytest.approx(duration[3:], rel=3e-4)
    assert rounded.incidence(event == SUCCEEDED)[-1] == pytest.approx(
        exact.incidence(event == SUCCEEDED)[-1], abs=1e-5
    )
