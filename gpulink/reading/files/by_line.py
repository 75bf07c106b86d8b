"""The loop over lines that the line-based formats share."""

from __future__ import annotations

import re
from collections.abc import Callable

from gpulink.errors import InputError
from gpulink.reading.files.dialect import lines_of
from gpulink.reading.limits import require_short_lines


def read_lines(text: str, take: Callable[[str], None], start: int = 0, stop: int | None = None) -> None:
    """Call `take` on each line of `text[start:stop]`, and add the line's number to any error."""
    require_short_lines(text)
    for line in lines_of(text, start):
        if stop is not None and line.start() >= stop:
            break
        try:
            take(line[0])
        except InputError as error:
            raise InputError(f"line {line_number(text, line.start()):,}: {error}") from None


def line_number(text: str, offset: int) -> int:
    return len(re.findall(r"\r\n?|\n", text[:offset])) + 1
