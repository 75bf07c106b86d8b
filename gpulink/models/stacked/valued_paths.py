"""What the tiers of weights and of time share: sums over paths and arcs whose links have values."""

from __future__ import annotations

from gpulink.counts.link_values import ValuedLinks
from gpulink.counts.steps import StepSum, sums_of
from gpulink.device import Array
from gpulink.device.segments import run_starts, segment_sums
from gpulink.evaluation.link_order import cached_links
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import pair_keys
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import Input, PairView


def valued_ra(measures: Measures, links: ValuedLinks) -> Array:
    """Return TRA's sum, with these values in place of the decays."""
    return sums_of(measures.counts, StepSum((links.step,) * 2, (links.inverse_strength,)))


def valued_l3(measures: Measures, links: ValuedLinks) -> Array:
    """Return WL3's sum, with these values in place of the weights."""
    return sums_of(measures.counts, StepSum((links.step,) * 3, (links.inverse_root_strength,) * 2))


def over_both_ends(measure: str, size: str) -> Input:
    """Return a measure of the pair, divided by the geometric mean of its ends' sizes."""

    def value(view: PairView) -> Array:
        return view.ratio(view[measure], view.xp.sqrt(view.own(size) * view.other(size)))

    return Input(f"{measure} over the ends' {size}", value)


def of_reverse_arc(measures: Measures, per_link: Array) -> Array:
    """Return the value of the link that joins each pair the other way, or 0 if there is none."""
    graph, xp, (a, b) = measures.graph, measures.xp, measures.ends
    values, linked = xp.zeros(a.size), xp.flatnonzero(measures.of_pair["Reciprocal"])
    position = xp.searchsorted(pair_keys(xp, *cached_links(graph)), pair_keys(xp, a[linked], b[linked]))
    values[linked] = per_link.take(position)
    return values


def sent_and_received(graph: GraphBatch, per_record: Array) -> tuple[Array, Array]:
    """Return, for each node, the sums of a value over the records that leave it, and that reach it."""
    assert graph.records is not None and graph.records.backward is not None
    device, xp, backward = graph.device, graph.device.xp, graph.records.backward
    start = run_starts(xp, graph.records.link)
    up, down = (
        segment_sums(device, start, per_record * way).take(graph.link_of_entry)
        for way in (~backward, backward)
    )
    is_lower = graph.row_of_entry() < graph.neighbors
    sent, received = xp.where(is_lower, up, down), xp.where(is_lower, down, up)
    return segment_sums(device, graph.row_start, sent), segment_sums(device, graph.row_start, received)
