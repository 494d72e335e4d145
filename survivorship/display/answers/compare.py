"""A comparison of groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...questions.compare import BY_START, Comparison
from .. import text
from ..sentences import Words
from ..view import View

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
    "too_early": "Too early to tell whether {new} differs from {old}",
}


class ComparisonView(View[Comparison]):
    """The verdict in words, and two groups' curves or many groups' differences."""

    formats = {
        **dict.fromkeys(("difference", "low", "high"), text.points),
        **dict.fromkeys(("rate", "baseline_rate", "matched"), text.percent),
        "age": text.duration,
        "verdict": text.spaced,
    }

    def words(self) -> Words:
        found = self.result
        new = text.label(found.label)
        old = text.label(found.baseline)
        if found.by == BY_START:
            # A verdict opens with the new group, unless there is none yet.
            article = "the" if found.verdict == "too_early" else "The"
            new = f"{article} {new} cohort"
            old = f"the {old} one"
        if np.isnan(found.difference):
            return Words.plain(
                f"Too early to tell: {new} and {old} have no workflow with timed runs in common"
            )

        last = found.groups.iloc[-1, 1:]
        title = self.say(
            _VERDICTS[found.verdict], new=new, old=old, margin_points=100 * found.margin
        )
        finding = self.say(
            "{title}: at equal age{up_to} {rate:percent} against {baseline_rate:percent} have "
            "succeeded ({difference:points} points, interval {low:points} to {high:points}).",
            title=title,
            up_to=self.say(" (up to {age:duration})"),
            rate=last["rate"],
            baseline_rate=last["baseline_rate"],
        )
        details = [self._what_moved()]
        if last["matched"] < _ALL_MATCHED:
            matched = text.percent(last["matched"])
            details.append(
                f"This rests on the {matched} of its runs whose workflow is in both groups."
            )
        if len(found.groups) > 1:
            details.append(self._all_groups(old))
        return Words(title, finding, details)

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

    def _all_groups(self, baseline: str) -> str:
        verdicts = self.result.groups["verdict"]
        worse = int((verdicts == "worse").sum())
        better = int((verdicts == "better").sum())
        return (
            f"Of {len(verdicts):,} groups, {worse:,} did worse than {baseline} and {better:,} "
            "better, allowing for so many tests."
        )
