"""Inputs from the times of the events: who is active, who is new, and which paths are in use."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from gpulink.caching import cached
from gpulink.counts.link_values import ValuedLinks, valued_links
from gpulink.counts.nodes import neighbor_sums
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.cuts import windows_of
from gpulink.models.stacked.event_clock import (
    as_share,
    event_ages,
    fading,
    growth,
    link_activity,
    link_ages,
    node_ages,
)
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import EXPENSIVE, Input, PairView, Proposer, Tier, as_measured, of_each_end
from gpulink.models.stacked.tiers import three_links
from gpulink.models.stacked.tiers.directed import lacks_direction
from gpulink.models.stacked.valued_paths import (
    of_reverse_arc,
    over_both_ends,
    sent_and_received,
    valued_l3,
    valued_ra,
)
from gpulink.topk.selection import Allowed, Selection

MEMORIES = {"latest": 256, "recent": 32, "long-term": 4}  # Each is the argument `parts` of `fading`.
# Counts of events are very uneven, so the inputs are their square roots.
RATES = [f"{memory} {count}" for count in ("activity", "new links") for memory in MEMORIES]
ARC_RATES = [f"{count} {way}" for count in ("recent events", "new arcs") for way in ("sent", "received")]


def _lacks_time(graph: GraphBatch) -> str | None:
    return None if graph.has_time else "times (time=, --time)"


@cached
def _links(graph: GraphBatch) -> dict[str, ValuedLinks]:
    """Return the links with three values: how much they are in use, how lately, and how new they are."""
    last, first = link_ages(graph)
    values = {
        "busy": graph.device.xp.sqrt(link_activity(graph, 8)),
        "fresh": fading(graph, last, 128),
        "new": fading(graph, first, 16),
    }
    return {name: valued_links(graph, per_link) for name, per_link in values.items()}


def _rate(graph: GraphBatch, counts: Array) -> Array:
    """Return the root of a count per event, which means the same at an early cut as at a late one."""
    return graph.device.xp.sqrt(as_share(graph, counts)).astype(np.float32)


@cached
def _node_measures(graph: GraphBatch) -> dict[str, Array]:
    xp, (idle, since_new, age) = graph.device.xp, node_ages(graph)
    degree = xp.maximum(graph.degree, 1)
    active_links = graph.node_sums(fading(graph, link_ages(graph)[0], 16))
    measures = {
        "idle time": _rate(graph, idle),
        "time since its last new link": _rate(graph, since_new),
        "age": _rate(graph, age),
        "youth": fading(graph, age, 16),
        "freshness": fading(graph, idle, 64),
        "active links": active_links,
        "share of its links that are active": active_links / degree,
        "busy strength": _links(graph)["busy"].strength,
    }
    for memory, parts in MEMORIES.items():
        measures[f"{memory} activity"] = _rate(graph, graph.node_sums(link_activity(graph, parts)))
        measures[f"{memory} new links"] = _rate(graph, growth(graph, parts))
    around = neighbor_sums(graph, growth(graph, MEMORIES["recent"]), same_bits=True)
    measures["neighbours' new links"] = _rate(graph, around / degree)
    return {name: values.astype(np.float32) for name, values in measures.items()}


def _measure(measures: Measures) -> None:
    measures.of_node.update(_node_measures(measures.graph))
    for name, links in _links(measures.graph).items():
        measures.of_pair[f"RA of {name} links"] = valued_ra(measures, links)


def _measure_long(measures: Measures) -> None:
    measures.of_pair["L3 of busy links"] = valued_l3(measures, _links(measures.graph)["busy"])


@cached
def _arc_rates(graph: GraphBatch) -> dict[str, Array]:
    xp, ages, arc = graph.device.xp, event_ages(graph), graph.arc_of_record
    recent = fading(graph, ages, MEMORIES["recent"])
    # An arc's records are in order of time, so the first of them is its birth.
    is_first = xp.concatenate([xp.ones(min(arc.size, 1), dtype=np.bool_), arc[1:] != arc[:-1]])
    sums = *sent_and_received(graph, recent), *sent_and_received(graph, recent * is_first)
    return {name: _rate(graph, counts) for name, counts in zip(ARC_RATES, sums, strict=True)}


def _measure_arcs(measures: Measures) -> None:
    graph, (last, first) = measures.graph, link_ages(measures.graph)
    measures.of_node.update(_arc_rates(graph))
    for name, ages in (("freshness", last), ("youth", first)):
        of_link = measures.xp.sqrt(fading(graph, ages, MEMORIES["latest"]))
        measures.of_pair[f"{name} of the reverse arc"] = of_reverse_arc(measures, of_link)


def _root_of(measure: str) -> Input:
    return Input(measure, lambda view: view.xp.sqrt(view[measure]))


def _of_both_ends(measure: str) -> list[Input]:
    return [
        Input(f"{measure} of both ends", lambda view: view.xp.sqrt(view.own(measure) * view.other(measure))),
        Input(
            f"{measure} of the lesser end",
            lambda view: view.xp.minimum(view.own(measure), view.other(measure)),
        ),
    ]


def _share_of_new_links(view: PairView) -> Array:
    # A GPU's `**` may round otherwise than the CPU's, and a changed last bit can change the trees.
    return view.xp.square(view.ratio(view.own("long-term new links"), view.own("long-term activity")))


def _rising_pairs(graph: GraphBatch, selection: Selection) -> tuple[Array, Array]:
    """Propose pairs of nodes that are new or are gaining links. The indexes miss those with few links yet."""
    xp, allowed = graph.device.xp, Allowed(graph, selection)
    count = selection.per_node or math.isqrt(2 * (selection.top or 0))

    def rising(nodes: Array) -> Array:
        keys = node_ages(graph)[2], -growth(graph, MEMORIES["recent"])
        best = [xp.argsort(key.take(nodes), kind="stable")[: -(-count // 2)] for key in keys]
        return nodes.take(xp.unique(xp.concatenate(best)))

    sources, targets = (
        allowed.sources if selection.per_node else rising(allowed.sources),
        rising(allowed.targets),
    )
    a, b = xp.repeat(sources, targets.size), xp.tile(targets, sources.size)
    rows = allowed.rows(a, b)
    return a.take(rows), b.take(rows)


def _proposers(graph: GraphBatch) -> list[Proposer]:
    if graph.members[0].first_side:
        return [
            Proposer(_rising_pairs),
            Proposer("TPA"),
            Proposer("TL3", for_each_node=True, replaces=("A3",)),
        ]
    return [
        Proposer(_rising_pairs),
        Proposer("TPA", replaces=("PA",)),
        Proposer("TRA", for_each_node=True, replaces=("CN", "RA")),
        Proposer("TL3", EXPENSIVE, for_each_node=True, replaces=("L3",)),
    ]


INPUTS = [
    *(_root_of(f"RA of {name} links") for name in ("busy", "fresh", "new")),
    over_both_ends("RA of busy links", "busy strength"),
    *(one for name in ("freshness", "recent activity", "recent new links") for one in _of_both_ends(name)),
    *of_each_end("idle time", "time since its last new link", "age", "youth", *RATES),
    *of_each_end("active links", "share of its links that are active", "neighbours' new links"),
    Input("share of its events that are new links", _share_of_new_links, True),
]
# Without earlier cuts to learn from, the links are hidden at random, and their times say little about those.
_tier = partial(Tier, lacking=_lacks_time, worthwhile=lambda graph: bool(windows_of(graph)))
TIER = _tier("time", INPUTS, measure=_measure, proposers=_proposers)
LONG_TIER = _tier(
    "three links in time",
    [_root_of("L3 of busy links"), over_both_ends("L3 of busy links", "busy strength")],
    measure=_measure_long,
    affordable=three_links.TIER.affordable,
)
ARC_TIER = _tier(
    "arcs in time",
    [*as_measured("freshness of the reverse arc", "youth of the reverse arc"), *of_each_end(*ARC_RATES)],
    measure=_measure_arcs,
    lacking=lambda graph: _lacks_time(graph) or lacks_direction(graph),
)
