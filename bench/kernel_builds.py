"""Every way in which a GPU compiles each kernel. The emulated device refuses a launch that is not listed.

A kernel's registers depend on its team's size, so only these builds say whether it spills. On-chip
memory is left out: it can only make a block smaller, and so leave each lane more registers.
"""

from __future__ import annotations

from gpulink.device.kernel import Shape


def _teams(
    *lanes: int, group: int = 32, min_blocks: int = 1, variants: tuple[int, ...] = (0,)
) -> list[Shape]:
    return [Shape(n, group, min_blocks=min_blocks, variant=variant) for n in lanes for variant in variants]


_BY_SEGMENT = _teams(32, 512)
_COMBINES = (0, 1, 2, 3)
_PATH_SEARCH = [*_teams(32, min_blocks=4, variants=(0, 2)), *_teams(256, min_blocks=2, variants=(0, 1))]
_WALKS = [
    *_teams(8, group=4, min_blocks=4, variants=(0, 1)),
    *_teams(32, group=8, min_blocks=4, variants=(0, 1)),
    *_teams(256, group=16, min_blocks=2, variants=(0, 1)),
]

# No GPU launches these, but they must compile for one like the rest.
ONLY_WITH_AVX512 = {"community_matrix", "pack_rows", "paths_by_pair"}
ONLY_ON_THE_CPU = {"color_nodes", "spell_paths", *ONLY_WITH_AVX512}

BUILDS: dict[str, list[Shape]] = {
    "best_sums": _PATH_SEARCH,
    "block_product": _teams(16),
    "block_update": _teams(16),
    "boosting_gradients": _teams(128),
    "boosting_trees": _teams(512),
    "color_nodes": _teams(1),
    "combined_by_marks": [*_teams(512, min_blocks=2, variants=_COMBINES), *_teams(1024, variants=_COMBINES)],
    "combined_by_search": _teams(2, variants=_COMBINES),
    "common_by_marks": [*_teams(512, min_blocks=2, variants=(0, 1, 2)), *_teams(1024, variants=(0, 1, 2))],
    "common_by_search": _teams(2, variants=(0, 1, 2)),
    "community_bounds": _teams(128, group=8, variants=(0, 1)),
    "community_pairs": [*_teams(32, group=16, min_blocks=7), *_teams(256, min_blocks=4), *_teams(1024)],
    "community_sources": [
        *_teams(64, group=8, min_blocks=6),
        *_teams(128, min_blocks=3, variants=(0, 1)),
        *_teams(512, variants=(1,)),
    ],
    "copy_without_links": _BY_SEGMENT,
    "dense_from_sparse": _teams(32),
    "draw_bags": _teams(1),
    "end_degrees": _teams(1),
    "find_links": _teams(1),
    "forest_last": _BY_SEGMENT,
    "forest_votes": _teams(1),
    "group_guides": _BY_SEGMENT,
    "higher_neighbors": _teams(8, 32),
    "hub_walks": _teams(512, variants=(0, 1)),
    "join_lists": _teams(8, 256),
    "link_tiles": [*_teams(32, group=8), *_teams(512)],
    "list_floors": _teams(32, 256),
    "list_targets": _teams(1),
    "mark_hubs": _teams(8),
    "merge_changes": _teams(1),
    "mirror_entries": _teams(8),
    "nearest_answers": _teams(32),
    "nearest_vectors": _teams(32, variants=(0, 1)),
    "neighbor_overlaps": _teams(128, group=8),
    "neighbor_sums": _teams(1, 8),
    "open_pairs": _teams(32, 128, group=8),
    "pairs_in_share": _teams(32),
    "pack_rows": _teams(1),
    "community_matrix": _teams(1),
    "paths_by_pair": _teams(1),
    "place_in_groups": _BY_SEGMENT,
    "plan_sources": _teams(1),
    "plan_walks": _teams(1),
    "product_entries": _teams(1),
    "rank_lists": _teams(32),
    "rank_metrics": _teams(1, 32, 512),
    "relax": _teams(512, group=16),
    "removal_order": _BY_SEGMENT,
    "segment_sums": _teams(1),
    "select_noise_level": _BY_SEGMENT,
    "search_distances": _teams(256, group=8),
    "share_by_class": _teams(256),
    "sort_pieces": _teams(512),
    "spanning_forest": _BY_SEGMENT,
    "sparse_product": _teams(16),
    "shared_words": _teams(32),
    "spell_paths": _teams(1),
    "split_trees": _teams(1),
    "spread_vectors": _teams(32),
    "stacked_sums": _teams(128),
    "substitute": _teams(128),
    "sums_above": _PATH_SEARCH,
    "surroundings": _teams(128, group=8),
    "swap_links": _teams(32, 256),
    "three_step_sums": _WALKS,
    "tie_groups": _BY_SEGMENT,
    "unlinked_pairs": _teams(32),
    "vector_distances": _teams(8),
    "walks_by_marks": _WALKS,
    "walks_by_tally": [*_WALKS, *_teams(1024, group=16, variants=(3, 4))],
    "whole_rows": [
        *_teams(1),
        *_teams(32, group=1, min_blocks=4, variants=(1,)),
        *_teams(256, group=16, min_blocks=2, variants=(2,)),
    ],
    "best_paths": _teams(128, group=8, variants=(0, 1, 2)),
}
