"""The public `Graph`, and the functions that make one."""

from __future__ import annotations

import os
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from gpulink.caching import one_call
from gpulink.device import Device, get_device
from gpulink.errors import InputError, notice
from gpulink.graph.batch import GraphBatch, Member
from gpulink.graph.build import build
from gpulink.graph.cleaning import Cleaning
from gpulink.graph.events import events_of
from gpulink.graph.exports import adjacency_with_values, links_frame
from gpulink.graph.features import NodeFeatures
from gpulink.graph.frames import names_column
from gpulink.graph.names import IntegerNames, names_from_plain, plain_names
from gpulink.graph.node_names import NodeNames
from gpulink.graph.records import LinkRecords
from gpulink.graph.summary import as_html
from gpulink.pickling import PlainPickle
from gpulink.reading.adapters import links_of
from gpulink.reading.columns import is_device_array
from gpulink.reading.links import Options, RawLinks
from gpulink.resources.guard import within_limits
from gpulink.text import printable


class Graph(PlainPickle):
    """A graph on a device, with its nodes' own names. It has direction, weights or times only if asked.

    `data` is a path, a built-in example's name, an (m, 2) array or list of links, a pandas, cuDF, Polars or
    Arrow table, a dict of columns, a SciPy or CuPy sparse matrix, a NetworkX, igraph or cuGraph graph, or a
    PyTorch `edge_index`. Self-loops and repeated links are dropped, and counted in one notice.

    source, target: the columns that hold the ends, by name or by position from 0.
    where: keep the rows that pass a comparison, such as "combined_score >= 700".
    bipartite: True makes the two columns (or a matrix's rows and columns) two id spaces; "detect" finds
        the sides if there are any; False keeps one side. By default the graph has two sides if the input
        declares them, or if the columns name two kinds of thing, such as drug and protein, and share no node.
    directed: True makes each row an arc from its source to its target, or from a matrix's row to its column.
    weight: the column or attribute that holds the weights, or True for the input's own. They must be above
        0, and those of a repeated link add up.
    time: the column or attribute that holds each row's time, as a number or a date, or True for the input's
        own. Each row is then an event, so repeats are kept.
    dayfirst: whether 01/02/2024 is in February, if no date of the column settles that.
    node_features: a table with a column of node names, as a file or a frame, or a dense or sparse matrix with
        row i for node i. For two sides, give a pair of them. Its nodes are nodes of the graph, linked or not.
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
    output: str  # Lists of pairs are returned as "pandas", "cudf" or "cupy".
    sides_settled: bool = False  # Whether the user chose a value of `bipartite`.

    def __init__(
        self,
        data: Any,
        *,
        source: str | int | None = None,
        target: str | int | None = None,
        where: str | None = None,
        bipartite: bool | str | None = None,
        directed: bool | None = None,
        weight: str | int | bool | None = None,
        time: str | int | bool | None = None,
        dayfirst: bool | None = None,
        node_features: Any = None,
        header: bool | None = None,
        format: str | None = None,
        part: str | None = None,
        encoding: str | None = None,
        device: str | Device = "auto",
    ) -> None:
        options = Options(
            source, target, where, bipartite, header, format, part, encoding, directed, weight, time, dayfirst
        )
        if isinstance(data, Graph):
            options = data._keeping_columns(options)
        if device != "auto":
            device = get_device(device)  # Report a missing GPU before a long read.
        with within_limits():
            self._load(links_of(data, options), options, device)
            if message := str(self.cleaning):
                notice(message)
            if node_features is not None:
                is_known = isinstance(data, Graph) and data.sides == self.sides
                self.batch = self.with_features(node_features, in_known_order=is_known).batch
            elif isinstance(data, Graph) and data.batch.members[0].features:
                from gpulink.graph.joining_features import with_features_of

                self.batch = with_features_of(self.batch, data.batch)

    def with_features(self, node_features: Any, *, in_known_order: bool = True) -> Graph:
        """Return this graph with these features. `in_known_order` lets a matrix's rows follow `nodes`."""
        from gpulink.graph.joining_features import with_features

        batch, notes = with_features(self.batch, node_features, in_known_order)
        if notes:
            notice(printable("; ".join(notes)))
        featured = Graph.from_batch(batch, self.output)
        featured.cleaning, featured.sides_settled = self.cleaning, self.sides_settled
        return featured

    def _keeping_columns(self, options: Options) -> Options:
        """Return the options for a copy of this graph, which keeps all that they do not turn off."""
        if options.directed and not self.directed:
            raise InputError(
                "directed=True, but this Graph was read without direction and has lost it: "
                "read its input again with directed=True"
            )
        has = {"directed": self.directed, "weight": self.weighted, "time": self.timed}
        kept: dict[str, Any] = {name: True for name in has if has[name] and getattr(options, name) is None}
        return replace(options, **kept)

    def _load(self, links: RawLinks, options: Options, device: str | Device) -> None:
        if device == "auto" and (links.output != "pandas" or is_device_array(links.source)):
            device = "cuda"
        self.batch, self.cleaning = build(links, options, get_device(device, len(links.source)))
        self.output, self.sides_settled = links.output, options.bipartite is not None or self.directed

    @classmethod
    def from_links(cls, links: RawLinks, options: Options, device: str | Device) -> Graph:
        """Build a graph from what a reader returned, without giving the notice about cleaning."""
        graph = cls.__new__(cls)
        graph._load(links, options, device)
        return graph

    @classmethod
    def from_batch(cls, batch: GraphBatch, output: str = "pandas") -> Graph:
        """Wrap a batch of one. If it has no names, each node is named by its id."""
        (member,) = batch.members
        if member.names is None:
            first = member.first_side
            lists = [IntegerNames(0, first)] if first else []
            lists.append(IntegerNames(first, member.n_nodes - first))
            named = member._replace(names=NodeNames(*lists, disjoint=True))
            batch = batch.derive(batch.row_start, batch.neighbors, members=[named])
        graph = cls.__new__(cls)
        graph.batch, graph.cleaning, graph.output = batch, Cleaning(), output
        return graph

    @one_call()
    def to(self, device: str | Device) -> Graph:
        """Return this graph on `device`. If it is there already, return it unchanged."""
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
        """The number of links, or of arcs if the graph is directed."""
        return self.batch.n_arcs

    @property
    def n_events(self) -> int | None:
        """The number of rows with a time, or None if the graph has no times."""
        return len(events_of(self.batch).link) if self.timed else None

    @property
    def directed(self) -> bool:
        return self.batch.directed

    @property
    def weighted(self) -> bool:
        return self.batch.has_weights

    @property
    def timed(self) -> bool:
        return self.batch.has_time

    @property
    def names(self) -> NodeNames:
        names: NodeNames = self.batch.members[0].names
        return names

    @property
    def nodes(self) -> Any:
        """The names, in the order of `adjacency`'s rows: a pandas Index, a cuDF series or a CuPy array."""
        with one_call():
            self.backend.join_call()
            return names_column(self, self.backend.xp.arange(self.n_nodes, dtype=np.int32))

    @property
    def bipartite(self) -> bool:
        return self.names.first_side > 0

    @property
    def sides(self) -> tuple[int, int] | None:
        """The number of nodes on each side, or None if not bipartite. `nodes` lists the first side first."""
        return self.names.side_sizes

    @property
    def adjacency(self) -> Any:
        """A SciPy or CuPy CSR array of the weights, or else of ones. An arc leads from its row to its column.

        It is a copy: changing it leaves the graph as it is.
        """
        with one_call():
            self.backend.join_call()
            return adjacency_with_values(self.batch).copy()

    @property
    def node_features(self) -> Any:
        """A copy of the features as one NumPy or SciPy matrix, with a row for each of `nodes`, or None.

        Each label has a column of 0 and 1, and a gap is 0. Numbers are standardised if there are labels too.
        """
        features = self.batch.members[0].features
        return features and features.matrix()

    @property
    def backend(self) -> Device:
        return self.batch.device

    @property
    def device(self) -> str:
        return self.backend.name

    def links(self) -> Any:
        """Return a frame of source and target, with weight and time if the graph has them.

        It has a row for each link or arc, or with times for each event, in node order and then by time.
        """
        with one_call():
            self.backend.join_call()
            return links_frame(self, self.batch)

    def drop_caches(self) -> None:
        """Free what earlier calls have kept on this graph, such as degrees and factorisations.

        No result changes: whatever a later call needs is computed again.
        """
        for owner in (self.batch, *self.names.sides, self.batch.members[0].features):
            if owner is not None:
                owner.drop_caches()

    def _plain_state(self) -> dict[str, Any]:
        batch = self.batch.to(get_device("cpu"))
        return {
            "device": self.device,
            "row_start": batch.row_start,
            "neighbors": batch.neighbors,
            "names": [plain_names(side) for side in self.names.sides],
            "disjoint": vars(self.names).get("disjoint"),  # It is None unless it was set or computed.
            "records": batch.records and vars(batch.records),
            "node_columns": dict(batch.columns.nodes),
            "node_features": (features := batch.members[0].features) and features.plain(),
            "cleaning": asdict(self.cleaning),
            "output": self.output,
            "sides_settled": self.sides_settled,
        }

    def _set_plain_state(self, state: dict[str, Any]) -> None:
        names = NodeNames(*(names_from_plain(*side) for side in state["names"]), disjoint=state["disjoint"])
        features = state.get("node_features")
        member = Member(len(names), names.first_side, names, features and NodeFeatures.from_plain(features))
        batch = GraphBatch(get_device("cpu"), [member], state["row_start"], state["neighbors"])
        records = state["records"] and LinkRecords(**state["records"])
        batch = batch.with_columns(records=records, nodes=state["node_columns"])
        self.batch = batch.to(get_device(state["device"]))
        self.cleaning = Cleaning(**state["cleaning"])
        self.output, self.sides_settled = state["output"], state["sides_settled"]

    def __repr__(self) -> str:
        sides = " ({:,} + {:,}, bipartite)".format(*self.sides) if self.sides else ""
        links = f"{self.n_links:,} {'weighted ' * self.weighted}{'arcs' if self.directed else 'links'}"
        events = f", {self.n_events:,} events" if self.timed else ""
        features = ", node features" if self.batch.members[0].features else ""
        return f"<Graph: {self.n_nodes:,} nodes{sides}, {links}{events}{features}, on {self.device}>"

    def _repr_html_(self) -> str:
        return as_html(self.batch, self.cleaning)


def read(path: str | os.PathLike[str] | Any, **options: Any) -> Graph:
    """Read the graph in a file, in an open file, on stdin ("-"), or in a built-in example.

    It takes the same options as `Graph`.

    >>> read("karate").n_nodes
    34
    """
    return Graph(path, **options)


def as_graph(data: Any, device: str | Device | None = None, **options: Any) -> Graph:
    """Turn a task's first argument into a graph.

    A `Graph` is moved if `device` is named, and is built again only if the options ask for a change.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if not isinstance(data, Graph):
        return Graph(data, device=device or "auto", **options)
    if "node_features" in options:
        given = options.pop("node_features")
        graph = as_graph(data, device, **options)
        return graph.with_features(given, in_known_order=graph.sides == data.sides)
    device = data.backend if device is None or device == "auto" else device
    has = {
        "bipartite": data.bipartite,
        "directed": data.directed,
        "weight": data.weighted,
        "time": data.timed,
    }
    if all(has.get(name) is value for name, value in options.items()):
        return data.to(device)
    rebuilt = Graph(data, device=device, **options)
    rebuilt.cleaning = data.cleaning if rebuilt.bipartite else replace(data.cleaning, side_columns=())
    return rebuilt
