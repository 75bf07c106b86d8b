"""Turns objects that stand for data elsewhere into that data.

Those are the proxies of `cudf.pandas`, Dask's frames, and arrays on another GPU than the current one.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

from gpulink.device import join_gpu

Function = TypeVar("Function", bound=Callable[..., Any])

# A longer tuple, list or dict holds rows, not columns, and looking at each of them would be slow.
MOST_COLUMNS_IN_SEQUENCE, MOST_COLUMNS_IN_DICT = 4, 1000


def library_of(value: object) -> str:
    """Return the name of the package that defines a value's class, without importing anything."""
    return _library_of_class(cast(Any, type(value)))


@lru_cache(maxsize=256)
def _library_of_class(kind: Any) -> str:
    return "pandas" if _is_proxy(kind) else str(kind.__module__.partition(".")[0])


def is_device_array(value: object) -> bool:
    """Return whether a value is a GPU array like CuPy's. A series also has `get`, so it is ruled out."""
    kind = type(value)
    return hasattr(kind, "get") and hasattr(kind, "item") and not hasattr(kind, "iloc")


def _is_proxy(kind: type) -> bool:
    return hasattr(kind, "as_cpu_object")


def real_pandas() -> AbstractContextManager[Any]:
    """Return a context in which `pandas` is pandas itself, even under `cudf.pandas`."""
    accelerator = sys.modules.get("cudf.pandas.module_accelerator")
    return nullcontext() if accelerator is None else accelerator.disable_module_accelerator()


def as_users_pandas(value: Any) -> Any:
    """Return an object of pandas itself as the user's `import pandas` would have made it."""
    accelerator = sys.modules.get("cudf.pandas")
    return accelerator.as_proxy_object(value) if accelerator and accelerator.LOADED else value


def reads_anywhere(read: Function) -> Function:
    """Let a reader take its first argument from anywhere. It gets the data itself, and pandas itself."""

    @wraps(read)
    def read_at_hand(data: Any, *arguments: Any, **keywords: Any) -> Any:
        if type(data) is dict and len(data) <= MOST_COLUMNS_IN_DICT:
            data = {name: at_hand(column) for name, column in data.items()}
        elif type(data) in (tuple, list) and len(data) <= MOST_COLUMNS_IN_SEQUENCE:
            data = type(data)(map(at_hand, data))
        else:
            data = at_hand(data)
        with real_pandas():
            return read(data, *arguments, **keywords)

    return cast(Function, read_at_hand)


def at_hand(data: Any) -> Any:
    """Return a frame or an array as one of this process, and of the current GPU if it is on any."""
    if library_of(data) in ("builtins", "numpy", "pyarrow"):
        return data
    if hasattr(type(data), "__dask_graph__"):
        data = data.compute()
    if _is_proxy(type(data)):
        return data.as_cpu_object()
    library = library_of(data)
    if library in ("cudf", "cugraph"):
        join_gpu()
    elif library == "cupyx" and hasattr(data, "tocoo"):
        return _sparse_on_current_card(data)
    elif is_device_array(data):
        return on_current_card(data)
    return data


def on_current_card(array: Any) -> Any:
    gpu = join_gpu()
    if gpu is None or array.device == gpu.xp.cuda.Device():
        return array
    array.device.synchronize()  # The copy must not overtake the work that fills the array.
    return array.copy()  # CuPy makes a copy on the current card.


def _sparse_on_current_card(matrix: Any) -> Any:
    gpu = join_gpu()
    if gpu is None or matrix.data.device == gpu.xp.cuda.Device():
        return matrix
    with matrix.data.device:
        listed = matrix.tocoo()
    values, rows, columns = map(on_current_card, (listed.data, listed.row, listed.col))
    return gpu.sparse.coo_matrix((values, (rows, columns)), shape=matrix.shape)
