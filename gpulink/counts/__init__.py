"""Counts over a graph: the Python side of each kernel."""
