"""One export, saved in every way, reads the same. A broken one is refused."""

import gzip
import json
import math
import random
import zipfile

import pandas as pd
import pytest
from support.exports import FIXTURES, written
from support.mangling import mangled, retyped

import survivorship as sv
from survivorship.reading.sources import limits
from survivorship.teaching.fleet import simulate

CLEAN = (FIXTURES / "awkward" / "one-young-open-run.csv").read_text()
FRAME = pd.read_csv(FIXTURES / "awkward" / "one-young-open-run.csv")
RECORDS = json.loads(FRAME.to_json(orient="records"))
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
HEADER, _, BODY = CLEAN.partition("\n")


def essence(runs):
    return (
        runs.table[["run_id", "outcome", "started_at", "duration"]].astype(str).to_numpy().tolist()
    )


EXPECTED = essence(sv.read_runs(FRAME))


def respelled(spell):
    times = {
        name: pd.to_datetime(FRAME[name]).map(spell, na_action="ignore")
        for name in ("started_at", "ended_at")
    }
    return FRAME.assign(**times).to_csv(index=False)


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", ", "),
    "quoted and spaced": "\n".join(
        ", ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()
    ),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "title": "Runs of October\nStatus,all\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\nr3", "\n\n  \n,,,\nr3") + ",,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace("Z,\n", "Z\n"),
    "fenced": f"```csv\n{CLEAN}```",
    "other headers": "Run ID,STATE,Start Time,finishedAt\n" + BODY,
    "joined with cat": CLEAN.replace("\nr3", f"\n{HEADER}\nr3"),
    "total row": CLEAN + "Total,,,\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "json lines": LINES,
    "json array": json.dumps(RECORDS, indent=2),
    "pages in an array": json.dumps([{"items": RECORDS[:4]}, {"items": RECORDS[4:]}]),
    "pages in a row": json.dumps({"data": RECORDS[:4]}, indent=1)
    + json.dumps({"data": RECORDS[4:]}),
    "log lines first": "[2026-10-19T12:00:00] {plugins.py:37} INFO - ready\n" + json.dumps(RECORDS),
    "epoch seconds": respelled(lambda t: t.timestamp()),
    "epoch milliseconds": respelled(lambda t: str(t.value // 10**6)),
    "epoch nanoseconds": respelled(lambda t: str(t.value)),
    "spreadsheet days": respelled(lambda t: t.timestamp() / 86400 + 25569),
    "offsets": respelled(lambda t: t.tz_convert("Asia/Kolkata").strftime("%Y-%m-%d %H:%M:%S %z")),
    "nanoseconds": respelled(lambda t: t.strftime("%Y-%m-%dT%H:%M:%S.000000000Z")),
    "day first": respelled(lambda t: t.strftime("%d.%m.%Y %H:%M")),
    "month first": respelled(lambda t: t.strftime("%m/%d/%y %I:%M %p")),
    "month names": respelled(lambda t: t.strftime("%a, %d %b %Y %H:%M:%S GMT")),
    "slashes": respelled(lambda t: t.strftime("%Y/%m/%d %H:%M:%S UTC")),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_reads_the_same(form, tmp_path):
    assert essence(sv.read_runs(written(tmp_path, SAVED[form], "export"))) == EXPECTED


def test_parquet_and_workbooks(tmp_path):
    typed = FRAME.assign(
        **{n: pd.to_datetime(FRAME[n]).dt.tz_convert(None) for n in ("started_at", "ended_at")}
    )
    typed.astype({"status": "category"}).to_parquet(tmp_path / "runs.parquet")
    with pd.ExcelWriter(tmp_path / "runs.xlsx") as book:
        pd.DataFrame({"about": ["an export"]}).to_excel(book, sheet_name="Cover")
        typed.to_excel(book, sheet_name="Runs", startrow=3, index=False)
    assert essence(sv.read_runs(tmp_path / "runs.parquet")) == EXPECTED
    assert essence(sv.read_runs(tmp_path / "runs.xlsx")) == EXPECTED


def test_several_files_and_a_glob(tmp_path):
    FRAME[:6].assign(version="a").to_csv(tmp_path / "part1", index=False)
    FRAME[6:].to_json(tmp_path / "part2", orient="records")
    assert essence(sv.read_runs(tmp_path / "part*")) == EXPECTED
    assert essence(sv.read_runs([tmp_path / "part1", tmp_path / "part2"])) == EXPECTED


def test_a_field_deep_in_a_long_file_is_not_lost(tmp_path):
    records = json.loads(simulate(5000).export.to_json(orient="records", date_format="iso"))
    plain = sv.read_runs(written(tmp_path, "\n".join(map(json.dumps, records))))
    records[2500]["weight"] = 20
    weighted = sv.read_runs(written(tmp_path, "\n".join(map(json.dumps, records))))
    assert essence(weighted) == essence(plain)
    assert weighted.table.weight.sum() == 5019


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (HEADER + "\n", "no runs"),
        ("[]", "no rows"),
        ("id,started_at\n1,2026-10-19\n", "no status column"),
        (CLEAN[:-30], "cut off"),
        (CLEAN[: CLEAN.index("10:33:00Z") + 5], "cut off"),
        (CLEAN.replace("r3", '"r3'), "quoting"),
        (CLEAN.replace("r3,", "r3,extra,"), "line 5"),
        (LINES[:-20], "cut off"),
        (json.dumps(RECORDS)[:-1], "cut off"),
        (gzip.compress(CLEAN.encode())[:-20], "cut off"),
        (b"PAR1 and no more", "cut off"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("[" * 5000 + "]" * 5000, "nested deeper"),
        (CLEAN.replace("2026-10-19T09:10:00Z", "soon"), "line 3: 'soon'"),
        (CLEAN.replace("2026-10-19T09:10:00Z", "09:10"), "not a time"),
        (
            CLEAN.replace("T", " ")
            .replace("Z", " CEST")
            .replace("ABOR ED", "ABORTED")
            .replace(" IMED-OU ", "TIMEOUT"),
            "zone",
        ),
        ("status,status\nok,failed\n", "same name"),
        ('status,duration\nok,"1,234"\n', "two ways"),
        ("status,weight\nok,-1\n", "from 0 up"),
        ("status,count\nok,\nfailed,2\n", "blank"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_broken_input_is_refused_with_its_cause(text, cause, tmp_path):
    with pytest.raises(sv.InputError, match=cause) as refusal:
        sv.read_runs(written(tmp_path, text))
    assert "runs.csv" in str(refusal.value)


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_BYTES", 2**16)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2**22)
    for path in (
        written(tmp_path, gzip.compress(b"status\n" + b"ok\n" * 2**21)),
        tmp_path / "book.xlsx",
    ):
        with pytest.raises(sv.InputError, match="unpacks past the limit"):
            sv.read_runs(path)
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    with pytest.raises(sv.InputError, match="larger than the limit"):
        sv.read_runs(written(tmp_path, CLEAN))


def outcome_of(path):
    try:
        rate = sv.success_rate(sv.read_runs(path))
    except sv.InputError:
        return "refused"
    assert 0 <= rate.started <= rate.best_case <= 1
    if math.isnan(rate.estimate):
        assert rate.counts["open"] > 0  # only open runs can leave it undefined
    else:
        assert rate.started - 1e-9 <= rate.estimate <= rate.best_case + 1e-9
    return "read"


@pytest.mark.parametrize(
    "name", ["csv", "json lines", "gzip", "prefect-rest.json", "temporal.json", "airflow-cli.json"]
)
def test_a_mangled_export_gives_a_result_or_an_input_error(name, tmp_path):
    rng, path = random.Random(name), FIXTURES / "recorded" / name
    whole = json.loads(path.read_text())[:6] if path.exists() else None
    data = SAVED.get(name, json.dumps(whole) if whole else CLEAN)
    seen = set()
    for turn in range(80):
        by_type = whole and turn % 2
        text = (
            json.dumps(retyped(whole, rng))
            if by_type
            else mangled(data.encode() if isinstance(data, str) else data, rng)
        )
        seen.add(outcome_of(written(tmp_path, text)))
    assert seen == {"read", "refused"}


@pytest.mark.parametrize("form", ["csv", "parquet", "json"])
def test_a_row_is_empty_only_if_its_unread_columns_are_too(form, tmp_path):
    def read(owner):
        rows = 20_000  # enough for JSON Lines to be read as a table
        frame = pd.DataFrame({"status": ["ok"] * rows + [None], "owner": ["team"] * rows + [owner]})
        options = {"orient": "records", "lines": True} if form == "json" else {"index": False}
        getattr(frame, f"to_{form}")(tmp_path / "runs", **options)
        return sv.read_runs(tmp_path / "runs")

    assert len(read(None)) == 20_000
    with pytest.raises(sv.InputError, match=r"unknown status \(blank\)"):
        read("team")


def test_a_build_number_is_not_a_comment(tmp_path):
    assert len(sv.read_runs(written(tmp_path, "id,status\n#1,ok\n# a remark\n#3,failed\n"))) == 2
    with pytest.raises(sv.InputError, match=r"line 3: unknown status \(blank\)"):
        sv.read_runs(written(tmp_path, "id,status\n#1,ok\n#2\n#3,failed\n"))


def test_rewinding_counts_the_rows_that_it_leaves_out():
    times = ["2026-01-01T09:00Z", "2026-01-03T09:00Z", "2026-01-04T09:00Z", None]
    runs = sv.read_runs(
        pd.DataFrame({"status": "ok", "started_at": times, "ended_at": times}), as_of="2026-01-02"
    )
    assert len(runs) == 1
    assert "leaves out 2 later rows and 1 with no time." in runs.notes[0]
