"""The options that every reader and adapter takes, and the raw links that it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gpulink.errors import InputError
from gpulink.reading.columns import NameColumn


@dataclass(frozen=True)
class Options:
    """The keywords of `read` and `Graph`, which documents them."""

    source: str | int | None = None
    target: str | int | None = None
    where: str | None = None
    bipartite: bool | str | None = None
    header: bool | None = None
    format: str | None = None
    part: str | None = None
    encoding: str | None = None

    # gpulink sets the next two itself. If the rows are pairs of a loaded graph, this tests for its nodes.
    is_node: Callable[[str], bool] | None = None
    # If the table holds several networks, this is the column that names them.
    network: str | int | None = None

    def __post_init__(self) -> None:
        if not (self.bipartite is None or isinstance(self.bipartite, bool) or self.bipartite == "detect"):
            raise InputError(f'bipartite must be True, False or "detect"; got {self.bipartite!r}')
        if not (self.header is None or isinstance(self.header, bool)):
            raise InputError(f"header must be True or False; got {self.header!r}")

    @property
    def asks_for_columns(self) -> bool:
        """Whether the options show that the input is a table of links and not a matrix."""
        chosen = (self.source, self.target, self.where, self.is_node, self.network)
        return self.format == "edges" or any(option is not None for option in chosen)

    def refuse_columns(self, holder: str) -> None:
        """Raise if an option names a column although the input, which `holder` describes, has none."""
        for name in ("source", "target", "where", "network"):
            if getattr(self, name) is not None:
                raise InputError(f"{name}= applies to a table of links, and {holder} has no columns")


@dataclass
class RawLinks:
    """Links as the input gave them: not yet numbered or cleaned."""

    source: NameColumn
    target: NameColumn
    # The nodes, where the input lists them: one list (a column or a range), or one for each side.
    # `source` and `target` are then positions in those lists.
    nodes: tuple[Any, ...] = ()
    isolated: NameColumn | None = None  # more names, which need no link; unused if `nodes` is set
    two_sided: bool = False  # each column has its own id space; unused if `nodes` is set
    second_side: Any = None  # a mask of the nodes that the input marks as the second side
    end_columns: tuple[str, str] | None = None  # The two columns of a table that declares no id space.
    from_text: bool = False  # the names were written without types, so "7" is 7
    marked_as_text: bool = False  # a cell such as '1.0 shows that the names are text after all
    mirrored: bool = False  # each undirected link is listed in both directions, as in a matrix
    directed: bool = False
    weighted: bool = False
    unused: tuple[str, ...] = ()  # The columns of weights, signs, times or evidence that were not read.
    filtered: int = 0
    notes: list[str] = field(default_factory=list)
    output: str = "pandas"  # the type of returned lists of pairs: "pandas", "cudf" or "cupy"
    network: NameColumn | None = None
