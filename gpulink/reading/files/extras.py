"""The libraries that only some formats need."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from gpulink.errors import InputError


def import_extra(library: str, format_name: str) -> Any:
    try:
        return import_module(library)
    except ImportError:
        raise InputError(
            f"it is a {format_name} file, and reading one needs {library}: run `pip install {library}`"
        ) from None
