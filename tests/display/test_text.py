"""Numbers in human units."""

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
