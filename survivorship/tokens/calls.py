"""`read_calls`: logs of responses, flat tables and traces to one row a model call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..display import text
from ..errors import InputError
from ..progress import progress
from ..reading import statuses, traces, values
from ..reading.columns import blank_rows, has, locate
from ..reading.files import load
from ..reading.sheet import Sheet, as_array, plain
from ..reading.tally import Tally, joined
from ..reading.times import Clock
from .diagnosis import KINDS, kind_of, meaning_of
from .responses import Reply, count, get, read_reply

_CAPS = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "generationConfig.maxOutputTokens",
    "options.num_predict",
)
FIELDS = {
    "model": "model model_name",
    "output_tokens": "output_tokens completion_tokens usage.completion_tokens usage.output_tokens",
    "reasoning_tokens": "reasoning_tokens thinking_tokens usage.completion_tokens_details.reasoning_tokens",
    "finish_reason": "finish_reason stop_reason done_reason",
    "max_tokens": " ".join([*_CAPS, "cap"]),
    "error": "error_class error_type error_label error",
    "weight": "weight",
}
_COUNTS = ("output_tokens", "reasoning_tokens", "max_tokens")
_BODIES = ("response", "body", "completion", "outputs")
_AGENT_STEPS = (
    "invoke_agent",
    "invoke_workflow",
    "create_agent",
    "execute_tool",
    "embeddings",
    "agent",
    "chain",
    "embedding",
)
#: A reply whose reasoning count is within this of its output count had no room for text.
_NO_TEXT = 2
_NOT_A_CALL = "not calls"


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
        kinds = ", ".join(
            f"{n:,} {kind.replace('_', ' ')}" for kind, n in self.table["kind"].value_counts().items() if n
        )
        return "\n".join(
            [f"{text.counted(len(self), 'call')}: {kinds}", *(f"Note: {text.printable(n)}" for n in self.notes)]
        )


def read_calls(source: Any, columns: Mapping[str, str | None] | None = None) -> Calls:
    """Read a log of model responses, a flat table of calls, or the model calls inside traces.

    Args:
        source: A path, a glob, a list of them, a DataFrame, or a list of responses as dicts.
        columns: Our names to theirs, as for `read_runs`.
    """
    named, tally = dict(columns or {}), Tally()
    paths = [
        *" ".join(FIELDS.values()).split(),
        *traces.FIELDS,
        *_BODIES,
        "choices",
        "usage",
        *filter(None, named.values()),
    ]
    with progress("Reading calls"):
        sheets = [
            sheet
            for sheet in load(source, {plain(p) for path in paths for p in (path, path.split(".")[0])})
            if sheet.records != []
        ]
        if not sheets:
            raise InputError("There are no calls. Check the export's filters.")
        spans = [sheet for sheet in sheets if traces.is_trace(sheet)]
        frames = [_parsed(sheet, named, tally) for sheet in sheets if not traces.is_trace(sheet)]
        if spans:
            extra = {ours: theirs for ours, theirs in named.items() if theirs}
            frames.append(
                _parsed(
                    _from_spans(spans, extra, tally), {ours: theirs and ours for ours, theirs in named.items()}, tally
                )
            )
        table = joined(frames)
        table = tally.leave_out(table, table["kind"] == _NOT_A_CALL, "that load a model or warm a cache")
    if table.empty:
        raise sheets[0].error("there are no model calls. Check that token counts are logged.")
    _find_caps(table, tally)
    table["kind"] = pd.Categorical(table["kind"].astype(object), KINDS)
    table = table[[name for name in table if name in _COUNTS or name == "finish_reason" or table[name].notna().any()]]
    return Calls(table, [*tally.account(len(table), "calls"), *dict.fromkeys(tally.notes)])


def _parsed(sheet: Sheet, named: Mapping[str, str | None], tally: Tally) -> pd.DataFrame:
    """The calls of one sheet, each with its kind."""
    judged: dict[str, Any] = {}
    if sheet.records is not None and "output_tokens" not in named and (rows := _from_responses(sheet, named, tally)):
        judged = {name: [row.pop(name) for row in rows] for name in ("kind", "capped")}
        sheet, named = (Sheet(sheet.origin, records=rows), {ours: theirs and ours for ours, theirs in named.items()})
    found = locate(sheet, FIELDS, named)
    if "output_tokens" not in found:
        raise sheet.error(
            f"no model responses, and no column of output tokens. "
            f"Name it with columns={{'output_tokens': ...}} (--column). {has(sheet)}"
        )
    table = pd.DataFrame(dict.fromkeys(_COUNTS, np.nan) | {"finish_reason": pd.Categorical([None] * len(sheet))})
    for ours, (name, column) in found.items():
        if ours == "max_tokens" and (caps := values.floats(column)) is not None:
            column = as_array(np.where(caps < 0, np.nan, caps)) if (caps < 0).any() else column  # Ollama's "no cap"
        if ours in (*_COUNTS, "weight"):
            table[ours] = values.numbers(sheet, name, column, whole=ours != "weight")
        else:
            table[ours] = (
                statuses.error_classes(column, ours in named)[0]
                if ours == "error"
                else values.labels(column, fold=True)
            )
    table = table.assign(**(judged or _kinds(sheet, table)))
    table["kind"] = table["kind"].astype("category")
    blank = blank_rows(
        [column for _, column in found.values()], table["output_tokens"].isna().to_numpy() & (not judged)
    )
    tally.rows_in += int((~blank).sum())
    return table[~blank].reset_index(drop=True)


def _kinds(sheet: Sheet, table: pd.DataFrame) -> dict[str, Any]:
    """Kinds from counts alone. Each distinct case goes through the one rule that judges responses."""
    output, reasoning = table["output_tokens"], table["reasoning_tokens"]
    finish = table["finish_reason"].astype(object)
    finish = finish.mask(
        table["finish_reason"].isin(
            [w for w in table["finish_reason"].cat.categories if w.casefold() in values.NO_VALUE]
        )
    )
    table["finish_reason"] = finish.astype("category")
    full = output >= table["max_tokens"] * 0.99
    assumed = np.select([output.isna(), full], ["error" if "error" in table else "queued", "length"], "stop")
    cases = pd.DataFrame(
        {
            "finish": finish.where(finish.notna(), assumed),
            "text": ~(output == 0) & ~((reasoning > 0) & (output - reasoning <= _NO_TEXT)),
            "reasoning": reasoning > 0,
        }
    )
    case, verdicts = cases.groupby(list(cases), sort=False).ngroup().to_numpy(), []
    for row, word, said, thought in cases.drop_duplicates().itertuples():
        try:
            # Some providers count reasoning apart from output, so counts show no text only at the cap.
            said = said or (meaning_of(word) != "cap" and thought)
            verdicts.append(_judged(Reply(word, said, thought), None))
        except InputError as error:
            raise sheet.error(str(error), row) from None
    kinds, capped = (np.array(column)[case] for column in zip(*verdicts, strict=True)) if verdicts else ([], [])
    return {
        "kind": pd.Series(kinds, dtype=object).mask(table["max_tokens"] == 0, _NOT_A_CALL),
        "capped": np.array(capped, bool),
    }


def _judged(reply: Reply, cap: int | None) -> tuple[str, bool]:
    return (_NOT_A_CALL, False) if cap == 0 or meaning_of(reply.finish) == "housekeeping" else kind_of(reply, cap)


def _from_responses(sheet: Sheet, named: Mapping[str, str | None], tally: Tally) -> list[dict[str, Any]]:
    """A row for each response, bare or logged beside its request. Nothing, if the records are flat rows."""
    records = sheet.records or []
    if not any(_holds_a_response(record) for record in records[:1000]):
        return []
    rows = []
    for place, record, reply in _whole_replies(sheet, tally):
        try:
            cap = count(
                record,
                *(
                    f"{holder}{name}"
                    for holder in ("", "request.", "request.body.", "params.", "inputs.")
                    for name in _CAPS
                ),
            )
            cap = reply.max_tokens if cap is None else cap
            kind, capped = _judged(reply, cap)
        except InputError as error:
            raise sheet.error(str(error), place) from None
        label = get(record, *FIELDS["error"].split())
        row = {"kind": kind, "capped": capped, "finish_reason": reply.finish, "max_tokens": cap}
        row |= {"model": reply.model or get(record, "model", "request.model"), "weight": get(record, "weight")}
        row |= {"output_tokens": reply.output_tokens, "reasoning_tokens": reply.reasoning_tokens}
        # A bare error body's text is a message, and only a label beside a response is the log's own.
        row["error"] = label if isinstance(label, str) and kind != "error" else None
        rows.append(row | {ours: get(record, theirs) for ours, theirs in named.items() if theirs})
    if any("custom_id" in record for record in records[:1]):
        tally.notes.append("A batch's failed requests may be in a separate error file. Pass that file too.")
    return rows


def _body(record: dict[str, Any]) -> Any:
    inner = (record[key] for key in _BODIES if isinstance(record.get(key), dict) and record[key])
    return record if "custom_id" in record else next(inner, record)


def _holds_a_response(record: dict[str, Any]) -> bool:
    try:
        reply = read_reply(_body(record))
    except InputError:
        return True
    # A flat row may have an `error` too.
    return reply is not None and (reply.finish != "error" or not isinstance(record.get("error"), str))


def _whole_replies(sheet: Sheet, tally: Tally) -> Iterator[tuple[int, dict[str, Any], Reply]]:
    """Each reply with its place and record. The lines of a streamed reply are joined into one."""
    streams: dict[Any, tuple[int, dict[str, Any], Reply]] = {}
    for place, record in enumerate(sheet.records or ()):
        body = _body(record)
        try:
            reply = read_reply(body)
        except InputError as error:
            raise sheet.error(str(error), place) from None
        if reply is None:
            raise sheet.error("this is not a model response that is known here. Filter such lines out.", place)
        chunk = body.get("object") == "chat.completion.chunk"
        if not chunk and "done" not in body:
            yield place, record, reply
            continue
        key = str(body.get("id")) if chunk else ("ollama", reply.model)
        if key in streams:
            tally.rows_in += 1
            tally.left_out["further lines of a stream"] += 1
            vars(reply).update(
                {name: value for name, value in vars(streams.pop(key)[2]).items() if not getattr(reply, name)}
            )
            reply.broken_tool = False  # a line holds only a piece of the arguments
        if body.get("done"):
            yield place, record, reply
        else:
            streams[key] = place, record, reply
    yield from streams.values()


def _from_spans(sheets: list[Sheet], extra: dict[str, str], tally: Tally) -> Sheet:
    """The innermost spans that count tokens, since nested instrumentation reports one call several times."""
    read = traces.read_spans(sheets, Clock(), extra)
    spans = traces.without_repeated(read, tally)
    spans["weight"] = spans.groupby("trace")["weight"].transform("first")
    operation = spans["operation"].map(lambda name: str(name).lower())
    failed = (spans["level"] == "ERROR") & (spans["model"].notna() | (operation == "generation"))
    counted = (spans["output_tokens"] > 0) | spans["finish_reason"].notna() | failed
    call = (counted & ~operation.isin(_AGENT_STEPS)).to_numpy()
    ids = pd.MultiIndex.from_frame(spans[["trace", "span"]].fillna(pd.DataFrame({"span": spans.index.astype(str)})))
    parent = ids.get_indexer(pd.MultiIndex.from_frame(spans[["trace", "parent"]]))
    outer, above = np.zeros(len(spans), bool), parent[call]
    while len(above := np.unique(above[(above >= 0) & ~outer[above]])):
        outer[above], above = True, parent[above]
    for name in ("max_tokens", "finish_reason", "model"):  # which the wrapper may be alone in knowing
        spans[name] = spans[name].where(
            spans[name].notna() | (parent < 0) | ~call[parent], spans[name].to_numpy()[parent]
        )
    apart = spans["input_tokens"] + spans["output_tokens"] + spans["reasoning_tokens"] == spans["total_tokens"]
    spans["output_tokens"] = spans["output_tokens"].mask(apart, spans["output_tokens"] + spans["reasoning_tokens"])
    spans["finish_reason"] = spans["finish_reason"].mask(failed & spans["finish_reason"].isna(), "error")
    calls = tally.leave_out(spans, ~call | outer, "spans that are no call of their own")
    tally.rows_in += len(read) - len(calls)
    columns = {name: as_array(calls[name]) for name in dict.fromkeys([*FIELDS, *extra])}
    return Sheet("the traces", columns, headers=list(columns))


def _find_caps(table: pd.DataFrame, tally: Tally) -> None:
    """Where the log has no cap, take it from the pile of calls that stopped at one count."""
    silent = table["finish_reason"].isna() & (table["kind"] != "unfinished") & table["output_tokens"].notna()
    if silent.any():
        tally.notes.append(
            f"{int(silent.sum()):,} calls have no finish reason, and count as finished unless they reached their cap."
        )
    unknown = table[table["max_tokens"].isna() & (table["output_tokens"] > 0)]
    inferred = set()
    for _, calls in unknown.groupby("model", observed=True, dropna=False) if "model" in table else [(None, unknown)]:
        output = calls["output_tokens"]
        cut = calls["capped"].copy()
        top = silent[calls.index] & (output == output.max())
        if (
            top.sum()
            >= max(
                3,
                0.005 * len(calls),
                3 * (output.between(0.9 * output.max(), output.max() - 1)).sum() / (0.1 * output.max()),
            )
            and not top.all()
        ):
            cut |= top
            thought = output - calls["reasoning_tokens"] <= _NO_TEXT
            table["kind"] = table["kind"].astype(object)
            table.loc[calls.index[top], "kind"] = np.where(thought[top], "budget_exhausted", "truncated")
            table.loc[calls.index[top], "capped"] = True
        stops = output[cut].sort_values(ascending=False)
        caps = stops.groupby((stops < 0.98 * stops.shift()).cumsum()).transform("max")
        caps = caps[caps.duplicated(keep=False)]  # one call is no pile
        table.loc[caps.index, "max_tokens"] = caps
        if caps.nunique() == 1 and output.max() <= caps.max():
            table.loc[calls.index, "max_tokens"] = caps.max()
        inferred |= set(caps)
    if inferred:
        listed = ", ".join(f"{cap:,.0f}" for cap in sorted(inferred)[-5:])
        tally.notes.append(f"The cap was not logged. It was inferred from where calls pile up: {listed} tokens.")
