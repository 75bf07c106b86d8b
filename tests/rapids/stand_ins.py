"""Stand-ins for cuDF, cuGraph and cuML, so that our RAPIDS code runs where RAPIDS cannot.

They compute with pandas, NetworkX and scikit-learn, give and take the arrays of one device, and record every
use. `python -m tests.rapids.check` checks those uses against the real packages.
"""

import copy
import operator
import sys
import types
from contextlib import contextmanager
from functools import partial
from importlib.machinery import ModuleSpec
from typing import NamedTuple
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa

import gpulink.device
from gpulink.models import estimators
from tests.support.emulator.arrays import DeviceArray


class Use(NamedTuple):
    name: str  # such as cudf.Series.take
    positional: int | None  # None: read or set, not called
    keywords: tuple[str, ...]
    file: str
    line: int


uses = set()
_device = None


def note(name, arguments=None, keywords=()):
    caller = sys._getframe(2)
    if caller.f_code.co_filename != __file__:
        count = None if arguments is None else len(arguments)
        uses.add(Use(name, count, tuple(keywords), caller.f_code.co_filename, caller.f_lineno))


def unwrapped(value):
    if isinstance(value, StandIn):
        return value._held
    if isinstance(value, _device.xp.ndarray):
        return np.array(value._held) if isinstance(value, DeviceArray) else value.get()
    if type(value) in (list, tuple):
        return type(value)(map(unwrapped, value))
    return {key: unwrapped(item) for key, item in value.items()} if type(value) is dict else value


def wrapped(value):
    for theirs, ours in WRAPPERS.items():
        if isinstance(value, theirs):
            stand_in = object.__new__(ours)
            vars(stand_in)["_held"] = value
            return stand_in
    if isinstance(value, np.ndarray):
        return _device.asarray(value)
    return tuple(map(wrapped, value)) if type(value) is tuple else value


def noted(name, function, to_host=False, owner=None):
    def call(*arguments, **keywords):
        note(name, arguments, keywords)
        result = function(*unwrapped(arguments), **unwrapped(keywords))
        if owner is not None and result is owner._held:  # as `fit` returns its estimator
            return owner
        return result if to_host else wrapped(result)

    return call


TO_HOST = {"to_arrow": pa.array, "to_pandas": lambda held: held.copy(), "to_numpy": np.asarray}


def _to_cupy(held, na_value=None):
    if held.ndim == 1 and not isinstance(held.dtype, np.dtype):
        raise TypeError(f"Cannot interpret {held.dtype!r} as a data type")
    return held.to_numpy()


def _astype(held, dtype):
    if held.ndim == 1 and held.dtype.kind == "M" and dtype == "str":  # pandas drops a time of midnight.
        return held.dt.strftime("%Y-%m-%d %H:%M:%S.%f")
    return held.astype(dtype)


def _reset_index(held, allow_duplicates=False, **options):
    if allow_duplicates:
        raise NotImplementedError("allow_duplicates is not currently supported.")
    return held.reset_index(**options)


UNLIKE_PANDAS = {"astype": _astype, "reset_index": _reset_index}


class StandIn:
    """Forwards to `_held`, an object of the host library."""

    _make = None
    __hash__ = None

    def __init__(self, *arguments, **keywords):
        note(self._name(), arguments, keywords)
        vars(self)["_held"] = type(self)._make(*unwrapped(arguments), **unwrapped(keywords))

    def _name(self, *attribute):
        return ".".join([type(self).__module__, type(self).__name__, *attribute])

    def __getattr__(self, attribute):
        name, held = self._name(attribute), vars(self).get("_held")
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        if attribute in TO_HOST:
            return noted(name, lambda: TO_HOST[attribute](held), to_host=True)
        if attribute == "to_cupy":
            return noted(name, partial(_to_cupy, held))
        if attribute in UNLIKE_PANDAS and isinstance(held, pd.Series | pd.DataFrame):
            return noted(name, partial(UNLIKE_PANDAS[attribute], held))
        value = int(held.isna().sum()) if attribute == "null_count" else getattr(held, attribute)
        if callable(value):
            return noted(name, value, owner=self)
        note(name)
        return value if attribute == "columns" else wrapped(value)

    def __setattr__(self, attribute, value):
        note(self._name(attribute))
        setattr(self._held, attribute, value)

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a host NumPy array is not allowed")

    def __iter__(self):
        if not isinstance(self._held, pd.DataFrame):
            raise TypeError(f"{type(self).__name__} object is not iterable")
        return iter(self._held)

    def __repr__(self):
        return repr(self._held)


def _forward(special):
    def call(self, *others):
        note(self._name(special), others)
        function = len if special == "__len__" else getattr(operator, special)
        return wrapped(function(self._held, *unwrapped(others)))

    return call


for _special in ("len", "getitem", "setitem", "eq", "ne", "lt", "le", "gt", "ge", "and", "or", "invert"):
    setattr(StandIn, f"__{_special}__", _forward(f"__{_special}__"))


class HostGraph:
    """What cugraph.Graph does, as far as we use it."""

    def __init__(self, directed=False):
        self.links = nx.DiGraph() if directed else nx.Graph()
        self.is_directed = self.links.is_directed

    def __getattr__(self, name):
        """The real graph gets these methods together with its links."""
        if name != "nodes" or not self.links:
            raise AttributeError(name)
        return lambda: pd.Series(sorted(self.links))

    def from_cudf_adjlist(self, offset_col, index_col, value_col=None):
        sources = np.repeat(np.arange(len(offset_col) - 1), np.diff(offset_col))
        edges = pd.DataFrame({"source": sources, "destination": index_col, "weight": value_col})
        weight = None if value_col is None else "weight"
        self.from_cudf_edgelist(edges, edge_attr=weight, vertices=range(len(offset_col) - 1))

    def from_cudf_edgelist(
        self,
        edges,
        source="source",
        destination="destination",
        edge_attr=None,
        renumber=True,
        vertices=(),
        **_layout,
    ):
        self.links.add_nodes_from(vertices)
        if not renumber:  # ids are then positions, and a gap is an isolated node
            self.links.add_nodes_from(range(edges[[source, destination]].max(axis=None) + 1))
        self.links.add_edges_from(zip(edges[source], edges[destination], strict=True))
        if edge_attr is not None:
            self.links.add_weighted_edges_from(
                edges[[source, destination, edge_attr]].itertuples(index=False)
            )

    def decompress_to_edgelist(self):
        listed = nx.to_pandas_edgelist(self.links.to_directed(), source="src", target="dst")
        return listed.sample(frac=1, random_state=0)

    def is_weighted(self):
        return nx.is_weighted(self.links)

    def is_multi_gpu(self):
        return False


def jaccard(graph, pairs):
    scored = nx.jaccard_coefficient(graph.links, list(pairs.itertuples(index=False)))
    return pd.DataFrame(scored, columns=["first", "second", "jaccard_coeff"]).astype(
        {"jaccard_coeff": "float32"}
    )


def all_pairs_jaccard(graph, vertices, topk):
    """Pair each of `vertices` with every node two steps away, linked or not. Ties come in any order."""
    near = graph.links.adj
    pairs = {(first, second) for first in vertices for middle in near[first] for second in near[middle]}
    scored = jaccard(graph, pd.DataFrame([pair for pair in pairs if pair[0] != pair[1]]))
    return scored.sample(frac=1, random_state=0).nlargest(topk, "jaccard_coeff").reset_index(drop=True)


def pagerank(graph):
    return pd.DataFrame(nx.pagerank(graph.links).items(), columns=["vertex", "pagerank"])


def forest(n_bins=128, max_batch_size=4096, output_type=None, **settings):
    from sklearn.ensemble import RandomForestClassifier

    made = RandomForestClassifier(**{**settings, "n_estimators": 10})
    made.n_bins, made.as_sklearn = n_bins, lambda: copy.copy(made)
    made.max_batch_size = max_batch_size
    return made


def _class(name, make):
    module, _, short = name.rpartition(".")
    return type(short, (StandIn,), {"__module__": module, "_make": make})


Series, DataFrame = _class("cudf.Series", pd.Series), _class("cudf.DataFrame", pd.DataFrame)
WRAPPERS = {pd.Series: Series, pd.DataFrame: DataFrame, pd.Index: _class("cudf.Index", pd.Index)}


class DaskFrame:
    """It looks like a frame, but its rows are not at hand."""

    __module__ = "dask_cudf._expr.collection"
    __dask_graph__ = iloc = None
    ndim = 2

    def __init__(self, frame, npartitions):
        self._parts = [frame.iloc[part::npartitions].reset_index(drop=True) for part in range(npartitions)]
        self.columns = frame.columns

    def compute(self):
        return wrapped(pd.concat(self._parts))


def _modules():
    from sklearn.metrics import roc_auc_score

    contents = {
        "cudf": {
            "Series": Series,
            "DataFrame": DataFrame,
            "CategoricalDtype": pd.CategoricalDtype,
            "concat": pd.concat,
            "from_pandas": lambda held: held.copy(),
            "read_csv": pd.read_csv,
        },
        "cudf.api": {},
        "cudf.api.types": {"is_string_dtype": pd.api.types.is_string_dtype},
        "cugraph": {
            "Graph": _class("cugraph.Graph", HostGraph),
            "jaccard": jaccard,
            "all_pairs_jaccard": all_pairs_jaccard,
            "pagerank": pagerank,
        },
        "dask_cudf": {"from_cudf": lambda frame, npartitions: DaskFrame(frame, npartitions)},
        "cuml": {},
        "cuml.ensemble": {"RandomForestClassifier": _class("cuml.ensemble.RandomForestClassifier", forest)},
        "cuml.metrics": {"roc_auc_score": roc_auc_score},
    }
    modules = {name: types.ModuleType(name) for name in contents}
    for name, module in modules.items():
        module.__spec__ = ModuleSpec(name, None)
        for short, value in contents[name].items():
            setattr(module, short, value if isinstance(value, type) else noted(f"{name}.{short}", value))
        parent, _, short = name.rpartition(".")
        if parent:
            setattr(modules[parent], short, module)
    return modules


@contextmanager
def importable(device, modules=("cudf", "cugraph")):
    """In this context, importing these gives stand-ins, and `device="cuda"` is `device`."""
    global _device
    _device, every = device, {**_modules(), "cupy": device.xp}
    chosen = {name: module for name, module in every.items() if name.partition(".")[0] in modules}
    before = {name: sys.modules.get(name) for name in chosen}
    sys.modules.update(chosen)
    try:
        with mock.patch.object(gpulink.device.cuda, "current_gpu", lambda: device):
            yield
    finally:
        for name, module in before.items():
            sys.modules.pop(name) if module is None else sys.modules.update({name: module})


@contextmanager
def standing_in(device):
    """In this context, RAPIDS and CuPy can be imported, and `device` is treated as a real GPU."""
    with (
        importable(device, ("cudf", "cugraph", "cuml", "cupy", "dask_cudf")),
        mock.patch.object(device, "name", "cuda"),
        mock.patch.object(DeviceArray, "__cuda_array_interface__", {}, create=True),
        mock.patch.object(estimators, "_has_cuml", lambda: True),
    ):
        yield
