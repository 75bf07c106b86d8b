"""Writes a file completely or not at all, and checks that it would not replace an input."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gpulink.errors import InputError

PathLike = str | os.PathLike[str]

_unfinished: set[Path] = set()


def check_writable(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Raise if `saved_whole(path)` could not write, or would replace one of `inputs`.

    An input is a file, a folder of files or an open file descriptor; anything else is ignored.
    """
    with _as_input_errors(path):
        target = _resolved(path)
        if os.fspath(path).endswith(os.sep) or target.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        if _is_stream(path):
            return
        if target.exists():
            if any(_same_file(source, target) or _same_file(source, target.parent) for source in inputs):
                raise InputError(f"cannot write {path}: it is an input, and would be lost")
            # `os.replace` would overwrite even a read-only file, so check its permissions here.
            os.close(os.open(target, os.O_WRONLY))
        with _draft_beside(target):
            pass


@contextmanager
def saved_whole(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a temporary binary file, which replaces `path` only if the block ends without an error."""
    with _as_input_errors(path):
        if _is_stream(path):
            with open(path, "wb") as stream:
                yield stream
            return
        target = _resolved(path)
        with _draft_beside(target) as draft:
            with open(draft, "wb") as file:
                yield file
            with open(draft, "r+b") as file:  # Some writers close their file, so it is opened again.
                os.fsync(file.fileno())
            os.replace(draft, target)


def discard_unfinished() -> None:
    """Remove the files being written, for a process that is about to exit without unwinding."""
    for draft in list(_unfinished):
        draft.unlink(missing_ok=True)


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.partial")
    _unfinished.add(draft)
    try:
        draft.touch(exist_ok=False)
        with suppress(FileNotFoundError):  # Keep the permissions of the file that is replaced.
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()
        _unfinished.discard(draft)


@contextmanager
def _as_input_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"cannot write {path}: its folder does not exist") from error
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def _resolved(path: PathLike) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _is_stream(path: PathLike) -> bool:
    """Pipes and devices, such as /dev/null, are written in place: they must not be replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _same_file(source: object, target: Path) -> bool:
    if isinstance(source, str | os.PathLike):
        source = os.path.expanduser(source)
    elif type(source) is not int:
        return False
    try:
        return os.path.samestat(os.stat(source), target.stat())
    except (OSError, ValueError):
        return False
