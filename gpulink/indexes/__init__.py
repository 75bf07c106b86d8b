"""The built-in indexes: a module per feature, each adding its entries to the registry."""

from gpulink.indexes import common_neighbor, path, degree, cannistraci_hebb, quasi_local, solved  # noqa: F401, I001
from gpulink.indexes.registry import FEATURES, INDEXES, IndexSpec, default_indexes, find_index

__all__ = ["FEATURES", "INDEXES", "IndexSpec", "default_indexes", "find_index"]
