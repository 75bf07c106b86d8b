"""Ranking all pairs by scoring only those within reach gives what scoring every pair gives."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.device import get_device
from gpulink.evaluation.metrics import parse_metrics
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.evaluation.tie_groups import TieGroups
from gpulink.experiments import measure as measuring
from gpulink.indexes.registry import INDEXES
from gpulink.indexes.scorer import Scorer
from gpulink.indexes.ties import band
from tests.evaluation.test_splits import by_member
from tests.support.graphs import FAMILIES, batch_of
from tests.support.slow_metrics import slow_metric

METRICS = ["auc", "precision", "precision@3", "auc_mroc", "average_precision", "hits@4", "mrr"]
LIMITED = [name for name, spec in INDEXES.items() if spec.reach or spec.reach_of or spec.degrees_only]
LIMITED = [name for name in LIMITED if not INDEXES[name].requires]
ONE_SIDED = np.array(nx.powerlaw_cluster_graph(90, 2, 0.5, seed=1).edges)
TWO_SIDED = np.array(nx.bipartite.gnmk_random_graph(30, 50, 140, seed=2).edges)


@pytest.mark.parametrize("train_share", [0, 0.4])
@pytest.mark.parametrize("family", ["hubs", "disconnected", "isolated"])
def test_metrics_agree_with_dense_matrices(device, tune, family, train_share):
    tune(device, "general", least_unlisted_pairs=0)
    options = SplitOptions(0.3, train_share, "all")
    split = split_graph(batch_of(device, FAMILIES[family]), options, seed=3, repeats=2)
    measured = measuring.measure(split, Scorer("CN,PA,Jaccard,A3,CN>PA"), parse_metrics(METRICS))
    (negatives,) = split.negatives.test(10**6)
    tests = zip(by_member(split.graph, split.test_links), by_member(split.graph, negatives), strict=True)
    for member, (links, unlinked) in enumerate(tests):
        rest = np.zeros((len(FAMILIES[family]),) * 2)
        rest[tuple(map(device.to_host, split.graph.member(member).links()))] = 1
        rest += rest.T
        cn, k = rest @ rest, rest.sum(axis=0)
        pa, union = np.outer(k, k), np.maximum(k + k[:, None] - cn, 1)
        pairs, labels = [*links, *unlinked], [1] * len(links) + [0] * len(unlinked)
        for row, matrix in enumerate([cn, pa, cn / union, cn @ rest, 1000 * cn + pa]):
            for name in METRICS:
                expected = slow_metric(name, [matrix[pair] for pair in pairs], labels)
                assert measured[name][row, member] == pytest.approx(expected, abs=1e-6)
        assert measured["p2"][0, member] == np.mean([cn[pair] > 0 for pair in unlinked])
        assert measured["n_negatives"][0, member] == len(unlinked)


def _common(graph, pairs):
    return np.log1p((graph.adjacency[pairs[:, 0]] * graph.adjacency[pairs[:, 1]]).sum(axis=1))


def _evaluate(links, indexes, **options):
    return lambda: gl.evaluate(links, indexes, metrics=METRICS, repeats=3, device="cpu", **options).runs


def _study():
    networks = {"one side": ONE_SIDED, "two sides": TWO_SIDED}
    return gl.study(networks, metrics="auc,mrr", repeats=2, bipartite="detect", device="cpu").runs


def _robustness(links, **options):
    return lambda: (
        gl.robustness(links, "RA,L3,PA,CN>HEI", metrics="mrr", repeats=2, device="cpu", **options).runs
    )


MIXED = ["CN>L3", "PA>RA", "RA>Jaccard", "HEI>HOI", "LP>FL", "RWR", "CN>RWR", "RA"]
CALLS = {
    "every index": _evaluate(ONE_SIDED, LIMITED),
    "each alone": lambda: pd.concat(_evaluate(ONE_SIDED, name, train_share=0)() for name in LIMITED),
    "two sides": _evaluate(TWO_SIDED, [*LIMITED, "CN>PA"], bipartite=True),
    "few targets": _evaluate([(n, n % 3) for n in range(80)] + [(0, 1), (1, 2)], "L3,LP", bipartite=True),
    "sub-rankings and global indexes": _evaluate(ONE_SIDED, MIXED),
    "own index": _evaluate(ONE_SIDED, [gl.Index(_common, "Mine", "common-neighbor"), "RA>CN", "Mine>L3"]),
    "classifier": _evaluate(ONE_SIDED, "RA,PA,LP,CN>PA", classifier="batched-forest"),
    "given links": _evaluate(ONE_SIDED[:-20], "RA,PA", test=ONE_SIDED[-20:], unknown="skip"),
    "given links, classifier": _evaluate(
        ONE_SIDED[::2], "RA,PA", test=ONE_SIDED[1::2], unknown="skip", classifier="batched-forest"
    ),
    "noise": _robustness(ONE_SIDED),
    "noise, two sides": _robustness(TWO_SIDED, bipartite=True),
    "study": _study,
    "capability": lambda: gl.capability(ONE_SIDED, metric="precision@10", repeats=2, device="cpu").measured,
}


@pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")
@pytest.mark.parametrize("call", CALLS)
def test_every_task_gives_what_a_stream_of_all_pairs_gives(tune, call):
    device = get_device("cpu")
    tune(device, "general", least_unlisted_pairs=10**9)
    streamed = CALLS[call]()
    tune(device, "general", least_unlisted_pairs=0)
    pd.testing.assert_frame_equal(CALLS[call](), streamed, check_exact=True)


@pytest.mark.parametrize(("n_teams", "few_walks"), [(1, 0), (1000, 0), (1000, 256)])
@pytest.mark.parametrize("index", ["RA", "CN", "Jaccard", "L3", "LP"])
def test_counting_in_the_search_gives_what_listing_the_pairs_gives(
    device, tune, monkeypatch, index, n_teams, few_walks
):
    """Where only one team keeps counts, any others list their pairs."""
    graph = batch_of(device, FAMILIES["hubs"])
    split = split_graph(graph, SplitOptions(0.3, 0, "all"), seed=4, repeats=2)
    make_counts, made = TieGroups.kernel_counts, []

    def for_the_teams(groups, segment, most_scores):
        if counts := make_counts(groups, segment, 10**6):
            made.append(device.xp.zeros((n_teams, counts.stride), dtype=np.int64))
            return counts._replace(counts=made[-1], n_teams=n_teams)
        return None

    def measured(counts_in_search):
        tune(device, "general", least_unlisted_pairs=0, counts_in_search=counts_in_search)
        return measuring.measure(split, Scorer(index), parse_metrics(METRICS))

    monkeypatch.setattr(TieGroups, "kernel_counts", for_the_teams)
    tune(device, "rows", few_walks=few_walks)
    np.testing.assert_equal(measured(True), measured(False))
    assert len(made) == 2
    assert n_teams == 1 or all(counts.any() for counts in made)


@pytest.mark.parametrize("index", ["RA", "L3", "LP"])
def test_long_rows_are_counted_as_a_stream_of_all_pairs_counts_them(tune, index):
    """The hub's rows fill several of the CPU's batches, with runs of equal scores that cross their ends."""
    star = [(0, leaf) for leaf in range(1, 900)]
    links = np.array([*nx.powerlaw_cluster_graph(1200, 3, 0.5, seed=5).edges, *star])
    links = np.unique(np.sort(links), axis=0)
    call = _evaluate(links, index, train_share=0)
    counted = call()
    tune(get_device("cpu"), "general", least_unlisted_pairs=10**9)
    pd.testing.assert_frame_equal(counted, call(), check_exact=True)


@pytest.mark.parametrize("index", ["RA", "L3", "A3", "LP"])
def test_short_rows_are_counted_as_a_stream_of_all_pairs_counts_them(tune, index):
    """In a ring with shortcuts, hidden links lie within reach, and must not count as negatives too."""
    call = _evaluate(
        np.array(nx.watts_strogatz_graph(300, 4, 0.2, seed=6).edges), index, hidden=0.4, train_share=0
    )
    tune(get_device("cpu"), "general", least_unlisted_pairs=0)
    counted = call()
    tune(get_device("cpu"), "general", least_unlisted_pairs=10**9)
    pd.testing.assert_frame_equal(counted, call(), check_exact=True)


def test_a_small_budget_changes_nothing(real_device, tune):
    tune(real_device, "general", least_unlisted_pairs=0)
    options = {"metrics": METRICS, "repeats": 2, "device": real_device.name}
    whole = gl.evaluate(ONE_SIDED, "RA,L3,SI,SPL,CN>PA", **options).runs
    real_device.memory_budget = 60_000
    assert gl.evaluate(ONE_SIDED, "RA,L3,SI,SPL,CN>PA", **options).runs.equals(whole)


def test_a_large_ring_is_ranked_without_listing_its_pairs():
    """A ring has a pair at distance 2 around each node, and a chord across one of them ties with the rest."""
    n = 200_000
    ring = np.stack([np.arange(n), (np.arange(n) + 1) % n], axis=1)
    runs = gl.evaluate(ring, "RA,PA", test=[(0, 2)], metrics="precision@1", bipartite=False).runs
    n_unlinked = n * (n - 1) // 2 - n
    assert runs["precision@1"].tolist() == pytest.approx([1 / n, 1 / n_unlinked], rel=1e-12)
    assert runs.n_negatives.tolist() == [n_unlinked - 1] * 2


@pytest.mark.parametrize("tolerance", [0, 1e-12, 0.01])
@pytest.mark.parametrize("signs", [(1,), (-1,), (-1, 0, 1)])
def test_many_scores_are_counted_as_single_searches_place_them(device, signs, tolerance):
    """The scores crowd some buckets, and lie on and next to the edges of every group's band."""
    rng = np.random.default_rng(0)
    values = np.concatenate([np.exp(rng.normal(0, 9, 100)), 1 + rng.random(100) / 1000]) * rng.choice(
        signs, 200
    )
    values[:6] = np.inf * rng.choice([signs[0], signs[-1]], 6)
    edges = np.concatenate([values, *band(values, tolerance)])
    scores = rng.choice(
        np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)]), 10_000
    )
    reference, start = rng.choice(values, 250), np.array([0, 0, len(scores)])
    groups = TieGroups(device, device.asarray(reference), np.array([0, 50, 250]), tolerance)
    places = device.to_host(groups.places(device.asarray(scores), start))
    n_places = 2 * int(groups.n_groups[0, 1])
    for times in (None, rng.integers(0, 5, len(scores))):
        counts, above_zero = groups.new_counts()
        groups.add_counts(
            device.asarray(scores),
            start,
            counts,
            above_zero,
            None if times is None else device.asarray(times),
        )
        counts = device.to_host(counts).ravel()
        assert np.array_equal(counts[100 : 100 + n_places], np.bincount(places, times, n_places)[:n_places])
        assert not counts[:100].any()
        assert device.to_host(above_zero).tolist() == [[0, np.bincount(scores > 0, times, 2)[1]]]
