"""Writes docs/indexes.md from the registry: `python -m docs.make_indexes`."""

import re
from pathlib import Path

from gpulink.cli.verbs.indexes import BY_PATH, index_table
from gpulink.indexes import FEATURES

PAGE = Path(__file__).with_name("indexes.md")

OPENING = """\
<!-- Made by `python -m docs.make_indexes`. Edit the entries in gpulink/indexes/, not this page. -->
# Indexes

An index gives a pair of nodes (a, b) a score, higher for a likelier link. An index that belongs to a feature
is judged against that feature's [bounds](evaluation.md). Those are the default set: {n_default} on any graph,
and more on one with [weights, direction or times](weights-direction-time.md).

```python
import gpulink as gl

print(gl.score("karate", [(0, 9), (0, 33)], ["RA", "adamic-adar", "Katz(beta=0.05)", "CN>L3"]))
```

```sh
gpulink indexes
gpulink indexes CH2-L3 --format table
```

- Names match without regard to case, spaces, `-` or `_`.
- `default` in a list stands for the default set, as in `default,CHA,SPM`.
- Parameters go in the name; the tables give their defaults.
- `CN>L3` ranks by the first index and breaks its ties by the second.
- `auto` is the [stacked model](auto.md), and `gl.Index` wraps [a function of your own](evaluation.md).
- A linked pair can be scored too: degrees include its link, and paths stay simple.
- A zero denominator gives 0. No score is NaN or infinite. Logarithms are natural.
- A pair that is more links apart than an index's *reach* scores 0.

Graphs are undirected and simple. A is the adjacency matrix, k a degree, N the number of nodes, M the number
of links, λ the largest eigenvalue of A, L the Laplacian, L⁺ its pseudo-inverse (with entries l⁺), D the
diagonal matrix of degrees, and Pₙ the number of simple paths of n links from a to b. The *local community*
of a pair is the set of inner nodes of its simple paths of that length. For a node of it, i counts its
neighbours inside, and e its other neighbours, a and b aside. [Differences from the papers](differences.md)
lists where a definition departs from its source.

An index that *needs* weight, direction or time is an error on a graph without it. In a weighted index, w is a
link's weight to the power of `alpha`; in a temporal one, it is the decay of the link's last event. In both, s
is the sum of w over a node's links. k_o and k_i are the out- and in-degree. [Weights, direction and
time](weights-direction-time.md#their-indexes) has the details.
"""
OTHERS = """\
These belong to no feature, so they have no bounds and run only when named.
[Global indexes](global-indexes.md) says how the indexes that reach all pairs are solved, and up to what size.
[Baselines](baselines.md) covers `CH1`, `CAR`, `CHA`, `SPM`, `LO`, `SVD`, `EASE` and `Random`.
"""
TWO_STEPS = """\
Each `path` is a feature: `oo` is feed-forward, `io` shared-source, `oi` shared-target and `ii` cycle.
A pair holds it if its DCN with that path is above 0.
"""
COLUMNS = {
    "name": "Name",
    "needs": "Needs",
    "definition": "Score",
    "parameters": "Parameters",
    "reach": "Reach",
    "aliases": "Also",
    "citation": "Source",
}


def row(cells):
    return "| " + " | ".join(re.sub(r"([|*_<])", r"\\\1", cell) for cell in cells) + " |"


def page(names=None):
    """Return the page for the indexes with these names, or for all."""
    table = index_table()
    if names is not None:
        table = table[table["name"].isin(names)]
    lines = [OPENING.format(n_default=table["default"].sum())]
    for feature, rows in table.groupby("feature", sort=False):
        if feature == BY_PATH:
            lines += ["## Features: the motifs of two steps\n", TWO_STEPS]
        elif feature:
            lines += [
                f"## Feature: {feature}\n",
                f"A pair holds this feature if its {FEATURES[feature]} is above 0.\n",
            ]
        else:
            lines += ["## Other indexes\n", OTHERS]
        shown = [column for column in COLUMNS if (rows[column] != "").any()]
        lines += [row(COLUMNS[column] for column in shown), row("---" for _ in shown)]
        lines += [*map(row, rows[shown].to_numpy()), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
