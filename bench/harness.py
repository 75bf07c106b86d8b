"""Gives each job its inputs, and compares gpulink with its peers: first their results, then their times."""

from __future__ import annotations

import gc
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gpulink as gl
from bench import networks
from bench.networks import TimedGraph
from bench.timing import Timing, compile_clock, is_real_gpu, kernel_clock, once, timed
from gpulink.device import Device, get_device

CPU_BACK_END = "gpulink on the CPU"
CPU_KERNELS = "kernels on the CPU"  # the key in `Measurement.notes` of each kernel's seconds on the CPU
ONE_THREAD = "times of one-thread peers divided by"  # a key in `Measurement.notes`
REHEARSAL_SHRINK = 100
MOST_NODES_FOR_ALL_PAIRS = 6000
# On R-MAT the ends of a link reach millions of nodes in two steps, so M/10 pairs would take a CPU hours.
MOST_PATH_PAIRS_ON_A_GPU = 10_000


@dataclass
class Measurement:
    """The result of one job on one input, which is a row of the output."""

    job: str
    input: str
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)  # each peer's seconds
    notes: dict[str, Any] = field(default_factory=dict)  # any other figures, for JSON
    failures: dict[str, str] = field(default_factory=dict)  # the traceback of each peer that failed

    @property
    def fastest_peer(self) -> str | None:
        return min((name for name in self.peers if name != CPU_BACK_END), key=self.peers.get, default=None)

    def ratio(self, peer: str | None) -> float | None:
        return self.peers[peer] / self.seconds if peer in self.peers else None


class Peer(NamedTuple):
    """Another way to do a job.

    `call()` is timed. `check(ours, theirs)` raises unless the results agree; `ours` is on the host.
    """

    call: Callable[[], Any]
    check: Callable[[Any, Any], Any]
    share: float = 1  # the share of the job that `call` does; its time is scaled up to the whole job
    one_thread: bool = False  # whether `call` uses one thread for work that could be shared out

    def whole_job(self, seconds: float) -> float:
        """Scale the time of `call` to the whole job, on as many threads as gpulink has.

        A peer that runs on one thread is credited with a perfect speed-up, so the comparison is per thread.
        """
        return seconds / self.share / (gl.get_threads() if self.one_thread else 1)


# A peer may be given as a function that prepares it. It then holds memory only during its own turn, and a
# failure to prepare it is recorded like any other.
Peers = Mapping[str, Peer | Callable[[], Peer]]


def installed(module: str) -> bool:
    return find_spec(module) is not None


def assert_same_columns(ours: Mapping[str, Any], theirs: Mapping[str, Any], tolerance: float = 1e-12) -> None:
    for name in theirs:
        if np.asarray(theirs[name]).dtype.kind in "iuf":
            np.testing.assert_allclose(
                ours[name], theirs[name], rtol=tolerance, equal_nan=False, err_msg=name
            )
        else:
            np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name)


@dataclass
class Bench:
    device: Device
    files: Sequence[Path] = ()
    data: Path | None = None  # the folder with classic/ and corpus/, for the jobs that need real networks
    rehearsal: bool = False  # A rehearsal tests the code on tiny inputs, and its times mean nothing.
    left_out: list[str] = field(default_factory=list)  # the inputs that a job skipped, and why

    @property
    def on_gpu(self) -> bool:
        """Whether the device is a GPU, real or emulated. That decides the inputs and the peers."""
        return self.device.name != "cpu"

    @property
    def seconds_per_figure(self) -> float:
        """The time to spend on repeated runs of one measurement."""
        return 0 if self.rehearsal else 0.5

    def networks(self, gpu_scale: int = 20) -> Iterator[TimedGraph]:
        """Yield the given files, or else generated graphs. On a GPU that is one R-MAT of this scale."""
        if self.on_gpu:
            return self.files_or(self.rmat(gpu_scale))
        return self.files_or(*networks.generated(self.device, REHEARSAL_SHRINK if self.rehearsal else 1))

    def files_or(self, *generated: TimedGraph) -> Iterator[TimedGraph]:
        return (
            (TimedGraph.from_file(path, self.device) for path in self.files)
            if self.files
            else iter(generated)
        )

    def small_enough(self, most: int, what: str, offered: Iterable[TimedGraph]) -> Iterator[TimedGraph]:
        """Yield the networks that have at most `most` "nodes" or "links", and record the others."""
        for network in offered:
            if getattr(network.graph(), f"n_{what}") <= most:
                yield network
            else:
                self.left_out.append(f"{network.name} has more than {most:,} {what}")

    @property
    def published(self) -> bool:
        """Whether the papers' jobs run on the papers' networks. If not, they take the files."""
        return self.data is not None and not self.rehearsal

    def small_files(self) -> Iterator[TimedGraph]:
        return self.small_enough(MOST_NODES_FOR_ALL_PAIRS, "nodes", self.files_or())

    def rmat(self, scale: int) -> TimedGraph:
        return networks.rmat(self.device, 5 if self.rehearsal else scale)

    def classic(self, name: str) -> Iterator[TimedGraph]:
        """Yield this network of the data folder's classic/, or else the files, or else a small R-MAT."""
        if self.published:
            return iter([TimedGraph.from_file(self.data / "classic" / f"{name}.txt", self.device)])
        return self.small_files() if self.files else iter([self.rmat(10)])

    def n_path_pairs(self, network: TimedGraph) -> int:
        """Return how many links, and how many random pairs, to score by indexes of longer paths."""
        each = network.graph().n_links // 10
        return min(each, MOST_PATH_PAIRS_ON_A_GPU // 2) if self.on_gpu and not self.files else each

    def size(self, full: int, rehearsed: int) -> int:
        return rehearsed if self.rehearsal else full

    def time(self, call: Callable[[], Any], check: Callable[[Any], Any] | None = None) -> Timing:
        return timed(self.device, call, self.seconds_per_figure, check, is_real_gpu(self.device))

    def on_host(self, result: Any) -> Any:
        if isinstance(result, dict):
            return {name: self.device.to_host(column) for name, column in result.items()}
        return result

    def release_memory(self) -> None:
        """Empty CuPy's and PyTorch's memory pools, so that other libraries and processes can allocate."""
        self.device.release_memory()
        if not is_real_gpu(self.device):
            return
        gc.collect()
        self.device.memory.give_back()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()

    def compare(
        self,
        job: str,
        network: TimedGraph,
        ours: Callable[[gl.Graph], Any],
        peers: Peers,
        same: Callable[[Any, Any], Any] | None = assert_same_columns,
        entries: float | None = None,
    ) -> Measurement:
        """Time `ours(graph)` and each peer whose result agrees with ours.

        On a GPU our CPU back end is a peer too, checked by `same` (None leaves it out). `entries` is
        the number of adjacency entries that the job must read.
        """
        graph = network.graph()
        self.release_memory()
        with compile_clock(self.device) as compiling:
            timing = self.time(lambda: ours(graph))
        download, result = once(self.device, lambda: self.on_host(timing.result))
        notes: dict[str, Any] = {"links": graph.n_links, "first call": timing.first}
        if self.on_gpu or entries:
            with kernel_clock(self.device) as in_kernels:
                ours(graph)
            notes["kernels"] = dict(in_kernels)
            if entries:
                notes["entries"] = int(entries)
                notes["ns per entry"] = 1e9 * sum(in_kernels.values()) / entries
                notes["GB/s of entries"] = 4 / notes["ns per entry"]
        if self.on_gpu:
            on_cpu = network.graph(get_device("cpu"))
            upload, _ = once(self.device, lambda: [*map(self.device.asarray, on_cpu.batch.pattern[:2])])
            notes |= {"compile": sum(compiling.values()), "upload": upload, "download": download}

            def on_the_cpu() -> Any:
                with kernel_clock(on_cpu.backend) as seconds:
                    theirs = ours(on_cpu)
                notes[CPU_KERNELS] = dict(seconds)
                return theirs

            if same is not None:
                peers = {**peers, CPU_BACK_END: Peer(on_the_cpu, same)}
        return self.add_peers(Measurement(job, network.name, timing.seconds, notes=notes), result, peers)

    def add_peers(self, row: Measurement, ours: Any, peers: Peers) -> Measurement:
        """Add to the row the time of each peer that agrees with the result `ours`."""
        for name, given in peers.items():
            with self.attempt(row, name):
                peer = given() if callable(given) else given
                clock = get_device("cpu") if name == CPU_BACK_END else self.device
                check = partial(peer.check, ours)
                timing = timed(clock, peer.call, self.seconds_per_figure, check, is_real_gpu(clock))
                row.peers[name] = peer.whole_job(timing.seconds)
                if peer.one_thread:
                    row.notes[ONE_THREAD] = gl.get_threads()
                if peer.share < 1:
                    row.notes[f"share of the job that {name} ran"] = peer.share
            peer = timing = None
        return row

    @contextmanager
    def attempt(self, row: Measurement, peer: str) -> Iterator[None]:
        """Record a peer's failure in the row, and carry on."""
        try:
            self.release_memory()
            yield
        except Exception:
            row.failures[peer] = traceback.format_exc(limit=-3)
