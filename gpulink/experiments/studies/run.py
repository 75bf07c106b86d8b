"""Runs a study, or resumes one, and records its progress in the manifest."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gpulink.cluster import count_workers
from gpulink.device import Device
from gpulink.errors import InputError
from gpulink.experiments.studies.facts import Facts, as_recorded
from gpulink.experiments.studies.folder import StudyFolder
from gpulink.experiments.studies.jobs import EvaluationJob, Tables, make_job
from gpulink.experiments.studies.manifest import as_json, joined_indexes
from gpulink.experiments.studies.networks import Name, Network
from gpulink.experiments.studies.recheck import require_same_results
from gpulink.experiments.studies.result import Study
from gpulink.experiments.studies.schedule import is_thread_safe, run_all
from gpulink.experiments.studies.units import UnitOutcome, Work


class StudyRequest:
    """The options of a study. Making one checks them, so that a mistake is found before any file is read."""

    def __init__(
        self, task: str, indexes: Any, repeats: int, seed: int, options: dict[str, Any], client: Any
    ) -> None:
        self.repeats, self.client = repeats, client
        self._task, self._seed, self._options = task, seed, options
        self._job = make_job(task, indexes, repeats, seed, options)
        count_workers(client)  # This raises if the client is not one of Dask's.

    def choose_indexes(self, networks: list[Network]) -> None:
        """Settle one set of indexes for all the networks, so that their results can be compared."""
        self._job.choose_indexes([one.batch for one in networks])

    def choose_split(self, networks: list[Network]) -> None:
        """Settle one kind of split for all the networks."""
        self._job.choose_split([one.batch for one in networks])
        self._options = self._options | {"split": self._job.choice.kind}

    def plan(self, networks: list[Network], wanted: Callable[[Name, str], bool]) -> list[Work]:
        """Group the networks by the indexes that are `wanted` for them. It is told both by name."""
        rankings = {getattr(index, "name", index): index for index in self._job.settings["indexes"]}
        groups: dict[tuple[str, ...], list[Network]] = {}
        for network in networks:
            if names := tuple(name for name in rankings if wanted(network.name, name)):
                groups.setdefault(names, []).append(network)
        own = {name for name, index in rankings.items() if not isinstance(index, str)}

        def needed(names: tuple[str, ...]) -> list[Any]:
            # A sub-ranking such as "Mine>RA" can be run only together with the user's index that it names.
            parts = own.intersection(part for name in names for part in name.split(">"))
            return [index for name, index in rankings.items() if name in names or name in parts]

        return [Work(some, needed(names), self.repeats) for names, some in groups.items()]

    def settings(self, device: Device) -> Any:
        """Return the manifest's settings. They name the classifier's library, which depends on the device."""
        settings = {"task": self._task, **self._job.settings}
        if isinstance(self._job, EvaluationJob) and (mapping := self._job.mapping(device)) is not None:
            settings["classifier"] = mapping.settings
        return as_json(settings)

    def run(self, work: Work, device: Device, label: str) -> Generator[UnitOutcome]:
        job = make_job(self._task, work.indexes, work.repeats, self._seed, self._options)
        thread_safe = is_thread_safe(work.indexes, self._options)
        return run_all(job, device, work.networks, work.repeats, thread_safe, self.client, label)


def run_study(
    request: StudyRequest,
    networks: list[Network],
    failures: dict[Name, str],
    device: Device,
    folder: StudyFolder | None,
    facts: Facts | None,
) -> Study:
    """Run each index on the networks for which `folder` lacks it. `failures` could not be read."""
    request.choose_indexes(networks)
    request.choose_split(networks)
    manifest: dict[str, Any] = {
        "settings": request.settings(device),
        "devices": [],
        "networks": [(one.name, one.fingerprint()) for one in networks],
    }

    if facts is not None:
        manifest["facts"] = as_recorded([one.name for one in networks], facts)
    done: dict[Name, set[str]] = {}
    indexes = manifest["settings"]["indexes"]
    if folder is not None and (earlier := folder.resume(manifest)):
        done, described = folder.finished(), folder.read("networks")["network"]
        indexes = joined_indexes(earlier["settings"]["indexes"], indexes)
        # New indexes join the manifest with their first results, so one that always fails leaves no trace.
        manifest = earlier | manifest | {"devices": earlier["devices"], "settings": earlier["settings"]}
    waiting = request.plan(networks, lambda network, index: index not in done.get(network, ()))
    if folder is not None and done:
        adding = any(one.name in done for work in waiting for one in work.networks)
        for finished in request.plan(networks, lambda network, index: index in done.get(network, ())):
            checking = partial(request.run, device=device, label="checking")
            require_same_results(folder, finished, checking, briefly=adding)
    ran_on = f"{device.name} ({device.description})" if request.client is None else "a Dask cluster"
    if waiting and ran_on not in manifest["devices"]:
        manifest["devices"].append(ran_on)

    def record() -> None:
        manifest["failures"] = sorted(failures.items())
        if folder is not None:
            folder.write_manifest(manifest)

    def record_indexes() -> None:
        if manifest["settings"]["indexes"] != indexes:
            manifest["settings"]["indexes"] = indexes
            record()

    record()
    in_memory: list[Tables] = []
    save = in_memory.append if folder is None else folder.save
    for work in waiting:
        with closing(request.run(work, device, "studying")) as outcomes:
            for outcome in outcomes:
                for tables in outcome.parts:
                    record_indexes()
                    save(_new_rows(tables, done, described) if done else tables)
                if outcome.failures:
                    failures = failures | outcome.failures
                    record()

    require_any([one for one in networks if one.name not in failures], failures)
    record_indexes()
    if folder is None:
        return Study(manifest, sorted(in_memory[0]), partial(_joined, in_memory), None)
    return Study(manifest, folder.tables(), folder.read, folder.path)


def _new_rows(tables: Tables, done: dict[Name, set[str]], described: pd.Series) -> Tables:
    """Leave out what is saved already: the results that are `done`, and the facts of `described` networks."""

    def is_saved(table: pd.DataFrame) -> np.ndarray:
        if "index" not in table:
            return table["network"].isin(described).to_numpy()
        rows = zip(table["network"], table["index"], strict=True)
        return np.array([index in done.get(network, ()) for network, index in rows])

    return {name: table[~is_saved(table)] for name, table in tables.items()}


def _joined(parts: list[Tables], table: str) -> pd.DataFrame:
    return pd.concat([tables[table] for tables in parts], ignore_index=True)


def require_any(networks: list[Network], failures: dict[Name, str]) -> None:
    if not networks:
        name, error = next(iter(failures.items()))
        raise InputError(f"no network could be studied; {name}: {error}")
