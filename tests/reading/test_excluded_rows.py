"""Rows that `where=` leaves out, and conditions that leave out every row."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpulink as gl
from tests.support.reading import links_of, undirected

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

ROWS = [(1, 2, 900), (2, 3, 800), (3, 4, 900), (1, 3, 700)]
LINKS = undirected(row[:2] for row in ROWS)
TEXT = "source,target,score\n" + "".join(f"{a},{b},{score}\n" for a, b, score in ROWS)

MIXED = """source,target,kind,score,day
a,b,physical,0.25,2020-03-01
b,c,physical,0.75,2019-01-31
c,d,genetic,,
"""


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "row",
    [
        "1,,5",
        ",1,5",
        "#N/A,1,5",
        "1,#REF!,5",
        "1,1.23457E+18,5",
        "1,1.0,5",
        "1",
        "1,4",
        "1,4,#DIV/0!",
        "Total,,5",
        "1,4,5,remark",
    ],
)
def test_an_excluded_row_of_a_file_causes_no_error(row, separator):
    text = f"{TEXT}{row}\n".replace(",", separator)
    assert links_of(gl.read(io.StringIO(text), where="score > 500")) == LINKS


def test_a_row_of_a_wrong_length_is_an_error_only_if_it_may_pass():
    with pytest.raises(gl.InputError, match="line 6 has 4 fields"):
        gl.read(io.StringIO(TEXT + "1,000,4,900\n"), where="score > 500")
    text = "".join(f"{a} {b} {score} x\n" for a, b, score in ROWS) + "New York\n7 8 y\n"
    graph = gl.read(io.StringIO(text), where="2 > 500")
    assert (links_of(graph), graph.cleaning.filtered) == (LINKS, 2)


@pytest.mark.parametrize("end", [None, np.nan, 1.5, 1e300, [1]])
def test_an_excluded_row_of_a_frame_causes_no_error(end):
    frame = pd.DataFrame([*ROWS, (1, end, 5)], columns=["source", "target", "score"])
    assert links_of(gl.Graph(frame, where="score > 500")) == LINKS
    with pytest.raises(gl.InputError):
        gl.Graph(frame, where="score > 0")


def test_a_dash_for_every_id_is_an_error_only_in_a_row_that_passes():
    ends = [f"{kind} Interactor {end}" for kind in ("Entrez Gene", "BioGRID ID") for end in "AB"]
    text = "\t".join([*ends, "Score"]) + "\n1\t2\t11\t12\t9\n2\t3\t12\t13\t9\n3\t-\t13\t-\t1\n"
    assert gl.read(io.StringIO(text), where="Score > 5").n_links == 2
    with pytest.raises(gl.InputError, match="line 4"):
        gl.read(io.StringIO(text), where="Score > 0")


def test_a_short_row_of_a_list_is_an_error_only_if_it_passes():
    assert links_of(gl.Graph([*ROWS, (4,), (1, 4)], where="2 > 500")) == LINKS
    with pytest.raises(gl.InputError, match=r"row 4 .* lacks"):
        gl.Graph([*ROWS, (4,)], source=0, target=1, where="0 > 0")


def test_rows_of_arrow_string_views_can_be_excluded():
    source, target = (pa.array(names, pa.string_view()) for names in (["a", "b"], ["b", None]))
    table = pa.table({"source": source, "target": target, "score": [9, 1]})
    assert links_of(gl.Graph(table, where="score > 5")) == undirected(["ab"])


@pytest.mark.parametrize("test", ["score > 0.5", "day < 2020-01-01"])
def test_an_unreadable_cell_is_an_error_only_if_it_decides_its_row(test):
    def read(where):
        return links_of(gl.read(io.StringIO(MIXED + "d,e,other,unknown,unknown\n"), where=where))

    assert read(f"{test} and kind == physical") == undirected(["bc"])
    assert read(f"{test} or kind == other") == undirected(["bc", "de"])
    with pytest.raises(gl.InputError, match="holds 'unknown'"):
        read(f"{test} and kind != genetic")


@pytest.mark.parametrize(
    ("where", "shown"),
    [
        ("score >= 700", "column 'score' runs from 0.25 to 0.75"),
        ("day > 2021-01-01", "column 'day' runs from '2019-01-31' to '2020-03-01'"),
        ("kind == Physical", "column 'kind' holds 'physical', 'genetic'"),
        ("score > 0.3 and score < 0.4", "column 'score' runs from 0.25 to 0.75"),
        (
            "score > 0 and source == c",
            "column 'score' runs from 0.25 to 0.75; column 'source' holds 'a', 'b', 'c'",
        ),
    ],
)
def test_the_error_shows_the_range_if_no_row_passes(where, shown):
    for data in (io.StringIO(MIXED), pd.read_csv(io.StringIO(MIXED))):
        with pytest.raises(gl.InputError) as error:
            gl.Graph(data, where=where)
        assert str(error.value).endswith(f"no row passes where=: {shown}")


def test_the_range_of_a_column_on_a_device(device):
    columns = dict(
        zip(("source", "target", "score"), map(device.asarray, np.array(ROWS).T.copy()), strict=True)
    )
    with pytest.raises(gl.InputError, match=r"runs from 700 to 900$"):
        gl.Graph(columns, where="score < 1", device=device)
