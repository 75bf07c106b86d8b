"""Reads the networks of a study one by one, so that a bad one does not stop the others."""

from __future__ import annotations

import hashlib
import numbers
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, ValuesView
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gpulink.errors import GpulinkError, InputError, held_notices
from gpulink.graph import Graph, as_graph, read_networks
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress
from gpulink.reading.files import is_network_file

Name = int | str

_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")


class Network(NamedTuple):
    name: Name
    batch: GraphBatch  # It stays on the host until its unit of work runs.
    note: str  # The notices that were given while it was read.

    def fingerprint(self) -> str:
        digest = hashlib.blake2b(str(self.batch.members[0][:2]).encode(), digest_size=16)
        digest.update(self.batch.row_start)
        digest.update(self.batch.neighbors)
        if (records := self.batch.records) is not None:
            digest.update(str(records.layout).encode())
            for column in (records.link, *records.columns.values()):
                digest.update(column.tobytes())
        if features := self.batch.members[0].features:
            digest.update(features.digest())
        return digest.hexdigest()


def read_all(networks: Any, column: str, options: dict[str, Any]) -> tuple[list[Network], dict[Name, str]]:
    """Return the networks that could be read, and the error message of each that could not."""
    options = {**options, "device": "cpu"}
    features = options.pop("node_features", None)
    readers = _readers(networks, column, options)
    if not readers:
        raise InputError("there are no networks to study")
    by_network = _is_by_network(features, readers)
    read, failures = [], {}
    with progress("reading", len(readers)) as bar, held_notices() as caught:
        for name, (key, reader) in zip(_plain_names(list(readers)), readers.items(), strict=True):
            caught.clear()
            try:
                with bar.step():
                    graph = reader()
                    if (own := features.get(key) if by_network else features) is not None:
                        is_given = isinstance(networks, Mapping) and isinstance(networks[key], Graph)
                        graph = graph.with_features(own, in_known_order=is_given)
            except GpulinkError as error:
                failures[name] = str(error)
            else:
                said = dict.fromkeys([str(graph.cleaning), *caught])
                read.append(Network(name, graph.to("cpu").batch, "; ".join(filter(None, said))))
    return read, failures


def _is_by_network(features: Any, readers: Mapping[Any, Any]) -> bool:
    """Tell a dict with each network's features from one table in the form of a dict."""
    if not isinstance(features, Mapping) or not features:
        return False
    unknown = [key for key in features if key not in readers]
    if unknown and all(map(_is_table, features.values())):
        known = ", ".join(f"{key!r:.40}" for key in list(readers)[:5])
        raise InputError(f"node_features names {unknown[0]!r:.40}, which is not a network such as {known}")
    return not unknown


def _is_table(value: Any) -> bool:
    is_path = isinstance(value, str | os.PathLike) and os.path.isfile(value)
    return is_path or len(getattr(value, "shape", ())) == 2


def _readers(networks: Any, column: str, options: dict[str, Any]) -> Mapping[Any, Callable[[], Graph]]:
    if isinstance(networks, str | os.PathLike) and (folder := Path(networks).expanduser()).is_dir():
        networks = sorted(path for path in folder.iterdir() if is_network_file(path))
    if isinstance(networks, list | tuple | Iterator | ValuesView) and not hasattr(networks, "read"):
        networks = _named(list(networks))
    if not isinstance(networks, Mapping):
        try:
            return read_networks(networks, network=column, **options)
        except InputError as error:
            if "network=" not in str(error):
                raise
            raise InputError(f"{error}. A study takes several networks; evaluate takes one") from None
    return {name: partial(as_graph, graph, **options) for name, graph in networks.items()}


def _named(networks: Sequence[Any]) -> dict[Any, Any]:
    """Name graphs by position, and files by their stems, or by more of the path if the stems are the same."""
    if not all(isinstance(network, str | os.PathLike) for network in networks):
        return dict(enumerate(networks))
    paths = [Path(network) for network in networks]
    stems = [(path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).stem for path in paths]
    taken = Counter([*stems, *(path.name for path in paths if path.suffix)])
    return {
        next((name for name in (stem, path.name) if taken[name] == 1), str(path)): network
        for network, path, stem in zip(networks, paths, stems, strict=True)
    }


def _plain_names(keys: list[Any]) -> list[Name]:
    """Return whole numbers if all keys are, so that they can be joined to a table of facts; else text."""
    if all(isinstance(key, numbers.Integral) and abs(int(key)) < 2**63 for key in keys):
        return [int(key) for key in keys]
    # A file's name need not be valid UTF-8, but a table's text must be.
    names = [str(key).encode(errors="backslashreplace").decode() for key in keys]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} networks are named {name!r}")
    return list(names)
