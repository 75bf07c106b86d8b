"""The built-in examples: NetworkX's own graphs. `karate` and `les-miserables` have weights."""

from __future__ import annotations

import numpy as np

from gpulink.reading.columns import as_column
from gpulink.reading.links import Options, RawLinks

# Maps each name to the NetworkX function that builds the graph, and to a description.
EXAMPLES = {
    "les-miserables": ("les_miserables_graph", "characters who share a chapter (Knuth 1993)"),
    "karate": ("karate_club_graph", "friendships in a karate club (Zachary 1977)"),
    "florentine": ("florentine_families_graph", "marriages of Florentine families (Breiger & Pattison 1986)"),
    "davis": ("davis_southern_women_graph", "women and the events they attended (Davis et al. 1941)"),
}

_OTHER_SPELLINGS = {"karate-club": "karate", "florentine-families": "florentine", "lesmis": "les-miserables"}


def example_named(name: str) -> str | None:
    name = name.casefold().replace("_", "-")
    name = _OTHER_SPELLINGS.get(name, name)
    return name if name in EXAMPLES else None


def example_links(name: str, options: Options) -> RawLinks:
    import networkx as nx

    graph = getattr(nx, EXAMPLES[name][0])()
    source, target = map(as_column, zip(*graph.edges, strict=True))
    # Davis's links all run from a woman to an event.
    links = RawLinks(
        source, target, two_sided=nx.get_node_attributes(graph, "bipartite") != {}, both_ways=True
    )
    options.refuse_value_names("a built-in example")
    if options.has_weights and (weights := nx.get_edge_attributes(graph, "weight")):
        links.weights = np.fromiter(weights.values(), np.float64)
    links.require_asked(options)
    return links
