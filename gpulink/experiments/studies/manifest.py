"""Writes settings as a study's manifest holds them, and checks the form of a manifest that was read."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gpulink.indexes.scorer import Index

Check = Callable[[Any], bool]

_OWN_MARK = re.compile(r" \(own; feature [^;]*\)$")


def as_json(value: Any) -> Any:
    """Return settings as the manifest records them. A user's own index is recorded by name and feature."""
    if isinstance(value, Index):
        return f"{value.name} (own; feature {value.feature})"
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, datetime.date | np.datetime64):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value


def as_keywords(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a manifest's settings as keywords of `study`, without the indexes."""
    keywords = {name: value for name, value in settings.items() if name != "indexes" and value is not None}
    if "classifier" in keywords:
        keywords["classifier"] = keywords["classifier"]["classifier"]
    return keywords


def index_name(entry: str) -> str:
    """Return the name by which the tables know an index of the manifest's settings."""
    return _OWN_MARK.sub("", entry)


def own_index_names(settings: Mapping[str, Any]) -> list[str]:
    return [index_name(entry) for entry in settings["indexes"] if _OWN_MARK.search(entry)]


def joined_indexes(earlier: list[str], asked: list[str]) -> list[str]:
    """Return the indexes of a study that has gained some: in the order asked for, if that names them all."""
    return asked if set(earlier) <= set(asked) else list(dict.fromkeys([*earlier, *asked]))


def _is(*kinds: type | None) -> Check:
    return lambda value: (None if value is None else type(value)) in kinds


def _list_of(test: Check, least: int = 0) -> Check:
    return lambda value: isinstance(value, list) and len(value) >= least and all(map(test, value))


def _is_text_by_network(value: Any) -> bool:
    def is_entry(entry: Any) -> bool:
        return isinstance(entry, list) and list(map(type, entry)) in ([int, str], [str, str])

    return _list_of(is_entry)(value) and len(dict(value)) == len(value)


def _is_classifier(value: Any) -> bool:
    fields = {"classifier": _is(str), "learner": _is(str), "tune": _is(bool)}
    return value is None or (isinstance(value, dict) and _first_fault(value, fields) is None)


def _is_facts(value: Any) -> bool:
    if not isinstance(value, dict) or "network" not in value:
        return False
    are_columns = all(map(_list_of(_is(str, int, float, bool, None)), value.values()))
    return are_columns and {*map(len, value.values())} == {len(set(value["network"]))}


_FIELDS = {
    "settings": _is(dict),
    "networks": _is_text_by_network,
    "failures": _is_text_by_network,
    "devices": _list_of(_is(str)),
}
_SETTINGS = {
    "indexes": _list_of(_is(str), least=1),
    "metrics": _list_of(_is(str), least=1),
    "hidden": _is(float, int, None),
    "negatives": _is(str),
    "keep_connected": _is(bool),
    "repeats": _is(int),
    "seed": _is(int),
}
_SETTINGS_BY_TASK = {
    "evaluate": {"train_share": _is(float, int, None), "classifier": _is_classifier},
    "robustness": {"noise": _list_of(_is(str), least=1), "levels": _list_of(_is(float, int), least=1)},
}


def fault_in(manifest: dict[str, Any]) -> str | None:
    """Say which field is missing or malformed, if any is."""
    if fault := _first_fault(manifest, _FIELDS):
        return fault
    if not _is_facts(manifest.get("facts", {"network": []})):
        return '"facts" is malformed'
    settings = manifest["settings"]
    fault = _first_fault(settings, {"task": lambda task: task in list(_SETTINGS_BY_TASK)})
    fault = fault or _first_fault(settings, _SETTINGS | _SETTINGS_BY_TASK[settings["task"]])
    return fault and f"in its settings, {fault}"


def _first_fault(fields: dict[str, Any], tests: Mapping[str, Check]) -> str | None:
    for name, test in tests.items():
        if name not in fields:
            return f'"{name}" is missing'
        if not test(fields[name]):
            return f'"{name}" is malformed'
    return None
