"""A user's pairs and lists of nodes, as checked ids on the graph's device."""

from __future__ import annotations

from typing import Any, NoReturn

from gpulink.device import Array
from gpulink.errors import InputError, nearest, notice, require_choice
from gpulink.graph.adapters import is_file, links_of
from gpulink.graph.columns import Column, as_column, is_array, to_list
from gpulink.graph.graph import Graph
from gpulink.graph.links import Options
from gpulink.text import printable

# Past this many nodes, looking for similar names would hold up the error.
MOST_NODES_SEARCHED = 50_000


def pair_ids(
    graph: Graph, pairs: Any, unknown: str = "error", drop_loops: bool = False
) -> tuple[Array, Array]:
    """Both ends of each pair as int32 ids, in the order given.

    `pairs` is anything that holds links (see `Graph`), or one pair. With `unknown="skip"`, a pair with a
    name that the graph lacks, or of a node with itself, is left out; with `drop_loops`, only the second.
    """
    require_choice("unknown", unknown, ("error", "skip"))
    source, target = _columns(graph, pairs)
    names, device = graph.names, graph.backend
    a, b = names.find(source, 0, device), names.find(target, 1, device)
    if len(a) == 0:
        return a, b
    known = device.xp.maximum(a, b) < names.size
    usable = known & (a != b)
    if bool(usable.all()):
        return a, b
    if unknown == "skip" or (drop_loops and bool(known.all())):
        if n_unknown := len(a) - int(known.sum()):
            notice(f"left out {n_unknown:,} of {len(a):,} pairs, which name a node that the graph lacks")
        return a[usable], b[usable]
    row = int((~(known if drop_loops else usable)).argmax())
    for side, (column, ids) in enumerate(((source, a), (target, b))):
        if int(ids[row]) == names.size:
            _refuse_unknown(graph, column, ids, side)
    raise InputError(f"node {_shown(source, row)} is paired with itself (pair {row + 1:,})")


def node_ids(graph: Graph, nodes: Any, side: int = 0, unknown: str = "error") -> Array:
    """The int32 ids of a list of names, or of one name, in the order given.

    On a bipartite graph they are looked up on `side`: 0 for sources, 1 for targets.
    """
    require_choice("unknown", unknown, ("error", "skip"))
    single = isinstance(nodes, str | bytes) or not hasattr(nodes, "__iter__")
    column = as_column([nodes] if single else nodes)
    ids = graph.names.find(column, side, graph.backend)
    usable = ids < graph.n_nodes
    if graph.bipartite:
        on_side = (ids >= graph.names.first_side) == bool(side)
        if unknown == "error" and bool((misplaced := usable & ~on_side).any()):
            name, wanted = _shown(column, int(misplaced.argmax())), ("first", "second")[side]
            raise InputError(f"node {name} is not on the {wanted} side of this bipartite graph")
        usable &= on_side
    if n_unknown := len(ids) - int(usable.sum()):
        if unknown == "error":
            _refuse_unknown(graph, column, ids, side)
        notice(f"left out {n_unknown:,} of {len(ids):,} nodes, which the graph lacks")
    return ids[usable]


def _columns(graph: Graph, pairs: Any) -> tuple[Column, Column]:
    if is_array(pairs) and pairs.ndim == 2 and pairs.shape[1] == 2 and pairs.dtype.kind == "i":
        if type(pairs) is graph.backend.xp.ndarray:
            return pairs[:, 0], pairs[:, 1]
    elif isinstance(pairs, tuple) and len(pairs) == 2 and all(map(_is_plain_name, pairs)):
        pairs = [pairs]

    def is_node(name: str) -> bool:
        column = as_column([name])
        return any(int(side.find(column, graph.backend)[0]) < len(side) for side in graph.names.sides)

    links = links_of(pairs, Options(is_node=is_node))
    if not links.nodes:
        return links.source, links.target
    # A whole graph, such as a later snapshot: its links are the pairs.
    other = Graph.from_links(links, None, "cpu" if is_file(pairs) else graph.backend)
    a, b = other.batch.links()
    return as_column(other.names.take(a)), as_column(other.names.take(b))


def _is_plain_name(value: object) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__")


def _name_at(column: Column, row: int) -> Any:
    return to_list(column[row : row + 1])[0]


def _shown(column: Column, row: int) -> str:
    return printable(repr(_name_at(column, row)))[:200]


def _refuse_unknown(graph: Graph, column: Column, ids: Array, side: int) -> NoReturn:
    lacking = ids == graph.n_nodes
    row, count = int(lacking.argmax()), int(lacking.sum())
    place = f"the graph's {('first', 'second')[side]} side" if graph.bipartite else "the graph"
    message = f"unknown node {_shown(column, row)}: it is not in {place}"
    if count > 1:
        message += f" (nor are those of {count - 1:,} more of the {len(ids):,} given)"
    if isinstance(name := _name_at(column, row), str) and graph.n_nodes <= MOST_NODES_SEARCHED:
        known = [other for other in graph.names.take(range(graph.n_nodes)) if isinstance(other, str)]
        if similar := nearest(name[:200], known):
            message += f"; did you mean {printable(' or '.join(map(repr, similar)))}?"
    raise InputError(message)
