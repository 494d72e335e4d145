"""OTLP/JSON spans and Langfuse observations to one table of spans, and that table to runs.

Only the attributes named here are read, so no prompt, answer or status message can pass through.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .sheet import Sheet, as_array, dig
from .tally import Tally
from .times import Clock
from .values import labels, numbers

#: Our column, and the attributes that may hold it, best first (GenAI conventions 1.40 and their forerunners).
_ATTRIBUTES = {
    "operation": ("gen_ai.operation.name", "openinference.span.kind"),
    "workflow": ("gen_ai.workflow.name", "gen_ai.agent.name"),
    "version": ("gen_ai.agent.version",),
    "service": ("service.name",),
    "release": ("service.version",),
    "model": ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name"),
    "error": ("error.type",),
    "finish_reason": ("gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason"),
    "max_tokens": ("gen_ai.request.max_tokens",),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "reasoning_tokens": (
        "gen_ai.usage.reasoning.output_tokens",
        "gen_ai.usage.output_tokens.reasoning",
        "llm.token_count.completion_details.reasoning",
        "llm.usage.reasoning_tokens",
    ),
}
_LANGFUSE = {
    "trace": ("traceId",),
    "span": ("id",),
    "parent": ("parentObservationId",),
    "root": ("isRootObservation",),
    "start": ("startTime",),
    "end": ("endTime",),
    "level": ("level",),
    "operation": ("type",),
    "name": ("name",),
    "workflow": ("traceName",),
    "version": ("version", "release"),
    "model": ("model", "providedModelName"),
    "finish_reason": ("modelParameters.finishReason",),
    "max_tokens": (
        "modelParameters.max_completion_tokens",
        "modelParameters.max_tokens",
        "modelParameters.maxTokens",
    ),
    "output_tokens": ("usageDetails.output", "outputUsage"),
    "reasoning_tokens": ("usageDetails.output_reasoning_tokens",),
    "input_tokens": ("usageDetails.input",),
    "total_tokens": ("usageDetails.total",),
    "cost": ("totalCost", "costDetails.total"),
}
_BATCHES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
#: The fields that a loader must keep for `is_trace` and `read_spans`.
FIELDS = (*_BATCHES, "timestamp", *(path for paths in _LANGFUSE.values() for path in paths))
_NUMBERS = (
    "max_tokens",
    "output_tokens",
    "reasoning_tokens",
    "input_tokens",
    "total_tokens",
    "cost",
    "weight",
)
_COLUMNS = list(dict.fromkeys([*_LANGFUSE, *_ATTRIBUTES, "remote", "weight"]))
_REMOTE_PARENT = 0x300


def is_trace(sheet: Sheet) -> bool:
    """Whether a sheet holds spans rather than runs."""
    langfuse = sheet.find(["traceId"]) and sheet.find(
        ["parentObservationId", "isRootObservation", "level"]
    )
    return bool(sheet.find(_BATCHES) or langfuse)


def read_spans(
    sheets: list[Sheet], clock: Clock, extra: dict[str, str] | None = None
) -> pd.DataFrame:
    """Every span of every sheet, repeats included. `extra` maps further columns to attribute names.

    A trace can cross files, so they are read together. Token counts are floats, and the rest is text.
    """
    extra = extra or {}
    frames = []
    for sheet in sheets:
        if otlp := bool(sheet.find(_BATCHES)):
            wanted = _ATTRIBUTES | {ours: (theirs,) for ours, theirs in extra.items()}
            try:
                rows = [
                    row for record in sheet.records or () for row in _otlp_spans(record, wanted)
                ]
            except (AttributeError, TypeError, ValueError, KeyError):
                raise sheet.error(
                    "the spans do not have the OTLP/JSON layout. Export them again."
                ) from None
            sheet = Sheet(sheet.origin, records=rows, place=lambda i: f"span {i + 1}")
        paths = (
            {n: (n,) for n in [*_COLUMNS, *extra]}
            if otlp
            else _LANGFUSE | {k: (v,) for k, v in extra.items()}
        )
        found = {name: column for name in paths if (column := sheet.get(*paths[name])) is not None}
        times = {name: found.pop(name, as_array([None] * len(sheet))) for name in ("start", "end")}
        frame = pd.DataFrame(clock.read(sheet, times, utc=True))
        for name, column in found.items():
            frame[name] = (
                numbers(sheet, name, column)
                if name in _NUMBERS
                else np.asarray(labels(column), object)
            )
        frames.append(frame)
    spans = pd.concat(frames, ignore_index=True)
    for name in {*_COLUMNS, *extra} - set(spans):
        spans[name] = np.nan if name in _NUMBERS else None
    if spans.empty or spans["trace"].isna().any():
        raise sheets[0].error("there are no spans, or some have no trace id. Export them again.")
    return spans


def _children(parent: dict[str, Any], keys: tuple[str, ...]) -> list[dict[str, Any]]:
    return next((parent[key] for key in keys if parent.get(key)), [])


def _otlp_spans(
    record: dict[str, Any], wanted: dict[str, tuple[str, ...]]
) -> Iterator[dict[str, Any]]:
    ranks = {key: (ours, rank) for ours, keys in wanted.items() for rank, key in enumerate(keys)}

    def attributes(holder: dict[str, Any]) -> dict[str, Any]:
        found = [
            (*ranks[a["key"]], a.get("value"))
            for a in holder.get("attributes") or ()
            if a["key"] in ranks
        ]
        return {ours: _scalar(value) for ours, _, value in sorted(found, key=lambda item: -item[1])}

    for batch in _children(record, _BATCHES):
        shared = attributes(batch.get("resource") or {})
        for span in (
            span for scope in _children(batch, _SCOPES) for span in scope.get("spans") or ()
        ):
            if "trace_id" in span:
                span = {
                    re.sub(r"_(.)", lambda m: m[1].upper(), key): value
                    for key, value in span.items()
                }
            yield shared | attributes(span) | {
                "trace": _hex(span.get("traceId")),
                "span": _hex(span.get("spanId")),
                "parent": _hex(span.get("parentSpanId")),
                "start": int(span.get("startTimeUnixNano") or 0) // 1000,
                "end": int(span.get("endTimeUnixNano") or 0) // 1000,
                "level": "ERROR" if dig(span, "status.code") in (2, "2", "STATUS_CODE_ERROR") else None,
                "remote": int(span.get("flags") or 0) & _REMOTE_PARENT == _REMOTE_PARENT,
                "weight": _adjusted_count(span.get("traceState")),
            }  # fmt: skip


def _scalar(value: dict[str, Any] | None) -> Any:
    """An attribute's value, or the first of an array of them."""
    inner = next(iter((value or {}).values()), None)
    return (
        _scalar(next(iter(inner.get("values") or ()), None)) if isinstance(inner, dict) else inner
    )


def _hex(identifier: str | None) -> str | None:
    if identifier and identifier.endswith("="):
        identifier = base64.b64decode(identifier, altchars=b"-_").hex()
    return identifier.lower() if identifier and identifier.strip("0") else None


def _adjusted_count(state: str | None) -> float | None:
    """How many traces this one stands for, from the rejection threshold in `ot=th:`."""
    threshold = state and re.search(
        r"(?:^|,)\s*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})\s*(?:[;,]|$)", state
    )
    return 2**56 / (2**56 - int(threshold[1].ljust(14, "0"), 16)) if threshold else None


def without_repeated(spans: pd.DataFrame, tally: Tally) -> pd.DataFrame:
    """Each span once, in order of start. Of repeats, the one that ended wins."""
    spans = spans.sort_values("end", na_position="first", kind="stable")
    repeated = spans.duplicated(["trace", "span"], keep="last") & spans["span"].notna()
    tally.repeats += int(repeated.sum())
    return spans[~repeated].sort_values(["start", "span"], ignore_index=True)


def _label_rootless(
    traces: pd.DataFrame, rootless: np.ndarray, start: pd.Series, tally: Tally
) -> None:
    """Fill in workflow and version. They are often on the root alone, which a hung run never exports.

    Left blank, hung runs would fall out of every group. So one takes its service's workflow if there is only
    one, and the version that the service last started.
    """
    service, borrowed = traces["service"].fillna(""), np.zeros(len(traces), bool)
    order = start.sort_values(kind="stable").index
    for name, fallback in (("workflow", "service"), ("version", "release")):
        told = traces[name].astype(object).where(~rootless)
        kinds = told.groupby(service).transform("nunique")
        latest = told[order].groupby(service).ffill().groupby(service).bfill().reindex(traces.index)
        guess = latest.where(rootless & traces[name].isna() & ((kinds == 1) | (name == "version")))
        borrowed |= guess.notna().to_numpy()
        last_resort = traces[fallback].where(~rootless | (kinds == 0))
        traces[name] = traces[name].astype(object).combine_first(guess).combine_first(last_resort)
    if borrowed.any():
        tally.notes.append(
            f"{borrowed.sum():,} rootless traces take their workflow or version from their service."
        )


def runs_from_spans(spans: pd.DataFrame, tally: Tally, extra: dict[str, str]) -> Sheet:
    """One row a trace. A span is exported only when it ends, so a trace with no root is an open run."""
    tally.rows_in += len(spans)
    spans = without_repeated(spans, tally)

    known = pd.MultiIndex.from_frame(spans[["trace", "parent"]]).isin(
        pd.MultiIndex.from_frame(spans[["trace", "span"]])
    )
    flagged = spans["root"].astype(str).str.lower() == "true"
    root = (spans["parent"].isna() | flagged) & ~(
        (spans["operation"] == "EVENT") & spans["end"].isna()
    )
    orphan = spans["parent"].notna() & ~known & ~flagged
    # Where every missing parent belongs to a caller in another process, the export begins at the callee.
    local_gap = (
        (root | (orphan & (spans["remote"] != "true"))).groupby(spans["trace"]).transform("any")
    )
    root |= orphan & ~local_gap
    # An agent that outlives its root, such as a request that only accepts the work, decides the run.
    handed_on = spans["end"] > spans["end"].where(root).groupby(spans["trace"]).transform("max")
    handed_on &= spans["operation"].isin(["invoke_agent", "invoke_workflow", "AGENT"])
    spans = spans.assign(is_root=root, decides=root | handed_on).sort_values(
        "is_root", ascending=False, kind="stable"
    )

    traces, roots = spans.groupby("trace"), spans[spans["is_root"]].groupby("trace")
    kept = ["workflow", "service", "version", "release", "model", "weight", *extra]
    first, deciding = (
        traces[list(dict.fromkeys(kept))].first(),
        spans[spans["decides"]].groupby("trace")["end"],
    )
    ended = deciding.max().where(deciding.count() == deciding.size()).reindex(first.index)
    errors = spans[spans["level"] == "ERROR"].sort_values(["decides", "end"], kind="stable")
    failed = first.index.isin(errors["trace"][errors["decides"]])
    error = (
        errors.groupby("trace")["error"].last().reindex(first.index).where(failed).astype(object)
    )
    own = errors[errors["decides"]].groupby("trace")["error"].last().reindex(first.index)
    cause = own.astype(object).map(lambda name: str(name).lower())
    first["workflow"] = first["workflow"].combine_first(roots["name"].first())
    _label_rootless(first, ~first.index.isin(roots.size().index), traces["start"].min(), tally)
    status = np.select(
        [
            ended.isna(),
            ~failed,
            cause.str.contains("timeout|timed.?out|deadline"),
            cause.str.contains("cancel"),
        ],
        ["running", "succeeded", "timed_out", "aborted"],
        "failed",
    )
    run = {
        "run_id": first.index,
        "status": status,
        "started_at": traces["start"].min(),
        "ended_at": ended,
        "as_of": traces["end"].max(),
        "workflow": first["workflow"],
        "version": first["version"],
        "model": first["model"],
        "error": error,
        "cost": traces["cost"].sum(min_count=1),
        "weight": first["weight"],
    } | {name: first[name] for name in extra}

    tally.left_out["child spans"] += len(spans) - len(first)
    rootless, orphans = len(first) - roots.ngroups, int((orphan & ~root).sum())
    tally.notes.append(
        f"Telemetry: {rootless:,} of {len(first):,} traces have no root span and count as open, aged from their "
        f"first child; {orphans:,} spans are orphans (their parent is missing). "
        "A run with no finished span cannot be seen at all, so there may be more open runs."
    )
    return Sheet(
        "the traces", {name: as_array(values) for name, values in run.items()}, headers=list(run)
    )
