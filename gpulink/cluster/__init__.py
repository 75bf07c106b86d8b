"""Runs work on a Dask cluster. Dask is imported only when a client is given."""

from gpulink.cluster.client import connect, count_workers, share_out
from gpulink.cluster.devices import worker_device

__all__ = ["connect", "count_workers", "share_out", "worker_device"]
