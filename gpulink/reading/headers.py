"""What column names say: which columns hold the ends, and which hold weights or evidence."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import permutations


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that make a row a header even if a node has the same name.
_SOURCES = _set("source src from")
_TARGETS = _set("target dst dest destination to tgt")

_FIRST_ROLES = _SOURCES | _set(
    "head start origin subject sender parent citing follower regulator tf bait ego user customer first left"
)
_SECOND_ROLES = _TARGETS | _set(
    "tail end object receiver recipient child cited followee followed prey alter item product movie "
    "second right regulated"
)
# The words that tell two otherwise equal names apart, as in `gene1` and `gene2`.
_TWINS = _set("0/1 1/2 a/b i/j u/v x/y one/two row/col row/column")
# On their own, these words name columns of times or positions as often as columns of nodes.
_VAGUE = _set("start end first second left right x y row col column")
_FILLERS = _set("node nodes vertex id ids name names label")
_THINGS = _set(
    "actor airport article author book character city club comic company compound consumer country disease "
    "drug employee entity event film friend gene group hero host interactor ligand loser manager member "
    "organisation organization page paper parasite partner people person plant player pollinator predator "
    "protein receptor resource species station student symbol tag team term winner word "
    "bio grid biogrid entrez"
)
_WEIGHTS = _set(
    "weight weights value strength rating count freq frequency distance cost capacity w flow amount volume "
    "similarity duration"
)
_EVIDENCE = _set(
    "score confidence evidence probability prob pvalue fdr correlation experimental experimentally "
    "experiments throughput textmining coexpression cooccurence cooccurrence fusion neighborhood database"
)
_SIGNS = _set("sign polarity sentiment")
_TIMES = _set("time timestamp ts date datetime year month day created")
_OTHER_FACTS = _set(
    "type kind relation interaction edge link index unnamed network row rank key color colour note notes "
    "comment organism taxid synonyms layer"
)
_FACTS = (_WEIGHTS | _EVIDENCE | _SIGNS | _TIMES | _OTHER_FACTS) - {"w"}  # In `v,w`, that is a node.


@lru_cache(maxsize=1024)
def words(name: str) -> list[str]:
    """Split a name into lower-case words, which are the same for "FromNodeId" and "#from_node_id"."""
    found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+", name[:200])
    return [part for word in found for part in _unjoined(word.lower())]


def _unjoined(word: str) -> list[str]:
    """Split words that were run together in one letter case, as in "fromnodeid" or "GENEA"."""
    for ending in ("id", "node", "name", "a", "b"):
        stem = word.removesuffix(ending)
        if stem != word and stem and set(parts := _unjoined(stem)) <= _VOCABULARY:
            return [*parts, ending]
    return [word]


_VOCABULARY = _FIRST_ROLES | _SECOND_ROLES | _FILLERS | _THINGS


def link_columns(header: Sequence[str]) -> list[tuple[int, int]]:
    """Return the pairs of columns whose names mark them as the two ends of a link, likeliest first."""
    found: list[tuple[int, int, int, int, int]] = []
    parts = [words(name) for name in header[:100]]
    for (i, first), (j, second) in permutations(enumerate(parts), 2):
        differing = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
        twins = len(first) == len(second) and len(differing) == 1 and "/".join(differing[0]) in _TWINS
        only_first, only_second = (
            set(one) - set(other) - _FILLERS for one, other in permutations((first, second))
        )
        shared = (set(first) & set(second)) - _FILLERS
        if only_first and only_second and only_first <= _FIRST_ROLES and only_second <= _SECOND_ROLES:
            plain = only_first <= _SOURCES and only_second <= _TARGETS
            rank = 0 if plain and not shared else 2 if header[i].lower() in _VAGUE else 1
        elif twins and not first[0].isdigit():
            rank = 1 if set(first) & (_FILLERS | _THINGS) or len(first) > 1 else 2
        else:
            continue
        if not shared & _FACTS:
            found.append((rank, len(shared - _THINGS), min(i, j), i, j))
    return [(i, j) for *_, i, j in sorted(found)]


def suggest_reverse(first: str, second: str) -> bool:
    """Return whether two columns seem to hold an arc's target and then its source, as `target_gene,tf` do."""
    one, other = set(words(first)), set(words(second))
    return not (one & _FIRST_ROLES or other & _SECOND_ROLES) and bool(
        one & _TARGETS
        or other & (_SOURCES | {"sender", "regulator"})
        or (one & _SECOND_ROLES and other & _FIRST_ROLES)
    )


def is_sure_header(row: Sequence[str]) -> bool:
    """Return whether a row has the words source and target, or from and to, in any spelling."""
    cores = list(filter(None, map(core, row[:100])))
    return all(any(found <= role for found in cores) for role in (_SOURCES, _TARGETS))


def core(name: str) -> frozenset[str]:
    """Return the words that say what a column is about: "user" for both `user_id` and `User name`."""
    return frozenset(words(name)) - _FILLERS


def may_describe_links(header: Sequence[str], source: int, target: int) -> bool:
    """Return whether columns that are named like ends may be facts about a link between the first two.

    Examples are `drug,target,source`, `employee,company,from,to` and `drug,protein,ref1,ref2`.
    """
    if source < 2 or is_fact(header[0]) or is_fact(header[1]):
        return False
    return target == 1 or header[source].lower() in _VAGUE | {"from"} or not has_column_word(header[source])


def counts_up(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Return whether the cells are consecutive numbers, as pandas and R give to unnamed rows and columns."""
    return any(all(cell == str(number) for number, cell in enumerate(cells, start)) for start in starts)


def is_column_word(cell: str) -> bool:
    """Return whether a cell has only words that are usual in headers."""
    found = [word for word in words(cell) if not word.isdigit() and word not in ("a", "b")]
    return bool(found) and set(found) <= _VOCABULARY | _FACTS


def has_column_word(cell: str) -> bool:
    return bool(set(words(cell)) & _VOCABULARY)


def are_two_kinds(first: str, second: str) -> bool:
    """Return whether two columns name different kinds of thing, as drug and protein do, in whatever words.

    Two roles of one kind of thing are not two kinds: source and target, bait and prey, gene1 and gene2.
    """
    cores = [core(first), core(second)]
    # "Target" is a role beside "source", but a kind of thing beside "drug".
    roles = _ROLES if all(one & _ROLES for one in cores) else _ROLES - {"target"}
    kinds = [
        {word.removesuffix("s") for word in one - roles - _NAMING if len(word) > 1 and not word.isdigit()}
        for one in cores
    ]
    return all(kinds) and kinds[0] != kinds[1]


def are_actor_and_object(first: str, second: str) -> bool:
    """Return whether two columns name kinds of thing that are known to differ, as user and movie do."""
    cores = [core(first), core(second)]
    known = any(one & _ACTORS and other & _OBJECTS for one, other in permutations(cores))
    return known and are_two_kinds(first, second)


_ACTORS = _set("user customer consumer author actor person drug compound plant host student employee tf")
_OBJECTS = _set("item product movie film book paper article event disease target pollinator parasite company")
# Words for the part that a node plays in a link, which say nothing of what kind of thing it is.
_ROLES = (_FIRST_ROLES | _SECOND_ROLES) - _set("user customer tf item product movie") | _set(
    "winner loser partner interactor interacting friend neighbor neighbour other related similar linked "
    "one two row col column in out pre post home away caller callee dep arr departure arrival"
)
# Words for how a node is identified.
_NAMING = _set("symbol official entrez uniprot ensembl accession identifier code key index idx number")


def is_weight(name: str) -> bool:
    return bool(set(words(name)) & _WEIGHTS)


def is_measure(name: str) -> bool:
    """Return whether a column holds a link's weight, sign or evidence."""
    return bool(set(words(name)) & (_WEIGHTS | _EVIDENCE | _SIGNS))


def is_strength(name: str) -> bool:
    """Return whether a column's larger values stand for stronger links, unlike a sign's or a p-value's."""
    return is_measure(name) and not set(words(name)) & (_SIGNS | {"pvalue", "p", "fdr", "type", "kind"})


def usable(names: Iterable[str]) -> tuple[str, ...]:
    """Return the columns that `weight=`, `time=` or `where=` could use."""
    return tuple(name for name in names if is_measure(name) or is_time(name))


def keyword_for(name: str) -> str:
    """Return the keyword that would use one of the `usable` columns."""
    if is_time(name) and not is_weight(name):
        return f'time="{name}"'
    if not is_strength(name):
        return "where="
    return f'weight="{name}"' if is_weight(name) else f'weight="{name}" or where='


def is_time(name: str) -> bool:
    return bool(set(words(name)) & _TIMES)


def is_fact(name: str) -> bool:
    """Return whether a column describes the link or numbers the rows, and so holds no nodes."""
    found = set(words(name))
    if found & (_THINGS | _FIRST_ROLES | _SECOND_ROLES):
        return False
    return not name.strip() or found == {"id"} or bool(found & _FACTS)
