"""What the command line writes, in each format, and that gpulink reads it back."""

import csv
import gzip
import io
import json
import random

import numpy as np
import openpyxl
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli import formats
from gpulink.cli.main import main
from gpulink.cli.result import Result
from gpulink.reports import delimited

AWKWARD = [
    *("=1+1", "+1", "-2+3", "@SUM(A1)", "'=quoted", "''", "'plain", "007", "7", "NA", "null", "1e5", "#hash"),
    *("%percent", "a,b", "a;b", "a|b", 'say "hi"', "two words", " padded ", "tab\there", "line\nbreak"),
    *("back\\slash", "Gödel", "北京", "[bold]x[/]", "<b>", "source", "1234567890123456789"),
]
FILES = [
    "out.csv",
    "out.tsv",
    "out.json",
    "out.parquet",
    "out.xlsx",
    "out.csv.gz",
    "out.tsv.bz2",
    "out.csv.zst",
]


def written(frame, format, on_terminal=False):
    file = io.BytesIO()
    formats.write(Result(frame), format, file, on_terminal)
    return file.getvalue().decode()


def ring(names, folder):
    frame = pd.DataFrame({"source": names, "target": names[1:] + names[:1]})
    frame.to_parquet(folder / "ring.parquet")
    return frame, str(folder / "ring.parquet")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "names",
    [
        AWKWARD,
        [-5, 0, 7, 2**63 - 1, 10**15 + 1],
        ["1", "1.0", "1.00", "1e+05"],
        ["a", "a ", " a", "'1.0", "1.0"],
    ],
    ids=["text", "integers", "like floats", "alike"],
)
def test_outputs_read_back_unchanged(tmp_path, name, names):
    frame, path = ring(names, tmp_path)
    out = str(tmp_path / name)
    assert main(["score", path, path, "-i", "CN,Katz(beta=0.05)", "-o", out]) == 0
    assert gl.score(path, out, "PA")[["source", "target"]].values.tolist() == frame.values.tolist()
    assert list(gl.read(out).nodes) == sorted(names)


@pytest.mark.parametrize("seed", range(8))
def test_any_awkward_name_can_come_first(tmp_path, seed):
    names = random.Random(seed).sample(AWKWARD, 4)
    _, path = ring(names, tmp_path)
    assert main(["score", path, path, "-i", "CN", "-o", str(tmp_path / "out.csv")]) == 0
    assert list(gl.read(tmp_path / "out.csv").nodes) == sorted(names)


def test_a_spreadsheet_finds_no_formula(tmp_path, capsys):
    frame, path = ring(AWKWARD, tmp_path)
    main(["score", path, path, "-i", "CN", "-o", str(tmp_path / "out.xlsx")])
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_row=2)]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in frame["source"]]
    main(["score", path, path, "-i", "CN", "-o", str(tmp_path / "out.csv.gz")])
    with gzip.open(tmp_path / "out.csv.gz", "rt", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@\t\r"]
    (said,) = capsys.readouterr().err.splitlines()
    assert "leading '" in said


def test_a_name_like_a_float_is_guarded_only_where_it_would_become_an_integer():
    assert written(pd.DataFrame({"node": ["1.0", "1.5"]}), "csv") == "node\n1.0\n1.5\n"
    assert written(pd.DataFrame({"node": ["1.0", "2"]}), "csv") == 'node\n"\'1.0"\n"2"\n'


@pytest.mark.parametrize("format", ["table", "csv", "tsv", "json"])
def test_a_terminal_gets_no_control_code(format):
    frame = pd.DataFrame(
        {"node\x1b[1m": ["\x1b]0;title\x07", "a\rb", "\x9b2J", "\u202eevil", "\x7f"], "score": 1.0}
    )
    lines = written(frame, format, on_terminal=True).splitlines()
    assert len(lines) == len(frame) + (2 if format == "json" else 1)
    assert all(line.replace("\t", "").isprintable() for line in lines)


@pytest.mark.parametrize("rows", [0, 1, 50])
def test_every_digit_and_row_survives_across_blocks(rows, monkeypatch):
    monkeypatch.setattr(delimited, "CELLS_PER_BLOCK", 21)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "name": pd.array([f"n{i}" if i % 20 else 'é "x"' for i in range(rows)], "str"),
            "count": rng.integers(0, 2**62, rows),
            "score": rng.random(rows) * 10.0 ** rng.integers(-300, 300, rows),
        }
    )
    assert json.loads(written(frame, "json")) == frame.to_dict("records")
    header, *back = csv.reader(io.StringIO(written(frame, "csv")))
    assert header == list(frame)
    assert [[name, int(count), float(score)] for name, count, score in back] == frame.values.tolist()


def test_missing_values_a_named_index_and_names_of_any_type():
    frame = pd.DataFrame(
        {"p1": [np.nan, 0.5], "feature": pd.Categorical([None, "path"]), "node": [(1, 2), 3], "all": None},
        index=pd.Index(["MFI", "LP"], name="index"),
    )
    assert json.loads(written(frame, "json")) == [
        {"index": "MFI", "p1": None, "feature": None, "node": "(1, 2)", "all": None},
        {"index": "LP", "p1": 0.5, "feature": "path", "node": "3", "all": None},
    ]


def test_a_table_lines_up():
    frame = pd.DataFrame(
        {"source": ["北京", "a"], "CN": [12.0, 3.0], "RA": [0.5, 1 / 3], "Katz": [1e-7, 0.0]}
    )
    assert written(frame, "table").splitlines() == [
        "source  CN      RA       Katz",
        "北京    12  0.5000  1.000e-07",
        "a        3  0.3333  0.000e+00",
    ]


def test_what_excel_cannot_hold_is_refused_and_leaves_no_file(tmp_path, monkeypatch, capsys):
    _, path = ring(["a", "b\x1b", "c"], tmp_path)
    command = ["score", path, path, "-i", "CN", "-o", str(tmp_path / "out.xlsx")]
    assert main(command) == 2
    monkeypatch.setattr(formats, "EXCEL_ROWS", 3)
    assert main(command) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert "control codes" in first and "do not fit" in second
    assert [file.name for file in tmp_path.iterdir()] == ["ring.parquet"]
