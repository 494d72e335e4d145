"""The outline of a report, from which its text, its Markdown and its page are all written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from . import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ACTIONS_TITLE = "What to do first"
NOTES_TITLE = "What was assumed"


class Table(NamedTuple):
    """Cells that are written for people, under a caption that says if the list is cut."""

    cells: pd.DataFrame
    caption: str = ""


class Chart(NamedTuple):
    """A figure. Only the page draws it."""

    plot: Callable[[Axes], Axes]


#: One piece of a section. A string is a sentence or two.
Block = str | Table | Chart


class Section(NamedTuple):
    """A title, and what stands under it."""

    title: str
    blocks: list[Block]


class Action(NamedTuple):
    """A thing to do."""

    #: `regression`, `stuck`, `hotspot` or `timeout`.
    kind: str
    #: About how many of the export's runs this has cost.
    runs_at_stake: float
    #: What to do, in one sentence.
    what: str
    #: The sentences that say why.
    evidence: list[str]

    @property
    def stake(self) -> str:
        """The runs at stake in words. Only stuck runs are counted; the others are estimated."""
        about = "" if self.kind == "stuck" else "about "
        return f"{about}{text.counted(round(self.runs_at_stake), 'run')} at stake"


class Card(NamedTuple):
    """One of the figures at the top of the page."""

    name: str
    value: str
    detail: str
    is_alarm: bool = False


class Outline(NamedTuple):
    """All that a report says, in order."""

    title: str
    #: What was read.
    read: list[str]
    #: The finding, and then the sentences that go with it.
    rate: list[str]
    actions: list[Action]
    #: What is said in place of the actions, if there are none.
    no_actions: str
    sections: list[Section]
    notes: list[str]


def sections_of(candidates: Mapping[str, Iterable[Block]]) -> list[Section]:
    """A section for each title that has something to show."""
    sections = [
        Section(title, list(filter(_has_content, blocks))) for title, blocks in candidates.items()
    ]
    return [section for section in sections if section.blocks]


def _has_content(block: Block) -> bool:
    return not block.cells.empty if isinstance(block, Table) else bool(block)


def as_text(outline: Outline) -> str:
    """The outline for a terminal."""
    lines = [outline.title, *outline.read, "", *outline.rate, *_heading(ACTIONS_TITLE)]
    for number, action in enumerate(outline.actions, 1):
        lines.append(f"{number}. {action.what} ({action.stake})")
        lines += [f"   {sentence}" for sentence in action.evidence]
    if not outline.actions:
        lines.append(outline.no_actions)

    for section in outline.sections:
        lines += _heading(section.title)
        for block in section.blocks:
            if isinstance(block, str):
                lines.append(block)
            elif isinstance(block, Table):
                lines += [f"{block.caption}:"] if block.caption else []
                lines += [f"  {row}" for row in text.table_rows(block.cells)]

    if outline.notes:
        lines += ["", *(f"Note: {note}" for note in outline.notes)]
    return text.lines(lines)


def _heading(title: str) -> list[str]:
    return ["", f"== {title} =="]
