"""Tells whether a study is the same as the one that a folder holds, down to a user's own indexes.

A function's name cannot tell that it was edited. A digest of its code and data can, but also changes with
edits that do not matter; so when it has changed, some finished networks are run again and compared.
"""

from __future__ import annotations

import functools
import hashlib
import pickle
import types
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gpulink.device import Device
from gpulink.tasks.scorer import Index
from gpulink.tasks.studies.folder import StudyFolder
from gpulink.tasks.studies.networks import Network
from gpulink.tasks.studies.units import Job, run_unit

MOST_NETWORKS_RERUN, MOST_LINKS_RERUN = 3, 10_000


def as_json(value: Any) -> Any:
    if isinstance(value, Index):
        return f"{value.name} (own; feature {value.feature})"
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, str | int | float | None) else digest(value)


def digest(value: Any) -> str:
    return hashlib.blake2b(repr(_described(value, set())).encode(), digest_size=8).hexdigest()


def digest_methods(kind: type) -> str:
    """Changes when the class is edited, which its name and an instance's settings do not."""
    return digest(tuple(one.__code__ for one in vars(kind).values() if isinstance(one, types.FunctionType)))


def require_same_results(job: Job, device: Device, done: list[Network], folder: StudyFolder) -> None:
    by_size = sorted(done, key=lambda network: network.batch.n_links)
    quick = [network for network in by_size if network.batch.n_links <= MOST_LINKS_RERUN] or by_size[:1]
    outcome = run_unit((job, device), quick[:: -(-len(quick) // MOST_NETWORKS_RERUN)])
    for name, error in outcome.failures.items():
        folder.refuse(f"another version of your own index (this one fails on network {name!r}: {error})")
    keys = ["network", "index"]
    now = pd.concat(tables["table"] for tables in outcome.parts).set_index(keys).select_dtypes("number")
    then = folder.read("table").set_index(keys).loc[now.index, now.columns]
    for name, index in now.index[~np.isclose(now, then, rtol=0, atol=1e-9, equal_nan=True).all(axis=1)]:
        folder.refuse(f"another version of {index} (its results on network {name!r} differ)")


def _described(value: Any, seen: set[int], module: str | None = None) -> Any:
    """Code and constants, the same in every process: no addresses, line numbers or orders of sets.

    Of what a function reads from outside, it follows data and its own module's functions.
    """
    if isinstance(value, str | bytes | int | float | np.generic | None):
        return value
    if isinstance(value, tuple | frozenset):
        parts = [repr(_described(item, seen, module)) for item in value]
        return parts if isinstance(value, tuple) else sorted(parts)
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, _described(value.co_consts, seen)
    if id(value) in seen:
        return None
    seen.add(id(value))
    if isinstance(value, functools.partial):
        return _described((value.func, value.args, tuple(sorted(value.keywords.items()))), seen, module)
    if isinstance(value, types.MethodType):
        return _described((value.__func__, value.__self__), seen, module)
    if isinstance(value, types.FunctionType):
        if module not in (None, value.__module__):
            return value.__module__, value.__qualname__
        outside = [value.__globals__.get(name) for name in _names_in(value.__code__)]
        outside += [cell.cell_contents for cell in value.__closure__ or ()]
        defaults = value.__defaults__, tuple((value.__kwdefaults__ or {}).items())
        return _described((value.__code__, defaults, tuple(outside)), seen, value.__module__)
    if callable(value) and not isinstance(value, type) and hasattr(value, "__dict__"):
        state = tuple(item for item in vars(value).items() if item[0][0] != "_" or item[0] == "__wrapped__")
        return _described((type(value).__call__, state), seen, module)
    try:
        return hashlib.blake2b(pickle.dumps(value)).digest()
    except (pickle.PicklingError, TypeError, AttributeError):  # a module, a lock, an open file
        return type(value).__qualname__


def _names_in(code: types.CodeType) -> list[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return [*code.co_names, *(name for block in inner for name in _names_in(block))]
