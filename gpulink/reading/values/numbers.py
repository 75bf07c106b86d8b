"""Reads numbers as people and spreadsheets write them, and checks weights."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import is_array
from gpulink.reading.values.cells import BadCell, Place, Spellings, cast, plain_cells

_NOT_A_WEIGHT = "is not above 0 and finite, as every weight must be"
_GROUP_MARKS = r" '\x{a0}\x{202f}\x{2019}"
# A unit is dropped only if the whole column has the same one.
_UNIT = r"^[$€£¥]\s*|\s*[$€£¥%]$"


def _pattern(decimal_mark: str, group_mark: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group_mark}{_GROUP_MARKS}][0-9]{{3}})+"
    return rf"^[+-]?(?:(?:{whole})(?:[{decimal_mark}][0-9]*)?|[{decimal_mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


def weights_of(column: Any, place: Place, advice: str = "") -> Any:
    """Return a column as float64 weights, on the device that holds it. `advice` says how to drop a row."""
    try:
        weights = as_numbers(plain_cells(column))
        if len(weights) and not (weights.min() > 0 and weights.max() < math.inf):
            row = int((~((weights > 0) & (weights < math.inf))).argmax())
            value = float(weights[row])
            raise BadCell(row, int(value) if value.is_integer() else value, _NOT_A_WEIGHT + advice)
    except BadCell as bad:
        raise bad.error("weight", place) from None
    return weights


def weight_of(word: str) -> float:
    """Return the weight that a word of a graph format spells. The caller adds the line to any error."""
    try:
        weight = float(word)
    except ValueError:
        raise InputError(f"the weight {word!r:.80} is not a number") from None
    if not 0 < weight < math.inf:
        raise InputError(f"the weight {word:.80} {_NOT_A_WEIGHT}")
    return weight


def as_numbers(cells: Any) -> Any:
    """Return what `plain_cells` gave as float64. Lengths of time become seconds."""
    import pyarrow as pa

    if is_array(cells):
        return cells.astype(np.float64, copy=False)
    if not len(cells):
        return np.empty(0)
    if pa.types.is_duration(cells.type):
        return cells.to_numpy() / np.timedelta64(1, "s")
    if pa.types.is_temporal(cells.type):
        raise BadCell(0, str(cells[0]), "is not a number")
    plain = cast(cells, pa.float64())
    return _local_numbers(Spellings(cells)) if plain is None else plain.to_numpy()


def is_number(cell: Any) -> bool:
    """Return whether the one cell of a column of text is a number, with either decimal mark."""
    try:
        as_numbers(cell)
    except BadCell as bad:
        return bad.fault != "is not a number"
    return True


def _local_numbers(spellings: Spellings) -> Any:
    """Read numbers with decimal commas, marks between thousands or a unit. All must agree on the marks."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text = pc.utf8_trim_whitespace(spellings.distinct)
    units = pc.unique(pc.replace_substring_regex(text, "[^$€£¥%]", "")).to_pylist()
    if len(units) == 1:
        text = pc.replace_substring_regex(text, _UNIT, "")
    with_point, with_comma = (
        pc.match_substring_regex(text, _pattern(*marks)).to_numpy(zero_copy_only=False)
        for marks in (".,", ",.")
    )
    if not (readable := with_point | with_comma).all():
        raise spellings.fault(int(readable.argmin()), "is not a number")

    def values(decimal_mark: str, group_mark: str) -> Any:
        bare = pc.replace_substring_regex(text, f"[{group_mark}{_GROUP_MARKS}]", "")
        return pc.replace_substring(bare, decimal_mark, ".").cast(pa.float64()).to_numpy()

    readings = [values(*marks) for marks, fits in ((".,", with_point), (",.", with_comma)) if fits.all()]
    if not readings:
        earlier, later = sorted((int(with_point.argmin()), int(with_comma.argmin())))
        other = spellings.distinct[earlier].as_py()
        raise spellings.fault(later, f"has another decimal mark than {other!r:.40}: write them alike")
    if (differs := readings[0] != readings[-1]).any():
        at = int(differs.argmax())
        low, high = sorted(reading[at] for reading in readings)
        raise spellings.fault(at, f"could be {low:g} or {high:.0f}: write the column's numbers like those")
    return (readings[0] / 100 if units == ["%"] else readings[0]).take(spellings.of_row)
