"""Chooses where a command's result goes, and in which format."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import BinaryIO

from gpulink.cli.result import Result
from gpulink.errors import InputError
from gpulink.saving import check_writable, saved_whole
from gpulink.text import printable

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".txt": "table",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".tex": "tex",
}
BINARY_FORMATS = ("parquet", "xlsx")
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
STDIN = 0
STDOUT_NAMES = ("-", "/dev/stdout")


class OutputFile(str):
    """The argparse `type` of a file that a command writes. Such a file is checked before the work starts."""


def tell(message: str) -> None:
    """Write a line to stderr, above any progress bar."""
    line = printable(message)
    bars = sys.modules.get("tqdm")
    with suppress(OSError):  # A closed stderr must not stop the work.
        if bars:
            bars.tqdm.write(line, file=sys.stderr)
        else:
            print(line, file=sys.stderr)


@dataclass(frozen=True)
class Destination:
    path: str | None  # None means stdout.
    format: str | None
    compression: str | None = None

    @classmethod
    def checked(cls, args: Namespace) -> Destination:
        """Return the destination. Raise if an output file cannot be written, or is also an input."""
        values = [v for value in vars(args).values() for v in (value if isinstance(value, list) else [value])]
        outputs = [value for value in values if isinstance(value, OutputFile) and value not in STDOUT_NAMES]
        inputs = [v for v in values if isinstance(v, str | PurePath) and not isinstance(v, OutputFile)]
        for output in outputs:
            check_writable(output, [*inputs, STDIN] if "-" in inputs else inputs)
        if len({PurePath(output) for output in outputs}) < len(outputs):
            raise InputError("two outputs name the same file")
        path, asked = getattr(args, "output", None), getattr(args, "format", None)
        writes_its_own_file = "format" not in args
        if path in (None, *STDOUT_NAMES) or writes_its_own_file:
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
        from gpulink.cli import formats  # This loads Arrow, which `--help` does not need.

        on_terminal = self.path is None and sys.stdout.isatty()
        format = self.format or ("table" if on_terminal or result.table is None else "csv")
        if format == "table" and self.path and result.text is None:
            # Notes become comments, so that gpulink can read the file back.
            result = replace(result, notes=[f"# {note}" for note in result.notes])
        try:
            with self._opened() as file:
                formats.write(result, format, file, on_terminal)
        except BrokenPipeError:  # The reader, such as `head`, has closed the pipe on purpose.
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
