"""Reads the user's test links and negatives, which may be a list of negatives for each link."""

from __future__ import annotations

import io
import os
from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array
from gpulink.errors import InputError
from gpulink.graph import Graph
from gpulink.graph.csr import distinct_pairs, ordered_keys, pair_keys
from gpulink.graph.isolated import with_isolated
from gpulink.graph.pairs import checked_ids, name_columns
from gpulink.reading.adapters import is_file, table_of
from gpulink.reading.columns import NameColumn, as_column, from_tensor, is_array, library_of
from gpulink.reading.foreign import at_hand
from gpulink.text import counted, printable

Ends = tuple[Array, Array]
Names = tuple[NameColumn, NameColumn]

# A table of lists has these columns for the test link, beside source and target for its negative.
LINK_COLUMNS = {"source": "test_source", "target": "test_target"}


class GivenPairs(NamedTuple):
    """The ids of the user's pairs in `graph`, which has gained any nodes that `unknown` added."""

    graph: Graph
    links: Ends
    negatives: Ends | None
    list_start: np.ndarray | None  # With lists: where each link's negatives start, followed by their total.
    facts: dict[str, int]  # What was skipped, for the result's details.


class _Named(NamedTuple):
    """Pairs by name. Lists of negatives have either the length of each list, or each pair's test link."""

    ends: Names
    lengths: np.ndarray | None = None
    links: Names | None = None


def read_given(graph: Graph, test: Any, test_negatives: Any, unknown: str, as_published: bool) -> GivenPairs:
    """Look up the pairs. Negatives that are in lists, or taken `as_published`, may be self-loops."""
    links = _read(graph, test, "test")
    if links.lengths is not None or links.links is not None:
        raise InputError("test holds lists of pairs: give those as test_negatives, and the links as test")
    negatives = None if test_negatives is None else _read(graph, test_negatives, "test_negatives")
    if unknown == "isolated":
        graph = with_isolated(graph, [one.ends for one in (links, negatives) if one is not None])
    a, b, usable = checked_ids(graph, *links.ends, unknown, "test link")
    kept, kept_negatives, list_start = (a[usable], b[usable]), None, None
    n_skipped, n_skipped_negatives = len(a) - len(kept[0]), 0
    if negatives is not None:
        has_lists = negatives.lengths is not None or negatives.links is not None
        loops = "keep" if as_published or has_lists else None
        c, d, wanted = checked_ids(graph, *negatives.ends, unknown, "test negative", loops)
        if has_lists and len(kept[0]):
            kept, rows, lengths = _lists(graph, (a, b), usable, negatives, wanted, unknown)
            # A link whose negatives were all skipped cannot be ranked.
            ranked = graph.backend.asarray(np.flatnonzero(lengths))
            kept, n_skipped = (kept[0][ranked], kept[1][ranked]), n_skipped + int((lengths == 0).sum())
            wanted, list_start = rows, np.concatenate([[0], np.cumsum(lengths[lengths > 0])])
        kept_negatives = c[wanted], d[wanted]
        n_skipped_negatives = len(c) - len(kept_negatives[0])
    facts = (
        {"skipped_links": n_skipped, "skipped_negatives": n_skipped_negatives} if unknown == "skip" else {}
    )
    return GivenPairs(graph, kept, kept_negatives, list_start, facts)


def _lists(
    graph: Graph, links: Ends, usable: Array, negatives: _Named, wanted: Array, unknown: str
) -> tuple[Ends, Array, np.ndarray]:
    """Return the links, the negatives to take in order to have them link by link, and each link's number."""
    device, xp = graph.backend, graph.backend.xp
    kept = links[0][usable], links[1][usable]
    if (lengths := negatives.lengths) is not None:
        if len(lengths) != len(usable):
            raise InputError(
                f"test_negatives has {counted(len(lengths), 'list')} for {len(usable):,} test links: "
                "give one for each link, in the same order"
            )
        if bool(wanted.all()) and bool(usable.all()):
            return kept, slice(None), lengths
        link = device.asarray(np.repeat(np.arange(len(lengths)), lengths))
        rows = xp.flatnonzero(wanted & usable[link])
        link = (xp.cumsum(usable) - 1)[link[rows]]
    else:
        kept = distinct_pairs(xp, *kept, ordered=graph.directed)
        rows, link = _links_of_rows(graph, kept, negatives, wanted, unknown)
    return kept, rows, np.diff(device.to_host(xp.searchsorted(link, xp.arange(len(kept[0]) + 1))))


def _links_of_rows(graph: Graph, links: Ends, table: _Named, wanted: Array, unknown: str) -> Ends:
    """Return the wanted rows of a table of lists, sorted by link, and each one's place among `links`."""
    assert table.links is not None
    xp, keys = graph.backend.xp, ordered_keys(*links)
    a, b, known = checked_ids(graph, *table.links, unknown, "row of test_negatives", loops="drop")
    own = ordered_keys(a, b) if graph.directed else pair_keys(xp, a, b)
    link = xp.minimum(xp.searchsorted(keys, own), len(keys) - 1)
    has_list = xp.zeros(len(keys), dtype=np.bool_)
    has_list[link[known]] = True
    for wrong, ends, problem in (
        (known & (keys[link] != own), (a, b), "a list for {}, which is not a test link"),
        (~has_list, links, "no list for the test link {}"),
    ):
        if bool(wrong.any()):
            pair = tuple(graph.names.label(int(end[wrong.argmax()])) for end in ends)
            raise InputError(f"test_negatives has {problem.format(printable(pair)[:200])}")
    rows = xp.flatnonzero(wanted & known)
    rows = rows[xp.argsort(link[rows], kind="stable")]
    return rows, link[rows]


def _read(graph: Graph, data: Any, option: str) -> _Named:
    if is_file(data):
        return _read_file(graph, data, option)
    data = from_tensor(data) if library_of(data) == "torch" else at_hand(data)
    if is_array(data) and data.ndim == 3:
        if data.shape[2] != 2 or data.size == 0:
            raise InputError(f"{option} has the shape {data.shape}; lists of negatives are (links, k, 2)")
        return _Named(name_columns(graph, data.reshape(-1, 2)), np.full(len(data), data.shape[1]))
    if _is_list_of_lists(graph, data):
        if not all(hasattr(one, "__len__") and len(one) for one in data):
            raise InputError(f"each list of {option} needs at least one pair")
        pairs = np.concatenate(data) if isinstance(data[0], np.ndarray) else [p for one in data for p in one]
        return _Named(name_columns(graph, pairs), np.array([len(one) for one in data]))
    if (table := table_of(data)) is not None and LINK_COLUMNS["source"] in (table.header or ()):
        return _table_of_lists(graph, lambda: data)
    return _Named(name_columns(graph, data))


def _is_list_of_lists(graph: Graph, data: Any) -> bool:
    def is_sequence(value: Any) -> bool:
        return isinstance(value, list | tuple | np.ndarray) and len(value) > 0

    if not (isinstance(data, list) and data and is_sequence(data[0]) and is_sequence(first := data[0][0])):
        return False
    if not isinstance(first, tuple) or any(len(one) != 2 for one in data if is_sequence(one)):
        return True
    # Nodes may be tuples themselves, as on a grid, and then two of them are a pair.
    ends = as_column([end for one in data if is_sequence(one) for end in one])
    return not bool((graph.names.find(ends, 0, graph.backend) < graph.n_nodes).any())


def _table_of_lists(graph: Graph, table: Any, **reading: Any) -> _Named:
    links = name_columns(graph, table(), **LINK_COLUMNS, **reading)
    return _Named(name_columns(graph, table(), source="source", target="target", **reading), links=links)


def _read_file(graph: Graph, file: Any, option: str) -> _Named:
    """Read pairs or lists from a file. "FILE:NAME" chooses an array, a sheet or a member of an archive."""
    from gpulink.reading.files.binary import numpy_arrays
    from gpulink.reading.files.content import damaged, load
    from gpulink.reading.files.recognition import binary_format

    reading = {}
    if not hasattr(file, "read") and file != "-" and not os.path.exists(os.path.expanduser(file)):
        file, colon, part = os.fspath(whole := file).rpartition(":")
        if not (colon and os.path.isfile(os.path.expanduser(file))):
            return _Named(name_columns(graph, whole))  # This is a built-in example, or an error.
        reading = {"part": part}
    try:
        content = load(file, reading.get("part"))
        with damaged("a NumPy file"):
            array = (
                _chosen(numpy_arrays(content), content.part) if binary_format(content) == "numpy" else None
            )
    except InputError as error:
        raise InputError(printable(f"{option}: {error}")) from None
    if array is not None:
        return _read(graph, array, option)

    def again() -> Any:
        stream = io.BytesIO(content.data)
        stream.name = content.name
        return stream

    reading = {} if content.part is None else {"part": content.part}
    is_mentioned = LINK_COLUMNS["source"].encode() in content.data
    if is_mentioned or binary_format(content) == "excel":  # A workbook's cells are compressed.
        try:
            return _table_of_lists(graph, again, **reading)
        except InputError as error:
            if is_mentioned or "no column" not in str(error):
                raise
    return _Named(name_columns(graph, again(), **reading))


def _chosen(arrays: Any, part: str | None) -> Any:
    """Return the array of a NumPy file that holds the pairs, or None to leave that to the usual reader."""
    from gpulink.reading.files.binary import is_named_for_links
    from gpulink.reading.files.content import choose_part

    if not isinstance(arrays, dict):
        return arrays if is_array(arrays) else None
    tables = [name for name, array in arrays.items() if array.ndim > 1]
    if part is None and len(tables) > 1 and sum(map(is_named_for_links, tables)) != 1:
        raise InputError(f"it holds several arrays ({', '.join(tables[:20]):.500}): choose one, as FILE:NAME")
    return arrays[choose_part(tables, part, "array", is_named_for_links)] if tables else None
