"""The course as a folder to work in, made from the notebooks' cell tags. It needs no Jupyter.

A learner's copy has no outputs, and no cell tagged `solution` or `claims`. A cell tagged
`exercise` keeps only its last line, `check("2.1", name)`, under a blank for `name`.
"""

from __future__ import annotations

import json
from pathlib import Path

from ..errors import InputError
from .bundled import DATA, NOTEBOOKS, data_sets

_TAGS_HIDDEN_FROM_LEARNERS = {"solution", "claims"}


def write_course(folder: Path, solutions: bool) -> str:
    """Write the notebooks and their data into a folder. No file is overwritten.

    Parameters
    ----------
    folder : pathlib.Path
        Where to write. It is created if need be.
    solutions : bool
        Write the instructor's copy, with answers and outputs, in place of the learner's.

    Returns
    -------
    str
        What was done, to show to the user.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     message = write_course(Path(folder), solutions=False)
    ...     (Path(folder) / "02-the-ledger.ipynb").exists()
    True
    """
    files = _course_files(solutions)
    try:
        written = _write_missing(folder, files)
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(
            f"{error.filename or folder} cannot be written: {cause}. Choose another folder."
        ) from None

    if written == 0:
        return (
            f"Wrote nothing: {folder} already has all {len(files)} files. "
            "For a fresh copy, choose another folder."
        )
    copy = "instructor's" if solutions else "learner's"
    message = f"Wrote {written} of the {len(files)} files of the {copy} copy to {folder}."
    if written < len(files):
        message += f" Left alone, because they were already there: {len(files) - written}."
    return f'{message}\nOpen it with: jupyter lab "{folder}"'


def _course_files(solutions: bool) -> dict[Path, bytes]:
    """The content of each file of the course, by its path inside the folder."""
    files = {}
    for path in [DATA / "README.md", *data_sets().values()]:
        files[Path("data", path.name)] = path.read_bytes()
    for path in NOTEBOOKS.rglob("*.ipynb"):
        name = path.relative_to(NOTEBOOKS)
        if ".ipynb_checkpoints" in name.parts:
            continue
        notebook = path.read_bytes()
        files[name] = notebook if solutions else _learners_copy(notebook)
    return files


def _write_missing(folder: Path, files: dict[Path, bytes]) -> int:
    """Write the files that are not there yet, and count them."""
    # Folders come first, so that an obstacle is met before any file is written.
    for parent in sorted({(folder / name).parent for name in files}):
        parent.mkdir(parents=True, exist_ok=True)

    written = 0
    for name, content in files.items():
        try:
            with (folder / name).open("xb") as file:
                file.write(content)
        except FileExistsError:
            continue
        written += 1
    return written


def _learners_copy(source: bytes) -> bytes:
    notebook = json.loads(source)
    notebook["metadata"].pop("widgets", None)
    cells = []
    for cell in notebook["cells"]:
        tags = set(cell["metadata"].get("tags", ()))
        if tags & _TAGS_HIDDEN_FROM_LEARNERS:
            continue
        if "exercise" in tags:
            cell["source"] = _blank_exercise("".join(cell["source"]))
        if cell["cell_type"] == "code":
            cell["outputs"] = []
            cell["execution_count"] = None
        cells.append(cell)
    notebook["cells"] = cells
    return (json.dumps(notebook, indent=1) + "\n").encode()


def _blank_exercise(code: str) -> list[str]:
    """A blank for the variable that the last line checks, and then that line."""
    check = code.splitlines()[-1]
    variable = check.split(",")[1].strip(" )")
    return [f"{variable} = ...  # your answer\n", check]
