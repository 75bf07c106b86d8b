"""The published splits on which graph neural networks are compared, run through `evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

import gpulink as gl
from bench.benchmarks.ratings import random_tenth

SEAL_OTHERS = ("USAir", "NS", "PB", "Yeast", "Celegans", "Router", "Ecoli")
SEAL_SPLITS = 10


def _graph(links: np.ndarray, n_nodes: int, **options: Any) -> gl.Graph:
    """All the nodes are in the graph, with links or without."""
    matrix = scipy.sparse.coo_array((np.ones(len(links)), links.astype(np.int64).T), shape=(n_nodes, n_nodes))
    return gl.Graph(matrix, bipartite=False, **options)


def _figures(graph: gl.Graph, seed: int, test: Any, negatives: Any, *metrics: str) -> dict[str, float]:
    """Return the metrics in percent."""
    given = {"test": test.astype(np.int64), "ties": "ogb", "repeats": 1, "bipartite": False}
    if negatives is not None:
        given["test_negatives"] = negatives.astype(np.int64)
    table = gl.evaluate(graph, f"auto(seed={seed})", metrics=metrics, **given).table
    return {metric: 100 * float(table[metric].iloc[0]) for metric in metrics}


def _read(data: Path, file: str, validation: bool) -> tuple[Any, str]:
    return np.load(data / "benchmarks" / file), "valid" if validation else "test"


def citeseer(data: Path, seed: int, validation: bool) -> dict[str, float]:
    split, part = _read(data, "citeseer_heart.npz", validation)
    words = scipy.sparse.load_npz(data / "benchmarks" / "citeseer_features.npz")
    graph, test = _graph(split["train_pos"], words.shape[0], node_features=words), split[f"{part}_pos"]
    hard = _figures(graph, seed, test, split[f"heart_{part}"], "mrr", "hits@10")
    plain = _figures(graph, seed, test, split[f"{part}_neg"], "mrr", "hits@100")
    return {f"{metric} with hard negatives": value for metric, value in hard.items()} | plain


def pubmed(data: Path, seed: int, validation: bool) -> dict[str, float]:
    split, part = _read(data, "pubmed_heart.npz", validation)
    return _figures(
        _graph(split["train_pos"], 19_717), seed, split[f"{part}_pos"], split[f"{part}_neg"], "mrr"
    )


def ddi(data: Path, seed: int, validation: bool) -> dict[str, float]:
    split, part = _read(data, "ogbl_ddi.npz", validation)
    graph = _graph(split["train_pos"], 4267)
    return _figures(graph, seed, split[f"{part}_pos"], split[f"{part}_neg"], "hits@20")


def _seal_auc(data: Path, name: str, seed: int, validation: bool) -> float:
    """Each seed takes the next of the ten splits. They have no validation links, so a tenth is drawn."""
    splits, key = np.load(data / "benchmarks" / "seal_splits.npz"), f"{name}_{seed % SEAL_SPLITS + 1}_test"
    test, negatives, n_nodes = splits[f"{key}_pos"], splits[f"{key}_neg"], int(splits[f"{name}_n"])
    every, hidden = (pd.MultiIndex.from_arrays(np.sort(ends).T) for ends in (splits[f"{name}_links"], test))
    links = splits[f"{name}_links"][~every.isin(hidden)]
    if validation:
        drawn = random_tenth(links, np.random.default_rng(seed))
        links, test, negatives = links[~drawn], links[drawn], None
    return _figures(_graph(links, n_nodes), seed, test, negatives, "auc")["auc"]


def power(data: Path, seed: int, validation: bool) -> dict[str, float]:
    return {"auc": _seal_auc(data, "Power", seed, validation)}


def seal_others(data: Path, seed: int, validation: bool) -> dict[str, float]:
    aucs = {f"auc on {name}": _seal_auc(data, name, seed, validation) for name in SEAL_OTHERS}
    return {"mean auc": float(np.mean(list(aucs.values())))} | aucs
