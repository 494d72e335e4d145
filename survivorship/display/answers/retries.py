"""Retries."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...questions.retries import Retries
from .. import text
from ..sentences import Words
from ..view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = ("rate", "low", "high", "first_attempt", "per_attempt", "per_job", "rescued")


class RetriesView(View[Retries]):
    """What retries hide in words, and the rates side by side."""

    quantity = "Success at the first attempt"
    formats = dict.fromkeys(_SHARES, text.percent)

    def words(self) -> Words:
        found = self.result
        if not found.retried:
            return Words.plain("No job has more than one attempt")
        retried = f"{found.retried:,} of {text.counted(found.jobs, 'job')} had a retry"
        if np.isnan(found.per_job):
            return Words(retried, f"{retried}. Rates need the runs' times.")
        if found.too_early:
            return Words(retried, f"{retried}. It is too early to tell how many will succeed.")

        title = self.say(
            "{per_job:percent} of jobs succeed, but {first_attempt:percent} at the first attempt"
        )
        finding = self.say(
            "{per_job:percent} of jobs succeed in the end, but {first_attempt:percent} of first "
            "attempts and {per_attempt:percent} of all attempts do."
        )
        rescued = self.say(", which rescued {rescued:percent} of those that needed one")
        details = [f"{retried}{rescued}."]
        if found.overwritten:
            jobs = text.counted(found.overwritten, "job")
            details.append(f"The first attempt of {jobs} is missing, and counts as not succeeded.")
        return Words(title, finding, details)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        rates = self.result.rates.rename(columns={"among": "Among"})
        title = self.words().title
        return plots.groups(rates, "rate", "Share that succeeds", text.percent, ax, title)
