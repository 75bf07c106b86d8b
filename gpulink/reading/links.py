"""What every reader and adapter is given, and what it hands back."""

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

    # Set by gpulink itself. A test of names, when the rows are pairs of a graph that is already loaded:
    is_node: Callable[[str], bool] | None = None
    # and the column that tells networks apart, when the table holds many.
    network: str | int | None = None

    def __post_init__(self) -> None:
        if not (self.bipartite is None or isinstance(self.bipartite, bool) or self.bipartite == "detect"):
            raise InputError(f'bipartite must be True, False or "detect"; got {self.bipartite!r}')
        if not (self.header is None or isinstance(self.header, bool)):
            raise InputError(f"header must be True or False; got {self.header!r}")

    @property
    def asks_for_columns(self) -> bool:
        """Whether the input can only be meant as a table of links, and not as a matrix."""
        chosen = (self.source, self.target, self.where, self.is_node, self.network)
        return self.format == "edges" or any(option is not None for option in chosen)

    def refuse_columns(self, holder: str) -> None:
        """An option that would otherwise be passed over in silence."""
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
    isolated: NameColumn | None = None  # without `nodes`: more names, which need no link
    two_sided: bool = False  # without `nodes`: each column is an id space of its own
    second_side: Any = None  # a mask over one list of nodes, where they carry a mark of their side
    kinds: tuple[str, str] | None = None  # the columns' names, if those name two kinds of thing
    from_text: bool = False  # the names were written without types, so "7" is 7
    marked_as_text: bool = False  # unless a cell such as '1.0 has said that the ends are no numbers
    mirrored: bool = False  # a matrix: it holds an undirected link twice
    directed: bool = False
    weighted: bool = False
    unused: tuple[str, ...] = ()  # columns of confidence or evidence
    filtered: int = 0
    notes: list[str] = field(default_factory=list)
    output: str = "pandas"  # or "cudf" or "cupy": what lists of pairs should come back as
    network: NameColumn | None = None
