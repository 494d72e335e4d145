"""A running clock for work that turns out to be slow.

Rich's displays put text in a notebook's stored outputs, which would then differ between fast and
slow machines. tqdm's redraw only when the work reports a step, and ours is often one long call.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: Work that is quicker than this shows nothing.
QUIET_SECONDS = 3.0
_SECONDS_PER_TICK = 1.0
#: Held by the outermost task, so that the tasks inside it add no clock of their own.
_clock_in_use = threading.Lock()


@contextmanager
def progress(task: str) -> Iterator[None]:
    """Show a task and the time spent on it, once it has lasted a few seconds.

    The clock appears in Jupyter, or on standard error if that is a terminal. It is erased when
    the work ends.

    Parameters
    ----------
    task : str
        What is being done.

    Examples
    --------
    >>> with progress("Adding"):
    ...     sum(range(10))
    45
    """
    someone_is_watching = _in_jupyter() or sys.stderr.isatty()
    if not someone_is_watching or not _clock_in_use.acquire(blocking=False):
        yield
        return

    done = threading.Event()
    clock = threading.Thread(target=_tick_until, args=(done, task), daemon=True)
    clock.start()
    try:
        yield
    finally:
        done.set()
        _clock_in_use.release()
        clock.join()


def _in_jupyter() -> bool:
    """Whether a kernel is running this code. A script may import IPython and have none."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _tick_until(done: threading.Event, task: str) -> None:
    began = time.monotonic()
    if done.wait(QUIET_SECONDS):
        return
    show = _new_line_in_cell() if _in_jupyter() else _show_on_terminal
    while not done.is_set():
        show(f"{task}... {time.monotonic() - began:.0f} s")
        done.wait(_SECONDS_PER_TICK)
    show("")


def _show_on_terminal(line: str) -> None:
    """Overwrite the current line. The padding covers what was there before."""
    print(f"\r{line:40}\r", end="", file=sys.stderr, flush=True)


def _new_line_in_cell() -> Callable[[str], None]:
    """Add an output to the cell, and return a function that rewrites it. It has HTML only."""
    from IPython.display import display

    output = display({"text/html": ""}, raw=True, display_id=True)

    def show(line: str) -> None:
        output.update({"text/html": line}, raw=True)

    return show
