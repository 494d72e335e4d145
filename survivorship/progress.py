"""A spinner for work that turns out to be slow."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE = 3.0
_shown = threading.Lock()


@contextmanager
def progress(task: str) -> Iterator[None]:
    """Show `task` and the time spent, on a terminal or in Jupyter, once it has lasted a few seconds."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    if not watched or not _shown.acquire(blocking=False):
        yield
        return

    def show() -> None:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn(task), TimeElapsedColumn()
        display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        stack.enter_context(display).add_task(task)

    with ExitStack() as stack:
        stack.callback(_shown.release)
        timer = threading.Timer(_PATIENCE, show)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
