"""`python -m bench.compiler_report [kernel ...]`: registers and local memory for sm_90. It needs no GPU.

Each kernel is compiled for the teams that launched it in a GPU run (`--from run.json`), or for 256 lanes.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from importlib.metadata import files
from pathlib import Path
from typing import NamedTuple

from gpulink.device.kernel import Shape, kernel_names, load_kernel


class Compiled(NamedTuple):
    log: str
    cubin: bytes  # empty if it did not compile

    def figure(self, what: str) -> int:
        """The log's "registers", "bytes stack frame" or "bytes spill stores"."""
        return max(map(int, re.findall(rf"(\d+) {what}", self.log)))

    def innermost_loops(self) -> list[list[str]]:
        """The instructions from each backward branch's target to that branch, where they hold no other."""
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


def _disassembler() -> str:
    return shutil.which("nvdisasm") or next(
        str(file.locate()) for file in files("nvidia-cuda-nvdisasm") if file.name == "nvdisasm"
    )


def compile_kernel(name: str, shape: Shape, architecture: str = "sm_90") -> Compiled:
    from cuda.bindings import nvrtc

    options = [*shape.compiler_options(), f"-arch={architecture}", "--ptxas-options=-v", "--no-cache"]
    _, program = nvrtc.nvrtcCreateProgram(load_kernel(name).source().encode(), b"kernel.cu", 0, [], [])
    nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1] or 0)
    if cubin:
        nvrtc.nvrtcGetCUBIN(program, cubin)
    return Compiled(log.decode(), bytes(cubin))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=kernel_names())
    parser.add_argument("--from", dest="run", type=Path, help="the JSON file of `python -m bench.gpu_check`")
    options = parser.parse_args()
    launched = [(name, Shape(256)) for name in options.kernels]
    if options.run:
        kernels = json.loads(options.run.read_text())["kernels"]
        launched = [
            (entry["name"], Shape(**entry["shape"])) for entry in kernels if entry["name"] in options.kernels
        ]
    print(f"{'':22}lanes variant registers  local bytes  innermost loops that touch local memory")
    for name, shape in launched:
        compiled = compile_kernel(name, shape)
        loops = compiled.innermost_loops()
        touching = sum(any(re.search(r"\b(LDL|STL)\b", line) for line in loop) for loop in loops)
        registers, local = compiled.figure("registers"), compiled.figure("bytes stack frame")
        print(
            f"{name:22}{shape.lanes:5}{shape.variant:8}{registers:10}{local:13}  {touching} of {len(loops)}"
        )


if __name__ == "__main__":
    main()
