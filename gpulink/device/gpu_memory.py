"""Where gpulink's GPU arrays come from, and how much memory is left there.

Importing cuDF or cuML makes CuPy allocate through RMM, RAPIDS' memory manager. By default RMM then calls
cudaMalloc for every temporary. With a pool it takes most of the card at once, so that the card seems full.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

from gpulink.caching import at_end_of_call

# Between calls, unused blocks are kept up to this share of the card. RAPIDS cannot use them meanwhile.
KEPT_SHARE = 1 / 32
OUT_OF_MEMORY = 2  # This is CUDA's cudaErrorMemoryAllocation.


class GpuMemory:
    """Chooses the allocator for gpulink's arrays, and tells how much memory it has left.

    That is normally CuPy's own. In a process that uses RMM, each call uses a CuPy pool that draws on RMM.
    """

    def __init__(self, cupy: Any, card_bytes: int) -> None:
        self._cupy, self._card_bytes = cupy, card_bytes
        self._over_rmm = cupy.cuda.MemoryPool(self._from_rmm)

    def pool_for_call(self) -> None:
        """If memory should come from RMM, allocate from the pool over it until the current public call ends.

        CuPy's `using_allocator` would not do: inside it, importing cuML raises an error.
        """
        if not self._belongs_to_rmm():
            return
        if at_end_of_call(partial(self._leave_pool, self._cupy.cuda.get_allocator())):
            with suppress(ValueError):  # CuPy refuses this inside the user's own `using_allocator`.
                self._cupy.cuda.set_allocator(self._over_rmm.malloc)

    def _belongs_to_rmm(self) -> bool:
        """Return whether CuPy allocates through RMM, or knows nothing of a pool that RMM was given."""
        if (mr := sys.modules.get("rmm.mr")) is None:
            return False
        allocator = self._cupy.cuda.get_allocator()
        if allocator == self._cupy.get_default_memory_pool().malloc:
            return not isinstance(mr.get_current_device_resource(), mr.CudaMemoryResource)
        return bool(allocator is _rmm_allocator())

    def _leave_pool(self, allocator: Any) -> None:
        if self._cupy.cuda.get_allocator() == self._over_rmm.malloc:
            self._cupy.cuda.set_allocator(allocator)
        if self._over_rmm.free_bytes() > KEPT_SHARE * self._card_bytes:
            self._over_rmm.free_all_blocks()

    def _from_rmm(self, size: int) -> Any:
        try:
            return _rmm_allocator()(size)
        except MemoryError as error:  # Only on CUDA's own error does a pool free its blocks and try again.
            raise self._cupy.cuda.runtime.CUDARuntimeError(OUT_OF_MEMORY) from error

    def _current_pool(self) -> Any:
        if self._belongs_to_rmm():
            return self._over_rmm
        pool = getattr(self._cupy.cuda.get_allocator(), "__self__", None)
        return pool if hasattr(pool, "free_bytes") else self._cupy.get_default_memory_pool()

    def held(self) -> int:
        """Return the bytes that the pools have taken, used or not."""
        return sum(pool.total_bytes() for pool in self._pools())

    def give_back(self) -> None:
        """Free the unused blocks, so that other libraries can have them."""
        for pool in self._pools():
            pool.free_all_blocks()

    def _pools(self) -> set[Any]:
        return {self._current_pool(), self._over_rmm, self._cupy.get_default_memory_pool()}

    def free(self) -> int:
        """Return the bytes that new arrays can take."""
        pool, obtainable = self._current_pool(), self._cupy.cuda.runtime.memGetInfo()[0]
        if pool is self._over_rmm:
            obtainable = _left_in_rmm(obtainable, self._card_bytes, pool.total_bytes())
        # A managed pool counts memory that the card also reports as free.
        most = min(pool.get_limit() or self._card_bytes, self._card_bytes) - pool.used_bytes()
        return int(max(0, min(obtainable + pool.free_bytes(), most)))


def _rmm_allocator() -> Any:
    return import_module("rmm.allocators.cupy").rmm_cupy_allocator


def _left_in_rmm(free_on_card: int, card_bytes: int, ours: int) -> int:
    """Return how many more bytes RMM can give, of which gpulink has `ours` already."""
    from rmm import mr

    resource, reserved, used, allowed = mr.get_current_device_resource(), None, None, card_bytes
    while resource is not None:  # Each resource draws on the next.
        if isinstance(resource, mr.LimitingResourceAdaptor):
            allowed = min(allowed, resource.get_allocation_limit() - resource.get_allocated_bytes())
        if reserved is None:  # Beneath a pool, a counter would count the whole pool as used.
            if isinstance(resource, mr.PoolMemoryResource):
                reserved = resource.pool_size()
            elif isinstance(resource, mr.ArenaMemoryResource | mr.CudaAsyncMemoryResource):
                reserved = card_bytes - free_on_card  # These do not tell their size.
            elif isinstance(resource, mr.StatisticsResourceAdaptor):
                used = resource.allocation_counts.current_bytes
            elif isinstance(resource, mr.TrackingResourceAdaptor | mr.LimitingResourceAdaptor):
                used = resource.get_allocated_bytes()
        resource = resource.get_upstream() if isinstance(resource, mr.UpstreamResourceAdaptor) else None
    if reserved is None:
        return min(free_on_card, allowed)
    # A pool does not tell how much of it is in use. Without a counter, assume that others use half.
    spare = reserved // 2 - ours if used is None else reserved - used
    return int(min(free_on_card + max(spare, 0), allowed))


@contextmanager
def keeping_allocator() -> Iterator[None]:
    """Import a RAPIDS package in this context, so that it leaves CuPy's allocator as it was."""
    cuda = getattr(sys.modules.get("cupy"), "cuda", None)
    allocator = cuda and cuda.get_allocator()
    try:
        yield
    finally:
        if cuda and cuda.get_allocator() is not allocator:
            cuda.set_allocator(allocator)
