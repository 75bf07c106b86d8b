"""The part of a text table below its header, as UTF-8. It may be gigabytes long, so it is seldom copied."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from gpulink.reading.files.dialect import Dialect

# A quoted cell, which is passed over whole, or a line that may be a comment.
_QUOTED_OR_MARKED = re.compile(
    rb'(?<![^\r\n,;\t|])"[^"]*+(?:""[^"]*+)*+"|(?<![^\r\n])[ \t]*+(?:[#%]|//|```)[^\r\n]*'
)
_BLOCK = 1 << 18  # stays in the cache, with its temporaries


class Body:
    def __init__(self, data: bytes, start: int = 0) -> None:
        self._data, self._start = data, start
        self._searched: dict[bytes, bool] = {}
        # Spreadsheets leave rows of bare separators at the end, which would make the table irregular.
        tail = data[max(start, len(data) - 65536) :]
        blank = re.search(rb"[\r\n].*", tail[len(tail.rstrip(b" \t\r\n,;")) :], re.DOTALL)
        self._stop = len(data) - (len(blank[0]) - 1 if blank else 0)

    @property
    def view(self) -> memoryview:
        return memoryview(self._data)[self._start : self._stop]

    def has(self, text: str) -> bool:
        wanted = text.encode()
        # A search for one byte is many times as fast, and mostly settles it.
        return self._holds(wanted[-1:]) and self._holds(wanted)

    def has_any_byte(self, wanted: bytes) -> bool:
        return any(self._holds(bytes([byte])) for byte in wanted)

    def _holds(self, wanted: bytes) -> bool:
        if wanted not in self._searched:
            self._searched[wanted] = self._data.find(wanted, self._start) >= 0
        return self._searched[wanted]

    def matches(self, pattern: str) -> bool:
        return re.compile(pattern.encode()).search(self._data, self._start) is not None

    def count_lines(self) -> int:
        """Return the number of lines that are not empty."""
        characters = np.frombuffer(self.view, np.uint8)
        count = int(bytes(characters[:1]) not in b"\r\n")
        for start in range(0, len(characters), _BLOCK):
            block = characters[start : start + _BLOCK + 1]
            ends = (block == ord("\n")) | (block == ord("\r"))
            count += int(np.count_nonzero(ends[:-1] & ~ends[1:]))
        return count

    def text(self, most: int | None = None) -> str:
        return str(self.view[:most], "utf-8", "ignore")

    def spells_integers_plainly(self) -> bool:
        """Return False if the text may hold names like 007, -0, +7 or 0x7, which would parse as integers."""
        if any(map(self.has, ("+", "-", "x", "X"))):
            return False
        characters = np.frombuffer(self.view, np.uint8)
        for start in range(0, len(characters), _BLOCK):
            block = characters[max(0, start - 1) : start + _BLOCK + 1]
            digit = (block - np.uint8(ord("0"))) < 10
            leading_zero = (block[:-1] == ord("0")) & digit[1:]
            leading_zero[1:] &= ~(digit[:-2] | (block[:-2] == ord(".")))
            if leading_zero[start > 0 :].any():
                return False
        return True

    def without_comments(self, dialect: Dialect) -> Body:
        """Replace comments by empty lines, so that the other lines keep their numbers."""
        marks = [mark for mark in ("#", "%", "//", "```") if self.has(mark)]
        if not any(self.has(before + mark) for mark in marks for before in "\n\r "):
            return self

        def blanked(found: re.Match[bytes]) -> bytes:
            return b"" if found[0][:1] != b'"' and dialect.is_comment(found[0].decode()) else found[0]

        return Body(_QUOTED_OR_MARKED.sub(blanked, self._data[self._start :]))

    def with_tabs_for_spaces(self) -> Body:
        return Body(self._data.replace(b" ", b"\t"), self._start)

    def squeezed(self) -> Body:
        """Return the text with one space between aligned columns, and none at either end of a line."""
        text: Any = np.frombuffer(b"\n" + self._data[self._start :].replace(b"\t", b" ") + b"\n", np.uint8)
        space = text == ord(" ")
        # First go the spaces that a space or a line end follows, then those that start a line.
        keep = ~space
        keep[:-1] |= ~(space[1:] | (text[1:] == ord("\n")) | (text[1:] == ord("\r")))
        text = text[keep]
        keep = text != ord(" ")
        keep[1:] |= (text[:-1] != ord("\n")) & (text[:-1] != ord("\r"))
        return Body(text[keep].tobytes())
