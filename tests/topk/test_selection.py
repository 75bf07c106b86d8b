"""The tie rule in lists, on scores so close together that ties form chains."""

import numpy as np
import pytest

from gpulink.topk.best_links import best_among, best_of_block, best_scored, merge_blocks, one_ranking
from gpulink.topk.selection import Links, Selection
from gpulink.topk.shortlist import shortlist_for
from tests.support.graphs import FAMILIES, all_pairs, batch_of, ends_on
from tests.support.predict_reference import Reference

TOLERANCE = 1e-3


def list_by_the_rule(rows, length, level=0):
    """Take all rows above the band of the last place, and fill up from it by the next key or node order."""
    if len(rows) <= length or 2 + level == len(rows[0]):
        return sorted(rows)[:length]
    cut = sorted(row[2 + level] for row in rows)[-length]
    above = [row for row in rows if row[2 + level] > cut / (1 - TOLERANCE)]
    band = [row for row in rows if cut * (1 - TOLERANCE) <= row[2 + level] <= cut / (1 - TOLERANCE)]
    return above + list_by_the_rule(band, length - len(above), level + 1)


@pytest.mark.parametrize("n_keys", [1, 2])
@pytest.mark.parametrize("per_node", [False, True])
def test_any_batching_gives_the_list_that_the_rule_does(real_device, n_keys, per_node):
    device, random = real_device, np.random.default_rng(n_keys)
    a, b = np.divmod(np.arange(1200, dtype=np.int32), 100)
    for length in (1, 4, 30):
        keys = 1 + random.integers(0, random.choice([3, 12, 40]), (n_keys, a.size)) * 0.37 * TOLERANCE
        rows = list(zip(a.tolist(), b.tolist(), *keys.tolist(), strict=True))
        lists = [rows[first : first + 100] for first in range(0, a.size, 100)] if per_node else [rows]
        expected = sorted(row[:2] for one in lists for row in list_by_the_rule(one, length))
        results = []
        for n_tiles in (1, 3, 12):
            selection = Selection(per_node=length) if per_node else Selection(top=length)
            shortlist = shortlist_for(device, selection, [TOLERANCE] * n_keys)
            for part in random.permutation(np.arange(a.size).reshape(n_tiles, -1)):
                tile = Links(a[part], b[part], tuple(keys[:, part])).map_arrays(device.asarray)
                shortlist.add(tile.take(shortlist.sift(tile.a, tile.b, tile.score)))
            links = shortlist.final()
            results.append(list(zip(links.a.tolist(), links.b.tolist(), strict=True)))
        assert sorted(results[0]) == expected
        assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("options", [{"top": 11}, {"per_node": 2}, {"min_score": 0.4}])
def test_merged_blocks_and_given_scores_give_the_same_list(real_device, options):
    device, graph, nodes = real_device, FAMILIES["hubs"], [1, 2, 3, 8, 13, 21]
    batch, scorer = batch_of(device, graph), one_ranking("RA")
    selection = Selection(**options, sources=np.array(nodes, dtype=np.int32))
    on_device = selection.map_arrays(device.asarray)
    a, b = ends_on(device, all_pairs(graph))
    blocks = [best_of_block(scorer, selection, 4, batch, block) for block in (2, 0, 3, 1)]
    expected = [row[:2] for row in Reference(graph, "RA").rows(**options, nodes=nodes)]
    for links in (
        merge_blocks(device, scorer, selection, blocks),
        best_scored(batch, lambda a, b: scorer.score(batch, a, b)[0], on_device, reach=2),
        best_among(batch, b, a, scorer.score(batch, a, b)[0], on_device),
    ):
        assert list(zip(links.a.tolist(), links.b.tolist(), strict=True)) == expected
