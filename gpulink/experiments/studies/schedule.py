"""Cuts a study into units, and runs them here, on threads or on a cluster."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial
from typing import Any

from gpulink.cluster import count_workers, share_out
from gpulink.device import Device
from gpulink.experiments.studies.jobs import StudyJob
from gpulink.experiments.studies.networks import Network
from gpulink.experiments.studies.threads import on_threads
from gpulink.experiments.studies.units import Unit, UnitOutcome, plan_units, run_unit, size_of
from gpulink.indexes.scorer import Scorer
from gpulink.progress import progress

# A unit holds this many nodes and links, times repeats. That is about a second of work, and is the most that
# a killed run can lose.
UNIT_SIZE = 1_500_000
# Larger units run one at a time: their kernels can use every core, and one per core would take too much
# memory.
MOST_SIZE_ON_ONE_THREAD = 50_000


def is_thread_safe(indexes: Any, options: dict[str, Any]) -> bool:
    """Say whether several units may run at once, each on its own thread.

    A user's function or estimator may not be thread-safe, and solvers and learners use their own threads.
    """
    counted = all(column.spec.is_counted for column in Scorer(indexes).columns)
    return counted and options.get("classifier") in (None, "batched-forest")


def run_all(
    job: StudyJob,
    device: Device,
    networks: list[Network],
    repeats: int,
    thread_safe: bool,
    client: Any,
    label: str,
) -> Generator[UnitOutcome]:
    """Yield each unit's outcome as it finishes."""
    tuning = device.tuning.general
    threads = device.threads if tuning.study_units_on_threads else 1
    workers = threads if client is None else count_workers(client)
    # Work that is not thread-safe is slow, so each network is then a unit, and is saved at once.
    most = min(UNIT_SIZE / repeats, MOST_SIZE_ON_ONE_THREAD) * tuning.study_unit_scale
    units = plan_units(networks, min(most, size_of(networks) / workers) if thread_safe else 0)
    work_of = _count_pairs if job.settings.get("negatives") == "all" else size_of
    with progress(label, work_of(networks), independent=True, quicker="fewer networks") as bar:
        if client is not None:
            for position, outcome in share_out(client, run_unit, (job, device.name), units):
                bar.advance(work_of(units[position]))
                yield outcome
            return
        n_large = sum(size_of(unit) > MOST_SIZE_ON_ONE_THREAD for unit in units)
        if not thread_safe or workers == 1 or len(units) - n_large < 2:
            n_large = len(units)
        large, small = units[:n_large], units[n_large:]
        work = partial(run_unit, (job, device))
        for unit in large:
            with bar.step(work_of(unit)):
                outcome = work(unit)
            yield outcome
        yield from on_threads(work, small, [work_of(unit) for unit in small], workers, bar)


def _count_pairs(unit: Unit) -> int:
    """Return N² summed over the networks. The time to rank all pairs grows at most with this."""
    return sum(network.batch.n_nodes**2 for network in unit)
