"""Logs of calls in the shapes that people really have. The fixtures' README explains the keys."""

import json

import pytest
from support.exports import FIXTURES

import survivorship as sv

FIELD = FIXTURES / "field"
CASES = json.loads((FIELD / "expected.json").read_text(encoding="utf-8"))
OF_CALLS = {name: case for name, case in CASES.items() if "calls" in case}


@pytest.mark.parametrize("name", OF_CALLS)
def test_field_case(name):
    case = OF_CALLS[name]
    calls = sv.read_calls([FIELD / file for file in case.get("files", [name])])
    assert len(calls) == case["calls"]
    if "capped" in case:
        assert calls.table["capped"].sum() == case["capped"]
    if "cap_above" in case:
        assert sv.token_budget(calls).cap > case["cap_above"]
