"""The running clock shows for slow work in a terminal or in Jupyter, and nowhere else."""

import io
import sys
import threading

import pytest
from jupyter_client.manager import run_kernel

from survivorship import progress as clock
from survivorship.progress import progress

WORK_UNTIL_SHOWN = """
import threading
from survivorship import progress

shown = threading.Event()

new_line_in_cell = progress._new_line_in_cell

def watched():
    show = new_line_in_cell()
    def show_and_tell(line):
        show(line)
        shown.set()
    return show_and_tell

progress._new_line_in_cell = watched
progress.QUIET_SECONDS = 0
with progress.progress("Reading"):
    shown.wait(30)
"""


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written_to = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        self.written_to.set()


def test_quick_work_shows_nothing(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    with progress("Reading"):
        pass
    assert terminal.getvalue() == ""


def test_nested_slow_work_shows_one_clock_and_erases_it(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(clock, "QUIET_SECONDS", 0)
    threads = threading.active_count()
    with progress("Reporting"), progress("Estimating"):
        assert terminal.written_to.wait(30)
        assert threading.active_count() == threads + 1

    lines = terminal.getvalue().strip("\r").split("\r")
    assert lines[0].startswith("Reporting... ")
    assert lines[-1].isspace()
    assert "Estimating" not in terminal.getvalue()


def test_work_that_fails_leaves_the_clock_free(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    with pytest.raises(KeyError), progress("Reading"):
        raise KeyError

    monkeypatch.setattr(clock, "QUIET_SECONDS", 0)
    with progress("Reading again"):
        assert terminal.written_to.wait(30)


def test_a_script_that_imports_the_kernel_gets_no_clock(monkeypatch):
    pytest.importorskip("ipykernel")
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    before = set(threading.enumerate())
    with progress("Reading"):
        assert set(threading.enumerate()) <= before


def test_a_notebook_gets_the_clock_and_no_text():
    messages = []
    with run_kernel() as kernel:
        kernel.execute_interactive(WORK_UNTIL_SHOWN, timeout=60, output_hook=messages.append)
    assert "stream" not in {message["msg_type"] for message in messages}

    shown = [message["content"]["data"] for message in messages if "data" in message["content"]]
    assert all(set(data) == {"text/html"} for data in shown)
    assert shown[1]["text/html"].startswith("Reading... ")
    assert shown[-1]["text/html"] == ""
