"""Run chapter 8 on real logs, changing only its parameter cell.

    PYTHONPATH=tests python tests/checks/own_export.py FOLDER

FOLDER has one folder for each log, which holds `runs.csv.gz`.
"""

from __future__ import annotations

import re
import sys
import time
from pathlib import Path

from jupyter_client.manager import run_kernel
from support.notebooks import OWN_EXPORT, run

PARAMETERS = {
    "alibaba_genai": {"BY": "request_type"},
    "iu_mason": {"columns": {"status": "outcome"}, "statuses": {"no_end_record": "open"}},
    "terminal_bench": {
        "statuses": {
            "agent_timeout": "timed_out",
            "test_timeout": "timed_out",
            "parse_error": "failed",
            "unknown_agent_error": "failed",
            "agent_installation_failed": "failed",
        }
    },
}


def main(folder: Path) -> None:
    logs = sorted(folder.glob("*/runs.csv.gz"))
    if not logs:
        sys.exit(f"{folder} holds no */runs.csv.gz.")
    with run_kernel() as kernel:
        for log in logs:
            name = log.parent.name
            began = time.perf_counter()
            text = run(kernel, OWN_EXPORT, SOURCE=str(log.resolve()), **PARAMETERS.get(name, {}))
            finding = re.search(r"^(About|Too early|Between) .*", text, re.M)
            print(f"{name} ({time.perf_counter() - began:.1f} s): {finding[0]}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
