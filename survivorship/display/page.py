"""The report as one self-contained HTML page."""

from __future__ import annotations

import base64
import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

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
    ax, svg = plot(figure.add_subplot()), io.BytesIO()
    if ax.yaxis_inverted():
        figure.set_figheight(2.0 + 0.3 * max(len(ax.get_yticks()), 2))
    # Text stays text, so the browser's fonts draw any script that matplotlib's lack.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}),
        warnings.catch_warnings(action="ignore"),
    ):
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    title = ax.get_title("left").replace("\n", " ").replace(r"\$", "$")
    return {
        "src": "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode(),
        "alt": f"Chart. {title}.",
    }


def render(**content: Any) -> str:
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
        if path.is_file() and path.stat().st_size:
            with path.open(encoding="utf-8", errors="replace") as file:
                if _SIGNATURE not in file.read(1000):
                    raise InputError(
                        f"{path} exists and is not a report, so it was left alone. Choose another name."
                    )
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Choose another path."
        ) from None
