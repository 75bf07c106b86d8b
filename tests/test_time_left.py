"""Estimates of the time left, on a clock that only the tests move."""

import re
import warnings

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink import time_left
from gpulink.errors import held_notices
from gpulink.progress import progress, set_up
from gpulink.solvers import inverse
from gpulink.solvers.direct import DenseInverse, FactoredInverse
from gpulink.solvers.iterative import IterativeInverse

HOUR = 3600


class Clock:
    def __init__(self):
        self.seconds = 0.0
        self.notices = []  # each with the time at which it was given

    def slowed(self, function, seconds):
        def slow(*arguments):
            self.seconds += seconds
            return function(*arguments)

        return slow

    def steps(self, bar, *durations):
        for seconds in durations:
            with bar.step():
                self.seconds += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time_left, "now", lambda: clock.seconds)
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda text, *_, **__: clock.notices.append((clock.seconds, str(text)))
        yield clock


def degree_product(graph, pairs):
    return np.diff(graph.adjacency.indptr)[pairs].prod(axis=1)


def test_a_slow_first_step_is_not_extrapolated(clock):
    with progress("working", 1000) as bar:
        clock.steps(bar, 300)
        assert bar.seconds_left() == 0
        clock.steps(bar, 1, 1, 1)
        assert bar.seconds_left() == pytest.approx(996)
    assert clock.notices == []


def test_set_up_in_a_later_step_is_not_extrapolated(clock):
    with progress("working", 1000) as bar:
        clock.steps(bar, 1, 1, 1)
        with bar.step(), progress("inside", 1) as inner, inner.step():
            with set_up(), set_up():
                clock.seconds += 300
            clock.seconds += 1
        assert bar.seconds_left() == pytest.approx(996)
    assert clock.notices == []


@pytest.mark.parametrize(("per_process", "expected"), [(False, 9 * 40), (True, 9 * 10)])
def test_each_repeat_does_its_own_set_up(clock, per_process, expected):
    with progress("repeating", 10, independent=True) as bar:
        with bar.step():
            with set_up(per_process):
                clock.seconds += 30
            clock.seconds += 10
        assert bar.seconds_left() == pytest.approx(expected)


def test_the_estimate_follows_a_change_of_pace(clock):
    with progress("working", 400) as bar:
        clock.steps(bar, *[5] * 10, *[1] * 290)
        assert bar.seconds_left() == pytest.approx(100)


def test_a_long_job_says_so_once_within_its_first_repeat(clock, capsys):
    with held_notices(), progress("repeating", 20, independent=True, quicker="fewer repeats") as bar:
        for _ in range(20):
            with bar.step(), progress("solving", 900, quicker="RA") as inner:
                clock.steps(inner, *[1] * 900)
    text = "this job may take about 5 hours more; it would be quicker with RA, or fewer repeats"
    assert clock.notices == [(10, text)]
    assert capsys.readouterr().err == ""  # stderr is no terminal, so the notice came without a bar


def test_a_job_that_proves_much_longer_says_so_again(clock):
    with progress("working", 10_000, least_seconds=2 * HOUR) as bar:
        clock.steps(bar, *[36] * 50)
    assert clock.notices == [
        (0, "this job may take about 2 hours more"),
        (72, "this job may take about 4 days more"),
    ]


def test_a_limit_on_the_steps_gives_no_estimate(clock):
    with progress("converging", 50_000, may_end_early=True) as bar:
        clock.steps(bar, *[1] * 50)
    assert clock.notices == []


@pytest.mark.filterwarnings("error")
def test_a_notice_that_raises_leaves_no_level_open():
    with pytest.raises(gl.GpulinkNotice), progress("working", 1, least_seconds=HOUR):
        pass
    with pytest.raises(gl.GpulinkNotice), progress("working", 1, least_seconds=HOUR):
        pass


def test_the_bar_shows_the_same_estimate(clock, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with progress("working", 1000) as bar:
        clock.steps(bar, 300, 1, 1)
        bar._bar.refresh()
    assert "about 17 minutes left" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(1.2, "1 second"), (100, "100 seconds"), (1500, "25 minutes"), (HOUR, "1 hour"), (72 * HOUR, "3 days")],
)
def test_durations_in_words(seconds, words):
    assert time_left.duration_in_words(seconds) == words


TASKS = {
    "evaluate": lambda index: gl.evaluate("karate", index, repeats=100),
    "all pairs": lambda index: gl.evaluate("karate", index, metrics="precision", repeats=100),
    "capability": lambda index: gl.capability("karate", index, metric="auc", repeats=100),
    "robustness": lambda index: gl.robustness("karate", index, "missing", repeats=20),
    "study": lambda index: gl.study(dict.fromkeys("abcdefghij", "karate"), indexes=index, repeats=10),
}


@pytest.mark.parametrize("task", TASKS)
def test_each_task_tells_of_hours_early_and_of_minutes_never(clock, task):
    TASKS[task](gl.Index(clock.slowed(degree_product, 3), feature="degree"))
    assert clock.notices == [] and clock.seconds >= 300
    clock.seconds = 0
    TASKS[task](gl.Index(clock.slowed(degree_product, 600), feature="degree"))
    ((when, text),) = clock.notices
    assert when < clock.seconds / 20
    hours = int(re.match(r"this job may take about (\d+) hours", text)[1])
    left = (clock.seconds - when) / HOUR
    # capability calls the index several times for each repeat, and its first notice knows of only one call.
    assert (left / 4 if task == "capability" else left - 1) <= hours <= left + 1


@pytest.mark.parametrize(("set_up_seconds", "step_seconds", "tells"), [(600, 1, False), (0, 600, True)])
def test_predict_counts_solves_but_not_what_leads_to_a_factorisation(
    clock, monkeypatch, tune, set_up_seconds, step_seconds, tells
):
    # As on a large grid, the first round factorises, and every round then solves for its sources' rows.
    tune(gl.device.get_device("cpu"), "topk", longest_scored_round=1)
    monkeypatch.setattr(inverse, "factorise", clock.slowed(inverse.factorise, 4 * set_up_seconds))
    for solver in (DenseInverse, FactoredInverse):
        monkeypatch.setattr(solver, "rows", clock.slowed(solver.rows, step_seconds))
    with gl.device.using_threads(1):
        gl.predict(gl.Graph(nx.grid_graph((14, 14)), bipartite=False), "RWR", top=5, device="cpu")
    assert clock.seconds > 1800 and bool(clock.notices) == tells
    if tells:
        when, text = clock.notices[-1]
        assert when == 1200 and f"about {time_left.duration_in_words(clock.seconds)} more;" in text


def test_score_tells_of_hours_of_solves_early(clock, monkeypatch, tune):
    monkeypatch.setattr(inverse.Inverse, "_dense_seconds", lambda self: np.inf)
    tune(gl.device.get_device("cpu"), "solvers", block_bytes=1)
    monkeypatch.setattr(IterativeInverse, "_solve", clock.slowed(IterativeInverse._solve, 600))
    pairs = np.arange(640).reshape(2, -1).T
    gl.score(nx.barabasi_albert_graph(640, 3, seed=0), pairs, "RWR", device="cpu")
    assert clock.notices == [
        (1200, "this job may take about 3 hours more; it would be quicker with a local index such as RA")
    ]
