"""Limits on input, which docs/files.md lists. Those on nodes and links come from device/rows.py."""

from __future__ import annotations

from collections.abc import Callable

from gpulink.device import get_threads
from gpulink.device.rows import MOST_LINKS, MOST_NODES
from gpulink.errors import LimitError
from gpulink.resources.memory import container_limits, process_limits, require_free

LONGEST_LINE = 16 << 20
MOST_COLUMNS = 100_000
MOST_UNPACKED = 64 << 30

# Networks compress to about a fifth of their size. A file is refused only if it exceeds both of these.
ALWAYS_UNPACKED = 256 << 20
MOST_PACKING_RATIO = 100

# A tiny file can declare any number of nodes, so only this many may be without a link.
MOST_UNMENTIONED_NODES = 20_000_000

# While Arrow parses a block of text, it holds a copy of it and the offset of every cell.
PARSER_BYTES_PER_BYTE = 8


def require_counts(n_nodes: int, n_links: int) -> None:
    for count, most, noun in ((n_nodes, MOST_NODES, "nodes"), (n_links, MOST_LINKS, "links")):
        if count > most:
            raise LimitError(f"{count:,} {noun} is past the limit of {most:,}")


def require_declared(n_nodes: int, n_links: int) -> None:
    """Raise if a header declares too many nodes, before any memory is allocated for them."""
    require_counts(n_nodes, n_links)
    if n_nodes > 2 * n_links + MOST_UNMENTIONED_NODES:
        raise LimitError(
            f"it declares {n_nodes:,} nodes; "
            f"the limit is {MOST_UNMENTIONED_NODES:,} nodes that no link mentions"
        )


def require_size(size: int) -> None:
    if size > MOST_UNPACKED:
        raise LimitError(f"it is larger than the limit of {MOST_UNPACKED >> 30} GiB")


def require_memory_to_parse(size: int, count_rows: Callable[[], int], n_columns: int, block: int) -> None:
    """Arrow's CSV parser aborts the process if an allocation fails, so check the limits before it starts."""
    if limits := process_limits() + container_limits():
        in_progress = PARSER_BYTES_PER_BYTE * min(size, get_threads() * block)
        require_free(size + 8 * n_columns * count_rows() + in_progress, "reading the table", limits)


def require_short_lines(text: str) -> None:
    start = 0
    while len(text) - start > LONGEST_LINE:
        stop = start + LONGEST_LINE + 1
        end = text.rfind("\n", start, stop)
        if end < 0 and (end := text.rfind("\r", start, stop)) < 0:
            line = text.count("\n", 0, start) + 1
            raise LimitError(f"line {line:,} is longer than the limit of {LONGEST_LINE:,} characters")
        start = end + 1


def require_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > min(MOST_UNPACKED, max(ALWAYS_UNPACKED, MOST_PACKING_RATIO * packed)):
        raise LimitError(
            f"it unpacks past the limit ({MOST_PACKING_RATIO} times its size, at least "
            f"{ALWAYS_UNPACKED >> 20} MiB and at most {MOST_UNPACKED >> 30} GiB): unpack it yourself first"
        )
