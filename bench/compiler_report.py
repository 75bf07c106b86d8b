"""Report each kernel's registers and local memory, in every build that is launched. This needs no GPU."""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import tempfile
from importlib.metadata import files
from itertools import product
from pathlib import Path
from typing import NamedTuple

from bench.kernel_builds import BUILDS
from gpulink.device.kernel import Kernel, Shape, load_kernel

# These are the T4 and RTX 20 series, the RTX 30 and 40 series, the H100, and the RTX 50 series.
ARCHITECTURES = ("sm_75", "sm_86", "sm_89", "sm_90", "sm_120")


class Compiled(NamedTuple):
    log: str
    cubin: bytes  # empty if it did not compile

    def figure(self, what: str) -> int:
        """Return the log's number of "registers", "bytes stack frame" or "bytes spill stores"."""
        return max(map(int, re.findall(rf"(\d+) {what}", self.log)))

    def innermost_loops(self) -> list[list[str]]:
        """Return the instructions of each innermost loop, from a backward branch's target to that branch."""
        with tempfile.NamedTemporaryFile() as cubin:
            Path(cubin.name).write_bytes(self.cubin)
            listing = subprocess.run(
                [_disassembler(), "-c", cubin.name], capture_output=True, text=True, check=True
            )
        lines, labels, loops, last_branch = listing.stdout.splitlines(), {}, [], 0
        for number, line in enumerate(lines):
            if line.startswith(".L_"):
                labels[line.rstrip(":")] = number
            elif (branch := re.search(r"@!?U?P\d\s+BRA.*\((\.L_\w+)\)", line)) and branch[1] in labels:
                if labels[branch[1]] > last_branch:
                    loops.append(lines[labels[branch[1]] : number])
                last_branch = number
        return loops

    def loops_in_local_memory(self) -> list[list[str]]:
        """Return the innermost loops that use a spilled register or an array in local memory."""
        loops = self.innermost_loops() if self.figure("bytes stack frame") else []
        return [loop for loop in loops if any(re.search(r"\b(LDL|STL)\b", line) for line in loop)]


def _disassembler() -> str:
    return shutil.which("nvdisasm") or next(
        str(file.locate()) for file in files("nvidia-cuda-nvdisasm") if file.name == "nvdisasm"
    )


def compile_kernel(kernel: Kernel, shape: Shape, architecture: str = "sm_90", *more: str) -> Compiled:
    from cuda.bindings import nvrtc

    options = [*shape.compiler_options(), f"-arch={architecture}", "--ptxas-options=-v", "--no-cache", *more]
    _, program = nvrtc.nvrtcCreateProgram(kernel.source().encode(), b"kernel.cu", 0, [], [])
    nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1] or 0)
    if cubin:
        nvrtc.nvrtcGetCUBIN(program, cubin)
    return Compiled(log.decode(), bytes(cubin))


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.compiler_report", description=__doc__)
    parser.add_argument("kernels", nargs="*", default=BUILDS, help="default: all")
    parser.add_argument(
        "--architecture", default="sm_90", help=f'several need commas; "all" is {",".join(ARCHITECTURES)}'
    )
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(BUILDS):
        parser.error(f"no kernel {', '.join(unknown)}; there are {', '.join(BUILDS)}")
    architectures = ARCHITECTURES if options.architecture == "all" else options.architecture.split(",")
    print(f"{'':30}lanes variant registers  local bytes  innermost loops that touch them")
    for name, architecture in product(options.kernels, architectures):
        for shape in BUILDS[name]:
            compiled = compile_kernel(load_kernel(name), shape, architecture)
            if not compiled.cubin:
                parser.error(compiled.log)
            registers, local = compiled.figure("registers"), compiled.figure("bytes stack frame")
            touching = len(compiled.loops_in_local_memory())
            figures = f"{shape.lanes:5}{shape.variant:8}{registers:10}{local:13}  {touching}"
            print(f"{name:22}{architecture:8}{figures}")


if __name__ == "__main__":
    main()
