"""A graph in a few figures, for `gpulink info` and for notebooks."""

from __future__ import annotations

import html
from typing import Any

from gpulink.graph.graph import Graph
from gpulink.graph.sides import two_colourable
from gpulink.text import printable


def facts(graph: Graph) -> dict[str, Any]:
    """Plain values, fit for JSON."""
    batch, cleaning, sides = graph.batch, graph.cleaning, graph.sides
    possible = sides[0] * sides[1] if sides else graph.n_nodes * (graph.n_nodes - 1) // 2
    return {
        "nodes": graph.n_nodes,
        "links": graph.n_links,
        "isolated_nodes": int((batch.degree == 0).sum()),
        "mean_degree": 2 * graph.n_links / graph.n_nodes,
        "max_degree": batch.max_degree,
        "hub": graph.names.label(int(batch.degree.argmax())),
        "density": graph.n_links / max(possible, 1),
        "bipartite": graph.bipartite,
        "sides": list(sides) if sides else None,
        "two_colourable": graph.bipartite or bool(two_colourable(batch)[0]),
        "self_loops_dropped": cleaning.self_loops,
        "repeated_links_dropped": cleaning.repeated,
        "rows_filtered": cleaning.filtered,
        "direction_ignored": cleaning.direction_ignored,
        "weights_ignored": cleaning.weights_ignored,
        "unused_columns": list(cleaning.unused_columns),
        "notes": list(cleaning.notes),
        "device": graph.device,
    }


def lines(graph: Graph, known: dict[str, Any] | None = None) -> list[tuple[str, str]]:
    """`facts` as labels and sentences."""
    known = known or facts(graph)
    isolated = f" ({known['isolated_nodes']:,} without links)" if known["isolated_nodes"] else ""
    kind = "undirected, unweighted"
    if graph.sides:
        kind += ", bipartite ({:,} + {:,} nodes)".format(*graph.sides)
    elif known["two_colourable"] and graph.n_links:
        kind += '; it has no odd cycle, so bipartite="detect" would find two sides'
    hub = printable(known["hub"])[:80]
    shown = [
        ("nodes", f"{graph.n_nodes:,}{isolated}"),
        ("links", f"{graph.n_links:,}"),
        ("degree", f"{known['mean_degree']:,.2f} on average, {known['max_degree']:,} at most (node {hub})"),
        ("density", f"{known['density']:.3g}"),
        ("read as", kind),
    ]
    if graph.cleaning.filtered:
        shown.append(("filtered", f"{graph.cleaning.filtered:,} rows did not pass where="))
    shown += [("input", sentence) for sentence in graph.cleaning.sentences()]
    return [*shown, ("device", graph.backend.description)]


def as_html(graph: Graph) -> str:
    cell = 'style="text-align: left"'
    rows = (
        f"<tr><th {cell}>{label}</th><td {cell}>{html.escape(text)}</td></tr>" for label, text in lines(graph)
    )
    # The class keeps a notebook's MathJax from typesetting a name that holds dollar signs.
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>Graph</caption>{"".join(rows)}</table>'
