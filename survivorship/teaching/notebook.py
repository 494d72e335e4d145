"""Figures and sliders in a notebook. Every figure leaves with its alternative text."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from IPython.display import display
from matplotlib import pyplot
from matplotlib.axes import Axes


def _png(ax: Axes) -> bytes:
    png, figure = io.BytesIO(), pyplot.figure(ax.figure)
    with warnings.catch_warnings(
        action="ignore"
    ):  # a user's label may need a glyph that the font lacks
        figure.savefig(png, format="png", dpi=110, facecolor="white", metadata={"Software": None})
    pyplot.close(figure)
    return png.getvalue()


def show(ax: Axes, alt: str | None = None) -> None:
    """Display the figure of `ax`. `alt`, or else its title, describes it for those who cannot see it."""
    alt = alt or "Chart. " + ax.get_title("left").replace("\n", " ")
    data = {"image/png": base64.b64encode(_png(ax)).decode(), "text/plain": alt}
    display(data, raw=True, metadata={"image/png": {"alt": alt}})


def slider(draw: Callable[[Any], Axes], label: str, options: Mapping[str, Any]) -> None:
    """A slider over the keys of `options`, above the figure that `draw` makes of the chosen value."""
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
    control.observe(lambda change: setattr(picture, "value", _png(draw(change["new"]))), "value")
    # The widget's own text would list its state, which is of no use to someone who only reads.
    view = ipywidgets.VBox([control, picture])._repr_mimebundle_()
    display(
        view | {"text/plain": f"Run this cell in JupyterLab for a slider: {label.lower()}."},
        raw=True,
    )
