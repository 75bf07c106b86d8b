"""The emulated device. Each launch runs twice, in two orders of lanes: under ASan and UBSan, then TSan."""

import ctypes
import fcntl
import hashlib
import os
import struct
import subprocess
import tempfile
import threading
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.array_utils import byte_bounds

from bench.kernel_builds import BUILDS
from gpulink.device import Device
from gpulink.device.kernel import LAUNCH, kernel_names
from gpulink.device.tuning import GPU_TUNING
from tests.support.emulator import arrays

HERE = Path(__file__).parent
BUILT = Path(os.environ.get("GPULINK_EMULATOR_CACHE", HERE.parents[2] / "build" / "emulator"))
COMPILER = [
    os.environ.get("CXX", "c++"),
    "-std=c++17",
    "-g1",
    "-fPIC",
    "-fno-strict-aliasing",
    f"-I{HERE}",
]
SANITIZERS = ("address,undefined", "thread")
BLOCKS = 2  # Two are enough for a race between blocks.
# Two warps are enough for a race between warps. With 1024, every team has its size on a GPU, and is slow.
MOST_LANES = int(os.environ.get("GPULINK_EMULATOR_LANES", 64))
# The RTX 30 to 50 series have 99 KiB of shared memory for a block, the 20 series 64, and an H100 227.
SHARED_KIB = int(os.environ.get("GPULINK_EMULATOR_SHARED_KIB", 99))


class KernelFault(AssertionError):
    """A sanitizer's report, or lanes that diverged."""


def built(source, compile_flags, link_flags):
    """Compile and link `source`, once for all test processes, and return the path of the result."""
    recipe = repr((source, (HERE / "cuda.h").read_text(), COMPILER, compile_flags, link_flags))
    path = BUILT / hashlib.sha256(recipe.encode()).hexdigest()[:20]
    BUILT.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            Path(f"{path}.cpp").write_text(source)  # The sanitizers' reports refer to its lines.
            subprocess.run([*COMPILER, *compile_flags, "-c", f"{path}.cpp", "-o", f"{path}.o"], check=True)
            subprocess.run([*COMPILER, f"{path}.o", *link_flags, "-o", f"{path}.new"], check=True)
            os.rename(f"{path}.new", path)
    return path


@cache
def kernel_library(source, sanitizer):
    # A kernel takes longer to optimise than to run, since most of a launch goes on switching between lanes.
    flags = [f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", "-ffp-contract=off", "-O0"]
    return bytes(built(f'#include "cuda.h"\n{source}', flags, [*flags, "-shared"]))


def numbers(*values):
    return struct.pack(f"{len(values)}q", *values)


class LaneServer:
    """lanes.cpp, as a process under one sanitizer."""

    def __init__(self, sanitizer):
        self.sanitizer = sanitizer
        self.process = None

    def send(self, source, request):
        library = kernel_library(source, self.sanitizer)
        if self.process is None:
            self.start()
        self.process.stdin.write(numbers(len(library)) + library + request)
        self.process.stdin.flush()

    def start(self):
        flags = [
            "-O2",
            f"-DMOST_LANES={MOST_LANES}",
            *(["-DWATCH_RACES"] if self.sanitizer == "thread" else []),
        ]
        link = [f"-fsanitize={self.sanitizer}", "-rdynamic", "-ldl"]
        program = built((HERE / "lanes.cpp").read_text(), flags, link)
        self.report = tempfile.TemporaryFile()  # noqa: SIM115
        options = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "halt_on_error=1"}
        self.process = subprocess.Popen(
            ["setarch", "-R", program],  # the sanitizers' fixed address ranges can clash with random ones
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.report,
            env=os.environ | options,
        )

    def receive(self, size):
        reply = self.process.stdout.read(size)
        if len(reply) < size:
            status = self.process.wait()
            self.report.seek(0)
            raise KernelFault(self.report.read().decode(errors="replace")[:4000] or f"exit status {status}")
        return reply

    def stop(self):
        if self.process is not None:
            with self.process, self.report:
                self.process.kill()
            self.process = None


def regions_of(views):
    """Return [begin, end] for each stretch of memory that the arrays cover. Overlapping arrays share one."""
    spans = []
    for begin, end in sorted(map(byte_bounds, views)):
        if spans and (begin < spans[-1][1] or begin == spans[-1][0]):
            spans[-1][1] = max(end, spans[-1][1])
        else:
            spans.append([begin, end])
    return spans


class EmulatedDevice(Device):
    name = "emulated"
    description = "emulated lanes"
    xp = arrays.xp
    sparse = arrays.sparse
    lanes = 32
    tuning = GPU_TUNING
    threads = BLOCKS
    shared_limit = SHARED_KIB * 1024 - 256

    def __init__(self):
        super().__init__()
        self.servers = [LaneServer(sanitizer) for sanitizer in SANITIZERS]
        self.turn = threading.Lock()
        self.launches = []  # the kernels' names
        self.downloads = arrays.downloads
        self.source_of = cache(lambda kernel: kernel.source())

    def __reduce__(self):
        return emulated_device, ()

    def asarray(self, values, dtype=None):
        return self.xp.asarray(values, dtype, order="C")

    def to_host(self, array):
        return array.get() if isinstance(array, arrays.DeviceArray) else np.asarray(array)

    def free_memory(self):
        return 4 << 30

    def _default_budget(self):
        return 64 << 20

    def _resident_teams(self, kernel, shape):
        return BLOCKS * max(1, 32 // shape.lanes)

    def _run(self, kernel, arguments, shape, tasks, teams, scratch, queued):
        assert shape.block_bytes() <= self.shared_limit + 256, "more on-chip memory than a GPU has"
        if kernel.name in kernel_names():
            build = replace(shape, shared=0, scratch=0)
            assert build in BUILDS[kernel.name], f"add {kernel.name}'s {build} to bench/kernel_builds.py"
        self.launches.append(kernel.name)
        shape = replace(shape, lanes=min(shape.lanes, MOST_LANES))
        teams = min(teams, self._resident_teams(kernel, shape))
        next_task = np.zeros(1, np.int64) if queued else None
        scratch = None if scratch is None else arrays.on_host(scratch)[: teams * shape.scratch]
        pointers = {(1, 16): next_task, (1, 24): scratch}
        for position, field in enumerate(kernel.fields):
            if field in kernel.arrays:
                pointers[0, 8 * position] = arrays.on_host(arguments[field])
        structs = (
            kernel.pack(arguments, lambda _: 0),
            LAUNCH.pack(tasks, teams, 0, 0, shape.scratch, shape.shared),
        )
        block_lanes = max(shape.lanes, 32)
        blocks = -(-teams * shape.lanes // block_lanes)
        shared = 256 + block_lanes // shape.lanes * shape.shared
        grid = (shape.lanes, min(shape.group, shape.lanes, 32), block_lanes, blocks, shared)
        while True:
            with self.turn:
                self._serve(kernel, grid, structs, {at: to for at, to in pointers.items() if to is not None})
            if scratch is not None and scratch.any():
                raise KernelFault(f"{kernel.name} left its scratch dirty at byte {scratch.argmax()}")
            if not queued or next_task[0] >= tasks:
                return
            yield int(next_task[0])

    def _serve(self, kernel, grid, structs, pointers):
        spans = regions_of(pointers.values())
        buffers = [*structs, *(ctypes.string_at(begin, end - begin) for begin, end in spans)]
        request = numbers(len(buffers)) + b"".join(numbers(len(buffer)) + buffer for buffer in buffers)
        request += numbers(len(pointers))
        for holder, array in pointers.items():
            address = byte_bounds(array)[0]
            span = max(position for position, (begin, _) in enumerate(spans) if begin <= address)
            request += numbers(*holder, 2 + span, address - spans[span][0])
        try:
            for seed, server in enumerate(self.servers):
                server.send(self.source_of(kernel), numbers(*grid, 2 * len(self.launches) + seed) + request)
            replies = [server.receive(sum(map(len, buffers))) for server in self.servers]
        except BaseException:
            for server in self.servers:
                server.stop()
            raise
        at = sum(map(len, structs))
        for begin, end in spans:
            written = replies[0][at : at + end - begin]
            if written != ctypes.string_at(begin, end - begin):  # an input may be read-only
                ctypes.memmove(begin, written, end - begin)
            at += end - begin


@cache
def emulated_device():
    return EmulatedDevice()
