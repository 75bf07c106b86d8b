"""The inputs that stand in for matrix inverses on a large graph: diffusion, EASE and SVD."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.polynomial import Chebyshev

import gpulink as gl
from gpulink.models import auto_links
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tiers import factorised, far, solved, tiers_to_fit
from gpulink.solvers import diffusion
from gpulink.solvers.truncated import rough_svd
from gpulink.topk.selection import Selection
from tests.models.auto.graphs import links_of


def tier_names(links, **options):
    return {tier.name for tier in tiers_to_fit(gl.Graph(links, **options).batch)}


def all_pairs(device, n_nodes):
    return [device.asarray(ends, np.int32) for ends in np.triu_indices(n_nodes, 1)]


def ratings(n_users=30, n_items=40, n_events=400):
    random = np.random.default_rng(0)
    user, item, time = (random.integers(size, size=n_events) for size in (n_users, n_items, 50))
    return pd.DataFrame({"source": user, "target": n_users + item, "time": time})


def test_diffusion_applies_its_polynomials_to_the_random_signs(device):
    network = nx.disjoint_union(nx.karate_club_graph(), nx.path_graph(9))
    graph = gl.Graph(links_of(network), device=device).batch
    adjacency = nx.to_numpy_array(network, weight=None)
    root = np.sqrt(adjacency.sum(axis=1))[:, None]
    values, vectors = np.linalg.eigh(adjacency / root / root.T)
    bits = diffusion.random_bits(diffusion.stream_named("diffusion"), np.arange(len(root))).tolist()
    block = np.array([[1.0 if word >> bit & 1 else -1.0 for bit in range(16)] for word in bits])
    a, b = np.triu_indices(len(root), 1)
    for degree, position in zip((3, 4), diffusion.positions(graph, (3, 4)), strict=True):
        kept = Chebyshev.basis(degree)(np.cosh(diffusion.DAMPING / degree) * values) * (1 + values)
        block = vectors * kept @ vectors.T @ block
        unit = block / np.linalg.norm(block, axis=1)[:, None]
        gaps = diffusion.gaps(graph, position, *all_pairs(device, len(root)))
        np.testing.assert_allclose(device.to_host(gaps), 1 - (unit @ unit.T)[a, b], atol=3e-3)


def test_diffusion_finds_the_missing_links_of_long_cycles(monkeypatch, tmp_path):
    """A lattice that lacks a fifth of its links has long cycles, and its degrees say little."""
    monkeypatch.setattr(solved, "MOST_NODES", 10)
    monkeypatch.setattr(far, "MOST_SEARCHED", 0)
    monkeypatch.setattr("gpulink.models.stacked.validation.MOST_LINKS", 0)
    links = np.array(links_of(nx.convert_node_labels_to_integers(nx.hexagonal_lattice_graph(16, 16))))
    links = links[np.random.default_rng(0).random(len(links)) < 0.8]
    model = gl.fit(links)
    assert model.importances.filter(like="diffusion").sum() > 0.3
    assert model.accuracy.loc["auto", "auc"] > 0.85
    model.save(tmp_path / "model.json")
    loaded, pairs = gl.Model.load(tmp_path / "model.json"), np.c_[links[:9, 0], links[20:29, 1]]
    pd.testing.assert_frame_equal(gl.score(links, pairs, loaded), gl.score(links, pairs, model))


@pytest.mark.parametrize("bipartite", [False, True])
def test_the_rough_svd_is_exact_on_a_matrix_of_low_rank(real_device, bipartite):
    network = nx.disjoint_union_all([nx.complete_bipartite_graph(size, size + 2) for size in (2, 3, 5)])
    links = [(a, b + 100) for a, b in network.edges]
    graph = gl.Graph(links, bipartite=bipartite, device=real_device).batch
    a, b = all_pairs(real_device, graph.n_nodes)
    found, linked = map(real_device.to_host, (rough_svd(graph, 8).entries(a, b), graph.has_arc(a, b)))
    np.testing.assert_allclose(found, linked, atol=1e-7)


def test_ease_weighs_each_users_latest_items_most(real_device):
    events = ratings()
    graph = gl.Graph(events, time="time", bipartite=True, device=real_device).batch
    last = events.pivot_table("time", "source", "target", "max")
    later = last.rank(axis=1, ascending=False) - 1
    history, seen = (
        (1 / (1 + later / factorised.FADING_ITEMS) ** 2).fillna(0).to_numpy(),
        last.notna().to_numpy() * 1.0,
    )
    inverse = np.linalg.inv(seen.T @ seen + factorised.PENALTY_PER_DEGREE * seen.sum() / 30 * np.eye(40))
    weights, (user, item) = np.eye(40) - inverse / inverse.diagonal(), np.nonzero(seen == 0)
    tiers = factorised.EASE_TIER, factorised.RECENT_TIER
    measures = Measures(graph, *(real_device.asarray(ends, np.int32) for ends in (user, item + 30)), tiers)
    for tier, rows in zip(tiers, (seen, history), strict=True):
        expected = np.where(seen, -np.inf, rows @ weights)
        found = real_device.to_host(measures.of_pair[tier.name])
        np.testing.assert_allclose(found, expected[user, item], atol=1e-6)
        a, b = map(real_device.to_host, tier.proposers(graph)[0].search(graph, Selection(top=5)))
        np.testing.assert_allclose(expected[a, b - 30], np.sort(expected, axis=None)[:-6:-1])


@pytest.mark.parametrize("options", [{"directed": True}, {"bipartite": True, "time": "time"}])
@pytest.mark.parametrize("most_inverted", [100, 10])
def test_lists_come_from_the_factorisations_that_are_affordable(monkeypatch, options, most_inverted):
    for name, value in {"LEAST_LINKS": 0, "DENSE_DEGREE": 5, "VERY_DENSE_DEGREE": 5}.items():
        monkeypatch.setattr(factorised, name, value)
    monkeypatch.setattr(factorised, "MOST_INVERTED", most_inverted)
    monkeypatch.setattr(auto_links, "MOST_PAIRS_SCORED", 0)
    monkeypatch.setattr("gpulink.models.stacked.validation.MOST_LINKS", 0)
    graph = gl.Graph(
        ratings() if "time" in options else ratings().drop(columns="time").drop_duplicates(), **options
    )
    links = gl.predict(graph, per_node=3, nodes=[0, 1])
    assert links["source"].tolist() == [0, 0, 0, 1, 1, 1]
    inputs = links.attrs["model"]["importances"]
    assert ("EASE" in inputs, "SVD of rank 64" in inputs) == (most_inverted == 100, most_inverted == 10)
    assert ("EASE of the latest items" in inputs) == (most_inverted == 100 and "time" in options)


def test_only_large_graphs_get_diffusion_and_only_sparse_ones_at_long_range():
    of_distance = {"solved", "distance", "diffusion", "long diffusion"}
    assert tier_names(nx.cycle_graph(100)) & of_distance == {"solved", "distance"}
    assert tier_names(nx.cycle_graph(3000)) & of_distance == of_distance - {"solved"}
    assert tier_names(nx.circulant_graph(4000, range(1, 6))) & of_distance == {"diffusion"}
