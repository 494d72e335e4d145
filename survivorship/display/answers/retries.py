"""Retries."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...questions.retries import Retries
from .. import text
from ..sentences import Words
from ..view import SHOWN_ROWS, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = ("rate", "low", "high", "first_attempt", "per_attempt", "per_job", "rescued")
#: Retries still to come are worth a sentence from this share of jobs.
_WORTH_SAYING = 0.001


class RetriesView(View[Retries]):
    """What retries hide in words, and the rates side by side."""

    quantity = "Success at the first attempt"
    formats = dict.fromkeys(_SHARES, text.percent)

    def words(self) -> Words:
        found = self.result
        if not found.retried:
            return Words.plain("No run is seen to be a retry")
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
        if found.to_come >= _WORTH_SAYING:
            details.append(
                self.say("Retries still to come are expected to rescue {to_come:percent} of jobs.")
            )
        if found.began_earlier:
            jobs = text.counted(found.began_earlier, "job")
            verb = text.is_or_are(found.began_earlier)
            details.append(f"{jobs} began before the export does, and {verb} left out.")
        return Words(title, finding, details)

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        return text.formatted(self._rates().head(rows), self.formats)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import plots

        rates = self._rates().rename(columns={"among": "Among"})
        title = self.words().title
        return plots.groups(rates, "rate", "Share that succeeds", text.percent, ax, title)

    def _rates(self) -> pd.DataFrame:
        """The rates to show. While it is too early, only their intervals."""
        rates = self.result.rates
        return rates.assign(rate=np.nan) if self.result.too_early else rates
