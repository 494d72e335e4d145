"""Run chapter 8 on real logs, changing only its parameter cell.

    python tests/checks/own_export.py FOLDER

FOLDER has one folder for each log, which holds `runs.csv.gz`.
"""

from __future__ import annotations

import json
import re
import sys
import time
from pathlib import Path
from typing import Any

from jupyter_client.manager import run_kernel

CHAPTER = Path(__file__).parents[2] / "notebooks" / "08-your-own-export.ipynb"
PARAMETERS = {
    "alibaba_genai": {"BY": "request_type", "COLUMNS": {"request_type": "request_type"}},
    "iu_mason": {"COLUMNS": {"status": "outcome"}, "STATUSES": {"no_end_record": "open"}},
    "terminal_bench": {
        "STATUSES": dict.fromkeys(("agent_timeout", "test_timeout"), "timed_out")
        | dict.fromkeys(
            ("parse_error", "unknown_agent_error", "agent_installation_failed"), "failed"
        )
    },
}


def run(kernel: Any, notebook: Path, **parameters: Any) -> str:
    """Run a notebook in an emptied kernel and return its text. An error or a warning fails."""
    messages: list[dict[str, Any]] = []
    kernel.execute_interactive("%reset -f", timeout=60)
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if cell["cell_type"] != "code":
            continue
        code = "".join(cell["source"])
        if "parameters" in cell["metadata"].get("tags", ()):
            assert set(parameters) <= set(re.findall(r"^\w+", code, re.M)), "no such parameter"
            code += "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
        reply = kernel.execute_interactive(code, timeout=120, output_hook=messages.append)[
            "content"
        ]
        assert reply["status"] == "ok", f"{code}\n{reply.get('ename')}: {reply.get('evalue')}"
    outputs = [message["content"] for message in messages]
    warned = [output["text"] for output in outputs if output.get("name") == "stderr"]
    assert not warned, warned
    return "\n".join(
        filter(None, (o.get("text") or o.get("data", {}).get("text/plain") for o in outputs))
    )


def main(folder: Path) -> None:
    logs = sorted(folder.glob("*/runs.csv.gz"))
    if not logs:
        sys.exit(f"{folder} holds no */runs.csv.gz.")
    with run_kernel() as kernel:
        for log in logs:
            began, name = time.perf_counter(), log.parent.name
            text = run(kernel, CHAPTER, SOURCE=str(log.resolve()), **PARAMETERS.get(name, {}))
            finding = re.search(r"^(About|Too early|Between) .*", text, re.M)
            print(f"{name} ({time.perf_counter() - began:.1f} s): {finding[0]}")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
