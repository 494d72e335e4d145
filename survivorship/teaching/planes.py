"""A drawing of simulated hits on a bomber. It shows no real aircraft and no combat record."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.path import Path

from ..display import style

_X, _Y = np.cos(np.linspace(0, 2 * np.pi, 60)), np.sin(np.linspace(0, 2 * np.pi, 60))
#: Outlines seen from above, each lying over those before it.
_SHAPES = [
    ("wings and tail", np.array([(-10, 0.6), (-10, 1.5), (0, 3), (10, 1.5), (10, 0.6), (0, -0.6)])),
    ("wings and tail", np.array([(-3.8, -6.3), (-3.8, -5.5), (0, -4.3), (3.8, -5.5), (3.8, -6.3)])),
    ("fuselage", np.column_stack([1.1 * _X, 6.8 * _Y])),
    *(("engines", np.column_stack([x + 1.05 * _X, 2 + 2.3 * _Y])) for x in (-3.7, 3.7)),
]


def fly(planes: int, survival: Mapping[str, float], seed: int = 0) -> pd.DataFrame:
    """Hit each plane once, evenly by area: `x`, `y`, the `part` hit, and whether the plane `returned`.

    `survival` is the chance of returning after a hit on the `engines`, `fuselage` or `wings and tail`.
    """
    rng = np.random.default_rng(seed)
    points = rng.uniform((-10, -7), (10, 7), (20 * planes, 2))
    part = np.full(len(points), None)
    for name, outline in _SHAPES:
        part[Path(outline).contains_points(points)] = name
    hits = pd.DataFrame(points, columns=["x", "y"]).assign(part=part).dropna().head(planes)
    return hits.assign(returned=rng.random(planes) < hits["part"].map(survival)).reset_index(
        drop=True
    )


def draw(hits: pd.DataFrame, title: str, *, whole_fleet: bool = False) -> Axes:
    """The hits on the planes that returned and, with `whole_fleet`, beside them the hits on all."""
    ax = style.axes(None, title, "", "", 3.3 if whole_fleet else 4.4)
    home, lost = hits[hits["returned"]], hits[~hits["returned"]]
    views = {0: f"The {len(home)} that returned"} | (
        {22: f"All {len(hits)}"} if whole_fleet else {}
    )
    for shift, caption in views.items():
        for _, outline in _SHAPES:
            ax.fill(
                outline[:, 0] + shift, outline[:, 1], facecolor="#F2F2F2", edgecolor=style.OTHER
            )
        label = None if shift else "hit on a plane that returned"
        ax.plot(
            home["x"] + shift, home["y"], "o", ms=2.5, color=style.COLOURS["succeeded"], label=label
        )
        ax.text(shift, -8.3, f"{caption} (simulated)", ha="center", size=10)
        ax.annotate(
            "engine", (shift + 4.3, 3.9), (shift + 6, 5.6), size=9, arrowprops={"arrowstyle": "-"}
        )
    if whole_fleet:
        ax.plot(
            lost["x"] + 22,
            lost["y"],
            "x",
            ms=4,
            color=style.COLOURS["failed"],
            label="hit on a lost plane",
        )
    ax.set(xlim=(-11, 33) if whole_fleet else (-15, 15), ylim=(-9, 7.5), aspect="equal")
    ax.set_axis_off()
    style.legend(ax, below=4)
    return ax
