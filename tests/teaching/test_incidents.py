"""The incidents are what chapter 9 says that they are."""

import numpy as np
import pandas as pd
import pytest

from survivorship.teaching import incidents


def succeeded(export):
    return export["status"] == "succeeded"


def test_months_of_outages_average_to_the_long_run_rate():
    rates = [succeeded(incidents.outages(seed)).mean() for seed in range(200)]
    assert np.mean(rates) == pytest.approx(incidents.LONG_RUN_RATE, abs=0.006)
    independent_spread = np.sqrt(0.8 * 0.2 / 3000)
    assert np.std(rates) > 3 * independent_spread


def test_a_step_has_its_date_and_its_size():
    export = incidents.step(days_ago=10, drop=0.3)
    is_after = export["exported_at"] - export["started_at"] < pd.Timedelta(10, unit="D")
    assert succeeded(export).groupby(is_after).mean().tolist() == pytest.approx(
        [0.95, 0.65], abs=0.02
    )
    assert (export["ended_at"] <= export["exported_at"]).all()


def test_the_model_only_looks_bad():
    export = pd.concat(map(incidents.bad_region, range(10)), ignore_index=True)
    by_model = succeeded(export).groupby(export["model"]).mean()
    assert by_model["new"] < by_model["old"] - 0.1
    by_both = succeeded(export).groupby([export["region"], export["model"]]).mean()
    assert by_both.tolist() == pytest.approx([0.95, 0.95, 0.75, 0.75], abs=0.02)
