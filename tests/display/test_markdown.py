"""Users' labels stay text in Markdown, as an independent parser reads it."""

import numpy as np
import pytest
from markdown_it import MarkdownIt
from support.exports import runs_of

import survivorship as sv
from survivorship.display.markdown import literal

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = [
    "<img src=x>",
    "[a link](b)",
    "![a](b)",
    "a|b",
    "a\\|b",
    "*a* and **b**",
    "_a_",
    "~~a~~",
    "`a`",
    "a `` b",
    "&amp;",
    "a\\",
    "# a",
    "- a",
    "1. a",
    "> a",
    "---",
]
#: GitHub acts on these wherever they stand outside code, escaped or not.
LIVE = ["@team", "#12", "https://example.com", "www.example.com", ":fire:", "$x$"]


def pieces(markdown):
    """The inline tokens of each paragraph, heading and cell."""
    return [token.children for token in PARSER.parse(markdown) if token.type == "inline"]


@pytest.mark.parametrize("label", MARKUP)
def test_a_sentence_reads_back_as_it_was(label):
    sentence = f"{label} is worse than {label}."
    assert PARSER.parse(literal(sentence))[0].type == "paragraph_open"
    (tokens,) = pieces(literal(sentence))
    assert "".join(token.content for token in tokens) == sentence


@pytest.mark.parametrize("label", MARKUP + LIVE)
def test_a_label_stays_text_throughout_a_report(label):
    rows = [
        *[("ok", 900 - i, 1) for i in range(150)],
        *[("failed", 300 - i, 1) for i in range(150)],
    ]
    runs = runs_of(*rows, version=np.repeat(["v1", label], 150))
    found = pieces(sv.report(runs, by="version").to_markdown())
    texts = ["".join(token.content for token in tokens) for tokens in found]
    assert label in texts, "as a whole cell"
    assert any(f"version {label} " in words for words in texts)

    tokens = [token for tokens in found for token in tokens]
    assert {token.type for token in tokens} <= {
        "text",
        "softbreak",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    if label in LIVE:
        assert not any(label in token.content for token in tokens if token.type == "text")
