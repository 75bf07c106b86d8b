"""Shares independent units of work out over the workers of a Dask cluster."""

from __future__ import annotations

import logging
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar

from gpulink.errors import GpulinkError, InputError, notice
from gpulink.progress import progress

Unit = TypeVar("Unit")
Result = TypeVar("Result")

# This many queued units keep each thread busy, without creating at once all units that are made on demand.
UNITS_AHEAD_PER_SLOT = 3
CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 120


def share_out(
    client: Any,
    work: Callable[[Any, Unit], Result],
    shared: Any,
    units: Iterable[Unit],
    label: str | None = None,
) -> Iterator[tuple[int, Result]]:
    """Yield each unit's position and `work(shared, unit)` as it finishes. With no client, run them locally.

    `work` must be pure, since the unit of a worker that dies is run again, and must return host data.
    `shared` goes to each worker once; a GraphBatch, or anything else with `device` and `to(device)`, arrives
    on that worker's device. With a `label`, a progress bar counts the units.
    """
    results: Iterator[tuple[int, Result]]
    if client is None:
        results = ((position, work(shared, unit)) for position, unit in enumerate(units))
    else:
        results = _on_workers(client, work, shared, units)
    if label is None or not isinstance(units, Sized):
        yield from results
        return
    with progress(label, len(units)) as bar:
        for result in results:
            bar.advance(1)
            yield result


def count_workers(client: Any) -> int:
    """Return how many units the cluster runs at once. Wait for a worker if it has none yet."""
    if client is None:
        return 1
    dask = sys.modules.get("distributed")  # A caller who has a client has imported it.
    if dask is None or not isinstance(client, dask.Client):
        raise InputError(f"client must be a dask.distributed.Client; got {type(client).__name__}")
    if client.status != "running":
        raise InputError(f"the Dask client is {client.status}")
    try:
        client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
    except TimeoutError:
        raise GpulinkError(f"no worker joined the cluster in {WAIT_FOR_WORKER_SECONDS} s") from None
    return max(1, sum(client.nthreads().values()))


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Open a client of the scheduler at `address`, such as tcp://host:8786, for the command line."""
    try:
        from distributed import Client
    except ImportError:
        raise GpulinkError('Dask is not installed: run `pip install ".[dask]"` in the checkout') from None
    # These log tracebacks for errors that the command reports in one line.
    for logger in ("distributed", "distributed.client"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


def _on_workers(
    client: Any, work: Callable[[Any, Unit], Result], shared: Any, units: Iterable[Unit]
) -> Iterator[tuple[int, Result]]:
    ahead = UNITS_AHEAD_PER_SLOT * count_workers(client)

    from distributed import KilledWorker, as_completed
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    from gpulink.cluster.worker import Opaque, SharedWork, run_unit

    name = f"gpulink-{uuid.uuid4().hex}"
    waiting = enumerate(units)
    position_of: dict[Any, int] = {}
    noticed: set[str] = set()
    running = as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for position, unit in islice(waiting, count):
            future = client.submit(run_unit, name, Opaque(unit), key=(name, position))
            position_of[future] = position
            running.add(future)

    try:
        # A plugin, unlike scattered data, also reaches a worker that joins or restarts later.
        client.register_plugin(SharedWork(work, shared), name=name)
    except ModuleNotFoundError as error:
        raise GpulinkError(f"the scheduler and every worker need the same packages: {error}") from None
    try:
        submit(ahead)
        for future in running:
            result, notices = future.result()
            for text in notices:
                if text not in noticed:
                    noticed.add(text)
                    notice(text)
            submit(1)
            yield position_of.pop(future), result
    except KilledWorker as error:
        raise GpulinkError("a unit of work killed each worker that tried it: is memory short?") from error
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise GpulinkError("the Dask scheduler went away, or cancelled the work") from error
    finally:
        if client.status == "running":
            with suppress(CommClosedError):
                client.cancel(list(position_of))
                client.unregister_worker_plugin(name)
