"""How the book adapts the repository's files. `make book` checks the links."""

import json
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]
pages = runpy.run_path(str(ROOT / "docs" / "book" / "pages.py"))


def test_a_chapter_folds_solutions_hides_claims_and_describes_figures():
    figure = {"data": {"image/png": "AAAA"}, "metadata": {"image/png": {"alt": 'A "bar" <chart>'}}}
    cells = [
        {"cell_type": "code", "metadata": {"tags": ["exercise"]}},
        {"cell_type": "code", "metadata": {"tags": ["claims"]}},
        {"cell_type": "markdown", "metadata": {"tags": ["solution"]}, "source": ["It is 72%."]},
        {"cell_type": "code", "metadata": {}, "outputs": [figure]},
    ]
    chapter = json.loads(pages["as_chapter"](json.dumps({"cells": cells})))
    exercise, claims, answer, drawing = chapter["cells"]
    assert "hide-cell" in exercise["metadata"]["tags"]
    assert "remove-cell" in claims["metadata"]["tags"]
    assert answer["source"].startswith("<details>")
    assert 'alt="A &quot;bar&quot; &lt;chart&gt;"' in drawing["outputs"][0]["data"]["text/html"]


def test_a_new_page_is_listed_once():
    contents = pages["table_of_contents"]({"README", "docs/input", "docs/new"}).splitlines()
    assert [line for line in contents if line.startswith("docs")] == ["docs/input", "docs/new"]
