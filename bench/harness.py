"""What a job works with: its inputs, and a comparison that checks before it times."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gpulink as gl
from bench import networks
from bench.networks import Network
from bench.timing import Timing, compile_clock, kernel_clock, once, timed
from gpulink.device import Device, get_device

CPU_BACK_END = "gpulink on the CPU"
REHEARSAL_SHRINK = 100


@dataclass
class Row:
    job: str
    input: str
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)  # their seconds
    notes: dict[str, Any] = field(default_factory=dict)  # any other figures, for JSON

    @property
    def fastest_peer(self) -> str | None:
        return min((name for name in self.peers if name != CPU_BACK_END), key=self.peers.get, default=None)

    def ratio(self, peer: str | None) -> float | None:
        return self.peers[peer] / self.seconds if peer in self.peers else None


class Peer(NamedTuple):
    """`call()` is timed. `check(ours, theirs)` raises unless they agree; `ours` is on the host."""

    call: Callable[[], Any]
    check: Callable[[Any, Any], Any]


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
    rehearsal: bool = False  # tiny inputs and single runs: it tries the code, and its times mean nothing
    budget: float = 0.5  # seconds of repeated runs per figure

    @property
    def on_gpu(self) -> bool:
        return self.device.lanes > 1

    def networks(self, gpu_scale: int = 20) -> Iterator[Network]:
        """The files given; else generated graphs, which on a GPU is R-MAT at this job's scale."""
        if self.files:
            return (Network.from_file(path, self.device) for path in self.files)
        if self.on_gpu:
            return iter([self.rmat(gpu_scale)])
        return iter(networks.generated(self.device, REHEARSAL_SHRINK if self.rehearsal else 1))

    def rmat(self, scale: int) -> Network:
        return networks.rmat(self.device, 5 if self.rehearsal else scale)

    def classic(self, name: str) -> Network:
        """A network of the data folder's classic/; without that folder, R-MAT of about their size."""
        if self.data is None or self.rehearsal:
            return self.rmat(10)
        return Network.from_file(self.data / "classic" / f"{name}.txt", self.device)

    def size(self, full: int, rehearsed: int) -> int:
        return rehearsed if self.rehearsal else full

    def time(self, call: Callable[[], Any], check: Callable[[Any], Any] | None = None) -> Timing:
        return timed(
            self.device, call, 0 if self.rehearsal else self.budget, check, self.device.name == "cuda"
        )

    def on_host(self, result: Any) -> Any:
        if isinstance(result, dict):
            return {name: self.device.to_host(column) for name, column in result.items()}
        return result

    def compare(
        self,
        job: str,
        network: Network,
        ours: Callable[[gl.Graph], Any],
        peers: Mapping[str, Peer],
        same: Callable[[Any, Any], Any] | None = assert_same_columns,
        entries: float | None = None,
    ) -> Row:
        """Time `ours(graph)` and each peer, once its result is seen to agree.

        On a GPU our CPU back end is a peer too, checked by `same` (None leaves it out). `entries` is
        the number of adjacency entries that the job must read.
        """
        graph = network.graph()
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
            upload, _ = once(self.device, lambda: [*map(self.device.asarray, on_cpu.batch.csr.values())])
            notes |= {"compile": sum(compiling.values()), "upload": upload, "download": download}
            if same is not None:
                peers = {**peers, CPU_BACK_END: Peer(lambda: ours(on_cpu), same)}
        row = Row(job, network.name, timing.seconds, notes=notes)
        for name, peer in peers.items():
            clock = get_device("cpu") if name == CPU_BACK_END else self.device
            budget = 0 if self.rehearsal else self.budget
            row.peers[name] = timed(
                clock, peer.call, budget, lambda theirs, p=peer: p.check(result, theirs)
            ).seconds
        return row
