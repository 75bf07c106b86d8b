"""Direction, times and weights, checked against plain Python over the input's lines."""

from collections import defaultdict

import numpy as np
import pytest

from gpulink.graph import events
from gpulink.graph.batch import GraphBatch, Member

N_NODES = 12


def lines(seed, n_lines=150):
    random = np.random.default_rng(seed)
    a, b = random.integers(N_NODES, size=(2, n_lines), dtype=np.int32)
    return a, b, random.integers(40, size=n_lines).astype(float), 10.0 ** random.uniform(-8, 6, n_lines)


def built(device, a, b, times, weights, directed=True):
    return GraphBatch.from_links(
        device, [Member(N_NODES)], a, b, directed=directed, times=times, weights=weights
    )


def listed(batch, *arrays):
    return list(zip(*(batch.device.to_host(array).tolist() for array in arrays), strict=True))


def events_in(batch):
    return sorted(listed(batch, *batch.record_ends(), batch.records.time, batch.records.weight))


def without_loops(*columns):
    return sorted(
        line for line in zip(*(column.tolist() for column in columns), strict=True) if line[0] != line[1]
    )


def test_arcs_weights_and_times_are_those_of_the_lines(device):
    given = lines(0)
    batch, expected = built(device, *given), without_loops(*given)
    arcs = sorted({(a, b) for a, b, *_ in expected})
    assert events_in(batch) == expected
    assert listed(batch, *batch.arcs()) == arcs
    assert [arcs[arc] for (arc,) in listed(batch, batch.arc_of_record)] == listed(batch, *batch.record_ends())
    turned = built(device, given[1], given[0], None, None)
    assert listed(batch, batch.into.neighbors) == listed(batch, turned.out.neighbors)
    a, b = (device.asarray(end.ravel(), np.int32) for end in np.indices((N_NODES, N_NODES)))
    assert [(a, b) for a, b, found in listed(batch, a, b, batch.has_arc(a, b)) if found] == arcs

    of_link, active = defaultdict(list), np.zeros(N_NODES)
    for a, b, time, weight in expected:
        of_link[min(a, b), max(a, b)].append((time, weight))
        active[[a, b]] += 2 ** ((time - max(line[2] for line in expected)) / 5)
    for a, b, first, last, weight in listed(
        batch, *batch.links(), *events.link_times(batch), batch.link_weights
    ):
        times, weights = zip(*of_link[a, b], strict=True)
        assert (first, last, weight) == (min(times), max(times), pytest.approx(sum(weights), rel=1e-14))
    assert device.to_host(events.activity(batch, events.half_lives(batch, 5))) == pytest.approx(active)


def test_the_order_of_the_lines_changes_no_bit(device):
    a, b, _, weights = lines(1)
    order = np.random.default_rng(0).permutation(len(a))
    one, other = (
        built(device, a, b, None, weights, False),
        built(device, b[order], a[order], None, weights[order], False),
    )
    assert listed(one, one.link_weights) == listed(other, other.link_weights)


def test_repeats_add_up_but_a_link_listed_once_each_way_counts_once(device):
    a, b, weights = np.array([[0, 1, 0, 0, 0, 3], [1, 0, 2, 2, 3, 0], [2, 2, 2, 2, 2, 3]])
    assert device.to_host(built(device, a, b, None, weights, False).link_weights).tolist() == [2, 4, 5]


def test_records_follow_every_way_of_keeping_part_of_a_graph(device):
    given = lines(2)
    batch, expected = built(device, *given), without_loops(*given)
    assert events_in(events.before(batch, 9)) == [line for line in expected if line[2] < 9]
    assert events.before(batch, 9).n_links == len({frozenset(line[:2]) for line in expected if line[2] < 9})
    assert events.before(batch, 0).n_links == 0
    a, b = batch.arcs()
    assert events_in(batch.keep_arcs(a < b)) == [line for line in expected if line[0] < line[1]]
    odd = batch.keep_nodes(device.asarray(np.arange(N_NODES) % 2 == 1))
    assert events_in(odd) == [(a // 2, b // 2, *rest) for a, b, *rest in expected if a % 2 and b % 2]
    joined = GraphBatch.concatenate([odd, batch.repeat(2)])
    assert events_in(joined.member(2)) == expected
    assert events.spans(joined)[1].tolist() == [
        max(line[2] for line in events_in(one)) for one in (odd, batch, batch)
    ]

    last = N_NODES - 1
    rows = built(device, last - given[0], last - given[1], None, None)
    mirrored = batch.derive(
        rows.row_start, rows.neighbors, origin=lambda: device.asarray(last - np.arange(N_NODES))
    )
    assert events_in(mirrored) == sorted((last - a, last - b, *rest) for a, b, *rest in expected)
