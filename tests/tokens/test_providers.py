"""Responses whose labels mislead or are new, and each provider's own way of counting."""

import pandas as pd
import pytest
from support.responses import anthropic, as_objects, chat, gemini, responses

import survivorship as sv


def diagnosed(response, cap=None):
    """The diagnosis, which must be the same for parsed JSON and for an SDK's object."""
    diagnosis = sv.diagnose_response(response, cap)
    assert sv.diagnose_response(as_objects(response), cap) == diagnosis
    return diagnosis


@pytest.mark.parametrize(
    "response",
    [
        chat("brand_new", content="x"),
        anthropic("brand_new", "text"),
        gemini("brand_new", {"text": "x"}),
        responses("brand_new"),
        responses("incomplete", reason="brand_new"),
        {"done": True, "done_reason": "brand_new", "response": "x"},
    ],
)
def test_an_unknown_finish_reason_is_counted_under_a_kind_that_says_so(response):
    diagnosis = diagnosed(response)
    assert (diagnosis.kind, diagnosis.capped, diagnosis.retry_cap) == ("other", False, None)
    assert "brand_new" in diagnosis.message

    calls = sv.read_calls([chat("stop", content="x"), response])
    assert calls.table["kind"].tolist() == ["answer", "other"]


def test_an_unknown_finish_reason_does_not_refuse_a_flat_table():
    log = pd.DataFrame({"output_tokens": [10, 20], "finish_reason": ["stop", "brand_new"]})
    assert sv.read_calls(log).table["kind"].tolist() == ["answer", "other"]


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (chat("repetition", content="x x x"), "truncated"),
        (anthropic("compaction", "compaction"), "unfinished"),
        (anthropic("server_timeout", "text"), "error"),
    ],
)
def test_finish_reasons_that_a_larger_cap_would_not_mend(response, kind):
    diagnosis = diagnosed(response, cap=1000)
    assert (diagnosis.kind, diagnosis.retry_cap) == (kind, None)


@pytest.mark.parametrize(
    ("rewritten", "original", "kind"),
    [
        ("stop", "MALFORMED_FUNCTION_CALL", "error"),
        ("length", "compaction", "unfinished"),
        ("stop", "end_turn", "answer"),
    ],
)
def test_the_providers_finish_reason_beats_litellms_rewriting(rewritten, original, kind):
    response = chat(rewritten, content="x")
    response["choices"][0]["provider_specific_fields"] = {"native_finish_reason": original}
    assert diagnosed(response).kind == kind
