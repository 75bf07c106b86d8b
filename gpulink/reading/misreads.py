"""Checks for tables that parse without an error but probably do not mean what was read."""

from __future__ import annotations

from typing import Any

from gpulink.errors import InputError
from gpulink.reading.columns import library_of, to_list
from gpulink.reading.headers import is_sure_header
from gpulink.reading.links import Options, RawLinks
from gpulink.text import SHEET_ERRORS

SAMPLE_ROWS = 300
MOST_ODD_NAMES = 3


def check_unnamed_ends(links: RawLinks, titles: list[str] | None, options: Options) -> None:
    """Catch a header that was loaded into a frame as a link, or a link that was loaded as its header.

    `titles` are the names of the two columns that were taken as the ends.
    """
    on_host = all(library_of(end) in ("numpy", "pyarrow") for end in (links.source, links.target))
    if links.from_text or not on_host or not len(links.source) or options.header is False:
        return
    source, target = (list(map(str, to_list(end[:SAMPLE_ROWS]))) for end in (links.source, links.target))
    if titles in (None, ["0", "1"]):
        first = [source[0], target[0]]
        if is_sure_header(first) and not set(first) & {*source[1:], *target[1:]}:
            raise InputError(
                f"the first row ({', '.join(first):.100}) looks like a header: drop it, "
                "or pass header=False if it is a link"
            )
    elif titles and {*source, *target} & set(titles) and options.is_node is None:
        links.notes.append(
            f"the columns are named {' and '.join(titles):.100}, as nodes are: if that is a link that was "
            "read as a header, give gpulink the file itself"
        )


def refuse_sheet_errors(names: Any) -> None:
    """Raise if an Arrow array of names holds #N/A or the like, which would join unrelated rows."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if len(found := names.filter(pc.is_in(names, pa.array(SHEET_ERRORS)))):
        raise InputError(f"a link ends at {found[0]}, a spreadsheet's error: mend or remove such rows")


def odd_name_notes(names: Any) -> list[str]:
    """Return a note if a few names are words among numbers, since those often stand for missing values.

    `names` is a sorted Arrow array.
    """
    if not any(map(str.isdigit, names[-MOST_ODD_NAMES - 1 :].to_pylist())):
        return []
    import pyarrow.compute as pc

    odd = names.filter(pc.invert(pc.ascii_is_decimal(names)))
    if not 0 < len(odd) <= min(MOST_ODD_NAMES, len(names) // 3):
        return []
    return [f"all nodes are numbers but {', '.join(f'{name!r:.40}' for name in odd.to_pylist())}"]
