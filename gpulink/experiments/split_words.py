"""Says in words how a graph was split, from the `details` of a result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gpulink.text import counted, percent


def hidden_in_words(details: Mapping[str, Any]) -> str:
    """Say in a few words which links were the test links."""
    if "cut" in details:
        return f"split by time at {details['cut']}"
    if "hidden_nodes" in details:
        return f"all links of {counted(details['hidden_nodes'], 'node')} hidden"
    if "new_links" in details:
        return "tested on the later links"
    return f"{details['hidden_share']:.1%} hidden" if "hidden_share" in details else "your own test links"


def new_links_notes(details: Mapping[str, Any]) -> list[str]:
    """Return the lines about the new links of a split by time or of a later snapshot. Others have none."""
    lines = []
    if "cut" in details:
        lines.append(
            f"scored on the {counted(details['training_links'], 'link')} and "
            f"{counted(details['training_nodes'], 'node')} seen before {details['cut']}, and tested on the "
            f"{counted(details['later_events'], 'event')} from then until {details['until']}"
        )
    if "new_links" in details:
        lines.append(unseen_in_words(details["unseen_share"], details["new_links"]))
    return lines


def unseen_in_words(share: float, n_new: int) -> str:
    if share == 0:
        return f"none of the {counted(n_new, 'new link')} touches an unseen node"
    return (
        f"{percent(share)} of the {n_new:,} new links touch an unseen node: they cannot be predicted, "
        "and are not among the test links"
    )


_KEPT = {
    "repeated_links": ("repeated test link", ""),
    "repeated_negatives": ("repeated negative", ""),
    "self_loop_negatives": ("negative", " from a node to itself"),
    "negatives_in_graph": ("negative", " that the graph links"),
    "negatives_in_test": ("negative", " among the test links"),
}


def protocol_notes(settings: Mapping[str, Any], details: Mapping[str, Any]) -> list[str]:
    """Return the lines about how ranks were counted, and about given pairs that were skipped or kept."""
    lines = []
    if settings.get("ties") == "ogb":
        lines.append("hits@K and mrr count ties as OGB does")
    if settings.get("per_node"):
        sources = counted(details["n_sources"], "source") if "n_sources" in details else "sources"
        lines.append(f"each source's pairs are ranked alone: means over the {sources} with a test link")
    if details.get("skipped_links") or details.get("skipped_negatives"):
        lines.append(
            f"skipped {counted(details['skipped_links'], 'test link')} and "
            f"{counted(details['skipped_negatives'], 'negative')} with an unknown or repeated node: "
            'such links are the hardest, so the result may be too high; unknown="isolated" ranks them'
        )
    if details.get("added_nodes"):
        lines.append(f"added {counted(details['added_nodes'], 'node')} that the graph lacked, without links")
    kept = [counted(details[fact], noun) + rest for fact, (noun, rest) in _KEPT.items() if details.get(fact)]
    return [*lines, *([f"counted as given: {', '.join(kept)}"] if kept else [])]
