"""More views of the weights, which gain a little each and so are worth their time only on a small graph."""

from __future__ import annotations

from gpulink.caching import cached
from gpulink.counts.link_values import ValuedLinks, valued_links
from gpulink.counts.steps import StepSum, sums_of
from gpulink.device import Array
from gpulink.evaluation.link_order import cached_links
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import Input, Tier, as_measured
from gpulink.models.stacked.tiers import three_links
from gpulink.models.stacked.tiers.weighted import (
    lacks_weights,
    over_strength,
    root_links,
    root_weights,
    usual_weight,
)
from gpulink.models.stacked.valued_paths import valued_l3, valued_ra

MOST_LINKS = 20_000


@cached
def _links(graph: GraphBatch) -> tuple[ValuedLinks, ValuedLinks]:
    """Return the links with their whole weights, and with weights relative to their ends' usual ones."""
    roots, usual, (a, b) = root_weights(graph, graph.link_weights), usual_weight(graph), cached_links(graph)
    return valued_links(graph, roots * roots), valued_links(graph, roots / (usual.take(a) * usual.take(b)))


def _measure(measures: Measures) -> None:
    xp, (a, b), counts = measures.xp, measures.ends, measures.counts
    (roots, fourth_roots), (whole, relative) = root_links(measures.graph), _links(measures.graph)

    def over(sums: Array, sizes: Array) -> Array:
        return sums / xp.where(sizes > 0, sizes, 1)

    products, whole_products = (sums_of(counts, StepSum((links.step,) * 2)) for links in (roots, whole))
    shared = sums_of(counts, StepSum((relative.step,) * 2, combine="min"))
    light = valued_l3(measures, fourth_roots)
    measures.of_pair |= {
        "weighted cosine": over(products, roots.norm.take(a) * roots.norm.take(b)),
        "fully weighted cosine": over(whole_products, whole.norm.take(a) * whole.norm.take(b)),
        "usual weight to a common neighbour": xp.sqrt(over(products, measures.of_pair["CN"])),
        "fully weighted RA": xp.sqrt(valued_ra(measures, whole)),
        "weighted three-step walk": sums_of(
            counts, StepSum((roots.step,) * 3, (roots.inverse_strength,) * 2)
        ),
        "lightly weighted L3": light,
        "lightly weighted L3 over the ends' strength": light
        * fourth_roots.inverse_root_strength.take(a)
        * fourth_roots.inverse_root_strength.take(b),
        "RA by relative weights": valued_ra(measures, relative),
        "L3 by relative weights": valued_l3(measures, relative),
        "shared relative weight": over(
            shared, xp.minimum(relative.strength.take(a), relative.strength.take(b))
        ),
    }


def _over_plain(index: str) -> Input:
    measure = f"{index} by relative weights"
    return Input(f"{measure} over {index}", lambda view: view.ratio(view[measure], view[index]))


INPUTS = [
    *as_measured("weighted cosine", "fully weighted cosine", "usual weight to a common neighbour"),
    *as_measured("fully weighted RA", "weighted three-step walk", "shared relative weight"),
    *as_measured("lightly weighted L3", "lightly weighted L3 over the ends' strength"),
    *as_measured("RA by relative weights", "L3 by relative weights"),
    *map(_over_plain, ("RA", "L3")),
    over_strength("weighted three-step walk"),
]
TIER = Tier(
    "scales of weights",
    INPUTS,
    measure=_measure,
    lacking=lacks_weights,
    affordable=three_links.TIER.affordable,
    worthwhile=lambda graph: graph.n_links <= MOST_LINKS,
)
