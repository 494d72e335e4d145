"""One answer for each group.

A member's view may have `plot_groups(groups, ax)`, to draw all the groups in its own way.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ...result import Grouped, Labels
from .. import text
from ..sentences import Words
from ..view import SHOWN_ROWS, View
from . import view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A group with fewer runs than this has its figures by luck, and is kept out of titles.
TINY = 20
#: It also comes last in a list, unless it loses at least this many runs beyond its share.
FEW_LOSSES = 5


class _Ranking(NamedTuple):
    """What matters about a kind of answer."""

    #: The groups that come first, as in "the 20 with ...".
    words: str
    #: From the groups' table and their sizes, a score that is higher for those that matter more.
    score: Callable[[pd.DataFrame, pd.Series], pd.Series]


def _beyond_average(lost: pd.Series, size: pd.Series) -> pd.Series:
    """The runs that each group loses beyond its share, or NaN if it is tiny and loses few."""
    average = (lost * size).sum() / max(size[lost.notna()].sum(), 1)
    beyond = size * (lost - average)
    return beyond.where((size >= TINY) | (beyond >= FEW_LOSSES))


def _unless_tiny(values: pd.Series, size: pd.Series) -> pd.Series:
    return values.where(size >= TINY)


def _trouble(table: pd.DataFrame, size: pd.Series) -> pd.Series:
    """Groups with an alarm, and then the others, each by the runs lost beyond its share."""
    return table["alarm"] * 2 * size.sum() + _beyond_average(1 - table["overall"], size)


_LOSSES = "the most runs lost beyond their share"
_LARGEST = _Ranking("the most runs", lambda table, size: size)
_RANKINGS = {
    "SuccessRate": _Ranking(_LOSSES, lambda table, n: _beyond_average(1 - table["estimate"], n)),
    "Failures": _Ranking(_LOSSES, lambda table, n: _beyond_average(table["lost"], n)),
    "Retries": _Ranking(_LOSSES, lambda table, n: _beyond_average(1 - table["per_job"], n)),
    "Hotspots": _Ranking("the worst hotspots", lambda table, n: table["excess"]),
    "Trend": _Ranking(f"an alarm or {_LOSSES}", _trouble),
    "OpenRuns": _Ranking("the most stuck runs", lambda table, n: table["stuck"]),
    "Forecast": _Ranking("the most open runs", lambda table, n: table["open"]),
    "CompletionTimes": _Ranking(
        "the longest median", lambda table, n: _unless_tiny(table["median"], n)
    ),
    "TokenBudget": _Ranking("the largest cap", lambda table, n: _unless_tiny(table["cap"], n)),
}


class GroupedView(View[Grouped[Any]]):
    """Each group's finding, and a bar for each group's main number. What matters most is first."""

    def ranked(self) -> list[Hashable]:
        """The labels, those that matter most first. Ties go to the larger group."""
        labels = list(self.result)
        return [labels[position] for position in self._order]

    def name(self, label: Hashable) -> str:
        """A label with its size, as in `crawl (1,200 runs)`."""
        if label not in self.result.sizes:
            return text.label(label)
        return f"{text.label(label)} ({text.counted(self.result.sizes[label], self._unit)})"

    def cut(self, shown: int) -> str:
        """The sentence that says which groups a list of the first few holds, or none if all."""
        if len(self.result) <= shown:
            return ""
        return f"These are the {shown} of {len(self.result):,} groups with {self._ranking.words}."

    def words(self) -> Words:
        groups = self.result
        first, *rest = (
            f"{self.name(label)}: {view_of(groups[label]).words().finding}"
            for label in self.ranked()[:SHOWN_ROWS]
        )
        if len(groups) > SHOWN_ROWS:
            more = len(groups) - SHOWN_ROWS
            rest.append(f"And {more:,} more, which to_frame() has. {self.cut(SHOWN_ROWS)}")
        return Words(self._title(), first, rest)

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        """The first rows in order of rank. Labels are written as they print."""
        by = self.result.by
        labels = self.ranked()[:rows]
        if isinstance(by, Labels):
            names = pd.DataFrame(labels, columns=list(by), dtype=object)
        else:
            names = pd.DataFrame({by: labels}, dtype=object)
        figures = text.formatted(self._figures.iloc[self._order[:rows]], self._formats)
        names = text.formatted(names, dict.fromkeys(names, text.label))
        return pd.concat([names, figures], axis="columns")

    def plot(self, ax: Axes | None) -> Axes:
        if hasattr(self._member, "plot_groups"):
            return self._member.plot_groups(self.result, ax)
        from .. import plots

        table = self._figures.iloc[self._order[: plots.MAX_ROWS]].reset_index(drop=True)
        main = table.columns[0]
        names = [self.name(label) for label in self.ranked()[: plots.MAX_ROWS]]
        heading = text.label(self.result.by, 28)
        if len(self.result) > len(names):
            heading += f": the top {len(names)} of {len(self.result):,}"
        table.insert(0, heading, names, allow_duplicates=True)
        write = self._formats.get(main, text.number)
        return plots.groups(table, main, self._member.quantity, write, ax, self._title())

    def _title(self) -> str:
        """The range of the main number, over the groups that are large enough and are decided."""
        quantity = self._member.quantity
        main = self._figures.iloc[:, 0].astype(float)
        too_early = np.array([getattr(each, "too_early", False) for each in self.result.values()])
        is_tiny = self._sizes < TINY
        values = main[np.isfinite(main) & ~is_tiny & ~too_early]
        if values.nunique() < 2:
            return f"{quantity} for each {text.label(self.result.by)}"

        labels = list(self.result)
        least, most = text.labels([labels[values.idxmin()], labels[values.idxmax()]], 32)
        write = self._formats.get(main.name, text.number)
        if is_tiny.any():
            quantity += f" in groups of {TINY} {self._unit}s or more"
        low = write(values.min())
        high = write(values.max())
        return f"{quantity}: from {low} for {least} to {high} for {most}"

    @cached_property
    def _member(self) -> View[Any]:
        """The view of one group's answer. All are of one kind."""
        return view_of(next(iter(self.result.values())))

    @property
    def _ranking(self) -> _Ranking:
        return _RANKINGS.get(type(self._member.result).__name__, _LARGEST)

    @property
    def _unit(self) -> str:
        return "call" if "calls" in self._figures else "run"

    @property
    def _formats(self) -> Mapping[str, text.Format]:
        return {**self._member.formats, **self._member.summary_formats}

    @cached_property
    def _figures(self) -> pd.DataFrame:
        """The groups' table without its labels, whose columns may be called anything."""
        by = self.result.by
        return self.result.to_frame().iloc[:, len(by) if isinstance(by, Labels) else 1 :]

    @cached_property
    def _sizes(self) -> pd.Series:
        """Each group's size. Where sizes are not known, no group is taken to be tiny."""
        return pd.Series([self.result.sizes.get(label, TINY) for label in self.result])

    @cached_property
    def _order(self) -> np.ndarray:
        score = self._ranking.score(self._figures, self._sizes).astype(float)
        return np.lexsort((-self._sizes, -score.fillna(-np.inf)))
