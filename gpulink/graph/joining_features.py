"""Gives a graph the features that a user passed, and adds the nodes that only they name."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from gpulink.device import get_device
from gpulink.errors import InputError, LimitError
from gpulink.graph.added_nodes import joined_names, renumbered
from gpulink.graph.batch import GraphBatch, Member
from gpulink.graph.features import NodeFeatures
from gpulink.graph.names import IntegerNames, Names
from gpulink.graph.node_names import NodeNames
from gpulink.reading.adapters import is_file
from gpulink.reading.columns import NameColumn, on_host, to_list
from gpulink.reading.feature_tables import RawFeatures, key_of_row, read_features
from gpulink.reading.files.content import name_of
from gpulink.text import counted, printable

ONE_EACH = "give one for each side, as node_features=(first, second) or with --node-features twice"


def with_features(batch: GraphBatch, given: Any, in_known_order: bool) -> tuple[GraphBatch, list[str]]:
    """Return a single graph with these features in place of any that it had, and notes for the user.

    `in_known_order` says that the user has the graph already, and so knows the order of its nodes.
    """
    names: NodeNames = batch.members[0].names
    sides, moved, parts, notes = list(names.sides), [], [], []
    tables = _read_for_each_side(names, given, in_known_order)
    for side, (raw, source) in enumerate(tables):
        first = sum(map(len, sides[:side]))
        new_ids = np.arange(len(sides[side]))
        if raw is not None:
            with blamed_on(source):
                sides[side], new_ids, rows = _joined(names, side, raw, in_known_order)
                _require_finite(raw)
            parts.append((raw, first + rows))
            notes += raw.notes
        moved.append(first + new_ids)
    joined = NodeNames(*sides) if sides != list(names.sides) else names
    features = _in_node_order(parts, len(joined))
    if added := len(joined) - len(names):
        notes.append(f"the features add {counted(added, 'node')} without links")
    if lacking := len(joined) - int(features.known.sum()):
        notes.append(f"there are no features for {lacking:,} of the {len(joined):,} nodes")
    member = Member(len(joined), joined.first_side, joined, features)
    return renumbered(batch, member, np.concatenate(moved)), list(dict.fromkeys(notes))


def with_features_of(batch: GraphBatch, old: GraphBatch) -> GraphBatch:
    """Give a graph that was built from `old`, perhaps with other sides, the same nodes' features."""
    cpu, (member,), (old_member,) = get_device("cpu"), batch.members, old.members
    assert old_member.features is not None
    sides = range(len(member.names.sides))
    old_ids = np.concatenate([old_member.names.find(member.names.whole_side(at), at, cpu) for at in sides])
    member = member._replace(features=old_member.features.take(old_ids))
    return batch.derive(batch.row_start, batch.neighbors, members=[member])


@contextmanager
def blamed_on(source: Any, keyword: str = "node_features") -> Iterator[None]:
    """Begin the message of any error with the name of the file, or else with the keyword."""
    try:
        yield
    except (InputError, LimitError) as error:
        name = name_of(source) if is_file(source) else keyword
        kind = LimitError if isinstance(error, LimitError) else InputError
        raise kind(printable(f"{name}: {error!s:.800}")) from None


class NodeCounter:
    """Counts the different nodes of some sides that a column names."""

    def __init__(self, sides: tuple[Names, ...]) -> None:
        self._sides, self.n_nodes = sides, sum(map(len, sides))

    def __call__(self, column: NameColumn) -> int:
        cpu = get_device("cpu")
        found = ((side, np.unique(side.find(column, cpu))) for side in self._sides if len(column))
        return sum(int((ids < len(side)).sum()) for side, ids in found)


def _read_for_each_side(names: NodeNames, given: Any, in_known_order: bool) -> list[tuple[Any, Any]]:
    """Return each side's `RawFeatures` or None, with the input that they come from."""

    def read(source: Any, sides: tuple[Names, ...], prefix: str = "") -> RawFeatures:
        with blamed_on(source):
            return read_features(source, NodeCounter(sides), prefix)

    if _is_pair(given):
        if not names.first_side:
            raise InputError(
                "node_features has a table for each of two sides, but the graph has one side: "
                "read it with bipartite=True (--bipartite), or give one table"
            )
        each = zip(given, names.sides, ("first side's ", "second side's "), strict=True)
        return [(None if one is None else read(one, (side,), prefix), one) for one, side, prefix in each]
    raw = read(given, names.sides)
    if not names.first_side:
        return [(raw, given)]
    with blamed_on(given):
        return [(part, given) for part in _by_side(names, raw, in_known_order)]


def _is_pair(given: Any) -> bool:
    """Return whether this is two inputs, and not a matrix with two rows."""
    if not isinstance(given, tuple | list) or len(given) != 2 or all(one is None for one in given):
        return False
    return not any(isinstance(one, tuple | list) and not np.ndim(one[:1] and one[0]) for one in given)


def _by_side(names: NodeNames, raw: RawFeatures, in_known_order: bool) -> list[RawFeatures | None]:
    """Share out one table's rows between the two sides."""
    if not names.disjoint and not (raw.keys is None and in_known_order):
        raise InputError(f"the graph's two sides share names, so {ONE_EACH}; either may be None")
    if raw.keys is not None:
        keys = raw.keys
    elif all(isinstance(side, IntegerNames) for side in names.sides) and names.disjoint:
        keys = np.arange(raw.n_rows)
        ids = np.concatenate([on_host(names.whole_side(side)) for side in (0, 1)])
        if in_known_order and np.array_equal(np.sort(ids), keys) and not np.array_equal(ids, keys):
            raise InputError(
                "row i could be for the node named i or for the node .nodes[i], and on this graph those "
                "differ: give a table with a column id"
            )
    elif in_known_order and raw.n_rows == len(names):
        return [_rows_of(raw, rows, None) for rows in np.split(np.arange(len(names)), [names.first_side])]
    else:
        raise InputError(f"the graph has two sides, so {ONE_EACH}; either may be None")
    on_side = [side.find(keys, get_device("cpu")) < len(side) for side in names.sides]
    if not (on_side[0].any() and on_side[1].any()):
        return [None, raw] if on_side[1].any() else [raw, None]
    if (unplaced := ~(on_side[0] | on_side[1])).any():
        node = key_of_row(raw, int(unplaced.argmax()))
        raise InputError(f"{node!r} has no link, so its side is not known: {ONE_EACH}")
    return [_rows_of(raw, np.flatnonzero(mask), keys) for mask in on_side]


def _rows_of(raw: RawFeatures, rows: np.ndarray, keys: NameColumn | None) -> RawFeatures:
    numbers = [(names, block[rows]) for names, block in raw.numbers]
    labels = {name: matrix[rows] for name, matrix in raw.labels.items()}
    own_keys = None if keys is None else keys.take(rows)
    return replace(raw, n_rows=rows.size, keys=own_keys, numbers=numbers, labels=labels)


def _joined(
    all_names: NodeNames, side: int, raw: RawFeatures, in_known_order: bool
) -> tuple[Names, np.ndarray, np.ndarray]:
    """Return the side's names with the new ones, the new id of each old node, and the id of each row."""
    cpu, names = get_device("cpu"), all_names.sides[side]
    keys = on_host(raw.keys)
    if keys is None and (keys := _implied_keys(names, raw.n_rows, in_known_order)) is None:
        return names, np.arange(len(names)), np.arange(len(names))
    if raw.keys is None and isinstance(names, IntegerNames) and names.first == 1:
        raw.notes.append("the first row is for node 0: if the nodes count from 1, give a column id")
    ids, old, moved = names.find(keys, cpu), all_names.whole_side(side), np.arange(len(names))
    new = np.flatnonzero(ids == len(names))
    if new.size == ids.size:
        raise no_node_named(keys, old)
    if new.size:
        names, moved, (added,) = joined_names(all_names, side, [keys.take(new)])
        ids = np.append(moved, 0)[ids]
        ids[new] = added
    if (counts := np.bincount(ids)).max() > 1:
        node = key_of_row(raw, int((counts[ids] > 1).argmax()))
        raise InputError(
            f"the node {node!r} has more than one row: give each node one, with several labels in one cell "
            "as in a|b"
        )
    return names, moved, ids


def no_node_named(keys: NameColumn, nodes: NameColumn) -> InputError:
    return InputError(
        f"none of its names is a node of the graph: it has {_some(keys)}, and the graph has {_some(nodes)}"
    )


def _some(names: NameColumn) -> str:
    return ", ".join(f"{name!r:.40}" for name in to_list(names[:3]))


def _implied_keys(names: Names, n_rows: int, in_known_order: bool) -> np.ndarray | None:
    """Return the names for a matrix's rows, or None if the rows are the nodes in node order."""
    if isinstance(names, IntegerNames) and names.first >= 0 and names.last < n_rows:
        return np.arange(n_rows)
    counts_from_one = isinstance(names, IntegerNames) and (names.first, names.last) == (1, len(names))
    if n_rows == len(names) and (in_known_order or counts_from_one):
        return None
    if in_known_order or isinstance(names, IntegerNames):
        has = f"nodes from {names.first} to {names.last}" if isinstance(names, IntegerNames) else None
        raise InputError(
            f"it has {n_rows:,} rows, and the graph has {has or counted(len(names), 'node')}: give row i for "
            "node i, or a table with a column of names"
        )
    raise InputError(
        "its rows have no names, and the graph's nodes are not numbers: give a table with a column of names, "
        "or make a Graph first and give a row for each of its .nodes"
    )


def _require_finite(raw: RawFeatures) -> None:
    def refuse(name: str, row: int) -> InputError:
        return InputError(f"{name} is infinite for the node {key_of_row(raw, row)!r}: leave a gap instead")

    for names, block in raw.numbers:
        if np.isinf(block).any():
            row, place = np.argwhere(np.isinf(block))[0].tolist()
            raise refuse(names[place], row)
    for name, matrix in raw.labels.items():
        if np.isinf(matrix.data).any():
            raise refuse(f"one of the {name}", int(matrix.tocoo().row[np.isinf(matrix.data).argmax()]))


def _in_node_order(parts: list[tuple[RawFeatures, np.ndarray]], n_nodes: int) -> NodeFeatures:
    """Join the sides' features. Columns of one name and kind become one, so that the sides compare."""
    blocks = [(names, block, ids) for raw, ids in parts for names, block in raw.numbers]
    place_of = {name: at for at, name in enumerate(dict.fromkeys(n for names, _, _ in blocks for n in names))}
    kind = np.result_type(np.float32, *{block.dtype for _, block, _ in blocks})
    numbers = np.full((n_nodes, len(place_of)), np.nan, kind)
    for names, block, ids in blocks:
        places = [place_of[name] for name in names]
        if places == list(range(len(place_of))):
            numbers[ids] = block
        else:
            numbers[ids[:, None], places] = block
    labels = {}
    for name in dict.fromkeys(name for raw, _ in parts for name in raw.labels):
        of_sides = [(raw, ids) for raw, ids in parts if name in raw.labels]
        labels[f"{name} (labels)" if name in place_of else name] = _label_matrix(name, of_sides, n_nodes)
    features = NodeFeatures(list(place_of), numbers, labels)
    if not features.known.any():
        raise InputError("node_features has only gaps")
    return features


def _label_matrix(name: str, parts: list[tuple[RawFeatures, np.ndarray]], n_nodes: int) -> Any:
    matrices = [raw.labels[name].tocoo() for raw, _ in parts]
    rows = np.concatenate([ids[matrix.row] for matrix, (_, ids) in zip(matrices, parts, strict=True)])
    places, width = [matrix.col for matrix in matrices], matrices[0].shape[1]
    if len(parts) > 1:
        spelled = [raw.spellings.get(name, np.arange(width)) for raw, _ in parts]
        every = np.unique(np.concatenate(spelled))
        places = [np.searchsorted(every, own)[at] for own, at in zip(spelled, places, strict=True)]
        width = max(every.size, 1)
    values = np.concatenate([matrix.data for matrix in matrices])
    return scipy.sparse.csr_array((values, (rows, np.concatenate(places))), shape=(n_nodes, width))
