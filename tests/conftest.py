import json
import sys

import matplotlib
import pytest

from survivorship import cli

matplotlib.use("Agg")


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line. Gives its exit status, its output (parsed if JSON) and its errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["survivorship", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, errors = capsys.readouterr()
        return stop.value.code, json.loads(out) if "--json" in arguments and out else out, errors

    return run


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
