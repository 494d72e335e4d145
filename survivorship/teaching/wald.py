"""Wald's method: how deadly a hit is, worked out from the planes that came home."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..errors import InputError


def hit_survival(flew: int, returned: Sequence[int]) -> float:
    """The chance q of surviving one hit, where `returned[i]` planes came home with i hits.

    Each of those stands for 1 / q**i planes that flew, and together they must account for all that did.
    It assumes that unhit planes always return, that earlier hits do not weaken a plane, and that no plane
    took more hits than the most seen.

    >>> round(hit_survival(400, [320, 32, 20, 4, 2, 2]), 3)
    0.851
    """
    if min(returned, default=-1) < 0 or sum(returned) > flew or not any(returned[1:]):
        raise InputError(
            "Give the planes that returned with 0, 1, 2... hits: some hit, and no more than flew."
        )
    # A polynomial in 1 / q, with exactly one positive root.
    roots = np.roots([*returned[:0:-1], returned[0] - flew])
    return min(float(1 / roots[np.isclose(roots.imag, 0)].real.max()), 1.0)


def part_survival(q: float, areas: Mapping[str, float], hits: Mapping[str, int]) -> pd.DataFrame:
    """The chance of surviving a hit on each part: q times its share of survivors' hits over its share of area.

    It assumes that hits land in proportion to area. By luck the formula can exceed 1; `survival` is then 1.
    """
    if (
        set(areas) != set(hits)
        or min(areas.values(), default=0) <= 0
        or min(hits.values()) < 0
        or not any(hits.values())
    ):
        raise InputError(
            "Give an area above zero and a count of hits for each part, with at least one hit."
        )
    table = pd.DataFrame(
        {
            "area_share": pd.Series(areas) / sum(areas.values()),
            "hit_share": pd.Series(hits) / sum(hits.values()),
        }
    )
    table["survival"] = (q * table["hit_share"] / table["area_share"]).clip(upper=1.0)
    return table.loc[list(areas)]
