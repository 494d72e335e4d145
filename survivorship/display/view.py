"""`View`: how one kind of result is put into words, a table and a figure."""

from __future__ import annotations

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Generic

import pandas as pd

from ..result import R
from . import text
from .sentences import Words, sentence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN_ROWS = 20


class View(ABC, Generic[R]):
    """A subclass gives `words` and `plot`. It imports figure code only when asked to plot."""

    #: How columns of the result's tables, and its attributes in a table of groups, are written.
    formats: ClassVar[Mapping[str, text.Format]] = {}
    #: Where an attribute is written otherwise than the column of the same name.
    summary_formats: ClassVar[Mapping[str, text.Format]] = {}
    #: What the result's main number is called on an axis.
    quantity: ClassVar[str] = ""

    def __init__(self, result: R) -> None:
        self.result = result

    @abstractmethod
    def words(self) -> Words:
        """The title, the finding and the details."""

    @abstractmethod
    def plot(self, ax: Axes | None) -> Axes:
        """The figure, on `ax` or on a new one."""

    def say(self, template: str, **values: object) -> str:
        """A `sentence` about the result's attributes and any further `values`. It may be empty."""
        too_early = getattr(self.result, "too_early", False)
        return sentence(template, vars(self.result) | values, too_early)

    def sentences(self) -> list[str]:
        """The finding, and then the details."""
        words = self.words()
        return [words.finding, *filter(None, words.details)]

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        """The first rows of the table, written for people."""
        return text.formatted(self.result.to_frame().head(rows), self.formats)

    def footer(self) -> list[str]:
        """When the export was taken, and what was assumed or repaired."""
        lines = [self.say("As of {as_of:moment}.")]
        lines += [f"Note: {note}" for note in self.result.notes]
        return list(filter(None, lines))

    def as_text(self) -> str:
        """The sentences and the footer, for a terminal."""
        return text.lines([*self.sentences(), *self.footer()])

    def as_html(self) -> str:
        """The sentences, the table and the footer, for Jupyter."""
        rows = len(self.result.to_frame())
        table = self.cells().to_html(index=False, border=0) if rows else ""
        small_print = self.footer()
        if rows > SHOWN_ROWS:
            small_print.insert(0, f"The first {SHOWN_ROWS} of {rows:,} rows; to_frame() has all.")
        body = f"<p>{_html(self.sentences())}</p>{table}<p><small>{_html(small_print)}</small></p>"

        # Jupyter would typeset the text between two dollar signs.
        body = body.replace("$", "<span>$</span>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _html(lines: list[str]) -> str:
    return "<br>".join(html.escape(text.printable(line)) for line in lines)
