"""Exports in the shapes that people really have. The fixtures' README explains the keys."""

import json
import re

import pandas as pd
import pytest
from support.exports import FIXTURES

import survivorship as sv

FIELD = FIXTURES / "field"
CASES = json.loads((FIELD / "expected.json").read_text(encoding="utf-8"))
OF_RUNS = {name: case for name, case in CASES.items() if "calls" not in case}


def check_answer(runs, case):
    counts = {outcome: n for outcome, n in runs.counts.items() if n}
    assert "refused" not in case
    if "counts" in case:
        assert counts == case["counts"]
    if "median" in case:
        assert sv.completion_times(runs).quantile(0.5) == pytest.approx(case["median"], rel=0.02)
    if "as_of" in case:
        assert runs.as_of == pd.Timestamp(case["as_of"])
    if "note" in case:
        assert re.search(case["note"], " ".join(runs.notes), re.IGNORECASE)


@pytest.mark.parametrize("name", OF_RUNS)
def test_field_case(name):
    case = OF_RUNS[name]
    files = [FIELD / file for file in case.get("files", [name])]
    try:
        runs = sv.read_runs(files, **case.get("options", {}))
    except sv.InputError as error:
        said = str(error)
        refusal = case.get("refused") or case.get("or_refused")
        assert refusal and re.search(refusal, said, re.IGNORECASE), said
    else:
        check_answer(runs, case)
        report = sv.report(runs)
        said = str(report) + json.dumps(report.to_dict(), ensure_ascii=False) + runs.table.to_csv()
    assert [text for text in case.get("never", []) if text in said] == []
