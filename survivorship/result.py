"""What every answer can do: print as sentences, show as a table, and become a frame, a dict or a plot."""

from __future__ import annotations

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd

from .display import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN_ROWS = 20
#: The group of the rows that have no label.
NO_LABEL = "(none)"


def jsonable(value: Any) -> Any:
    """`value` in JSON's own types, with None for whatever is undefined."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, pd.DataFrame):
        return jsonable(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if pd.isna(value) or (isinstance(value, float) and math.isinf(value)):
        return None
    return value.isoformat() if isinstance(value, pd.Timestamp) else value


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """The base of every answer. Shares are fractions, times are seconds, and NaN means undefined."""

    as_of: pd.Timestamp | None = None
    notes: Sequence[str] = field(default_factory=list)
    #: How the columns of `to_frame()` are written for people.
    formats: ClassVar[Mapping[str, text.Format]] = {}
    #: The attributes that stand for this answer in a table of groups. The first is plotted.
    headline: ClassVar[Mapping[str, text.Format]] = {}
    #: What that first attribute is called on an axis.
    quantity: ClassVar[str] = ""

    @abstractmethod
    def sentences(self) -> list[str]:
        """The answer in plain words, the finding first."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The answer as a table."""

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """The answer as a figure, on `ax` or on a new one."""

    def to_dict(self) -> dict[str, Any]:
        """The public attributes, ready for JSON."""
        return jsonable(
            {f.name: getattr(self, f.name) for f in fields(self) if not f.name.startswith("_")}
        )

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        """The first rows of the table, written for people."""
        return text.formatted(self.to_frame().head(rows), self.formats)

    def footer(self) -> list[str]:
        """When the export was taken, and what was assumed or repaired."""
        when = [] if self.as_of is None else [f"As of {text.moment(self.as_of)}."]
        return [*when, *(f"Note: {note}" for note in self.notes)]

    def __repr__(self) -> str:
        return "\n".join(map(text.printable, [*self.sentences(), *self.footer()]))

    def _repr_html_(self) -> str:
        def paragraph(lines: list[str]) -> str:
            return "<br>".join(html.escape(text.printable(line)) for line in lines)

        cells, size = self.cells(), len(self.to_frame())
        more = (
            [f"The first {SHOWN_ROWS} of {size:,} rows; to_frame() has all."]
            if size > SHOWN_ROWS
            else []
        )
        table = cells.to_html(index=False, border=0) if size else ""
        body = f"<p>{paragraph(self.sentences())}</p>{table}<p><small>{paragraph(more + self.footer())}</small></p>"
        # Jupyter would typeset the text between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body.replace("$", "<span>$</span>")}</div>'


R = TypeVar("R", bound=Result)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Grouped(Result, Mapping[Any, R], Generic[R]):
    """One answer for each label of a column: a mapping that also prints, tabulates and plots."""

    by: str
    groups: dict[Any, R]

    def __getitem__(self, label: Any) -> R:
        return self.groups[label if label in self.groups else str(label)]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def _headline(self) -> Mapping[str, text.Format]:
        return next(iter(self.groups.values())).headline

    def sentences(self) -> list[str]:
        shown = list(self.groups.items())[:SHOWN_ROWS]
        more = [f"And {len(self) - len(shown):,} more."] if len(self) > len(shown) else []
        return [f"{text.label(label)}: {result.sentences()[0]}" for label, result in shown] + more

    def to_frame(self) -> pd.DataFrame:
        """One row a group, with the main figures of its answer."""
        frame = pd.DataFrame(
            [{name: getattr(r, name) for name in self._headline} for r in self.groups.values()]
        )
        frame.insert(0, self.by, list(self.groups), allow_duplicates=True)
        return frame

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        return text.formatted(self.to_frame().head(rows), self._headline)

    def to_dict(self) -> dict[str, Any]:
        return {str(label): without_footer(result) for label, result in self.groups.items()}

    def plot(self, ax: Axes | None = None) -> Axes:
        from .display import plots

        name, write = next(iter(self._headline.items()))
        return plots.groups(self.to_frame(), name, next(iter(self.values())).quantity, write, ax)


def without_footer(result: Result) -> dict[str, Any]:
    """A result's dict without `as_of` and `notes`, for a place that states them once."""
    whole = result.to_dict()
    return (
        whole
        if isinstance(result, Grouped)
        else {k: v for k, v in whole.items() if k not in ("as_of", "notes")}
    )


def ratio(top: float, bottom: float) -> float:
    """`top / bottom`, or NaN when there is nothing to divide by."""
    return float(top / bottom) if bottom > 0 else np.nan
