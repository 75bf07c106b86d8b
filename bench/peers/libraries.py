"""CuPy and PyTorch behind the same few calls, so that each GPU peer is written once."""

from __future__ import annotations

from collections.abc import Callable

from bench.harness import Bench, Peer, Peers, installed
from bench.networks import TimedGraph
from bench.timing import is_real_gpu
from gpulink.device import Device

CELLS_PER_BLOCK = 1 << 28  # 2 GB; the CH peer holds a dozen such blocks


def sources_per_block(network: TimedGraph) -> int:
    """Return the size of a block for peers that keep a dense row for each source."""
    return max(1, min(256, CELLS_PER_BLOCK // network.graph().n_nodes))


class CuPy:
    def __init__(self, device: Device):
        self.module = device.xp
        self.repeat, self.arange = device.xp.repeat, device.xp.arange

    def take(self, array):
        """Convert the device's array to this library's. `give` converts it back."""
        return array

    def give(self, array):
        return array

    def product_with(self, adjacency):
        return lambda block: adjacency @ block

    def largest(self, rows, k):
        """Return each row's k largest values, overwriting `rows`. CuPy's partition would sort whole rows."""
        columns, each = [], self.arange(len(rows))
        for _ in range(k):
            place = rows.argmax(axis=1)
            columns.append(rows[each, place])
            rows[each, place] = 0
        return self.module.stack(columns, axis=1)


class PyTorch:
    """On a real GPU, PyTorch shares CuPy's arrays. On the emulated one, it works on copies on the CPU."""

    def __init__(self, device: Device):
        import torch

        self.module, self.repeat, self.device = torch, torch.repeat_interleave, device
        self.on_card = is_real_gpu(device)

    def arange(self, n):
        return self.module.arange(n, device="cuda" if self.on_card else "cpu")

    def take(self, array):
        return self.module.from_dlpack(array if self.on_card else self.device.to_host(array))

    def give(self, tensor):
        return self.device.xp.from_dlpack(tensor) if self.on_card else self.device.asarray(tensor.numpy())

    def product_with(self, adjacency):
        parts = map(self.take, (adjacency.indptr, adjacency.indices, adjacency.data))
        matrix = self.module.sparse_csr_tensor(*parts, size=adjacency.shape, check_invariants=False)
        return lambda block: self.give(matrix @ self.take(block).contiguous())

    def largest(self, rows, k):
        return rows.topk(k)[0]


Library = CuPy | PyTorch


def each_library(bench: Bench, prepare: Callable[[Library], Peer]) -> Peers:
    peers = {"CuPy": lambda: prepare(CuPy(bench.device))}
    if installed("torch"):
        import torch

        if not is_real_gpu(bench.device) or torch.cuda.is_available():
            peers["PyTorch"] = lambda: prepare(PyTorch(bench.device))
    return peers
