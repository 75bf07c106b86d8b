"""`validate=True` on a graph with times, and that nothing after a cut reaches a score, a list or a model."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.evaluation.time_split import split_by_time
from gpulink.models.predictor import LinkPredictor
from tests.support.event_logs import FORMS, event_log, slow_split, timed_graph

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

LOG, CUT = event_log(0), 120
SOME_NODES = list(range(0, 400, 30))


def pairs_of(frame):
    return list(zip(frame.source, frame.target, strict=True))


@pytest.mark.parametrize(
    ("form", "options"),
    [
        *((form, {"top": 30}) for form in FORMS),
        ("undirected", {"per_node": 3, "nodes": SOME_NODES}),
        ("directed", {"top": 20, "targets": SOME_NODES}),
    ],
)
def test_a_backtest_checks_the_lists_of_earlier_cuts_against_what_followed(real_device, form, options):
    form, options = FORMS[form], {"index": "TL3", "unknown": "skip", **options}
    graph = timed_graph(LOG, real_device, **form)
    excluded = pairs_of(gl.predict(graph, **options))[::2]
    # Known links among the excluded pairs must not keep an earlier list from finding them.
    links = gl.predict(graph, validate=True, exclude=excluded + pairs_of(LOG), **options)
    result, log = links.attrs["validation"], LOG
    for row in result["by_cut"]:
        cut, log, test, unseen_share = slow_split(log, **form)
        listed = pairs_of(gl.predict(timed_graph(log, real_device, **form), exclude=excluded, **options))
        hits = sum((pair if form else tuple(sorted(pair))) in test for pair in listed)
        assert (row["cut"], row["listed"], row["hits"]) == (str(cut), len(listed), hits)
        assert row["unseen_share"] == pytest.approx(unseen_share)
    mean = np.mean([row["hits"] / row["listed"] for row in result["by_cut"]])
    assert result["interval"][0] < links.attrs["precision"] == mean < result["interval"][1]
    assert result["repeats"] == 3 and result["horizon_events"] == round(len(LOG) / 4)


def test_a_guess_is_as_good_as_a_list_of_all_pairs():
    (row,) = gl.predict(timed_graph(LOG), "PA", top=5, validate=True, cut=CUT).attrs["validation"]["by_cut"]
    details = gl.evaluate(timed_graph(LOG), "PA", metrics="precision", cut=CUT).details
    assert row["chance"] == details["n_positives"] / (details["n_positives"] + details["n_negatives"])


def test_a_backtest_stops_at_the_first_event_and_may_have_nothing_to_list():
    graph = timed_graph(LOG)
    assert (
        3
        < gl.predict(graph, "TRA", validate=True, hidden=0.5, repeats=50).attrs["validation"]["repeats"]
        < 10
    )
    assert gl.predict(graph, "TRA", min_score=1e9, validate=True).attrs["precision"] is None
    past = slow_split(LOG)[1]
    newcomer = max(set(LOG.source) - {*past.source, *past.target})
    assert gl.predict(graph, "TRA", nodes=[newcomer], validate=True).attrs["precision"] is None


def test_random_trials_remain_for_a_graph_with_times_or_direction():
    timed = gl.predict(timed_graph(LOG), "RA", validate=True, split="random", repeats=2)
    assert timed.attrs == gl.predict(LOG.iloc[:, :2], "RA", validate=True, repeats=2).attrs
    arcs = gl.Graph(LOG.iloc[:, :2], directed=True)
    result = gl.predict(arcs, "DRA", validate=True, repeats=2).attrs["validation"]
    assert result["hidden_links"] == len(set(pairs_of(LOG))) // 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cut": CUT}, "split and cut are settings of validate"),
        ({"cut": CUT, "validate": True, "repeats": 2}, "leave out repeats"),
        ({"cut": CUT, "validate": True, "hidden": 0.2}, "not both"),
        ({"cut": 1000, "validate": True}, "no later than the last"),
    ],
)
def test_options_of_a_backtest_are_checked(options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.predict(timed_graph(LOG), "TRA", **options)


def other_future():
    """Return the log with other times, weights, links and nodes from the cut on, in another order of rows.

    The new nodes' names fall before and between the old ones, so every old node gets another id.
    """
    future = event_log(1, 50, 300)
    future = future.assign(time=CUT + 37 * (future.time - future.time.min()), weight=1e6 * future.weight)
    future.loc[::3, "source"] -= 15
    future.loc[::4, "target"] -= 13
    return pd.concat([LOG[LOG.time < CUT], future]).sample(frac=1, random_state=0)


def own_index(graph, pairs):
    """Use all that a user's index is shown: the nodes, their order, the weights and the times."""
    strength = graph.adjacency.sum(axis=1) + np.arange(graph.n_nodes) / graph.n_nodes
    return strength[pairs].prod(axis=1) * graph.batch.records.time.sum()


@pytest.mark.parametrize(
    ("index", "form"),
    [
        *product(["TCN", "TRA"], ["undirected", "directed"]),
        *product(["TL3", "TPA", "WL3", gl.Index(own_index)], FORMS),
        *product(["auto"], FORMS),
    ],
)
def test_nothing_after_the_cut_moves_a_score_a_list_or_a_model(index, form, monkeypatch, quick):
    past = timed_graph(LOG[LOG.time < CUT], **FORMS[form])
    expected = gl.predict(past, index, top=200)
    lists, training_links = [], LinkPredictor.training_links

    def recorded(predictor, batch, selection):
        lists.append((gl.Graph.from_batch(batch), training_links(predictor, batch, selection)))
        return lists[-1][1]

    monkeypatch.setattr(LinkPredictor, "training_links", recorded)
    graph = timed_graph(other_future(), **FORMS[form])
    gl.predict(graph, index, top=200, validate=True, cut=CUT)
    ((training, links),) = lists
    assert list(zip(*map(training.names.take, links[:2]), strict=True)) == pairs_of(expected)
    assert links.score.tolist() == expected.score.tolist()
    if index == "auto":
        assert "horizon" in expected.attrs["model"]  # It learnt from cuts, and not from random folds.
        assert gl.fit(training).summary() == expected.attrs["model"]
    else:
        # The split of `evaluate` gives the metrics of a graph that never held the future.
        later = other_future().iloc[:, :2]
        pd.testing.assert_frame_equal(
            gl.evaluate(graph, index, cut=CUT, metrics="auc,mrr").table,
            gl.evaluate(past, index, later=later, metrics="auc,mrr").table,
            check_exact=True,
        )
    assert (
        training.batch.neighbors.tolist()
        == split_by_time(timed_graph(LOG, **FORMS[form]).batch, cut=CUT).graph.neighbors.tolist()
    )


def test_the_commands_take_dates_and_say_what_the_figures_are_for(tmp_path, capsys):
    dated = LOG.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(LOG.time, "D"))
    log, past, page = (str(tmp_path / name) for name in ("log.csv", "past.csv", "page.html"))
    dated.to_csv(log, index=False)
    dated[LOG.time < CUT].to_csv(past, index=False)
    unseen = f"{100 * slow_split(LOG, cut=CUT)[3]:.2g}% of the"

    def said(*words):
        assert not main(list(words))
        return " ".join("".join(capsys.readouterr()).split())

    by_time = said("evaluate", log, "--time", "time", "-i", "TRA", "--cut", "2024-04-30")
    assert "split by time at 2024-04-30" in by_time and unseen in by_time
    assert unseen in said("evaluate", past, "-i", "RA", "--later", log)
    listed = said("predict", log, "--time", "time", "-i", "TRA", "--validate")
    assert (
        f"within the next {round(len(LOG) / 4)} events (about " in listed and " days at the recent" in listed
    )

    said("report", past, "--later", log, "-i", "RA", "--top", "20", "-o", page)
    text = (tmp_path / "page.html").read_text()
    hits = len(set(pairs_of(gl.predict(past, "RA", top=20))) & set(slow_split(LOG, cut=CUT)[2]))
    assert f"The later network has {hits} of the" in text and text.count(">yes</td>") == hits
    assert unseen in text and "--later log.csv" in text and str(tmp_path) not in text


def test_the_report_of_a_graph_with_times_has_a_backtest():
    report = gl.report(timed_graph(LOG), index="TRA", cut=CUT)
    assert report.left_out == [] and "touch an unseen node" in report.html and "--cut 120" in report.html
    assert f"within the next {(LOG.time >= CUT).sum()} events" in report.html
    with pytest.raises(gl.InputError, match="needs the links' times"):
        gl.report("karate", cut=CUT)
