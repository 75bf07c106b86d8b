"""The worker's side of `share_out`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from distributed import WorkerPlugin, get_worker

from gpulink.cluster.devices import worker_device
from gpulink.errors import held_notices
from gpulink.graph.batch import GraphBatch

_preparing = threading.Lock()


class Sealed:
    """Keeps Dask from searching a value for keys and tasks of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Job(WorkerPlugin):
    """A function and what all of its units share, held by every worker while the job runs."""

    def __init__(self, work: Callable[[Any, Any], Any], shared: Any) -> None:
        self.work = work
        self._shared = shared
        self._graph_on_host: tuple[Any, ...] | None = None
        if isinstance(shared, GraphBatch):  # the worker may have a GPU where the client has none, or not
            arrays = [shared.device.to_host(array) for array in (shared.row_start, shared.neighbors)]
            self._shared, self._graph_on_host = None, (shared.device.name, shared.members, *arrays)

    def shared(self) -> Any:
        """Moved to the device by the first unit: in `setup` that would stall the worker's event loop."""
        with _preparing:
            if self._graph_on_host is not None:
                asked, members, row_start, neighbors = self._graph_on_host
                device = worker_device(asked)
                self._shared = GraphBatch(
                    device, members, device.asarray(row_start), device.asarray(neighbors)
                )
                self._graph_on_host = None
        return self._shared


def run_unit(job_name: str, unit: Sealed) -> tuple[Any, list[str]]:
    job: Any = get_worker().plugins[job_name]
    with held_notices() as notices:
        return job.work(job.shared(), unit.value), notices
