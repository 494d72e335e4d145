"""Wald's method against the published tables."""

import pytest

import survivorship as sv
from survivorship.teaching.wald import hit_survival, part_survival

AREAS = {"engines": 35, "fuselage": 45, "fuel": 20, "other": 30}


def by_part(q, hits):
    return part_survival(q, AREAS, dict(zip(AREAS, hits, strict=True))).survival.tolist()


def test_mangel_and_samaniegos_table():
    q = hit_survival(400, [320, 32, 20, 4, 2, 2])
    assert q == pytest.approx(0.851, abs=5e-4)
    # The published figures were worked from rounded shares.
    published = [0.588, 0.940, 0.973, 0.939]
    assert by_part(q, [19, 39, 18, 26]) == pytest.approx(published, abs=0.004)


def test_walds_table():
    assert hit_survival(400, [240, 68, 29, 12, 10]) == pytest.approx(0.846673, abs=1e-6)
    assert by_part(0.85, [39, 78, 31, 54]) == pytest.approx([0.61, 0.95, 0.85, 0.98], abs=0.005)


def test_impossible_planes():
    assert max(by_part(0.9, [1, 1, 50, 1])) == 1
    with pytest.raises(sv.InputError):
        hit_survival(10, [9, 9])
