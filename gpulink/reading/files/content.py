"""Loads a file's bytes from inside any compression and archive, and decodes them to text."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from gpulink.errors import GpulinkError, InputError
from gpulink.reading.files.compression import blocks_of, decompressed_blocks
from gpulink.reading.limits import require_size, require_unpacked

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz")
MOST_LAYERS = 3  # as in a gzipped file within a gzipped tar

# chardet chooses among these. A list of names is too little text to tell the Latin code pages apart, so
# Windows-1252 is the only one. docs/files.md has the measurements.
GUESSED_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"),
    *("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
_NOT_TEXT = "it is neither text nor a format that gpulink knows; if it is text, give encoding="
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,100}\sencoding\s*=\s*["'](?!(?i:utf))([\w.-]+)""")


@dataclass
class Content:
    name: str
    data: bytes
    part: str | None = None  # the sheet or variable to read; None if `part=` chose an archive's member

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)


def suffix_of(name: str) -> str:
    """Return the last suffix that is not one of compression, in lower case."""
    suffixes = [suffix.lower() for suffix in PurePosixPath(name).suffixes]
    return next((suffix for suffix in reversed(suffixes) if suffix not in COMPRESSED_SUFFIXES), "")


@contextmanager
def damaged(kind: str) -> Iterator[None]:
    """Turn whatever another library's reader raises on a damaged file into an InputError."""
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
    """Read a path, an open file or stdin ("-"), and unpack it."""
    content = Content(name_of(file), _bytes_of(file), part)
    packed = len(content.data)
    for _ in range(MOST_LAYERS + 1):
        with damaged("a compressed file or an archive, so it may be damaged or cut off"):
            inner = _unpacked(content, packed)
        if inner is None:
            return content
        content = inner
    raise InputError(f"it has more than {MOST_LAYERS} layers of compression and archives")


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
    """Remove one layer of packing, or return None if there is none. File names are often wrong about it."""
    data = content.data
    if (blocks := decompressed_blocks(data)) is not None:
        return Content(content.name, _joined(blocks, packed), content.part)
    if data[257:262] == b"ustar":
        return _tar_member(content, packed)
    if data.startswith(b"PK\x03\x04"):
        return _zip_member(content, packed)
    return None


def _tar_member(content: Content, packed: int) -> Content:
    import tarfile

    with tarfile.open(fileobj=io.BytesIO(content.data), mode="r:") as archive:
        names = [member.name for member in archive if member.isfile()]
        # tarfile takes a damaged or missing header for the end, which is really marked by blocks of zeros.
        end_mark = content.data[archive.offset : archive.offset + 2 * tarfile.BLOCKSIZE]
        if len(end_mark) < tarfile.BLOCKSIZE or any(end_mark):
            raise tarfile.ReadError(f"there is no valid tar header at byte {archive.offset:,}")
        if content.data.find(b"ustar", archive.offset) >= 0:
            raise InputError("more files follow the end of its tar archive: unpack it with `tar -xif`")
        name = _member(names, content.part)
        return Content(name, _joined(blocks_of(archive.extractfile(name)), packed))


def _zip_member(content: Content, packed: int) -> Content | None:
    """Return the member that holds the network, or None if the archive is itself a format such as .xlsx."""
    import zipfile

    with zipfile.ZipFile(io.BytesIO(content.data)) as archive:
        require_unpacked(sum(member.file_size for member in archive.infolist()), packed)
        names = [name for name in archive.namelist() if not name.endswith("/")]
        if zipped_format(names) is not None:
            return None
        _check_zip_directory(archive)
        name = _member(names, content.part)
        return Content(name, _joined(blocks_of(archive.open(name)), packed))


def _check_zip_directory(archive: Any) -> None:
    """Raise if damage has hidden or renamed a member, since another one could be read in its place."""
    members = archive.infolist()
    # A wrong length makes one entry's comment or extra field swallow the entries after it.
    swallowed = any(b"PK\x01\x02" in member.extra + member.comment for member in members)
    if swallowed or min((member.header_offset for member in members), default=0) != 0:
        raise ValueError("its zip directory does not list all of its members")
    for member in members:
        with suppress(RuntimeError):  # an encrypted member matters only if it is the one to read
            archive.open(member).close()  # compares the entry with the member's own header


def zipped_format(names: Sequence[str]) -> str | None:
    """Return the format of a zip file with these members, or None if it is an ordinary archive."""
    if "[Content_Types].xml" in names:
        return "excel"
    if "META-INF/manifest.xml" in names:
        raise InputError("OpenDocument sheets are not read: save it as .xlsx or .csv")
    if any(name.endswith("/data.pkl") for name in names):
        raise InputError("it holds a pickle, which can run code and is never read: use numpy.save")
    return "numpy" if names and all(name.endswith(".npy") for name in names) else None


def _joined(blocks: Iterable[bytes], packed: int) -> bytes:
    """Join unpacked blocks, and stop as soon as they pass the limit for a file of `packed` bytes."""
    unpacked = io.BytesIO()
    for block in blocks:
        unpacked.write(block)
        require_unpacked(unpacked.tell(), packed)
    return unpacked.getvalue()


def is_side_file(name: str) -> bool:
    """Return whether a file only accompanies a network, as read-me files and hidden system files do."""
    path = PurePosixPath(name.lower())
    hidden = path.name.startswith((".", "~$")) or "__macosx" in path.parts
    about = path.name.startswith(("readme", "license", "licence", "meta.", "ent.", "rel."))
    return hidden or about or path.suffix in (".md", ".html", ".pdf", ".png", ".jpg", ".bib")


def _member(names: list[str], part: str | None) -> str:
    def holds_links(name: str) -> bool:
        return "edge" in (base := PurePosixPath(name).name.lower()) or "links" in base or base[:4] == "out."

    if part is not None and part not in names:
        part = next((name for name in names if PurePosixPath(name).name == part), part)
    usable = [name for name in names if name == part or not is_side_file(name)]
    return choose_part(usable, part, "file", holds_links)


def choose_part(names: Sequence[str], part: str | None, noun: str, likely: Callable[[str], bool]) -> str:
    """Return the part that was asked for, or else the only part, or else the only likely one."""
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
    utf8: bytes | None  # the original bytes, if they are exactly the text in UTF-8
    notes: list[str]


def decode(data: bytes, encoding: str | None, remedy: str = "encoding= chooses another") -> Decoded:
    """Decode with `encoding`, which defaults to UTF-8 and is guessed only if the data is not valid UTF-8.

    `remedy` tells the user what to do about a wrong guess.
    """
    try:
        text = data.decode("utf-8" if encoding is None else encoding)
    except UnicodeDecodeError as error:
        if encoding is not None:
            raise InputError(
                f"it is not {encoding} text (see byte {error.start:,}): pass its encoding with encoding="
            ) from None
        if declared := _XML_ENCODING.match(data):
            return decode(data, declared[1].decode())
        guess = _guess_encoding(data, error.start)
        notes = [] if guess.startswith("utf") else [f"the encoding was guessed to be {guess} ({remedy})"]
        return decode(data, guess)._replace(notes=notes)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"encoding=: {encoding!r:.60} is not the name of a text encoding") from None
    if text.count("\0", 0, 4096) > 2 + len(text[:4096]) // 10:
        raise InputError(_NOT_TEXT)
    if "\ufeff" in text:  # files that were concatenated have a byte-order mark at each join
        return Decoded(text.replace("\ufeff", ""), None, [])
    return Decoded(text, data if encoding is None else None, [])


def _guess_encoding(data: bytes, first_invalid: int) -> str:
    import chardet

    # chardet reads only the start of what it is given, so begin near the first byte that is not UTF-8.
    start = first_invalid - first_invalid % 1024
    sample = data[start : start + chardet.DEFAULT_MAX_BYTES]
    guess = chardet.detect(sample, include_encodings=GUESSED_ENCODINGS, compat_names=False)["encoding"]
    if guess is None:
        raise InputError(_NOT_TEXT)
    return guess
