"""A study's folder: a manifest, and for each table a subfolder of Parquet parts.

Every file is written whole or not at all. The parts of one unit of work have the same name in each subfolder,
and the one in networks/ is written last. Parts that have no match there were left by a run that was killed,
and the next run removes them. An index that is added later has parts of its own, of which the one in
networks/ has no rows.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import gpulink
from gpulink.errors import InputError
from gpulink.experiments.studies.manifest import fault_in, index_name
from gpulink.saving import PathLike, saved_whole

FORMAT, FORMAT_VERSION = "gpulink study", 1
MANIFEST, LOCK, LAST_TABLE = "manifest.json", ".lock", "networks"

_PART = re.compile(r"part-[0-9a-f]{16}\.parquet")
_DRAFT = re.compile(r"\.(part-[0-9a-f]{16}\.parquet|manifest\.json)\.[0-9a-f]+\.partial")


class StudyFolder:
    def __init__(self, path: PathLike) -> None:
        if not isinstance(path, str | os.PathLike) or path == "":
            raise InputError(f"a study's folder must be a path; got {path!r}")
        self.path = Path(path).expanduser().absolute()
        self._shown = str(path)

    def manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{self._shown} is not a study: cannot read its {MANIFEST} ({error})") from None
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise InputError(f"{self._shown} is not a study: its {MANIFEST} is another program's")
        if manifest.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"{self._shown} has format version {manifest.get('format_version')}, "
                f"and this gpulink reads version {FORMAT_VERSION}"
            )
        if fault := fault_in(manifest):
            self.report_damage(fault)
        return manifest

    def report_damage(self, fault: str) -> NoReturn:
        raise InputError(
            f"the {MANIFEST} of {self._shown} is damaged ({fault}): restore it, or give another folder"
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and keep other runs out. The system drops the lock if the process is killed."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / LOCK, blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            has_files = any(entry.name[0] != "." for entry in self.path.iterdir())
            if has_files and not (self.path / MANIFEST).exists():
                raise InputError(f"{self._shown} holds other files: give a new or empty folder for the study")
            lock.acquire()
        except Timeout:
            raise InputError(f"another study is writing to {self._shown}") from None
        except OSError as error:
            raise InputError(f"cannot make the folder {self._shown}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def resume(self, wanted: dict[str, Any]) -> dict[str, Any] | None:
        """Remove unfinished files, and return the manifest if the folder holds any results.

        Raise if those results are of other settings or networks than the manifest `wanted`.
        """
        finished = {part.name for part in self._parts(LAST_TABLE)}
        manifest = self.manifest() if finished or (self.path / MANIFEST).exists() else None
        if manifest is not None and finished:
            self._require_same(manifest, wanted["settings"], dict(wanted["networks"]))
        for path in [*self.path.glob("*/*"), *self.path.glob(".*")]:
            if _DRAFT.fullmatch(path.name) or (_PART.fullmatch(path.name) and path.name not in finished):
                path.unlink()
        return manifest if finished else None

    def finished(self) -> dict[Any, set[str]]:
        """Return, for each network that has results, the indexes that they are of."""
        return {network: set(rows) for network, rows in self.read("table").groupby("network")["index"]}

    def refuse(self, what: str, remedy: str = "") -> NoReturn:
        raise InputError(
            f"{self._shown} was made with {what}: "
            f"{remedy}give another folder, or delete this one to start again"
        )

    def _require_same(
        self, manifest: dict[str, Any], settings: dict[str, Any], fingerprints: dict[Any, str]
    ) -> None:
        # The settings name no kind of split if it is the random one of graphs without times.
        # Nor do they name the default ways of counting ranks.
        changes = [
            f"{name}: {_shown(then)} then, {_shown(now)} now"
            for name, now in (dict.fromkeys(("split", "ties", "per_node")) | settings).items()
            if name != "indexes" and (then := manifest["settings"].get(name)) != now
        ]
        if changes:
            self.refuse(
                f"other settings ({'; '.join(changes)})",
                "name new indexes with add= (--add), which keeps its settings; or ",
            )
        entries = {index_name(entry): entry for entry in manifest["settings"]["indexes"]}
        for now in settings["indexes"]:
            if (then := entries.get(index_name(now), now)) != now:
                self.refuse(f"another index of the same name ({then} then, {now} now)")
        # A network that failed and has no results to be mixed with new ones may be changed or removed.
        failed = {name for name, _ in manifest["failures"]} - self.finished().keys()
        before = dict(map(tuple, manifest["networks"]))
        for name in {**before, **fingerprints}:
            if name in failed or before.get(name) == fingerprints.get(name):
                continue
            if name not in before:
                self.refuse(f"other networks ({name!r} is new)")
            self.refuse(
                f"other networks ({name!r} {'has changed' if name in fingerprints else 'is missing'})"
            )

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        head = {"format": FORMAT, "format_version": FORMAT_VERSION, "gpulink": gpulink.__version__}
        with saved_whole(self.path / MANIFEST) as file:
            file.write(json.dumps(head | manifest, indent=1).encode())

    def save(self, tables: dict[str, pd.DataFrame]) -> None:
        first = repr(tables["table"][["network", "index"]].iloc[0].tolist())  # No other part has this row.
        name = f"part-{hashlib.blake2b(first.encode(), digest_size=8).hexdigest()}.parquet"
        for table in sorted(tables, key=lambda table: table == LAST_TABLE):
            try:
                (self.path / table).mkdir(exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot write in {self._shown}: {error.strerror}") from None
            with saved_whole(self.path / table / name) as file:
                pq.write_table(pa.Table.from_pandas(tables[table], preserve_index=False, nthreads=1), file)

    def tables(self) -> list[str]:
        return sorted({path.parent.name for path in self.path.glob("*/*") if _PART.fullmatch(path.name)})

    def read(self, table: str) -> pd.DataFrame:
        parts = []
        for finished in self._parts(LAST_TABLE):
            path = self.path / table / finished.name
            try:
                parts.append(pq.ParquetFile(path).read(use_threads=False))
            except (OSError, pa.ArrowException) as error:
                raise InputError(
                    f"cannot read {path} ({error}): delete {finished} and run the study again to remake it"
                ) from None
        if not parts:
            raise InputError(f"{self._shown} holds no results yet")
        return pa.concat_tables(parts, promote_options="permissive").combine_chunks().to_pandas()

    def _parts(self, table: str) -> list[Path]:
        return sorted(path for path in (self.path / table).glob("*") if _PART.fullmatch(path.name))


def _shown(setting: Any) -> str:
    if isinstance(setting, dict):  # A classifier has settings of its own.
        return " ".join(f"{name}={value}" for name, value in setting.items())
    if isinstance(setting, list):
        return ",".join(map(str, setting))
    return "not set" if setting is None else str(setting)
