"""A Sphinx extension that turns the repository's files, which stay as they are, into pages."""

import html
import json
import re
import shutil
from pathlib import Path

import survivorship as sv

#: The parts of the book. A glob takes whatever the lines before it have not.
CONTENTS = {
    "The course": ["notebooks/*", "notebooks/workshop/*"],
    "The tool": [
        "docs/report",
        "docs/book/sample",
        "docs/input",
        "docs/exports",
        "docs/databases",
        "docs/reference",
        "docs/book/api",
    ],
    "More": ["docs/method", "docs/*", "data/README", "CHANGELOG"],
}
SOLUTION_TAGS = {"exercise", "solution"}


def setup(app):
    app.connect("source-read", adapt)
    app.connect("build-finished", add_files)
    return {"parallel_read_safe": True}


def adapt(app, name, source):
    """Change a page's source, which Sphinx passes as a list of one text."""
    path = Path(app.env.doc2path(name))
    if path.suffix == ".ipynb":
        source[0] = as_chapter(source[0])
    elif path.suffix == ".md":
        source[0] = without_links_to_folders(source[0], path.parent)
    if name == app.config.root_doc:
        source[0] += table_of_contents(app.env.found_docs)
    if name == "docs/book/api":
        source[0] += api_entries()


def table_of_contents(pages):
    listed = []
    text = ""
    for caption, patterns in CONTENTS.items():
        entries = []
        for pattern in patterns:
            found = [page for page in sorted(pages) if Path("/", page).match(f"/{pattern}")]
            entries += [page for page in found if page not in listed + entries]
        listed += entries
        text += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *entries, "```\n"])
    return text


def without_links_to_folders(text, folder):
    """GitHub lists a folder and a book cannot, so a link to one leads to its first notebook."""

    def to_first_notebook(link):
        notebooks = sorted((folder / link[1]).glob("*.ipynb"))
        return f"]({link[1].rstrip('/')}/{notebooks[0].name})" if notebooks else link[0]

    return re.sub(r"\]\(([\w./-]+)\)", to_first_notebook, text)


def as_chapter(text):
    """A notebook with its solutions folded, its assertions hidden and its figures described."""
    notebook = json.loads(text)
    for cell in notebook["cells"]:
        tags = cell["metadata"].setdefault("tags", [])
        if "claims" in tags:
            tags.append("remove-cell")
        elif SOLUTION_TAGS & set(tags) and cell["cell_type"] == "code":
            tags.append("hide-cell")
        elif SOLUTION_TAGS & set(tags):
            answer = "".join(cell["source"])
            cell["source"] = (
                f"<details><summary>Show the answer</summary>\n\n{answer}\n\n</details>"
            )
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output["data"] = {"text/html": described_image(output)}
    return json.dumps(notebook)


def described_image(output):
    """A figure as HTML, since MyST-NB does not read the alternative text of an output."""
    image = "".join(output["data"]["image/png"]).strip()
    alt = html.escape(output["metadata"]["image/png"]["alt"])
    return f'<img class="figure dark-light" src="data:image/png;base64,{image}" alt="{alt}">'


def api_entries():
    """Every public function, and then every public class."""
    classes = [name for name in sv.__all__ if isinstance(getattr(sv, name), type)]
    text = "\nFunctions\n---------\n"
    for name in sv.__all__:
        if name not in classes:
            text += f"\n.. autofunction:: {name}\n"
    text += "\nClasses\n-------\n"
    for name in classes:
        # Users get these from the functions, so their constructors are not shown.
        text += f"\n.. autoclass:: {name}()\n   :members:\n"
    return text


def add_files(app, error):
    """Write the sample report, and give the first page the name that a web server looks for."""
    if error is None:
        site = Path(app.outdir)
        report = sv.report(sv.read_runs(sv.example("fleet")), by="workflow")
        (site / "sample-report.html").write_text(report.to_html(), encoding="utf-8")
        shutil.copyfile(site / f"{app.config.root_doc}.html", site / "index.html")
