"""Traces to runs and to calls, and what stays private."""

import json
import subprocess
import sys

import pytest
from support.exports import NOON, export, written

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
    values = [
        {"key": key, "value": {"stringValue": str(value)}}
        for key, value in (attributes or {}).items()
    ]
    times = {
        "startTimeUnixNano": str(NOON.value + start * 10**9),
        "endTimeUnixNano": NOON.value + end * 10**9,
    }
    return (
        {"traceId": trace, "spanId": name, "parentSpanId": parent, "attributes": values}
        | times
        | more
    )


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
    assert runs.table.sort_values("started_at").outcome.tolist() == [
        "succeeded",
        "succeeded",
        "failed",
        "open",
    ]
    assert "1 of 4 traces have no root" in repr(runs)
    assert sv.read_calls(tmp_path / "spans").table.output_tokens.tolist() == [40] * 4
    assert MARKER not in runs.table.to_csv()


def test_traces(tmp_path):
    about = {
        "gen_ai.agent.name": "planner",
        "gen_ai.agent.version": "2",
        "gen_ai.request.model": "m",
    }
    error = {"status": {"code": 2}, "attributes": {"error.type": "ReadTimeout"}}
    spans = [
        span("AA", "a1"),
        span("aa", "a2", "A1", attributes=about),
        span("aa", "a3", "lost", **error),
    ]
    spans += [
        span("bb", "b1", **error),
        span("cc", "c2", "c1", 1, 9),
        span("dd", "d2", "d1", flags=0x301),
        spans[0],
    ]
    runs = sv.read_runs(otlp(tmp_path, *spans))
    assert runs.table.outcome.tolist() == ["succeeded", "timed_out", "open", "succeeded"]
    assert runs.table.loc[0, ["workflow", "version", "model"]].tolist() == ["planner", "2", "m"]
    assert (runs.table.error[1], runs.table.duration[2]) == ("ReadTimeout", 8)
    assert runs.notes[0].startswith("7 rows in = 4 runs + 1 repeats + 2 left out")


def test_nested_spans_are_one_call(tmp_path):
    usage = {"gen_ai.usage.output_tokens": 64, "gen_ai.usage.reasoning.output_tokens": 64}
    outer = usage | {
        "gen_ai.request.max_tokens": 64,
        "gen_ai.response.finish_reasons": '["length"]',
    }
    calls = sv.read_calls(
        otlp(tmp_path, span("aa", "a1", attributes=outer), span("aa", "a2", "a1", attributes=usage))
    )
    assert calls.table[["kind", "max_tokens"]].to_numpy().tolist() == [["budget_exhausted", 64]]


@pytest.mark.parametrize(
    ("state", "weight"),
    [("ot=th:0", 1), ("a=b,ot=th:c;rv:9b8233f7e3a151", 4), ("ot=rv:1;th:fd70a", 99.99771)],
)
def test_the_weight_in_a_trace_state(state, weight, tmp_path):
    assert sv.read_runs(otlp(tmp_path, span("aa", "a1", traceState=state))).table.weight[
        0
    ] == pytest.approx(weight)


def observation(trace, name, parent=None, **more):
    times = {"startTime": "2026-10-19T09:00:00.000Z", "endTime": "2026-10-19T09:00:05.000Z"}
    return (
        {
            "id": name,
            "traceId": trace,
            "parentObservationId": parent,
            "type": "SPAN",
            "level": "DEFAULT",
        }
        | times
        | more
    )


def test_langfuse(tmp_path):
    rows = [
        observation("a", "1", "x", isRootObservation=True),
        observation("a", "2", "1", level="ERROR"),
    ]
    rows += [
        observation("b", "3", level="ERROR"),
        observation("c", "4", endTime=None),
        observation("d", "5", "gone"),
    ]
    runs = sv.read_runs(written(tmp_path, json.dumps({"data": rows, "meta": {"cursor": "more"}})))
    assert runs.table.outcome.tolist() == ["succeeded", "failed", "open", "open"]
    assert "partial" in runs.notes[1]


def test_no_content_reaches_any_output(tmp_path, command):
    content = dict.fromkeys(
        ["gen_ai.input.messages", "gen_ai.output.messages", "exception.message", "input.value"],
        MARKER,
    )
    usage = {"gen_ai.usage.output_tokens": 9}
    failed = span(
        "aa",
        "a1",
        attributes=content | usage,
        status={"code": 2, "message": MARKER},
        events=[{"name": MARKER}],
    )
    said = dict.fromkeys(["input", "output", "metadata", "statusMessage"], MARKER)
    reply = {
        "choices": [
            {"finish_reason": "length", "message": {"content": MARKER, "reasoning": MARKER}}
        ],
        "usage": {"completion_tokens": 9},
    }
    table = export(
        ("completed", 9, 1),
        ("failed", 8, 1),
        prompt=MARKER,
        result=MARKER,
        error=[f"KeyError: {MARKER}", MARKER],
    )
    files = [
        otlp(
            tmp_path,
            failed | {"name": MARKER},
            span("bb", "b1", "b0", attributes=content | {"error.type": f"oh no: {MARKER}"}),
        ),
        written(
            tmp_path,
            json.dumps([observation("a", "1", level="ERROR", usageDetails={"output": 9}, **said)]),
            "langfuse",
        ),
        written(
            tmp_path,
            json.dumps(
                [
                    {"request": said, "response": reply},
                    {"error": {"message": MARKER}},
                    {"error": MARKER},
                ]
            ),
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
        outputs += [
            command(name, path, *more) for name in ("report", "tokens") for more in ([], ["--json"])
        ]
    outputs += [sv.report(sv.read_runs(path)).to_html() for path in (files[0], files[1], files[3])]
    assert sum(output[0] == 0 for output in outputs) >= 12
    assert MARKER not in repr(outputs)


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


def test_the_deciding_span(tmp_path):
    agent = {"gen_ai.operation.name": "invoke_agent"}
    spans = [
        span("aa", "a1", end=1),
        span("aa", "a2", "a1", end=500, attributes=agent, status={"code": 2}),
    ]
    spans += [
        span("bb", "b1", status={"code": 2}),
        span("bb", "b2", "b1", attributes={"error.type": "Timeout"}, status={"code": 2}),
    ]
    table = sv.read_runs(otlp(tmp_path, *spans)).table
    assert table[["outcome", "duration"]].to_numpy().tolist() == [["failed", 500], ["failed", 5]]


@pytest.mark.parametrize(
    "finished", [{"status": {"code": 1}}, {"attributes": {"final_result": MARKER}}], ids=str
)
def test_a_root_with_no_result_beside_roots_that_have_one_was_cut_off(finished, tmp_path):
    spans = [span(f"a{n}", "b1", **finished) for n in range(5)]
    spans += [span(f"c{n}", "b1") for n in range(5)]
    runs = sv.read_runs(otlp(tmp_path, *spans))
    assert (runs.counts["succeeded"], runs.counts["aborted"]) == (5, 5)
    assert MARKER not in runs.table.to_csv()


def test_a_child_that_is_cancelled_as_its_root_ends_shows_a_cut_off(tmp_path):
    cancelled = {"status": {"code": 2}, "attributes": {"error.type": "CancelledError"}}
    spans = [span("aa", "a1"), span("aa", "a2", "a1", **cancelled)]
    spans += [span("bb", "b1"), span("bb", "b2", "b1", end=2, **cancelled)]
    runs = sv.read_runs(otlp(tmp_path, *spans))
    assert runs.table.outcome.tolist() == ["aborted", "succeeded"]
    assert "1 successes are only spans that ended with no status" in str(sv.success_rate(runs))
