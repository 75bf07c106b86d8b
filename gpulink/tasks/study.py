"""`study`: an evaluation, or a test of robustness, over a collection of networks."""

from __future__ import annotations

import inspect
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import pandas as pd

from gpulink.cluster import count_workers
from gpulink.device import Device, get_device
from gpulink.errors import InputError, notice, require_choice
from gpulink.evaluation.negatives import share_of
from gpulink.experiments.experiment import Experiment
from gpulink.experiments.studies.folder import StudyFolder
from gpulink.experiments.studies.manifest import as_json
from gpulink.experiments.studies.networks import Name, Network, read_all
from gpulink.experiments.studies.recheck import require_same_results
from gpulink.experiments.studies.result import Study
from gpulink.experiments.studies.schedule import is_thread_safe, run_all
from gpulink.experiments.studies.units import Job, Outcome, Tables, Work
from gpulink.graph import Graph
from gpulink.graph.undeclared_sides import SAME_SIDE_ADVICE
from gpulink.indexes.scorer import listed_indexes
from gpulink.resources.guard import within_limits
from gpulink.saving import PathLike

READING_OPTIONS = ("source", "target", "where", "bipartite", "header", "format", "part", "encoding")

MOST_FAILURES_SHOWN = 10


@within_limits()
def study(
    networks: Any,
    out: PathLike | None = None,
    indexes: Any = None,
    repeats: int = 200,
    seed: int = 0,
    *,
    task: str = "evaluate",
    network: str = "network",
    device: str | Device = "auto",
    client: Any = None,
    **options: Any,
) -> Study:
    """Runs `evaluate` (or, with `task="robustness"`, `robustness`) on every network, many to a launch.

    `networks` is a mapping of names to graphs, a folder or list of files, or a table (or its file) whose
    column `network` says which network each link is in. Other keywords are the task's, or those of `read`.

    With `out`, results are saved there as they come, and the same call resumes a study that was cut off,
    after running a part of the finished work again to check that its results have not changed. A
    network that cannot be read or split is listed in `.failures`. A Dask `client` shares the work out.

    >>> study({"novel": "les-miserables"}, indexes=["CN", "RA"], repeats=5).table.shape[0]
    2
    """
    reading = {name: options.pop(name) for name in READING_OPTIONS if name in options}
    # A generator can be read only once.
    indexes = None if indexes is None else listed_indexes(indexes)
    options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    job = _job(task, indexes, repeats, seed, options)
    count_workers(client)
    folder = None if out is None else StudyFolder(out)
    kept: list[Tables] = []
    with ExitStack() as stack:
        if folder is not None:
            stack.enter_context(folder.locked())
        read, failures = read_all(networks, network, reading)
        _require_some(read, failures)
        backend = _device(device, networks, read, repeats)
        manifest: dict[str, Any] = {
            "settings": as_json({"task": task, **job.settings, **_learner(job, backend)}),
            "devices": [],
            "networks": [(one.name, one.fingerprint()) for one in read],
        }

        def record() -> None:
            manifest["failures"] = sorted(failures.items())
            if folder is not None:
                folder.write_manifest(manifest)

        def run(work: Work, label: str) -> Generator[Outcome]:
            its_job = _job(task, work.indexes, work.repeats, seed, options)
            thread_safe = is_thread_safe(work.indexes, options)
            return run_all(its_job, backend, work.networks, work.repeats, thread_safe, client, label)

        done: set[Name] = set()
        if folder is not None and (earlier := folder.resume(manifest)):
            done, manifest["devices"] = set(folder.read("networks")["network"].tolist()), earlier["devices"]
            finished = Work([one for one in read if one.name in done], indexes, repeats)
            require_same_results(folder, finished, partial(run, label="checking"))
        waiting = [one for one in read if one.name not in done]
        ran_on = f"{backend.name} ({backend.description})" if client is None else "a Dask cluster"
        if waiting and ran_on not in manifest["devices"]:
            manifest["devices"].append(ran_on)
        record()
        outcomes = run(Work(waiting, indexes, repeats), "studying")
        for outcome in stack.enter_context(closing(outcomes)):
            for tables in outcome.parts:
                (kept.append if folder is None else folder.save)(tables)
            if outcome.failures:
                failures |= outcome.failures
                record()

    _require_some([one for one in read if one.name not in failures], failures)
    if folder is None:
        result = Study(manifest, sorted(kept[0]), partial(_joined, kept), None)
    else:
        result = Study(manifest, folder.tables(), folder.read, folder.path)
    _point_out(result, sides_settled=reading.get("bipartite") is not None)
    return result


def _job(task: str, indexes: Any, repeats: int, seed: int, options: dict[str, Any]) -> Job:
    make: Any = Experiment
    if require_choice("task", task, ("evaluate", "robustness")) == "robustness":
        from gpulink.tasks.robustness import RobustnessJob

        make = RobustnessJob
    try:
        inspect.signature(make).bind(indexes, repeats, seed, **options)
    except TypeError as error:
        raise InputError(f"a study of {task} {error}") from None
    job: Job = make(indexes, repeats, seed, **options)
    return job


def _learner(job: Job, device: Device) -> dict[str, Any]:
    """The classifier as the library that will run it describes it."""
    mapping = job.mapping(device) if isinstance(job, Experiment) else None
    return {} if mapping is None else {"classifier": mapping.settings}


def _device(asked: str | Device, networks: Any, read: list[Network], repeats: int) -> Device:
    if asked == "auto" and isinstance(networks, Mapping):
        for graph in networks.values():
            if isinstance(graph, Graph) and not graph.backend.shares_host_memory:
                return graph.backend
    return get_device(asked, n_links=sum(one.batch.n_links for one in read) * repeats // 20)


def _joined(parts: list[Tables], table: str) -> pd.DataFrame:
    return pd.concat([tables[table] for tables in parts], ignore_index=True)


def _require_some(networks: list[Network], failures: dict[Name, str]) -> None:
    if not networks:
        name, error = next(iter(failures.items()))
        raise InputError(f"no network could be studied; {name}: {error}")


def _point_out(result: Study, sides_settled: bool) -> None:
    for name, error in result.failures.head(MOST_FAILURES_SHOWN).itertuples(index=False):
        notice(f"network {name} was left out: {error}")
    if (more := len(result.failures) - MOST_FAILURES_SHOWN) > 0:
        notice(f"{more:,} more networks were left out: see .failures, or the manifest")
    facts = result.networks

    def count(which: pd.Series, what: str) -> None:
        if which.any():
            notice(f"{which.sum():,} of the {len(which):,} networks {what}")

    count(facts["note"] != "", "gave a notice when read: see the note column of the networks table")
    if not sides_settled:
        count(
            facts["bipartite"] & ~facts["declared_bipartite"],
            f"are bipartite but not declared so: {SAME_SIDE_ADVICE}",
        )
    if "shortfall" in facts:
        count(facts["shortfall"] != "", "lack an R, or some runs of one: see the networks table's shortfall")
    if "n_hidden" in facts and result.settings["hidden"] is not None:
        asked = share_of(result.settings["hidden"], facts["links"].to_numpy())
        count(
            facts["n_hidden"] < asked, "allow fewer links to be hidden than were asked for: see hidden_share"
        )
