"""The token budget."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...estimation.tokens import FEWEST_FINISHED
from ...questions.budget import TokenBudget
from ...result import Result
from .. import text
from ..sentences import Words
from ..view import View
from . import view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: How many error labels a sentence names, and how many groups the command line lists.
_NAMED_LABELS = 5
_LISTED_GROUPS = 100


def _upper_end(tokens: float) -> str:
    return "no bound" if np.isinf(tokens) else text.number(tokens)


class TokenBudgetView(View[TokenBudget]):
    """The cap in words, and the share of calls that finish under each cap."""

    quantity = "Token cap needed"
    formats = {
        "quantile": text.quantile,
        "completion_rate": text.percent,
        "reasoning_share": text.percent,
        "high": _upper_end,
    }

    def words(self) -> Words:
        budget = self.result
        opening = self._opening()
        details = [*opening.details, self._whose()]
        details += [text.tallied(budget.counts, "call") + ".", self._stopped(), self._misfiled()]
        if budget.reasoning_share > 0:
            details.append(
                self.say(
                    "Reasoning is {reasoning_share:percent} of the output, where it is counted."
                )
            )
        if budget.empty_tokens:
            used = "{empty_tokens:number} tokens, {empty_share:percent} of all output."
            details.append(self.say("Empty replies used " + used))
        details.append(self._double_and_retry())
        return opening._replace(details=details)

    def plot(self, ax: Axes | None) -> Axes:
        from .. import curves

        return curves.tokens(self.result, self._opening().title, ax)

    def in_full(self, groups: Result | None = None) -> str:
        """The sentences with every table, and the table of some groups, as text."""
        tables = [self.cells(), text.formatted(self.result.strategies, self.formats)]
        if groups is not None:
            tables.append(view_of(groups).cells(_LISTED_GROUPS))
        blocks = [text.table_rows(cells) for cells in tables if len(cells)]
        blocks = [self.sentences(), *blocks, self.footer()]
        return "\n\n".join(text.lines(block) for block in blocks if block)

    def _opening(self) -> Words:
        """What the log shows, and only then what lies past it."""
        budget = self.result
        goal = f"{100 * budget.target:g}% of calls"
        span = self.say("{low:number} to {high:number} tokens")
        span = span or self.say("{low:number} tokens or more")
        shown = self.say("{finished_share:percent} finish within {highest_count:number} tokens")
        try_next = self.say("Try a cap of {next_cap:number} next")

        if budget.basis == "observed":
            claim = f"A cap of {text.number(budget.cap)} tokens lets {goal} finish"
            kind = "95% interval" if budget.high <= budget.highest_count else "range"
            return Words(claim, f"{claim} ({kind} {span}).")

        if budget.basis == "too_few_finished":
            title = f"No cap for {goal} can be given"
            reason = f"fewer than {FEWEST_FINISHED} finished with a count of their tokens"
            advice = (
                f"{try_next}, and log more."
                if try_next
                else "Log more calls, with their output tokens."
            )
            return Words(title, f"{title}: {reason}.", [advice])

        if budget.basis == "out_of_reach":
            title = f"No cap is known to let {goal} finish"
            reason = "Too few calls finish near that count to say where the rest would"
            advice = f"{try_next}. If it stops as many, look for a loop: they may never finish."
            return Words(title, f"{title}: {shown}.", [f"{reason}.", advice])

        if budget.basis == "too_few_calls":
            title = f"The log has too few calls to show a cap for {goal}"
            advice = self.say("The best guess is {cap:number}. Log more before you rely on it.")
        else:
            title = f"No cap in the log lets {goal} finish"
            advice = (
                f"{try_next}. It is a guess, and falls short if the tail is long or calls loop."
            )
        finding = f"{title}: {shown}, and by extrapolation it takes {span}."
        return Words(title, finding, [advice])

    def _whose(self) -> str:
        return self.say(
            "That is for the calls whose cap is {failing_cap:number}, which stops too many of "
            "them. The other calls need less."
        )

    def _stopped(self) -> str:
        budget = self.result
        parts = []
        if budget.completion_rate < 1:
            parts.append(f"The cap stopped {text.percent(1 - budget.completion_rate)} of them.")
        if budget.counts["budget_exhausted"]:
            calls = text.counted(budget.counts["budget_exhausted"], "call")
            parts.append(f"In {calls}, reasoning left no room for an answer.")
        return " ".join(parts)

    def _misfiled(self) -> str:
        misfiled = self.result.misfiled
        if not misfiled:
            return ""
        labels = [f"{calls:,} as {text.label(label)}" for label, calls in misfiled.items()]
        named = ", ".join(labels[:_NAMED_LABELS])
        return f"The log filed {sum(misfiled.values()):,} of those as something else: {named}."

    def _double_and_retry(self) -> str:
        tokens = self.result.strategies.set_index("strategy")["tokens"]
        if "double and retry" not in tokens:
            return ""
        extra = tokens["double and retry"] / tokens["one high cap"] - 1
        if not extra > 0:
            return ""
        return (
            f"Double-and-retry finishes as many calls as one high cap, for {extra:.0%} more tokens."
        )
