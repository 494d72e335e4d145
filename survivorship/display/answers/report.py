"""The report: what was read, the rate, what to do first, and then the sections."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...questions.report import Report
from .. import outline, text
from ..outline import Action, Card, Outline
from ..sentences import Words
from ..view import SHOWN_ROWS, View
from . import actions, view_of
from .rate import SuccessRateView
from .sections import Sections

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ASSUMED = (
    "Open runs will behave as earlier runs of their age did.",
    "A run that never wrote a row is not counted, "
    "and a status is taken on trust unless it was verified.",
)


class ReportView(View[Report]):
    """One outline, written as text, as Markdown or as a page."""

    def words(self) -> Words:
        finding, *details = self._rate()
        title = SuccessRateView(self.result.rate).words().title
        things_to_do = [f"{action.what} ({action.stake})" for action in self.actions()]
        return Words(title, finding, [*details, *self.alarms(), *things_to_do])

    def alarms(self) -> list[str]:
        """A warning for each drop that is beyond luck and still holds."""
        return [alarm.warning for alarm in actions.alarms_of(self.result)]

    def all_clear(self) -> str:
        """What may be said of regressions when there is no alarm."""
        if self._was_checked():
            return "No drop was found that still holds and is too large to be luck."
        return "There are too few runs with start times to look for a drop."

    def actions(self) -> list[Action]:
        """At most three things to do."""
        return actions.actions_of(self.result)

    def findings(self) -> pd.DataFrame:
        """Each `question` with its `finding`."""
        answers = self.result.answers
        rows = [(name, view_of(answer).words().finding) for name, answer in answers.items()]
        return pd.DataFrame(rows, columns=["question", "finding"])

    def cells(self, rows: int = SHOWN_ROWS) -> pd.DataFrame:
        return self.findings().map(text.printable)

    def plot(self, ax: Axes | None) -> Axes:
        return SuccessRateView(self.result.rate).plot(ax)

    def as_text(self) -> str:
        return outline.as_text(self._outline(on_page=False))

    def as_markdown(self) -> str:
        """What the text says, as Markdown."""
        from .. import markdown

        return markdown.as_markdown(self._outline(on_page=False))

    def as_page(self, path: str | os.PathLike[str] | None) -> str:
        """The HTML page, also written to `path` if one is given."""
        from .. import page
        from .appendix import appendix_of

        html = page.as_page(self._outline(on_page=True), self._cards(), appendix_of(self.result))
        if path is not None:
            page.save(html, path)
        return html

    def _outline(self, *, on_page: bool) -> Outline:
        """The page has room for longer tables, and for what is always assumed."""
        report = self.result
        things_to_do = self.actions()
        notes = [*report.notes, SuccessRateView(report.rate).advice_on_aborts()]
        if on_page:
            notes += _ASSUMED
        verdict = (
            "Wait for more runs to end." if report.rate.too_early else "No one fix stands out."
        )
        return Outline(
            title=f"Success report for {report.source}" if report.source else "Success report",
            read=self._read(),
            rate=self._rate(),
            actions=things_to_do,
            no_actions=f"{verdict} {self.all_clear()}",
            sections=Sections(report, things_to_do, on_page).all(),
            notes=list(filter(None, notes)),
        )

    def _read(self) -> list[str]:
        dates = [
            self.say("Started from {first_start:minute} to {last_start:minute}."),
            self.say("As of {as_of:moment}."),
        ]
        lines = [SuccessRateView(self.result.rate).tally(), " ".join(filter(None, dates))]
        return list(filter(None, lines))

    def _rate(self) -> list[str]:
        view = SuccessRateView(self.result.rate)
        sampled = "" if self.result.rate.sampling_rate == 1 else "sampled; "
        finding = view.say(
            "About {estimate:estimate} of runs succeed "
            "({sampled}95% interval {low:percent} to {high:percent}).",
            sampled=sampled,
        )
        lines = [finding or view.words().finding, self._dashboard(), *view.caveats()]
        return list(filter(None, lines))

    def _dashboard(self) -> str:
        """The naive rate in plain words: what it counts, and what it leaves out."""
        rate = self.result.rate
        if np.isnan(rate.naive):
            return ""
        unfollowed = rate.withdrawn + rate.unseen
        kinds = {
            "timed out": rate.counts["timed_out"],
            "aborted": rate.counts["aborted"],
            "open": rate.counts["open"] - unfollowed,
            "withdrawn": rate.withdrawn,
            "unseen": rate.unseen,
            "unrecorded": rate.unrecorded,
        }
        left_out = [f"{runs:,} {kind}" for kind, runs in kinds.items() if runs]
        if not left_out:
            return "A dashboard would show the same, since every run succeeded or failed."
        runs = "run" if sum(kinds.values()) == 1 else "runs"
        return (
            f"A dashboard would show {text.percent(rate.naive)}: it counts only successes and "
            f"failures, and leaves out the {text.listed(left_out)} {runs}."
        )

    def _was_checked(self) -> bool:
        return bool({"newest_version", "recent"} & self.result.answers.keys())

    def _cards(self) -> list[Card]:
        cards = [self._rate_card()]
        rate = self.result.rate
        if not np.isnan(rate.naive):
            detail = "counting only successes and failures"
            cards.append(Card("A dashboard shows", text.percent(rate.naive), detail))

        alarms = actions.alarms_of(self.result)
        if alarms:
            drop = f"{text.points(alarms[0].difference)} points"
            since = self.say("since {at:day}", at=alarms[0].at) or "in the latest runs"
            cards.append(Card("Alarm: it got worse", drop, since, is_alarm=True))
        elif self._was_checked():
            cards.append(Card("Over time", "No alarm", "no drop found that still holds"))

        if still_open := rate.counts["open"] - rate.withdrawn - rate.unseen:
            detail = f"of {text.counted(still_open, 'open run')}"
            cards.append(Card("Stuck", f"{rate.stuck:,}", detail))
        return cards

    def _rate_card(self) -> Card:
        rate = self.result.rate
        view = SuccessRateView(rate)
        name = "Runs that succeed"
        if rate.too_early:
            return Card(name, "Too early", view.say("between {low:percent} and {high:percent}"))
        if np.isnan(rate.estimate):
            return Card(
                name, "Unknown", view.say("between {started:percent} and {best_case:percent}")
            )
        interval = view.say("95% interval {low:percent} to {high:percent}")
        return Card(name, text.percent(rate.estimate), interval)
