"""A comparison of groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...questions.compare import BY_START, Comparison
from .. import text
from ..sentences import Words
from ..view import SHOWN_ROWS, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A matched share below this would not be written as 100.0%.
_ALL_MATCHED = 0.9995
_OUTCOMES = {
    "failed": "failures",
    "timed_out": "timeouts",
    "aborted": "aborts",
    "open": "runs with no verdict",
}
_VERDICTS = {
    "worse": "{new} is worse than {old}",
    "better": "{new} is better than {old}",
    "no_difference": "{new} is within {margin_points:g} points of {old}",
}
#: The title where there is no verdict, by the doubt that stands in its way.
_DOUBTS = {
    "open_runs": "Too early to tell whether {new} differs from {old}",
    "few_runs": "Too few runs to tell whether {new} differs from {old}",
    "swings": "{new} is {direction} {old}, but within this history's usual swings",
    "may_be_faster": "Too early to tell: {new} is ahead of {old}, but may only be faster",
}
#: The same in a table.
_SHORT_DOUBTS = {
    "open_runs": "too early",
    "few_runs": "too few runs",
    "swings": "within the swings",
    "may_be_faster": "ahead so far",
}
#: At most this many groups are named in a sentence.
_NAMED = 3


class ComparisonView(View[Comparison]):
    """The verdict in words, and two groups' curves or many groups' differences."""

    formats = {
        **dict.fromkeys(("difference", "low", "high"), text.points),
        **dict.fromkeys(("rate", "baseline_rate", "matched"), text.percent),
        "age": text.duration,
        "baseline": text.label,
        "verdict": text.spaced,
    }

    def words(self) -> Words:
        found = self.result
        new = text.label(found.label)
        old = text.label(found.baseline)
        if found.by == BY_START:
            opens_with_it = found.doubt in (None, "swings") and not np.isnan(found.difference)
            new = f"{'The' if opens_with_it else 'the'} {new} cohort"
            old = f"the {old} one"
        if np.isnan(found.difference):
            return Words.plain(
                f"There is no telling: {new} and {old} have no workflow with timed runs in common"
            )

        row = next(row for _, row in found.groups.iterrows() if row.iloc[0] == found.label).iloc[1:]
        title = self.say(
            _DOUBTS[found.doubt] if found.doubt else _VERDICTS[found.verdict],
            new=new,
            old=old,
            margin_points=100 * found.margin,
            direction="below" if found.difference < 0 else "above",
        )
        finding = self.say(
            "{title}: at equal age{up_to} {rate:percent} against {baseline_rate:percent} have "
            "succeeded ({difference:points} points, interval {low:points} to {high:points}).",
            title=title,
            up_to=self.say(" (up to {age:duration})"),
            rate=row["rate"],
            baseline_rate=row["baseline_rate"],
        )
        details = [self._what_moved()]
        if found.doubt == "swings":
            details.append(
                "The difference is more than independent runs would give. But these runs fail "
                "together in spells, which can move the rate as far with no change of label."
            )
        if row["matched"] < _ALL_MATCHED:
            matched = text.percent(row["matched"])
            details.append(f"This rests on the {matched} of its runs whose work is in both groups.")
        if len(found.groups) > 1:
            details.append(self._all_groups())
        return Words(title, finding, details)

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        """The first rows of the table, with each doubt in place of its verdict."""
        table = self.result.groups.head(rows)
        labels = table.iloc[:, 0]
        rest = table.iloc[:, 1:].copy()
        rest["verdict"] = rest.pop("doubt").map(_SHORT_DOUBTS).fillna(rest["verdict"])
        cells = text.formatted(rest, self.formats)
        cells.insert(0, labels.name, labels.map(text.label), allow_duplicates=True)
        return cells

    def alarm(self) -> str:
        """The warning that a report gives if the verdict is `worse`."""
        return f"Warning: {self.words().finding} {self._what_moved()}"

    def plot(self, ax: Axes | None) -> Axes:
        from .. import curves, plots

        found = self.result
        title = self.words().title
        if found.curves and not any(curve.empty for curve in found.curves.values()):
            return curves.racing(found, title, ax)
        return plots.differences(found, title, ax)

    def _what_moved(self) -> str:
        found = self.result
        if found.moved is None:
            return ""
        if found.verdict == "better":
            return f"What moved most: fewer {_OUTCOMES[found.moved]}."
        line = f"What moved most: more {_OUTCOMES[found.moved]}."
        if found.moved == "open":
            line += " They are hanging, or slower."
        return line

    def _all_groups(self) -> str:
        groups = self.result.groups
        table = groups.iloc[:, 1:].assign(label=groups.iloc[:, 0])
        worse = table[table["verdict"] == "worse"]
        worst_first = worse["label"][(worse["difference"] * worse["runs"]).sort_values().index]
        names = ", ".join(map(text.label, worst_first[:_NAMED]))
        if len(worse) > _NAMED:
            names += f" and {len(worse) - _NAMED:,} more"
        named = f" ({names})" if names else ""

        baseline = text.label(self.result.baseline)
        if table["baseline"].nunique() > 1:
            baseline = "the one before"
        better = int((table["verdict"] == "better").sum())
        return (
            f"Of {len(table):,} groups, {len(worse):,} did worse than {baseline}{named} and "
            f"{better:,} better, allowing for so many tests."
        )
