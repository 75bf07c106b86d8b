"""One table of `where=` cases, which pandas and cuDF must both answer as listed."""

import pandas as pd
import pytest

import gpulink as gl

DAYS = pd.to_datetime(["2020-01-30", "2020-01-31", "2020-02-01", None])
MOMENTS = pd.to_datetime(["2020-01-30 09:00", "2020-01-31 09:00", "2020-01-31 18:00", None])
TRUTHS = [True, False, True, False]

# Each case has a column `x` of four rows, a condition, and the rows that pass or the words of the error.
CASES = [
    (DAYS, "x <= 2020-01-31", [0, 1]),
    (DAYS, "x == 2020-01-31", [1]),
    (DAYS, "x > 2020-01-31", [2]),
    (DAYS, "x > 2021-01-01", "runs from '2020-01-30' to '2020-02-01'"),
    (MOMENTS, "x >= 2020-01-31", [1, 2]),
    (MOMENTS, "x <= 2020-01-31 09:00:00", [0, 1]),
    (MOMENTS.tz_localize("Europe/Paris"), "x > 2020-01-31 12:00", [2]),
    (["2020-01-30", "2020-01-31", "NA", None], "x <= 2020-01-31", [0, 1]),
    (["2020-01-30", "31/01/2020", "", None], "x <= 2020-01-31", "holds '31/01/2020'"),
    (TRUTHS, "x == true", [0, 2]),
    (TRUTHS, "x != TRUE", [1, 3]),
    (TRUTHS, "x == 0", [1, 3]),
    (pd.array([True, False, None, True], "boolean"), "x == True", [0, 3]),
    (pd.array(TRUTHS, "boolean"), "x == false", [1, 3]),
    (["TRUE", "false", " true", None], "x == True", [0, 2]),
    (["1", "NA", "3.5", None], "x >= 1", [0, 2]),
    (["0,5", "-", "1,25", ""], "x > 1", [2]),
    (["1", "many", "3", "4"], "x > 2", "holds 'many', which is not a plain number"),
    (pd.array([1, 2, 3, 4], "Int64"), "x > 2", [2, 3]),
    (pd.array([1, None, 3, 4], "Int64"), "x != 3", [0, 3]),
    (pd.array([0.5, None, 3, 4], "Float64"), "x < 4", [0, 2]),
    ([0.5, None, 3, 4], "x != 3", [0, 3]),
    ([1, 2, 3, 4], "x == a", "holds numbers"),
    (["a", " a ", "", None], "x == a", [0, 1]),
    (["a", "b", "", None], "x != a", [1, 2, 3]),
    (["a", "b", "", None], "x == ''", [2, 3]),
    (["a", "b", "", None], "x < 'b'", [0]),
    (pd.array(["a", "b", None, "a"], "string"), "x == a", [0, 3]),
    (pd.Categorical(["a", "b", None, "a"]), "x != b", [0, 2, 3]),
    (pd.Categorical([1, 2, 3, 2]), "x >= 2 and source < 3", [1, 2]),
]


def check_where_cases(convert):
    """Run each case on the frame that `convert` makes of a pandas frame."""
    for column, condition, expected in CASES:
        frame = convert(pd.DataFrame({"source": range(4), "target": 9, "x": column}))
        if isinstance(expected, str):
            with pytest.raises(gl.InputError, match=expected):
                gl.Graph(frame, where=condition)
        else:
            kept = gl.Graph(frame, where=condition).links()["source"].to_numpy().tolist()
            assert kept == expected, f"{condition} on {list(column)} keeps {kept}"
