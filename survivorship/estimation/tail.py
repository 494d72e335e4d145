"""What becomes of the runs that outlast every age seen.

The life table stops at the oldest age, with some share of runs still going. Calling them dead is
right when runs hang, and wrong when the export covers only a short window. So we look at how fast
endings were thinning out, and continue that as a geometric series.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import largest
from .life_table import LifeTable

#: The series must converge, so endings are taken to thin by at least a tenth with each doubling.
SLOWEST_DECAY = 0.9
#: When asking how soon the tail ends, it is spread over at least this decay.
FASTEST_DECAY = 0.1
#: An age is well seen if this many runs have reached it.
WELL_SEEN = 5
#: An open run is a stray if it is this many times older than that and than the last ending.
OPEN_STRAY = 1.5
#: An ending is evidence. To be a stray it must be this many times older, and stand for many runs.
ENDED_STRAY = 6
MANY_RUNS = 30
#: A share above this is most of the runs. Rounding may put exactly half a shade above 0.5.
HALF = 0.5 + 1e-9


@dataclass(frozen=True)
class Tail:
    """The runs still going at `age`, and their fate. All shares are of all runs."""

    age: float
    #: S(age), the share still going.
    unresolved: float
    #: Our guess at the share that will still end. The rest of the unresolved runs hang for ever.
    ending: float
    #: The share that will still succeed: our guess, and at most. At least, it is zero.
    successes: float
    most_successes: float
    #: What ends in each doubling of age, over what ended in the doubling before.
    decay: float
    #: Whether most runs are unresolved, or none has succeeded. Silence is then no sign of death.
    may_be_slow: bool

    def share_arriving(self, ages: np.ndarray | float, until: np.ndarray | float) -> np.ndarray:
        """Of the endings to come for runs now at `ages`, the share that comes by the age `until`.

        It is 1 - decay ** doublings, counting doublings from where the run enters the tail.
        """
        entry = np.maximum(ages, max(self.age, 1e-9))
        doublings = np.log2(np.maximum(until / entry, 1.0))
        return 1 - max(self.decay, FASTEST_DECAY) ** doublings


def where_the_tail_begins(table: LifeTable, well_seen: float, runs: float) -> float:
    """The oldest age, unless a few strays would then decide the fate of many runs.

    Fewer than five of the `runs` are older than the age `well_seen`, and they inherit the weight
    of all that were censored before them. If what they inherit is more than a margin of
    error, the tail begins where the endings stop. One three-day-old zombie then does not
    prove that the runs of the last hour have hung.

    Here 300 open runs are an hour old, 100 ended within that hour, and one is 72 hours old:

    >>> from .life_table import CENSORED, SUCCEEDED
    >>> hours, event = np.array([0.5, 1.0, 72.0]), np.array([SUCCEEDED, CENSORED, CENSORED])
    >>> table = LifeTable(hours, event, weight=np.array([100.0, 300.0, 1.0]))
    >>> where_the_tail_begins(table, well_seen=1.0, runs=401)
    1.0
    """
    late = slice(int(table.slots_passed(well_seen)), None)
    ages = table.time[late]
    if not len(ages):
        return well_seen
    oldest = float(ages[-1])
    runs_stood_for = table.mass_per_weight[late] * table.at_risk[0]
    is_stray_ending = (ages > ENDED_STRAY * well_seen) & (runs_stood_for > MANY_RUNS)
    last_ending = largest(ages, (table.events[late] > 0) & ~is_stray_ending, default=well_seen)
    if oldest <= OPEN_STRAY * last_ending:
        return oldest

    own_share = largest(table.at_risk[late], ages > last_ending, default=0.0) / table.at_risk[0]
    inherited = table.survival_at(last_ending) - own_share
    margin_of_error = 1 / np.sqrt(runs)  # two standard errors of a share of one half
    return last_ending if inherited > margin_of_error else oldest


def read_tail(
    table: LifeTable, success_incidence: np.ndarray, age: float, timeout: float = np.inf
) -> Tail:
    """The tail past `age`, from the last two doublings of age before it.

    If the shares a and b ended in (age/4, age/2] and (age/2, age], the decay is r = b / a, and
    b·r + b·r² + ... = b·r / (1 - r) will still end. They succeed as often as b did.

    `timeout` is a limit that no run has finished after. What outlived it is not expected to end.

    While most runs are unresolved, they may all be slow, so at most they all succeed. If no success
    has had time to arrive, the data favour neither end, and the guess is half of them.
    """
    slots = table.slots_passed(np.array([age / 4, age / 2, age]))
    going = table.read_after(table.survival, slots, before=1.0)
    going_at_quarter, going_at_half, unresolved = going.tolist()
    _, succeeded_at_half, succeeded = table.read_after(success_incidence, slots).tolist()
    ended_before = going_at_quarter - going_at_half
    ended_last = going_at_half - unresolved
    succeeded_last = succeeded - succeeded_at_half

    decay = SLOWEST_DECAY
    if ended_before > 0:
        decay = min(ended_last / ended_before, SLOWEST_DECAY)
    ending = min(unresolved, _rest_of_series(ended_last, decay)) if age < timeout else 0.0
    most = min(unresolved, _rest_of_series(ended_last, SLOWEST_DECAY))
    success_share = min(succeeded_last / ended_last, 1.0) if ended_last > 0 else 0.0

    no_success_yet = succeeded == 0 and unresolved > 0 and age < timeout
    may_be_slow = unresolved > HALF or no_success_yet
    if may_be_slow:
        most = unresolved
    if no_success_yet:
        ending = unresolved
        success_share = 0.5
    return Tail(age, unresolved, ending, ending * success_share, most, decay, may_be_slow)


def _rest_of_series(last: float, decay: float) -> float:
    return last * decay / (1 - decay)
