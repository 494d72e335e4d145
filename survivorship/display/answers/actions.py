"""A report's alarms, and the few things to do that have the most runs at stake."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...questions.compare import Comparison
from ...questions.open_runs import OpenRuns
from ...questions.report import Report
from ...questions.timeouts import Timeouts
from .. import text
from ..outline import Action
from .compare import ComparisonView
from .timeouts import TimeoutsView

#: More things to do than this, and none is first.
MOST_ACTIONS = 3
#: How many ids a sentence gives as examples.
_EXAMPLES = 3


class Alarm(NamedTuple):
    """A drop in the rate that one check found."""

    #: The check's name among the report's answers.
    check: str
    warning: str
    what: str
    #: A few words that place the drop.
    where: str
    difference: float
    runs_at_stake: float


def alarms_of(report: Report) -> list[Alarm]:
    """The drops that are beyond luck and still hold. The first says most about the cause."""
    alarms = []
    version = report.answers.get("newest_version")
    if isinstance(version, Comparison) and version.verdict == "worse":
        name = text.label(version.label)
        what = f"Find out what version {name} changed, or roll it back."
        where = f"with version {text.label(version.label, 24)}"
        alarms.append(_alarm_at_equal_age("newest_version", version, what, where))

    recent = report.answers.get("recent")
    if isinstance(recent, Comparison) and recent.verdict == "worse":
        # A drop of the size that another check found is that drop, seen again.
        is_known = any(recent.low <= alarm.difference <= recent.high for alarm in alarms)
        if not is_known:
            what = "Find out why the latest runs do worse."
            alarms.append(_alarm_at_equal_age("recent", recent, what, "in the latest runs"))
    return alarms


def _alarm_at_equal_age(check: str, found: Comparison, what: str, where: str) -> Alarm:
    warning = ComparisonView(found).alarm().strip()
    return Alarm(
        check, warning, what, where, found.difference, -found.difference * found.sizes[found.label]
    )


def actions_of(report: Report) -> list[Action]:
    """The things to do, in order of runs at stake. A regression is always among them."""
    regressions = _regressions(report)
    others = _most_at_stake_first([*_stuck_runs(report), *_timeouts(report)])
    return _most_at_stake_first([*regressions, *others][:MOST_ACTIONS])


def _most_at_stake_first(actions: list[Action]) -> list[Action]:
    return sorted(actions, key=lambda action: action.runs_at_stake, reverse=True)


def _regressions(report: Report) -> list[Action]:
    """One action for all the alarms, since they are about the same runs: the latest."""
    alarms = alarms_of(report)
    if not alarms:
        return []
    runs_at_stake = max(alarm.runs_at_stake for alarm in alarms)
    evidence = [alarm.warning for alarm in alarms]
    return [Action("regression", runs_at_stake, alarms[0].what, evidence)]


def _stuck_runs(report: Report) -> list[Action]:
    found = report.answers.get("open_runs")
    if not isinstance(found, OpenRuns) or not found.stuck:
        return []
    oldest_first = found.runs[found.runs["stuck"]].sort_values("age", ascending=False)
    age = text.duration(oldest_first["age"].iloc[0])
    evidence = (
        f"{found.stuck:,} of {text.counted(found.open, 'open run')} {text.is_or_are(found.stuck)} "
        f"stuck, the oldest for {age}: hung, or ended with no record."
    )
    what = "Clear the stuck runs, and find out why they never end."
    return [
        Action("stuck", found.stuck, what, [evidence, _such_as(oldest_first["run_id"][:_EXAMPLES])])
    ]


def _timeouts(report: Report) -> list[Action]:
    found = report.answers.get("timeouts")
    if not isinstance(found, Timeouts):
        return []
    pieces = zip(TimeoutsView(found).advice(MOST_ACTIONS), found.advice["at_stake"], strict=False)
    return [
        Action(
            "timeout",
            at_stake,
            f"{words.title}.",
            list(filter(None, [words.finding, *words.details])),
        )
        for words, at_stake in pieces
        if at_stake >= 1
    ]


def _such_as(ids: Iterable[str]) -> str:
    return f"Examples: {', '.join(map(text.label, ids))}."
