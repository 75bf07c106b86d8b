"""Summarises a graph (a batch of one) in a few figures, for `gpulink info` and for notebooks."""

from __future__ import annotations

import html
from typing import Any

import numpy as np

from gpulink.graph.batch import GraphBatch
from gpulink.graph.cleaning import Cleaning
from gpulink.graph.exports import adjacency_with_values, as_dates
from gpulink.graph.sides import two_colourable
from gpulink.text import percent, printable


def facts(batch: GraphBatch, cleaning: Cleaning) -> dict[str, Any]:
    """Return the figures as plain values, ready for JSON."""
    names = batch.members[0].names
    sides = names.side_sizes
    possible = sides[0] * sides[1] if sides else batch.n_nodes * (batch.n_nodes - 1) // (2 - batch.directed)
    return {
        "nodes": batch.n_nodes,
        "links": batch.n_arcs,
        "isolated_nodes": int((batch.degree == 0).sum()),
        "mean_degree": 2 * batch.n_links / batch.n_nodes,
        "max_degree": batch.max_degree,
        "hub": names.label(int(batch.degree.argmax())),
        "density": batch.n_arcs / max(possible, 1),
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
        "directed": batch.directed,
        "weighted": batch.has_weights,
        "timed": batch.has_time,
        "times_ignored": cleaning.times_ignored,
        **_facts_of_records(batch),
    }


def _facts_of_records(batch: GraphBatch) -> dict[str, Any]:
    """Return the figures about direction, weights and times, for those that the graph has."""
    known: dict[str, Any] = {}
    if batch.records is None or not batch.n_links:
        return known
    if batch.directed:  # This is the share of arcs whose reverse is an arc too.
        known["reciprocity"] = 2 * (batch.n_arcs - batch.n_links) / batch.n_arcs
    if batch.has_weights:
        weights = adjacency_with_values(batch).data
        known |= {"min_weight": float(weights.min()), "max_weight": float(weights.max())}
    if (times := batch.records.time) is not None:
        first, last = (_shown_time(float(time), batch.records.dated) for time in (times.min(), times.max()))
        known |= {"events": len(times), "first_time": first, "last_time": last}
    return known


def _shown_time(time: float, dated: bool) -> str | float:
    if not dated:
        return int(time) if time.is_integer() else time
    return str(np.datetime_as_string(as_dates(np.array([time]))[0], unit="s")).removesuffix("T00:00:00")


def lines(batch: GraphBatch, cleaning: Cleaning) -> list[tuple[str, str]]:
    """Return the figures as pairs of a label and a text."""
    known = facts(batch, cleaning)
    isolated = f" ({known['isolated_nodes']:,} without links)" if known["isolated_nodes"] else ""
    kind = f"{'' if batch.directed else 'un'}directed, {'' if batch.has_weights else 'un'}weighted"
    kind += ", with times" if batch.has_time else ""
    if known["sides"]:
        kind += ", bipartite ({:,} + {:,} nodes)".format(*known["sides"])
    elif known["two_colourable"] and batch.n_links and not batch.directed:
        kind += '; it has no odd cycle, so bipartite="detect" would find two sides'
    hub = printable(known["hub"])[:80]
    mutual = f" ({percent(known['reciprocity'])} have a reverse arc)" if "reciprocity" in known else ""
    shown = [
        ("nodes", f"{batch.n_nodes:,}{isolated}"),
        ("arcs" if batch.directed else "links", f"{batch.n_arcs:,}{mutual}"),
        ("degree", f"{known['mean_degree']:,.2f} on average, {known['max_degree']:,} at most (node {hub})"),
        ("density", f"{known['density']:.3g}"),
        ("read as", kind),
    ]
    if features := batch.members[0].features:
        shown.append(("features", features.describe()))
    if "min_weight" in known:
        shown.append(("weights", f"from {known['min_weight']:g} to {known['max_weight']:g}"))
    if "events" in known:
        zone = " (UTC)" if isinstance(known["first_time"], str) else ""
        shown.append(
            ("events", f"{known['events']:,}, from {known['first_time']} to {known['last_time']}{zone}")
        )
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
