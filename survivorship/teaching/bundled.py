"""The data and notebooks that come with the package."""

from pathlib import Path

from ..errors import InputError, quoted

_PACKAGE = Path(__file__).parent.parent
#: Holds `data/` and `notebooks/`: inside the package in a wheel, and beside it in a checkout.
HOME = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def example(name: str) -> Path:
    """The path of a bundled data set, such as `ledger`, `fleet`, `agents` or `calls`."""
    files = sorted(path for path in (HOME / "data").iterdir() if path.suffix not in ("", ".md"))
    paths = {path.name.split(".")[0]: path for path in files}
    if name not in paths:
        raise InputError(
            f"No bundled data set is called {quoted(name)}. Choose from: {', '.join(paths)}."
        )
    return paths[name]
