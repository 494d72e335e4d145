"""One answer for each group."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...result import Grouped, Result
from .. import text
from ..sentences import Words
from ..view import SHOWN_ROWS, View
from . import view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class GroupedView(View[Grouped[Result]]):
    """Each group's finding, and a bar for each group's main number."""

    def words(self) -> Words:
        groups = self.result
        findings = [
            f"{text.label(label)}: {view_of(answer).words().finding}"
            for label, answer in islice(groups.items(), SHOWN_ROWS)
        ]
        if len(groups) > SHOWN_ROWS:
            findings.append(f"And {len(groups) - SHOWN_ROWS:,} more.")
        first, *rest = findings
        return Words(self._member().quantity, first, rest)

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        table = self.result.to_frame().head(rows)
        return text.formatted(table, self._formats(table))

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        table = self.result.to_frame()
        main = table.columns[1]
        write = self._formats(table).get(main, text.number)
        return plots.groups(table, main, self._member().quantity, write, ax)

    def _member(self) -> View[Any]:
        """The view of one group's answer. All are of one kind."""
        return view_of(next(iter(self.result.values())))

    def _formats(self, table: pd.DataFrame) -> Mapping[str, text.Format]:
        """The formats of the figures. The labels have none, whatever their column is called."""
        member = self._member()
        formats = {**member.formats, **member.summary_formats}
        return {name: formats[name] for name in table.columns[1:] if name in formats}
