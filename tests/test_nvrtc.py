"""Every kernel compiles for real GPUs, which needs none to be present."""

import pytest

from bench.compiler_report import compile_kernel
from gpulink.device.kernel import Shape, kernel_names

pytest.importorskip("cuda.bindings.nvrtc")


@pytest.mark.parametrize(
    ("architecture", "shape"), [("sm_80", Shape(32, 8)), ("sm_90", Shape(256, variant=1))]
)
@pytest.mark.parametrize("name", kernel_names())
def test_kernel_compiles(name, architecture, shape):
    report = compile_kernel(name, shape, architecture)
    assert report.cubin, report.log
