"""`read_calls`: logs of responses, flat tables and traces to one row a model call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..display import text
from ..errors import InputError
from ..progress import progress
from ..reading import statuses, traces, values
from ..reading.columns import copied, given, has, locate
from ..reading.files import load
from ..reading.sheet import Sheet, as_array, plain_names
from ..reading.tally import Tally, joined
from .caps import NO_TEXT, find_caps
from .diagnosis import KINDS, meaning_of
from .logs import BODIES, CAPS, LABELS, NOT_A_CALL, from_responses, from_spans, judged
from .responses import Reply

FIELDS = {
    "model": "model model_name",
    "output_tokens": "output_tokens completion_tokens usage.completion_tokens usage.output_tokens",
    "reasoning_tokens": "reasoning_tokens thinking_tokens usage.completion_tokens_details.reasoning_tokens",
    "finish_reason": "finish_reason stop_reason done_reason",
    "max_tokens": " ".join([*CAPS, "cap"]),
    "error": " ".join(LABELS),
    "weight": "weight",
}
_COUNTS = ("output_tokens", "reasoning_tokens", "max_tokens")
_NESTED = (*BODIES, "choices", "candidates", "content", "output")


@dataclass(frozen=True, eq=False, repr=False)
class Calls:
    """Model calls, one a row, with no prompt, answer or reasoning text. Build it with `read_calls`.

    `table` has `kind`, `capped`, `finish_reason`, `output_tokens` (reasoning included), `reasoning_tokens`
    and `max_tokens`, and where the log has them `model`, `error` and `weight`.
    """

    table: pd.DataFrame
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        notes = [f"Note: {text.printable(note)}" for note in self.notes]
        return "\n".join(
            [text.tallied(self.table["kind"].value_counts(sort=False).to_dict(), "call"), *notes]
        )


def read_calls(source: Any, columns: Mapping[str, str | None] | None = None) -> Calls:
    """Read a log of model responses, a flat table of calls, or the model calls inside traces.

    Args:
        source: A path, a glob, a list of them, a DataFrame, or a list of responses as dicts.
        columns: Our names to theirs, as for `read_runs`.
    """
    named, tally = dict(columns or {}), Tally()
    extra = given(named)
    paths = [*" ".join(FIELDS.values()).split(), *traces.FIELDS, *_NESTED, *extra.values()]
    with progress("Reading calls"):
        sheets = [sheet for sheet in load(source, plain_names(paths)) if sheet.records != []]
        if not sheets:
            raise InputError("There are no calls. Check the export's filters.")
        frames = [_parsed(sheet, named, tally) for sheet in sheets if not traces.is_trace(sheet)]
        if spans := [sheet for sheet in sheets if traces.is_trace(sheet)]:
            frames.append(_parsed(from_spans(spans, extra, tally), copied(named), tally))
        table = joined(frames)
        table = tally.leave_out(
            table, table["kind"] == NOT_A_CALL, "that load a model or warm a cache"
        )
    if table.empty:
        raise sheets[0].error("there are no model calls. Check that token counts are logged.")
    # Ids that are mostly alike are a mock's or a proxy's, and identify nothing.
    if "_id" in table and (ids := table.pop("_id").dropna()).nunique() > 0.4 * len(ids) > 4:
        tally.repeats += int(ids.duplicated().sum())
        table = table.drop(ids.index[ids.duplicated()]).reset_index(drop=True)
    table["kind"] = pd.Categorical(table["kind"].astype(object), KINDS)
    find_caps(table, tally)
    table = table[
        [
            name
            for name in table
            if name in _COUNTS or name == "finish_reason" or table[name].notna().any()
        ]
    ]
    return Calls(table, [*tally.account(len(table), "calls"), *dict.fromkeys(tally.notes)])


def _parsed(sheet: Sheet, named: Mapping[str, str | None], tally: Tally) -> pd.DataFrame:
    """The calls of one sheet, each with its kind."""
    verdicts: dict[str, Any] = {}
    if (
        sheet.records is not None
        and "output_tokens" not in named
        and (rows := from_responses(sheet, named, tally))
    ):
        verdicts = {name: [row.pop(name) for row in rows] for name in ("kind", "capped", "_id")}
        sheet, named = Sheet(sheet.origin, records=rows), copied(named)
    found = locate(sheet, FIELDS, named)
    if "output_tokens" not in found:
        raise sheet.error(
            "no model responses, and no column of output tokens. "
            f"Name it with columns={{'output_tokens': ...}} (--column). {has(sheet)}"
        )
    table = pd.DataFrame(
        dict.fromkeys(_COUNTS, np.nan) | {"finish_reason": pd.Categorical([None] * len(sheet))}
    )
    for ours, (name, column) in found.items():
        if (
            ours == "max_tokens"
            and (caps := values.floats(column)) is not None
            and (caps < 0).any()
        ):
            column = as_array(np.where(caps < 0, np.nan, caps))  # Ollama's "no cap"
        if ours in (*_COUNTS, "weight"):
            table[ours] = values.numbers(sheet, name, column, whole=ours != "weight")
        elif ours == "error":
            table[ours] = statuses.error_classes(column, ours in named)[0]
        else:
            table[ours] = values.labels(column, fold=True)
    if not verdicts:
        _add_reasoning(table, tally)
        verdicts = _kinds(sheet, table)
    table = table.assign(**verdicts).astype({"kind": "category"})
    blank = sheet.blank(table["output_tokens"].isna().to_numpy() & ("_id" not in verdicts))
    tally.rows_in += int((~blank).sum())
    return table[~blank].reset_index(drop=True)


def _add_reasoning(table: pd.DataFrame, tally: Tally) -> None:
    """Gemini's counts, copied into a table, leave reasoning out of the output."""
    output, reasoning = table["output_tokens"], table["reasoning_tokens"]
    uncut = (reasoning > 0) & ~(output >= 0.99 * table["max_tokens"])
    if (reasoning > output)[uncut].sum() > uncut.sum() / 2:
        table["output_tokens"] = output.add(reasoning, fill_value=0)
        tally.notes.append(
            "Reasoning tokens mostly exceed output tokens, so they were counted apart, and are added."
        )


def _kinds(sheet: Sheet, table: pd.DataFrame) -> dict[str, Any]:
    """Kinds from counts alone. Each distinct case goes through the one rule that judges responses."""
    output, reasoning, finish = (
        table["output_tokens"],
        table["reasoning_tokens"],
        table["finish_reason"],
    )
    finish = finish.cat.remove_categories(
        [word for word in finish.cat.categories if word.casefold() in values.NO_VALUE]
    )
    table["finish_reason"] = finish
    failed = table["error"].notna() if "error" in table else np.zeros(len(table), bool)
    assumed = np.select(
        [output >= table["max_tokens"] * 0.99, failed, output.isna()],
        ["length", "error", "queued"],
        "stop",
    )
    said = ~(output == 0) & ~((reasoning > 0) & (output - reasoning <= NO_TEXT))
    cases = pd.DataFrame(
        {
            "finish": finish.astype(object).where(finish.notna(), assumed),
            "said": said,
            "thought": reasoning > 0,
        }
    )
    case, verdicts = cases.groupby(list(cases), sort=False).ngroup().to_numpy(), []
    for row, word, spoke, thought in cases.drop_duplicates().itertuples():
        try:
            # Some providers count reasoning apart from output, so counts show no text only at the cap.
            verdicts.append(
                judged(Reply(word, spoke or (meaning_of(word) != "cap" and thought), thought), None)
            )
        except InputError as error:
            raise sheet.error(str(error), row) from None
    kinds, capped = np.array(verdicts, object).reshape(-1, 2)[case].T
    return {
        "kind": np.where(table["max_tokens"] == 0, NOT_A_CALL, kinds),
        "capped": capped.astype(bool),
    }
