"""Reads files that list nodes, with one name on each line."""

from __future__ import annotations

import pyarrow as pa

from gpulink.errors import InputError, held_notices, notice
from gpulink.graph import Graph, node_ids
from gpulink.reading.files.content import decode, load, name_of
from gpulink.reading.headers import is_column_word
from gpulink.text import printable, unguard_formulas


def read_names(graph: Graph, path: str, side: int) -> list[str]:
    """Return the file's names. A line that looks like a comment or a header counts only if it is a node."""
    try:
        text, _, notes = decode(load(path, None).data, None, remedy="if that is wrong, save it as UTF-8")
    except InputError as error:
        raise InputError(f"{name_of(path)}: {error}") from None
    for note in notes:
        notice(printable(f"{name_of(path)}: {note}"))
    lines = [_unquoted(line.strip()) for line in text.splitlines() if line.strip()]
    names: list[str] = []
    for name in unguard_formulas(pa.array(lines, pa.large_string())).to_pylist():
        may_be_comment_or_header = name.startswith("#") or (not names and is_column_word(name))
        with held_notices():
            if not may_be_comment_or_header or node_ids(graph, name, side, "skip").size:
                names.append(name)
    if not names:
        raise InputError(f"{name_of(path)}: it lists no nodes")
    return names


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if is_quoted else cell
