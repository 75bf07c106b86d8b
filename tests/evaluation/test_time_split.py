"""The split by time, against a slow one over sets of names."""

import pandas as pd
import pytest

from gpulink.errors import InputError
from gpulink.evaluation.time_split import earlier_split, split_by_time
from tests.support.event_logs import FORMS, event_log, slow_split, timed_graph


def small(*events):
    return timed_graph(pd.DataFrame(events, columns=["source", "target", "time"]).assign(weight=1)).batch


@pytest.mark.parametrize("form", FORMS)
def test_the_split_follows_its_definition(device, form):
    for seed, where in enumerate([{"hidden": 0.2}, {"hidden": 0.57}, {"cut": 90}, {"cut": 90.5}]):
        log = event_log(seed)
        split = split_by_time(timed_graph(log, device, **FORMS[form]).batch, **where)
        cut, past, test, unseen_share = slow_split(log, **where, **FORMS[form])
        names, expected = split.graph.members[0].names, timed_graph(past, device, **FORMS[form])
        assert (split.cut, split.n_later_events) == (cut, len(log) - len(past))
        assert list(zip(names.take(split.a), names.take(split.b), strict=True)) == test
        assert split.unseen_share == pytest.approx(unseen_share) and unseen_share > 0
        assert names.take(range(len(names))).tolist() == expected.nodes.tolist()
        assert split.graph.neighbors.tolist() == expected.batch.neighbors.tolist()
        for name, values in expected.batch.records.columns.items():
            assert split.graph.records.columns[name].tolist() == values.tolist()


@pytest.mark.parametrize(
    ("events", "where", "message"),
    [
        ([(1, 2, 5), (2, 3, 5)], {}, "all events have the same time, 5"),
        ([(1, 2, 5), (2, 3, 5), (1, 3, 6)], {"hidden": 0.5}, "leaves none before the cut"),
        ([(1, 2, 5), (2, 3, 6)], {"cut": 5}, "after the first event, 5, and no later than the last, 6"),
        ([(1, 2, 5), (2, 3, 6)], {"cut": 7}, "no later than the last"),
        ([(1, 2, 5), (2, 3, 6)], {"cut": float("nan")}, "cut must be"),
        ([(1, 2, 5), (2, 3, 6)], {"cut": "2024-01-01"}, "must be a number"),
        ([(1, 2, 5), (2, 1, 6)], {}, "no new link to predict from 6 on: the later events only repeat"),
        ([(1, 2, 5), (2, 3, 6)], {}, "touches a node that was not seen"),
    ],
)
def test_a_split_that_cannot_be_made_names_the_cause(events, where, message):
    with pytest.raises(InputError, match=message):
        split_by_time(small(*events), **where)


def test_a_classifier_goes_back_until_a_new_link_follows_its_cut():
    path, repeats = [(1, 2, 0), (2, 3, 1)], [(1, 2, time) for time in range(3, 9)]
    assert earlier_split(small(*path, (1, 3, 2), *repeats), 0.2).cut == 2
    with pytest.raises(InputError, match="learns from an earlier cut"):
        earlier_split(small(*path, *repeats), 0.2)
