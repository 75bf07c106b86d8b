"""Every kernel compiles for real GPUs, with no local memory in a hot loop. This needs no GPU."""

import pytest

from bench.compiler_report import compile_kernel
from bench.kernel_builds import BUILDS
from gpulink.device.kernel import Shape, kernel_names, load_kernel, parse_kernel

pytest.importorskip("cuda.bindings.nvrtc")

# Optimising takes most of the time, and has no bearing on whether a card has the instructions.
OLDEST_CARD = ("sm_75", "--Ofast-compile=max")

HISTOGRAM_IN_LOCAL_MEMORY = """
#include "runtime/team.cuh"
struct Histogram {
  i32* values;
  i64 n;
  TEAM_FN void run(Team& team, i64) const {
    i32 counts[64] = {};
    for (i64 i : team.each(0, n)) ++counts[values[i] & 63];
    values[team.lane()] = counts[n & 63];
  }
};
KERNEL(Histogram)
"""


def builds_of(name):
    assert BUILDS.get(name), f"bench/kernel_builds.py lists no build of {name}, so nothing would be compiled"
    return BUILDS[name]


@pytest.mark.parametrize("name", kernel_names())
def test_no_build_for_an_h100_has_local_memory_in_an_innermost_loop(name):
    for shape in builds_of(name):
        compiled = compile_kernel(load_kernel(name), shape)
        assert compiled.cubin, compiled.log
        assert len(compiled.loops_in_local_memory()) == 0, shape


def test_local_memory_in_a_loop_is_found():
    assert compile_kernel(
        parse_kernel("histogram", HISTOGRAM_IN_LOCAL_MEMORY), Shape()
    ).loops_in_local_memory()


@pytest.mark.parametrize("name", kernel_names())
def test_kernel_compiles_for_the_oldest_card(name):
    compiled = compile_kernel(load_kernel(name), builds_of(name)[0], *OLDEST_CARD)
    assert compiled.cubin, compiled.log


@pytest.mark.parametrize(
    "statement",
    [
        "values[0] = __reduce_add_sync(~0u, values[1]);",
        'asm volatile("redux.sync.add.s32 %0, %0, 0xffffffff;" : "+r"(values[0]));',
    ],
)
def test_what_the_oldest_card_lacks_is_found(statement):
    kernel = parse_kernel("newer", HISTOGRAM_IN_LOCAL_MEMORY.replace("= {};", f"= {{}}; {statement}"))
    assert compile_kernel(kernel, Shape()).cubin
    assert not compile_kernel(kernel, Shape(), *OLDEST_CARD).cubin
