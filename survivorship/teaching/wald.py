"""Wald's method: how deadly a hit is, worked out from the planes that came home."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..errors import InputError


def hit_survival(flew: int, returned: Sequence[int]) -> float:
    """Estimate q, the chance that a plane survives one hit.

    A plane that came home with i hits stands for 1 / q**i planes that took i hits. Together they
    must account for all that flew, so q solves::

        flew = returned[0] + returned[1] / q + returned[2] / q**2 + ...

    It assumes that unhit planes always return, that earlier hits do not weaken a plane, and that
    no plane took more hits than the most seen.

    Parameters
    ----------
    flew : int
        How many planes set out.
    returned : sequence of int
        How many came home with 0, 1, 2... hits.

    Returns
    -------
    float

    Examples
    --------
    >>> round(hit_survival(400, [320, 32, 20, 4, 2, 2]), 3)
    0.851
    """
    if not any(returned[1:]) or min(returned) < 0 or sum(returned) > flew:
        raise InputError(
            "Give the planes that returned with 0, 1, 2... hits: some hit, and no more than flew."
        )
    # That is a polynomial in 1 / q, with exactly one positive root.
    coefficients = [returned[0] - flew, *returned[1:]]
    roots = np.roots(coefficients[::-1])
    real_roots = roots[np.isclose(roots.imag, 0)].real
    q = float(1 / real_roots.max())
    # When every plane returned, rounding can put q just above 1.
    return min(q, 1.0)


def part_survival(q: float, areas: Mapping[str, float], hits: Mapping[str, int]) -> pd.DataFrame:
    """Estimate the chance that a plane survives a hit on each part.

    It assumes that hits land in proportion to area. Then, by Bayes' rule::

        survival = q * (share of the survivors' hits) / (share of the area)

    By luck the formula can exceed 1, and `survival` is then 1.

    Parameters
    ----------
    q : float
        The chance of surviving a hit anywhere, from `hit_survival`.
    areas : mapping of str to float
        The area of each part, in any unit.
    hits : mapping of str to int
        The hits on each part, counted on the planes that returned.

    Returns
    -------
    pandas.DataFrame
        A row for each part, with `area_share`, `hit_share` and `survival`.

    Examples
    --------
    >>> part_survival(0.8, {"engines": 1, "wings": 3}, {"engines": 10, "wings": 70})
             area_share  hit_share  survival
    engines        0.25      0.125  0.400000
    wings          0.75      0.875  0.933333
    """
    same_parts = set(areas) == set(hits)
    areas_are_valid = all(area > 0 for area in areas.values())
    hits_are_valid = any(hits.values()) and min(hits.values()) >= 0
    if not (same_parts and areas_are_valid and hits_are_valid):
        raise InputError(
            "Give an area above zero and a count of hits for each part, with at least one hit."
        )
    table = pd.DataFrame({"area_share": pd.Series(areas) / sum(areas.values())})
    table["hit_share"] = pd.Series(hits) / sum(hits.values())
    table["survival"] = (q * table["hit_share"] / table["area_share"]).clip(upper=1.0)
    return table
