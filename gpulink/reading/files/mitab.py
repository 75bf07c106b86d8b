"""PSI-MITAB, as IntAct, BioGRID and DIP publish it: tabs, no quoting, and the two interactors first."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from gpulink.errors import InputError
from gpulink.reading.files.by_line import read_lines
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.tables import Table, table_links

_HEADER = re.compile(r"(?i)#?\s*(?:(?:unique )?id\S* (?:for )?interactor a|uida)\t")
_NEGATIVE = 35  # from MITAB 2.6 on, this column is true if the two were shown not to interact


def mitab_links(text: str, options: Options) -> RawLinks:
    header: list[str] = []
    lines: list[str] = []
    left_out = {"with no partner": 0, "marked as negative": 0}

    def take(line: str) -> None:
        cells = line.split("\t", _NEGATIVE + 1)
        if _HEADER.match(line):
            header[:] = [name.strip() for name in line.lstrip("#").rstrip().split("\t")]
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
        rows = (line.split("\t", place + 1) for line in lines)
        cells = [row[place].strip() if place < len(row) else "" for row in rows]
        return pa.chunked_array([[None if cell in ("", "-") else cell for cell in cells]], pa.large_string())

    def read(places: Sequence[int]) -> list[Any]:
        return list(map(column, places))

    read_lines(text, take)
    width = len(header) or (lines[0].count("\t") + 1 if lines else 2)
    if options.source is None and options.target is None:
        options = replace(options, source=0, target=1)
    table = Table(header or None, width, read, lambda row: f"interaction {row + 1:,}", from_text=True)
    links = table_links(table, options)
    links.notes += [f"left out {n:,} row{'s' * (n != 1)} {why}" for why, n in left_out.items() if n]
    return links
