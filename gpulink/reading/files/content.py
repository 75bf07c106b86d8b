"""A file's bytes, out of whatever compression and archive they are in, and those bytes as text."""

from __future__ import annotations

import codecs
import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from gpulink.errors import GpulinkError, InputError
from gpulink.reading.limits import require_size, require_unpacked

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz")
MOST_LAYERS = 3  # as in a gzipped file within a gzipped tar

# Names are too little text to tell the Latin code pages apart: Muñoz in cp1252 is guessed to be Muńoz in
# cp1250. Guesses of these are seldom wrong, and nor is one that reads as cp1252 does.
_OTHER_SCRIPTS = re.compile(
    r"windows-125[1356]|koi8-r|kz1048|ptcp154|cp(874|932|949)|(shift.jis|euc-|gb|big5).*"
)


@dataclass
class Content:
    name: str
    data: bytes
    part: str | None = None  # the user's choice of sheet or variable, unless an archive has used it up

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)


def suffix_of(name: str) -> str:
    """In lower case, and without those of compression."""
    suffixes = [suffix.lower() for suffix in PurePosixPath(name).suffixes]
    return next((suffix for suffix in reversed(suffixes) if suffix not in COMPRESSED_SUFFIXES), "")


@contextmanager
def damaged(kind: str) -> Iterator[None]:
    """Around another library's reader, which may raise anything on a damaged file."""
    try:
        yield
    except (GpulinkError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(f"cannot be read as {kind}: {cause}") from None


def name_of(file: Any) -> str:
    if hasattr(file, "read"):
        return str(getattr(file, "name", "the input"))
    return "stdin" if file == "-" else os.fsdecode(file)


def load(file: Any, part: str | None) -> Content:
    content = Content(name_of(file), _bytes_of(file), part)
    packed = len(content.data)
    for _ in range(MOST_LAYERS + 1):
        with damaged("a compressed file"):
            inner = _unpacked(content, packed)
        if inner is None:
            return content
        content = inner
    raise InputError(f"it is packed more than {MOST_LAYERS} times over")


def _bytes_of(file: Any) -> bytes:
    if isinstance(file, str) and file == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("nothing is piped in")
        file = getattr(sys.stdin, "buffer", sys.stdin)
    try:
        if hasattr(file, "read"):
            data = file.read()
            return data.encode() if isinstance(data, str) else bytes(data)
        path = os.path.expanduser(file)
        with open(path, "rb") as stream:
            require_size(os.path.getsize(path))
            return stream.read()
    except IsADirectoryError:
        raise InputError("it is a folder; `study` takes a folder of networks") from None
    except (OSError, ValueError) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from None


def _unpacked(content: Content, packed: int) -> Content | None:
    """One layer off, if there is one. The first bytes tell, since names often lie."""
    data = content.data
    if (stream := _decompressor(data)) is not None:
        return Content(content.name, _drained(stream, packed), content.part)
    if data[257:262] == b"ustar":
        import tarfile

        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
            name = _member([member.name for member in tar if member.isfile()], content.part)
            return Content(name, _drained(tar.extractfile(name), packed))
    if data.startswith(b"PK\x03\x04"):
        import zipfile

        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            require_unpacked(sum(member.file_size for member in archive.infolist()), packed)
            names = [name for name in archive.namelist() if not name.endswith("/")]
            if zipped_format(names) is None:
                name = _member(names, content.part)
                return Content(name, _drained(archive.open(name), packed))
    return None


def zipped_format(names: Sequence[str]) -> str | None:
    """Formats that are zip files inside."""
    if "[Content_Types].xml" in names:
        return "excel"
    if "META-INF/manifest.xml" in names:
        raise InputError("OpenDocument sheets are not read: save it as .xlsx or .csv")
    if any(name.endswith("/data.pkl") for name in names):
        raise InputError("it holds a pickle, which can run code and is never read: use numpy.save")
    return "numpy" if names and all(name.endswith(".npy") for name in names) else None


def _decompressor(data: bytes) -> Any:
    if data.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.open(io.BytesIO(data))
    if data.startswith(b"BZh") and data[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        import bz2

        return bz2.open(io.BytesIO(data))
    if data.startswith(b"\xfd7zXZ\x00"):
        import lzma

        return lzma.open(io.BytesIO(data))
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        import pyarrow as pa

        return pa.CompressedInputStream(pa.BufferReader(data), "zstd")
    return None


def _drained(stream: Any, packed: int) -> bytes:
    unpacked = io.BytesIO()
    with stream:
        while block := stream.read(1 << 22):
            unpacked.write(block)
            require_unpacked(unpacked.tell(), packed)
    return unpacked.getvalue()


def is_side_file(name: str) -> bool:
    """What comes with a network without being one: read-me files, and the litter of operating systems."""
    path = PurePosixPath(name.lower())
    litter = path.name.startswith((".", "~$")) or "__macosx" in path.parts
    about = path.name.startswith(("readme", "license", "licence", "meta.", "ent.", "rel."))
    return litter or about or path.suffix in (".md", ".html", ".pdf", ".png", ".jpg", ".bib")


def _member(names: list[str], part: str | None) -> str:
    def holds_links(name: str) -> bool:
        return "edge" in (base := PurePosixPath(name).name.lower()) or "links" in base or base[:4] == "out."

    if part is not None and part not in names:
        part = next((name for name in names if PurePosixPath(name).name == part), part)
    usable = [name for name in names if name == part or not is_side_file(name)]
    return choose_part(usable, part, "file", holds_links)


def choose_part(names: Sequence[str], part: str | None, noun: str, likely: Callable[[str], bool]) -> str:
    """The one asked for, or the only one, or the only likely one."""
    listed = f"{', '.join(names[:20]):.500}"
    if part is not None:
        if part not in names:
            raise InputError(f"part=: it has no {noun} {part!r}; it has {listed}")
        return part
    if not names:
        raise InputError(f"it holds no {noun} that could be a network")
    chosen = names if len(names) == 1 else list(filter(likely, names))
    if len(chosen) != 1:
        raise InputError(f"it holds more than one {noun} ({listed}): choose with part=")
    return chosen[0]


class Decoded(NamedTuple):
    text: str
    utf8: bytes | None  # the bytes given, if they are just what encoding the text would make
    notes: list[str]


def decode(data: bytes, encoding: str | None) -> Decoded:
    from bs4 import UnicodeDammit

    if not data:
        return Decoded("", data, [])
    try:
        stated = [] if encoding is None else [codecs.lookup(encoding).name]
    except (LookupError, TypeError, ValueError):
        raise InputError(f"encoding=: {encoding!r} is not the name of an encoding") from None
    decoded = UnicodeDammit(data, user_encodings=[*stated, "utf-8"])
    if decoded.unicode_markup is None:  # its last resort cannot fail otherwise
        raise MemoryError
    # Files that were joined end to end have a byte-order mark at each seam.
    text, used = decoded.unicode_markup.replace("\ufeff", ""), decoded.original_encoding or "utf-8"
    if text.count("\0", 0, 4096) > 2 + len(text[:4096]) // 10 or decoded.contains_replacement_characters:
        raise InputError("it is neither text nor a format that gpulink knows; if it is text, give encoding=")
    unchanged = used == "utf-8" and text.isascii() and len(text) == len(data)
    sure = used.startswith("utf") or used in (*stated, decoded.detector.declared_encoding)
    if not sure and (
        stated or not (_OTHER_SCRIPTS.fullmatch(used) or text == data.decode("cp1252", "replace"))
    ):
        raise InputError(
            f"it is not {encoding or 'UTF-8'}, and its encoding cannot be told: save it as UTF-8 or, if "
            "it is the network, pass encoding= (--encoding). Excel writes cp1252 in Western Europe and the "
            "Americas, cp1250 in Central Europe, and mac_roman on a Mac"
        )
    notes = [] if sure else [f"the text was read as {used} (encoding= chooses another)"]
    return Decoded(text, data if unchanged else None, notes)
