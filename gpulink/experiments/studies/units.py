"""A study's units of work: groups of networks that share launches, and are saved together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpulink.cluster import worker_device
from gpulink.device import Device
from gpulink.errors import DeviceError, GpulinkError
from gpulink.evaluation.closure import closure
from gpulink.experiments.studies.jobs import StudyJob, Tables
from gpulink.experiments.studies.networks import Name, Network
from gpulink.graph import two_colourable
from gpulink.graph.batch import GraphBatch

Unit = Sequence[Network]


class Work(NamedTuple):
    """Which indexes to run on which networks, and how often."""

    networks: list[Network]
    indexes: Any
    repeats: int


class UnitOutcome(NamedTuple):
    parts: list[Tables]
    failures: dict[Name, str]


def size_of(unit: Unit) -> int:
    """Return the number of nodes and links."""
    return sum(network.batch.n_links + network.batch.n_nodes for network in unit)


def plan_units(networks: Sequence[Network], most: float) -> list[Unit]:
    """Group consecutive networks of one kind into units of at most `most` nodes and links.

    The largest units come first, so that all threads finish at about the same time.
    """
    units: list[list[Network]] = []
    by_kind: dict[Any, list[Network]] = {}
    for network in networks:
        by_kind.setdefault(network.batch.columns.layout, []).append(network)
    for alike in by_kind.values():
        size = np.inf
        for network in alike:
            size += size_of([network])
            if size > most:
                units.append([])
                size = size_of([network])
            units[-1].append(network)
    return sorted(units, key=size_of, reverse=True)


def run_unit(shared: tuple[StudyJob, Device | str], unit: Unit) -> UnitOutcome:
    """Run the job on a unit. If that fails, run each half, until the networks that fail are found.

    A network's results depend only on the job and on that network, so the grouping does not change them.
    """
    job, device = shared
    try:
        return UnitOutcome(
            [_tables(job, worker_device(device) if isinstance(device, str) else device, unit)], {}
        )
    except DeviceError:
        raise
    except Exception as error:  # a user's index or classifier may raise anything
        if len(unit) == 1:
            kind = "" if isinstance(error, GpulinkError) else f"{type(error).__name__}: "
            return UnitOutcome([], {unit[0].name: f"{kind}{error}"})
    first, second = (run_unit(shared, half) for half in (unit[: len(unit) // 2], unit[len(unit) // 2 :]))
    return UnitOutcome(first.parts + second.parts, first.failures | second.failures)


def _tables(job: StudyJob, device: Device, unit: Unit) -> Tables:
    names = [network.name for network in unit]
    batch = GraphBatch.concatenate([network.batch for network in unit]).to(device)
    tables = job(batch, names)
    declared = np.array([member.first_side > 0 for member in batch.members])
    facts = {
        "network": names,
        "nodes": np.diff(batch.node_start),
        "links": np.diff(batch.arc_start),
        "bipartite": declared | two_colourable(batch),
        "declared_bipartite": declared,
        **closure(batch),
        **tables["networks"].drop(columns="network"),
        "note": [network.note for network in unit],
    }
    return {**tables, "networks": pd.DataFrame(facts)}
