"""Turns raw links into a simple graph on a device. All cleaning of input happens here."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch, Member
from gpulink.graph.cleaning import Cleaning
from gpulink.graph.csr import sorted_rows
from gpulink.graph.id_spaces import overlap, refuse_two_numberings
from gpulink.graph.names import IntegerNames, Names, TextNames, subset
from gpulink.graph.node_names import NodeNames
from gpulink.graph.numbering import Numbered, number
from gpulink.graph.rows_to_records import with_direction_and_values
from gpulink.graph.sides import two_colouring
from gpulink.reading.columns import NameColumn, is_integer
from gpulink.reading.headers import are_actor_and_object, are_two_kinds, keyword_for
from gpulink.reading.limits import require_counts
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.misreads import odd_name_notes, refuse_sheet_errors

# If each of m links is written either way round at random, a graph of c components keeps every node in one
# column with a chance of at most 2^(c - m). No column has fewer than c nodes, so this many links more than
# the nodes of a column make that chance less than one in a thousand.
LEAST_SURPLUS_LINKS = 10
# If two columns share at most this fraction of their names, they probably share them by coincidence.
MOST_STRAY_SHARE = 0.1


def build(links: RawLinks, options: Options, device: Device) -> tuple[GraphBatch, Cleaning]:
    """Return the graph as a batch of one, and a record of what was dropped or ignored."""
    rows = len(links.source)
    bipartite = False if options.directed else options.bipartite
    require_counts(0, rows // 2 if links.mirrored else rows)
    if bipartite is True and not links.nodes and links.isolated is None:
        links = replace(links, two_sided=True)
    names, a, b, marked = _number(links, device)
    if not all(map(len, names.sides)):
        raise InputError("there are no links")
    if bipartite is False and names.first_side:
        names, a, b = _merge_sides(names, a, b, links, device)
    self_loops = int((a == b).sum())
    notes = list(links.notes)
    batch, repeated = with_direction_and_values(links, [_member(names)], a, b, options, device, notes)
    repeated -= self_loops
    symmetric = links.mirrored and not batch.directed and rows - self_loops == 2 * batch.n_links
    if bipartite is not False and not names.first_side and (bipartite or marked is not None):
        batch = _find_sides(batch, None if links.nodes or links.mirrored else a, marked, bipartite)
    for side in names.sides if links.from_text else ():
        if isinstance(side, TextNames):
            refuse_sheet_errors(side.arrow)
            notes += odd_name_notes(side.arrow)
    side_columns: tuple[str, ...] = ()
    if links.end_columns and bipartite is None and not names.first_side and not links.nodes:
        if isinstance(names.sides[0], IntegerNames):
            refuse_two_numberings(a, b, len(names), links, device)
        if are_two_kinds(*links.end_columns):
            shared, fewest = overlap(a, b, len(names), device)
            if not shared and batch.n_links - fewest >= LEAST_SURPLUS_LINKS:
                batch, side_columns = _find_sides(batch, a, None, None), links.end_columns
            elif shared and (are_actor_and_object(*links.end_columns) or shared <= MOST_STRAY_SHARE * fewest):
                notes.append(
                    f"{' and '.join(links.end_columns)} share {shared:,} of their ids, and each of those is "
                    "read as one node: pass bipartite=True if they are different things"
                )
    # An explicit False says that the user knows what is left out.
    directed = options.directed is None and (
        links.directed or (links.mirrored and not symmetric and _uses_both_triangles(a, b))
    )
    weighted, timed = links.weighted and options.weight is None, links.timed and options.time is None
    refused = tuple(f"{name}=" for name in ("weight", "time") if getattr(options, name) is False)
    unused = tuple(name for name in links.unused if not keyword_for(name).startswith(refused))
    has_unused_columns = unused or ((weighted or timed) and links.end_columns)
    if (directed or has_unused_columns) and options.directed is None and not batch.members[0].first_side:
        notes.append("the order of source and target in a result means nothing")
    return batch, Cleaning(
        self_loops=self_loops,
        repeated=0 if symmetric else repeated,
        filtered=links.filtered,
        direction_ignored=directed,
        weights_ignored=weighted,
        times_ignored=timed,
        repeats_added_up=batch.has_weights,
        directed=batch.directed,
        unused_columns=unused,
        notes=tuple(notes),
        side_columns=side_columns,
    )


def _uses_both_triangles(a: Array, b: Array) -> bool:
    """Return whether a matrix has entries on both sides of its diagonal. If not, it implies no direction."""
    return bool((a < b).any()) and bool((a > b).any())


def _member(names: NodeNames) -> Member:
    return Member(len(names), names.first_side, names)


def _number(links: RawLinks, device: Device) -> tuple[NodeNames, Array, Array, Array | None]:
    """Return the names, both ends as ids, and a mask of the nodes that the input marks as the second side."""
    marked = None
    if len(links.nodes) == 1:
        names, (a, b), order = _declared_ids(links.nodes[0], [links.source, links.target], links, device)
        if links.second_side is not None:
            marked = device.xp.zeros(len(names), dtype=np.bool_)
            second = device.asarray(np.flatnonzero(links.second_side))
            marked[second if order is None else order[second]] = True
        return NodeNames(names), a, b, marked
    if links.nodes:
        first, (a,), _ = _declared_ids(links.nodes[0], [links.source], links, device)
        second, (b,), _ = _declared_ids(links.nodes[1], [links.target], links, device)
    elif links.two_sided:
        first, (a,) = _numbered([links.source], links, device)
        second, (b,) = _numbered([links.target], links, device)
    else:
        more = [] if links.isolated is None else [links.isolated]
        names, (a, b, *_) = _numbered([links.source, links.target, *more], links, device)
        return NodeNames(names), a, b, None
    require_counts(len(first) + len(second), 0)
    return NodeNames(first, second), a, b + np.int32(len(first)), None


def _numbered(columns: list[NameColumn], links: RawLinks, device: Device, declared: bool = False) -> Numbered:
    """Number some columns of names, which come from the same input as `links`."""
    return number(columns, device, links.from_text, declared, links.marked_as_text)


def _declared_ids(
    nodes: Any, columns: list[Array], links: RawLinks, device: Device
) -> tuple[Names, list[Array], Array | None]:
    """Check columns of positions in a declared list of nodes, and turn them into ids.

    Return the names, the columns as ids, and the id of each listed node (None if the order is unchanged).
    """
    require_counts(len(nodes), 0)
    for column in columns:
        if not is_integer(column):
            raise InputError("the ends of links must be integers")
        for end in (int(column.min()), int(column.max())) if len(column) else ():
            if not 0 <= end < len(nodes):
                node = end + nodes.start if isinstance(nodes, range) else end
                raise InputError(f"a link ends at node {node}, outside the {len(nodes):,} nodes declared")
    columns = [device.asarray(column, np.int32) for column in columns]
    if isinstance(nodes, range):
        return IntegerNames(nodes.start, len(nodes)), columns, None
    names, (order,) = _numbered([nodes], links, device, declared=True)
    return names, [order[column] for column in columns], order


def _merge_sides(
    names: NodeNames, a: Array, b: Array, links: RawLinks, device: Device
) -> tuple[NodeNames, Array, Array]:
    """Renumber the nodes of both sides as one list."""
    if not names.disjoint:
        raise InputError(
            "bipartite=False would merge different nodes: the input has two sides, which share names"
        )
    merged, orders = _numbered([names.whole_side(0), names.whole_side(1)], links, device)
    order = device.xp.concatenate(orders)
    return NodeNames(merged), order[a], order[b]


def _find_sides(
    batch: GraphBatch, sources: Array | None, marked: Array | None, bipartite: bool | str | None
) -> GraphBatch:
    """Return the graph renumbered into two sides, or unchanged if it has none.

    The nodes in `sources` are the first side if those are given, and otherwise those in `marked` are the
    second. If a link then lies within one side, or neither is given, a two-colouring decides.
    """
    device, xp = batch.device, batch.device.xp
    if sources is not None:
        marked = xp.ones(batch.n_nodes, dtype=np.bool_)
        marked[sources] = False
    a, b = batch.links()
    if marked is None or bool((marked[a] == marked[b]).any()):
        colourable, marked = two_colouring(batch)
        if bipartite is True and not colourable[0]:
            raise InputError("bipartite=True, but the graph has no two sides: it has a cycle of odd length")
        if not (bipartite and colourable[0]):
            return batch
    sides = xp.flatnonzero(~marked), xp.flatnonzero(marked)
    if not all(map(len, sides)):
        return batch
    order = xp.empty(batch.n_nodes, dtype=np.int32)
    origin = xp.concatenate(sides)
    order[origin] = xp.arange(batch.n_nodes, dtype=np.int32)
    names = batch.members[0].names.sides[0]
    split = NodeNames(*(subset(names, side, device) for side in sides), disjoint=True)
    rows = sorted_rows(device, batch.n_nodes, order[a], order[b])
    return batch.derive(*rows, members=[_member(split)], origin=lambda: origin)
