"""`read_calls`: logs of responses, flat tables and traces to one row a model call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..errors import InputError
from ..progress import progress
from ..reading import spans, values
from ..reading.decoration import without_decoration
from ..reading.error_classes import error_classes
from ..reading.layout import GUESSED, NAMED, Layout
from ..reading.names import listed, plain
from ..reading.repeats import keep_first
from ..reading.sheet import Likeness, Sheet, Wanted, as_column
from ..reading.sources import Source, load
from ..reading.sources.flattening import read_records
from ..reading.statuses import USUAL
from ..reading.systems.generic import GENERIC
from ..reading.tally import Tally, joined
from .caps import NO_TEXT, find_caps
from .diagnosis import KINDS, meaning_of
from .logs import CAPS, LABELS, NOT_A_CALL, from_responses, from_spans, holds_responses, judged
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
        from ..display import exports

        return exports.describe_calls(self.table["kind"], self.notes)


def read_calls(source: Source, columns: Mapping[str, str | None] | None = None) -> Calls:
    """Read a log of model responses, a flat table of calls, or the model calls inside traces.

    Parameters
    ----------
    source : path, DataFrame, or a list of them or of responses as dicts
        A path may be anything that `read_runs` takes.
    columns : dict, optional
        Our names to theirs, as for `read_runs`.

    Returns
    -------
    Calls

    Examples
    --------
    >>> import survivorship as sv
    >>> len(sv.read_calls(sv.example("calls")))
    1200
    """
    named = {ours: theirs for ours, theirs in (columns or {}).items() if theirs}
    ignored = {plain(name) for name in columns or {} if name not in named}
    tally = Tally()
    key = plain(named.get("output_tokens", "")) or FIELDS["output_tokens"]
    with progress("Reading calls"):
        found = load(source, Wanted(key, partial(_likeness, key)), tally)
        sheets = [sheet for sheet in found if sheet.names]
        if not sheets:
            raise InputError("There are no calls. Check the export's filters.")
        traces = list(filter(spans.is_trace, sheets))
        frames = [_parsed(sheet, named, ignored, tally) for sheet in sheets if sheet not in traces]
        if traces:
            copied = {name: name for name in named}
            frames.append(_parsed(from_spans(traces, named, tally), copied, ignored, tally))
        table = joined(frames)
    is_no_call = table["kind"] == NOT_A_CALL
    table = tally.leave_out(table, is_no_call, "that load a model or warm a cache")
    if table.empty:
        raise sheets[0].error("there are no model calls. Check that token counts are logged.")

    table = _without_repeats(table, tally)
    table["kind"] = pd.Categorical(table["kind"].astype(object), KINDS)
    find_caps(table, tally)
    always = (*_COUNTS, "finish_reason")
    table = table[[name for name in table if name in always or table[name].notna().any()]]
    return Calls(table, tally.all_notes(len(table), "calls"))


def _likeness(key: str, sheet: Sheet) -> Likeness:
    is_calls = bool(spans.is_trace(sheet) or holds_responses(sheet) or sheet.find(key))
    return Likeness(has_key=is_calls, is_known=is_calls)


def _without_repeats(table: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """Ids that are mostly alike are a mock's or a proxy's, and identify nothing."""
    if "_id" not in table:
        return table
    ids = table.pop("_id").dropna()
    if not ids.nunique() > 0.4 * len(ids) > 4:
        return table
    repeated = ids[ids.duplicated(keep=False)]
    return keep_first(table, table.loc[repeated.index], repeated, tally)


def _parsed(
    sheet: Sheet, named: Mapping[str, str], ignored: set[str], tally: Tally
) -> pd.DataFrame:
    """The calls of one sheet, each with its kind."""
    verdicts: dict[str, Any] = {}
    if "output_tokens" not in named and holds_responses(sheet):
        rows = from_responses(sheet, named, tally)
        verdicts = {name: [row.pop(name) for row in rows] for name in ("kind", "capped", "_id")}
        sheet = read_records(rows, sheet.origin)
        named = {name: name for name in named}

    layout = Layout(sheet, GENERIC, USUAL)
    layout.take_named(named)
    layout.choose(FIELDS, GUESSED, ignored)
    if "output_tokens" not in layout.chosen:
        raise sheet.error(
            "no model responses, and no column of output tokens. Name it with "
            f"columns={{'output_tokens': ...}} (--column). The columns are: {listed(sheet.names)}."
        )
    sheet.check_distinct(choice.source for choice in layout.chosen.values())
    if not verdicts:
        counts = values.text(sheet.column(layout.chosen["output_tokens"].source))
        suspects = ~pc.utf8_is_digit(counts).fill_null(False).to_numpy(zero_copy_only=False)
        suspects[-1:] = True  # a total is a number too
        layout.sheet = without_decoration(sheet, suspects, tally)

    table = _typed(layout, tally)
    if not verdicts:
        _add_reasoning(table, tally)
        verdicts = _kinds(layout.sheet, table)
    tally.rows_in += len(table)
    return table.assign(**verdicts).astype({"kind": "category"})


def _typed(layout: Layout, tally: Tally) -> pd.DataFrame:
    sheet = layout.sheet
    blanks = dict.fromkeys(_COUNTS, np.nan) | {"finish_reason": pd.Categorical([None] * len(sheet))}
    table = pd.DataFrame(blanks)
    for ours, choice in layout.chosen.items():
        name = choice.source
        caps = values.floats(sheet.column(name)) if ours == "max_tokens" else None
        if caps is not None:
            sheet.loaded[name] = as_column(np.where(caps < 0, np.nan, caps))  # Ollama's "no cap"
        if ours in (*_COUNTS, "weight"):
            table[ours] = values.numbers(sheet, name, whole=ours != "weight")
        elif ours == "error":
            table[ours] = error_classes(sheet, name, choice.why == NAMED, tally)
        else:
            table[ours] = values.labels(sheet.column(name))
    return table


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
    failed = np.zeros(len(table), bool)
    for name in sheet.find_all(FIELDS["error"]):
        failed |= ~values.labels(sheet.column(name)).isna()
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
