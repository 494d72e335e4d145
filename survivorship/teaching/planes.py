"""A drawing of simulated hits on a bomber. It shows no real aircraft and no combat record."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.path import Path

from ..display import style


def _ellipse(x: float, y: float, half_width: float, half_length: float) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, 60)
    return np.column_stack([x + half_width * np.cos(angle), y + half_length * np.sin(angle)])


_WINGS = np.array([(-10, 0.6), (-10, 1.5), (0, 3), (10, 1.5), (10, 0.6), (0, -0.6)])
_TAIL = np.array([(-3.8, -6.3), (-3.8, -5.5), (0, -4.3), (3.8, -5.5), (3.8, -6.3)])
#: Outlines seen from above, each lying over those before it.
_OUTLINES = [
    ("wings and tail", _WINGS),
    ("wings and tail", _TAIL),
    ("fuselage", _ellipse(0, 0, 1.1, 6.8)),
    ("engines", _ellipse(-3.7, 2, 1.05, 2.3)),
    ("engines", _ellipse(3.7, 2, 1.05, 2.3)),
]
#: Shots land in a box around the plane. About a third hit, so this many is ample.
_SHOTS_PER_PLANE = 20
#: How far to the right the second plane of a figure is drawn.
_SECOND_PLANE = 22


def fly(planes: int, survival: Mapping[str, float], seed: int = 0) -> pd.DataFrame:
    """Hit each plane once, evenly by area, and see which return.

    Parameters
    ----------
    planes : int
        How many planes fly.
    survival : mapping of str to float
        The chance of returning after a hit on the `engines`, `fuselage` and `wings and tail`.
    seed : int
        The same seed gives the same hits.

    Returns
    -------
    pandas.DataFrame
        A row for each plane: the hit's `x`, `y` and `part`, and whether the plane `returned`.

    Examples
    --------
    >>> hits = fly(100, {"engines": 0, "fuselage": 1, "wings and tail": 1})
    >>> sorted(set(hits.query("returned")["part"]))
    ['fuselage', 'wings and tail']
    """
    rng = np.random.default_rng(seed)
    shots = rng.uniform(low=(-10, -7), high=(10, 7), size=(_SHOTS_PER_PLANE * planes, 2))
    table = pd.DataFrame(shots, columns=["x", "y"]).assign(part=_parts_at(shots))
    hits = table.dropna().head(planes).reset_index(drop=True)
    hits["returned"] = rng.random(planes) < hits["part"].map(survival)
    return hits


def areas() -> dict[str, float]:
    """Measure each part of the drawing, by counting the points of a fine grid that fall on it.

    Returns
    -------
    dict of str to float
        Each part's share of the plane's area.

    Examples
    --------
    >>> round(areas()["engines"], 2)
    0.2
    """
    x, y = np.meshgrid(np.linspace(-10, 10, 400), np.linspace(-7, 7, 280))
    parts = _parts_at(np.column_stack([x.ravel(), y.ravel()]))
    return pd.Series(parts).value_counts(normalize=True).to_dict()


def _parts_at(points: np.ndarray) -> np.ndarray:
    """The part of the plane at each point, or None where there is only air."""
    part = np.full(len(points), None)
    for name, outline in _OUTLINES:
        part[Path(outline).contains_points(points)] = name
    return part


def draw(hits: pd.DataFrame, title: str, *, whole_fleet: bool = False) -> Axes:
    """Draw the hits on the planes that returned.

    Parameters
    ----------
    hits : pandas.DataFrame
        From `fly`.
    title : str
        The finding.
    whole_fleet : bool
        Add a second plane with the hits on all, the lost planes too.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> hits = fly(100, {"engines": 0.2, "fuselage": 0.9, "wings and tail": 0.9})
    >>> ax = draw(hits, "The survivors have few holes in their engines")
    """
    returned = hits[hits["returned"]]
    lost = hits[~hits["returned"]]
    ax = style.axes(None, title, "", "", height=3.3 if whole_fleet else 4.4)
    dots = {"marker": "o", "ms": 2.5, "color": style.COLOURS["succeeded"]}
    crosses = {"marker": "x", "ms": 4, "color": style.COLOURS["failed"]}

    _draw_plane(ax, 0, f"The {len(returned)} that returned")
    _draw_hits(ax, 0, returned, dots | {"label": "hit on a plane that returned"})
    ax.set_xlim(-15, 15)
    if whole_fleet:
        _draw_plane(ax, _SECOND_PLANE, f"All {len(hits)}")
        _draw_hits(ax, _SECOND_PLANE, returned, dots)
        _draw_hits(ax, _SECOND_PLANE, lost, crosses | {"label": "hit on a lost plane"})
        ax.set_xlim(-11, _SECOND_PLANE + 11)

    ax.set(ylim=(-9, 7.5), aspect="equal")
    ax.set_axis_off()
    style.legend(ax, below=4)
    return ax


def _draw_plane(ax: Axes, x: float, caption: str) -> None:
    for _, outline in _OUTLINES:
        ax.fill(outline[:, 0] + x, outline[:, 1], facecolor="#F2F2F2", edgecolor=style.OTHER)
    ax.text(x, -8.3, f"{caption} (simulated)", ha="center", size=10)
    ax.annotate("engine", (x + 4.3, 3.9), (x + 6, 5.6), size=9, arrowprops={"arrowstyle": "-"})


def _draw_hits(ax: Axes, x: float, hits: pd.DataFrame, look: Mapping[str, object]) -> None:
    (marks,) = ax.plot(hits["x"] + x, hits["y"], linestyle="none")
    marks.set(**look)
