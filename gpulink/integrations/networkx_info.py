"""Describes the backend to NetworkX. Every `import networkx` loads this file, so it imports nothing."""

INDEX_OF_FUNCTION = {
    "adamic_adar_index": "AA",
    "jaccard_coefficient": "Jaccard",
    "preferential_attachment": "PA",
    "resource_allocation_index": "RA",
}


def get_info() -> dict[str, object]:
    return {
        "backend_name": "gpulink",
        "project": "gpulink",
        "package": "gpulink",
        "short_summary": "Link prediction on GPU and CPU.",
        "functions": {name: {} for name in INDEX_OF_FUNCTION},
    }
