"""Counts over a graph: the Python side of each kernel."""

from gpulink.counts import common, walks  # noqa: F401  (they register the counts that all features use)
