"""Every kernel compiles for real GPUs, which needs none to be present."""

import pytest

from gpulink.device.kernel import Shape, kernel_names, load_kernel

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")


def compiled(source, options):
    """Whether it compiles to machine code, and the compiler's log."""
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    return status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()


@pytest.mark.parametrize(("architecture", "shape"), [("sm_80", Shape(32, 8)), ("sm_90", Shape(256, 32))])
@pytest.mark.parametrize("name", kernel_names())
def test_kernel_compiles(name, architecture, shape):
    options = [*shape.compiler_options(), f"--gpu-architecture={architecture}"]
    succeeded, log = compiled(load_kernel(name).source(), options)
    assert succeeded, log
