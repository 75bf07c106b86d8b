"""What every device offers, and the batching and launching that they share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any, TypeAlias, TypeVar

import numpy as np

from gpulink.device.kernel import Kernel, Shape, load_kernel, round_up
from gpulink.device.tuning import Tuning
from gpulink.errors import LimitError, bytes_in_words
from gpulink.progress import progress

Array: TypeAlias = Any  # A NumPy array on the CPU, and a CuPy array on a GPU.
Result = TypeVar("Result")

CACHE_LINE = 128  # No two teams' scratch areas share a cache line.

_shape = lru_cache(maxsize=256)(Shape)


class Device(ABC):
    name: str
    description: str
    xp: Any
    lanes: int  # The lanes of a warp, or 1 on the CPU.
    tuning: Tuning  # Tests may replace it, to reach on small graphs what only large ones reach.
    shared_limit: int  # The most bytes of on-chip memory that one team can have.

    def __init__(self) -> None:
        self._fixed_budget: int | None = None
        self._idle_scratch: list[Array] = []

    def __repr__(self) -> str:
        return f"<{self.name} device: {self.description}>"

    @property
    @abstractmethod
    def sparse(self) -> Any:
        """The module scipy.sparse, or its counterpart on this device."""

    @property
    @abstractmethod
    def threads(self) -> int:
        """How many teams can usefully run at once."""

    @abstractmethod
    def asarray(self, values: Any, dtype: Any = None) -> Array:
        """Return a contiguous array on this device. Copy the values only if that is necessary."""

    @abstractmethod
    def to_host(self, array: Array) -> Any:
        """Return the values as a NumPy array."""

    @abstractmethod
    def free_memory(self) -> int: ...

    @abstractmethod
    def _default_budget(self) -> int: ...

    @abstractmethod
    def _resident_teams(self, kernel: Kernel, shape: Shape) -> int: ...

    @abstractmethod
    def _run(
        self,
        kernel: Kernel,
        arguments: dict[str, Any],
        shape: Shape,
        tasks: int,
        teams: int,
        scratch: Array | None,
        queued: bool,
    ) -> Iterator[int]:
        """Run all the tasks. Between time slices, yield how many are done."""

    def describe_free_memory(self) -> str:
        """Say how much memory is free, for the end of an error message."""
        return f"the {self.name} device has {bytes_in_words(self.free_memory())} free"

    @property
    def shares_host_memory(self) -> bool:
        """Whether its arrays are NumPy's, which pandas and other libraries can read with no transfer."""
        return self.xp is np

    @property
    def can_run_rapids(self) -> bool:
        return self.name == "cuda"

    def synchronize(self) -> None:  # noqa: B027
        """Wait for the work that has been launched."""

    def join_call(self) -> None:  # noqa: B027
        """Set up what the device needs until the current public call ends. Calling it again does no harm."""

    def release_memory(self) -> None:
        """Free what is kept for reuse, such as the scratch of launches."""
        self._idle_scratch.clear()

    @property
    def memory_budget(self) -> int:
        """The bytes that one batch of work may take, in addition to the graph and the result."""
        return self._fixed_budget or self._default_budget()

    @memory_budget.setter
    def memory_budget(self, size: int | None) -> None:
        self._fixed_budget = size

    def require_memory(self, size: float, purpose: str) -> None:
        """Raise a LimitError before the work starts if this many bytes cannot fit."""
        if size > self.memory_budget and size > self.free_memory():
            raise LimitError(
                f"{purpose} needs {bytes_in_words(size)} of memory; {self.describe_free_memory()}"
            )

    def batches(self, n_items: int, bytes_per_item: float) -> Iterator[slice]:
        """Yield slices of the items. Each fits the memory budget at the time when it is yielded."""
        start = 0
        while start < n_items:
            stop = min(n_items, start + max(1, int(self.memory_budget // max(bytes_per_item, 1))))
            yield slice(start, stop)
            start = stop

    def map_batches(
        self, work: Callable[[slice], Result], n_items: int, bytes_per_item: float
    ) -> Iterator[tuple[slice, Result]]:
        """Call `work` on each of `batches`. A batch that still runs out of memory is retried in halves."""
        for whole in self.batches(n_items, bytes_per_item):
            waiting = [whole]
            while waiting:
                part = waiting.pop()
                try:
                    result = work(part)
                except MemoryError as error:
                    self.release_memory()
                    if part.stop - part.start == 1:
                        raise LimitError(
                            f"out of memory: {self.describe_free_memory()}. {error}".strip()
                        ) from None
                    middle = (part.start + part.stop) // 2
                    waiting += [slice(middle, part.stop), slice(part.start, middle)]
                else:
                    yield part, result

    def launch(
        self,
        kernel_name: str,
        n_tasks: int,
        /,
        *,
        lanes: int = 32,
        group: int = 32,
        min_blocks: int = 1,
        interruptible: bool = False,
        work_before: Array | None = None,
        **arguments: Any,
    ) -> None:
        """Run tasks 0 to n_tasks - 1 of the named kernel. The `arguments` are the fields of its struct.

        `lanes` and `group` are the sizes of a GPU's teams and of their groups. A higher `min_blocks` keeps
        more blocks resident, but leaves each lane fewer registers.

        For a field that is a team's working array, pass its length (see kernels/runtime/team_arrays.cuh).

        An `interruptible` launch hands out its tasks in order, responds to Ctrl-C and moves the progress bar,
        but has to wait for the GPU. Every launch with scratch is interruptible. If tasks differ in length,
        give the bar n_tasks + 1 running totals of their work as `work_before`.
        """
        kernel = load_kernel(kernel_name)
        kernel.unpack_structs(arguments)
        scratch, shared = kernel.lay_out(arguments)
        kernel.check(arguments, self.xp.ndarray)
        if n_tasks == 0:
            return
        scratch = round_up(scratch, CACHE_LINE)
        shape = _shape(
            lanes, group, round_up(shared, 16), scratch, min_blocks, int(arguments.get("variant", 0))
        )
        queued = interruptible or scratch > 0
        teams = min(n_tasks, self._resident_teams(kernel, shape)) if queued else n_tasks
        memory = None
        if scratch:
            teams, memory = self._take_scratch(teams, scratch, kernel_name)
        slices = self._run(kernel, arguments, shape, n_tasks, teams, memory, queued)
        if (first := next(slices, None)) is not None:  # Most launches end within one slice, and need no bar.
            with progress(kernel_name.replace("_", " "), 1) as bar:
                shown = 0.0
                for done in chain([first], slices):
                    reached = (
                        done / n_tasks if work_before is None else float(work_before[done] / work_before[-1])
                    )
                    bar.advance(reached - shown)
                    shown = reached
        # The scratch is still zeroed. Reusing it keeps a small call on a huge graph fast.
        if memory is not None:
            self._idle_scratch.append(memory)

    def _take_scratch(self, teams: int, size: int, purpose: str) -> tuple[int, Array]:
        """Return how many of the teams fit in memory, and zeroed scratch for them."""
        try:
            memory = self._idle_scratch.pop()
        except IndexError:
            memory = None
        held = 0 if memory is None else memory.size - CACHE_LINE
        if teams * size > max(held, self.memory_budget):
            allowed = self._fixed_budget or (self.free_memory() + held) // 3
            teams = max(1, min(teams, allowed // size))
        while teams * size > held:
            memory = None
            try:
                return teams, self.xp.zeros(teams * size + CACHE_LINE, dtype="uint8")
            except MemoryError:
                if teams == 1:
                    raise LimitError(
                        f"{purpose.replace('_', ' ')} needs {bytes_in_words(size)} of working memory; "
                        f"{self.describe_free_memory()}"
                    ) from None
                teams, held = teams // 2, 0
        return teams, memory
