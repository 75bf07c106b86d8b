"""Signs that a table which reads without a fault was not meant as it was read."""

from __future__ import annotations

from typing import Any

from gpulink.errors import InputError
from gpulink.reading.columns import library_of, to_list
from gpulink.reading.headers import is_sure_header
from gpulink.reading.links import Options, RawLinks
from gpulink.text import SHEET_ERRORS

SAMPLE_ROWS = 300
MOST_ODD_NAMES = 3


def check_guessed_ends(links: RawLinks, titles: list[str] | None, width: int, options: Options) -> None:
    """`titles` head the two columns, which nothing marked as the ends."""
    if any(library_of(end) not in ("numpy", "pyarrow") for end in (links.source, links.target)):
        return  # they stay on the GPU
    source, target = (list(map(str, to_list(end[:SAMPLE_ROWS]))) for end in (links.source, links.target))
    if titles and width > 2 and len(target) > 2 and options.is_node is None:
        cells = set(target) in ({"0", "1"}, {"0.0", "1.0"})
        if cells or (len(target) > 10 and "0" in target and len({*source, *target}) == 2):
            raise InputError(
                f"column {titles[1]!r:.60} looks like the cells of a matrix, not like nodes: pass "
                'format="incidence" (--input-format), or name the ends with source= and target='
            )
    if links.from_text or not source or options.header is False:
        return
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
    """As a node, #N/A would join all the rows whose look-up failed. `names` is an Arrow array."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if len(found := names.filter(pc.is_in(names, pa.array(SHEET_ERRORS)))):
        raise InputError(f"a link ends at {found[0]}, a spreadsheet's error: mend or remove such rows")


def odd_name_notes(names: Any) -> list[str]:
    """A few words among numbers are nodes as well, but mostly stand for a missing value or a remark.

    `names` is a sorted Arrow array.
    """
    if not any(map(str.isdigit, names[-MOST_ODD_NAMES - 1 :].to_pylist())):
        return []
    import pyarrow.compute as pc

    odd = names.filter(pc.invert(pc.ascii_is_decimal(names)))
    if not 0 < len(odd) <= min(MOST_ODD_NAMES, len(names) // 3):
        return []
    return [f"all nodes are numbers but {', '.join(f'{name!r:.40}' for name in odd.to_pylist())}"]
