"""What the devices promise under load: short memory, Ctrl-C, threads and forks."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from bench import networks
from gpulink import progress
from gpulink.device import get_device, gpu_problem, using_threads
from tests.support.graphs import all_pairs, batch_of

GRAPH = nx.barabasi_albert_graph(150, 4, seed=0)


def test_a_batch_that_runs_out_of_memory_is_halved(device):
    def work(part):
        if part.stop - part.start > 3:
            raise MemoryError
        return list(range(10))[part]

    assert [item for _, items in device.map_batches(work, 10, 1) for item in items] == list(range(10))


def test_what_cannot_fit_is_refused_with_its_size(device):
    with pytest.raises(gl.LimitError, match=r"the table needs 1,000\.0 TB"):
        device.require_memory(1e15, "the table")


def test_scratch_that_cannot_fit_is_refused_with_its_size(real_device):
    pointers = dict.fromkeys(["graph", "sources", "pair_start", "order", "target", "of_node", "of_pair"])
    numbers = dict.fromkeys(["hub_degree", "n_nodes", "n_pairs", "reached_nodes", "counter"], 0)
    with pytest.raises(gl.LimitError, match=r"needs 1,000\.0 TB"):
        real_device.launch("surroundings", 1, nearness=10**15 // 8, **pointers, **numbers)


@pytest.mark.gpu
def test_scores_hold_when_the_gpu_has_little_memory_left():
    device = get_device("cuda")
    network, pool = networks.rmat(device, 12), device.xp.get_default_memory_pool()
    pairs = network.pairs(links=0, random=400_000)
    expected = gl.score(network.graph(), pairs, "RA,RSS")["RSS"].get()
    device.release_memory()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + (40 << 20))
    try:
        scores = gl.score(network.graph(), pairs, "RA,RSS")["RSS"].get()
    finally:
        pool.set_limit(0)
    np.testing.assert_allclose(scores, expected, rtol=1e-13)


def test_an_array_of_the_wrong_type_or_stride_never_reaches_a_kernel(device):
    batch, wide = batch_of(device, GRAPH), device.xp.arange(4)
    for ids in (wide, wide.astype(np.int32)[::2], [0, 1]):
        with pytest.raises(TypeError, match="find_links: a "):
            device.launch(
                "find_links",
                2,
                graph=batch.pattern,
                symmetric=True,
                a=ids,
                b=ids,
                linked=device.xp.empty(2, bool),
            )


def test_cuda_without_a_gpu_says_why():
    if gpu_problem() is None:
        pytest.skip("a GPU works here")
    with pytest.raises(gl.DeviceError, match=r"cannot use the GPU: .*(driver|CuPy|CUDA)"):
        gl.Graph(GRAPH, device="cuda")
    assert get_device("auto").name == "cpu"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no CPU affinity here")
def test_threads_follow_the_affinity_unless_they_are_set():
    cores = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(cores)})
        assert gl.get_threads() == 1
        gl.set_threads(3)
        assert gl.get_threads() == 3
    finally:
        gl.set_threads(None)
        os.sched_setaffinity(0, cores)


def test_64_threads_give_one_threads_scores():
    network = networks.rmat(get_device("cpu"), 10)
    frames = []
    for threads in (1, 64):
        with using_threads(threads):
            frames.append(gl.score(network.graph(), network.pairs()))
    pd.testing.assert_frame_equal(*frames, rtol=1e-13, atol=0)


def test_calls_from_several_threads(real_device):
    graph, pairs = gl.Graph(GRAPH, device=real_device), all_pairs(GRAPH)
    with ThreadPoolExecutor(6) as pool:
        frames = list(pool.map(lambda part: gl.score(graph, pairs[part::12]), range(12)))
    whole = gl.score(graph, pairs)
    for part, frame in enumerate(frames):
        pd.testing.assert_frame_equal(frame, whole[part::12].reset_index(drop=True), rtol=1e-13, atol=0)


FORKING = """
import multiprocessing, sys, networkx, gpulink as gl
gl.set_threads(4)
links = networkx.barabasi_albert_graph(300, 5, seed=0)
def work(_):
    return gl.evaluate(gl.Graph(links, device="cpu"), repeats=3).table.to_json()
gl.score(gl.Graph(links, device=sys.argv[1]), [(0, 1)])
expected = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(work, range(2)) == [expected] * 2
    assert pool.apply(gl.device.gpu_problem) is not None or sys.argv[1] == "cpu"
"""


def test_calls_after_a_fork(real_device):
    subprocess.run([sys.executable, "-c", FORKING, real_device.name], check=True, timeout=120)


def test_ctrl_c_stops_a_kernel_and_leaves_the_device_sound(real_device):
    network = networks.rmat(real_device, 19 if real_device.lanes > 1 else 15)
    graph, pairs = network.graph(), network.pairs(random=0, links=1_000_000)
    few = real_device.to_host(pairs[:50])
    before = gl.score(graph, few, "RSS")
    sent = []
    timer = threading.Timer(0.7, lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        gl.score(graph, pairs, "RSS")  # minutes of work
    assert time.monotonic() - sent[0] < 20  # far beyond any pause of a busy machine, and far below the job
    pd.testing.assert_frame_equal(gl.score(graph, few, "RSS"), before, check_exact=True)


def test_nested_work_fills_one_bar_in_order(monkeypatch):
    shown = []
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    monkeypatch.setattr(progress.Progress, "_open_bar", lambda self, share: shown.append(share))
    with progress.progress("outer", 4) as outer:
        with outer.step(2), progress.progress("inner", 10) as inner:
            inner.advance(5)
        with progress.progress("outside any step", 2) as silent:
            silent.advance()
        outer.advance()
    assert shown == [0.25, 0.5, 0.5, 0.75]
