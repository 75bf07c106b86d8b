"""The shell commands that repeat a report's parts."""

from __future__ import annotations

import os
import shlex
from pathlib import PurePath
from typing import Any


def command(verb: str, file: str | None, reading: dict[str, Any], keywords: dict[str, Any]) -> str:
    """Return the shell command that does the same as a call with these keywords."""
    words = ["gpulink", verb, "FILE" if file is None else f"./{file}" if file.startswith("-") else file]
    for key, value in {**reading, **keywords}.items():
        option = "--input-format" if key == "format" else f"--{key.replace('_', '-')}"
        if key == "bipartite":
            words += [option, {True: "yes", False: "no"}.get(value, value)]
        elif key in ("labels", "node_features") and value is not None:
            words += _node_table_words(option, value)
        elif value is False and key in ("directed", "weight", "time"):  # These are off unless they are given.
            continue
        elif isinstance(value, bool):
            words.append(option if value else f"--no-{option[2:]}")
        elif value is not None:
            words += [
                option,
                ",".join(value) if isinstance(value, list) else str(getattr(value, "name", value)),
            ]
    return shlex.join(words)


def _node_table_words(option: str, given: Any) -> list[str]:
    """Return the option for a table of nodes, or for one of each side, with no folder in a file's name."""
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    placeholder = f"{option[2:].replace('-', '_').upper()}_FILE"
    names = ["" if one is None else file_name(one) or placeholder for one in (given if is_pair else [given])]
    return [word for name in names for word in (option, name)]


def file_name(given: Any) -> str | None:
    """The page shows only a file's name, since the folders above it may be private."""
    return PurePath(given).name if isinstance(given, str | os.PathLike) and given != "-" else None
