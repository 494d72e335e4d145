"""Advice on timeouts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...estimation.limits import ENOUGH_SUCCESSES
from ...questions.timeouts import Timeouts
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Below this share of worker time saved, a limit is only a guard.
_LITTLE_SAVED = 0.01
#: Runs that outlive their limit are worth a sentence from this share of worker time.
_WORTH_ENFORCING = 0.05


class TimeoutsView(View[Timeouts]):
    """The advice in words, and what each limit loses and saves."""

    quantity = "Recommended timeout"
    formats = {
        **dict.fromkeys(("limit", "recommended", "present"), text.duration),
        **dict.fromkeys(("successes_lost", "time_saved", "gain_low", "gain_high"), text.percent),
    }

    def words(self) -> Words:
        advice = self.result
        if np.isnan(advice.recommended):
            title = "No timeout to recommend yet"
            needs = f"that needs {ENOUGH_SUCCESSES} timed successes, the slowest included"
            return Words(title, f"{title}: {needs}.")
        if advice.recommended > advice.present:
            words = self._raise()
        elif advice.recommended == advice.present:
            words = self._keep()
        else:
            words = self._set_or_lower()
        if not advice.mixed:
            return words
        mixed = "These runs seem to be under different limits, so ask for each with by=."
        return words._replace(details=[*words.details, mixed])

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        return plots.limits(self.result, self.words().title, ax)

    def _raise(self) -> Words:
        row = self.result.to_frame().set_index("limit").loc[self.result.recommended]
        title = self.say(
            "Try raising the timeout from {present:duration} to {recommended:duration}"
        )
        gain = self.say(
            "By extrapolation, which no data can check, that is {low:percent} to {high:percent} "
            "more successes.",
            low=row.get("gain_low"),
            high=row.get("gain_high"),
        )
        return Words(title, f"{title}: successes are still arriving when it strikes.", [gain])

    def _keep(self) -> Words:
        details = []
        if self.result.time_saved >= _WORTH_ENFORCING:
            saved = self.say("would save {time_saved:percent} of worker time")
            details.append(f"Runs outlive it, though: enforcing it {saved}.")
        return Words.plain(self.say("Keep the timeout at {present:duration}"), details)

    def _set_or_lower(self) -> Words:
        advice = self.result
        new = text.duration(advice.recommended)
        cost = self.say("would cost {successes_lost:percent} of successes")
        if np.isnan(advice.present) and advice.time_saved < _LITTLE_SAVED:
            return Words.plain(f"Runs do not overstay here. As a guard, a timeout of {new} {cost}")
        title = f"Set a timeout of {new}"
        if not np.isnan(advice.present):
            title = f"Lower the timeout from {text.duration(advice.present)} to {new}"
        saving = self.say(" and save {time_saved:percent} of worker time")
        return Words(title, f"{title}: it {cost}{saving}.")
