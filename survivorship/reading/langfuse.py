"""Where a Langfuse observation keeps each field, and how its usage keys add up."""

from __future__ import annotations

import pandas as pd

from . import values
from .names import is_one_of, plain
from .sheet import Sheet

FIELDS = {
    "trace": "traceId",
    "span": "id",
    "parent": "parentObservationId",
    "root": "isRootObservation",
    "start": "startTime",
    "end": "endTime",
    "level": "level",
    "operation": "type",
    "name": "name",
    "workflow": "traceName",
    "version": "version release",
    "model": "model providedModelName",
    "cost": "totalCost costDetails.total",
}
#: Each integration has its own name for these, so the first that a row fills is taken.
ALTERNATIVES = {
    "finish_reason": "modelParameters.finishReason metadata.finish_reason",
    "max_tokens": "modelParameters.max(_completion|_output|_new)?_tokens",
    "output_tokens": "usage.output outputUsage completionTokens",
}
#: The fields that an export to CSV writes as JSON text.
OBJECTS = "usageDetails modelParameters metadata costDetails"

#: Langfuse subtracts each detail from `output` and files it as `output_…`. The `priority` keys
#: overlap the others, and Gemini's thoughts were never in the output.
_GENERATED = r"output(?!_priority)\w* completion_tokens (candidates|thoughts)_token_count"
_REASONING = r"\w*reasoning\w* thoughts_token_count"
_TOTAL = "total(_tokens|_token_count)?"
_INPUT = r"input\w* prompt_token(s|_count)"


def token_counts(sheet: Sheet) -> pd.DataFrame:
    """The counts in `usageDetails`, with everything that was generated as `output_tokens`.

    Langfuse may make up a total by adding all the keys. So `input_tokens` is the sum of all that
    are not output, and only a total beyond that shows hidden reasoning.
    """
    usage = pd.DataFrame(index=range(len(sheet)))
    for name in sheet.names:
        holder, _, key = name.partition(".")
        if plain(holder) == "usagedetails" and key:
            cells = values.text(sheet.column(name)).to_pandas()
            usage[key] = pd.to_numeric(cells, errors="coerce").astype(float)

    def keys(field: str) -> list[str]:
        return [key for key in usage if is_one_of(key, field)]

    others = usage.drop(columns=keys(_GENERATED) + keys(_TOTAL))
    has_input = usage[keys(_INPUT)].notna().any(axis=1)
    return pd.DataFrame(
        {
            "output_tokens": usage[keys(_GENERATED)].sum(axis=1, min_count=1),
            "reasoning_tokens": usage[keys(_REASONING)].max(axis=1),
            "input_tokens": others.sum(axis=1).where(has_input),
            "total_tokens": usage[keys(_TOTAL)].max(axis=1),
        },
        dtype=float,
    )
