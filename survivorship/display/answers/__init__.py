"""One `View` for each kind of result, in a module named like its question's."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from ...result import Result
from ..view import View

#: Where each result's view is. Printing one answer loads no other question.
_MODULES = {
    "Backtest": "backtest",
    "Comparison": "compare",
    "CompletionTimes": "completion",
    "CumulativeIncidence": "curves",
    "Failures": "failures",
    "Forecast": "forecast",
    "Grouped": "grouped",
    "Hotspots": "hotspots",
    "OpenRuns": "open_runs",
    "Report": "report",
    "Retries": "retries",
    "SuccessRate": "rate",
    "Timeouts": "timeouts",
    "TokenBudget": "budget",
    "Trend": "trend",
}


def view_of(result: Result) -> View[Any]:
    """The view of a result. That of a `Trend` is `trend.TrendView`, and so on."""
    kind = type(result).__name__
    module = import_module(f".{_MODULES[kind]}", __name__)
    return getattr(module, f"{kind}View")(result)
