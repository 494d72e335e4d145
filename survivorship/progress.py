"""A running clock for work that turns out to be slow."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 3.0
_shown = threading.Lock()


@contextmanager
def progress(task: str) -> Iterator[None]:
    """Show `task` and the time spent, on a terminal or in Jupyter, once it has lasted a few seconds."""
    in_jupyter = "IPython" in sys.modules and hasattr(
        sys.modules["IPython"].get_ipython(), "kernel"
    )
    if not (in_jupyter or sys.stderr.isatty()) or not _shown.acquire(blocking=False):
        yield
        return
    done = threading.Event()

    def watch() -> None:
        if not done.wait(_PATIENCE):
            show, seconds = _in_cell() if in_jupyter else _on_terminal, _PATIENCE
            while not done.is_set():
                show(f"{task}... {seconds:.0f} s")
                done.wait(1)
                seconds += 1
            show("")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        _shown.release()


def _on_terminal(line: str) -> None:
    print(f"\r{line:40}\r", end="", file=sys.stderr, flush=True)


def _in_cell() -> Callable[[str], None]:
    """HTML alone, so that a slow machine adds no text to a notebook's outputs."""
    from IPython.display import display

    cell = display({"text/html": ""}, raw=True, display_id=True)
    return lambda line: cell.update({"text/html": line}, raw=True)
