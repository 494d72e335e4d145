"""Figures keep their words inside their edges, whatever the labels."""

import pandas as pd
import pytest

from survivorship.display import plots, text

LONG = "integration tests on the nightly build, {} runner, with sanitizers and every feature on"
LABELS = {
    "short": ["a", "b"],
    "alike": [LONG.format("linux"), LONG.format("macos")],
    "capitals": ["W" * 22, "M" * 22],
    "long capitals": ["W" * 60, "M" * 60],
    "japanese": ["夜間バッチ処理" * 4 + "東京", "夜間バッチ処理" * 4 + "大阪"],
}


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_are_distinct_and_nothing_is_cut_off(labels):
    table = pd.DataFrame({"the name of the job that ran": labels, "rate": [0.4, 0.9]})
    title = f"Success runs from 40% for {labels[0]} to 90% for {labels[1]}"
    ax = plots.groups(table, "rate", "Share of runs that succeed", text.percent, None, title)
    figure = ax.figure
    figure.draw_without_rendering()

    assert len({label.get_text() for label in ax.get_yticklabels()}) == 2
    assert ax.get_position().width > 0.4
    for words in (ax._left_title, ax.xaxis.label, ax.yaxis.label, *ax.get_yticklabels()):
        assert all(figure.bbox.padded(1).contains(*x) for x in words.get_window_extent().corners())
