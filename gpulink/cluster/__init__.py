"""Running on a Dask cluster. Dask itself is imported only once a client is given."""

from gpulink.cluster.client import connect, count_workers, share_out
from gpulink.cluster.devices import worker_device

__all__ = ["connect", "count_workers", "share_out", "worker_device"]
