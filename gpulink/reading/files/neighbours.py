"""Formats whose rows list a node and its neighbours: Cytoscape's SIF, and adjacency lists."""

from __future__ import annotations

import re
from collections.abc import Iterable

from gpulink.errors import InputError
from gpulink.reading.columns import as_column
from gpulink.reading.files.dialect import filled, lines_of, sample, split
from gpulink.reading.headers import is_sure_header
from gpulink.reading.limits import require_short_lines
from gpulink.reading.links import Options, RawLinks


def sif_links(text: str, options: Options) -> RawLinks:
    """Read rows `node relation neighbour...`. The separator is a tab if the file has any, else a space."""
    require_short_lines(text)
    separator = "\t" if "\t" in text else None

    def rows() -> Iterable[list[str]]:
        for number, line in enumerate(lines_of(text), start=1):
            cells = filled(line[0].split(separator))
            if not cells or re.match(r"#(\s|$)", cells[0]):
                continue
            if number == 1 and len(cells) == 3 and is_sure_header(cells[::2]):
                continue
            if len(cells) == 2 or not cells[0] or "" in cells[2:]:
                raise InputError(
                    f"line {number:,} lacks one end of its link: SIF rows are `node relation node`"
                )
            yield cells[:1] + cells[2:]

    return listed_links(rows())


def adjlist_links(text: str, options: Options) -> RawLinks:
    require_short_lines(text)
    dialect = sample(text).dialect
    lines = (line[0] for line in lines_of(text) if not line[0].lstrip().startswith("#"))
    rows = ([cell for cell in split(line, dialect.separator) if cell] for line in lines)
    links = listed_links([cells[0].removesuffix(":") or ":", *cells[1:]] for cells in rows if cells)
    links.mirrored = True
    return links


def listed_links(rows: Iterable[list[str]]) -> RawLinks:
    """Return the links of rows that each hold a node and then its neighbours."""
    sources: list[str] = []
    targets: list[str] = []
    alone: list[str] = []
    for node, *neighbours in rows:
        sources += [node] * len(neighbours)
        targets += neighbours
        if not neighbours:
            alone.append(node)
    return RawLinks(
        as_column(sources), as_column(targets), isolated=as_column(alone) if alone else None, from_text=True
    )
