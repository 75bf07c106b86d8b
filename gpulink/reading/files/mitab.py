"""PSI-MITAB, as IntAct, BioGRID and DIP publish it: tabs, no quoting, and the two interactors first."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from gpulink.errors import InputError
from gpulink.reading.files.by_line import read_lines
from gpulink.reading.files.dialect import split
from gpulink.reading.files.recognition import HEAD_CHARACTERS, MITAB_HEADER
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.tables import Table, table_links

_CONFIDENCE = 14
_NEGATIVE = 35  # from MITAB 2.6 on, this column is true if the two were shown not to interact


def _score(confidence: str) -> str:
    """Return the number in a cell such as `score:0.8`. Of several scores, IntAct's own is taken."""
    found = re.search(r"(?:intact-miscore:|^[^|:]*:(?=[^|]*$))([^|(]+)", confidence)
    return found[1] if found else confidence


def mitab_links(text: str, options: Options) -> RawLinks:
    header: list[str] = []
    lines: list[str] = []
    left_out = {"with no partner": 0, "marked as negative": 0}

    header_pattern = re.compile(MITAB_HEADER)
    heading = header_pattern.search(text, 0, HEAD_CHARACTERS)

    def cells_of(line: str) -> list[str]:
        if heading and (heading[1] != "\t" or '"' in heading[0]):  # a spreadsheet has saved it as CSV
            return split(line, heading[1])
        return line.split("\t")

    def take(line: str) -> None:
        cells = cells_of(line)
        if header_pattern.match(line):
            header[:] = [name.strip().lstrip("# ") for name in cells]
            if len(header) < 2 or not header_pattern.match(f"{header[1]}\t"):
                raise InputError(
                    "MITAB's first two columns are the interactors; to read other columns, pass "
                    'format="edges" (--input-format edges) with source= and target='
                )
        elif line.startswith("#") or not line.strip():
            return
        elif len(cells) < 2 or not (cells[0].strip() and cells[1].strip()):
            raise InputError("a MITAB row starts with two interactors, separated by a tab")
        elif "-" in (cells[0].strip(), cells[1].strip()):
            left_out["with no partner"] += 1
        elif len(cells) > _NEGATIVE and cells[_NEGATIVE].strip().lower() == "true":
            left_out["marked as negative"] += 1
        else:
            lines.append(line)

    def column(place: int) -> Any:
        cells = [row[place].strip() if place < len(row) else "" for row in map(cells_of, lines)]
        if place == _CONFIDENCE and options.has_weights:
            cells = list(map(_score, cells))
        return pa.chunked_array([[None if cell in ("", "-") else cell for cell in cells]], pa.large_string())

    def read(places: Sequence[int]) -> list[Any]:
        return list(map(column, places))

    read_lines(text, take)
    width = len(header) or (lines[0].count("\t") + 1 if lines else 2)
    if options.source is None and options.target is None:
        options = replace(options, source=0, target=1)
    if options.weight is True and width > _CONFIDENCE:
        options = replace(options, weight=_CONFIDENCE)
    table = Table(header or None, width, read, lambda row: f"interaction {row + 1:,}", from_text=True)
    links = table_links(table, options)
    links.notes += [f"left out {n:,} row{'s' * (n != 1)} {why}" for why, n in left_out.items() if n]
    return links
