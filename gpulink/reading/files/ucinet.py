"""UCINET's DL: keywords and labels, then `data:` and one or more matrices, written in full or as lists."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import as_column
from gpulink.reading.files.by_line import read_lines
from gpulink.reading.files.content import choose_part
from gpulink.reading.files.declared import WrittenWeights, as_count, node_position, undeclared_node
from gpulink.reading.limits import require_declared
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.spelling import same_name
from gpulink.reading.where import NUMBER

_WORD = re.compile(r'"([^"\r\n]*)"|([^\s,]+)')
_DATA = re.compile(r"(?i)\bdata[ \t]*+:")
_KEYWORD = re.compile(
    r"(?i)\b(?:(?P<setting>n|nr|nc|nm|format|diagonal)(?:\s*+=\s*+|\s++(?=[0-9]|absent|present|\w+(?:matrix|half|list)))"
    r"(?P<value>\w++)|(?:(?P<axis>row|col|matrix|level)(?:umn)?\s++)?labels(?:(?P<embedded>[\s=]++embedded:?)|\s*+:))"
)
_ABBREVIATIONS = {"fm": "fullmatrix", "uh": "upperhalf", "lh": "lowerhalf"}
_LIST_LAYOUT = re.compile(r"(?:edgelist|nodelist|el|nl)[12]?")
_MISSING = ("na", ".")
_LEAST_MISSING_VALUE = 1e37  # UCINET writes a missing value as 1E38


@dataclass
class _Header:
    settings: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)  # the text that lists them, for each axis
    embedded: set[str] = field(default_factory=set)  # the axes whose labels are written in the data

    @classmethod
    def parse(cls, text: str) -> _Header:
        header, keywords = cls(), list(_KEYWORD.finditer(text))
        for keyword, following in zip(keywords, [*keywords[1:], None], strict=False):
            if keyword["setting"]:
                header.settings[keyword["setting"].lower()] = keyword["value"].lower()
                continue
            axis = (keyword["axis"] or "").lower().replace("level", "matrix")
            for one in [axis] if axis else ["row", "col"]:
                if keyword["embedded"]:
                    header.embedded.add(one)
                else:
                    header.labels[one] = text[keyword.end() : following.start() if following else None]
        return header

    def count(self, name: str, default: str | None = None) -> int:
        count = as_count(self.settings.get(name, default))
        if not count:
            raise InputError("a DL file gives its size, as `dl n=5`, or as `dl nr=5, nc=3` for two modes")
        return count

    def labels_of(self, axis: str, size: int) -> list[str]:
        if axis not in self.labels:
            return []
        lines = [line.strip().strip('"') for line in self.labels[axis].splitlines() if line.strip()]
        for labels in (_words(self.labels[axis]), lines):  # a label on its own line may hold spaces
            if len(labels) == size:
                return labels
        raise InputError(f"it lists {len(_words(self.labels[axis])):,} {axis} labels, and needs {size:,}")


class _Axis:
    """The rows or the columns. As in UCINET, labels match in any letter case."""

    def __init__(self, size: int, labels: list[str], embedded: bool) -> None:
        self.size, self.labels, self.embedded = size, labels, embedded
        self._exact = {label: place for place, label in enumerate(labels)}
        self._folded = {label.casefold(): place for place, label in enumerate(labels)}

    def position(self, word: str) -> int:
        if not self.embedded:
            return node_position(word, self.size)
        place = self._exact.get(word, self._folded.get(word.casefold()))
        if place is None:
            if len(self.labels) == self.size:
                raise undeclared_node(word, self.size)
            place = self._folded[word.casefold()] = len(self.labels)
            self.labels.append(word)
        return place

    def names(self, notes: list[str]) -> Any:
        if self.labels and len(set(map(same_name, self.labels))) == len(self.labels):
            return as_column(self.labels)
        if self.labels:
            notes[:] = ["some nodes share a label, so they go by their numbers"]
        return range(1, self.size + 1)


class _DataReader:
    """Collects the links of the chosen one of the file's matrices."""

    def __init__(
        self,
        header: _Header,
        rows: _Axis,
        columns: _Axis,
        n_matrices: int,
        chosen: int,
        weights: WrittenWeights,
    ) -> None:
        self.ends = array("q")
        self.weights = weights
        self._header, self._rows, self._columns = header, rows, columns
        self._n_matrices, self._chosen = n_matrices, chosen
        self._matrix = 0

    def _cell(self, row: int, column: int, word: str) -> None:
        if word == "0" or word.lower() in _MISSING:
            return
        if not NUMBER.fullmatch(word):
            raise InputError(f"{word!r:.60} is not a number; a label that holds a space needs quotes")
        if self._matrix == self._chosen and 0 < abs(float(word)) < _LEAST_MISSING_VALUE:
            self.ends.extend((row, column))
            self.weights.add("1" if float(word) == 1 else word)

    def read_lists(self, text: str, start: int, one_link_a_line: bool) -> None:
        def take(line: str) -> None:
            words = _words(line)
            if words == ["!"]:  # the end of a matrix
                self._matrix += 1
            elif words:
                if self._matrix >= self._n_matrices:
                    raise InputError(
                        f"it holds more than the {self._n_matrices:,} matrices that nm= declares"
                    )
                row = self._rows.position(words[0])
                value = words[2] if one_link_a_line and len(words) > 2 else "1"
                for word in words[1:2] if one_link_a_line else words[1:]:
                    self._cell(row, self._columns.position(word), value)

        read_lines(text, take, start)

    def read_matrices(self, text: str, start: int, layout: str) -> None:
        words = (found[2] or found[1] for found in _WORD.finditer(text, start) if found[0] != "!")
        embedded = self._header.embedded
        for self._matrix in range(self._n_matrices):  # noqa: B020
            columns: Any = range(self._columns.size)
            if "col" in embedded:
                columns = [self._columns.position(word) for word in _next(words, len(columns))]
            for number in range(self._rows.size):
                row = self._rows.position(_next(words, 1)[0]) if "row" in embedded else number
                places = self._written_columns(number, layout)
                for place, word in zip(places, _next(words, len(places)), strict=True):
                    self._cell(row, columns[place], word)
        if next(words, None) is not None:
            raise InputError("its data has more cells than its header declares")

    def _written_columns(self, row: int, layout: str) -> list[int]:
        first = row if layout == "upperhalf" else 0
        stop = min(row + 1, self._columns.size) if layout == "lowerhalf" else self._columns.size
        has_diagonal = self._header.settings.get("diagonal") != "absent"
        return [place for place in range(first, stop) if has_diagonal or place != row]


def _words(text: str) -> list[str]:
    return [bare or quoted for quoted, bare in _WORD.findall(text)]


def _next(words: Iterator[str], count: int) -> list[str]:
    taken = list(islice(words, count))
    if len(taken) < count:
        raise InputError("its data has fewer cells than its header declares")
    return taken


def _axes(header: _Header, layout: str, most_links: int) -> tuple[_Axis, _Axis]:
    """Return the rows and the columns, which are one object if the network has one mode."""
    sizes = [header.count(name, header.settings.get("n")) for name in ("nr", "nc")]
    require_declared(max(sizes), most_links)
    rows, columns = (
        _Axis(size, header.labels_of(axis, size), axis in header.embedded)
        for axis, size in zip(("row", "col"), sizes, strict=True)
    )
    labelled_apart = rows.labels and columns.labels and rows.labels != columns.labels
    sized_apart = header.settings.keys() & {"nr", "nc"} and not (
        layout.endswith("1") and sizes[0] == sizes[1]
    )
    if layout.endswith("2") or sized_apart or labelled_apart:
        return rows, columns
    both = _Axis(rows.size, rows.labels or columns.labels, rows.embedded or columns.embedded)
    return both, both


def dl_links(text: str, options: Options) -> RawLinks:
    data = _DATA.search(text)
    if data is None:
        raise InputError("a DL file needs the line `data:` above its data")
    header = _Header.parse(text[: data.start()])
    layout = header.settings.get("format", "fullmatrix")
    layout = _ABBREVIATIONS.get(layout, layout)
    rows, columns = _axes(header, layout, len(text) // 2)
    n_matrices = header.count("nm", "1")
    if n_matrices > len(text):
        raise InputError(f"it declares {n_matrices:,} matrices, which it does not hold")
    parts = header.labels_of("matrix", n_matrices) or [str(number + 1) for number in range(n_matrices)]
    chosen = parts.index(choose_part(parts, options.part, "matrix", lambda _: False))
    reader = _DataReader(header, rows, columns, n_matrices, chosen, WrittenWeights(options.has_weights))
    if _LIST_LAYOUT.fullmatch(layout):
        reader.read_lists(text, data.end(), one_link_a_line=layout[0] == "e")
    elif layout in _ABBREVIATIONS.values():
        reader.read_matrices(text, data.end(), layout)
    else:
        raise InputError(f"DL's format {layout:.40} is not read: export a full matrix or an edge list")
    ends = np.array(reader.ends, np.int64)
    source, target = ends[0::2], ends[1::2]
    if rows is not columns and rows.labels and sorted(rows.labels) == sorted(columns.labels):
        if rows.labels != columns.labels:  # the same nodes, in another order
            target = np.argsort(rows.labels)[np.argsort(np.argsort(columns.labels))][target]
        columns = rows
    notes: list[str] = []
    return RawLinks(
        source,
        target,
        nodes=tuple(axis.names(notes) for axis in dict.fromkeys((rows, columns))),
        from_text=True,
        mirrored=rows is columns,
        both_ways=layout.endswith("half"),
        weighted=reader.weights.present,
        weights=reader.weights.values,
        notes=notes,
    )
