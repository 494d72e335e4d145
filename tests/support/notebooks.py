"""Run the course's notebooks in a real kernel."""

from __future__ import annotations

import json
import re
from pathlib import Path

from jupyter_client import BlockingKernelClient

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
OWN_EXPORT = NOTEBOOKS / "08-your-own-export.ipynb"


def run(kernel: BlockingKernelClient, notebook: Path, **parameters: object) -> str:
    """Run a notebook in an emptied kernel and return its text. An error or a warning fails."""
    kernel.execute_interactive("%reset -f", timeout=60)
    messages = []
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if cell["cell_type"] != "code":
            continue
        code = "".join(cell["source"])
        if "parameters" in cell["metadata"].get("tags", ()):
            assert set(parameters) <= set(re.findall(r"^\w+", code, re.M)), "no such parameter"
            code += "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
        reply = kernel.execute_interactive(code, timeout=120, output_hook=messages.append)
        result = reply["content"]
        assert result["status"] == "ok", f"{code}\n{result.get('ename')}: {result.get('evalue')}"

    texts = []
    for message in messages:
        output = message["content"]
        assert output.get("name") != "stderr", output["text"]
        text = output.get("text") or output.get("data", {}).get("text/plain")
        if text:
            texts.append(text)
    return "\n".join(texts)
