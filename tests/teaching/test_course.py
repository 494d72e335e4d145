"""The course: its stored notebooks, the learner's copy, the exercise checks and the mystery."""

import json
import re

import pytest
from jupyter_client.manager import run_kernel
from support.notebooks import NOTEBOOKS, OWN_EXPORT, run

import survivorship as sv
from survivorship.teaching.exercises import FIXED, PERSONAL, check
from survivorship.teaching.handout import write_course
from survivorship.teaching.mystery import mystery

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
def test_learners_copy_holds_no_solution_and_runs_blank(name, handout, kernel):
    copy = cells(handout / name)
    assert not any(cell.get("outputs") for cell in copy)
    assert not cells(handout / name, "solution") and not cells(handout / name, "claims")
    blanks = cells(handout / name, "exercise")
    assert all(
        re.fullmatch(r"\w+ = \.\.\.  # your answer\ncheck\(.*\)", text([cell])) for cell in blanks
    )
    assert run(kernel, handout / name).count("Not answered yet") == len(blanks) >= 2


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


@pytest.mark.parametrize("exercise", FIXED.values(), ids=FIXED)
def test_checks_tell_right_from_wrong_from_blank(exercise):
    assert exercise.reply(exercise.answer).startswith("Right.")
    assert exercise.reply(...).startswith("Not answered yet")
    for mistake, advice in exercise.mistakes.items():
        assert exercise.reply(mistake) == f"Not yet. {advice}"
    for nonsense in (None, [1], "perhaps", -7.0, float("nan")):
        assert exercise.reply(nonsense).startswith("Not yet.")


def test_checks_forgive_spelling_and_explain_percentages(capsys):
    check("5.1", " Too early")
    check("2.2", 60)
    right, nearly = capsys.readouterr().out.splitlines()
    assert right.startswith("Right.") and "fraction" in nearly


def test_mysteries_differ_and_the_course_solves_them():
    cases = [mystery(seed) for seed in range(20)]
    assert len({case.fault for case in cases}) == 4 and len({case.culprit for case in cases}) >= 5
    for case in cases:
        runs = sv.read_runs(case.export, columns={"region": "region"})
        rate = sv.success_rate(runs)
        judge = PERSONAL["rate"](case)
        replies = [judge.reply(x) for x in (rate.estimate, rate.naive, rate.terminal, rate.started)]
        assert [reply.startswith("Right.") for reply in replies] == [True, False, False, False]
        _, column, culprit = min(
            (one.estimate, column, label)
            for column in ("workflow", "region", "version")
            for label, one in sv.success_rate(runs, by=column).items()
        )
        fault = sv.failures(runs, by=column)[culprit].to_frame()["outcome"][0]
        assert (culprit, fault) == (case.culprit, case.fault)
        assert repr(case) == "Mystery()"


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
        "AS_OF": "2026-10-19T09:00Z",
        "TIMEZONE": "Europe/Berlin",
        "TARGET": 0.9,
        "WITHIN": "5min",
        "COLUMNS": {"locale": "locale"},
        "BY": "locale",
        "STATUSES": {"rejected": "aborted"},
        "KEEP_RATES": {"succeeded": 0.5},
        "LAUNCHED": 5000,
    }
    said = run(kernel, OWN_EXPORT, SOURCE=str(sv.example("agents")), **given)
    assert all(
        words in said for words in ("ja:", "error budget", "Sampled", "never wrote a row", "CEST")
    )
