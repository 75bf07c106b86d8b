"""The emulator must catch the faults that a GPU would only show now and then."""

import numpy as np
import pytest

from gpulink.device import base
from gpulink.device.kernel import parse_kernel
from tests.support.emulator.device import EmulatedDevice, KernelFault

pytestmark = pytest.mark.emulated

HISTOGRAM = """#include "runtime/team_arrays.cuh"
struct Histogram {
  const i32* values;
  i64 size;
  i32* out;
  OnChip<i32> counts;
  Scratch<i32> unused;
  TEAM_FN void run(Team& team, i64 task) const {
    i32* bins = counts.of(team);
    for (i64 bin : team.each(0, 4)) bins[bin] = 0;
    team.sync();  // cleared
    for (i64 i : team.each(0, size)) atomic_add(bins + values[i] % 4, 1);
    team.sync();
    i32 total;
    const i32 before = team.scan(team.lane() < 4 ? bins[team.lane()] : 0, total);
    if (team.lane() < 4) out[8 * task + team.lane()] = before;
    const i32 last = team.max(team.lane()), any = team.any(team.lane() == 3);
    const i32 third = team.broadcast(before, 3);
    if (team.leads()) {
      i32* rest = out + 8 * task + 4;
      rest[0] = total, rest[1] = last, rest[2] = any, rest[3] = third;
    }
  }
};
KERNEL(Histogram)
"""


@pytest.fixture(scope="module")
def emulated():
    device = EmulatedDevice()
    yield device
    for server in device.servers:
        server.stop()


def histograms(device, monkeypatch, text, lanes):
    monkeypatch.setattr(base, "load_kernel", lambda name: parse_kernel(name, text))
    values, out = device.asarray(np.arange(101), np.int32), device.xp.empty((3, 8), np.int32)
    device.launch("histogram", 3, lanes=lanes, counts=4, unused=1, values=values, size=101, out=out)
    return device.to_host(out).tolist()


@pytest.mark.parametrize("lanes", [4, 32, 64])
def test_a_sound_kernel_passes(emulated, monkeypatch, lanes):
    assert histograms(emulated, monkeypatch, HISTOGRAM, lanes) == [[0, 26, 51, 76, 101, lanes - 1, 1, 76]] * 3


@pytest.mark.parametrize(
    ("sound", "planted", "report"),
    [
        ("team.sync();  // cleared", "", "data race"),
        ("atomic_add(bins + values[i] % 4, 1)", "++bins[values[i] % 4]", "data race"),
        ("out[8 * task + team.lane()]", "out[team.lane()]", "data race"),
        ("team.each(0, size)", "team.each(0, size + 1)", "heap-buffer-overflow"),
        ("team.sync();  // cleared", "if (team.lane() < 7) team.sync();", "divergence"),
        ("rest[0] = total", "*unused.of(team) = total", "scratch dirty"),
    ],
    ids=["barrier", "atomic", "between-blocks", "bounds", "divergence", "scratch"],
)
def test_a_planted_fault_is_caught(emulated, monkeypatch, sound, planted, report):
    with pytest.raises(KernelFault, match=report):
        histograms(emulated, monkeypatch, HISTOGRAM.replace(sound, planted), lanes=64)


def test_host_arrays_do_not_mix_with_device_arrays(emulated):
    array = emulated.asarray([1, 2])
    for mix in (lambda: array + np.ones(2), lambda: np.ones(2) + array, lambda: np.asarray(array)):
        with pytest.raises(TypeError):
            mix()


CARVING = """#include "runtime/team_arrays.cuh"
struct Carving {
  Scratch<char> memory;
  Scratch<i32> after;
  TEAM_FN void run(Team& team, i64) const {
    Carver carver = memory.carver(team);
    carver.take<i32>(3);
    carver.take<double>(2);
  }
};
KERNEL(Carving)
"""


def test_a_carver_stops_at_the_end_of_its_array(emulated, monkeypatch):
    monkeypatch.setattr(base, "load_kernel", lambda name: parse_kernel(name, CARVING))
    emulated.launch("carving", 1, memory=32, after=8)
    with pytest.raises(KernelFault):
        emulated.launch("carving", 1, memory=31, after=8)
