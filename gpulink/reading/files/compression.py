"""Decompresses gzip, bzip2, xz and Zstandard data. A damaged stream raises an error, wherever it is."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

_INPUT_BLOCK = 1 << 16
_OUTPUT_BLOCK = 1 << 22
_PADDING = re.compile(rb"\0*")
# Zstandard data may open with a skippable frame, as pzstd's does.
_ZSTANDARD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")


def decompressed_blocks(data: bytes) -> Iterator[bytes] | None:
    """Return the decompressed data in blocks, or None if its first bytes name no compression format."""
    if data.startswith(b"\x1f\x8b"):
        import gzip

        return blocks_of(gzip.open(io.BytesIO(data)))
    if data.startswith(b"BZh") and data[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        import bz2

        return _blocks_of_all_streams(data, bz2.BZ2Decompressor)
    if data.startswith(b"\xfd7zXZ\x00"):
        import lzma

        return _blocks_of_all_streams(data, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ))
    if _ZSTANDARD.match(data):
        import pyarrow as pa

        return blocks_of(pa.CompressedInputStream(pa.BufferReader(data), "zstd"))
    return None


def blocks_of(file: Any) -> Iterator[bytes]:
    """Read an open file in blocks, and close it."""
    with file:
        while block := file.read(_OUTPUT_BLOCK):
            yield block


def _blocks_of_all_streams(data: bytes, new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """Decompress streams that follow one another, with or without zero bytes after each.

    `bz2.open` and `lzma.open` cannot be used: they stop without an error at a later stream that starts
    with damage or padding.
    """
    position = 0
    while position < len(data):
        decompressor = new_decompressor()
        while not decompressor.eof:
            block = data[position : position + _INPUT_BLOCK] if decompressor.needs_input else b""
            if decompressor.needs_input and not block:
                raise EOFError("it ends in the middle of a stream")
            position += len(block)
            yield decompressor.decompress(block, _OUTPUT_BLOCK)
        position -= len(decompressor.unused_data)
        if padding := _PADDING.match(data, position):
            position = padding.end()
