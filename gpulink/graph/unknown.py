"""Reports names that a graph lacks, in an error or a notice that counts them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from gpulink.device import Array
from gpulink.errors import InputError, nearest, notice, require_choice
from gpulink.graph.graph import Graph
from gpulink.graph.numbering import number
from gpulink.reading.columns import NameColumn, is_device_array, library_of, to_list
from gpulink.reading.tables import take_rows
from gpulink.text import counted, printable

# With "isolated", a task adds the missing nodes to the graph before it looks any name up.
UNKNOWN = ("error", "skip", "isolated")

# Past this many nodes, looking for similar names would delay the error noticeably.
MOST_NODES_SEARCHED = 50_000


class LookUp(NamedTuple):
    """A column of names that was looked up on one side. A name that was not found has the id `n_nodes`."""

    column: NameColumn
    ids: Array
    side: int


def keep_known(graph: Graph, ends: Sequence[LookUp], unknown: str | None, what: str) -> Array:
    """Return a mask of the rows whose names the graph has. Other rows raise, unless `unknown` is "skip".

    `what` is the word for a row in messages. `unknown` is None if the call has no such option to suggest.
    """
    if unknown is not None:
        require_choice("unknown", unknown, UNKNOWN)
    known = ends[0].ids < graph.n_nodes
    for end in ends[1:]:
        known &= end.ids < graph.n_nodes
    if bool(known.all()):
        return known
    rows = f"{len(known) - int(known.sum()):,} of {counted(len(known), what)}"
    nodes = counted(_count_unknown(graph, ends), "node")
    if unknown == "skip":
        notice(f"left out {rows} for naming {nodes} that the graph lacks")
        return known
    row = int((~known).argmax())
    first = next(end for end in ends if int(end.ids[row]) == graph.n_nodes)
    place = f"the graph's {('first', 'second')[first.side]} side" if _sides_overlap(graph) else "the graph"
    message = f"unknown node {shown_name(first.column, row)}: it is not in {place}"
    if similar := _similar_names(graph, _name_at(first.column, row)):
        message += f" (did you mean {printable(' or '.join(map(repr, similar)))}?)"
    if len(known) > 1 or nodes != counted(1, "node"):
        message += f"; the graph lacks {nodes}, named in {rows}"
    if unknown is not None:
        message += f'; unknown="skip" (--unknown skip) leaves such {what}s out, and "isolated" adds the nodes'
    raise InputError(message)


def shown_name(column: NameColumn, row: int) -> str:
    return printable(repr(_name_at(column, row)))[:200]


def _name_at(column: NameColumn, row: int) -> Any:
    return to_list(column[row : row + 1])[0]


def _sides_overlap(graph: Graph) -> bool:
    return graph.bipartite and not graph.names.disjoint


def number_unknown(graph: Graph, ends: Sequence[LookUp]) -> list[Array]:
    """Return the ids of each column, where each missing node has an id of its own from `n_nodes` on.

    Where the sides share names, one name can be a node of each.
    """
    device, first = graph.backend, graph.n_nodes
    numbered, missing = [end.ids.copy() for end in ends], []
    for end, ids in zip(ends, numbered, strict=True):
        if len(rows := device.xp.flatnonzero(ids == graph.n_nodes)):
            on_device = is_device_array(end.column) or library_of(end.column) == "cudf"
            missing.append((take_rows(end.column, rows if on_device else device.to_host(rows)), ids, rows))
    for id_space in filter(None, [[one] for one in missing] if _sides_overlap(graph) else [missing]):
        names, new_ids = number([column for column, _, _ in id_space], device)
        for (_, ids, rows), new in zip(id_space, new_ids, strict=True):
            ids[rows] = first + new
        first += len(names)
    return numbered


def _count_unknown(graph: Graph, ends: Sequence[LookUp]) -> int:
    return max(int(ids.max()) for ids in number_unknown(graph, ends)) + 1 - graph.n_nodes


def _similar_names(graph: Graph, name: Any) -> list[str]:
    if not isinstance(name, str) or graph.n_nodes > MOST_NODES_SEARCHED:
        return []
    known = [other for other in graph.names.take(range(graph.n_nodes)) if isinstance(other, str)]
    return [other for other in nearest(name[:200], known) if other != name]
