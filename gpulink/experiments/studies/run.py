"""Runs a study, or resumes one, and records its progress in the manifest."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from functools import partial
from typing import Any

import pandas as pd

from gpulink.cluster import count_workers
from gpulink.device import Device
from gpulink.errors import InputError
from gpulink.experiments.studies.folder import StudyFolder
from gpulink.experiments.studies.jobs import EvaluationJob, Tables, make_job
from gpulink.experiments.studies.manifest import as_json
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
        self.indexes, self.repeats, self.client = indexes, repeats, client
        self._task, self._seed, self._options = task, seed, options
        self._job = make_job(task, indexes, repeats, seed, options)
        count_workers(client)  # This raises if the client is not one of Dask's.

    def choose_indexes(self, networks: list[Network]) -> None:
        """Settle one set of indexes for all the networks, so that their results can be compared."""
        self._job.choose_indexes([one.batch for one in networks])
        self.indexes = self.indexes or self._job.settings["indexes"]

    def choose_split(self, networks: list[Network]) -> None:
        """Settle one kind of split for all the networks."""
        self._job.choose_split([one.batch for one in networks])
        self._options = self._options | {"split": self._job.choice.kind}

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
) -> Study:
    """Run the networks that `folder` has no results for. `failures` are those that could not be read."""
    request.choose_indexes(networks)
    request.choose_split(networks)
    manifest: dict[str, Any] = {
        "settings": request.settings(device),
        "devices": [],
        "networks": [(one.name, one.fingerprint()) for one in networks],
    }

    def record() -> None:
        manifest["failures"] = sorted(failures.items())
        if folder is not None:
            folder.write_manifest(manifest)

    done: set[Name] = set()
    if folder is not None and (earlier := folder.resume(manifest)):
        done, manifest["devices"] = set(folder.read("networks")["network"].tolist()), earlier["devices"]
        finished = Work([one for one in networks if one.name in done], request.indexes, request.repeats)
        require_same_results(folder, finished, partial(request.run, device=device, label="checking"))
    waiting = Work([one for one in networks if one.name not in done], request.indexes, request.repeats)
    ran_on = f"{device.name} ({device.description})" if request.client is None else "a Dask cluster"
    if waiting.networks and ran_on not in manifest["devices"]:
        manifest["devices"].append(ran_on)
    record()

    in_memory: list[Tables] = []
    save = in_memory.append if folder is None else folder.save
    with closing(request.run(waiting, device, "studying")) as outcomes:
        for outcome in outcomes:
            for tables in outcome.parts:
                save(tables)
            if outcome.failures:
                failures = failures | outcome.failures
                record()

    require_any([one for one in networks if one.name not in failures], failures)
    if folder is None:
        return Study(manifest, sorted(in_memory[0]), partial(_joined, in_memory), None)
    return Study(manifest, folder.tables(), folder.read, folder.path)


def _joined(parts: list[Tables], table: str) -> pd.DataFrame:
    return pd.concat([tables[table] for tables in parts], ignore_index=True)


def require_any(networks: list[Network], failures: dict[Name, str]) -> None:
    if not networks:
        name, error = next(iter(failures.items()))
        raise InputError(f"no network could be studied; {name}: {error}")
