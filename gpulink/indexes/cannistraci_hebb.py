"""The Cannistraci-Hebb indexes, which weigh a path by how its nodes keep to the pair's local community.

That community holds the inner nodes of all simple paths of one length between the pair. A node u of
it has i_u neighbours in it, and e_u others, the pair aside.
"""

from __future__ import annotations

from operator import itemgetter

import gpulink.counts.community  # noqa: F401 (it provides the counts)
from gpulink.indexes.registry import IndexSpec, register

_CH2 = "Muscoloni, Abdelhamid & Cannistraci, bioRxiv (2018)"
_CH3 = "Muscoloni, Michieli, Zhang & Cannistraci, Preprints (2022)"
_OVER_NODES = (
    "the sum over common neighbours u of {}, with i and e the links in and out of the local community"
)
_OVER_PATHS = "the sum over paths a-u-v-b of sqrt(f_u f_v), with f = {}"

for _name, _feature, _length, _count, _definition, _citation in (
    ("CH2-L2", "common-neighbor", 2, "community_ratio2", _OVER_NODES.format("(1 + i_u)/(1 + e_u)"), _CH2),
    ("CH3-L2", "common-neighbor", 2, "community_inverse2", _OVER_NODES.format("1/(1 + e_u)"), _CH3),
    ("CH2-L3", "path-3", 3, "community_ratio3", _OVER_PATHS.format("(1 + i)/(1 + e)"), _CH2),
    ("CH3-L3", "path-3", 3, "community_inverse3", _OVER_PATHS.format("1/(1 + e)"), _CH3),
):
    register(IndexSpec(_name, _feature, (_count,), itemgetter(_count), _definition, _citation, reach=_length))
