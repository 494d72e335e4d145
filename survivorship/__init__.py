"""How often your jobs and AI agents really succeed, counting the runs that never came home.

>>> import survivorship as sv
>>> round(sv.success_rate(sv.read_runs(sv.example("ledger"))).estimate, 2)
0.72
"""

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import InputError as InputError
    from .questions.backtest import backtest as backtest
    from .questions.compare import compare as compare
    from .questions.completion import completion_times as completion_times
    from .questions.curves import cumulative_incidence as cumulative_incidence
    from .questions.failures import failures as failures
    from .questions.forecast import forecast as forecast
    from .questions.open_runs import open_runs as open_runs
    from .questions.rate import success_rate as success_rate
    from .questions.report import report as report
    from .questions.retries import retries as retries
    from .questions.timeouts import timeouts as timeouts
    from .questions.trend import trend as trend
    from .reading.read import read_runs as read_runs
    from .runs import Runs as Runs
    from .teaching.bundled import example as example
    from .tokens.budget import token_budget as token_budget
    from .tokens.calls import read_calls as read_calls
    from .tokens.diagnosis import diagnose_response as diagnose_response

# Each name loads on first use, so that `survivorship --help` and a retry loop do not wait for pandas.
_HOMES = {
    "InputError": "errors",
    "Runs": "runs",
    "backtest": "questions.backtest",
    "compare": "questions.compare",
    "completion_times": "questions.completion",
    "cumulative_incidence": "questions.curves",
    "diagnose_response": "tokens.diagnosis",
    "example": "teaching.bundled",
    "failures": "questions.failures",
    "forecast": "questions.forecast",
    "open_runs": "questions.open_runs",
    "read_calls": "tokens.calls",
    "read_runs": "reading.read",
    "report": "questions.report",
    "retries": "questions.retries",
    "success_rate": "questions.rate",
    "timeouts": "questions.timeouts",
    "token_budget": "tokens.budget",
    "trend": "questions.trend",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'survivorship' has no attribute {name!r}")
    collecting = gc.isenabled()
    gc.disable()  # importing pandas makes no garbage, and looking for some costs a tenth of the time
    try:
        globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    finally:
        if collecting:
            gc.enable()
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
