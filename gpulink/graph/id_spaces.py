"""Tells whether the two columns of a table number different things, as users 1 to 60 and films 1 to 90 do."""

from __future__ import annotations

import numpy as np

from gpulink.device import Array, Device
from gpulink.errors import InputError
from gpulink.reading.headers import are_actor_and_object, are_two_kinds
from gpulink.reading.links import RawLinks
from gpulink.text import printable

# If one column stops short of the other's highest id, this many links must lie beyond it to rule out chance.
LEAST_LINKS_BEYOND = 10
LEAST_SHARE_BEYOND = 0.02
# Separate numberings put the same id in both columns of some rows. If chance would do so this many times
# and no row does, someone has left out the self-loops of a one-sided graph.
LEAST_EXPECTED_LOOPS = 7
LEAST_MUTUAL_LINKS = 20
# With this many rows for each id, pairs that are drawn at random nearly always repeat a row.
LEAST_ROWS_PER_ID = 4
# Only this many rows are tested for filling a square, which keeps large files quick to read.
MOST_ROWS = 300_000


def overlap(a: Array, b: Array, n_nodes: int, device: Device) -> tuple[int, int]:
    """Return the number of nodes that are in both columns, and the number in the column that has fewer."""
    seen = device.xp.zeros((2, n_nodes), dtype=np.bool_)
    seen[0][a] = seen[1][b] = True
    return int((seen[0] & seen[1]).sum()), min(int(seen[0].sum()), int(seen[1].sum()))


def refuse_two_numberings(a: Array, b: Array, n_nodes: int, links: RawLinks, device: Device) -> None:
    """Raise if the columns share integer ids that probably stand for different nodes.

    `a` and `b` hold the rank of each id among the ids of both columns.
    """
    first, second = links.end_columns or ("", "")
    has_loops = bool((a == b).any())
    # Self-loops are rare in a file of a real one-sided network, so they count as half of the evidence.
    least_beyond = LEAST_LINKS_BEYOND // 2 if links.from_text and has_loops else LEAST_LINKS_BEYOND
    in_doubt = (
        are_actor_and_object(first, second)
        or (are_two_kinds(first, second) and has_loops)
        or _cover_different_ranges(a, b, least_beyond, device)
        or (links.from_text and _fill_a_square(a[:MOST_ROWS], b[:MOST_ROWS], n_nodes, device))
    )
    if in_doubt and overlap(a, b, n_nodes, device)[0] and not _are_one_sided(a, b, n_nodes, device):
        raise InputError(
            printable(
                f"{first:.60} and {second:.60} share ids, but each looks like a numbering of its own: "
                "pass bipartite=True (--bipartite yes) if they number different things, such as users and "
                "films, or bipartite=False (--bipartite no) if an id is the same node in both"
            )
        )


def _cover_different_ranges(a: Array, b: Array, least_beyond: int, device: Device) -> bool:
    """Return whether one column starts at the lowest ids and ends clearly before the other."""
    (top, short), (end, long) = sorted(((int(ids.max()), ids) for ids in (a, b)), key=lambda one: one[0])
    if int((long > top).sum()) < max(least_beyond, LEAST_SHARE_BEYOND * len(a)):
        return False
    # A one-sided list that puts the lower id first has such ranges too, but hardly a row the other way round.
    if int((short > long).sum()) < max(3, 0.001 * len(a)):
        return False
    # A column that skips many ids all along, as the cited papers do, also skips the last ones by chance.
    last = device.xp.flatnonzero(device.xp.bincount(short))[-10:]
    usual_gap = (top - int(last[0]) + 1) / len(last) - 1
    return end - top > 20 * usual_gap and max(int(a.min()), int(b.min())) <= 1 + 0.1 * top


def _fill_a_square(a: Array, b: Array, n_nodes: int, device: Device) -> bool:
    """Return whether the rows are like distinct cells from all over a square matrix, diagonal included.

    Real one-sided lists have no self-loops or many, and pairs that are drawn at random repeat some rows.
    """
    loops, expected = int((a == b).sum()), len(a) / n_nodes
    if loops < 2 or expected < LEAST_ROWS_PER_ID or loops > 3 * expected:
        return False
    if overlap(a, b, n_nodes, device)[0] < 0.9 * n_nodes or not 0.1 < int((a < b).sum()) / len(a) < 0.9:
        return False
    cells = device.xp.sort(a.astype(np.int64) * n_nodes + b)
    return not bool((cells[1:] == cells[:-1]).any())


def _are_one_sided(a: Array, b: Array, n_nodes: int, device: Device) -> bool:
    """Return whether self-loops are far rarer, or mutual links far commoner, than in separate numberings."""
    xp = device.xp
    links = xp.unique(a.astype(np.int64) * n_nodes + b)
    a, b = links // n_nodes, links % n_nodes
    leaving, arriving = (xp.bincount(end, minlength=n_nodes).astype(np.float64) for end in (a, b))
    # Chance gives this many self-loops, and its square in links whose reverse is listed too.
    expected = float((leaving * arriving).sum()) / len(links)
    loops = int((a == b).sum())
    mutual = int(xp.isin(b * n_nodes + a, links).sum()) - loops
    return (loops == 0 and expected >= LEAST_EXPECTED_LOOPS) or mutual > LEAST_MUTUAL_LINKS + 3 * expected**2
