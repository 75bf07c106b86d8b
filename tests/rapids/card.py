"""A stand-in for a card: CuPy's allocators, pools and streams, and RMM's resources, as they keep their books.

The real `CudaDevice` runs on it, with the emulated device's arrays. No kernel can be launched.
"""

import sys
import types
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

from gpulink.device import cuda
from tests.support.emulator import arrays

GIB = 1 << 30


def _card(name, version, multiprocessors, gib, shared_kib, megahertz, ratio, memory_megahertz, bus_bits):
    return {
        "name": name,
        "major": version[0],
        "minor": version[1],
        "multiProcessorCount": multiprocessors,
        "totalGlobalMem": gib * GIB,
        "sharedMemPerBlockOptin": shared_kib * 1024,
        "cudaDevAttrClockRate": 1000 * megahertz,
        "cudaDevAttrSingleToDoublePrecisionPerfRatio": ratio,
        "cudaDevAttrMemoryClockRate": 1000 * memory_megahertz,
        "cudaDevAttrGlobalMemoryBusWidth": bus_bits,
    }


H100 = _card(b"H100", (9, 0), 132, 80, 227, 1980, 2, 2619, 5120)
RTX_2080 = _card(b"RTX 2080", (7, 5), 46, 8, 64, 1710, 32, 7000, 256)
RTX_4090 = _card(b"RTX 4090", (8, 9), 128, 24, 99, 2520, 64, 10501, 384)


class CudaError(RuntimeError):
    def __init__(self, status):
        self.status = status


class Block:
    """Memory that goes back to its owner when the last reference to it does."""

    def __init__(self, size, release):
        self.size, self._release = size, release

    def __del__(self):
        self._release()


class CudaMemoryResource:
    def __init__(self, size):
        self.size, self.used, self.calls = size, 0, 0

    def allocate(self, size):
        if self.used + size > self.size:
            raise MemoryError("std::bad_alloc: out_of_memory")
        self.used, self.calls = self.used + size, self.calls + 1
        return Block(size, lambda: setattr(self, "used", self.used - size))


class UpstreamResourceAdaptor:
    def __init__(self, upstream):
        self._upstream = upstream

    def get_upstream(self):
        return self._upstream


class PoolMemoryResource(UpstreamResourceAdaptor):
    def __init__(self, upstream, initial_pool_size):
        super().__init__(upstream)
        self._block, self._inside = (
            upstream.allocate(initial_pool_size),
            CudaMemoryResource(initial_pool_size),
        )
        self.allocate = self._inside.allocate

    def pool_size(self):
        return self._block.size


class StatisticsResourceAdaptor(UpstreamResourceAdaptor):
    def __init__(self, upstream):
        super().__init__(upstream)
        self.allocation_counts = SimpleNamespace(current_bytes=0)

    def allocate(self, size):
        blocks = [self._upstream.allocate(size)]
        self.allocation_counts.current_bytes += size

        def release():
            self.allocation_counts.current_bytes -= blocks.pop().size

        return Block(size, release)


OTHER_RESOURCES = (
    "ArenaMemoryResource",
    "CudaAsyncMemoryResource",
    "LimitingResourceAdaptor",
    "TrackingResourceAdaptor",
)


class MemoryPool:
    """Like CuPy's, it keeps freed blocks, and retries without them only on CUDA's own error."""

    def __init__(self, allocator):
        self._allocator, self._free, self._used = allocator, [], 0

    def malloc(self, size):
        blocks = [block for block in self._free if block.size == size][:1]
        if blocks:
            self._free.remove(blocks[0])
        else:
            blocks.append(self._new(size))
        self._used += size

        def release():
            self._used -= size
            self._free.append(blocks.pop())

        return Block(size, release)

    def _new(self, size):
        for _ in range(2):
            try:
                return self._allocator(size)
            except CudaError:
                self.free_all_blocks()
        raise MemoryError("Out of memory allocating")

    def free_all_blocks(self):
        self._free.clear()

    def free_bytes(self):
        return sum(block.size for block in self._free)

    def used_bytes(self):
        return self._used

    def total_bytes(self):
        return self._used + self.free_bytes()

    def get_limit(self):
        return 0


class Stream:
    def __init__(self, card, ptr):
        self._card, self.ptr = card, ptr

    def __enter__(self):
        self._card.entered.append(self)
        self.use()

    def __exit__(self, *_):
        """As in CuPy, return to the enclosing block's stream, whichever was made current by `use`."""
        self._card.entered.pop()
        self._card.stream = self._card.entered[-1]

    def use(self):
        self._card.stream = self
        self._card.log.append(("use", self.ptr))

    def synchronize(self):
        self._card.log.append(("wait", self.ptr))


class Card:
    """`cupy` is this card's module. `import_cudf` does to it what importing cuDF or cuML does."""

    def __init__(self, facts, version):
        self.memory = self.resource = CudaMemoryResource(facts["totalGlobalMem"])
        self.pool = MemoryPool(self.memory.allocate)
        self.allocator, self.stream, self.log = self.pool.malloc, Stream(self, 0), []
        self.entered = [self.stream]
        self.rmm_allocator = lambda size: self.resource.allocate(size)
        runtime = SimpleNamespace(
            getDevice=lambda: 0,
            getDeviceCount=lambda: 2,
            driverGetVersion=lambda: 13000,
            getDeviceProperties=lambda _: facts,
            deviceGetAttribute=lambda attribute, _: facts[attribute],
            memGetInfo=lambda: (self.memory.size - self.memory.used, self.memory.size),
            CUDARuntimeError=CudaError,
            **{name: name for name in facts if name.startswith("cudaDevAttr")},
        )
        self.cupy = arrays.ArrayModule(arrays.np, arrays.cupy)
        self.cupy.__version__, self.cupy.__spec__ = version, types.SimpleNamespace()
        self.cupy.asnumpy = lambda array: array.get()
        self.cupy.get_default_memory_pool = lambda: self.pool
        self.cupy.cuda = SimpleNamespace(
            runtime=runtime,
            MemoryPool=MemoryPool,
            Device=lambda: arrays.Card(0),
            Stream=SimpleNamespace(null=self.stream),
            get_current_stream=lambda: self.stream,
            get_allocator=lambda: self.allocator,
            set_allocator=lambda allocator: setattr(self, "allocator", allocator),
        )

    def import_cudf(self):
        self.allocator = self.rmm_allocator

    def modules(self):
        resources = (
            CudaMemoryResource,
            UpstreamResourceAdaptor,
            PoolMemoryResource,
            StatisticsResourceAdaptor,
        )
        mr = SimpleNamespace(
            get_current_device_resource=lambda: self.resource,
            **{kind.__name__: kind for kind in resources},
            **{name: type(name, (), {}) for name in OTHER_RESOURCES},
        )
        return {
            "cupy": self.cupy,
            "rmm": SimpleNamespace(mr=mr),
            "rmm.mr": mr,
            "rmm.allocators.cupy": SimpleNamespace(rmm_cupy_allocator=self.rmm_allocator),
        }


@contextmanager
def with_card(facts=RTX_2080, version="14.2.0"):
    """In this context, `get_device("cuda")` is a real `CudaDevice` on a stand-in for this card."""
    card = Card(facts, version)
    before = {name: sys.modules.get(name) for name in card.modules()}
    sys.modules.update(card.modules())
    try:
        with (
            mock.patch.object(cuda, "_runtime_problem", cuda.cache(cuda._runtime_problem.__wrapped__)),
            mock.patch.object(cuda, "_open", cuda.cache(cuda._open.__wrapped__)),
            mock.patch.object(cuda.CudaDevice, "sparse", arrays.sparse),
        ):
            yield card
    finally:
        for name, module in before.items():
            sys.modules.pop(name) if module is None else sys.modules.update({name: module})
