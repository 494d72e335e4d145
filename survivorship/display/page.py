"""The report as one self-contained HTML page."""

from __future__ import annotations

import base64
import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputError
from .text import printable

_SIGNATURE = '<meta name="generator" content="survivorship">'


def image(plot: Callable[[Axes], Axes]) -> dict[str, str]:
    """A plot as an SVG data address, with its title as the alternative text."""
    figure = Figure(figsize=(5.6, 3.7), layout="constrained")
    ax = plot(figure.add_subplot())
    has_rows = ax.yaxis_inverted()
    if has_rows:
        figure.set_figheight(2.0 + 0.3 * max(len(ax.get_yticks()), 2))

    svg = io.BytesIO()
    no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    # Text stays text, so the browser's fonts draw any script that matplotlib's lack.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}),
        warnings.catch_warnings(action="ignore"),
    ):
        figure.savefig(svg, format="svg", metadata=no_metadata)
    title = ax.get_title("left").replace("\n", " ").replace(r"\$", "$")
    return {
        "src": "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode(),
        "alt": f"Chart. {title}.",
    }


def render(**content: object) -> str:
    """Fill the template. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if isinstance(value, str) else value,
    )
    return environment.get_template("report.html").render(**content)


def save(page: str, path: str | os.PathLike[str]) -> None:
    """Write the page. An earlier report may be replaced, and no other file."""
    path = Path(path)
    try:
        if _holds_something_else(path):
            raise InputError(
                f"{path} exists and is not a report, so it was left alone. Choose another name."
            )
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Choose another path."
        ) from None


def _holds_something_else(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return _SIGNATURE not in file.read(1000)
