"""Critical values against SciPy's."""

import pytest
from scipy import stats

from survivorship.estimation.intervals import critical_value


@pytest.mark.parametrize("degrees", [1, 2, 4, 9, 29, 1000])
def test_students_t(degrees):
    assert critical_value(0.05, degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.01)
