"""The list of links as the page shows it: in rows whose names are kept apart, in drawings, and as a file."""

from __future__ import annotations

import base64
import io
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpulink.errors import held_notices
from gpulink.graph import Graph, pair_ids
from gpulink.graph.labels import Labels
from gpulink.indexes.scorer import Scorer
from gpulink.reports.delimited import arrow_table, write_delimited
from gpulink.reports.neighbourhoods import Neighbourhood, Neighbourhoods
from gpulink.topk.best_links import ranking_columns
from gpulink.topk.explain import reasons

MOST_DRAWN = 6
MOST_LETTERS_IN_A_ROW = 66  # A laptop's screen or a printed page has room for this many in three columns.
# A name may hold any text, so the page finds the nodes in an explanation that spells each as its id.
NODE = re.compile(r"<(\d+)>")


class ShownLinks:
    def __init__(self, graph: Graph, links: pd.DataFrame, scorer: Scorer, labels: Labels | None) -> None:
        self._graph, self._links, self._labels = graph, links, labels
        a, b = pair_ids(graph, links[["source", "target"]])
        self._ends = list(zip(a.tolist(), b.tolist(), strict=True))
        self._reasons = reasons(graph, ranking_columns(scorer), a, b, _as_ids).to_pylist()

    def names(self, nodes: list[int]) -> list[str]:
        """Return what the page calls these nodes, where it has no space for both a label and a name."""
        if self._labels:
            return self._labels.distinct(np.array(nodes, np.int64)).to_pylist()
        return [str(name) for name in self._graph.names.take(nodes).tolist()]

    def rows(self) -> list[dict[str, Any]]:
        """Return the frame's rows. Each `via` is a list of paths, in which words and names take turns."""
        nodes = sorted({int(node) for line in self._reasons for node in NODE.findall(line)})
        name_of = dict(zip(map(str, nodes), self.names(nodes), strict=True))
        rows = self._links.astype(object).to_dict("records")
        for row, line in zip(rows, self._reasons, strict=True):
            row["via"] = [NODE.split(path) for path in line.split("; ")]
            for pieces in row["via"]:
                pieces[1::2] = [name_of[node] for node in pieces[1::2]]
        return rows

    def drawings(self) -> list[Neighbourhood]:
        drawer, drawings = Neighbourhoods(self._graph.batch), []
        for (a, b), line in zip(self._ends[:MOST_DRAWN], self._reasons, strict=False):
            paths = [tuple(map(int, NODE.findall(path))) for path in line.split("; ")]
            drawings.append(drawer.of(a, b, [path for path in paths if path]))
        return drawings

    def as_csv_url(self) -> str:
        """Return the file that `gpulink predict -o links.csv` writes, as a URL that holds it."""
        file = io.BytesIO()
        with held_notices():  # The user may never save this file.
            write_delimited(arrow_table(self._links), file, ",", on_terminal=False)
        return "data:text/csv;charset=utf-8;base64," + base64.b64encode(file.getvalue()).decode()


def has_long_names(rows: list[dict[str, Any]]) -> bool:
    """Return whether the table's three columns of names are too wide to stand side by side."""
    columns = [
        [row.get(key, "") for row in rows for key in (end, f"{end}_label")] for end in ("source", "target")
    ]
    columns.append([name for row in rows for path in row["via"] for name in path[1::2]])
    return sum(max(map(len, map(str, names)), default=0) for names in columns) > MOST_LETTERS_IN_A_ROW


def _as_ids(nodes: np.ndarray) -> pa.Array:
    return pa.array([f"<{node}>" for node in nodes.tolist()], pa.large_string())
