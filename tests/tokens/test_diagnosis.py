"""The diagnosis of one response."""

import enum

import pytest
from support.responses import CASES, as_objects, chat, gemini

import survivorship as sv


@pytest.mark.parametrize(("kind", "response"), CASES)
def test_kinds(kind, response):
    found = sv.diagnose_response(response)
    assert (found.kind, found.reasoning_only) == (kind, kind == "budget_exhausted")
    assert sv.diagnose_response(as_objects(response)) == found


@pytest.mark.parametrize(("kind", "response"), CASES)
def test_a_log_gives_each_response_the_same_kind(kind, response):
    answer = chat("stop", content="x")
    assert sv.read_calls([answer, response]).table.kind.tolist() == ["answer", kind]


def test_geminis_sdk_and_its_thinking_tokens():
    finish = enum.Enum("FinishReason", {"MAX_TOKENS": "MAX_TOKENS"}).MAX_TOKENS
    usage = {"thoughts_token_count": 90, "candidates_token_count": None}
    found = sv.diagnose_response(
        as_objects({"candidates": [{"finish_reason": finish}], "usage_metadata": usage})
    )
    assert (found.reasoning_only, found.output_tokens) == (True, 90)
    assert (
        sv.diagnose_response(
            gemini("STOP", thoughtsTokenCount=90, candidatesTokenCount=10)
        ).output_tokens
        == 100
    )


def test_the_cap_doubles_up_to_a_ceiling():
    cut = chat("length", reasoning="x")
    assert [
        sv.diagnose_response(cut, cap, ceiling=1000).retry_cap for cap in (None, 400, 800, 1000)
    ] == [
        200,
        800,
        1000,
        None,
    ]
    assert sv.diagnose_response(chat("stop"), 400).retry_cap is None


@pytest.mark.parametrize(
    "response",
    [
        None,
        "text",
        {},
        [],
        {"choices": "x"},
        {"choices": [3]},
        chat("stop", "many"),
    ],
)
def test_what_is_not_a_response_is_refused(response):
    with pytest.raises(sv.InputError):
        sv.diagnose_response(response)
