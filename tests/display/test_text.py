"""Numbers in human units."""

import pandas as pd

from survivorship.display import text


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


def test_labels_that_differ_anywhere_stay_distinct():
    plain = "x" * 86
    names = [plain, *(plain[:i] + "y" + plain[i + 1 :] for i in range(86))]
    assert len(set(text.labels(names, 30))) == len(names)
    assert text.labels(names) == names


def test_a_difference_in_the_middle_shows_though_the_ends_differ_too():
    names = [f"{'a' * 40} {os} {'z' * 40} ({runs} runs)" for os, runs in [("mac", 9), ("win", 7)]]
    mac, win = text.labels(names, 50)
    assert "mac" in mac and "win" in win and win.endswith("(7 runs)")


def test_a_wide_character_counts_for_two_columns():
    assert text.columns(text.label("夜" * 30, 20)) <= 20


def test_a_long_label_is_whole_in_a_table_and_widens_no_other_row():
    cells = pd.DataFrame({"job": ["a" * 86, "b"], "runs": ["1", "20"]})
    assert text.table_rows(cells) == ["job  runs", "a" * 86, "        1", "b      20"]
