"""METIS: a line of counts, then one line for each node that lists its neighbours, numbered from 1.

The counts are `nodes links [fmt [ncon]]`. The three digits of `fmt` say whether each node's line opens with a
size, whether `ncon` node weights come next, and whether each neighbour is followed by the link's weight.
"""

from __future__ import annotations

import re
from array import array
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.files.by_line import read_lines
from gpulink.reading.files.declared import WrittenWeights, count_notes, node_position
from gpulink.reading.limits import require_declared
from gpulink.reading.links import Options, RawLinks

_COUNTS = re.compile(
    r"(?:\s*+[%#][^\r\n]*+)*+\s*+([1-9][0-9]{0,17})[ \t]++([0-9]{1,18})"
    r"(?:[ \t]++([01]{1,3})(?:[ \t]++([0-9]{1,4}))?)?[ \t]*+(?:\r\n?|\n|\Z)"
)
# A list of links does not by chance have this many entries that the neighbour's own line confirms.
_ENOUGH_MUTUAL_ENTRIES = 20
_UNLIKE_A_TABLE = 3  # different lengths of line; links with optional weights have two
_MOST_COMMENT_LINES = 1000


class _MetisReader:
    def __init__(self, counts: re.Match[str], reads_weights: bool = False) -> None:
        self.n_nodes, self.n_links = int(counts[1]), int(counts[2])
        has_size, has_node_weights, self._has_link_weights = (d == "1" for d in (counts[3] or "").zfill(3))
        self._leading = has_size + has_node_weights * max(1, int(counts[4] or 1))
        self.degrees, self.neighbours = array("q"), array("q")
        self.weights = WrittenWeights(reads_weights)

    def take(self, line: str) -> None:
        words = line.split()
        if words and words[0][0] in "%#":
            return
        if words and len(self.degrees) >= self.n_nodes:
            raise InputError(
                f"it declares {self.n_nodes:,} nodes but has lines for more; "
                "in METIS, an empty line is a node that has no link"
            )
        words = words[self._leading :]
        if self._has_link_weights:
            if len(words) % 2:
                raise InputError(
                    "the METIS header promises a weight after each neighbour, and one is missing"
                )
            for word in words[1::2]:
                self.weights.add(word)
            words = words[0::2]
        self.neighbours.extend([node_position(word, self.n_nodes) for word in words])
        self.degrees.append(len(words))

    def ends(self) -> tuple[Any, Any]:
        return np.repeat(np.arange(len(self.degrees)), self.degrees), np.array(self.neighbours, np.int64)


def metis_links(text: str, options: Options) -> RawLinks:
    counts = _COUNTS.match(text)
    if counts is None:
        raise InputError("a METIS file starts with its counts, as `nodes links [fmt [ncon]]`")
    reader = _MetisReader(counts, options.has_weights)
    require_declared(reader.n_nodes, len(text) // 2)
    read_lines(text, reader.take, counts.end())
    source, target = reader.ends()
    found = reader.n_links
    if len(source) != 2 * reader.n_links:  # a whole file lists each link at both of its ends
        found = len(np.unique(np.minimum(source, target) * reader.n_nodes + np.maximum(source, target)))
    return RawLinks(
        source,
        target,
        nodes=(range(1, reader.n_nodes + 1),),
        mirrored=True,
        both_ways=True,
        weighted=reader.weights.present,
        weights=reader.weights.values,
        notes=count_notes(reader.n_links, found),
    )


def is_metis(text: str, head: str, suffix: str) -> bool:
    """Return whether a text is METIS, even if it is damaged. `head` is its first lines.

    METIS has no signature. The evidence is that nodes list each other, or that the counts fit the lines.
    """
    counts = _COUNTS.match(head)
    if counts is None:
        return False
    lengths = [len(line.split()) for line in head[counts.end() :].splitlines() if line[:1] not in "%#"]
    widths = set(lengths) - {0}
    fits_counts = (len(lengths), sum(lengths)) == (int(counts[1]), 2 * int(counts[2]))
    if fits_counts and len(widths) >= _UNLIKE_A_TABLE:
        return True
    if suffix == ".graph" and (len(widths) > 1 or max(widths, default=0) > 3):
        return True
    verdict = _weigh_evidence(head, counts, len(widths))
    if verdict is None and len(head) < len(text):
        has_a_line_per_node = abs(text.count("\n") - int(counts[1])) < _MOST_COMMENT_LINES
        verdict = _weigh_evidence(text, counts, len(widths)) if has_a_line_per_node else None
    # As a table, its first row would be shorter than those below it, or they would be of many lengths.
    is_odd_table = len(widths) >= _UNLIKE_A_TABLE or max(widths, default=0) > 2 + bool(counts[3])
    if verdict is None and is_odd_table:
        raise InputError(
            'it may be a METIS file that is cut short: pass format="metis" (--input-format metis) if the '
            'first row counts the nodes and links, or format="edges" (--input-format edges) if it is a link'
        )
    return bool(verdict)


def _weigh_evidence(text: str, counts: re.Match[str], n_widths: int) -> bool | None:
    """Return whether these lines are METIS, or None if they are too few to tell."""
    reader, faulty = _MetisReader(counts), False
    try:
        read_lines(text, reader.take, counts.end())
    except InputError:
        faulty = True  # the lines above the fault still count as evidence
    source, target = reader.ends()
    n_lines = len(reader.degrees)
    counts_fit = len(source) == 2 * reader.n_links > 0 and not faulty
    may_be_cut = len(source) < 2 * reader.n_links and not faulty
    # An entry can be checked if the neighbour's own line has been read.
    source, target = source[target < n_lines], target[target < n_lines]
    mutual = int((np.isin(source * n_lines + target, target * n_lines + source) & (source != target)).sum())
    if mutual < 0.9 * len(source):
        return False
    has_all_lines = n_lines >= reader.n_nodes and not faulty
    if mutual >= _ENOUGH_MUTUAL_ENTRIES or (mutual and (counts_fit + has_all_lines + (n_widths > 1) >= 2)):
        return True
    if may_be_cut and mutual and (n_widths >= _UNLIKE_A_TABLE or (n_widths > 1 and mutual > 2)):
        return True
    return None if may_be_cut else False
