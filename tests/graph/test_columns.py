"""Link and node columns follow their links and nodes into every derived graph.

Each node's value is a label of its own, and each link's value is computed from the labels of its ends.
A graph can therefore be checked without knowing how it was derived.
"""

import pickle

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.device import get_device
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.graph.batch import GraphBatch
from gpulink.graph.columns import NO_COLUMNS
from gpulink.graph.records import LinkRecords
from tests.evaluation.test_noise import copies_of, noisy_batch
from tests.support.graphs import FAMILIES, batch_of


def value_of_links(label_a, label_b):
    return 10_000.0 * np.minimum(label_a, label_b) + np.maximum(label_a, label_b)


def labelled(batch, first_label=1):
    device = batch.device
    label = first_label + np.random.default_rng(0).permutation(batch.n_nodes)
    a, b = map(device.to_host, batch.links())
    weights = device.asarray(value_of_links(label[a], label[b]))
    return batch.with_columns(
        records=LinkRecords(device.asarray(np.arange(len(a)), np.int32), weight=weights),
        nodes={"label": device.asarray(label), "row": device.asarray(np.stack([label, -label], axis=1))},
    )


def labels_of(batch):
    return batch.device.to_host(batch.columns.nodes["label"])


def check_columns(batch, expected_labels, n_added=0):
    to_host, label = batch.device.to_host, labels_of(batch)
    assert label.tolist() == expected_labels.tolist()
    assert to_host(batch.columns.nodes["row"]).tolist() == [[value, -value] for value in label.tolist()]
    a, b = map(to_host, batch.links())
    assert (to_host(batch.link_weights) != value_of_links(label[a], label[b])).sum() == n_added


@pytest.fixture
def batch(device):
    return labelled(batch_of(device, FAMILIES["hubs"], FAMILIES["isolated"], FAMILIES["sparse"]))


def test_columns_follow_copies_members_and_concatenations(batch):
    labels = labels_of(batch)
    check_columns(batch.repeat(3), np.tile(labels, 3))
    check_columns(batch.member(2), labels[batch.node_start[2] :])
    other = labelled(batch_of(batch.device, nx.path_graph(5)), first_label=5000)
    check_columns(GraphBatch.concatenate([other, batch]), np.concatenate([labels_of(other), labels]))


def test_columns_follow_kept_and_given_links(batch):
    device, labels = batch.device, labels_of(batch)
    check_columns(batch.keep_links(device.asarray(np.arange(batch.n_links) % 3 > 0)), labels)
    a, b = map(device.to_host, batch.links())
    new = next(nx.non_edges(FAMILIES["hubs"]))
    check_columns(batch.with_links(np.append(b[::2], new[0]), np.append(a[::2], new[1])), labels, n_added=1)


def test_a_graph_without_links_gives_new_links_the_default(device):
    empty = labelled(batch_of(device, nx.empty_graph(3)))
    check_columns(empty.with_links(np.array([0]), np.array([2])), labels_of(empty), n_added=1)


def test_columns_follow_a_split(batch):
    network = batch.member(0)
    split = split_graph(network, SplitOptions(0.3), seed=0, repeats=3)
    assert split.graph.n_links < 3 * network.n_links
    check_columns(split.graph, np.tile(labels_of(network), 3))


@pytest.mark.parametrize("kind", ["missing", "spurious", "swapped"])
def test_columns_follow_noise_and_added_links_copy_another(device, kind):
    networks = labelled(batch_of(device, FAMILIES["hubs"], FAMILIES["sparse"]))
    copies = copies_of(networks)
    noisy = noisy_batch(copies, kind, 6)
    n_added = int((~copies.graph.has_link(*noisy.links())).sum())
    assert (n_added > 0) == (kind != "missing")
    labels = np.concatenate([labels_of(networks.member(network)) for network in copies.network_of])
    check_columns(noisy, labels, n_added)
    for member, network in enumerate(copies.network_of):
        added, given = (
            device.to_host(one.link_weights) for one in (noisy.member(member), networks.member(network))
        )
        assert set(added) <= set(given)


def test_columns_follow_a_move_and_a_pickle(batch):
    on_host = batch.to(get_device("cpu"))
    assert type(on_host.link_weights) is np.ndarray
    back = pickle.loads(pickle.dumps(on_host)).to(batch.device)
    assert type(back.columns.nodes["label"]) is batch.device.xp.ndarray
    check_columns(back, labels_of(batch))
    check_columns(gl.Graph.from_batch(batch.member(0)).to("cpu").batch, labels_of(batch.member(0)))


def test_a_graph_without_columns_does_no_work_for_them(device):
    plain = batch_of(device, FAMILIES["hubs"])
    derived = plain.derive(plain.row_start, plain.neighbors.copy(), origin=lambda: pytest.fail("was called"))
    assert derived.columns is NO_COLUMNS


def test_columns_that_do_not_fit_are_refused(batch):
    with pytest.raises(ValueError, match="column short has 1 values"):
        batch.with_columns(nodes={"short": batch.degree[:1]})
    with pytest.raises(ValueError, match="same columns"):
        GraphBatch.concatenate([batch, batch.with_columns()])
    twice = batch.repeat(2)
    with pytest.raises(ValueError, match="was given origins"):
        batch.derive(twice.row_start, twice.neighbors, members=twice.members)
