"""The indexes. Each is one `IndexSpec` (spec.py), registered by the module of its family."""

from gpulink.indexes import common_neighbor, path, degree, cannistraci_hebb, quasi_local, solved  # noqa: F401, I001
from gpulink.indexes import weighted, directed, temporal  # noqa: F401
from gpulink.indexes import adaptive, factorised, chance  # noqa: F401
from gpulink.indexes import feature_cosine  # noqa: F401
from gpulink.indexes.registry import FEATURES, INDEXES, default_indexes, find_index
from gpulink.indexes.spec import IndexSpec

__all__ = ["FEATURES", "INDEXES", "IndexSpec", "default_indexes", "find_index"]
