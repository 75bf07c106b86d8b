"""DIMACS: the line `p kind nodes links`, then edges (`e 1 2`) or arcs (`a 1 2 weight`), numbered from 1."""

from __future__ import annotations

from array import array

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.files.by_line import read_lines
from gpulink.reading.files.declared import WrittenWeights, as_count, count_notes, node_position
from gpulink.reading.limits import require_declared
from gpulink.reading.links import Options, RawLinks

# Comments, and facts about nodes or about the problem: sources and sinks, coordinates and parameters.
_NOT_LINKS = ("c", "n", "d", "v", "x")
_NOT_GRAPHS = ("cnf", "wcnf", "sat", "aux")


class _DimacsReader:
    def __init__(self, options: Options) -> None:
        self.n_nodes = 0
        self.n_links: int | None = None
        self.ends = array("q")
        self.is_edge = bytearray()
        self.weights = WrittenWeights(options.has_weights)
        self._options = options

    def take(self, line: str) -> None:
        words = line.split()
        if not words or words[0] in _NOT_LINKS or words[0][0] in "c%#":
            return
        if words[0] == "p":
            self._take_problem(words)
            return
        if words[0].isdigit() and len(words) == 2:  # the PACE challenges leave out the letter
            words.insert(0, "e")
        if words[0] not in ("e", "a") or len(words) < 3:
            raise InputError("a DIMACS link is written `e node node` or `a node node weight`")
        if self.n_links is None:
            raise InputError("a link comes before the DIMACS problem line, `p edge nodes links`")
        self.ends.extend((node_position(words[1], self.n_nodes), node_position(words[2], self.n_nodes)))
        self.is_edge.append(words[0] == "e")
        if len(words) > 4 and self._options.has_weights:
            raise InputError(
                "a link has several numbers, such as a capacity and a cost, and so no one weight"
            )
        self.weights.add(words[-1] if len(words) > 3 else None)

    def _take_problem(self, words: list[str]) -> None:
        if self.n_links is not None:
            raise InputError("it holds more than one graph")
        if len(words) > 1 and words[1] in _NOT_GRAPHS:
            raise InputError(f"a DIMACS file of the kind `p {words[1]}` holds no graph")
        counts = [count for count in map(as_count, words[2:4]) if count is not None]
        if len(counts) != 2:
            raise InputError("the DIMACS problem line is written `p edge nodes links`")
        self.n_nodes, self.n_links = counts


def dimacs_links(text: str, options: Options) -> RawLinks:
    reader = _DimacsReader(options)
    read_lines(text, reader.take)
    ends = np.array(reader.ends, np.int64)
    require_declared(reader.n_nodes, len(ends) // 2)
    return RawLinks(
        ends[0::2],
        ends[1::2],
        nodes=(range(1, reader.n_nodes + 1),),
        directed=not all(reader.is_edge),
        both_ways=np.array(reader.is_edge, np.bool_),
        weighted=reader.weights.present,
        weights=reader.weights.values,
        notes=count_notes(reader.n_links, len(ends) // 2),
    )
