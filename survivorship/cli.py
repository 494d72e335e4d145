"""The `survivorship` command. It parses arguments and prints; the library does the rest."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import survivorship as sv

from .errors import InputError, quoted

app = typer.Typer(
    help="How often your jobs and AI agents really succeed.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


Files = Annotated[
    list[str] | None,
    typer.Argument(metavar="[FILE]...", help="Exports or globs. Without one, bundled data."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
By = Annotated[str | None, _option("COLUMN", "Also answer for each label of this column.")]
Columns = Annotated[
    list[str] | None, _option("OURS=THEIRS", "Name a column, or with OURS= ignore it. Repeatable.")
]


@app.command()
def report(
    files: Files = None,
    as_of: Annotated[
        str | None, _option("TIME", "When the export was taken. An earlier time rewinds.")
    ] = None,
    by: By = None,
    as_json: Json = False,
    html: Annotated[Path | None, _option("OUT", "Also write a self-contained page.")] = None,
    fail_under: Annotated[
        str | None, _option("RATE", "Exit with 1 unless the estimate reaches this: 0.9 or 90%.")
    ] = None,
    column: Columns = None,
    status: Annotated[
        list[str] | None, _option("WORD=OUTCOME", "Map a status word. Repeatable.")
    ] = None,
    timezone: Annotated[str | None, _option("ZONE", "The zone of times that state none.")] = None,
    day_first: Annotated[
        bool | None,
        typer.Option(
            "--day-first/--month-first", help="How to read 03/04/2026.", show_default=False
        ),
    ] = None,
    keep_rate: Annotated[
        list[str] | None, _option("OUTCOME=RATE", "The share that a sampler kept. Repeatable.")
    ] = None,
    launched: Annotated[
        int | None, _option("N", "How many runs were launched, from an outside count.")
    ] = None,
    target: Annotated[
        str | None, _option("RATE", "A target success rate, for the error budget.")
    ] = None,
    within: Annotated[str | None, _option("TIME", "The forecast's horizon, such as 30min.")] = None,
) -> None:
    """Estimate the true success rate and completion times of runs."""
    from .reading.system import GENERIC

    floor = None if fail_under is None else _rate(fail_under)
    runs = sv.read_runs(
        files or sv.example("fleet"),
        as_of,
        _columns(column, by, {*GENERIC.fields, "outcome", "phase"}),
        _pairs(status, "--status"),
        timezone,
        day_first=day_first,
        keep_rates={
            outcome: _rate(rate) for outcome, rate in _pairs(keep_rate, "--keep-rate").items()
        },
    )
    if not files:
        runs.notes.insert(0, "No file was given, so this is the bundled synthetic fleet.")
    result = sv.report(
        runs, by, launched=launched, target=None if target is None else _rate(target), within=within
    )
    if html is not None:
        result.to_html(html)
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)
    if floor is not None and (result.rate.too_early or not result.rate.estimate >= floor - 1e-12):
        raise typer.Exit(1)


@app.command()
def tokens(
    files: Files = None,
    as_json: Json = False,
    by: By = None,
    column: Columns = None,
    target: Annotated[
        str, _option("RATE", "The share of calls that should finish. By default 99%.")
    ] = "0.99",
    price: Annotated[
        float | None, _option("PRICE", "The price of a million output tokens.")
    ] = None,
) -> None:
    """Find the token cap that lets model calls finish."""
    from .result import without_footer
    from .tokens.calls import FIELDS

    calls = sv.read_calls(files or sv.example("calls"), _columns(column, by, set(FIELDS)))
    if not files:
        calls.notes.insert(0, "No file was given, so this is the bundled synthetic call log.")
    if by is None and "model" in calls.table and calls.table["model"].nunique() > 1:
        by = "model"
    budget: Any = sv.token_budget(calls, target=_rate(target), price=price)
    groups = None if by is None else sv.token_budget(calls, by, target=_rate(target), price=price)
    if as_json:
        answers = {"token_budget": without_footer(budget)} | (
            {} if groups is None else {"by": groups.to_dict()}
        )
        print(
            json.dumps({"notes": list(budget.notes), "counts": budget.counts} | answers, indent=2)
        )
    else:
        print(budget.in_full(groups))


@app.command()
def notebooks(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to write. No file is ever overwritten.")
    ],
    solutions: Annotated[
        bool, typer.Option("--solutions", help="The instructor's copy, with the answers.")
    ] = False,
) -> None:
    """Write the course, with its data, for a learner."""
    from .teaching.handout import write_course

    print(write_course(folder, solutions))


def _pairs(pairs: list[str] | None, option: str) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            raise InputError(f"{option} takes NAME=VALUE, not {quoted(pair)}.")
    return {
        name.strip(): value.strip()
        for name, _, value in (pair.rpartition("=") for pair in pairs or ())
    }


def _columns(pairs: list[str] | None, by: str | None, ours: set[str]) -> dict[str, str | None]:
    """The column to group by is kept without being named twice."""
    kept: dict[str, str | None] = {} if by is None or by in ours else {by: by}
    return kept | {name: theirs or None for name, theirs in _pairs(pairs, "--column").items()}


def _rate(word: str) -> float:
    try:
        rate = float(word.removesuffix("%")) / (100 if word.endswith("%") else 1)
    except ValueError:
        rate = -1.0
    if not 0 <= rate <= 1:
        raise InputError(f"{quoted(word)} is not a rate. Write it like 0.9 or 90%.")
    return rate


def main() -> None:
    """Run the command. Bad input ends in one message and exit status 2."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="survivorship")
    except InputError as error:
        from .display.text import printable

        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
