"""CHA, SPM and Random. CH1 and CAR are tested with the other Cannistraci-Hebb indexes."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from bench.harness import Bench
from bench.jobs import accuracy
from gpulink import metrics
from gpulink.device import get_device
from gpulink.indexes.adaptive import MODELS, chosen_models
from gpulink.indexes.scorer import Scorer
from gpulink.solvers import eigenpairs, perturbation
from tests.support import factorised_formulas as dense
from tests.support.graphs import FAMILIES, all_pairs, batch_of, ends_on

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite")


def scored(device, index, graphs):
    """Return the scores of all pairs of each graph, from one batch."""
    batch = batch_of(device, *graphs)
    pairs = [all_pairs(graph) + first for graph, first in zip(graphs, batch.node_start, strict=False)]
    scores = device.to_host(Scorer(index).score(batch, *ends_on(device, np.concatenate(pairs)))[0])
    return np.split(scores, np.cumsum([len(part) for part in pairs])[:-1])


def spm_as_defined(graph, repeats, rank=0):
    batch = batch_of(get_device("cpu"), graph)
    aside = [perturbation.perturbing_links(batch, 0.2, 1, repeat) for repeat in range(repeats)]
    assert {mask.sum() for mask in aside} == {round(0.2 * batch.n_links)}
    return dense.spm(len(graph), np.transpose(batch.links()), aside, rank)


@pytest.mark.parametrize("rank", [0, 4])
def test_spm_is_as_defined_in_any_batch(device, rank, monkeypatch):
    monkeypatch.setattr(eigenpairs, "WHOLE_UP_TO", 12)
    monkeypatch.setattr(perturbation, "PANEL", 10)
    cliques = nx.disjoint_union_all([nx.barbell_graph(6, 1), nx.star_graph(5), *[nx.path_graph(3)] * 3])
    graphs = [cliques, *(FAMILIES[name] for name in ("star", "isolated", "tree", "hubs"))]
    for graph, found in zip(
        graphs, scored(device, f"SPM(share=0.2,repeats=2,rank={rank},seed=1)", graphs), strict=True
    ):
        expected = spm_as_defined(graph, 2, rank)[tuple(all_pairs(graph).T)]
        np.testing.assert_allclose(found, expected, atol=3e-10)
        assert not found[abs(expected) < 1e-13].any()


def test_spm_gives_a_few_pairs_of_a_batch_what_it_gives_them_alone(real_device):
    graph = nx.barabasi_albert_graph(60, 2, seed=1)
    pairs, scorer = all_pairs(graph)[::30], Scorer("SPM(repeats=2)")
    (alone,) = scorer.score(batch_of(real_device, graph), *ends_on(real_device, pairs))
    (in_batch,) = scorer.score(batch_of(real_device, graph, graph), *ends_on(real_device, pairs + 60))
    assert alone.any() and (alone == in_batch).all()


@pytest.mark.parametrize("rank", [0, 4])
def test_spm_on_two_sides(real_device, rank):
    graph = FAMILIES["bipartite"]
    links = np.array(graph.edges)
    found = gl.predict(
        gl.Graph(links, bipartite=True, device=real_device), f"SPM(share=0.2,seed=1,rank={rank})", top=5
    )
    expected = (spm_as_defined(graph, 10, rank) - 9 * nx.to_numpy_array(graph))[:6, 6:]
    np.testing.assert_allclose(found["score"], np.sort(expected, axis=None)[::-1][:5], atol=3e-10)


def test_spm_refuses_a_large_graph_at_once_unless_it_has_a_rank():
    star = np.c_[np.zeros(200_000, dtype=int), np.arange(1, 200_001)]
    with pytest.raises(gl.LimitError, match=r"SPM.*200,001 nodes"):
        gl.predict(star, "SPM", device="cpu")
    assert gl.score(star, [(0, 1)], "SPM(rank=2,repeats=1)", device="cpu").iloc[0, 2] != 0


def test_cha_takes_the_model_that_ranks_the_links_best(real_device):
    device = real_device
    graphs = [
        nx.empty_graph(3),
        *(FAMILIES[name] for name in ("clique", "bipartite", "dense", "hubs", "disconnected")),
    ]
    by_model = zip(*(scored(get_device("cpu"), model.name, graphs) for model in MODELS), strict=True)
    for graph, found, columns in zip(graphs, scored(device, "CHA", graphs), by_model, strict=True):
        linked = np.array([graph.has_edge(*pair) for pair in all_pairs(graph).tolist()])
        precision = [metrics.average_precision(column, linked) if linked.std() else 0 for column in columns]
        np.testing.assert_allclose(found, columns[np.argmax(np.round(precision, 9))], rtol=1e-12)
    assert len(set(chosen_models(batch_of(device, *graphs)))) > 2


@pytest.mark.parametrize(("network", "model"), [("les-miserables", "CH3-L2"), ("davis", "CH3-L3")])
def test_cha_lists_and_explains_as_its_model_does(network, model):
    assert gl.predict(network, "CHA", top=9, explain=True).equals(
        gl.predict(network, model, top=9, explain=True)
    )


def test_random_is_uniform_seeded_and_the_same_in_any_batch(device):
    graph = nx.path_graph(80)
    (alone,), (other,) = (scored(get_device("cpu"), index, [graph]) for index in ("Random", "Random(seed=1)"))
    np.testing.assert_array_equal(scored(device, "Random", [FAMILIES["star"], graph])[1], alone)
    assert abs(np.sort(alone) - np.linspace(0, 1, alone.size)).max() < 0.03
    assert abs(np.corrcoef(alone, other)[0, 1]) < 0.06


@pytest.mark.parametrize(
    "index", ["CH1-L2", "CH1-L3", "CAR", "CHA", "SPM(repeats=2)", "LO", "SVD(rank=4)", "EASE"]
)
def test_they_beat_chance_on_hidden_links_and_under_noise(index):
    table = gl.evaluate("les-miserables", [index, "Random"], repeats=3, metrics="auc,average_precision").table
    means = table.groupby("index", sort=False)["auc"].mean().tolist()
    assert means[0] > 0.75 and abs(means[1] - 0.5) < 0.1
    assert gl.robustness("karate", index, levels=[0.2], repeats=2).table.notna().all(axis=None)


@pytest.mark.parametrize(("index", "error"), [("CHA", 0.005), ("SPM", 0.03)])
def test_accuracy_agrees_with_the_reference(shared, index, error):
    reference = pd.read_csv(shared / "reference" / "accuracy.tsv", sep="\t").set_index(["method", "network"])
    for network in (54, 72):
        links = pd.read_parquet(shared / "corpus" / "corpus.parquet", filters=[("network", "==", network)])
        found = accuracy.measure(
            Bench(get_device("cpu")), links[["source", "target"]].to_numpy(), network, index
        )
        expected = reference.loc[index.lower(), network]
        for metric in ("auc", "average_precision"):
            assert found[metric] == pytest.approx(expected[metric], abs=error)
