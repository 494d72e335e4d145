"""Reading logs of model calls."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from support.exports import written
from support.mangling import retyped
from support.responses import CASES, chat

import survivorship as sv


def test_a_mangled_log_gives_a_result_or_an_input_error():
    rng, read = random.Random(0), 0
    for _ in range(150):
        try:
            read += (
                len(sv.read_calls([retyped(response, rng) for _, response in rng.sample(CASES, 4)]))
                > 0
            )
        except sv.InputError:
            continue
    assert 0 < read < 150


def test_streams_are_joined_and_housekeeping_is_left_out(tmp_path):
    lines = [
        {"done": False, "thinking": "x", "response": ""},
        {"done": True, "done_reason": "length", "eval_count": 9},
    ]
    lines.append({"done": True, "done_reason": "load"})
    calls = sv.read_calls(written(tmp_path, "\n".join(map(json.dumps, lines))))
    assert calls.table.kind.tolist() == ["budget_exhausted"]
    assert calls.notes[0].startswith("3 rows in = 1 calls + 0 repeats + 2 left out")


@pytest.mark.parametrize("finish_logged", [True, False])
def test_a_missing_cap_is_inferred(finish_logged):
    needed = np.arange(1, 101) * 50
    log = pd.DataFrame(
        {
            "Completion Tokens": needed.clip(max=4096),
            "finish_reason": np.where(needed > 4096, "length", "stop"),
        }
    )
    calls = sv.read_calls(log if finish_logged else log.iloc[:, :1])
    assert (calls.table.capped.sum(), set(calls.table.max_tokens)) == (19, {4096})
    assert "inferred" in calls.notes[-1]


def test_flat_logs_as_people_keep_them():
    apart = pd.DataFrame(
        {
            "output_tokens": [50, 0],
            "reasoning_tokens": [900, 2000],
            "finish_reason": ["STOP", "MAX_TOKENS"],
        }
    )
    assert sv.read_calls(apart).table[["kind", "output_tokens"]].to_numpy().tolist() == [
        ["answer", 950],
        ["budget_exhausted", 2000],
    ]
    assert (
        sv.read_calls(pd.DataFrame({"output_tokens": [30], "error": ["timeout"]})).table.kind[0]
        == "error"
    )
    assert (
        sv.read_calls(pd.json_normalize([chat("stop", 7, content="x")])).table.output_tokens[0] == 7
    )


def test_several_unlogged_caps():
    needed, caps = (
        np.random.default_rng(0).lognormal(7, 0.8, 900).round(),
        np.repeat([1000, 2000, 4000], 300),
    )
    calls = sv.read_calls(pd.DataFrame({"output_tokens": np.minimum(needed, caps)}))
    assert calls.table.capped.sum() == pytest.approx((needed > caps).sum(), abs=2)


def test_repeated_and_missing_responses():
    log = [{"response": chat("stop", content="x") | {"id": f"c{i}"}} for i in range(20)]
    calls = sv.read_calls([*log, *log[:5], {"response": None, "error_class": "timeout"}])
    assert (
        calls.notes[0].startswith("26 rows in = 21 calls + 5 repeats")
        and calls.table.kind.iloc[-1] == "error"
    )
