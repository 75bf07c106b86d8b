"""Summarises a graph (a batch of one) in a few figures, for `gpulink info` and for notebooks."""

from __future__ import annotations

import html
from typing import Any

from gpulink.graph.batch import GraphBatch
from gpulink.graph.cleaning import Cleaning
from gpulink.graph.sides import two_colourable
from gpulink.text import printable


def facts(batch: GraphBatch, cleaning: Cleaning) -> dict[str, Any]:
    """Return the figures as plain values, ready for JSON."""
    names = batch.members[0].names
    sides = names.side_sizes
    possible = sides[0] * sides[1] if sides else batch.n_nodes * (batch.n_nodes - 1) // 2
    return {
        "nodes": batch.n_nodes,
        "links": batch.n_links,
        "isolated_nodes": int((batch.degree == 0).sum()),
        "mean_degree": 2 * batch.n_links / batch.n_nodes,
        "max_degree": batch.max_degree,
        "hub": names.label(int(batch.degree.argmax())),
        "density": batch.n_links / max(possible, 1),
        "bipartite": sides is not None,
        "sides": list(sides) if sides else None,
        "two_colourable": sides is not None or bool(two_colourable(batch)[0]),
        "self_loops_dropped": cleaning.self_loops,
        "repeated_links_dropped": cleaning.repeated,
        "rows_filtered": cleaning.filtered,
        "direction_ignored": cleaning.direction_ignored,
        "weights_ignored": cleaning.weights_ignored,
        "unused_columns": list(cleaning.unused_columns),
        "notes": list(cleaning.notes),
        **({"node_features": features.names} if (features := batch.members[0].features) else {}),
        "device": batch.device.name,
    }


def lines(batch: GraphBatch, cleaning: Cleaning) -> list[tuple[str, str]]:
    """Return the figures as pairs of a label and a text."""
    known = facts(batch, cleaning)
    isolated = f" ({known['isolated_nodes']:,} without links)" if known["isolated_nodes"] else ""
    kind = "undirected, unweighted"
    if known["sides"]:
        kind += ", bipartite ({:,} + {:,} nodes)".format(*known["sides"])
    elif known["two_colourable"] and batch.n_links:
        kind += '; it has no odd cycle, so bipartite="detect" would find two sides'
    hub = printable(known["hub"])[:80]
    shown = [
        ("nodes", f"{batch.n_nodes:,}{isolated}"),
        ("links", f"{batch.n_links:,}"),
        ("degree", f"{known['mean_degree']:,.2f} on average, {known['max_degree']:,} at most (node {hub})"),
        ("density", f"{known['density']:.3g}"),
        ("read as", kind),
    ]
    if features := batch.members[0].features:
        shown.append(("features", features.describe()))
    if cleaning.filtered:
        shown.append(("filtered", f"{cleaning.filtered:,} rows did not pass where="))
    shown += [("input", sentence) for sentence in cleaning.sentences()]
    return [*shown, ("device", batch.device.description)]


def as_html(batch: GraphBatch, cleaning: Cleaning) -> str:
    cell = 'style="text-align: left"'
    rows = (
        f"<tr><th {cell}>{label}</th><td {cell}>{html.escape(text)}</td></tr>"
        for label, text in lines(batch, cleaning)
    )
    # The class keeps a notebook's MathJax from typesetting a name that holds dollar signs.
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>Graph</caption>{"".join(rows)}</table>'
