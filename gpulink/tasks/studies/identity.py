"""Settings as JSON, in which a user's function stands as a digest of its code.

A study must not resume after its index was edited, and a function's name cannot tell.
"""

from __future__ import annotations

import functools
import hashlib
import types
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpulink.tasks.scorer import Index


def as_json(value: Any) -> Any:
    if isinstance(value, Index):
        code = hashlib.blake2b(repr(_described(value.function, set())).encode(), digest_size=8).hexdigest()
        return {"name": value.name, "feature": value.feature, "code": code}
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, str | int | float | None) else repr(_described(value, set()))


def _described(value: Any, seen: set[int], module: str | None = None) -> Any:
    """Code and constants, the same in every process: no addresses, line numbers or orders of sets.

    Of what a function reads from outside, it follows plain values and its own module's functions. Lists,
    dicts and arrays may be caches that fill as it runs, so only their type counts.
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
    return type(value).__qualname__


def _names_in(code: types.CodeType) -> list[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return [*code.co_names, *(name for block in inner for name in _names_in(block))]
