"""Turns a user's pairs and lists of nodes into checked ids on the graph's device."""

from __future__ import annotations

from typing import Any

from gpulink.device import Array
from gpulink.errors import InputError, notice
from gpulink.graph.graph import Graph
from gpulink.graph.unknown import LookUp, keep_known, shown_name
from gpulink.reading.adapters import is_file, links_of
from gpulink.reading.columns import NameColumn, as_column, is_array
from gpulink.reading.foreign import at_hand
from gpulink.reading.links import Options
from gpulink.text import counted, printable


def pair_ids(
    graph: Graph, pairs: Any, unknown: str | None = None, drop_loops: bool = False, what: str = "pair"
) -> tuple[Array, Array]:
    """Return both ends of each pair as int32 ids, in the order given.

    pairs: anything that holds links (see `Graph`), or one pair.
    unknown: the user's option, or None if the call has no such option. "skip" leaves out, with a notice, the
        pairs that name an unknown node or pair a node with itself. Otherwise those raise.
    drop_loops: leave out the pairs of a node with itself, with no notice.
    what: the word for a pair in messages.
    """
    return ids_of_pairs(graph, name_columns(graph, pairs), unknown, "drop" if drop_loops else None, what)


def ids_of_pairs(
    graph: Graph,
    ends: tuple[NameColumn, NameColumn],
    unknown: str | None,
    loops: str | None = None,
    what: str = "pair",
) -> tuple[Array, Array]:
    """Like `pair_ids`, for pairs that `name_columns` has read."""
    a, b, usable = checked_ids(graph, *ends, unknown, what, loops)
    return (a, b) if bool(usable.all()) else (a[usable], b[usable])


def checked_ids(
    graph: Graph,
    source: NameColumn,
    target: NameColumn,
    unknown: str | None,
    what: str,
    loops: str | None = None,
) -> tuple[Array, Array, Array]:
    """Return the ids of all the pairs, and a mask of those to use. `loops` may be "keep" or "drop"."""
    names, device = graph.names, graph.backend
    a, b = names.find(source, 0, device), names.find(target, 1, device)
    known = keep_known(graph, [LookUp(source, a, 0), LookUp(target, b, 1)], unknown, what)
    usable = known if loops == "keep" else known & (a != b)
    if loops is None and not bool(usable.all()) and (n_loops := int((is_loop := known & ~usable).sum())):
        if unknown != "skip":
            row = int(is_loop.argmax())
            raise InputError(f"node {shown_name(source, row)} is paired with itself ({what} {row + 1:,})")
        notice(f"left out {n_loops:,} of {counted(len(a), what)} for pairing a node with itself")
    return a, b, usable


def node_column(nodes: Any) -> NameColumn:
    """Return a list of names, or one name, as a column."""
    single = isinstance(nodes, str | bytes) or not hasattr(nodes, "__iter__")
    return as_column([nodes] if single else nodes)


def node_ids(graph: Graph, nodes: Any, side: int = 0, unknown: str | None = None) -> Array:
    """Return the int32 ids of a list of names, or of one name, in the order given.

    `side` is 0 for sources and 1 for targets. It matters only if the graph's two sides share names.
    """
    column = node_column(nodes)
    ids = graph.names.find(column, side, graph.backend)
    return ids[keep_known(graph, [LookUp(column, ids, side)], unknown, ("source", "target")[side])]


def end_ids(graph: Graph, sources: Any, targets: Any, unknown: str) -> tuple[Array | None, Array | None]:
    """Return the sorted, distinct ids of a prediction's sources and of its targets. None stays None.

    On a bipartite graph, the sources must all be on one side, and the targets on the other.
    """
    ends = [
        None if nodes is None else graph.backend.xp.unique(node_ids(graph, nodes, side, unknown))
        for side, nodes in enumerate((sources, targets))
    ]
    if graph.bipartite:
        _require_opposite_sides(graph, ends)
    return ends[0], ends[1]


def _require_opposite_sides(graph: Graph, ends: list[Array | None]) -> None:
    # Each node implies a side for the sources. The ids are sorted, so the first and the last are enough.
    by_side_of_sources = {}
    for is_target, ids in enumerate(ends):
        if ids is None or not len(ids):
            continue
        for node in (int(ids[0]), int(ids[-1])):
            side = int(node >= graph.names.first_side)
            by_side_of_sources[1 - side if is_target else side] = node
    if len(by_side_of_sources) > 1:
        first, second = (
            printable(repr(graph.names.label(node)))[:200] for node in by_side_of_sources.values()
        )
        raise InputError(
            "on a bipartite graph, the nodes must all be on one side and the targets on the other, "
            f"which {first} and {second} are not: ask for one side at a time"
        )


def name_columns(graph: Graph, pairs: Any, **reading: Any) -> tuple[NameColumn, NameColumn]:
    """Return the names of both ends of each pair. `reading` has options of `Graph`, such as `where`."""
    if (
        not reading
        and is_array(pairs)
        and pairs.ndim == 2
        and pairs.shape[1] == 2
        and pairs.dtype.kind == "i"
    ):
        if type(pairs) is graph.backend.xp.ndarray:
            pairs = at_hand(pairs)
            return pairs[:, 0], pairs[:, 1]
    elif isinstance(pairs, tuple) and len(pairs) == 2 and all(map(_is_plain_name, pairs)):
        pairs = [pairs]

    def is_node(name: str) -> bool:
        column = as_column([name])
        return any(int(side.find(column, graph.backend)[0]) < len(side) for side in graph.names.sides)

    links = links_of(pairs, Options(is_node=is_node, **reading))
    if not links.nodes:
        return links.source, links.target
    # The input is a whole graph, such as a later snapshot. Its links are the pairs.
    # For a directed graph they are its arcs, and a link that it declares undirected is both of its arcs.
    options = Options(directed=graph.directed and len(links.nodes) == 1)
    other = Graph.from_links(links, options, "cpu" if is_file(pairs) else graph.backend)
    a, b = other.batch.arcs()
    return as_column(other.names.take(a)), as_column(other.names.take(b))


def _is_plain_name(value: object) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__")
