"""Finds the user's test links and negatives in the graph. There may be a list of negatives for each link."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array
from gpulink.errors import InputError
from gpulink.evaluation.named_pairs import NamedPairs, read_pairs
from gpulink.graph import Graph
from gpulink.graph.csr import distinct_pairs, ordered_keys, pair_keys
from gpulink.graph.isolated import with_isolated
from gpulink.graph.pairs import checked_ids
from gpulink.text import counted, printable

Ends = tuple[Array, Array]


class GivenPairs(NamedTuple):
    """The ids of the user's pairs in `graph`, which has gained any nodes that `unknown` added."""

    graph: Graph
    links: Ends
    negatives: Ends | None
    list_start: np.ndarray | None  # With lists: where each link's negatives start, followed by their total.
    facts: dict[str, int]  # What was skipped, for the result's details.


def read_given(graph: Graph, test: Any, test_negatives: Any, unknown: str, as_published: bool) -> GivenPairs:
    """Look up the pairs. Negatives that are in lists, or taken `as_published`, may be self-loops."""
    links = read_pairs(graph, test, "test")
    if links.lengths is not None or links.links is not None:
        raise InputError("test holds lists of pairs: give those as test_negatives, and the links as test")
    negatives = None if test_negatives is None else read_pairs(graph, test_negatives, "test_negatives")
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
    graph: Graph, links: Ends, usable: Array, negatives: NamedPairs, wanted: Array, unknown: str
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


def _links_of_rows(graph: Graph, links: Ends, table: NamedPairs, wanted: Array, unknown: str) -> Ends:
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
