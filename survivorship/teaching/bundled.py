"""The data and notebooks that come with the package."""

from pathlib import Path

from ..errors import InputError, quoted

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the data and notebooks inside the package. A checkout has them beside it.
_HOME = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
DATA = _HOME / "data"
NOTEBOOKS = _HOME / "notebooks"
_DATA_SUFFIXES = (".csv", ".json", ".jsonl")


def data_sets() -> dict[str, Path]:
    """List the bundled data sets, without the scripts that a checkout keeps beside them.

    Returns
    -------
    dict of str to pathlib.Path
        The file of each data set, by name.

    Examples
    --------
    >>> data_sets()["calls"].name
    'calls.jsonl'
    """
    paths = sorted(DATA.glob("[!.]*"))
    return {path.stem: path for path in paths if path.suffix in _DATA_SUFFIXES}


def example(name: str) -> Path:
    """Find a bundled data set.

    Parameters
    ----------
    name : str
        `ledger`, `fleet` and `agents` are synthetic exports of runs, and `calls` is a synthetic
        log of model calls. `prefect` is a recorded export, and `prefect-truth` says what became
        of its runs.

    Returns
    -------
    pathlib.Path
        The file, to pass to `read_runs` or `read_calls`.

    Examples
    --------
    >>> import survivorship as sv
    >>> sv.example("ledger").name
    'ledger.csv'
    """
    paths = data_sets()
    if name not in paths:
        raise InputError(
            f"No bundled data set is called {quoted(name)}. Choose from: {', '.join(paths)}."
        )
    return paths[name]
