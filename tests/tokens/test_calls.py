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


def kinds(calls):
    return calls.table["kind"].tolist()


def said(calls):
    return " ".join(calls.notes)


ORDINARY = [211, 263, 305, 347, 402, 455, 519, 566, 613, 677, 731, 790]


@pytest.mark.parametrize("cap_is_logged", [True, False])
def test_a_pile_at_the_cap_was_capped_though_it_says_stop(cap_is_logged):
    log = pd.DataFrame({"output_tokens": [*ORDINARY, 1000, 1000, 1000], "finish_reason": "stop"})
    calls = sv.read_calls(log.assign(max_tokens=1000) if cap_is_logged else log)
    assert kinds(calls) == ["answer"] * 12 + ["truncated"] * 3
    assert set(calls.table["max_tokens"]) == {1000}
    assert "3 calls count as capped" in said(calls)


def test_two_empty_replies_at_a_round_count_show_a_cap_that_was_not_logged():
    answers = [chat("stop", tokens, content="x") for tokens in ORDINARY]
    calls = sv.read_calls([*answers, *[chat("stop", 1000, content="")] * 2])
    assert calls.table["capped"].tolist() == [False] * 12 + [True] * 2


def test_calls_that_just_fit_are_believed():
    needed = np.ceil(np.random.default_rng(0).exponential(1000, 20_000))
    log = pd.DataFrame({"output_tokens": needed.clip(max=1500), "max_tokens": 1500})
    labelled = log.assign(finish_reason=np.where(needed > 1500, "length", "stop"))
    assert sv.read_calls(labelled).table["capped"].sum() == (needed > 1500).sum()
    assert sv.read_calls(log).table["capped"].sum() == (needed >= 1498).sum()


def test_a_server_that_stops_just_short_of_the_cap():
    log = pd.DataFrame({"output_tokens": [*ORDINARY, 985, 991, 996], "max_tokens": 1000})
    assert sv.read_calls(log).table["capped"].sum() == 3


def test_a_repeated_longest_answer_is_no_cap():
    log = pd.DataFrame({"output_tokens": [*ORDINARY, 913, 913, 913], "finish_reason": "stop"})
    assert not sv.read_calls(log).table["capped"].any()


def test_a_flat_row_that_only_reasoned_up_to_its_cap():
    row = {"output_tokens": 1000, "reasoning_tokens": 1000, "finish_reason": "stop", "cap": 1000}
    assert kinds(sv.read_calls(pd.DataFrame([row]))) == ["budget_exhausted"]


@pytest.mark.parametrize(
    ("counts", "generated"),
    [
        ({"prompt_tokens": 10, "total_tokens": 1010}, 1000),
        ({"prompt_tokens": 10, "total_tokens": 513, "cache_read_input_tokens": 500}, 3),
        ({"prompt_tokens": 10, "total_tokens": 9013}, 3),  # more than the cap allows
        ({"prompt_tokens": 0, "total_tokens": 503}, 3),
    ],
)
def test_the_total_of_a_flat_row_shows_hidden_reasoning(counts, generated):
    log = pd.DataFrame([{"completion_tokens": 3, "max_tokens": 1000} | counts])
    table = sv.read_calls(log).table
    assert (table["output_tokens"][0], table["capped"][0]) == (generated, generated == 1000)


def test_reasoning_is_counted_apart_model_by_model():
    log = pd.DataFrame(
        {
            "model": ["apart"] * 3 + ["within"] * 5,
            "output_tokens": [50, 60, 700, 900, 900, 900, 900, 100],
            "reasoning_tokens": [900, 800, 100, 500, 500, 500, 500, 110],
            "finish_reason": "stop",
        }
    )
    calls = sv.read_calls(log)
    assert calls.table["output_tokens"].tolist() == [950, 860, 800, 900, 900, 900, 900, 100]
    assert "3 calls of 'apart'" in said(calls)
    assert "1 calls report more reasoning than output" in said(calls)


@pytest.mark.parametrize(
    ("odd", "kind"),
    [
        ({"event": "restart"}, "other"),
        ({"choices": "not a list"}, "other"),
        (chat("stop", "many", content="x"), "other"),
        (chat("a reason that quotes the private prompt", content="x"), "other"),
        ({"response": {}}, "error"),
        ({"response": ""}, "error"),
        ({"response": "{}", "status": "failure", "completion_tokens": 0}, "error"),
        ({"status_code": 429}, "error"),
    ],
)
def test_one_odd_line_is_counted_and_refuses_nothing(odd, kind):
    calls = sv.read_calls([odd, *[{"response": chat("stop", content="x")}] * 3])
    assert kinds(calls) == [kind, "answer", "answer", "answer"]
    assert f"1 calls count as {kind}" in said(calls)
    assert "private" not in said(calls) + calls.table.to_csv()


def test_odd_cells_in_a_flat_table(tmp_path):
    text = """output_tokens,finish_reason,max_tokens,max_completion_tokens,error
        70,stop,Infinity,500,none
        80,stop,NOT_GIVEN,,
        90,stop,0,,false
        -1,,500,,
        timeout,,500,,ReadTimeout
        60,,500,,false
    """
    calls = sv.read_calls(written(tmp_path, text))
    assert kinds(calls) == ["answer", "answer", "answer", "other", "error", "answer"]
    assert calls.table["max_tokens"].fillna(0).tolist() == [500, 0, 0, 500, 500, 500]


def test_a_named_column_with_no_counts_is_refused():
    with pytest.raises(sv.InputError, match="numbers of output tokens"):
        sv.read_calls(pd.DataFrame({"said": ["a", "b"]}), {"output_tokens": "said"})


def test_titles_units_and_totals_are_no_calls(tmp_path):
    clean = "model,output_tokens,finish_reason\nm,100,stop\nm,4096,length\nn,300,stop\n"
    dressed = """Calls in May

        model;output_tokens;finish_reason
        ;tokens;
        m;100;stop
        m;4.096;length
        Subtotal;4196;
        n;300;stop
        Total;4496;
        ;;
    """
    expected = sv.read_calls(written(tmp_path, clean, "clean")).table
    pd.testing.assert_frame_equal(sv.read_calls(written(tmp_path, dressed)).table, expected)


@pytest.mark.parametrize("flat", [True, False])
@pytest.mark.parametrize(
    ("id_of", "copies"),
    [(str, 1), (str, 7), (lambda row: "mock", 1), (lambda row: f"mock-{row >= 12}", 1)],
)
def test_repeats_go_and_calls_that_share_a_mocks_id_stay(id_of, copies, flat):
    rows = [("stop", tokens) for tokens in ORDINARY] + [("length", 1000)] * 4
    log = [
        {"finish_reason": finish, "output_tokens": tokens} if flat else chat(finish, tokens)
        for finish, tokens in rows
    ]
    calls = sv.read_calls([call | {"id": id_of(row)} for row, call in enumerate(log)] * copies)
    assert (len(calls), calls.table["capped"].sum()) == (16, 4)


def test_tries_that_share_a_request_id_are_not_repeats():
    log = pd.DataFrame(
        {"request_id": ["a", "a", "b"], "attempt": [1, 2, 1], "output_tokens": [500, 500, 70]}
    )
    calls = sv.read_calls([log, log])
    assert calls.table[["request_id", "attempt"]].to_numpy().tolist() == [
        ["a", 1],
        ["a", 2],
        ["b", 1],
    ]


def test_ids_are_read_beside_responses_and_by_any_name():
    line = {"metadata": {"prompt_id": "p1"}, "try": 2, "ticket": "t", "response": chat("stop")}
    table = sv.read_calls([line], {"attempt": "try", "request_id": "ticket"}).table
    assert (table["prompt_id"][0], table["attempt"][0]) == ("p1", 2)
    assert table["request_id"].notna().all()


@pytest.mark.parametrize("name", ["prompt", "prompt_id"])
def test_a_prompt_that_stands_for_its_id_is_hashed(name):
    log = pd.DataFrame({name: ["my secret", "your secret", "my secret"], "output_tokens": 9})
    ids = sv.read_calls(log, {"prompt_id": name}).table["prompt_id"]
    assert ids[0] == ids[2] != ids[1]
    assert "secret" not in ids.to_csv()


def test_a_blank_count_of_output_does_not_show_that_reasoning_is_apart():
    log = pd.DataFrame({"output_tokens": [None, "１２００", "n/a"], "reasoning_tokens": 1000})
    assert sv.read_calls(log).table["output_tokens"].fillna(0).tolist() == [0, 1200, 0]
