"""The `survivorship` command. It parses arguments and prints; the library does the rest."""

import atexit
import gc
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

import survivorship as sv

from .errors import InputError, quoted

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[FILE]...",
        help="Exports, globs, folders or zips, or - for standard input. Without one, bundled data.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
By = Annotated[str | None, _option("COLUMN", "Also answer for each label of this column.")]
Target = Annotated[str | None, _option("RATE", "A target success rate, for the error budget.")]

# How to read an export. Each is a keyword of read_runs.
SettingsFile = Annotated[
    Path | None, _option("FILE", "A TOML file of read_runs's keywords. Options add to it.")
]
AsOf = Annotated[str | None, _option("TIME", "When the export was taken. An earlier time rewinds.")]
Since = Annotated[
    str | None, _option("WHEN", "Only runs that started since a time, or within a length: 7d.")
]
Columns = Annotated[
    list[str] | None, _option("OURS=THEIRS", "Name a column, or with OURS= ignore it. Repeatable.")
]
Statuses = Annotated[list[str] | None, _option("WORD=OUTCOME", "Map a status word. Repeatable.")]
Units = Annotated[
    list[str] | None, _option("COLUMN=UNIT", "The unit of a length, as in duration=ms. Repeatable.")
]
Rows = Annotated[str | None, _option("PATH", "Where the runs are: a JSON path or a worksheet.")]
Keep = Annotated[list[str] | None, _option("COLUMN", "Keep a further column. Repeatable.")]
Timezone = Annotated[str | None, _option("ZONE", "The zone of times that state none.")]
DayFirst = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="How to read 03/04/2026.", show_default=False),
]
KeepRates = Annotated[
    list[str] | None, _option("OUTCOME=RATE", "The share that a sampler kept. Repeatable.")
]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        _print(f"survivorship {sv.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """How often your jobs and AI agents really succeed."""


@app.command()
def report(
    context: typer.Context,
    files: Files = None,
    by: Annotated[
        list[str] | None, _option("COLUMN", "Also rank the labels of this column. Repeatable.")
    ] = None,
    as_json: Json = False,
    as_markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a pull request or a chat.")
    ] = False,
    html: Annotated[Path | None, _option("OUT", "Also write a self-contained page.")] = None,
    fail_under: Annotated[
        str | None, _option("RATE", "Exit with 1 unless the estimate reaches this: 0.9 or 90%.")
    ] = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 if there is an alarm.")
    ] = False,
    launched: Annotated[
        int | None, _option("N", "How many runs were launched, from an outside count.")
    ] = None,
    target: Target = None,
    within: Annotated[str | None, _option("TIME", "The forecast's horizon, such as 30min.")] = None,
    settings: SettingsFile = None,
    as_of: AsOf = None,
    since: Since = None,
    column: Columns = None,
    status: Statuses = None,
    unit: Units = None,
    rows: Rows = None,
    keep: Keep = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    keep_rate: KeepRates = None,
) -> None:
    """Say how often runs succeed, what changed, and what to do first."""
    if as_json and as_markdown:
        raise InputError("--json and --markdown both print the report. Choose one.")
    floor = None if fail_under is None else _rate(fail_under)
    goal = None if target is None else _rate(target)
    columns = list(dict.fromkeys(by or []))
    result = sv.report(
        _read_runs(files, _reading_keywords(context.params), columns),
        columns[0] if len(columns) == 1 else columns or None,
        launched=launched,
        target=goal,
        within=within,
        brief=html is None and not as_json,
    )

    if html is not None:
        result.to_html(html)
    if as_json:
        _print(json.dumps(result.to_dict(), indent=2))
    elif as_markdown:
        # Whatever reads Markdown expects UTF-8, which on Windows a file or a pipe does not get.
        _reconfigure_output(encoding="utf-8")
        _print(result.to_markdown())
    else:
        _print(result)
    _apply_gates(result, floor, fail_on_regression)


def _read_runs(files: list[str] | None, keywords: dict[str, Any], by: list[str]) -> "sv.Runs":
    from .reading.systems.generic import USUAL_FIELDS

    # A column to group by is kept without being named twice.
    already_kept = ("outcome", "phase", *USUAL_FIELDS, *keywords["columns"])
    keywords["keep"] += [column for column in by if column not in already_kept]
    runs = sv.read_runs(files or sv.example("fleet"), **keywords)
    if not files:
        runs.notes.insert(0, "No file was given, so this is the bundled synthetic fleet.")
    return runs


def _apply_gates(result: "sv.Report", floor: float | None, on_regression: bool) -> None:
    """Say on standard error why each gate passed or failed, and exit with 1 if any failed."""
    from .display import gates

    verdicts = []
    if floor is not None:
        verdicts.append(gates.fail_under(result, floor))
    if on_regression:
        verdicts.append(gates.fail_on_regression(result))
    for verdict in verdicts:
        _print(verdict, sys.stderr)
    if not all(verdict.passed for verdict in verdicts):
        raise typer.Exit(1)


@app.command()
def inspect(
    context: typer.Context,
    files: Files = None,
    settings: SettingsFile = None,
    as_of: AsOf = None,
    since: Since = None,
    column: Columns = None,
    status: Statuses = None,
    unit: Units = None,
    rows: Rows = None,
    keep: Keep = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    keep_rate: KeepRates = None,
) -> None:
    """Show how an export is read and, if it cannot be, the settings to fill in."""
    from .display.schema import describe_inspection
    from .reading.inspection import inspect_export

    source = files or sv.example("fleet")
    _print(describe_inspection(inspect_export(source, **_reading_keywords(context.params))))


def _reading_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `read_runs`: those of the settings file, and over them the options."""
    from .reading.settings import read_settings_file

    keywords = read_settings_file(Path(options["settings"])) if options["settings"] else {}
    for name in ("as_of", "since", "rows", "timezone", "day_first"):
        if options[name] is not None:
            keywords[name] = options[name]
    keep_rates = _pairs(options["keep_rate"], "--keep-rate")
    tables: dict[str, dict[str, Any]] = {
        "columns": _pairs(options["column"], "--column"),
        "statuses": _pairs(options["status"], "--status"),
        "units": _pairs(options["unit"], "--unit"),
        "keep_rates": {outcome: _rate(rate) for outcome, rate in keep_rates.items()},
    }
    keywords |= {name: keywords.get(name, {}) | table for name, table in tables.items()}
    keywords["keep"] = [*keywords.get("keep", []), *(options["keep"] or [])]
    return keywords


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
    from .display.answers.budget import TokenBudgetView
    from .result import without_footer
    from .tokens.fields import FIELDS

    kept = {} if by is None or by in FIELDS else {by: by}
    calls = sv.read_calls(files or sv.example("calls"), kept | _pairs(column, "--column"))
    if not files:
        calls.notes.insert(0, "No file was given, so this is the bundled synthetic call log.")
    if by is None and "model" in calls.table and calls.table["model"].nunique() > 1:
        by = "model"
    budget: Any = sv.token_budget(calls, target=_rate(target), price=price)
    groups = None if by is None else sv.token_budget(calls, by, target=_rate(target), price=price)
    if as_json:
        answers = {"token_budget": without_footer(budget)} | (
            {} if groups is None else {"by": without_footer(groups)}
        )
        _print(
            json.dumps({"notes": list(budget.notes), "counts": budget.counts} | answers, indent=2)
        )
    else:
        _print(TokenBudgetView(budget).in_full(groups))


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

    _print(write_course(folder, solutions))


def _pairs(pairs: list[str] | None, option: str) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            raise InputError(f"{option} takes NAME=VALUE, not {quoted(pair)}.")
    return {
        name.strip(): value.strip()
        for name, _, value in (pair.rpartition("=") for pair in pairs or ())
    }


def _print(output: object, stream: TextIO | None = None) -> None:
    """A reader that stops early, as `head` does, is no failure and leaves the exit status alone."""
    stream = stream or sys.stdout
    try:
        print(output, file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _reconfigure_output(encoding: str | None = None) -> None:
    """Have standard output spell out a character that its encoding lacks, and not fail."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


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
    # Python looks for garbage once more as it exits, which takes a tenth of a small report's time.
    atexit.register(gc.freeze)
    _reconfigure_output()
    try:
        app(prog_name="survivorship")
    except InputError as error:
        from .display.text import printable

        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
