import pickle

import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gpulink as gl


def as_sets(frame):
    return [frozenset(pair) for pair in frame[["source", "target"]].values.tolist()]


@pytest.mark.parametrize("negatives", ["uniform", "degree"])
def test_labelled_pairs_are_hidden_links_and_unlinked_pairs(device, negatives):
    whole = gl.read("karate", device=device)
    rest, pairs, labels = gl.labelled_pairs(whole, 0.25, negatives=negatives, seed=3)
    links, kept, asked = set(as_sets(whole.links())), set(as_sets(rest.links())), as_sets(pairs)
    assert labels.tolist() == [int(pair in links) for pair in asked]
    assert len(set(asked)) == len(asked) == 2 * labels.sum() == 38
    assert kept == links - set(asked) and list(rest.nodes) == list(whole.nodes)
    assert 0 < labels[:19].sum() < 19
    assert asked == as_sets(
        gl.labelled_pairs("karate", 0.25, negatives=negatives, seed=3, device="cpu").pairs
    )


def test_labelled_pairs_of_a_bipartite_graph_join_its_sides():
    rest, pairs, _ = gl.labelled_pairs("davis")
    assert rest.bipartite
    assert all(event.startswith("E") and event[1:].isdigit() for event in pairs["target"])


def test_columns_are_the_indexes(device):
    graph = nx.karate_club_graph()
    pairs = list(nx.non_edges(graph))[::20]
    features = gl.PairFeatures(graph, ["ra", "PA"], device=device).fit_transform(pairs)
    for column, function in enumerate([nx.resource_allocation_index, nx.preferential_attachment]):
        assert features[:, column] == pytest.approx([score for *_, score in function(graph, pairs)])


def test_a_pipeline_learns_and_is_searched_and_pickled():
    rest, pairs, labels = gl.labelled_pairs("les-miserables", 0.3)
    pipeline = make_pipeline(gl.PairFeatures(rest), StandardScaler(), LogisticRegression())
    assert cross_val_score(pipeline, pairs, labels, scoring="roc_auc", cv=3).mean() > 0.8
    search = GridSearchCV(pipeline, {"pairfeatures__indexes": ["HOI", "RA"]}, scoring="roc_auc", cv=3)
    search.fit(pairs.to_numpy(), labels)
    assert search.best_params_ == {"pairfeatures__indexes": "RA"}
    again = pickle.loads(pickle.dumps(search.best_estimator_))
    assert np.array_equal(again.predict_proba(pairs), search.predict_proba(pairs))


def test_a_clone_shares_the_graph_and_keeps_pandas_output():
    rest, pairs, _ = gl.labelled_pairs("karate")
    copy = clone(gl.PairFeatures(rest, ["CN>L3", "Katz(beta=0.1)"]).set_output(transform="pandas").fit())
    assert copy.graph is rest
    with pytest.raises(NotFittedError):
        copy.transform(pairs)
    frame = copy.fit_transform(pairs[5:9])
    assert list(frame) == ["CN", "L3", "Katz(beta=0.1)"] and list(frame.index) == [5, 6, 7, 8]


def test_links_of_the_graph_are_refused_unless_asked_for():
    with pytest.raises(gl.InputError, match="1 of these pairs are links"):
        gl.PairFeatures("karate", "PA").fit_transform([(0, 1), (0, 9)])
    assert gl.PairFeatures("karate", "PA", linked="score").fit_transform([(0, 1)]).tolist() == [[16 * 9]]
