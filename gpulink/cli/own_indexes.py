"""Loads the indexes that `--indexes my_module:my_function` names."""

from __future__ import annotations

import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from gpulink.errors import InputError, as_list

# A module or its file, a colon, and a name in it.
_OWN = re.compile(r"(?P<module>[\w.]+|.+\.py):(?P<name>[\w.]+)")


def with_own_indexes(given: list[Any]) -> list[Any]:
    """Return the values of `--indexes` and `--model`, with the user's own indexes in place of their names."""
    from gpulink.indexes.scorer import split_names  # This loads NumPy, which `--help` does not need.

    indexes: list[Any] = []
    for value in given:
        parts = split_names(value) if isinstance(value, str) and ":" in value else [value]
        for part in parts:
            own = isinstance(part, str) and _OWN.fullmatch(part.strip())
            indexes += _loaded(own["module"], own["name"]) if own else [part]
    return indexes


def one_index(given: str | None) -> Any:
    """Return what `--index` names, for a command that ranks by one index."""
    if given is None:
        return None
    indexes = with_own_indexes([given])
    return indexes[0] if len(indexes) == 1 else indexes


def _loaded(module: str, name: str) -> list[Any]:
    """Return the function or `Index` of that name, or each item if it is a list of them."""
    folder = os.getcwd()
    if module.endswith(".py"):
        file = Path(module).expanduser().absolute()
        if not file.is_file():
            raise InputError(f"cannot load {module}:{name}: there is no such file")
        folder, module = str(file.parent), file.stem
    # The folder comes first, as for `python -m`, so that the user's file wins over an installed namesake.
    sys.path.insert(0, folder)
    try:
        found = pkgutil.resolve_name(f"{module}:{name}")
    except Exception as error:  # Importing a user's module may raise anything.
        raise InputError(f"cannot load {module}:{name}: {type(error).__name__}: {error}") from error
    finally:
        # It stays last, for what the module imports later, where it can hide none of our own libraries.
        sys.path.remove(folder)
        sys.path.append(folder)
    return as_list(found)
