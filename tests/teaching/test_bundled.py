"""The bundled data matches the scripts that write it, and ships without them."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import survivorship as sv
from survivorship.teaching.bundled import data_sets
from survivorship.teaching.handout import write_course

CHECKOUT = Path(__file__).parents[2]
SHIPPED = {"README.md", *(path.name for path in data_sets().values())}


def test_the_bundled_data_is_what_the_generator_writes(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "data" / "generate.py", tmp_path], check=True)
    written = sorted(tmp_path.iterdir())
    assert [path.stem for path in written] == ["agents", "calls", "fleet", "ledger"]
    for path in written:
        assert path.read_bytes() == sv.example(path.stem).read_bytes(), path.name


def test_the_wheel_is_given_every_data_set_and_no_script():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))
    included = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert set(included) == {"notebooks", *(f"data/{name}" for name in SHIPPED)}


def test_a_copy_of_the_course_has_every_data_set_and_no_script(tmp_path):
    write_course(tmp_path, solutions=True)
    assert {path.name for path in (tmp_path / "data").iterdir()} == SHIPPED
    assert not list(tmp_path.rglob("*.py"))


def test_a_script_is_not_a_data_set():
    with pytest.raises(sv.InputError, match="Choose from: agents, calls, fleet, ledger"):
        sv.example("generate")
