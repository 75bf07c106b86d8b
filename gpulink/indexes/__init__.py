"""The built-in indexes: a module per feature, each adding its entries to the registry."""

from gpulink.indexes import cannistraci_hebb  # noqa: F401
from gpulink.indexes.registry import FEATURES, INDEXES, IndexSpec, default_indexes, find_index

__all__ = ["FEATURES", "INDEXES", "IndexSpec", "default_indexes", "find_index"]
