"""Reads the small files in which Linux states limits and usage. A file that is absent states nothing."""

from __future__ import annotations

import os
from pathlib import Path

PROC = Path("/proc")


def text_in(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""


def number_in(file: Path) -> int | None:
    """Return the file's one number, or None if it holds "max" or -1, which both mean no limit."""
    text = text_in(file).strip()
    return int(text) if text.isdecimal() else None


def sizes_in(file: Path) -> dict[str, int]:
    """Return the bytes of each line such as "inactive_file 4096" or "VmSize: 4 kB", by its name."""
    rows = (line.split() for line in text_in(file).splitlines())
    return {
        row[0].rstrip(":"): int(row[1]) * (1024 if row[-1] == "kB" else 1)
        for row in rows
        if len(row) > 1 and row[1].isdecimal()
    }
