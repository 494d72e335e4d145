"""The report as one self-contained HTML page."""

from __future__ import annotations

import base64
import io
import os
import warnings
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from ..errors import InputError
from .outline import ACTIONS_TITLE, NOTES_TITLE, Card, Chart, Outline, Section, Table
from .text import printable

_SIGNATURE = '<meta name="generator" content="survivorship">'
#: A figure's size in inches: narrow enough that its words can still be read on a phone.
_WIDTH = 5.6
_HEIGHT = 3.1
#: A figure of labelled rows is as tall as they need.
_ROW = 0.42
_AROUND_ROWS = 0.8


class Page(str):
    """The text of a page. As the last value of a notebook's cell, it shows as one line."""

    def __repr__(self) -> str:
        return f"<the report's page: {len(self):,} characters of HTML>"


def as_page(outline: Outline, cards: list[Card], appendix: list[Section]) -> Page:
    """The outline with its figures, some cards and an appendix. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.filters["image"] = _image
    environment.tests["table"] = lambda block: isinstance(block, Table)
    html = environment.get_template("report.html").render(
        outline=outline,
        cards=cards,
        appendix=appendix,
        actions_title=ACTIONS_TITLE,
        notes_title=NOTES_TITLE,
    )
    return Page(html)


def _printable(value: object) -> object:
    """A value with its control characters spelled out. The template's own HTML stays as it is."""
    return value if hasattr(value, "__html__") else printable(str(value))


def _image(chart: Chart) -> dict[str, str]:
    """A chart as an SVG data address. Its title leaves the picture, and describes it instead."""
    figure = Figure(figsize=(_WIDTH, _HEIGHT), layout="constrained")
    ax = chart.plot(figure.add_subplot())
    title = ax.get_title("left").replace("\n", " ").replace(r"\$", "$")
    ax.set_title("", loc="left")
    has_rows = ax.yaxis_inverted()
    if has_rows:
        figure.set_figheight(_AROUND_ROWS + _ROW * max(len(ax.get_yticks()), 2))

    svg = io.BytesIO()
    no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    # Text stays text, so the browser's fonts draw any script that matplotlib's lack.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}),
        warnings.catch_warnings(action="ignore"),
    ):
        figure.savefig(svg, format="svg", metadata=no_metadata, bbox_inches="tight")
    return {
        "src": "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode(),
        "alt": f"Chart. {title}.",
    }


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
