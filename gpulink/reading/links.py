"""The options that every reader and adapter takes, and the raw links that it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

from gpulink.errors import InputError
from gpulink.reading.columns import NameColumn

_NO_DIRECTION_ACROSS_SIDES = "do not go together: the links of a bipartite graph have no direction"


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
    directed: bool | None = None
    weight: str | int | bool | None = None
    time: str | int | bool | None = None
    dayfirst: bool | None = None

    # gpulink sets the next two itself. If the rows are pairs of a loaded graph, this tests for its nodes.
    is_node: Callable[[str], bool] | None = None
    # If the table holds several networks, this is the column that names them.
    network: str | int | None = None

    def __post_init__(self) -> None:
        if not (self.bipartite is None or isinstance(self.bipartite, bool) or self.bipartite == "detect"):
            raise InputError(f'bipartite must be True, False or "detect"; got {self.bipartite!r}')
        for name in ("header", "directed", "dayfirst"):
            if not isinstance(value := getattr(self, name), bool | None):
                raise InputError(f"{name} must be True or False; got {value!r:.100}")
        for name in ("weight", "time"):
            if not isinstance(value := getattr(self, name), str | Integral | None):
                raise InputError(
                    f"{name} must be a column's name or position, or True; got {type(value).__name__}"
                )
        if self.directed and self.bipartite:
            raise InputError(f"directed=True and bipartite={self.bipartite!r} {_NO_DIRECTION_ACROSS_SIDES}")

    @property
    def asked_values(self) -> list[str]:
        """Those of "weight" and "time" that are to be read."""
        values = {"weight": self.weight, "time": self.time}
        return [name for name, value in values.items() if value is not None and value is not False]

    @property
    def has_weights(self) -> bool:
        return "weight" in self.asked_values

    @property
    def picks_links(self) -> bool:
        """Whether the options choose the rows or the ends, so that an input's list of nodes may not fit."""
        chosen = (self.source, self.target, self.where, self.is_node, self.network)
        return self.format == "edges" or any(option is not None for option in chosen)

    @property
    def asks_for_columns(self) -> bool:
        """Whether the options show that the input is a table of links and not a matrix."""
        names_weights = self.has_weights and self.weight is not True and self.weight != "weight"
        return self.picks_links or names_weights or "time" in self.asked_values

    def without_values(self) -> Options:
        """Return the options for reading the ends alone, where weights and times are not in columns."""
        return replace(self, weight=None, time=None)

    def refuse_columns(self, holder: str) -> None:
        """Raise if an option names a column although the input, which `holder` describes, has none."""
        for name in ("source", "target", "where", "network"):
            if getattr(self, name) is not None:
                raise InputError(f"{name}= applies to a table of links, and {holder} has no columns")

    def refuse_value_names(self, holder: str) -> None:
        """Raise if `weight` or `time` is a name although the input's own values have none but those words."""
        for name in self.asked_values:
            if (value := getattr(self, name)) is not True and value != name:
                raise InputError(
                    f"{name}={value!r:.60} names a column, and {holder} has none: "
                    f"{name}=True (--{name}) takes its own {name}s, if it has any"
                )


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
    directed: bool = False  # The input declares a direction.
    both_ways: Any = False  # Whether the input declares its links undirected, or a mask of those that are.
    weighted: bool = False  # The input has weights, whether or not they were read.
    timed: bool = False  # The input has times that no column name stands for.
    weights: Any = None  # float64, if the options ask for them
    times: Any = None  # the same
    dated: bool = False  # The times are seconds since 1970 UTC.
    unused: tuple[str, ...] = ()  # The columns of weights, signs, times or evidence that were not read.
    filtered: int = 0
    notes: list[str] = field(default_factory=list)
    output: str = "pandas"  # the type of returned lists of pairs: "pandas", "cudf" or "cupy"
    network: NameColumn | None = None

    def require_asked(self, options: Options) -> None:
        """Raise if the options ask for something that the input does not have."""
        for name in options.asked_values:
            if getattr(self, f"{name}s") is None and len(self.source):
                raise InputError(f"{name}={getattr(options, name)!r:.60}, but the links have no {name}s")
        if options.directed and options.bipartite is None and (self.two_sided or len(self.nodes) == 2):
            raise InputError(f"directed=True and an input with two sides {_NO_DIRECTION_ACROSS_SIDES}")
