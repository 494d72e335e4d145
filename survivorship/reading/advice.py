"""What the user is told about a layout: what was guessed, and which times could be named."""

from __future__ import annotations

from .layout import GUESSED, Layout
from .names import is_one_of, listed, mention
from .tally import Tally

#: Numbers under these names are no lengths of time.
_NO_LENGTH = r"\w*(id|code|number|count|index|version)"


def note_guesses(layouts: list[Layout], tally: Tally) -> None:
    """Say in one line which columns were guessed, and which were passed over."""
    guesses = dict.fromkeys(
        f"{role} is {mention(choice.source)}"
        for layout in layouts
        for role, choice in layout.chosen.items()
        if choice.why == GUESSED
    )
    tally.note(len(guesses), f"Columns guessed from their names: {', '.join(guesses)}.")
    for layout in layouts:
        for name, role in layout.misfits.items():
            tally.note(
                role not in (*layout.chosen, "created_at"),
                f"Column {mention(name)} does not look like {role}, and was not used.",
            )


def missing_times(layout: Layout) -> dict[str, list[str]]:
    """The roles that a sheet lacks for timing its runs, with the columns that could fill each."""
    has_start = not {"started_at", "created_at"}.isdisjoint(layout.chosen)
    has_end = not {"ended_at", "duration", "_duration"}.isdisjoint(layout.chosen)
    if has_start and has_end:
        return {}
    times = layout.columns_like("started_at")
    lengths = [
        name
        for name in layout.columns_like("duration")
        if name not in (*times, *layout.others) and not is_one_of(name, _NO_LENGTH)
    ]
    lacking = {"started_at": not has_start, "ended_at": not has_end, "duration": not has_end}
    candidates = {"started_at": times, "ended_at": times, "duration": lengths}
    return {role: names for role, names in candidates.items() if lacking[role] and names}


def note_missing_times(layout: Layout, tally: Tally) -> None:
    missing = missing_times(layout)
    layout.missing = missing
    offers = "; ".join(f"{role} could be {listed(names, 5)}" for role, names in missing.items())
    role = next(iter(missing), "")
    tally.note(
        len(missing),
        f"Some times were not found: {offers}. "
        f"Name each, as in columns={{'{role}': ...}} (--column {role}=NAME).",
    )
