"""Long arrays take quicker routes, which must lead to the plain answers."""

import numpy as np
import pytest

from survivorship.estimation.arrays import LONG, constant, sum_by_few_codes
from survivorship.estimation.dependence import BATCHES, NO_BLOCK, StartOrder

ROWS = 2 * LONG


def starts(kind):
    start = np.random.default_rng(0).integers(0, 500, ROWS).astype(float)
    if "sorted" in kind:
        start.sort()
    if "gaps" in kind:
        start[::7] = np.nan
    return start


@pytest.mark.parametrize("kind", ["shuffled", "sorted", "shuffled with gaps", "sorted with gaps"])
@pytest.mark.parametrize("largest_count", [1, 5])
def test_a_start_order_goes_by_the_runs_in_order_of_start(kind, largest_count):
    start = starts(kind)
    count = np.random.default_rng(1).integers(1, largest_count + 1, ROWS)
    is_known = ~np.isnan(start)
    each_run = np.sort(np.repeat(start[is_known], count[is_known]))
    edges = np.quantile(each_run, np.arange(1, BATCHES) / BATCHES, method="inverted_cdf")
    blocks = np.where(is_known, np.searchsorted(edges, start), NO_BLOCK)

    start_order = StartOrder(start, count)
    assert start_order.runs == len(each_run)
    assert np.array_equal(start_order.blocks(BATCHES), blocks)
    assert np.array_equal(start_order.latest(300), np.flatnonzero(start >= each_run[-300]))


def test_a_constant_is_summed_as_any_other_values_are():
    codes = np.random.default_rng(0).choice([0, 1, 3], ROWS)
    sums = sum_by_few_codes(codes, constant(2.0, ROWS), size=5)
    assert np.array_equal(sums, np.bincount(codes, np.full(ROWS, 2.0), 5))
