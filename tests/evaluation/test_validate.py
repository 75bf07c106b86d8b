"""`predict(validate=True)`: the precision of a list, for each share of missing links."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.evaluation import list_precision as validate
from gpulink.evaluation.split import SplitOptions, split_graph
from tests.support.predict_reference import Reference


def by_missing(frame):
    return pd.DataFrame(frame.attrs["validation"]["by_missing"]).set_index("missing")


@pytest.mark.parametrize(
    "options",
    [{"top": 2}, {"top": 40}, {"per_node": 1}, {"per_node": 2, "nodes": [0, 1, 2, 33]}, {"min_score": 0.5}],
)
def test_hidden_links_are_counted_down_to_the_last_unlinked_pair(real_device, options, monkeypatch):
    monkeypatch.setattr(validate, "LEAST_DEPTH", 1)  # Some lists are then too short at first.
    graph = nx.Graph(nx.ring_of_cliques(3, 8).edges)
    graph.add_edges_from(nx.karate_club_graph().edges)
    g, m = gl.Graph(graph, device=real_device), graph.number_of_edges()
    frame = gl.predict(g, "RA", validate=True, hidden=0.25, repeats=3, seed=4, exclude=graph.edges, **options)
    pd.testing.assert_frame_equal(frame, gl.predict(g, "RA", **options))
    per_node, shares = "per_node" in options, []
    for repeat in range(3):
        left = nx.empty_graph(34)
        kept = split_graph(g.batch, SplitOptions(0.25, 0), 4, [repeat]).graph.links()
        left.add_edges_from(zip(*(end.tolist() for end in kept), strict=True))
        everything = {**options, "per_node": 34} if per_node else {"top": 34 * 34}
        found, unlinked = 0, Counter()
        for a, b, _ in Reference(left, "RA").rows(**everything):
            if unlinked[per_node and a] < options.get("per_node", len(frame)):
                found += graph.has_edge(a, b)
                unlinked[per_node and a] += not graph.has_edge(a, b)
        shares.append(found / unlinked.total() * m / (m - left.number_of_edges()))
    table = by_missing(frame)
    assert table.index.tolist() == [0.02, 0.05, 0.1, 0.2, 0.25, 0.4]
    uncapped = np.mean(shares) * table.index / (1 - table.index)
    np.testing.assert_allclose(table.precision, np.minimum(uncapped, 1))
    assert table.capped.tolist() == list(uncapped > 1) and 0 < table.precision[0.02] < 1
    assert frame.attrs["precision"] == table.precision[0.25]
    if "nodes" not in options:
        assert frame.attrs["validation"]["chance"] == pytest.approx(m / 3 / (34 * 33 / 2 - m))


@pytest.mark.parametrize("options", [{"top": 300}, {"per_node": 1}])
@pytest.mark.parametrize("missing", [0.02, 0.1, 0.4])
def test_the_precision_is_near_the_truth_when_links_are_missing_at_random(missing, options):
    graph = nx.random_geometric_graph(1500, 0.05, seed=0)
    links, estimates, truths = np.array(graph.edges), [], []
    for seed in range(4):
        known = links[np.random.default_rng(seed).random(len(links)) >= missing]
        frame = gl.predict(known, "RA", validate=True, repeats=3, **options)
        estimates.append(by_missing(frame).precision[missing])
        truths.append(
            np.mean([graph.has_edge(*pair) for pair in zip(frame.source, frame.target, strict=True)])
        )
    assert np.mean(estimates) == pytest.approx(np.mean(truths), rel=0.2)


def test_the_words_give_every_share_and_the_assumption():
    frame = gl.predict("les-miserables", "RA", top=10, validate=True)
    words, table = validate.in_words(frame.attrs["validation"]), by_missing(frame)
    assert all(f"{precision:.3f} with {share:.0%}" in words for share, precision in table.precision.items())
    assert f"From {table.capped.idxmax():.0%} on, the estimate is capped" in words
    assert "missing uniformly at random" in words and "no forecast" in words
    assert frame.attrs["validation"]["assumption"] in words
