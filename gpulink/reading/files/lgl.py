"""LGL: a line `# node`, then one line `neighbour [weight]` for each of that node's links."""

from __future__ import annotations

from gpulink.errors import InputError
from gpulink.reading.files.by_line import read_lines
from gpulink.reading.files.declared import WrittenWeights
from gpulink.reading.files.neighbours import listed_links
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.where import NUMBER

# A list of links does not have this many one-word comments among its rows.
_ENOUGH_HEADINGS = 10


def _parse(text: str, written: WrittenWeights) -> tuple[list[list[str]], set[str]]:
    """Return each node followed by its neighbours, and the weights that occur ("" for a link without one)."""
    rows: list[list[str]] = []
    weights: set[str] = set()

    def take(line: str) -> None:
        words = line.split()
        if not words:
            return
        if words[0][0] == "#" and len(name := line.strip()[1:].split()) == 1:
            rows.append(name)
        elif rows and words[0][0] != "#" and len(words) <= 2 and all(map(NUMBER.fullmatch, words[1:])):
            rows[-1].append(words[0])
            weights.add("".join(words[1:]))
            written.add(words[1] if len(words) > 1 else None)
        else:
            raise InputError("LGL has a line `# node`, and below it lines `neighbour` or `neighbour weight`")

    read_lines(text, take)
    return rows, weights


def lgl_links(text: str, options: Options) -> RawLinks:
    written = WrittenWeights(options.has_weights)
    links = listed_links(_parse(text, written)[0])
    links.weighted, links.weights = written.present, written.values
    return links


def is_lgl(head: str) -> bool:
    """Return whether these first lines are LGL, and not a list of links with one-word comments."""
    try:
        rows, weights = _parse(head, WrittenWeights(asked=False))
    except InputError:
        return False
    headings = {row[0] for row in rows if len(row) > 1}
    neighbours = {name for row in rows for name in row[1:]}
    if len(headings) < 2 or any(len(set(row[1:])) < len(row[1:]) for row in rows):
        return False
    if not (headings & neighbours or len(headings) >= _ENOUGH_HEADINGS or "" in weights):
        return False
    if not all(map(str.isdigit, neighbours | weights)):
        return True
    if all(map(str.isdigit, headings)):
        raise InputError(
            'it could be LGL with weights (format="lgl", --input-format lgl) or a list of links with '
            'comments (format="edges", --input-format edges): say which'
        )
    return False
