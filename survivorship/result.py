"""`Result`: numbers that print as sentences, and become a table, a dict or a figure."""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .display.view import View

#: The metadata of a field that only a figure or a method needs. `to_dict` and Tab leave it out.
INTERNAL = {"internal": True}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """The base of every answer. Shares are fractions, times are seconds, and NaN means undefined.

    Attributes
    ----------
    as_of : pandas.Timestamp or None
        When the export was taken.
    notes : list of str
        What was assumed, repaired or left out.

    Examples
    --------
    >>> import survivorship as sv
    >>> rate = sv.success_rate(sv.read_runs(sv.example("ledger")))
    >>> rate.sentences()[1]
    '50 runs: 36 succeeded, 4 failed, 5 timed out, 3 aborted, 2 open.'
    >>> rate.to_dict()["as_of"]
    '2026-10-19T12:00:00+00:00'
    """

    as_of: pd.Timestamp | None = None
    notes: Sequence[str] = field(default_factory=list)

    #: The attributes that stand for this answer in a table of groups. The first is plotted.
    _summary: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The answer as a table."""

    def to_dict(self) -> dict[str, Any]:
        """The attributes in JSON's own types, with None for whatever is undefined."""
        internal = self._internal_names()
        names = [field.name for field in fields(self) if field.name not in internal]
        return {name: jsonable(getattr(self, name)) for name in names}

    def sentences(self) -> list[str]:
        """The answer in plain words, the finding first."""
        return self._view().sentences()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the answer, under a title that states the finding.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return self._view().plot(ax)

    def __repr__(self) -> str:
        return self._view().as_text()

    def _repr_html_(self) -> str:
        return self._view().as_html()

    def __dir__(self) -> list[str]:
        internal = self._internal_names()
        return [name for name in super().__dir__() if name not in internal]

    def _internal_names(self) -> set[str]:
        return {field.name for field in fields(self) if field.metadata == INTERNAL}

    def _view(self) -> View[Any]:
        from .display.answers import view_of

        return view_of(self)


R = TypeVar("R", bound=Result)


class Labels(tuple[Hashable, ...]):
    """The labels of a group in several columns, or those columns' names. It is a plain tuple.

    >>> print(Labels(["crawl", "v2"]))
    crawl / v2
    """

    def __str__(self) -> str:
        return " / ".join(map(str, self))


class Limit(float):
    """A timeout that labels a group. It is its number of seconds, and prints as a length of time.

    >>> print(Limit(691200))
    8 d
    """

    def __str__(self) -> str:
        from .display import text

        return text.duration(self) if math.isfinite(self) else "no limit"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Grouped(Result, Mapping[Hashable, R], Generic[R]):
    """One answer for each label of a column: a mapping that also prints, tabulates and plots.

    Its sentences and its figure put the groups that matter most first.

    Attributes
    ----------
    by : str or tuple of str
        The column. With several, each label is a tuple too.
    groups : dict
        Each label's answer, in order of first start. Runs with no label are under `"(none)"`.
    sizes : dict
        Each label's number of runs, or of calls.

    Examples
    --------
    >>> import survivorship as sv
    >>> fleet = sv.read_runs(sv.example("fleet"))
    >>> rates = sv.success_rate(fleet, by="version")
    >>> list(rates)
    ['v1', 'v2']
    >>> rates["v2"].estimate < rates["v1"].estimate
    True
    >>> list(sv.success_rate(fleet, by=["workflow", "version"]).to_frame())[:3]
    ['workflow', 'version', 'estimate']
    """

    by: str | Labels
    groups: dict[Hashable, R]
    sizes: dict[Hashable, int] = field(default_factory=dict)

    def __getitem__(self, label: Hashable) -> R:
        if label in self.groups:
            return self.groups[label]
        # Labels are read as text, so `rates[2]` finds the group "2".
        printed = str(Labels(label) if isinstance(label, tuple) else label)
        for known, answer in self.groups.items():
            if str(known) == printed:
                return answer
        raise KeyError(label)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    def to_frame(self) -> pd.DataFrame:
        """One row a group: its label in each column, the main figures of its answer, its size."""
        rows = [
            {name: getattr(answer, name) for name in answer._summary}
            for answer in self.groups.values()
        ]
        frame = pd.DataFrame(rows)
        if self.sizes and "runs" not in frame and "calls" not in frame:
            frame["runs"] = [self.sizes[label] for label in self.groups]
        if isinstance(self.by, Labels):
            labels = pd.DataFrame(list(self.groups), columns=list(self.by))
        else:
            labels = pd.DataFrame({self.by: list(self.groups)})
        return pd.concat([labels, frame], axis="columns")

    def to_dict(self) -> dict[str, Any]:
        """Each label's whole answer as a dict, with its `as_of` and `notes`."""
        return {_key(label): answer.to_dict() for label, answer in self.groups.items()}


def _key(label: Hashable) -> str:
    """A label as a key in JSON. No two labels share one, so a limit keeps its exact seconds."""
    if isinstance(label, Labels):
        return json.dumps([_key(part) for part in label], ensure_ascii=False)
    return str(float(label) if isinstance(label, Limit) else label)


def without_footer(result: Result) -> dict[str, Any]:
    """A result's dict without `as_of` and `notes`, for a document that states them once."""
    if isinstance(result, Grouped):
        return {_key(label): without_footer(answer) for label, answer in result.items()}
    whole = result.to_dict()
    return {name: value for name, value in whole.items() if name not in ("as_of", "notes")}


def jsonable(value: object) -> Any:
    """`value` in JSON's own types, with None for whatever is undefined."""
    if isinstance(value, Result):
        return without_footer(value)
    if isinstance(value, pd.DataFrame):
        return jsonable(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {_key(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if pd.isna(value) or (isinstance(value, float) and math.isinf(value)):
        return None
    return value.isoformat() if isinstance(value, pd.Timestamp) else value
