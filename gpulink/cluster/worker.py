"""The worker's side of `share_out`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from distributed import WorkerPlugin, get_worker

from gpulink.caching import one_call
from gpulink.cluster.devices import worker_device
from gpulink.device import Device, get_device
from gpulink.errors import held_notices

_preparing = threading.Lock()


@runtime_checkable
class OnDevice(Protocol):
    """A graph, or something that holds one, which can be copied to another device."""

    @property
    def device(self) -> Device: ...

    def to(self, device: Device) -> Any: ...


class Opaque:
    """Wraps a value so that Dask does not search it for keys and tasks of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value


class SharedWork(WorkerPlugin):
    """A function and the data that all of its units share. Every worker holds it while the units run."""

    def __init__(self, work: Callable[[Any, Any], Any], shared: Any) -> None:
        self.work = work
        self._shared = shared
        self._wanted_device: str | None = None
        # A graph travels on the host, because the client and the worker may not both have a GPU.
        if isinstance(shared, OnDevice):
            self._shared, self._wanted_device = shared.to(get_device("cpu")), shared.device.name

    def shared(self) -> Any:
        """Return the shared data, with a graph on this worker's device.

        The first unit moves the graph. Doing so in the plugin's `setup` would stall the worker's event loop.
        """
        with _preparing:
            if self._wanted_device is not None:
                self._shared = self._shared.to(worker_device(self._wanted_device))
                self._wanted_device = None
        return self._shared


def run_unit(plugin_name: str, unit: Opaque) -> tuple[Any, list[str]]:
    """Return the unit's result, and the notices that the client should show."""
    plugin: Any = get_worker().plugins[plugin_name]
    with one_call(), held_notices() as notices:
        return plugin.work(plugin.shared(), unit.value), notices
