"""Run the course's notebooks in a real kernel."""

import json
import re
from pathlib import Path

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
OWN_EXPORT = NOTEBOOKS / "08-your-own-export.ipynb"


class CellError(AssertionError):
    """A cell raised. `shown` is what the learner would see under it."""

    def __init__(self, code, reply):
        super().__init__(f"{code}\n{reply['ename']}: {reply['evalue']}")
        self.shown = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(reply["traceback"]))


def run(kernel, notebook, *, twice=False, **parameters):
    """Run a notebook in an emptied kernel and return its text. An error or a warning fails.

    With `twice`, each cell is run again at once, and must say the same. A parameter replaces a
    variable of the parameters cell, or one of the keywords in its `SETTINGS`.
    """
    kernel.execute_interactive("%reset -f", timeout=60)
    texts = []
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if cell["cell_type"] != "code":
            continue
        code = "".join(cell["source"])
        if "parameters" in cell["metadata"].get("tags", ()):
            code = _edited(code, parameters)
        said = _run_cell(kernel, code)
        if twice:
            assert _run_cell(kernel, code) == said, f"A second run differs:\n{code}"
        texts += said
    return "\n".join(texts)


def _edited(code, parameters):
    for name, value in parameters.items():
        if re.search(rf"^{name} = ", code, re.M):
            code += f"\n{name} = {value!r}"
        else:
            assert re.search(rf"^ +{name}=", code, re.M), f"There is no parameter {name}."
            code += f"\nSETTINGS[{name!r}] = {value!r}"
    return code


def _run_cell(kernel, code):
    messages = []
    reply = kernel.execute_interactive(code, timeout=300, output_hook=messages.append)["content"]
    if reply["status"] != "ok":
        raise CellError(code, reply)

    lines = []
    printed = ""
    for message in messages:
        output = message["content"]
        assert output.get("name") != "stderr", output["text"]
        printed += output.get("text", "")
        lines += output.get("data", {}).get("text/plain", "").splitlines()
    return lines + printed.splitlines()
