"""The graph that users hold, and the ways to get one."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.device import Device, get_device
from gpulink.errors import notice
from gpulink.graph.batch import GraphBatch
from gpulink.graph.build import build
from gpulink.graph.cleaning import Cleaning
from gpulink.graph.names import IntegerNames
from gpulink.graph.node_names import NodeNames
from gpulink.reading.adapters import links_of
from gpulink.reading.columns import is_device_array
from gpulink.reading.links import Options, RawLinks
from gpulink.resources.guard import within_limits


class Graph:
    """An undirected simple graph on a device, with its nodes' own names.

    `data` is a path, a built-in example's name, an (m, 2) array or list of links, a pandas, cuDF, Polars or
    Arrow table, a dict of columns, a SciPy or CuPy sparse matrix, a NetworkX, igraph or cuGraph graph, or a
    PyTorch `edge_index`. Self-loops and repeated links are dropped, and counted in one notice.

    source, target: the columns that hold the ends, by name or by position from 0.
    where: keep the rows that pass a comparison, such as "combined_score >= 700".
    bipartite: True makes the two columns (or a matrix's rows and columns) two id spaces; "detect" finds
        the sides if there are any; False keeps one side. By default the graph has two sides if the input
        declares them, or if the columns name two kinds of thing, such as drug and protein, and share no node.
    header: whether a file's first row is a header, where the file leaves that open.
    format: the format, where the name and content leave that open.
    part: the sheet, variable or archive member to read, where a file holds several.
    encoding: a text file's encoding, if it is guessed wrong.
    device: "auto", "cpu" or "cuda".

    >>> Graph([("ann", "bo"), ("bo", "cy")]).n_links
    2
    """

    batch: GraphBatch
    cleaning: Cleaning
    output: str  # what lists of pairs come back as: "pandas", "cudf" or "cupy"
    sides_settled: bool = False  # Whether the user chose a value of `bipartite`.

    def __init__(
        self,
        data: Any,
        *,
        source: str | int | None = None,
        target: str | int | None = None,
        where: str | None = None,
        bipartite: bool | str | None = None,
        header: bool | None = None,
        format: str | None = None,
        part: str | None = None,
        encoding: str | None = None,
        device: str | Device = "auto",
    ) -> None:
        options = Options(source, target, where, bipartite, header, format, part, encoding)
        if device != "auto":
            device = get_device(device)  # a missing GPU is reported before a long read
        with within_limits():
            self._load(links_of(data, options), bipartite, device)
        if said := str(self.cleaning):
            notice(said)

    def _load(self, links: RawLinks, bipartite: bool | str | None, device: str | Device) -> None:
        if device == "auto" and (links.output != "pandas" or is_device_array(links.source)):
            device = "cuda"
        self.batch, self.cleaning = build(links, bipartite, get_device(device, len(links.source)))
        self.output, self.sides_settled = links.output, bipartite is not None

    @classmethod
    def from_links(cls, links: RawLinks, bipartite: bool | str | None, device: str | Device) -> Graph:
        """From what a reader gave, with no notice."""
        graph = cls.__new__(cls)
        graph._load(links, bipartite, device)
        return graph

    @classmethod
    def from_batch(cls, batch: GraphBatch, output: str = "pandas") -> Graph:
        """Wraps a batch of one. A member without names gets its ids for names."""
        (member,) = batch.members
        if member.names is None:
            sides = (member.first_side, member.n_nodes) if member.first_side else (member.n_nodes,)
            lists = (
                IntegerNames(start, stop - start) for start, stop in zip((0, *sides), sides, strict=False)
            )
            named = member._replace(names=NodeNames(*lists, disjoint=True))
            batch = batch.derive(batch.row_start, batch.neighbors, members=[named])
        graph = cls.__new__(cls)
        graph.batch, graph.cleaning, graph.output = batch, Cleaning(), output
        return graph

    def to(self, device: str | Device) -> Graph:
        """This graph on that device; itself if it is there already."""
        backend = get_device(device, self.n_links)
        if backend is self.backend:
            return self
        moved = Graph.from_batch(self.batch.to(backend), self.output)
        moved.cleaning, moved.sides_settled = self.cleaning, self.sides_settled
        return moved

    @property
    def n_nodes(self) -> int:
        return self.batch.n_nodes

    @property
    def n_links(self) -> int:
        return self.batch.n_links

    @property
    def names(self) -> NodeNames:
        names: NodeNames = self.batch.members[0].names
        return names

    @property
    def nodes(self) -> Any:
        """The names, in the order of `adjacency`'s rows: a pandas Index, a cuDF series or a CuPy array."""
        from gpulink.graph.frames import names_column

        return names_column(self, self.backend.xp.arange(self.n_nodes, dtype=np.int32))

    @property
    def bipartite(self) -> bool:
        return self.names.first_side > 0

    @property
    def sides(self) -> tuple[int, int] | None:
        """Of a bipartite graph, the number of nodes on each side. `nodes` lists the first side first."""
        first = self.names.first_side
        return (first, self.n_nodes - first) if first else None

    @property
    def adjacency(self) -> Any:
        """A SciPy or CuPy CSR array of ones. It is a copy: changing it leaves the graph as it is."""
        return self.batch.adjacency.copy()

    @property
    def backend(self) -> Device:
        return self.batch.device

    @property
    def device(self) -> str:
        return self.backend.name

    def links(self) -> Any:
        """Each link once, as a frame of source and target."""
        from gpulink.graph.frames import pairs_frame

        return pairs_frame(self, *self.batch.links(), {})

    def __repr__(self) -> str:
        sides = " ({:,} + {:,}, bipartite)".format(*self.sides) if self.sides else ""
        return f"<Graph: {self.n_nodes:,} nodes{sides}, {self.n_links:,} links, on {self.device}>"

    def _repr_html_(self) -> str:
        from gpulink.graph.summary import as_html

        return as_html(self)


def read(path: str | os.PathLike[str] | Any, **options: Any) -> Graph:
    """The graph in a file, in an open file, on stdin ("-"), or in a built-in example.

    The options are `Graph`'s.

    >>> read("karate").n_nodes
    34
    """
    return Graph(path, **options)


def as_graph(data: Any, device: str | Device | None = None, **options: Any) -> Graph:
    """What every task does with its first argument. A Graph passes through, moved if `device` is named."""
    options = {name: value for name, value in options.items() if value is not None}
    if not isinstance(data, Graph):
        return Graph(data, device=device or "auto", **options)
    device = data.backend if device is None or device == "auto" else device
    if options in ({}, {"bipartite": data.bipartite}):
        return data.to(device)
    redone = Graph(data, device=device, **options)
    redone.cleaning = data.cleaning if redone.bipartite else replace(data.cleaning, side_columns=())
    return redone
