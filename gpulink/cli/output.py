"""What a verb returns, and where and in which format it goes."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, BinaryIO

from gpulink.errors import InputError
from gpulink.saving import check_writable, saved_whole
from gpulink.text import printable

if TYPE_CHECKING:
    import pandas as pd

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".txt": "table",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}
BINARY_FORMATS = ("parquet", "xlsx")
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
STDIN = 0
STDOUT_NAMES = ("-", "/dev/stdout")


@dataclass(frozen=True)
class Result:
    """A verb's answer. It needs a table, a record or a text."""

    table: pd.DataFrame | None = None  # a named index is written as the first columns
    text: str | None = None  # for people, in place of the plain table
    record: Mapping[str, Any] | None = None  # for JSON, in place of the table's rows
    notes: Sequence[str] = ()  # under a table for people; on stderr beside any other format
    status: int = 0


class OutputFile(str):
    """Marks an argument as a file to be written."""


def tell(message: str) -> None:
    """Writes a line to stderr, above any progress bar."""
    line = printable(message)
    bars = sys.modules.get("tqdm")
    with suppress(OSError):  # the work goes on though nobody reads its notices
        if bars:
            bars.tqdm.write(line, file=sys.stderr)
        else:
            print(line, file=sys.stderr)


@dataclass(frozen=True)
class Destination:
    path: str | None  # None: stdout
    format: str | None
    compression: str | None = None

    @classmethod
    def checked(cls, args: Namespace) -> Destination:
        """Refuses, before any work, a file that cannot be written or that an argument also names."""
        values = [v for value in vars(args).values() for v in (value if isinstance(value, list) else [value])]
        outputs = [value for value in values if isinstance(value, OutputFile) and value not in STDOUT_NAMES]
        inputs = [v for v in values if isinstance(v, str | PurePath) and not isinstance(v, OutputFile)]
        for output in outputs:
            check_writable(output, [*inputs, STDIN] if "-" in inputs else inputs)
        if len({PurePath(output) for output in outputs}) < len(outputs):
            raise InputError("two outputs name the same file")
        path, asked = getattr(args, "output", None), getattr(args, "format", None)
        if (
            path in (None, *STDOUT_NAMES) or "format" not in args
        ):  # a verb with no --format writes its own file
            return cls(None, asked)
        return cls._by_extension(str(path), asked)

    @classmethod
    def _by_extension(cls, path: str, asked: str | None) -> Destination:
        name = PurePath(path.lower())
        compression = COMPRESSIONS.get(name.suffix)
        extension = (name.with_suffix("") if compression else name).suffix
        implied = FORMATS.get(extension)
        if asked and implied not in (None, asked, "table"):
            raise InputError(f"--format {asked} does not go with a {extension} file")
        if not asked and not implied:
            raise InputError(
                f"cannot tell the format of {path}: end it in {', '.join(FORMATS)} or give --format"
            )
        if compression and implied in BINARY_FORMATS:
            raise InputError(f"a {extension} file is compressed already: leave out {name.suffix}")
        return cls(path, asked or implied, compression)

    def write(self, result: Result) -> None:
        from gpulink.cli import formats

        on_terminal = self.path is None and sys.stdout.isatty()
        format = self.format or ("table" if on_terminal or result.table is None else "csv")
        if format == "table" and self.path and result.text is None:  # so that the file reads back
            result = replace(result, notes=[f"# {note}" for note in result.notes])
        try:
            with self._opened() as file:
                formats.write(result, format, file, on_terminal)
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            return
        if format != "table":
            for note in result.notes:
                tell(note)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        if self.path is None:
            with _standard_output() as stream:
                yield stream
        elif self.compression is None:
            with saved_whole(self.path) as file:
                yield file
        else:
            import pyarrow as pa

            with saved_whole(self.path) as file, pa.CompressedOutputStream(file, self.compression) as packed:
                yield packed


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    try:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write to stdout: {error.strerror}") from error
