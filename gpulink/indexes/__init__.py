"""The built-in indexes: a module per feature, each adding its entries to the registry."""

from gpulink.indexes import common_neighbor, path, degree, cannistraci_hebb  # noqa: F401, I001  (as listed)
from gpulink.indexes.registry import FEATURES, INDEXES, IndexSpec, default_indexes, find_index

__all__ = ["FEATURES", "INDEXES", "IndexSpec", "default_indexes", "find_index"]
