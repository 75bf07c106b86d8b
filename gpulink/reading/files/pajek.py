"""Pajek. NetworkX's reader silently drops most of an *Edgeslist, and knows nothing of two-mode networks."""

from __future__ import annotations

import re
from array import array

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import as_column
from gpulink.reading.files.by_line import read_lines
from gpulink.reading.files.content import choose_part
from gpulink.reading.files.declared import WrittenWeights, as_count, count_notes, node_position
from gpulink.reading.limits import require_declared
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.spelling import same_name
from gpulink.reading.where import NUMBER

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_NETWORK = re.compile(r"(?i)\*network\b([^\r\n]*+)")
_DRAWING = re.compile(r"(?i)(?!nan$|inf)[a-z\[%#]")
_PERIODS = re.compile(r"\[\s*[0-9]{1,18}(?:[-,*\s]++[0-9]{0,18})*+\]")
_LINK_SECTIONS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_OTHER_SECTIONS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")


class _PajekReader:
    def __init__(self, most_links: int, options: Options) -> None:
        self.size = self.first_side = 0
        self.labels: dict[int, str] = {}
        self.ends = array("q")
        self.directed = self.mirrored = self.timed = False
        self.is_edge = bytearray()
        self.weights = WrittenWeights(options.has_weights)
        self.times = array("d")
        self._reads_times = "time" in options.asked_values
        self.notes: list[str] = []
        self._most_links = most_links
        self._section_links: int | None = None  # as declared, in `*Edges 78`
        self._section_start = 0  # in `ends`
        self._section = ""
        self._cells = 0  # the number of matrix cells read so far
        self._first = 1  # the number of the first vertex; some programs write 0
        self._numbers: dict[str, int] = {}

    def take(self, line: str) -> None:
        words = [quoted or bare for quoted, bare in _WORD.findall(line)] if '"' in line else line.split()
        if not words or line.lstrip()[0] in "%#":
            return
        if line.lstrip()[0] == "*":
            self.close_section()
            self._open_section(words[0].lower(), words[1:])
        elif self._section in ("*arcs", "*edges"):
            if len(words) < 2:
                raise InputError("a Pajek link is written `vertex vertex [weight]`")
            # A link's weight may be left out before the words that say how it is drawn.
            weight = words[2] if len(words) > 2 and not _DRAWING.match(words[2]) else None
            for _ in range(self._take_times(line) if self._reads_times or "[" in line else 1):
                self._link(self._vertex(words[0]), self._vertex(words[1]), weight)
        elif self._section in ("*arcslist", "*edgeslist"):
            for word in words[1:]:
                self._link(self._vertex(words[0]), self._vertex(word))
        elif self._section == "*vertices":
            self._first = 0 if words[0] == "0" and not self.labels else self._first
            vertex = self._vertex(words[0])
            self.labels[vertex] = words[1].strip() if len(words) > 1 else ""
            self._numbers[self.labels[vertex]] = vertex
        elif self._section == "*matrix":
            self._matrix_cells(words)

    def _open_section(self, section: str, words: list[str]) -> None:
        if self._section in _OTHER_SECTIONS and section == "*vertices":
            return
        if section == "*vertices":
            if self.size:
                raise InputError("it holds more than one network, and no *Network line names this one")
            if not words or not all(re.fullmatch("[0-9]{1,30}", word) for word in words[:2]):
                raise InputError("*Vertices must be followed by their number")
            self.size, self.first_side = int(words[0]), int(words[1]) if len(words) > 1 else 0
            require_declared(self.size, self._most_links)
            if self.size == 0 or self.first_side >= self.size:
                raise InputError(f"*Vertices {' '.join(words[:2])} leaves a side empty")
        elif section in _LINK_SECTIONS and not self.size:
            raise InputError(f"{section} comes before *Vertices")
        elif section not in (*_LINK_SECTIONS, *_OTHER_SECTIONS, "*network"):
            raise InputError(f"{section:.40} is not a section of a Pajek file")
        self._section, self._cells, self._section_start = section, 0, len(self.ends)
        self._section_links = (
            as_count(words[0]) if section in ("*arcs", "*edges") and len(words) == 1 else None
        )

    def _vertex(self, word: str) -> int:
        if not word.isdigit() and word in self._numbers:
            return self._numbers[word]
        return node_position(word, self.size, self._first)

    def _take_times(self, line: str) -> int:
        """Read the periods in which a link exists, as in `[5-10,12]`. Return how many rows the link gives."""
        periods = _PERIODS.search(line)
        self.timed |= periods is not None
        if not self._reads_times:
            return 1
        if periods is None:
            raise InputError("the link has no time; Pajek writes one as in `1 2 1 [5-10]`")
        starts = re.findall(r"[\[,]\s*([0-9]+)", periods[0])
        self.times.extend(map(float, starts))
        if self._section_links is not None:
            self._section_links += len(starts) - 1
        return len(starts)

    def _link(self, a: int, b: int, weight: str | None = None) -> None:
        if self.first_side:
            a, b = min(a, b), max(a, b)
            if not a < self.first_side <= b:
                raise InputError("it links two vertices of the same side of a two-mode network")
        self.directed |= self._section.startswith("*arcs") and not self.first_side
        self.ends.extend((a, b))
        self.is_edge.append(self._section.startswith("*edges"))
        self.weights.add(weight)

    @property
    def _matrix_size(self) -> int:
        return (self.first_side or self.size) * (self.size - self.first_side)

    def _matrix_cells(self, words: list[str]) -> None:
        if self._cells + len(words) > self._matrix_size:
            raise InputError(f"the matrix has more than its {self._matrix_size:,} cells")
        for cell, word in enumerate(words, start=self._cells):
            if word != "0" and not NUMBER.fullmatch(word):
                raise InputError(f"{word!r:.60} in the matrix is not a number")
            if word != "0" and float(word):
                row, column = divmod(cell, self.size - self.first_side)
                self._link(row, column + self.first_side, "1" if float(word) == 1 else word)
        self._cells += len(words)
        self.mirrored = not self.first_side

    def close_section(self) -> None:
        self.notes += count_notes(self._section_links, (len(self.ends) - self._section_start) // 2)
        if self._section == "*matrix" and self._cells != self._matrix_size:
            raise InputError(f"the matrix ends after {self._cells:,} of its {self._matrix_size:,} cells")

    def names(self, start: int, stop: int, notes: list[str]) -> object:
        numbers = range(start + self._first, stop + self._first)
        if any(self.labels.values()) and self.size <= 2 * len(self.labels) + 100_000:
            labels = [self.labels.get(number - self._first) or str(number) for number in numbers]
            if len(set(map(same_name, labels))) == len(labels):
                return as_column(labels)
            notes[:] = ["some vertices share a label, so they go by their numbers"]
        return numbers


def _chosen_network(text: str, part: str | None) -> tuple[int, int]:
    """Return where a network starts and stops in the text. A project (.paj) may hold several."""
    openings = [
        line for line in _NETWORK.finditer(text) if text[line.start() - 1 : line.start()].strip() == ""
    ]
    if len(openings) < 2 and part is None:
        return 0, len(text)
    names = [line[1].strip().strip('"') for line in openings]
    if "" in names or len(set(names)) < len(names):
        names = [str(number + 1) for number in range(len(names))]
    chosen = names.index(choose_part(names, part, "network", lambda _: False))
    starts = [*(line.start() for line in openings), len(text)]
    return starts[chosen], starts[chosen + 1]


def pajek_links(text: str, options: Options) -> RawLinks:
    reader = _PajekReader(len(text) // 4, options)
    read_lines(text, reader.take, *_chosen_network(text, options.part))
    reader.close_section()
    if not reader.size:
        raise InputError("this Pajek file holds no network")
    ends, split = np.array(reader.ends, np.int64), reader.first_side
    notes: list[str] = []
    sides = [(0, split), (split, reader.size)] if split else [(0, reader.size)]
    return RawLinks(
        ends[0::2],
        ends[1::2] - split,
        nodes=tuple(reader.names(start, stop, notes) for start, stop in sides),
        from_text=True,
        mirrored=reader.mirrored,
        directed=reader.directed,
        both_ways=np.array(reader.is_edge, np.bool_),
        weighted=reader.weights.present,
        weights=reader.weights.values,
        timed=reader.timed,
        times=np.array(reader.times) if 0 < len(reader.times) == len(reader.is_edge) else None,
        notes=notes + reader.notes,
    )
