"""The self-test launches every variant of every kernel, and does so here on emulated lanes."""

from collections import Counter

import pytest

from bench.kernel_builds import BUILDS, ONLY_ON_THE_CPU, ONLY_WITH_AVX512
from gpulink.device import get_device
from gpulink.device.kernel import EXCHANGE_BYTES, kernel_folder, kernel_names
from gpulink.integrations import self_test
from gpulink.models.stacked import boosting
from tests.conftest import device_named
from tests.rapids import stand_ins
from tests.support.emulator.arrays import on_host

# Emulated lanes are slow, so a build that has run there this often goes on to run on the host.
MOST_EMULATED = 2
# These kernels' arguments are laid out for one kind of device, so they cannot.
STAY_EMULATED = {
    path.stem for name in ("pairs", "rows", "topk") for path in (kernel_folder() / name).glob("*.cu")
}
# Small graphs take these teams only because the self-test lowers the sizes from which they are used.
LARGE_TEAMS = {
    ("common_by_marks", 512),
    ("community_pairs", 1024),
    ("community_sources", 128),
    ("community_sources", 512),
    ("walks_by_marks", 256),
    ("walks_by_tally", 256),
    ("walks_by_tally", 1024),
    ("best_sums", 256),
    ("swap_links", 256),
    ("tie_groups", 512),
}


def test_the_list_of_builds_has_every_kernel_and_no_other():
    assert sorted(BUILDS) == kernel_names()


@pytest.mark.emulated
@pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")
def test_the_self_test_launches_every_variant_of_every_kernel(monkeypatch):
    gpu, cpu, on_gpu, on_cpu = device_named("emulated"), get_device("cpu"), Counter(), set()
    emulate, run_on_host = gpu._run, cpu._run

    def run_on_gpu(kernel, arguments, shape, tasks, teams, scratch, queued):
        build = kernel.name, shape.variant, shape.lanes
        on_gpu[build] += 1
        assert shape.block_bytes() <= 64 * 1024, build
        if on_gpu[build] <= MOST_EMULATED or kernel.name in STAY_EMULATED:
            return emulate(kernel, arguments, shape, tasks, teams, scratch, queued)
        arguments = {field: on_host(value) for field, value in arguments.items()}
        return run_on_host(kernel, arguments, shape, tasks, 1, on_host(scratch), queued)

    monkeypatch.setattr(gpu, "_run", run_on_gpu)
    monkeypatch.setattr(gpu, "shared_limit", 64 * 1024 - EXCHANGE_BYTES)  # No card has less.
    monkeypatch.setattr(
        cpu, "_run", lambda kernel, *rest: on_cpu.add(kernel.name) or run_on_host(kernel, *rest)
    )
    monkeypatch.setattr(boosting, "DRAWS", (203, 203))
    with stand_ins.importable(gpu, modules=()):
        for name, check in self_test.CHECKS.items():
            if name.startswith("GPU kernels"):
                check.run()

    variants = {(name, shape.variant) for name in BUILDS.keys() - ONLY_ON_THE_CPU for shape in BUILDS[name]}
    assert variants - {(name, variant) for name, variant, _ in on_gpu} == set()
    assert LARGE_TEAMS - {(name, lanes) for name, _, lanes in on_gpu} == set()
    assert ONLY_ON_THE_CPU - on_cpu == (set() if cpu.instruction_set == "avx512" else ONLY_WITH_AVX512)
