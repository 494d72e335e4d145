"""The report as Markdown, for a pull request, a chat message or a job summary."""

from __future__ import annotations

import re
from itertools import groupby

from . import text
from .outline import ACTIONS_TITLE, NOTES_TITLE, Action, Outline, Table

#: What makes a word more than text to some reader of Markdown.
_MARKUP = re.compile(
    r"""
    [\\`*\[\]<>|~$&]        # emphasis, links, HTML, tables, mathematics and entities
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore, unless it is inside a word
    | [@\#] | GH-\d         # mentions, headings and references to issues
    | :// | \.[a-z]{2}      # addresses, which become links
    | (?<!\d):[\w+-]+:      # emoji
    """,
    re.VERBOSE | re.IGNORECASE,
)
#: A first word that would make its line a list item or a rule.
_LIST_MARKER = re.compile(r"[-+=]+|\d+[.)]")


def as_markdown(outline: Outline) -> str:
    """The outline in GitHub's flavour of Markdown."""
    parts = [
        f"## {literal(outline.title)}",
        literal(" ".join(outline.read)),
        f"**{literal(outline.rate[0])}** {literal(' '.join(outline.rate[1:]))}".rstrip(),
        f"### {ACTIONS_TITLE}",
    ]
    actions = [_item(number, action) for number, action in enumerate(outline.actions, 1)]
    parts.append("\n".join(actions) or literal(outline.no_actions))

    for section in outline.sections:
        parts.append(f"### {literal(section.title)}")
        for block in section.blocks:
            if isinstance(block, str):
                parts.append(literal(block))
            elif isinstance(block, Table):
                parts += _table(block)

    if outline.notes:
        parts += [f"### {NOTES_TITLE}", "\n".join(f"- {literal(note)}" for note in outline.notes)]
    return "\n\n".join(parts)


def literal(sentence: str) -> str:
    """A sentence whose words that could be read as markup are set as code.

    A backslash would not do: GitHub still turns an escaped `@name` into a mention and an escaped
    address into a link, and chat programs show the backslash.

    >>> literal("Look at @team *now* in run_7.")
    'Look at `@team *now*` in run_7.'
    """
    words = text.printable(sentence).strip().split(" ")
    is_markup = [bool(_MARKUP.search(word)) for word in words]
    is_markup[0] |= bool(_LIST_MARKER.fullmatch(words[0]))
    pieces = []
    for as_code, stretch in groupby(zip(is_markup, words, strict=True), key=lambda pair: pair[0]):
        piece = " ".join(word for _, word in stretch)
        pieces.append(_code(piece) if as_code else piece)
    return " ".join(pieces)


def _code(words: str) -> str:
    """A code span, whose fence is longer than any row of backticks inside it."""
    longest = max(map(len, re.findall("`+", words)), default=0)
    fence = "`" * (longest + 1)
    padding = " " if longest else ""
    return f"{fence}{padding}{words}{padding}{fence}"


def _item(number: int, action: Action) -> str:
    evidence = literal(" ".join(action.evidence))
    return f"{number}. **{literal(action.what)}** ({action.stake})\n   {evidence}"


def _table(table: Table) -> list[str]:
    header = list(table.cells.columns)
    rows = table.cells.to_numpy().tolist()
    alignment = "|:--" + "|--:" * (len(header) - 1) + "|"
    grid = "\n".join([_row(header), alignment, *map(_row, rows)])
    return [f"{literal(table.caption)}:", grid] if table.caption else [grid]


def _row(cells: list[str]) -> str:
    # A bar ends a cell even inside a code span, unless it is escaped.
    written = [_cell(cell).replace("|", r"\|") for cell in cells]
    return f"| {' | '.join(written)} |"


def _cell(cell: str) -> str:
    cell = text.printable(cell)
    return _code(cell) if _MARKUP.search(cell) else cell
