"""The JSON file of a run. It is rewritten after each result, so an interrupted run loses none."""

import json
from pathlib import Path

from gpulink.errors import InputError
from gpulink.saving import saved_whole


def load(path: Path) -> dict:
    try:
        return dict(json.loads(path.read_bytes() or "{}")) if path.is_file() else {}
    except (ValueError, TypeError):
        raise InputError(f"{path} is not the JSON file of an earlier run") from None


def save(path: Path, record: dict) -> None:
    with saved_whole(path) as file:
        file.write(json.dumps(record, indent=1, default=float).encode())
