"""The course as a folder to work in. It is generated from the notebooks' cell tags, and needs no Jupyter.

A learner's copy has no outputs and no cell tagged `solution` or `claims`. A cell tagged `exercise` keeps
only its last line, `check("2.1", name)`, under a blank for `name`.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from .bundled import HOME


def _for_learner(cell: dict[str, Any]) -> dict[str, Any]:
    if "exercise" in cell["metadata"].get("tags", ()):
        last = "".join(cell["source"]).splitlines()[-1]
        name = last.split(",")[1].strip(" )")
        cell = cell | {"source": [f"{name} = ...  # your answer\n", last]}
    return cell | {"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else cell


def _blanked(source: bytes) -> bytes:
    notebook = json.loads(source)
    notebook["metadata"].pop("widgets", None)
    notebook["cells"] = [
        _for_learner(cell)
        for cell in notebook["cells"]
        if not {"solution", "claims"} & set(cell["metadata"].get("tags", ()))
    ]
    return (json.dumps(notebook, indent=1) + "\n").encode()


def _files(solutions: bool) -> dict[Path, bytes]:
    files = {path.relative_to(HOME): path.read_bytes() for path in (HOME / "data").glob("[!.]*.*")}
    for path in (HOME / "notebooks").rglob("*.ipynb"):
        name = path.relative_to(HOME / "notebooks")
        if ".ipynb_checkpoints" not in name.parts:
            files[name] = path.read_bytes() if solutions else _blanked(path.read_bytes())
    return files


def write_course(folder: Path, solutions: bool) -> str:
    """Write the notebooks and their data into `folder`, and say what was done. No file is overwritten."""
    files, kept = _files(solutions), 0
    try:
        for parent in sorted({(folder / name).parent for name in files}):
            parent.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            try:
                with (folder / name).open("xb") as file:
                    file.write(content)
            except FileExistsError:
                kept += 1
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(
            f"{error.filename or folder} cannot be written: {cause}. Choose another folder."
        ) from None
    if kept == len(files):
        return f"Wrote nothing: {folder} already has all {kept} files. For a fresh copy, choose another folder."
    copy = "instructor's" if solutions else "learner's"
    left = f" Left alone, because they were already there: {kept}." if kept else ""
    return (
        f"Wrote {len(files) - kept} of the {len(files)} files of the {copy} copy to {folder}.{left}\n"
        f'Open it with: jupyter lab "{folder}"'
    )
