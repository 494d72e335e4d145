"""A report's alarms, and the few things to do that have the most runs at stake."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import pandas as pd

from ...questions.compare import Comparison
from ...questions.hotspots import Hotspots
from ...questions.open_runs import OpenRuns
from ...questions.report import Report
from ...questions.timeouts import Timeouts
from ...questions.trend import Trend
from .. import text
from ..outline import Action
from .compare import ComparisonView
from .hotspots import HotspotsView
from .timeouts import TimeoutsView
from .trend import TrendView

#: More things to do than this, and none is first.
MOST_ACTIONS = 3
#: How many ids a sentence gives as examples.
_EXAMPLES = 3


class Alarm(NamedTuple):
    """A drop in the rate that one check found."""

    #: The check's name among the report's answers.
    check: str
    warning: str
    difference: float
    runs_at_stake: float
    #: When it began and the version that came with it, where those are known.
    at: pd.Timestamp | None = None
    version: Hashable | None = None


def alarms_of(report: Report) -> list[Alarm]:
    """The drops that are beyond luck and still hold. The first says most about the cause."""
    trend = report.answers.get("trend")
    alarms = []

    newest = report.answers.get("newest_version")
    if isinstance(newest, Comparison) and newest.verdict == "worse":
        deployed = trend.deploys.get(newest.label) if isinstance(trend, Trend) else None
        alarm = _at_equal_age("newest_version", newest)
        alarms.append(alarm._replace(at=deployed, version=newest.label))

    if isinstance(trend, Trend) and (change := trend.regression) is not None:
        warning = f"Warning: {TrendView(trend).change(change)}"
        difference = change["after"] - change["before"]
        deploy = None if pd.isna(change["deploy"]) else change["deploy"]
        alarms.append(Alarm("trend", warning, difference, change["lost"], change["at"], deploy))

    recent = report.answers.get("recent")
    if isinstance(recent, Comparison) and recent.verdict == "worse":
        # A drop of the size that another check found is that drop, seen again.
        is_known = any(recent.low <= alarm.difference <= recent.high for alarm in alarms)
        if not is_known:
            alarms.append(_at_equal_age("recent", recent))
    return alarms


def _at_equal_age(check: str, found: Comparison) -> Alarm:
    warning = ComparisonView(found).alarm().strip()
    return Alarm(check, warning, found.difference, found.runs_at_stake)


def actions_of(report: Report) -> list[Action]:
    """The largest finding of each kind, by runs at stake. A regression is never left out."""
    alarms = alarms_of(report)
    answers = report.answers
    others = [
        _stuck_runs(answers.get("open_runs")),
        _hotspot(answers.get("hotspots"), alarms),
        _timeout(answers.get("timeouts")),
    ]
    kept = [_regression(alarms)] if alarms else []
    kept += _most_at_stake_first([action for action in others if action is not None])
    return _most_at_stake_first(kept[:MOST_ACTIONS])


def _most_at_stake_first(actions: list[Action]) -> list[Action]:
    return sorted(actions, key=lambda action: action.runs_at_stake, reverse=True)


def _regression(alarms: list[Alarm]) -> Action:
    """One action for all the alarms, since they are about the same runs: the latest."""
    first = alarms[0]
    when = "in the latest runs" if first.at is None else f"on {text.day(first.at)}"
    what = f"Find out what changed {when}."
    if first.version is not None:
        what = f"Find out what version {text.label(first.version)} changed {when}, or roll it back."
    runs_at_stake = max(alarm.runs_at_stake for alarm in alarms)
    return Action("regression", runs_at_stake, what, [alarm.warning for alarm in alarms])


def _stuck_runs(found: object) -> Action | None:
    if not isinstance(found, OpenRuns) or not found.stuck:
        return None
    stuck = found.runs[found.runs["stuck"]]
    open_for = stuck.filter(["age", "waited"]).max(axis="columns").sort_values(ascending=False)
    ids = text.labels(stuck["run_id"][open_for.index[:_EXAMPLES]])
    evidence = [
        f"{found.stuck:,} of {text.counted(found.open, 'open run')} {text.is_or_are(found.stuck)} "
        f"stuck, for up to {text.duration(open_for.iloc[0])}: hung, or ended with no record.",
        f"For example: {text.listed(ids)}.",
    ]
    what = "Clear the stuck runs, and find out why they never end."
    return Action("stuck", found.stuck, what, evidence)


def _hotspot(found: object, alarms: list[Alarm]) -> Action | None:
    if not isinstance(found, Hotspots):
        return None
    view = HotspotsView(found)
    blamed_already = [("version", alarm.version) for alarm in alarms]
    for _, row in found.findings.iterrows():
        if (row["column"], row["label"]) not in blamed_already:
            what = f"Look into the runs with {view.name(row)}."
            evidence = (
                f"Of these {row['runs']:,} runs, {text.percent(row['rate'])} succeed, "
                f"against {text.percent(row['expected'])} of others like them. "
                f"The label goes chiefly with more {text.spaced(row['outcome'])} runs."
            )
            return Action("hotspot", row["excess"], what, _said(evidence, view.examples(row)))
    return None


def _timeout(found: object) -> Action | None:
    if not isinstance(found, Timeouts) or found.advice["at_stake"].iloc[0] < 1:
        return None
    view = TimeoutsView(found)
    (words,) = view.advice(1)
    evidence = _said(*view.reasons(1), *words.details)
    return Action("timeout", found.advice["at_stake"].iloc[0], f"{words.title}.", evidence)


def _said(*sentences: str) -> list[str]:
    return list(filter(None, sentences))
