"""Text, figures, sliders and errors in a notebook. Every figure has alternative text."""

from __future__ import annotations

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from IPython import get_ipython
from IPython.display import display
from matplotlib import pyplot
from matplotlib.axes import Axes

from ..errors import InputError

Value = TypeVar("Value")
#: Output this wide fits JupyterLab on a laptop, and the book, with no scrolling.
_LINE_LENGTH = 88


def say(answer: object) -> None:
    """Print an answer with long lines broken between words, where Jupyter would break anywhere.

    Parameters
    ----------
    answer : object
        A result, or anything else that can be printed.

    Examples
    --------
    >>> say("succeeded " * 10)
    succeeded succeeded succeeded succeeded succeeded succeeded succeeded succeeded
      succeeded succeeded
    """
    for line in str(answer).splitlines():
        indent = line.removesuffix(line.lstrip()) + "  "
        print(textwrap.fill(line, _LINE_LENGTH, subsequent_indent=indent, break_on_hyphens=False))


def show(ax: Axes, alt: str | None = None) -> None:
    """Display a figure with its alternative text, and close it.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        Any Axes of the figure.
    alt : str, optional
        What the figure shows, for those who cannot see it. By default, its title.

    Examples
    --------
    >>> from survivorship.teaching import figures
    >>> ax = figures.bars({"naive": 0.9, "estimate": 0.72}, "The dashboard is too high")
    >>> show(ax, "Two bars: 90% and 72%.")  # doctest: +ELLIPSIS
    {...'text/plain': 'Two bars: 90% and 72%.'}
    """
    if not alt:
        title = ax.get_title("left").replace("\n", " ")
        alt = f"Chart. {title}"
    image = base64.b64encode(_png(ax)).decode()
    display({"image/png": image, "text/plain": alt}, raw=True, metadata={"image/png": {"alt": alt}})


def slider(draw: Callable[[Value], Axes], label: str, options: Mapping[str, Value]) -> None:
    """Display a slider above a figure that follows it. It needs ipywidgets.

    Parameters
    ----------
    draw : callable
        Draws the figure for one value.
    label : str
        What the slider sets.
    options : mapping
        The name of each position, and the value that `draw` gets there.

    Examples
    --------
    >>> from survivorship.teaching import figures
    >>> def draw(rate):
    ...     return figures.bars({"estimate": rate}, "The estimate")
    >>> slider(draw, "Rate", {"low": 0.5, "high": 0.9})  # doctest: +ELLIPSIS
    {...'Run this cell in JupyterLab for a slider: rate.'...}
    """
    try:
        import ipywidgets
    except ImportError:
        print("This slider needs ipywidgets: pip install ipywidgets")
        return
    control = ipywidgets.SelectionSlider(
        options=list(options.items()),
        description=label,
        continuous_update=False,
        style={"description_width": "initial"},
        layout={"width": "36em"},
    )
    picture = ipywidgets.Image(value=_png(draw(control.value)), layout={"align_self": "flex-start"})

    def redraw(change: Mapping[str, Value]) -> None:
        picture.value = _png(draw(change["new"]))

    control.observe(redraw, "value")

    # The widget's own text would list its state, which is of no use to someone who only reads.
    view = ipywidgets.VBox([control, picture])._repr_mimebundle_()
    view["text/plain"] = f"Run this cell in JupyterLab for a slider: {label.lower()}."
    display(view, raw=True)


def shorten_errors() -> None:
    """Show bad input as its message alone, from now on. Any other error keeps its traceback.

    Examples
    --------
    >>> shorten_errors()  # outside a notebook, it does nothing
    """

    def show_message(shell: Any, *error: object, tb_offset: int | None = None) -> None:
        shell.showtraceback(error, exception_only=True)

    shell = get_ipython()
    if shell is not None:
        shell.set_custom_exc((InputError,), show_message)


def _png(ax: Axes) -> bytes:
    """The figure as an image. It is closed, so that Jupyter does not show it a second time."""
    figure = pyplot.figure(ax.figure)
    png = io.BytesIO()
    # A user's label may need a glyph that the font lacks.
    with warnings.catch_warnings(action="ignore"):
        figure.savefig(png, format="png", dpi=110, facecolor="white", metadata={"Software": None})
    pyplot.close(figure)
    return png.getvalue()
