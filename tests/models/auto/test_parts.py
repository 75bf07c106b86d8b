"""The stacked model's kernels, sampling and learners, each against something independent."""

import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import gpulink as gl
from gpulink.counts.surroundings import surroundings
from gpulink.device import get_device
from gpulink.evaluation.metrics import Ranked, parse_metrics
from gpulink.evaluation.random import streams
from gpulink.models.stacked import boosting, examples, learners, measures
from gpulink.models.stacked.inputs import input_table, inputs_of, row_names, squash
from gpulink.models.stacked.logistic import fit_logistic, minimise
from gpulink.models.stacked.stack import LEAST_VOTE, LoadedStack, Stack
from gpulink.models.stacked.tier import Input
from gpulink.models.stacked.tiers import TIERS, tiers_to_fit
from tests.support.graphs import FAMILIES, all_pairs, batch_of, ends_on

CPU = get_device("cpu")


def slow_surroundings(graph, own, other, hub_degree):
    def common(node):
        return {middle for middle in set(graph[own]) & set(graph[node]) if graph.degree(middle) < hub_degree}

    def jaccard(node):
        return len(common(node)) / max(graph.degree(own) + graph.degree(node) - len(common(node)), 1)

    def allocation(node):
        return sum(1 / graph.degree(middle) for middle in common(node))

    others, around = set(graph) - {own}, set(graph[other]) - {own}
    candidates = [node for node in others - set(graph[own]) if common(node)]
    return {
        "squares": sum(len(common(node)) * (len(common(node)) - 1) for node in others),
        "twin": max(map(jaccard, others)),
        "candidates": len(candidates),
        "best Jaccard": max(map(jaccard, candidates), default=0),
        "best RA": max(map(allocation, candidates), default=0),
        "likeness": sum(map(jaccard, around)),
        "likest": max(map(jaccard, around), default=0),
        "shared": sum(len(common(node)) for node in around & set(graph[own])),
        "flow": sum(allocation(node) / graph.degree(node) for node in around),
    }


@pytest.mark.parametrize("family", [*FAMILIES, "long row"])
def test_surroundings(device, family, monkeypatch):
    hub_degree = 8 if family == "hubs" else 2000
    monkeypatch.setattr("gpulink.counts.surroundings.HUB_DEGREE", hub_degree)
    graph = FAMILIES.get(family) or nx.wheel_graph(530)
    pairs = all_pairs(graph) if family in FAMILIES else np.array([[0, 5], [3, 9], [3, 5]])
    found = surroundings(batch_of(device, graph), *ends_on(device, pairs))
    found = {name: device.to_host(values) for name, values in found.items()}
    for row, end in itertools.product(range(len(pairs)), (0, 1)):
        for name, value in slow_surroundings(graph, pairs[row, end], pairs[row, 1 - end], hub_degree).items():
            ours = found[name][end, row] if found[name].ndim == 2 else found[name][pairs[row, end]]
            assert ours == pytest.approx(value, rel=1e-4), name


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    table = rng.exponential(size=(5, 300)).round(1).astype(np.float32)
    linked = rng.random(300) < expit(table[0] * table[1] - 2)
    return examples.Examples(table, linked, rng.uniform(0.1, 1, 300), np.arange(300) % 4, None)


def spy_on(monkeypatch, owner, name):
    """The list of what that function goes on to return."""
    function, returned = getattr(owner, name), []
    monkeypatch.setattr(
        owner, name, lambda *given, **named: returned.append(function(*given, **named)) or returned[-1]
    )
    return returned


def leaves_reached(tree, table):
    def descend(column, node=0):
        child = tree.right[node] if column[tree.input[node]] > tree.threshold[node] else tree.left[node]
        return node if child == node else descend(column, child)

    return np.array([descend(column) for column in table.T])


def boosted(device, problem, start):
    """Two learners, of which the second leaves out a quarter of the examples."""
    weights = np.where(problem.linked, 1, -1 / problem.chance) * (problem.group != [[-1], [0]])
    arrays = map(device.asarray, (problem.table, weights, np.stack([start, start])))
    trees, gains, logits = boosting.boosted_trees(device, *arrays, streams(0, repeats=2))
    return weights, trees, gains, device.to_host(logits)


@pytest.mark.parametrize("n_draws", [3001, 1 << 16])
def test_each_leaf_is_a_newton_step_on_the_examples_that_reach_it(real_device, problem, monkeypatch, n_draws):
    monkeypatch.setattr(boosting, "ROUNDS", (5, 5))
    monkeypatch.setattr(boosting, "DRAWS", (n_draws, n_draws))
    start = np.linspace(-4, 1, 300)
    for weights, trees, final in zip(
        *(boosted(real_device, problem, start)[i] for i in (0, 1, 3)), strict=True
    ):
        logits = start.copy()
        for tree in trees:
            chance, leaf = expit(logits), leaves_reached(tree, problem.table)
            gradient = np.bincount(leaf, abs(weights) * (problem.linked - chance))
            curvature = np.bincount(leaf, abs(weights) * chance * (1 - chance))
            steps = boosting.LEARNING_RATE * gradient / (curvature + boosting.RIDGE)
            np.testing.assert_allclose(tree.value[leaf], steps[leaf], atol=20 / n_draws + 1e-4)
            logits += tree.value[leaf]
        assert max(tree.depth for tree in trees) > 2
        np.testing.assert_allclose(final, logits, atol=1e-5)


def test_boosting_finds_the_inputs_that_matter(problem):
    _, _, gains, logits = boosted(CPU, problem, np.full(300, -1.0))
    unseen = problem.group == 0
    assert gains[:2].min() > gains[2:].max()
    truth = gl.metrics.auc((problem.table[0] * problem.table[1])[unseen], problem.linked[unseen])
    assert gl.metrics.auc(logits[1, unseen], problem.linked[unseen]) > truth - 0.1


def test_every_device_boosts_the_same_trees_and_scores_by_them(device, problem, monkeypatch):
    monkeypatch.setattr(boosting, "ROUNDS", (3, 3))
    monkeypatch.setattr(boosting, "DRAWS", (203, 203))
    (_, trees, gains, logits), on_cpu = (boosted(where, problem, np.zeros(300)) for where in (device, CPU))
    np.testing.assert_array_equal(gains, on_cpu[2])
    np.testing.assert_array_equal(logits, on_cpu[3])
    table, coefficients = problem.table, np.arange(5.0) / 10
    ours = LoadedStack(Stack(0.5, coefficients, 2.0, trees[0], False), device).logits(device.asarray(table))
    np.testing.assert_allclose(device.to_host(ours), 0.5 + coefficients @ table + 2 * logits[0], atol=1e-5)


@pytest.mark.parametrize("classifier", list(learners.LEARNERS))
def test_a_left_out_logit_does_not_depend_on_the_labels_of_its_group(problem, classifier):
    first = problem.group == 0
    flipped = problem._replace(linked=problem.linked ^ first)
    ours, theirs = (
        learners.LEARNERS[classifier](one, CPU, streams(0, repeats=4)) for one in (problem, flipped)
    )
    np.testing.assert_array_equal(ours.left_out[first], theirs.left_out[first])
    assert not np.allclose(ours.left_out[~first], theirs.left_out[~first])


def test_newtons_method_stays_within_its_bounds():
    centre = np.array([-3.0, 0.4, 2.0])

    def loss(terms):  # Its steps are three times too long.
        return np.sum((terms - centre) ** 2), lambda: 3 * (terms - centre)

    np.testing.assert_allclose(minimise(loss, np.zeros(3), 1e-12, -1, 1), [-1, 0.4, 1], atol=1e-4)


@pytest.mark.parametrize("leaf", [1, 3])
def test_the_kernel_agrees_with_scikit_learns_forest(device, problem, monkeypatch, leaf):
    monkeypatch.setitem(learners.FOREST, "min_samples_leaf", leaf)
    monkeypatch.setitem(learners.FOREST, "n_estimators", 5)
    forests = spy_on(monkeypatch, RandomForestClassifier, "fit")
    noise = np.random.default_rng(0).random((5, 900), dtype=np.float32)
    larger = examples.Examples(
        np.tile(problem.table, 3) + noise, *(np.tile(x, 3) for x in problem[1:4]), None
    )
    trees, table = learners.grow_forests(larger, CPU, streams(3, repeats=4)).stack.trees, problem.table
    votes = np.mean([forest.predict_proba(table.T)[:, 1] for forest in forests], axis=0)
    expected = logit((votes + LEAST_VOTE) / (1 + 2 * LEAST_VOTE))
    ours = LoadedStack(Stack(0.0, np.zeros(5), 1.0, trees, True), device).logits(device.asarray(table))
    assert leaf > 1 or max(len(tree.left) for tree in trees) > 127  # both ways through a tree are taken
    np.testing.assert_allclose(device.to_host(ours), expected, atol=1e-4)


def test_logistic_regression_agrees_with_scikit_learn(problem):
    table, linked, *_ = problem
    theirs = LogisticRegression(C=1e9, tol=1e-9).fit(table[1:].T.astype(float), linked)
    coefficients, intercept = fit_logistic(table[1:], linked, 0, offset=2.0 * table[1] + 1)
    np.testing.assert_allclose(coefficients + np.array([2, 0, 0, 0]), theirs.coef_[0], atol=0.01)
    assert intercept + 1 == pytest.approx(theirs.intercept_[0], abs=0.01)


def test_squashing_is_nearly_a_logarithm(device):
    values = np.array([[0, 1e-12, 0.3, 1, 7, 1e20]], dtype=np.float32)
    squashed = squash(device.asarray(values.copy()), device.asarray([2], np.float32))
    np.testing.assert_allclose(device.to_host(squashed), np.log2(1 + 2 * values), atol=0.09)


def test_repeated_negatives_count_as_their_copies(device):
    rng = np.random.default_rng(0)
    positives, negatives, copies = (
        rng.integers(2, 9, (2, 12)),
        rng.integers(0, 11, (2, 40)),
        rng.integers(0, 5, 40),
    )
    ranked = Ranked(device, device.asarray(positives, float), np.array([0, 12]))
    ranked.add_negatives(device.asarray(negatives, float), np.array([0, len(copies)]), device.asarray(copies))
    measured = device.to_host(ranked.measure(parse_metrics("auc,average_precision")))
    for row in (0, 1):
        scores = np.append(positives[row], negatives[row].repeat(copies))
        labels = np.arange(len(scores)) < 12
        expected = gl.metrics.auc(scores, labels), gl.metrics.average_precision(scores, labels)
        np.testing.assert_allclose(measured[:, row, 0], expected)


@pytest.mark.parametrize("bipartite", [False, True])
@pytest.mark.parametrize("tiers", [TIERS[:1], TIERS[:2]])
def test_weighted_negatives_stand_for_all_unlinked_pairs(bipartite, tiers, monkeypatch):
    for module in ("counts.surroundings", "evaluation.weighted_sample"):
        monkeypatch.setattr(f"gpulink.{module}.HUB_DEGREE", 20)
    g = gl.Graph(
        np.array(nx.powerlaw_cluster_graph(300, 3, 0.5, seed=0).edges), bipartite=bipartite, device="cpu"
    )
    found = examples.gather_examples(g.batch, tiers, streams(0))
    assert found.linked.sum() == g.n_links
    side = g.batch.members[0].first_side
    wanted = np.triu(g.adjacency.toarray() == 0, 1)
    if bipartite:
        wanted[side:] = wanted[:, :side] = False
    a, b = (ends.astype(np.int32) for ends in np.nonzero(wanted))
    everything = measures.Measures(g.batch, a, b, tiers).of_pair
    inputs, weight = row_names(inputs_of(tiers)), 1 / found.chance[~found.linked] / examples.N_FOLDS
    assert weight.sum() == pytest.approx(wanted.sum(), rel=0.03)
    for name, links_needed in (("CN", 2), ("PA", 2), ("A3", 3)):
        if name in inputs:
            estimate = weight @ found.table[inputs.index(name), ~found.linked]
            assert estimate == pytest.approx(0.95**links_needed * everything[name].sum(), rel=0.05)


def test_only_affordable_tiers_of_inputs_are_used(monkeypatch):
    graph = batch_of(CPU, nx.barabasi_albert_graph(60, 3, seed=0))

    def names():
        return [tier.name for tier in tiers_to_fit(graph) if tier.name in by_cost]

    by_cost = ["local", "three links", "four links", "solved"]
    assert names() == by_cost
    monkeypatch.setattr("gpulink.models.stacked.tiers.solved.MOST_NODES", 59)
    for most_reads, expected in ((10_000, by_cost[:2]), (1000, by_cost[:1])):
        for module in ("three_links", "four_links"):
            monkeypatch.setattr(f"gpulink.models.stacked.tiers.{module}.MOST_READS", most_reads)
        assert names() == expected


def test_a_signed_input_has_a_row_for_each_sign():
    graph = batch_of(CPU, nx.star_graph(3))
    measured = measures.Measures(graph, np.int32([0, 1]), np.int32([1, 2]), TIERS[:1])
    lead = Input("lead", lambda view: view.own("degree") - view.other("degree"), per_end=True, signed=True)
    assert input_table(measured, [lead], slice(0, 2)).tolist() == [[0, 0], [2, 0], [2, 0], [0, 0]]
