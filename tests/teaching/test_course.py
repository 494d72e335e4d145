"""The course: its stored notebooks, the learner's copy, and chapter 8 on other exports."""

import ast
import inspect
import json
import re
import symtable

import pandas as pd
import pytest
from jupyter_client.manager import run_kernel
from support.notebooks import NOTEBOOKS, OWN_EXPORT, CellError, run

import survivorship as sv
from survivorship.teaching.exercises import FIXED, PERSONAL
from survivorship.teaching.handout import write_course

NAMES = sorted(
    path.relative_to(NOTEBOOKS).as_posix()
    for path in [*NOTEBOOKS.glob("*.ipynb"), *NOTEBOOKS.glob("workshop/*.ipynb")]
)


def cells(path, tag=None):
    every = json.loads(path.read_bytes())["cells"]
    return [cell for cell in every if tag is None or tag in cell["metadata"].get("tags", ())]


def text(cells):
    return "\n".join("".join(cell["source"]) for cell in cells)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def kernel():
    with run_kernel() as client:
        yield client


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    write_course(folder, solutions=False)
    return folder


@pytest.mark.parametrize("name", NAMES)
def test_stored_outputs_are_clean_and_every_figure_has_alt_text(name):
    outputs = [output for cell in cells(NOTEBOOKS / name) for output in cell.get("outputs", ())]
    figures = [output for output in outputs if "image/png" in output.get("data", ())]
    assert figures and all(len(figure["metadata"]["image/png"]["alt"]) > 20 for figure in figures)
    for output in outputs:
        assert output["output_type"] != "error" and output.get("name") != "stderr"
        said = "".join(output.get("text") or output["data"]["text/plain"])
        assert not re.search(
            r"\wWarning|(^|[\s'\"(])(/\w+/|[A-Z]:\\)|np\.\w+\(|<\w+[:.]| at 0x", said
        )


@pytest.mark.parametrize("name", NAMES)
def test_links_resolve_and_lead_to_the_next_chapter(name):
    prose = text(cell for cell in cells(NOTEBOOKS / name) if cell["cell_type"] == "markdown")
    links = re.findall(r"\]\(([^)]+)\)", prose)
    assert links and all(((NOTEBOOKS / name).parent / link).is_file() for link in links)
    assert name == NAMES[-1] or NAMES[NAMES.index(name) + 1] in links


def test_every_exercise_is_set_once_with_a_hint_and_its_stored_solution_is_right():
    exercises = [cell for name in NAMES for cell in cells(NOTEBOOKS / name, "exercise")]
    assert sorted(re.findall(r'check\("(.+?)"', text(exercises))) == sorted([*FIXED, *PERSONAL])
    assert all("".join(cell["outputs"][0]["text"]).startswith("Right.") for cell in exercises)
    assert sum(text(cells(NOTEBOOKS / name)).count("<summary>Hint") for name in NAMES) == len(
        exercises
    )


@pytest.mark.parametrize("name", NAMES)
def test_learners_copy_holds_no_solution_and_each_cell_runs_twice(name, handout, kernel):
    copy = cells(handout / name)
    assert not any(cell.get("outputs") for cell in copy)
    assert not cells(handout / name, "solution") and not cells(handout / name, "claims")
    blanks = cells(handout / name, "exercise")
    assert all(
        re.fullmatch(r"\w+ = \.\.\.  # your answer\ncheck\(.*\)", text([cell])) for cell in blanks
    )
    said = run(kernel, handout / name, twice=True)
    assert said.count("Not answered yet") == len(blanks) >= 2


def names_in(code):
    """The global names that a cell sets or alters, and those that it takes from other cells."""
    assigned = set()
    taken = set()
    scopes = [symtable.symtable(code, "cell", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if symbol.is_global() and (symbol.is_assigned() or symbol.is_imported()):
                assigned.add(symbol.get_name())
            elif symbol.is_global():
                taken.add(symbol.get_name())

    altered = set()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            altered.add(re.match(r"\w+", ast.unparse(node))[0])
    return assigned | altered, taken - assigned


@pytest.mark.parametrize("name", NAMES)
def test_going_back_to_a_cell_cannot_break_a_later_one(name):
    code = [cell for cell in cells(NOTEBOOKS / name) if cell["cell_type"] == "code"]
    names = [names_in(text([cell])) for cell in code]
    shared = set().union(*(taken for _, taken in names))
    for variable in shared:
        assert sum(variable in written for written, _ in names) <= 1, variable


@pytest.mark.parametrize("name", NAMES)
def test_a_chapter_with_a_slider_says_how_to_revive_it(name):
    source = text(cells(NOTEBOOKS / name))
    assert ("slider(" in source) == ("Error displaying widget" in source)


def test_instructors_copy_is_the_source_with_the_data(tmp_path):
    assert "instructor's" in write_course(tmp_path, solutions=True)
    assert all((tmp_path / name).read_bytes() == (NOTEBOOKS / name).read_bytes() for name in NAMES)
    assert (tmp_path / "data" / "ledger.csv").read_bytes() == sv.example("ledger").read_bytes()


def test_handout_restores_what_is_missing_and_overwrites_nothing(tmp_path):
    write_course(tmp_path, solutions=False)
    (tmp_path / NAMES[0]).write_text("my work")
    before = contents(tmp_path)
    assert "Wrote nothing" in write_course(tmp_path, solutions=True)
    (tmp_path / NAMES[1]).unlink()
    assert "Wrote 1 of" in write_course(tmp_path, solutions=False)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("obstacle", "folder"), [("a", "a"), ("a", "a/below"), ("workshop", ".")])
def test_handout_refuses_a_file_where_a_folder_must_go(tmp_path, obstacle, folder):
    (tmp_path / obstacle).write_text("mine")
    with pytest.raises(sv.InputError, match="Choose another folder"):
        write_course(tmp_path / folder, solutions=False)
    assert contents(tmp_path) == {tmp_path / obstacle: b"mine"}


TIMED = "run_id,status,started_at,ended_at\n"
THIN_EXPORTS = {
    "status only": ("status\nsucceeded\nfailed\nrunning\nsucceeded\n", "Between 50.0% and 75.0%"),
    "three runs": (
        f"{TIMED}a,succeeded,2026-01-01T10:00Z,2026-01-01T10:05Z\n"
        "b,failed,2026-01-01T10:01Z,2026-01-01T10:03Z\nc,running,2026-01-01T10:04Z,\n",
        "3 runs",
    ),
    "nothing ended": (
        f"{TIMED}a,running,2026-01-01T10:00Z,\nb,running,2026-01-01T10:09Z,\n",
        "Too early",
    ),
}


@pytest.mark.parametrize(("export", "finding"), THIN_EXPORTS.values(), ids=THIN_EXPORTS)
def test_own_export_chapter_runs_on_thin_exports(export, finding, tmp_path, kernel):
    (tmp_path / "runs.csv").write_text(export)
    said = run(kernel, OWN_EXPORT, SOURCE=str(tmp_path / "runs.csv"))
    assert finding in said and "No answer here" in said and "synthetic" not in said


def test_own_export_chapter_takes_every_parameter(kernel):
    given = {
        "as_of": "2026-10-19T09:00Z",
        "timezone": "Europe/Berlin",
        "statuses": {"rejected": "aborted"},
        "keep_rates": {"succeeded": 0.5},
        "BY": "locale",
        "TARGET": 0.9,
        "WITHIN": "5min",
        "LAUNCHED": 5000,
    }
    said = run(kernel, OWN_EXPORT, SOURCE=str(sv.example("agents")), **given)
    assert all(
        words in said
        for words in ("for ja", "error budget", "Sampled", "never wrote a row", "CEST")
    )


def test_own_export_chapter_offers_every_keyword_of_read_runs():
    offered = re.findall(r"^ +(\w+)=", text(cells(OWN_EXPORT, "parameters")), re.M)
    assert {"source", *offered} == set(inspect.signature(sv.read_runs).parameters)


@pytest.fixture
def ambiguous_export(tmp_path):
    export = pd.DataFrame(
        {
            "State": ["success", "failed", "success", "success"],
            "Job Name": ["build", "build", "lint", "lint"],
            "Owning Team": ["ants", "bees", "ants", "bees"],
            "Start Time": [f"03/04/2026 10:0{minute}" for minute in range(4)],
            "End Time": "03/04/2026 10:30",
        }
    )
    export.to_csv(tmp_path / "runs.csv", index=False)
    return str(tmp_path / "runs.csv")


def test_own_export_chapter_shows_a_short_error_that_names_a_setting(ambiguous_export, kernel):
    with pytest.raises(CellError) as error:
        run(kernel, OWN_EXPORT, SOURCE=ambiguous_export)
    assert "day_first=" in error.value.shown
    assert len(error.value.shown.strip().splitlines()) <= 3


@pytest.mark.parametrize(("by", "label"), [("Owning Team", "bees"), ("Job Name", "lint")])
def test_own_export_chapter_slices_by_any_column(by, label, ambiguous_export, kernel):
    said = run(kernel, OWN_EXPORT, SOURCE=ambiguous_export, day_first=True, BY=by)
    assert label in said
    assert "Nothing is stuck" in said
    assert said.index("guessed from its name") < said.index("of runs succeed")
