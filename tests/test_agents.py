"""Traces, sampling, retries, verified success, failures and privacy."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import NOON, export, runs_of, written

import survivorship as sv

MARKER = "zq7marker"
AGENT = """
import sys, time
from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter

class ToFile(SpanExporter):
    def export(self, spans):
        with open(sys.argv[1], "a") as file:
            print(MessageToJson(encode_spans(spans), indent=None), file=file)

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(ToFile()))
span = provider.get_tracer("agent").start_as_current_span
for plan in ("succeed", "succeed", "raise", "hang"):
    try:
        with span("invoke_agent", attributes={"gen_ai.agent.name": "helper"}):
            usage = {"gen_ai.usage.output_tokens": 40, "gen_ai.response.finish_reasons": ["stop"]}
            with span("chat", attributes=usage):
                pass
            if plan == "raise":
                raise ValueError("zq7marker")
            if plan == "hang":
                print("hanging", flush=True)
                time.sleep(60)
    except ValueError:
        pass
"""


def span(trace, name, parent="", start=0, end=5, attributes=None, **more):
    values = [{"key": key, "value": {"stringValue": str(value)}} for key, value in (attributes or {}).items()]
    times = {"startTimeUnixNano": str(NOON.value + start * 10**9), "endTimeUnixNano": NOON.value + end * 10**9}
    return {"traceId": trace, "spanId": name, "parentSpanId": parent, "attributes": values} | times | more


def otlp(folder, *spans):
    lines = [json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [one]}]}]}) for one in spans]
    return written(folder, "\n".join(lines), "spans.jsonl")


def test_a_killed_process_leaves_an_open_run(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", AGENT, tmp_path / "spans"], stdout=subprocess.PIPE, text=True
    ) as agent:
        assert agent.stdout.readline() == "hanging\n"
        agent.kill()
    runs = sv.read_runs(tmp_path / "spans")
    assert runs.table.sort_values("started_at").outcome.tolist() == ["succeeded", "succeeded", "failed", "open"]
    assert "1 of 4 traces have no root" in repr(runs)
    assert sv.read_calls(tmp_path / "spans").table.output_tokens.tolist() == [40] * 4
    assert MARKER not in runs.table.to_csv()


def test_traces(tmp_path):
    about = {"gen_ai.agent.name": "planner", "gen_ai.agent.version": "2", "gen_ai.request.model": "m"}
    error = {"status": {"code": 2}, "attributes": {"error.type": "ReadTimeout"}}
    spans = [span("AA", "a1"), span("aa", "a2", "A1", attributes=about), span("aa", "a3", "lost", **error)]
    spans += [span("bb", "b1", **error), span("cc", "c2", "c1", 1, 9), span("dd", "d2", "d1", flags=0x301), spans[0]]
    runs = sv.read_runs(otlp(tmp_path, *spans))
    assert runs.table.outcome.tolist() == ["succeeded", "timed_out", "open", "succeeded"]
    assert runs.table.loc[0, ["workflow", "version", "model"]].tolist() == ["planner", "2", "m"]
    assert (runs.table.error[1], runs.table.duration[2]) == ("ReadTimeout", 8)
    assert runs.notes[0].startswith("7 rows in = 4 runs + 1 repeats + 2 left out")


def test_nested_spans_are_one_call(tmp_path):
    usage = {"gen_ai.usage.output_tokens": 64, "gen_ai.usage.reasoning.output_tokens": 64}
    outer = usage | {"gen_ai.request.max_tokens": 64, "gen_ai.response.finish_reasons": '["length"]'}
    calls = sv.read_calls(otlp(tmp_path, span("aa", "a1", attributes=outer), span("aa", "a2", "a1", attributes=usage)))
    assert calls.table[["kind", "max_tokens"]].to_numpy().tolist() == [["budget_exhausted", 64]]


@pytest.mark.parametrize(
    ("state", "weight"), [("ot=th:0", 1), ("a=b,ot=th:c;rv:9b8233f7e3a151", 4), ("ot=rv:1;th:fd70a", 99.99771)]
)
def test_the_weight_in_a_trace_state(state, weight, tmp_path):
    assert sv.read_runs(otlp(tmp_path, span("aa", "a1", traceState=state))).table.weight[0] == pytest.approx(weight)


def observation(trace, name, parent=None, **more):
    times = {"startTime": "2026-10-19T09:00:00.000Z", "endTime": "2026-10-19T09:00:05.000Z"}
    return (
        {"id": name, "traceId": trace, "parentObservationId": parent, "type": "SPAN", "level": "DEFAULT"} | times | more
    )


def test_langfuse(tmp_path):
    rows = [observation("a", "1", "x", isRootObservation=True), observation("a", "2", "1", level="ERROR")]
    rows += [observation("b", "3", level="ERROR"), observation("c", "4", endTime=None), observation("d", "5", "gone")]
    runs = sv.read_runs(written(tmp_path, json.dumps({"data": rows, "meta": {"cursor": "more"}})))
    assert runs.table.outcome.tolist() == ["succeeded", "failed", "open", "open"]
    assert "partial" in runs.notes[1]


def test_no_content_reaches_any_output(tmp_path, command):
    content = dict.fromkeys(
        ["gen_ai.input.messages", "gen_ai.output.messages", "exception.message", "input.value"], MARKER
    )
    usage = {"gen_ai.usage.output_tokens": 9}
    failed = span(
        "aa", "a1", attributes=content | usage, status={"code": 2, "message": MARKER}, events=[{"name": MARKER}]
    )
    said = dict.fromkeys(["input", "output", "metadata", "statusMessage"], MARKER)
    reply = {
        "choices": [{"finish_reason": "length", "message": {"content": MARKER, "reasoning": MARKER}}],
        "usage": {"completion_tokens": 9},
    }
    table = export(
        ("completed", 9, 1), ("failed", 8, 1), prompt=MARKER, result=MARKER, error=[f"KeyError: {MARKER}", MARKER]
    )
    files = [
        otlp(
            tmp_path,
            failed | {"name": MARKER},
            span("bb", "b1", "b0", attributes=content | {"error.type": f"oh no: {MARKER}"}),
        ),
        written(
            tmp_path, json.dumps([observation("a", "1", level="ERROR", usageDetails={"output": 9}, **said)]), "langfuse"
        ),
        written(
            tmp_path,
            json.dumps([{"request": said, "response": reply}, {"error": {"message": MARKER}}, {"error": MARKER}]),
            "calls",
        ),
        written(tmp_path, table.to_csv(), "table"),
    ]
    files += [written(tmp_path, path.read_text()[:-9], f"{path.name}-cut") for path in files]
    outputs = []
    for path in files:
        for read in (sv.read_runs, sv.read_calls):
            try:
                outputs.append(read(path).table.to_csv())
            except sv.InputError as error:
                outputs.append(str(error))
        outputs += [command(name, path, *more) for name in ("report", "tokens") for more in ([], ["--json"])]
    outputs += [sv.report(sv.read_runs(path)).to_html() for path in (files[0], files[1], files[3])]
    assert sum(output[0] == 0 for output in outputs) >= 12
    assert MARKER not in repr(outputs)


def test_sampling_carries_through():
    rows = export(*[("ok", 60, 10)] * 4, *[("failed", 60, 2)] * 20, cost=1.0)
    runs = sv.read_runs(rows, keep_rates={"succeeded": 0.05})
    rate = sv.success_rate(runs)
    assert [rate.estimate, rate.sampling_rate, sv.failures(runs).cost_per_success] == pytest.approx([0.8, 0.24, 1.25])
    assert sv.trend(runs).overall == pytest.approx(0.8) == sv.completion_times(runs).success_within("1h")
    assert "sampled" in str(rate) and "Sampled" in str(sv.failures(runs))
    with pytest.raises(sv.InputError, match="twice"):
        sv.read_runs(rows.assign(weight=2), keep_rates={"succeeded": 0.5})


def test_retries_keep_the_first_failure():
    rows = [("ok", 9, 1), ("failed", 9, 1), ("ok", 7, 1), ("failed", 9, 1), ("failed", 7, 1), ("failed", 9, 1)]
    errors = [None, "Tool Transport Error", None, "permission_denial", "permission_denial", "policy-denial"]
    runs = runs_of(*rows, job_id=list("abbccd"), attempt=[1, 1, 2, 1, 2, 1], error=errors)
    found, why = sv.retries(runs), sv.failures(runs)
    assert [found.first_attempt, found.per_attempt, found.per_job, found.rescued] == pytest.approx(
        [1 / 4, 2 / 6, 2 / 4, 1 / 2]
    )
    assert (why.after_denial, why.after_denial_examples) == (1, ["r4"])
    assert why.classes.cause.tolist() == ["permission denial", "policy denial", "tool transport error"]
    assert why.classes.share.tolist() == pytest.approx([2 / 6, 1 / 6, 1 / 6])


def test_the_eight_end_states():
    states = "completed and verified;completed, awaiting verification;rejected;cancelled;timed out before acting"
    runs = runs_of(*[(state, 9, 1) for state in f"{states};partly applied;compensated;unresolved".split(";")])
    assert runs.counts == {"succeeded": 1, "failed": 4, "timed_out": 1, "aborted": 1, "open": 1}
    assert len(sv.failures(runs).end_states) == 7


def test_claims_beside_verified_success():
    verified = [True] * 60 + [False] * 20 + [None] * 20
    runs = runs_of(
        *[("ok", 600, 1)] * 90, *[("failed", 600, 1)] * 10, verified=verified, evaluator=[True, False, None, None] * 25
    )
    rate = sv.success_rate(runs)
    assert [rate.claimed, rate.verified, rate.false_claims, rate.estimate] == pytest.approx([0.9, 0.6, 0.25, 0.675])
    assert (rate.counts["open"], rate.stuck) == (10, 0)
    assert sv.failures(runs).flags.loc[0, ["column", "rate", "seen"]].tolist() == ["evaluator", 0.5, 0.5]


def test_a_yes_no_column_of_the_users_own():
    runs = sv.read_runs(
        pd.DataFrame({"status": "ok", "Human": np.repeat(["Yes", "no"], [1, 3])}), columns={"takeover": "human"}
    )
    assert sv.failures(runs).flags.loc[0, ["column", "rate"]].tolist() == ["takeover", 0.25]


def test_hung_traces_stay_with_their_version(tmp_path):
    spans = []
    for i in range(200):
        about = {"gen_ai.agent.name": "helper", "gen_ai.agent.version": f"v{1 + i // 100}"}
        spans.append(span(f"a{i}", "c1", "b1", 300 * i, 300 * i + 5))
        if i < 100 or i % 2 == 0:
            spans.append(span(f"a{i}", "b1", "", 300 * i, 300 * i + 30, about))
    runs = sv.read_runs(otlp(tmp_path, *spans))
    assert sv.compare(runs, by="version").verdict == "worse"
    assert sv.success_rate(runs, by="workflow")["helper"].estimate == pytest.approx(0.75, abs=0.01)


def test_unlabelled_open_runs_are_judged_by_the_pool():
    runs = runs_of(*[("ok", 600, 1)] * 150, *[("running", 300, None)] * 50, workflow=["a", "b"] * 75 + [None] * 50)
    rate = sv.success_rate(runs)
    assert (rate.estimate, rate.stuck, rate.too_early) == (0.75, 50, False)
    assert rate.high - rate.low == pytest.approx(0.12, abs=0.01)


def test_the_deciding_span(tmp_path):
    agent = {"gen_ai.operation.name": "invoke_agent"}
    spans = [span("aa", "a1", end=1), span("aa", "a2", "a1", end=500, attributes=agent, status={"code": 2})]
    spans += [
        span("bb", "b1", status={"code": 2}),
        span("bb", "b2", "b1", attributes={"error.type": "Timeout"}, status={"code": 2}),
    ]
    table = sv.read_runs(otlp(tmp_path, *spans)).table
    assert table[["outcome", "duration"]].to_numpy().tolist() == [["failed", 500], ["failed", 5]]


def test_waiting_claims_are_judged_by_their_own_version():
    verified = [True] * 950 + [False] * 50 + [True] * 24 + [False] * 56 + [None] * 920
    runs = runs_of(
        *[("ok", 90, 1)] * 1000, *[("ok", 9, 1)] * 1000, verified=verified, version=np.repeat(["a", "b"], 1000)
    )
    rate = sv.success_rate(runs, by="version")["b"]
    assert rate.low < 0.3 < rate.high < 0.5
    assert sv.compare(runs, by="version").verdict == "worse"


def test_retries_are_not_guessed():
    rows = [("failed", 9, 1), ("ok", 7, 1), ("ok", 5, 1), ("failed", 3, 1)]
    with pytest.raises(sv.InputError, match="which attempts belong"):
        sv.retries(runs_of(*rows, attempt=[1, 2, 1, 1]))
    assert sv.retries(runs_of(*rows, job_id="nightly")).per_job == pytest.approx(2 / 3)
    switched = runs_of(*rows, job_id=list("aabc"), attempt=[1, 2, 1, 1], model=["small", "large", "small", "small"])
    assert sv.retries(switched, by="model")["small"].rescued == 1
