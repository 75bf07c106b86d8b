"""What a GPU device asks of its card, and how it shares memory and streams with RAPIDS."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gpulink as gl
from gpulink.caching import one_call
from gpulink.device import get_device, gpu_problem
from gpulink.device.dense import inversion_seconds
from gpulink.device.gpu_memory import keeping_allocator
from gpulink.device.tuning import GPU_TUNING
from gpulink.reading.adapters import links_of
from gpulink.reading.columns import as_column
from gpulink.reading.links import Options
from gpulink.resources.guard import within_limits
from tests.rapids import card as cards
from tests.rapids.card import GIB, with_card
from tests.support.emulator import arrays
from tests.support.emulator.device import emulated_device


@pytest.fixture
def card():
    with with_card() as card:
        yield card


@pytest.mark.parametrize(("version", "works"), [("13.6.0", False), ("14.1.1", False), ("14.10.0a1", True)])
def test_an_old_cupy_is_refused_by_name(version, works):
    with with_card(version=version):
        assert (gpu_problem() is None) == works
        if not works:
            with pytest.raises(gl.DeviceError, match=f"CuPy {version} is too old: install 14.2 or later"):
                get_device("cuda")


def test_the_choice_of_solver_follows_the_cards_speed_in_doubles():
    seconds, reads = {}, {}
    for facts in (cards.H100, cards.RTX_4090, cards.RTX_2080):
        with with_card(facts):
            device, name = get_device("cuda"), facts["name"].decode()
            seconds[name] = inversion_seconds(device, 10_000)
            reads[name] = device.tuning.solvers.sparse_reads_per_second
    assert seconds["H100"] == pytest.approx(1e12 / GPU_TUNING.solvers.dense_flops_per_second, rel=0.02)
    # In doubles the three reach 33.5, 1.29 and 0.315 TFLOP/s.
    assert seconds["RTX 4090"] / seconds["H100"] == pytest.approx(26, rel=0.02)
    assert seconds["RTX 2080"] / seconds["H100"] == pytest.approx(106, rel=0.02)
    assert reads["RTX 2080"] / reads["H100"] == pytest.approx(448 / 3352, rel=0.02)


def test_a_card_that_reports_no_clock_keeps_the_usual_rates():
    with with_card(cards.RTX_2080 | {"cudaDevAttrClockRate": 0, "cudaDevAttrMemoryClockRate": 0}):
        assert get_device("cuda").tuning.solvers == GPU_TUNING.solvers


def test_batches_and_pieces_fit_a_card_of_8_gb(card):
    device = get_device("cuda")
    assert (device.memory_budget, 8 * device.tuning.general.array_piece) == (2 * GIB, GIB // 8)
    with pytest.raises(gl.LimitError, match="a dense inverse needs"):
        device.require_memory(9 * GIB, "a dense inverse")


@pytest.mark.emulated
@pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")
def test_the_largest_teams_fit_64_kb_of_shared_memory(card, monkeypatch, tune):
    device, largest = emulated_device(), {}
    monkeypatch.setattr(device, "shared_limit", get_device("cuda").shared_limit)
    tune(device, "pairs", window_from_entries=0, entries_per_slice=0)

    def noted(kernel, arguments, shape, *rest, run=device._run):
        largest[kernel.name] = max(shape.block_bytes(), largest.get(kernel.name, 0))
        return run(kernel, arguments, shape, *rest)

    monkeypatch.setattr(device, "_run", noted)
    # Two hubs among so many nodes that their tallies do not fit on the chip.
    spokes = 2 + 20 * np.arange(1100)
    links = np.stack([np.repeat([0, 1], spokes.size), np.tile(spokes, 2)])
    matrix = scipy.sparse.coo_array((np.ones(links.shape[1]), links), shape=(spokes[-1] + 1,) * 2)
    ours, on_cpu = gl.Graph(matrix, device=device), gl.Graph(matrix, device="cpu")
    for job in (
        lambda graph: gl.score(graph, [(0, 1), (2, 102)], ["RA", "A4"]),
        lambda graph: gl.predict(graph, "RA", per_node=1024, nodes=[2]),
    ):
        pd.testing.assert_frame_equal(job(ours), job(on_cpu))
    assert 48 * 1024 < max(largest.values()) <= 64 * 1024


def test_temporaries_are_pooled_under_rmm_and_the_allocator_is_restored(card):
    card.import_cudf()
    with one_call():
        device = get_device("cuda")
        for _ in range(100):
            card.allocator(GIB)
        assert card.memory.calls == 1 and device.free_memory() == 8 * GIB
    assert card.allocator is card.rmm_allocator and card.memory.used == 0


def test_rapids_may_be_imported_in_the_middle_of_a_call(card):
    with one_call():
        device = get_device("cuda")
        card.import_cudf()
        device.asarray([1])
        assert card.allocator is not card.rmm_allocator
    assert card.allocator is card.rmm_allocator


def test_our_own_import_of_rapids_leaves_the_allocator(card):
    with keeping_allocator():
        card.import_cudf()
    assert card.allocator == card.pool.malloc


def test_the_budget_counts_an_rmm_pool(card):
    card.import_cudf()
    card.resource = pool = cards.PoolMemoryResource(card.memory, 8 * GIB)
    with one_call():
        device = get_device("cuda")
        assert (device.free_memory(), device.memory_budget) == (4 * GIB, GIB)
        ours = card.allocator(GIB)
        assert device.free_memory() == 3 * GIB
    del ours
    device.release_memory()
    card.resource = cards.StatisticsResourceAdaptor(pool)
    frame = card.allocator(GIB)
    assert device.free_memory() == 8 * GIB - frame.size


def test_a_pool_of_rmm_is_used_even_if_cupy_was_not_told_of_it(card):
    card.resource = cards.PoolMemoryResource(card.memory, 8 * GIB)  # dask-cuda's `rmm_pool_size` does this.
    with one_call():
        assert get_device("cuda").free_memory() == 4 * GIB
        assert card.allocator(GIB).size == GIB
    assert card.allocator == card.pool.malloc


def test_blocks_that_the_pool_keeps_are_freed_when_rmm_runs_out(card):
    card.import_cudf()
    with one_call():
        get_device("cuda")
        card.allocator(5 * GIB)
        assert card.allocator(6 * GIB).size == 6 * GIB
        with pytest.raises(MemoryError):
            card.allocator(9 * GIB)


def test_rapids_running_out_of_memory_is_blamed_on_the_gpu(card):
    with pytest.raises(gl.LimitError, match="out of memory on the GPU"), within_limits():
        card.rmm_allocator(9 * GIB)


def test_a_call_on_another_stream_runs_between_that_streams_work(card):
    links = card.cupy.asarray([[0, 1], [1, 2]])
    cards.Stream(card, 7).use()
    card.log.clear()
    with pytest.raises(gl.InputError), one_call():
        links_of(links, Options())
        assert card.stream.ptr == 0
        raise gl.InputError("even a failed call gives the stream back")
    assert card.log == [("wait", 7), ("use", 0), ("use", 7), ("wait", 0)]


def test_a_call_stays_on_the_default_stream_after_cuml_has_used_its_own(card):
    with cards.Stream(card, 7):
        with one_call():
            get_device("cuda")
            with cards.Stream(card, 2):
                pass
            assert card.stream.ptr == 0
        assert card.stream.ptr == 7
    assert card.stream.ptr == 0


def test_arrays_on_another_card_are_copied(card):
    ends = np.array([[0.0, 1], [1, 2]])
    far = arrays.OnOtherCard(ends)
    with pytest.raises(ValueError, match="different from the current device"):
        far + 1
    columns = {"source": arrays.OnOtherCard(ends[:, 0]), "target": arrays.OnOtherCard(ends[:, 1])}
    for data in (far, columns, tuple(columns.values())):
        assert (links_of(data, Options()).target + 1).tolist() == [2, 3]
    assert as_column(columns["source"]).tolist() == [0, 1]
