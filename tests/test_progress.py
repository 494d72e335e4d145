"""The running clock shows in Jupyter, and nowhere that merely imports it."""

import threading

import pytest
from jupyter_client.manager import run_kernel

from survivorship.progress import progress

UNTIL_SHOWN = """
import threading
from survivorship import progress

shown, in_cell = threading.Event(), progress._in_cell
def watched():
    show = in_cell()
    return lambda line: (show(line), shown.set())
progress._PATIENCE, progress._in_cell = 0, watched
with progress.progress("Reading"):
    shown.wait(30)
"""


def test_a_script_that_imports_the_kernel_gets_no_clock(capsys):
    pytest.importorskip("ipykernel")
    before = set(threading.enumerate())
    with progress("Reading"):
        assert set(threading.enumerate()) <= before


def test_a_notebook_gets_the_clock():
    messages = []
    with run_kernel() as kernel:
        kernel.execute_interactive(UNTIL_SHOWN, timeout=60, output_hook=messages.append)
    assert "Reading... 0 s" in [
        message["content"].get("data", {}).get("text/html") for message in messages
    ]
