"""Other people's recorded exports and responses, against their known contents.

The files are not part of this project.

python tests/checks/samples.py FOLDER
"""

import json
import sys
from pathlib import Path

import survivorship as sv

# Succeeded, failed, timed out, aborted, open.
RUNS = {
    "apify/official-example-list-runs.json": (1, 1, 0, 0, 0),  # two runs with one id
    "apify/official-example-run-aborted.json": (0, 0, 0, 1, 0),
    "github-actions/rest-page-in-progress.json": (0, 0, 0, 0, 1),
    "github-actions/rest-page-mixed.json": (10, 1, 0, 16, 0),
    "github-actions/rest-runs-with-reruns.jsonl": (16, 2, 0, 0, 2),
    "kubernetes/joblist.json": (1, 1, 0, 0, 0),
    "kubernetes/jobs-four-states.json": (1, 1, 0, 0, 0),  # four rows, two ids
    "langfuse/ui-trace-download-1.json": (1, 0, 0, 0, 0),
    "langfuse/ui-trace-download-3.json": (1, 0, 0, 0, 0),
    "langsmith/ingest-post-patch.json": (1, 0, 0, 0, 0),
    "otlp/official-example-trace.json": (0, 0, 0, 0, 1),
    "otlp/openinference-agent-protojson.json": (1, 0, 0, 0, 0),
    "otlp/tempo-genai-agent.json": (1, 0, 0, 0, 0),
    "slurm/sacct-finished-only.txt": (9, 2, 0, 1, 0),
    "slurm/sacct-with-in-flight.txt": (48, 1, 0, 1, 6),
    "temporal/describe-running.json": (0, 0, 0, 0, 1),
    "temporal/describe-timed-out.json": (0, 0, 1, 0, 0),
    "temporal/http-list-workflows.json": (2, 1, 1, 2, 1),
}
#: These have windows of 5 and 78 minutes. Here they are with the survivors from before.
WITH_SURVIVORS = {
    "slurm/sacct-finished-only.txt": (20, 4, 2, 3, 0),
    "slurm/sacct-with-in-flight.txt": (49, 2, 3, 5, 63),
}
CALLS = {
    "anthropic/responses.jsonl": "answer answer tool_call answer refused",
    "deepseek/responses.jsonl": "truncated answer tool_call answer",
    "gemini/responses.jsonl": "budget_exhausted truncated refused answer answer",
    "ollama/native.jsonl": "answer answer",
    "ollama/openai-compatible.jsonl": "answer answer tool_call",
    "openai-batch/output.jsonl": "answer answer",
    "openai-chat/responses.jsonl": "answer tool_call tool_call refused refused",
    "openai-responses/responses.jsonl": "answer answer tool_call answer",
    "openrouter/responses.jsonl": "answer answer answer truncated truncated",
}
TOKENS = {"otlp/tempo-genai-agent.json": [13, 116], "otlp/openinference-agent-protojson.json": [19]}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, counts in RUNS.items():
        report = sv.report(sv.read_runs(folder / name))
        assert tuple(report.rate.counts.values()) == counts, name
        assert str(report) and report.to_html() and json.dumps(report.to_dict(), allow_nan=False)
    for name, counts in WITH_SURVIVORS.items():
        assert tuple(sv.read_runs(folder / name, since="2024-01-01").counts.values()) == counts
    for name, kinds in CALLS.items():
        lines = (folder / name).read_text(encoding="utf-8").splitlines()
        assert [sv.diagnose_response(json.loads(line)).kind for line in lines] == kinds.split(), (
            name
        )
        assert sv.read_calls(folder / name).table.kind.tolist() == kinds.split(), name
    for name, tokens in TOKENS.items():
        assert sv.read_calls(folder / name).table.output_tokens.tolist() == tokens, name
    print(f"{len(RUNS) + len(CALLS) + len(TOKENS)} passed, 0 failed")
