"""Advice on timeouts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from ...estimation.extrapolation import NEAR
from ...estimation.limit_advice import OTHERS, WORTH_SAVING
from ...estimation.limits import ENOUGH_SUCCESSES
from ...questions.timeouts import Timeouts
from .. import text
from ..sentences import Words, sentence
from ..view import SHOWN_ROWS, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: One row of a result's `advice`, as a named tuple.
Advice: TypeAlias = Any

#: How many pieces of advice are put into words. The table has the rest.
_SPOKEN = 3
_SHOWN_COLUMNS = ["workflow", "present", "runs", "timed_out", "action", "recommended", "at_stake"]
_SHARES = ("successes_lost", "successes_lost_high", "time_saved", "gain_low", "gain_high")
#: A share below this is written as 0.0%.
_NEGLIGIBLE = 0.0005

_COST = (
    "would cost {successes_lost:percent} of successes (upper bound {successes_lost_high:percent})"
)
_SAVING = "save {time_saved:percent} of the worker time of ended runs"
_TOO_FEW = f"A limit to recommend needs {ENOUGH_SUCCESSES} timed successes, the slowest included."
#: For each action, the title and the reason. `scope` says which runs, if there are several kinds.
_TEMPLATES = {
    "raise": (
        "Try raising the timeout{scope} from {present:duration} to {recommended:duration}",
        "{timeouts}, and successes are still arriving when it strikes",
    ),
    "lower": (
        "Lower the timeout{scope} from {present:duration} to {recommended:duration}",
        "{timeouts}, and the new limit " + _COST + " and " + _SAVING,
    ),
    "set": (
        "Set a timeout of {recommended:duration}{scope}",
        "{timeouts}, and this limit " + _COST + " and " + _SAVING,
    ),
    "enforce": (
        "Enforce the timeout of {present:duration}{scope}",
        "{timeouts}, but runs outlive it, and stopping them " + _COST + " and " + _SAVING,
    ),
    "guard": (
        "A timeout of {recommended:duration}{scope}{instead} would only be a guard",
        "{timeouts}, and this limit " + _COST + " and " + _SAVING,
    ),
    "keep": ("Keep the timeout{scope} at {present:duration}", "{timeouts}"),
    "investigate": ("Find out why runs{scope} time out", "{timeouts}{at_limit}"),
    "unknown": ("No timeout to recommend{scope}", "{timeouts}{at_limit}"),
}


class TimeoutsView(View[Timeouts]):
    """The advice in words. One piece is drawn with its trade-off, and several side by side."""

    quantity = "Recommended timeout"
    formats = {
        **dict.fromkeys(("limit", "recommended", "present"), text.duration),
        **dict.fromkeys(_SHARES, text.percent),
    }

    def words(self) -> Words:
        found = self.result
        first, *rest = self.advice(_SPOKEN)
        if not rest:
            return first._replace(details=[*first.details, self._stuck()])

        at_stake = int((found.advice["at_stake"] > 0).sum())
        if not at_stake:
            return self._nothing_at_stake()
        details = list(first.details)
        for words in rest[: at_stake - 1]:
            details.append(" ".join(filter(None, [words.finding, *words.details])))
        if at_stake > _SPOKEN:
            details.append(f"The table of advice has {at_stake - _SPOKEN:,} more to act on.")
        in_all = f"In all, {_timeouts(found)}."
        return Words(first.title, f"{in_all} {first.finding}", [*details, self._stuck()])

    def advice(self, most: int) -> list[Words]:
        """Words that stand alone, for each of the first rows of the result's `advice`."""
        words = []
        for piece in self._pieces(most):
            title = sentence(_TEMPLATES[piece.action][0], self._values(piece))
            words.append(Words(title, f"{title}: {self._reason(piece)}.", [_caveat(piece)]))
        return words

    def reasons(self, most: int) -> list[str]:
        """The evidence alone, as a sentence, for each of the first rows of `advice`."""
        reasons = map(self._reason, self._pieces(most))
        return [f"{reason[0].upper()}{reason[1:]}." for reason in reasons]

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        advice = self.result.advice
        if len(advice) == 1:
            table = self.result.limits.dropna(axis="columns", how="all")
            table = table.rename(columns={"successes_lost_high": "upper_bound"})
            return text.formatted(table.head(rows), {**self.formats, "upper_bound": text.percent})
        table = advice[_SHOWN_COLUMNS].dropna(axis="columns", how="all")
        return text.formatted(table.head(rows), self.formats)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        found = self.result
        title = self.words().title
        if len(found.advice) == 1:
            return plots.limits(found, title, ax)

        shown = found.advice.head(SHOWN_ROWS // 2)
        names = [_name(piece) for piece in self._pieces(len(shown))]
        kind = "Limit" if found.advice["workflow"].isna().all() else "Workflow"
        if len(shown) < len(found.advice):
            kind += f": {len(shown)} of {len(found.advice):,}"
        if found.timed_out:
            table = pd.DataFrame({kind: names, "runs": shown["timed_out"]})
            return plots.groups(table, "runs", "Runs that timed out", text.number, ax, title)
        table = pd.DataFrame({kind: names, "limit": shown["recommended"]})
        return plots.groups(table, "limit", "A limit with room to spare", text.duration, ax, title)

    def _pieces(self, most: int) -> list[Advice]:
        return list(self.result.advice.head(most).itertuples(index=False))

    def _values(self, piece: Advice) -> dict[str, object]:
        """What the templates may name."""
        values = piece._asdict()
        return values | {
            "scope": _scope(piece) if len(self.result.advice) > 1 else "",
            "timeouts": _timeouts(piece),
            "at_limit": sentence(" under the limit of {present:duration}", values),
            "instead": sentence(" in place of {present:duration}", values),
        }

    def _reason(self, piece: Advice) -> str:
        return sentence(_TEMPLATES[piece.action][1], self._values(piece)) or _timeouts(piece)

    def _nothing_at_stake(self) -> Words:
        found = self.result
        if np.isnan(found.recommended):
            title = "No timeout to recommend"
            detail = _TOO_FEW
        else:
            title = "No change of timeout would gain much"
            detail = self.say(
                "One limit that suits all these runs is {recommended:duration}, which "
                + _COST
                + "."
            )
        return Words(title, f"{title}: {_timeouts(found)}.", [detail, self._stuck()])

    def _stuck(self) -> str:
        stuck = self.result.stuck
        if not stuck:
            return ""
        return (
            f"{text.counted(stuck, 'open run')} {text.is_or_are(stuck)} stuck. The export cannot "
            "say whether a stuck run holds a worker, so no saving counts its time."
        )


def _scope(piece: Advice) -> str:
    """Which runs a piece of advice is for. Without workflows, its limit says so."""
    if piece.workflow == OTHERS:
        return " for the other workflows"
    if not pd.isna(piece.workflow):
        return f" for '{text.label(piece.workflow)}'"
    if np.isnan(piece.present):
        return " with other limits" if piece.mixed else " with no limit"
    return ""


def _name(piece: Advice) -> str:
    """A piece of advice as the label of a bar."""
    limit = "" if np.isnan(piece.present) else text.duration(piece.present)
    if pd.isna(piece.workflow):
        return limit or OTHERS
    return f"{piece.workflow}, {limit}" if limit else str(piece.workflow)


def _timeouts(among: Advice | Timeouts) -> str:
    runs = text.counted(among.runs, "run")
    if not among.timed_out:
        return f"none of {runs} timed out"
    share = text.percent(among.timed_out_share)
    if not np.isclose(among.timed_out_share, among.timed_out / among.runs):
        share += " once sampling is undone"
    return f"{among.timed_out:,} of {runs} ({share}) timed out"


def _caveat(piece: Advice) -> str:
    values = piece._asdict()
    if piece.action == "raise":
        low = text.percent(piece.gain_low) if piece.gain_low >= _NEGLIGIBLE else "up"
        return sentence(
            "By extrapolation, which no data can check, that is {low} to {gain_high:percent} more "
            "successes.",
            values | {"low": low},
        )
    if piece.action == "guard" and piece.time_saved >= WORTH_SAVING:
        return "That saving would come from stopping successes."
    if piece.mixed and piece.timed_out:
        return "They stop at no one limit, so the data cannot say what a higher one would gain."
    if np.isnan(piece.recommended):
        return _TOO_FEW
    if piece.timed_out and piece.slowest_success < NEAR * piece.present:
        return sentence(
            "The slowest success took {slowest_success:duration}, so nothing suggests that a "
            "higher limit would help.",
            values,
        )
    return ""
