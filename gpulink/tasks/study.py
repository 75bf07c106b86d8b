"""`study`: an evaluation, or a test of robustness, over a collection of networks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

from gpulink.device import Device, get_device
from gpulink.errors import InputError
from gpulink.experiments.studies.facts import Facts
from gpulink.experiments.studies.folder import StudyFolder
from gpulink.experiments.studies.manifest import as_keywords
from gpulink.experiments.studies.networks import Network, read_all
from gpulink.experiments.studies.notices import give_study_notices
from gpulink.experiments.studies.result import Study
from gpulink.experiments.studies.run import StudyRequest, require_any, run_study
from gpulink.graph import Graph
from gpulink.graph.keywords import keywords_of
from gpulink.indexes.scorer import listed_indexes
from gpulink.pickling.first_release import old_names
from gpulink.resources.guard import within_limits
from gpulink.saving import PathLike

__getattr__ = old_names(__name__)

REPEATS = 200
READING_OPTIONS = [name for name in keywords_of(Graph) if name != "device"]


@within_limits()
def study(
    networks: Any,
    out: PathLike | None = None,
    indexes: Any = None,
    repeats: int = REPEATS,
    seed: int = 0,
    *,
    task: str = "evaluate",
    network: str = "network",
    facts: Facts | None = None,
    add: Any = None,
    device: str | Device = "auto",
    client: Any = None,
    **options: Any,
) -> Study:
    """Run `evaluate` on every network, or `robustness` if `task="robustness"`.

    `networks` is a mapping of names to graphs, a folder or list of files, or a table (or its file) whose
    column `network` says which network each link is in. Other keywords are the task's, or those of `read`.
    Networks with times are each split by time, unless `split="random"`.

    With `out`, results are saved there as they come, and the same call resumes a study that was cut off,
    after running a part of the finished work again to check that its results have not changed. Indexes
    that the folder lacks are added to it, and those that it holds are kept. `add` names such indexes in place
    of `indexes`, and takes the settings from the folder, so only the networks must be given again.

    `facts`, a table or file with a row per network, is saved with the study, so that `means` and `compare`
    can group by its columns. A network that cannot be read or split is listed in `.failures`. A Dask `client`
    shares the work out.

    >>> study({"novel": "les-miserables"}, indexes=["CN", "RA"], repeats=5).table.shape[0]
    2
    """
    reading = {name: options.pop(name) for name in READING_OPTIONS if name in options}
    folder = None if out is None else StudyFolder(out)
    if add is not None:
        if folder is None or indexes is not None:
            raise InputError("add needs the folder of a saved study as out (--out), and replaces indexes")
        # A setting that was given is kept, so that the folder refuses it if it differs.
        saved, indexes = as_keywords(folder.manifest()["settings"]), add
        task = saved["task"] if task == "evaluate" else task
        repeats = saved["repeats"] if repeats == REPEATS else repeats
        seed = seed or saved["seed"]
        options = {name: saved[name] for name in saved.keys() - {"task", "repeats", "seed"}} | options
    # A generator can be read only once.
    indexes = None if indexes is None else listed_indexes(indexes)
    options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    request = StudyRequest(task, indexes, repeats, seed, options, client)
    with nullcontext() if folder is None else folder.locked():
        readable, failures = read_all(networks, network, reading)
        require_any(readable, failures)
        backend = _device(device, networks, readable, repeats)
        result = run_study(request, readable, failures, backend, folder, facts)
    give_study_notices(result, sides_settled=reading.get("bipartite") is not None)
    return result


def _device(asked: str | Device, networks: Any, read: list[Network], repeats: int) -> Device:
    """Choose the device: that of a graph which is already on a GPU, or else by the amount of work."""
    if asked == "auto" and isinstance(networks, Mapping):
        for graph in networks.values():
            if isinstance(graph, Graph) and not graph.backend.shares_host_memory:
                return graph.backend
    return get_device(asked, n_links=sum(one.batch.n_links for one in read) * repeats // 20)
