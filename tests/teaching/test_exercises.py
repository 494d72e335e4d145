"""The exercise checks: right answers in every form, and the hint for each known mistake."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import survivorship as sv
from survivorship.teaching.exercises import FIXED, PERSONAL, Exercise, check
from survivorship.teaching.mystery import mystery


def forms_of(answer):
    """The ways in which a learner might write an answer."""
    if isinstance(answer, str):
        spaced = answer.replace("_", " ")
        return [answer, spaced, f" {spaced.upper()}. ", np.str_(answer), pd.Series([answer])]
    plain = [answer, str(answer), np.float32(answer), Decimal(str(answer)), pd.Series([answer])]
    if abs(answer) > 1:
        return [*plain, f"{answer:,}", f"{answer:,}".replace(",", " ")]
    fractions = [round(answer, 2), round(answer, 3), f"{answer:.2f}", Fraction(answer)]
    percentages = [100 * answer, round(100 * answer), f"{answer:.0%}", f"{answer:.1%}"]
    return [*plain, *fractions, *percentages, f"{100 * answer:.1f} %".replace(".", ",")]


@pytest.mark.parametrize("exercise", FIXED.values(), ids=FIXED)
def test_the_right_answer_is_accepted_in_every_form(exercise):
    for form in forms_of(exercise.answer):
        assert exercise.reply(form) == f"Right. {exercise.why}", form


@pytest.mark.parametrize("exercise", FIXED.values(), ids=FIXED)
def test_a_known_mistake_gets_its_own_hint_in_every_form(exercise):
    for mistake, advice in exercise.mistakes.items():
        for form in forms_of(mistake):
            assert exercise.reply(form) == f"Not yet. {advice}", form


@pytest.mark.parametrize("exercise", FIXED.values(), ids=FIXED)
def test_blanks_and_nonsense_are_never_right(exercise):
    assert exercise.reply(...).startswith("Not answered yet")
    nonsense = [None, [1], {}, "", "perhaps", "1/0", "9" * 400, -7.0, 0, np.nan, np.inf, True]
    for given in [*nonsense, pd.Series([1, 1]), pd.NA, print]:
        assert exercise.reply(given).startswith("Not yet."), given


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("2.1", [1, 100, "100%", "36/36"]),
        ("3.1", [0.62, 0.63, 62, 63, 62.5, "62.5%", ".625", "0,625", "5/8", "30 of 48"]),
        ("3.2", ["the terminal rate"]),
        ("4.2", [0.025, 2.5, "2.5 percent"]),
        ("5.1", ["too early to tell", "Too-early"]),
        ("5.2", [-0.13, -13, "−13 points", "-13%"]),
        ("6.2", ["22,288", "22,288 tokens", 22_300, "22.3k", "about 22k"]),
        ("7.2", ["No.", False, np.False_]),
        ("8.1", ["created_at", "creation time"]),
    ],
)
def test_answers_as_people_write_them(name, answers, capsys):
    for answer in answers:
        check(name, answer)
        assert capsys.readouterr().out.startswith("Right."), answer


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("2.1", ["1%", 0.99, 10]),
        ("3.1", [0.61, 0.64, 0.7, "60%", 1, "0.625%", 6.25, 625, -0.625]),
        ("5.1", ["not too early"]),
        ("6.1", [20.48, 2047, "2048%"]),
        ("6.2", [22_289, 22_200, 23_000, "22.288"]),
    ],
)
def test_near_misses_are_wrong(name, answers):
    for answer in answers:
        assert FIXED[name].reply(answer).startswith("Not yet."), answer


def test_one_digit_is_enough_unless_it_is_exactly_a_known_mistake():
    assert FIXED["3.1"].reply(0.6).startswith("Right.")
    assert FIXED["6.2"].reply(20_000).startswith("Right.")
    exercise = Exercise(answer=0.48, why="", nudge="", mistakes={0.5: "Close.", 0.83: "Far."})
    assert exercise.reply(0.5) == "Not yet. Close."
    assert exercise.reply(0.8) == "Not yet. Far."


def test_an_answer_about_your_own_export_may_be_rounded_too():
    runs = sv.read_runs(pd.DataFrame({"status": ["succeeded"] * 226 + ["running"]}))
    gap = PERSONAL["2.3"](runs)  # 1 / 227
    for answer in (0.004, 0.44, "0.4%"):
        assert gap.reply(answer).startswith("Right."), answer
    assert gap.reply(0.04).startswith("Not yet.")


def test_the_date_of_a_fault_is_accepted_in_every_form():
    case = mystery(7, dated=True)
    exercise = PERSONAL["when"](case)
    near = case.began + pd.Timedelta(20, unit="min")
    texts = [f"{near:%H:%M}", f"{near:%I:%M %p}", f"{near:%Y-%m-%d %H:%M} UTC", near.isoformat()]
    objects = [near, near.tz_convert("Asia/Tokyo"), near.to_datetime64(), pd.Series([near])]
    for form in [*texts, *objects]:
        assert exercise.reply(form).startswith("Right."), form
    for form in ("01:00", "soon", "25:00", "0001-01-01", 6, None, pd.NaT):
        assert exercise.reply(form).startswith("Not yet."), form
    assert "v2 went out" in exercise.reply("08:00")
