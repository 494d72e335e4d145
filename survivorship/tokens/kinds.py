"""The kind of each call in a table, by the rule that `diagnose_response` applies to one."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..reading import values
from ..reading.names import is_quotable, listed
from ..reading.tally import Tally
from .caps import in_a_pile, reached_the_cap
from .diagnosis import KINDS, WHOLE_CAP, kind_of
from .finish_reasons import meaning_of
from .logs import CONTENT
from .responses import Reply

#: A reply whose reasoning count is within this of its output count had no room for text.
_NO_TEXT = 2
#: A call that is cut off below this share of its cap did not just stop a little short.
_FAR_SHORT = 0.9
#: Stands for the finish reason of a call of which nothing is known. It means `other`.
_UNKNOWN = "(unknown)"


def means(finish: pd.Series, *meanings: str) -> np.ndarray:
    """Which finish reasons have one of some meanings. A missing one has none."""
    has_meaning = [meaning_of(word) in meanings for word in finish.cat.categories]
    return np.array([*has_meaning, False])[finish.cat.codes]


def tidy_finish_reason(word: str) -> str | None:
    """None for a spelling of "missing". A word that is not known here is kept unless private."""
    if word.casefold() in values.NO_VALUE:
        return None
    return word if meaning_of(word) != "other" or is_quotable(word) else _UNKNOWN


def classify(table: pd.DataFrame) -> None:
    """Add `kind` and `capped`. The counts overrule a label that they contradict."""
    output = table["output_tokens"].to_numpy()
    used_its_cap = output >= WHOLE_CAP * table["max_tokens"].to_numpy()
    says_capped = means(table["finish_reason"], "cap")
    has_no_label = table["finish_reason"].isna().to_numpy()

    is_suspect = has_no_label | ~_content(table, is_at_cap=np.True_)["text"]
    is_suspect &= ~means(table["finish_reason"], "tool")
    piled = in_a_pile(table, ~says_capped & ~means(table["finish_reason"], "refused"), is_suspect)
    content = _content(table, is_at_cap=used_its_cap | says_capped | piled)

    # A row with no response and no finish reason is taken to have ended, unless it shows otherwise.
    is_silent = has_no_label & np.isnan(table.get("_text", np.nan))
    assumed = {
        "length": piled | reached_the_cap(table, is_silent),
        "error": has_no_label & table["_failed"].to_numpy(),
        _UNKNOWN: is_silent & np.isnan(output),
        "stop": is_silent,
    }
    words = [*assumed, None, *table["finish_reason"].cat.categories]
    logged = table["finish_reason"].cat.codes.to_numpy(int) + len(assumed) + 1
    word = np.select(list(assumed.values()), range(len(assumed)), logged)

    # Calls that are alike in all that `kind_of` looks at are judged once.
    case = word
    for flag in [*content.values(), used_its_cap, output > 0, table["max_tokens"].notna()]:
        case = 2 * case + np.asarray(flag)
    case = pd.factorize(case)[0]
    examples = pd.Series(case).drop_duplicates().index
    verdicts = [_judge(table, row, words[word[row]], content) for row in examples]

    kinds = np.array([KINDS.index(kind) for kind, _ in verdicts], np.int8)
    table["kind"] = pd.Categorical.from_codes(kinds[case], KINDS)
    table["capped"] = np.array([capped for _, capped in verdicts])[case]


def _content(table: pd.DataFrame, is_at_cap: np.ndarray | np.bool_) -> dict[str, np.ndarray]:
    """What each reply held, as its response shows or else as its counts suggest.

    Counts of reasoning are rough, so they are trusted to show a lack of text only at the cap.
    """
    output = table["output_tokens"].to_numpy()
    reasoning = table["reasoning_tokens"].to_numpy()
    # Gemini leaves out a count of output that is zero.
    only_reasoned = (reasoning > 0) & (np.nan_to_num(output) - reasoning <= _NO_TEXT)
    content = dict.fromkeys(CONTENT, np.zeros(len(table), bool))
    content["text"] = (output != 0) & ~(only_reasoned & is_at_cap)

    for name in CONTENT:
        if f"_{name}" in table:
            shown = table[f"_{name}"].to_numpy()
            content[name] = np.where(np.isnan(shown), content[name], shown == 1)
    content["reasoning"] = content["reasoning"] | (reasoning > 0)
    return content


def _judge(
    table: pd.DataFrame, row: int, finish: str | None, content: dict[str, np.ndarray]
) -> tuple[str, bool]:
    reply = Reply(finish, output_tokens=_count(table["output_tokens"].iloc[row]))
    for name, flags in content.items():
        setattr(reply, name, bool(flags[row]))
    return kind_of(reply, _count(table["max_tokens"].iloc[row]))


def _count(tokens: float) -> int | None:
    return None if np.isnan(tokens) else int(tokens)


def doubts(table: pd.DataFrame) -> list[str]:
    """Notes on those of some classified calls whose kind or count is open to doubt."""
    tally = Tally()
    finish = table["finish_reason"]
    is_silent = finish.isna() & ~table["kind"].isin(["error", "other", "unfinished"])
    tally.note(
        is_silent.sum(),
        "{} calls have no finish reason, and count as finished unless at their cap.",
    )
    tally.note(
        np.sum(table["capped"] & ~is_silent & ~means(finish, "cap")),
        "{} calls count as capped, though their finish reason does not say so. "
        "They used their whole cap, or their tool call breaks off.",
    )

    is_other = table["kind"] == "other"
    words = [word for word in finish[is_other].dropna().unique() if word != _UNKNOWN]
    examples = f" ({listed(words, 5)})" if words else ""
    tally.note(
        is_other.sum(),
        f"{{}} calls count as other, since their finish reason{examples} or their form is not "
        "known here. Each is taken to need at least the tokens that it used.",
    )
    tally.note(
        np.sum(table["kind"] == "error"),
        "{} calls count as error, since they failed. "
        "Each is taken to need at least the tokens that it used.",
    )
    tally.note(
        np.sum(table["capped"] & (table["output_tokens"] < _FAR_SHORT * table["max_tokens"])),
        "{} calls were cut off far short of their cap, by hidden reasoning or another limit. "
        "Each is taken to need more than its cap.",
    )
    tally.note(
        np.sum(table["reasoning_tokens"] > table["output_tokens"]),
        "{} calls report more reasoning than output. A provider may count it apart, but the "
        "other counts or the caps of their model do not fit that, so the output is believed.",
    )
    return tally.notes
