"""`read_runs`: any export to `Runs`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..arguments import Length, Moment
from ..garbage import no_garbage_collection
from ..progress import progress
from ..runs import Runs
from .reader import Reader
from .settings import Settings
from .sources import Source


def read_runs(
    source: Source,
    as_of: Moment | None = None,
    columns: Mapping[str, str | None] | None = None,
    statuses: Mapping[Any, str] | None = None,
    timezone: str | None = None,
    *,
    since: Moment | Length | None = None,
    units: Mapping[str, str] | None = None,
    rows: str | None = None,
    keep: Iterable[str] | None = None,
    day_first: bool | None = None,
    keep_rates: Mapping[str, float] | None = None,
) -> Runs:
    """Read an export of runs, keeping every run and noting whatever was guessed or repaired.

    Parameters
    ----------
    source : path, DataFrame, Runs, Ibis table, or a list of them
        A path may be a file, a glob, a folder, a zip of exports, or `-` for standard input. Any
        frame that offers the Arrow interface will do. Snapshots from several times are merged.
    as_of : str or timestamp, optional
        When the export was taken. By default, what it says, or else its latest time. An earlier
        time rewinds it.
    columns : dict, optional
        Our names to theirs, as in `{"started_at": "began"}`. None in place of their name
        ignores a column. A name that is not one of ours keeps a column under that name.
    statuses : dict, optional
        Their words to our outcomes, as in `{"PARKED": "open"}`. `withdrawn` censors a run at
        its end, and `skipped` leaves it out.
    timezone : str, optional
        The zone of times that state none, such as `"Europe/Berlin"`.
    since : str, timestamp or timedelta, optional
        Keep only the runs that started since a time, or within a length such as `"7d"`.
        By default all are kept, unless the oldest seem to be only those that lasted.
    units : dict, optional
        The unit of bare numbers in a length of time, as in `{"duration": "ms"}`.
    rows : str, optional
        Where the runs are: a path in JSON such as `"data.builds"`, or a worksheet's name.
    keep : list of str, optional
        Further columns to keep, for `by=` or for a model of your own.
    day_first : bool, optional
        Whether 03/04/2026 is the third of April, where no date in the export shows it.
    keep_rates : dict, optional
        The fraction of each outcome that a sampler kept, as in `{"succeeded": 0.05}`.

    Returns
    -------
    Runs
        Its `schema` shows how the export was read.

    Raises
    ------
    InputError
        The export cannot be read without guessing. The message names the setting that helps.

    Examples
    --------
    >>> import survivorship as sv
    >>> export = [{"State": "done", "took": 90_000}, {"State": "PARKED", "took": 5_000}]
    >>> runs = sv.read_runs(export, statuses={"PARKED": "open"}, units={"duration": "ms"})
    >>> runs.table[["outcome", "duration"]].to_numpy().tolist()
    [['succeeded', 90.0], ['open', 5.0]]
    """
    settings = Settings.of(
        as_of=as_of,
        since=since,
        rows=rows,
        timezone=timezone,
        day_first=day_first,
        keep=keep,
        columns=columns,
        statuses=statuses,
        units=units,
        keep_rates=keep_rates,
    )
    with progress("Reading runs"), no_garbage_collection():
        if type(source).__module__.startswith("ibis."):
            from .database import summarise

            return summarise(source, settings)
        return Reader(settings).read(source)
