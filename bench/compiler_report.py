"""`python -m bench.compiler_report`: registers, spills and local memory for sm_90. It needs no GPU."""

from __future__ import annotations

import re
import sys
from typing import NamedTuple

from gpulink.device.kernel import Shape, kernel_names, load_kernel


class Report(NamedTuple):
    compiled: bool
    log: str

    def figure(self, what: str) -> int:
        """The most over the functions compiled, of "registers", "bytes stack frame" or "bytes spill stores"."""
        return max(map(int, re.findall(rf"(\d+) {what}", self.log)))


def compile_kernel(name: str, shape: Shape, architecture: str = "sm_90") -> Report:
    from cuda.bindings import nvrtc

    options = [
        *shape.compiler_options(),
        f"--gpu-architecture={architecture}",
        "--ptxas-options=-v",
        "--no-cache",
    ]
    _, program = nvrtc.nvrtcCreateProgram(
        load_kernel(name).source().encode(), f"{name}.cu".encode(), 0, [], []
    )
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    return Report(status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode())


if __name__ == "__main__":
    print(f"{'for teams of 256 lanes':24}{'registers':>10}{'local bytes':>13}{'spilled':>9}")
    for name in sys.argv[1:] or kernel_names():
        report = compile_kernel(name, Shape(256, variant=1))
        registers, local, spilled = map(
            report.figure, ("registers", "bytes stack frame", "bytes spill stores")
        )
        print(f"{name:24}{registers:10}{local:13}{spilled:9}")
